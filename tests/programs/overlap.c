/* Any number of ranks. Non-blocking collectives end while every rank stays out of MPI. */
#include "check.h"

/* Watching the buffer breaks the standard's rules, but shows what no call could. */
static void advances_alone(int count) {
    CONTEXT("%d elements", count);
    MPI_Request requests[2];
    int *ones = malloc(count * sizeof *ones), *sums = calloc(count, sizeof *sums);
    for (int i = 0; i < count; i++) ones[i] = 1;
    /* So that the others' collectives are pending when they leave MPI. */
    for (int other = 1; other < ranks && rank == 0; other++) await_flag(numbered("started", other).text);
    MPI_Ibarrier(WORLD, requests);
    MPI_Iallreduce(ones, sums, count, MPI_INT, MPI_SUM, WORLD, requests + 1);
    if (rank > 0) raise_flag(numbered("started", rank).text);
    for (int i = 0; i < count; i++)
        while (__atomic_load_n(sums + i, __ATOMIC_ACQUIRE) != ranks) usleep(200);

    /* Nobody goes back into MPI before everybody has the result. */
    char name[32];
    snprintf(name, sizeof name, "done-%d-%d", count, rank);
    raise_flag(name);
    for (int other = 0; other < ranks; other++) {
        snprintf(name, sizeof name, "done-%d-%d", count, other);
        while (access(name, F_OK) != 0) usleep(200);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    free(ones), free(sums);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    advances_alone(1);
    /* From here on the communicator has its shared memory. */
    for (int i = 0; i < 20; i++) MPI_Barrier(WORLD);
    for (int count = 2; count < (slow ? 100000 : 1000000); count *= 30) advances_alone(count);
    return finish();
}
