/* Rank 1 dies in the way that the argument names, straight after MPI_Init, while the others wait for it. */
#include "check.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void own_handler(int signal) {
    CHECK(write(1, "handled\n", 8) == 8);
    _exit(signal);
}

static int descend(volatile int depth) {
    volatile char frame[256] = {0};
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

/* As Rust programs and language bindings do, with no pause to let the launcher speak first. */
static void barrier_or_exit(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (MPI_Barrier(WORLD) != MPI_SUCCESS) _exit(3);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const char *way = argv[1];
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!strcmp(way, "handled")) signal(SIGSEGV, own_handler);
    start(MPI_THREAD_SINGLE);
    /* There the suite also checks that the transport was used. */
    if (slow) MPI_Barrier(WORLD);
    if (!strcmp(way, "background")) {
        /* Only the library's thread is there to store the message. */
        MPI_Request request;
        if (rank == 1) MPI_Irecv(mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8, MPI_INT, 0, 0, WORLD, &request);
        MPI_Barrier(WORLD);
        if (rank == 1) raise_flag("away"), sleep(60);
        await_flag("away");
        MPI_Send((int[8]){0}, 8, MPI_INT, 1, 0, WORLD);
    } else if (rank == 1) {
        if (!strcmp(way, "SIGBUS")) return *(volatile char *)mmap(0, 1, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
        if (!strcmp(way, "SIGFPE")) raise(SIGFPE);
        if (!strcmp(way, "SIGILL")) raise(SIGILL);
        if (!strcmp(way, "SIGABRT")) abort();
        if (!strcmp(way, "SIGKILL")) raise(SIGKILL);
        if (!strcmp(way, "overflow")) return descend(0);
        volatile int *volatile nowhere = NULL;
        *nowhere = 1;
    }
    if (getenv("SUITE_IMPATIENT")) barrier_or_exit();
    MPI_Barrier(WORLD);
    return finish();
}
