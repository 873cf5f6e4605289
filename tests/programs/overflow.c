/* Two ranks. More receives and messages than a provider has room for, and tags that are too wide for
 * it, keep MPI's order. */
#include <limits.h>

#include "check.h"

enum { MANY = 3000 };

static int tag_of(int number, int wide_every) { return number % wide_every == 5 ? INT_MAX - number % 2 : 7; }

/* Every receive accepts the message of its number, so it must get just that one. */
static void in_order(int receives_first, int wide_every) {
    CONTEXT("receives first: %d, a wide tag in every %d", receives_first, wide_every);
    static MPI_Request requests[MANY];
    static MPI_Status statuses[MANY];
    static int values[MANY];
    if (rank == receives_first) {
        if (rank == 1) memset(values, -1, sizeof values);
    } else {
        MPI_Barrier(WORLD);
    }
    for (int i = 0; i < MANY; i++) {
        int tag = tag_of(i, wide_every);
        if (rank == 0) {
            values[i] = i;
            (i % 11 ? MPI_Isend : MPI_Issend)(&values[i], 1, MPI_INT, 1, tag, WORLD, &requests[i]);
        } else {
            MPI_Irecv(&values[i], 1, MPI_INT, i % 3 ? 0 : MPI_ANY_SOURCE, i % 4 == 1 ? MPI_ANY_TAG : tag, WORLD,
                      &requests[i]);
        }
    }
    if (rank == receives_first) MPI_Barrier(WORLD);
    MPI_Waitall(MANY, requests, statuses);
    for (int i = 0; i < MANY && rank == 1; i++) {
        EQUAL(values[i], i);
        STATUS(statuses[i], 0, tag_of(i, wide_every), (int)sizeof(int));
    }
    settle();
}

/* Two tags that are too wide look alike to the provider, and must not to the program. */
static void wide_tags_differ(void) {
    if (rank == 0) {
        send_pattern(8, 1, INT_MAX);
        send_pattern(9, 1, INT_MAX - 1);
    } else {
        RECV_PATTERN(9, 0, INT_MAX - 1);
        RECV_PATTERN(8, 0, INT_MAX);
    }
}

/* Many long messages are matched at once, and each keeps what its receive has room for. */
static void truncated(void) {
    enum { AT_ONCE = 600, LEN = 20000 };
    static MPI_Request requests[AT_ONCE];
    static MPI_Status statuses[AT_ONCE];
    unsigned char *sent = filled(LEN, 3), *into[AT_ONCE];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < AT_ONCE; i++) {
        into[i] = blank(i * 33);
        if (rank == 0) MPI_Isend(sent, i % 2 ? LEN : i * 33 + 1, MPI_BYTE, 1, 0, WORLD, &requests[i]);
        else MPI_Irecv(into[i], i * 33, MPI_BYTE, 0, 0, WORLD, &requests[i]);
    }
    for (int i = 0, class; i < AT_ONCE; i++) {
        MPI_Error_class(MPI_Wait(&requests[i], &statuses[i]), &class);
        EQUAL(class, rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
        if (rank == 1) HOLDS(into[i], i * 33, 3);
        release(into[i]);
    }
    release(sent);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    for (int receives_first = 0; receives_first < 2; receives_first++) {
        in_order(receives_first, MANY);
        in_order(receives_first, 97);
        in_order(receives_first, 1);
    }
    wide_tags_differ();
    truncated();
    return finish();
}
