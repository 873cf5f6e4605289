/* The last rank ends the job in the way that the argument names, while the others wait for it. */
#include "check.h"
#include <signal.h>

/* As a destructor would. After an abort there is nothing left to finalize. */
static void tidy_up(void) {
    int finalized;
    MPI_Finalized(&finalized);
    CHECK(finalized);
    MPI_Finalize();
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    start(MPI_THREAD_SINGLE);
    const char *way = argv[1];
    MPI_Barrier(WORLD);
    if (rank == ranks - 1) {
        printf("last words\n");
        if (!strcmp(way, "abort")) atexit(tidy_up);
        if (!strcmp(way, "abort")) MPI_Abort(WORLD, 42);
        if (!strcmp(way, "kill")) raise(SIGKILL);
        if (!strcmp(way, "leave")) return 0;
        if (!strcmp(way, "mistake")) MPI_Send(NULL, 0, MPI_BYTE, ranks, 0, WORLD);
        /* Or it goes on when told to. */
        raise_flag("waiting");
        await_flag(way);
    }
    MPI_Barrier(WORLD);
    return finish();
}
