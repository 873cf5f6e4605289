/* Two ranks. One stays outside MPI until the other has finished, which it can do only with the
 * help of the absent rank's background thread. */
#include "check.h"

/* With `stride` 2 the data is scattered, so that both ends have to copy it. */
static void transfer(int absent, int len, int stride) {
    CONTEXT("rank %d absent, %d bytes, stride %d", absent, len, stride);
    unsigned char *data = rank == 0 ? filled(len * stride, 1) : blank(len * stride);
    MPI_Datatype type;
    MPI_Request request;
    MPI_Type_vector(len, 1, stride, MPI_BYTE, &type);
    MPI_Type_commit(&type);

    if (rank != absent) await_flag("started");
    if (rank == 0) MPI_Issend(data, 1, type, 1, 0, WORLD, &request);
    else MPI_Irecv(data, 1, type, 0, 0, WORLD, &request);
    if (rank == absent) {
        raise_flag("started");
        await_flag("complete");
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank != absent) raise_flag("complete");

    for (int i = 0; i < len * stride && rank == 1; i++) EQUAL(data[i], i % stride ? GUARD : pattern(i, 1));
    MPI_Type_free(&type);
    release(data);
    settle();
}

/* `others` short messages go before the one that is cancelled, and as many after it. */
static void cancel_is_answered(int len, int has_receive, int others) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 1) {
        if (has_receive) MPI_Irecv(NULL, 0, MPI_BYTE, 0, 1, WORLD, &request);
        raise_flag("away");
        await_flag("cancelled");
        for (int i = 0; i < 2 * others; i++) RECV_PATTERN(8, 0, 3);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        unsigned char *data = filled(len, 0), *other = filled(8, 3);
        MPI_Request sends[2 * others + 1];
        MPI_Status status;
        int cancelled, sent = 0;
        await_flag("away");
        for (int i = 0; i < others; i++) MPI_Isend(other, 8, MPI_BYTE, 1, 3, WORLD, &sends[sent++]);
        MPI_Issend(data, len, MPI_BYTE, 1, 2, WORLD, &request);
        for (int i = 0; i < others; i++) MPI_Isend(other, 8, MPI_BYTE, 1, 3, WORLD, &sends[sent++]);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
        raise_flag("cancelled");
        MPI_Waitall(sent, sends, MPI_STATUSES_IGNORE);
        release(other);
        if (has_receive) MPI_Send(NULL, 0, MPI_BYTE, 1, 1, WORLD);
        release(data);
    }
    settle();
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    int large = slow ? LONG : 4 << 20;
    /* The first transfer also has to connect the ranks. */
    for (int absent = 1; absent >= 0; absent--) {
        transfer(absent, large, 1);
        transfer(absent, large, 2);
        transfer(absent, 8, 1);
    }
    for (int has_receive = 1; has_receive >= 0; has_receive--) {
        cancel_is_answered(8, has_receive, 0);
        cancel_is_answered(large, has_receive, 0);
        /* More than one poll takes, and then more than a ring holds. */
        cancel_is_answered(8, has_receive, 100);
        cancel_is_answered(8, has_receive, 200);
    }
    return finish();
}
