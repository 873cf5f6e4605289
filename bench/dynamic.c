/* With the argument `spawn`: the median time in which one parent spawns two children, sends each a word and disconnects.
 * With `shrink`: the time from the death of the last rank until the slowest survivor has a shrunken communicator.
 * It prints milliseconds. The ranks must share a clock. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum { ROUNDS = 21, CHILDREN = 2 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static void spawn(char **words) {
    MPI_Comm other;
    double times[ROUNDS];
    int word = 0;
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        MPI_Recv(&word, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
        MPI_Comm_disconnect(&other);
        return;
    }
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        MPI_Comm_spawn(words[0], words + 1, CHILDREN, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE);
        for (int child = 0; child < CHILDREN; child++) MPI_Send(&word, 1, MPI_INT, child, 0, other);
        MPI_Comm_disconnect(&other);
        times[round] = now() - start;
    }
    qsort(times, ROUNDS, sizeof *times, ascending);
    printf("%.1f\n", times[ROUNDS / 2]);
}

static void shrink(void) {
    MPI_Comm survivors, world = MPI_COMM_WORLD;
    int rank, size;
    double death = now() + 200, time;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Bcast(&death, 1, MPI_DOUBLE, size - 1, world);
    while (MPI_Barrier(world) == MPI_SUCCESS)
        if (rank == size - 1 && now() >= death) raise(SIGKILL);
    MPIX_Comm_revoke(world);
    MPIX_Comm_shrink(world, &survivors);
    time = now() - death;
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, survivors);
    if (rank == 0) printf("%.1f\n", time);
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    if (count > 1 && !strcmp(words[1], "spawn")) spawn(words);
    else shrink();
    fflush(stdout);
    return MPI_Finalize();
}
