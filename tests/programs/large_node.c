/* Any number of ranks. All-to-alls of 8 KiB blocks, after which every rank has written to every other.
 * Rank 0 prints the MiB of shared memory that the job has touched. */
#include "check.h"

enum { BLOCK = 8 << 10 };

/* This rank's share, in KiB. */
static long shared_memory(void) {
    long kib = -1;
    char line[200];
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file)) sscanf(line, "Pss_Shmem: %ld", &kib);
    CHECK(kib > 0 && fclose(file) == 0);
    return kib;
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2);
    int (*out)[BLOCK / sizeof(int)] = calloc(ranks, BLOCK), (*in)[BLOCK / sizeof(int)] = calloc(ranks, BLOCK);
    for (int round = 0; round < atoi(argv[1]); round++) {
        for (int to = 0; to < ranks; to++) out[to][round] = rank * ranks + to;
        MPI_Alltoall(out, BLOCK, MPI_BYTE, in, BLOCK, MPI_BYTE, WORLD);
        for (int from = 0; from < ranks; from++) EQUAL(in[from][round], from * ranks + rank);
    }
    MPI_Barrier(WORLD);
    long own = shared_memory(), all;
    MPI_Reduce(&own, &all, 1, MPI_LONG, MPI_SUM, 0, WORLD);
    if (rank == 0) printf("%ld\n", all >> 10);
    return finish();
}
