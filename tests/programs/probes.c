/* Two ranks. Probes, matched probes and cancellation. */
#include "check.h"

/* Rank 1 sends two messages with one tag. A probe sees the first as often as it likes; a matched
 * probe takes it out of the way of the second. */
static void probing(int len, int blocking) {
    CONTEXT("%d bytes, blocking: %d", len, blocking);
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    int found = 0;
    if (rank == 1) {
        unsigned char *data = filled(len, 1);
        MPI_Barrier(WORLD);
        MPI_Isend(data, len, MPI_BYTE, 0, 2, WORLD, &request);
        send_pattern(5, 0, 2);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        release(data);
        return;
    }
    MPI_Iprobe(1, 2, WORLD, &found, &status);
    CHECK(!found);
    MPI_Improbe(1, 2, WORLD, &found, &message, &status);
    CHECK(!found);
    MPI_Barrier(WORLD);
    for (int kind = 0; kind < 4; kind++) {
        int source = kind & 1 ? 1 : MPI_ANY_SOURCE, tag = kind & 2 ? 2 : MPI_ANY_TAG;
        if (blocking) MPI_Probe(source, tag, WORLD, &status);
        else do MPI_Iprobe(source, tag, WORLD, &found, &status); while (!found);
        STATUS(status, 1, 2, len);
    }
    MPI_Iprobe(1, 3, WORLD, &found, &status);
    CHECK(!found);

    if (blocking) MPI_Mprobe(MPI_ANY_SOURCE, 2, WORLD, &message, &status);
    else MPI_Improbe(1, MPI_ANY_TAG, WORLD, &found, &message, &status);
    CHECK(blocking || found);
    STATUS(status, 1, 2, len);
    RECV_PATTERN(5, 1, 2);

    unsigned char *data = blank(len);
    memset(&status, 0, sizeof status);
    if (blocking) {
        MPI_Mrecv(data, len, MPI_BYTE, &message, &status);
    } else {
        MPI_Imrecv(data, len, MPI_BYTE, &message, &request);
        MPI_Wait(&request, &status);
    }
    CHECK(message == MPI_MESSAGE_NULL);
    STATUS(status, 1, 2, len);
    HOLDS(data, len, 1);
    release(data);
}

static void probing_nobody(void) {
    MPI_Message message;
    MPI_Status status;
    int found, value = 7;
    MPI_Iprobe(MPI_PROC_NULL, 1, WORLD, &found, &status);
    CHECK(found);
    STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &message, MPI_STATUS_IGNORE);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    memset(&status, 1, sizeof status);
    MPI_Mrecv_c(&value, 1, MPI_INT, &message, &status);
    STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    CHECK(message == MPI_MESSAGE_NULL && value == 7);
}

static int cancel(MPI_Request *request) {
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

/* A cancelled receive takes nothing, and can be started again; a matched one cannot be cancelled. */
static void cancel_receive(int len) {
    if (rank == 1) {
        MPI_Barrier(WORLD);
        send_pattern(len, 0, 4);
        return;
    }
    unsigned char *data = blank(len);
    MPI_Request request;
    MPI_Irecv(data, len, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    CHECK(cancel(&request));
    MPI_Recv_init(data, len, MPI_BYTE, 1, 4, WORLD, &request);
    MPI_Start(&request);
    CHECK(cancel(&request));
    MPI_Barrier(WORLD);
    MPI_Probe(1, 4, WORLD, MPI_STATUS_IGNORE);
    CHECK(untouched(data, len));
    MPI_Start(&request);
    CHECK(!cancel(&request));
    HOLDS(data, len, 4);
    MPI_Request_free(&request);
    release(data);
}

enum { UNMATCHED, CLAIMED, RACING, SITUATIONS };

/* A send is either cancelled or received: never both, and never neither. */
static void cancel_send(int len, int synchronous, int situation) {
    CONTEXT("%d bytes, synchronous: %d, situation %d", len, synchronous, situation);
    unsigned char *data = rank == 0 ? filled(len, 5) : blank(len);
    MPI_Request request;
    MPI_Message message;
    int cancelled;
    if (rank == 0) {
        (synchronous ? MPI_Issend : MPI_Isend)(data, len, MPI_BYTE, 1, 5, WORLD, &request);
        if (situation == CLAIMED) {
            MPI_Barrier(WORLD);
            MPI_Cancel(&request);
            MPI_Barrier(WORLD);
        }
        cancelled = cancel(&request);
        if (situation == UNMATCHED && (synchronous || len == LONG)) CHECK(cancelled);
        if (situation == CLAIMED) CHECK(!cancelled);
    } else if (situation == CLAIMED) {
        MPI_Mprobe(0, 5, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        MPI_Barrier(WORLD);
        MPI_Mrecv(data, len, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    } else if (situation == RACING) {
        MPI_Irecv(data, len, MPI_BYTE, 0, 5, WORLD, &request);
    }
    MPI_Bcast(&cancelled, 1, MPI_INT, 0, WORLD);
    if (rank == 1) {
        if (situation == RACING && cancelled) CHECK(cancel(&request));
        if (situation == RACING && !cancelled) MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (situation == UNMATCHED && !cancelled)
            MPI_Recv(data, len, MPI_BYTE, 0, 5, WORLD, MPI_STATUS_IGNORE);
        if (cancelled) CHECK(untouched(data, len));
        else HOLDS(data, len, 5);
    }
    release(data);
}

/* Cancelling some of a long queue, part of which has not left yet, keeps the rest in order. */
static void cancel_among_many(void) {
    enum { MANY = 600 };
    MPI_Request requests[MANY];
    int values[MANY];
    for (int i = 0; i < MANY && rank == 0; i++) {
        values[i] = i;
        MPI_Issend(&values[i], 1, MPI_INT, 1, 6, WORLD, &requests[i]);
    }
    for (int i = MANY - 3; i >= 0 && rank == 0; i -= 3) CHECK(cancel(&requests[i]));
    MPI_Barrier(WORLD);
    if (rank == 0) MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MANY && rank == 1; i++) {
        if (i % 3 == 0) continue;
        MPI_Recv(values, 1, MPI_INT, 0, 6, WORLD, MPI_STATUS_IGNORE);
        EQUAL(values[0], i);
    }
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    probing_nobody();
    EACH_LENGTH(len) {
        probing(len, 0);
        probing(len, 1);
        cancel_receive(len);
        for (int i = 0; i < 2 * SITUATIONS; i++) {
            settle();
            cancel_send(len, i % 2, i / 2);
        }
        settle();
    }
    cancel_among_many();
    return finish();
}
