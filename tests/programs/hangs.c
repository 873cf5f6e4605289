/* Three ranks that wait for ever, in the way that the argument names. */
#include <signal.h>
#include <sys/stat.h>

#include "check.h"

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2);
    MPI_Comm reversed;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "reversed");
    for (int i = 0; i < 20; i++) MPI_Barrier(WORLD);

    if (strcmp(argv[1], "receives") == 0) {
        if (rank == 2) MPI_Send(&rank, 1, MPI_INT, 0, 9, WORLD), pause();
        MPI_Recv(NULL, 0, MPI_INT, peer, 5 + rank, WORLD, MPI_STATUS_IGNORE);
    } else if (strcmp(argv[1], "mixture") == 0) {
        if (rank == 0) MPI_Barrier(WORLD);
        if (rank == 1) MPI_Issend(&rank, 1, MPI_INT, 0, 3, reversed, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == 2) MPI_Probe(2, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
    } else if (strcmp(argv[1], "early") == 0) {
        if (rank == 2) return MPI_Finalize();
        MPI_Barrier(WORLD);
    } else if (rank == 0) {
        /* Asks the launcher for a report while the others wait, and ends the wait once that is in the
         * file `report`. */
        struct stat report;
        for (int other = 1; other < ranks; other++) await_blocked(numbered("barrier", other).text);
        CHECK(kill(getppid(), SIGUSR1) == 0);
        while (stat("report", &report) != 0 || report.st_size == 0) usleep(1000);
    } else {
        announce_blocking(numbered("barrier", rank).text);
    }
    return finish();
}
