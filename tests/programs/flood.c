/* Any number of ranks. Each sends every other far more than rings and credits hold, before any
 * receive is posted; then all exchange with all. */
#include "check.h"

static int length(int number) { return number % 499 == 7 ? LONG : number % 41 == 3 ? 10000 : number % 90; }

static void unexpected(int messages) {
    int total = messages * ranks;
    MPI_Request *requests = malloc(total * sizeof *requests);
    unsigned char **data = malloc(messages * sizeof *data);
    for (int i = 0; i < messages; i++) {
        data[i] = filled(length(i), i + rank);
        for (int to = 0; to < ranks; to++)
            MPI_Isend(data[i], length(i), MPI_BYTE, to, i, WORLD, &requests[i * ranks + to]);
    }
    MPI_Barrier(WORLD);

    int *next = calloc(ranks, sizeof *next);
    unsigned char *into = blank(LONG);
    for (int i = 0; i < total; i++) {
        MPI_Status status;
        MPI_Recv(into, LONG, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        int source = status.MPI_SOURCE, number = next[source]++;
        STATUS(status, source, number, length(number));
        HOLDS(into, length(number), number + source);
        memset(into, GUARD, length(number));
    }
    MPI_Waitall(total, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < messages; i++) release(data[i]);
}

/* Blocking sends that are short enough to be eager must drain the other direction as they wait. */
static void head_to_head(int messages) {
    /* Past the budget a sender waits, and here nobody would receive. Each copy counts 256 more. */
    const char *budget = getenv("SUITE_EAGER_BUDGET");
    if (budget) messages = atoi(budget) / (256 + sizeof(int)) - 2;
    for (int i = 0; i < messages; i++) MPI_Send(&i, 1, MPI_INT, (rank + 1) % ranks, 0, WORLD);
    for (int i = 0, value; i < messages; i++) {
        MPI_Recv(&value, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, WORLD, MPI_STATUS_IGNORE);
        EQUAL(value, i);
    }
}

static void all_to_all(int len) {
    MPI_Request requests[2 * ranks];
    unsigned char *in[ranks], *out[ranks];
    for (int other = 0; other < ranks; other++) {
        in[other] = blank(len);
        out[other] = filled(len, rank * ranks + other);
        MPI_Irecv(in[other], len, MPI_BYTE, other, 0, WORLD, &requests[2 * other]);
        MPI_Isend(out[other], len, MPI_BYTE, other, 0, WORLD, &requests[2 * other + 1]);
    }
    MPI_Waitall(2 * ranks, requests, MPI_STATUSES_IGNORE);
    for (int other = 0; other < ranks; other++) {
        HOLDS(in[other], len, other * ranks + rank);
        release(in[other]);
        release(out[other]);
    }
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    int messages = (slow ? 4000 : 80000) / (ranks * ranks);
    /* This comes first, so that all pairs connect at once and from both ends. */
    unexpected(messages);
    settle();
    head_to_head(messages);
    settle();
    EACH_LENGTH(len) all_to_all(len);
    return finish();
}
