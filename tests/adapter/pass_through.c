/* A library to preload, which passes Ironrail's calls on to the real libibverbs, and gives its devices traits
 * that Soft-RoCE lacks. Ironrail finds those functions with dlvsym, so that is what this replaces.
 *
 *   ADAPTER_PKEYS=7fff,800b   the table of partition keys; a queue pair on a limited one gets nowhere
 *   ADAPTER_SYSFS=FOLDER      a device's folder in sysfs is FOLDER/NAME
 *   ADAPTER_NO_SRQ=1          no shared receive queues
 *   ADAPTER_MAX_QP=N          the device says that it has so many queue pairs
 *   ADAPTER_MOST_PAIRS=N      the process is refused more; with ADAPTER_STRICT=1, asking for more ends it
 *   ADAPTER_IN_ORDER=1        the device promises to place the bytes of a write in order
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

static struct ibv_qp *(*real_create_qp)(struct ibv_pd *, struct ibv_qp_init_attr *);
static struct ibv_srq *(*real_create_srq)(struct ibv_pd *, struct ibv_srq_init_attr *);
static int (*real_destroy_qp)(struct ibv_qp *);
static int (*real_query_qp_data_in_order)(struct ibv_qp *, enum ibv_wr_opcode, uint32_t);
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

static int number(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }

static int pairs;

static struct ibv_qp *create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *attributes) {
    if (number("ADAPTER_MOST_PAIRS") && pairs == number("ADAPTER_MOST_PAIRS")) {
        if (number("ADAPTER_STRICT")) fprintf(stderr, "more than %d queue pairs\n", pairs), _exit(1);
        return errno = ENOMEM, NULL;
    }
    struct ibv_qp *pair = real_create_qp(domain, attributes);
    pairs += pair != NULL;
    return pair;
}

static int destroy_qp(struct ibv_qp *pair) { return pairs--, real_destroy_qp(pair); }

static struct ibv_srq *create_srq(struct ibv_pd *domain, struct ibv_srq_init_attr *attributes) {
    return getenv("ADAPTER_NO_SRQ") ? errno = EOPNOTSUPP, NULL : real_create_srq(domain, attributes);
}

static int query_qp_data_in_order(struct ibv_qp *pair, enum ibv_wr_opcode operation, uint32_t flags) {
    return number("ADAPTER_IN_ORDER") || real_query_qp_data_in_order(pair, operation, flags);
}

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
    if (number("ADAPTER_MAX_QP")) attributes->max_qp = number("ADAPTER_MAX_QP");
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
    REPLACE(create_qp);
    REPLACE(create_srq);
    REPLACE(destroy_qp);
    REPLACE(query_qp_data_in_order);
    REPLACE(get_async_event);
    REPLACE(modify_qp);
    REPLACE(open_device);
    REPLACE(query_device);
    REPLACE(query_pkey);
    REPLACE(query_port);
    REPLACE(reg_mr_iova2);
    return found;
}
