/* Any number of ranks. Runs of short collectives in which some ranks only give, and so get far ahead of
 * those that take. The lengths vary, so that slots and buffers wrap at every place. */
#include "check.h"

enum { LONGEST = 1200, RUN = 150 };
enum { BCAST, SCATTER, GATHER, REDUCE, SCAN, EXSCAN, OPERATIONS };

static int value(int call, int owner, int index) { return 7 * call + 1000 * owner + index; }

static void one_call(int operation, int call, int root, int *in, int *out) {
    int count = call * 2654435761u % LONGEST >> call % 4 * 3;
    int terms = operation == SCAN ? rank + 1 : operation == EXSCAN ? rank : rank == root ? ranks : 0;
    CONTEXT("operation %d, call %d, %d ints", operation, call, count);
    for (int i = 0; i < count * ranks; i++) in[i] = value(call, rank, i), out[i] = -1;
    switch (operation) {
    case BCAST:
        MPI_Bcast(in, count, MPI_INT, root, WORLD);
        for (int i = 0; i < count; i++) EQUAL(in[i], value(call, root, i));
        return;
    case SCATTER:
        MPI_Scatter(in, count, MPI_INT, out, count, MPI_INT, root, WORLD);
        for (int i = 0; i < count; i++) EQUAL(out[i], value(call, root, rank * count + i));
        return;
    case GATHER:
        MPI_Gather(in, count, MPI_INT, out, count, MPI_INT, root, WORLD);
        for (int i = 0; i < count * terms; i++) EQUAL(out[i], value(call, i / count, i % count));
        return;
    case REDUCE: MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, root, WORLD); break;
    case SCAN: MPI_Scan(in, out, count, MPI_INT, MPI_SUM, WORLD); break;
    case EXSCAN: MPI_Exscan(in, out, count, MPI_INT, MPI_SUM, WORLD); break;
    }
    for (int i = 0; i < count && terms; i++) EQUAL(out[i], terms * value(call, 0, i) + 500 * terms * (terms - 1));
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    int *in = malloc(LONGEST * ranks * sizeof *in), *out = malloc(LONGEST * ranks * sizeof *out);
    for (int run = 0; run < 3 * OPERATIONS; run++) {
        if (rank == run / 2 % ranks) usleep(2000);
        for (int call = run * RUN; call < (run + 1) * RUN; call++) one_call(run % OPERATIONS, call, run / OPERATIONS % ranks, in, out);
    }
    return finish();
}
