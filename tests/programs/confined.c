/* An even number of ranks of one host; arguments REFUSAL WHEN. Messages, collectives and windows work
 * although the system refuses something, from `before` or `after` MPI_Init on. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "check.h"

enum { LEN = 1200000, SHORT = 100, MEMFD_SECRET = 447 };

static const char *refusal;
static int is(const char *name) { return strcmp(refusal, name) == 0; }

/* For all threads of the process. */
static void refuse_call(int number, int error) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT(steps), steps};
    EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    EQUAL(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter), 0);
}

/* Root could otherwise attach to any process. */
static void drop_tracing_privilege(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2];
    EQUAL(syscall(SYS_capget, &header, sets), 0);
    sets[0].effective &= ~(1u << CAP_SYS_PTRACE);
    sets[0].permitted &= ~(1u << CAP_SYS_PTRACE);
    EQUAL(syscall(SYS_capset, &header, sets), 0);
}

static void refuse(void) {
    if (is("attach") || is("attach_write")) refuse_call(SYS_process_vm_writev, EPERM);
    if (is("attach")) refuse_call(SYS_process_vm_readv, EPERM);
    if (is("dumping")) EQUAL(prctl(PR_SET_DUMPABLE, 0), 0);
    if (is("memfd")) refuse_call(SYS_memfd_create, ENOSYS), refuse_call(SYS_fallocate, EPERM);
    if (is("sockets")) refuse_call(SYS_socket, EPERM);
    if (is("splice")) refuse_call(SYS_splice, EPERM);
    if (is("vmsplice")) refuse_call(SYS_vmsplice, EPERM);
    if (is("userfaultfd")) refuse_call(SYS_userfaultfd, EPERM);
}

/* With `secret`, odd ranks have memory that only their own processor can touch. */
static unsigned char *buffer(void) {
    if (!is("secret") || rank % 2 == 0) return blank(LEN);
    int file = syscall(MEMFD_SECRET, 0), len = LEN + 2 * MARGIN;
    CHECK(file >= 0);
    EQUAL(ftruncate(file, len), 0);
    unsigned char *block = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(block != MAP_FAILED);
    return (unsigned char *)memset(block, GUARD, len) + MARGIN;
}

static void messages(unsigned char *out, unsigned char *in, int rounds) {
    for (int round = 0; round < rounds; round++) {
        CONTEXT("round %d", round);
        fill(out, LEN, round + rank);
        MPI_Sendrecv(out, LEN, MPI_BYTE, peer, 0, in, LEN, MPI_BYTE, peer, 0, WORLD,
                     MPI_STATUS_IGNORE);
        HOLDS(in, LEN, round + peer);
    }
}

/* The library's shared regions, or -1 if they cannot be told. */
static int regions(void) {
    FILE *maps = is("memfd") ? NULL : fopen("/proc/self/maps", "r");
    if (!maps) return -1;
    int count = 0;
    for (char line[500]; fgets(line, sizeof line, maps);) count += !!strstr(line, "memfd:ironrail ");
    fclose(maps);
    return count;
}

static void shared_memory(void) {
    MPI_Comm node;
    MPI_Win window;
    MPI_Aint len;
    int size, unit, *own, *other, before = regions();
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    EQUAL(size, ranks);
    for (int round = 0; round < 100; round++) {
        int sum = round;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, node);
        EQUAL(sum, round * ranks);
    }
    CHECK(before < 0 || getenv("WITHOUT_SM") || regions() > before);

    MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, node, &own, &window);
    *own = 1000 + rank;
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, peer, &len, &unit, &other);
    EQUAL(*other, 1000 + peer);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
}

/* The target stays outside MPI until its origin has done. */
static void one_sided(unsigned char *exposed, unsigned char *local, int parity) {
    MPI_Win window;
    char flag[20];
    int is_origin = rank % 2 == parity;
    CONTEXT("origins of parity %d", parity);
    snprintf(flag, sizeof flag, "done%d", is_origin ? rank : peer);
    fill(exposed, LEN, 50);
    MPI_Win_create(exposed, LEN, 1, MPI_INFO_NULL, WORLD, &window);
    if (is_origin) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window);
        MPI_Get(local, SHORT, MPI_BYTE, peer, 0, SHORT, MPI_BYTE, window);
        MPI_Get(local + SHORT, LEN - SHORT, MPI_BYTE, peer, SHORT, LEN - SHORT, MPI_BYTE, window);
        MPI_Win_flush(peer, window);
        HOLDS(local, LEN, 50);
        fill(local, LEN, 51);
        MPI_Put(local, SHORT, MPI_BYTE, peer, 0, SHORT, MPI_BYTE, window);
        MPI_Put(local + SHORT, LEN - SHORT, MPI_BYTE, peer, SHORT, LEN - SHORT, MPI_BYTE, window);
        MPI_Win_unlock(peer, window);
        raise_flag(flag);
    } else {
        await_flag(flag);
        HOLDS(exposed, LEN, 51);
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    refusal = argv[1];
    int is_early = strcmp(argv[2], "before") == 0;
    drop_tracing_privilege();
    if (is_early) refuse();
    start(MPI_THREAD_SINGLE);
    if (!is_early) {
        messages(blank(LEN), blank(LEN), 1);
        MPI_Barrier(WORLD);
        refuse();
        MPI_Barrier(WORLD);
    }
    unsigned char *first = buffer(), *second = buffer();
    messages(first, second, slow ? 1 : 3);
    shared_memory();
    for (int parity = 0; parity < 2; parity++) one_sided(first, second, parity);
    return finish();
}
