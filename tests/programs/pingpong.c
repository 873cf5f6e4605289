/* Two ranks. For each pair of arguments LENGTH ROUNDS, a message goes there and back that often.
 * Rank 0 prints the length, and half the median round trip in microseconds. */
#include "check.h"

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static void play(int len, int rounds) {
    unsigned char *out = filled(len, rank), *in = blank(len), *due = filled(len, peer);
    double times[rounds];
    for (int round = 0; round < rounds; round++) {
        memset(in, GUARD, len);
        double began = MPI_Wtime();
        if (rank == 0) MPI_Send(out, len, MPI_BYTE, peer, 0, WORLD);
        MPI_Recv(in, len, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(out, len, MPI_BYTE, peer, 0, WORLD);
        times[round] = MPI_Wtime() - began;
        CHECK(memcmp(in, due, len) == 0);
    }
    qsort(times, rounds, sizeof *times, ascending);
    if (rank == 0) printf("%d %.1f\n", len, times[rounds / 2] / 2 * 1e6);
    release(out), release(in), release(due);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    for (int i = 1; i + 1 < argc; i += 2) play(atoi(argv[i]), atoi(argv[i + 1]));
    return finish();
}
