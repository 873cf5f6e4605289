/* Three ranks. Messages of mixed lengths never overtake, whatever wildcards receive them. */
#include "check.h"

enum { MESSAGES = 60, TAGS = 4 };

static int length(int number) { return lengths[(number * 7 + number / 5) % COUNT(lengths)]; }
static int seed(int source, int number) { return source * 1000 + number; }

/* Ranks 1 and 2 each send a numbered series to rank 0. With `early`, all of it is on its way
 * before rank 0 passes the first barrier; without, none of it before the second. */
static void send_series(int early) {
    MPI_Request requests[MESSAGES];
    unsigned char *data[MESSAGES];
    if (!early) MPI_Barrier(WORLD);
    for (int i = 0; i < MESSAGES; i++) {
        data[i] = filled(length(i), seed(rank, i));
        (i % 7 ? MPI_Isend : MPI_Issend)(data[i], length(i), MPI_BYTE, 0, i % TAGS, WORLD, &requests[i]);
    }
    if (early) MPI_Barrier(WORLD);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MESSAGES; i++) release(data[i]);
}

/* Posts all receives at once. Each gets the next message of the source that it reports. */
static void receive_in_order(int early, int any_source) {
    MPI_Request requests[2 * MESSAGES];
    MPI_Status statuses[2 * MESSAGES];
    unsigned char *data[2 * MESSAGES];
    int next[3] = {0};
    if (early) MPI_Barrier(WORLD);
    for (int i = 0; i < 2 * MESSAGES; i++) {
        int tag = any_source || i % 3 ? MPI_ANY_TAG : i / 2 % TAGS;
        data[i] = blank(LONG);
        MPI_Irecv(data[i], LONG, MPI_BYTE, any_source ? MPI_ANY_SOURCE : 1 + i % 2, tag, WORLD, &requests[i]);
    }
    if (!early) MPI_Barrier(WORLD);
    MPI_Waitall(2 * MESSAGES, requests, statuses);
    for (int i = 0; i < 2 * MESSAGES; i++) {
        int source = any_source ? statuses[i].MPI_SOURCE : 1 + i % 2;
        CHECK(source == 1 || source == 2);
        int number = next[source]++;
        CONTEXT("receive %d, early: %d, any source: %d", i, early, any_source);
        STATUS(statuses[i], source, number % TAGS, length(number));
        HOLDS(data[i], length(number), seed(source, number));
        release(data[i]);
    }
}

/* Takes the tags last to first, from the middle of the unexpected messages. */
static void receive_by_tag(void) {
    MPI_Barrier(WORLD);
    for (int tag = TAGS - 1; tag >= 0; tag--) {
        int next[3] = {0, tag, tag};
        for (int i = 0; i < 2 * MESSAGES / TAGS; i++) {
            MPI_Status status;
            unsigned char *data = blank(LONG);
            MPI_Recv(data, LONG, MPI_BYTE, MPI_ANY_SOURCE, tag, WORLD, &status);
            int source = status.MPI_SOURCE;
            CHECK(source == 1 || source == 2);
            STATUS(status, source, tag, length(next[source]));
            HOLDS(data, length(next[source]), seed(source, next[source]));
            next[source] += TAGS;
            release(data);
        }
    }
}

/* Of several receives that match, the one posted first wins, however exact the others are. */
static void first_posted_wins(void) {
    int values[16];
    MPI_Request requests[16];
    for (int i = 0; i < 16 && rank == 0; i++) {
        int kind = i + i / 4;
        MPI_Irecv(&values[i], 1, MPI_INT, kind & 1 ? 1 : MPI_ANY_SOURCE, kind & 2 ? 5 : MPI_ANY_TAG,
                  WORLD, &requests[i]);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < 16; i++) {
        if (rank == 1) MPI_Send(&i, 1, MPI_INT, 0, 5, WORLD);
        if (rank != 0) continue;
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        EQUAL(values[i], i);
    }
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    for (int variant = 0; variant < 4; variant++) {
        rank ? send_series(variant & 1) : receive_in_order(variant & 1, variant >> 1);
        settle();
    }
    rank ? send_series(1) : receive_by_tag();
    settle();
    first_posted_wins();
    return finish();
}
