/* A library to preload, which passes Ironrail's calls on to the real libibverbs, and gives its devices traits
 * that Soft-RoCE lacks. Ironrail finds those functions with dlvsym, so that is what this replaces.
 *
 *   ADAPTER_PKEYS=7fff,800b   the table of partition keys; a queue pair on a limited one gets nowhere
 *   ADAPTER_SYSFS=FOLDER      a device's folder in sysfs is FOLDER/NAME
 *   ADAPTER_NO_SRQ=1          no shared receive queues
 *   ADAPTER_FLAP=FILE         the port reports an error, and is down, while the file exists
 *   ADAPTER_LOG=FILE          gets a line for each registration: "relaxed" or "strict", and the length */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int (*real_get_async_event)(struct ibv_context *, struct ibv_async_event *);
static int (*real_modify_qp)(struct ibv_qp *, struct ibv_qp_attr *, int);
static struct ibv_context *(*real_open_device)(struct ibv_device *);
static int (*real_query_device)(struct ibv_context *, struct ibv_device_attr *);
static int (*real_query_pkey)(struct ibv_context *, uint8_t, int, uint16_t *);
static int (*real_query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *);
static struct ibv_mr *(*real_reg_mr_iova2)(struct ibv_pd *, void *, size_t, uint64_t, unsigned);

/* The key in a row of the table, or 0 past its end. */
static unsigned key_at(int index) {
    const char *row = getenv("ADAPTER_PKEYS");
    while (row && index--) row = strchr(row, ',') ? strchr(row, ',') + 1 : NULL;
    return row ? strtoul(row, NULL, 16) : 0;
}

static int is_down(void) { return getenv("ADAPTER_FLAP") && access(getenv("ADAPTER_FLAP"), F_OK) == 0; }

static int get_async_event(struct ibv_context *context, struct ibv_async_event *event) {
    static int was_down;
    if (is_down() == was_down) return real_get_async_event(context, event);
    was_down = !was_down;
    *event = (struct ibv_async_event){.element.port_num = 1, .event_type = was_down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE};
    return 0;
}

static int modify_qp(struct ibv_qp *pair, struct ibv_qp_attr *given, int mask) {
    struct ibv_qp_attr attributes = *given;
    /* The row counts from when the queue pair can receive. A datagram one keeps the row that it began with. */
    int is_final = pair->qp_type == IBV_QPT_UD ? given->qp_state == IBV_QPS_INIT : given->qp_state == IBV_QPS_RTR;
    if (getenv("ADAPTER_PKEYS") && is_final && !(key_at(mask & IBV_QP_PKEY_INDEX ? given->pkey_index : 0) & 0x8000)) return EACCES;
    attributes.pkey_index = 0;
    return real_modify_qp(pair, &attributes, mask);
}

static struct ibv_context *open_device(struct ibv_device *device) {
    struct ibv_context *context = real_open_device(device);
    if (getenv("ADAPTER_SYSFS")) snprintf(device->ibdev_path, sizeof device->ibdev_path, "%s/%s", getenv("ADAPTER_SYSFS"), device->name);
    return context;
}

static int query_device(struct ibv_context *context, struct ibv_device_attr *attributes) {
    int status = real_query_device(context, attributes);
    if (getenv("ADAPTER_NO_SRQ")) attributes->max_srq = attributes->max_srq_wr = 0;
    return status;
}

static int query_pkey(struct ibv_context *context, uint8_t port, int index, uint16_t *key) {
    *key = htobe16(getenv("ADAPTER_PKEYS") ? key_at(index) : 0xffff);
    return getenv("ADAPTER_PKEYS") || getenv("ADAPTER_SYSFS") ? 0 : real_query_pkey(context, port, index, key);
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attributes) {
    int status = real_query_port(context, port, attributes);
    if (getenv("ADAPTER_PKEYS")) attributes->pkey_tbl_len = 16;
    if (is_down()) attributes->state = IBV_PORT_DOWN;
    return status;
}

static struct ibv_mr *reg_mr_iova2(struct ibv_pd *domain, void *start, size_t len, uint64_t iova, unsigned access) {
    FILE *log = getenv("ADAPTER_LOG") ? fopen(getenv("ADAPTER_LOG"), "a") : NULL;
    if (log) fprintf(log, "%s %zu\n", access & IBV_ACCESS_RELAXED_ORDERING ? "relaxed" : "strict", len), fclose(log);
    return real_reg_mr_iova2(domain, start, len, iova, access);
}

void *dlvsym(void *library, const char *name, const char *version) {
    void *(*look_up)(void *, const char *, const char *) = dlsym(RTLD_NEXT, "dlvsym");
    void *found = look_up(library, name, version);
#define REPLACE(function) if (found && strcmp(name, "ibv_" #function) == 0) return real_##function = found, function
    REPLACE(get_async_event);
    REPLACE(modify_qp);
    REPLACE(open_device);
    REPLACE(query_device);
    REPLACE(query_pkey);
    REPLACE(query_port);
    REPLACE(reg_mr_iova2);
    return found;
}
