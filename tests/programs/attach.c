/* Without arguments, two ranks: each reads the other's memory. Rank 0 then writes its process and an
 * address to the file `target`, and waits for the flag `tried`. With those two as arguments, it is no
 * MPI program, and must be refused. */
#define _GNU_SOURCE
#include <errno.h>
#include <sys/uio.h>

#include "check.h"

static int can_read(long pid, long address) {
    char byte;
    struct iovec here = {&byte, 1}, there = {(void *)address, 1};
    if (process_vm_readv(pid, &here, 1, &there, 1, 0) == 1) return 1;
    EQUAL(errno, EPERM);
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 3) return can_read(atol(argv[1]), atol(argv[2]));
    start(MPI_THREAD_SINGLE);
    long own[2] = {getpid(), (long)&rank}, other[2];
    MPI_Sendrecv(own, 2, MPI_LONG, peer, 0, other, 2, MPI_LONG, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(can_read(other[0], other[1]));
    if (rank == 0) {
        FILE *file = fopen("target", "w");
        CHECK(file && fprintf(file, "%ld %ld\n", own[0], own[1]) > 0 && fclose(file) == 0);
        await_flag("tried");
    }
    return finish();
}
