/* Two ranks. Buffers whose pages change between transfers, or end at a hole, or are read-only. */
#include "check.h"
#include <sys/mman.h>
#include <sys/wait.h>

enum { LEN = 512 << 10, FENCE = 64 << 10 };
static unsigned char *data;

/* New pages, at the same address each time. */
static void map(void) {
    CHECK(mmap(data, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == data);
}

static void begin(int offset, int seed, MPI_Request *request) {
    if (rank == 0) {
        fill(data + offset, LEN - offset, seed);
        MPI_Isend(data + offset, LEN - offset, MPI_BYTE, 1, 0, WORLD, request);
    } else {
        MPI_Irecv(data + offset, LEN - offset, MPI_BYTE, 0, 0, WORLD, request);
    }
}

static void end(int offset, int seed, MPI_Request *request) {
    MPI_Wait(request, MPI_STATUS_IGNORE);
    EQUAL(first_wrong(data + offset, LEN - offset, seed), -1);
}

static void transfer(const char *after, int offset) {
    static int seed;
    MPI_Request request;
    CONTEXT("after %s", after);
    begin(offset, ++seed, &request);
    end(offset, seed, &request);
}

/* The child writes to its copy of the buffer, and leaves without finalizing. */
static void fork_and_wait(void) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        memset(data, 1, LEN);
        exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Request request;
    data = mmap(NULL, LEN + 2 * FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(data != MAP_FAILED);
    data += FENCE;
    map();
    for (int i = 0; i < 3; i++) {
        transfer("a new mapping", 0);
        /* Mapping over pages drops them too, without a call of munmap. */
        CHECK(mmap(data, LEN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == data);
        map();
    }
    transfer("a new mapping", 0);
    CHECK(munmap(data, LEN) == 0);
    map();
    transfer("munmap", 0);
    CHECK(madvise(data, LEN, MADV_DONTNEED) == 0);
    transfer("madvise", 0);
    for (int len = 1; len < 70; len += 3) transfer("a hole", LEN - len);

    EQUAL(system("exit 3"), 3 << 8);
    transfer("system", 0);
    fork_and_wait();
    transfer("fork", 0);
    CONTEXT("fork during a transfer");
    begin(0, 100, &request);
    fork_and_wait();
    end(0, 100, &request);

    if (rank == 0) {
        CHECK(mprotect(data, LEN, PROT_READ) == 0);
        MPI_Send(data, LEN, MPI_BYTE, 1, 100, WORLD);
    } else {
        RECV_PATTERN(LEN, 0, 100);
    }
    return finish();
}
