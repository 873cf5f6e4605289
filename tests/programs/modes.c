/* Two ranks. Every send mode in every form, to the peer, to oneself and to nobody. */
#include "check.h"

enum { STANDARD, SYNCHRONOUS, BUFFERED, READY, MODES };
enum { BLOCKING, IMMEDIATE, PERSISTENT, FORMS };

#define CALLS(end)                                                                                \
    static __typeof__(MPI_Send##end) *const blocking##end[] = {MPI_Send##end, MPI_Ssend##end,     \
                                                               MPI_Bsend##end, MPI_Rsend##end};   \
    static __typeof__(MPI_Isend##end) *const started##end[][MODES] = {                            \
        [IMMEDIATE] = {MPI_Isend##end, MPI_Issend##end, MPI_Ibsend##end, MPI_Irsend##end},        \
        [PERSISTENT] = {MPI_Send_init##end, MPI_Ssend_init##end, MPI_Bsend_init##end,             \
                        MPI_Rsend_init##end}};
CALLS()
CALLS(_c)

#define SPACE (2 * (LONG + MPI_BSEND_OVERHEAD))
static char *space;

/* Two rounds, so that a persistent request is used again, with new data. */
static void exchange(MPI_Comm comm, int other, int mode, int form, int len, int wide) {
    unsigned char *in = blank(len), *out = blank(len);
    MPI_Request send = MPI_REQUEST_NULL, receive;
    MPI_Status status;
    CONTEXT("mode %d, form %d, %d bytes, to %d, wide: %d", mode, form, len, other, wide);
    if (form == PERSISTENT) {
        wide ? MPI_Recv_init_c(in, len, MPI_BYTE, other, 3, comm, &receive)
             : MPI_Recv_init(in, len, MPI_BYTE, other, 3, comm, &receive);
    }
    for (int round = 0; round < 2; round++) {
        if (form == PERSISTENT) MPI_Start(&receive);
        else if (wide) MPI_Irecv_c(in, len, MPI_BYTE, other, 3, comm, &receive);
        else MPI_Irecv(in, len, MPI_BYTE, other, 3, comm, &receive);
        fill(out, len, rank + 2 * round);
        MPI_Barrier(comm);

        if (form == BLOCKING) {
            wide ? blocking_c[mode](out, len, MPI_BYTE, other, 3, comm)
                 : blocking[mode](out, len, MPI_BYTE, other, 3, comm);
        } else if (send == MPI_REQUEST_NULL) {
            wide ? started_c[form][mode](out, len, MPI_BYTE, other, 3, comm, &send)
                 : started[form][mode](out, len, MPI_BYTE, other, 3, comm, &send);
        }
        if (form == PERSISTENT) MPI_Startall(1, &send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        /* A complete send needs its buffer no more. */
        memset(out, 1, len);

        MPI_Wait(&receive, &status);
        EQUAL((send != MPI_REQUEST_NULL) + (receive != MPI_REQUEST_NULL), form == PERSISTENT ? 2 : 0);
        if (other == MPI_PROC_NULL) {
            STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
            CHECK(untouched(in, len));
        } else {
            STATUS(status, other, 3, len);
            HOLDS(in, len, (comm == WORLD ? other : rank) + 2 * round);
        }
        MPI_Buffer_flush();
    }
    if (form == PERSISTENT) {
        MPI_Request_free(&send);
        MPI_Request_free(&receive);
        CHECK(send == MPI_REQUEST_NULL && receive == MPI_REQUEST_NULL);
    }
    release(in);
    release(out);
}

/* A synchronous send stays pending while its message is known to wait, and a buffered one does not. */
static void completion_before_the_match(int mode, int form, int len) {
    if (rank == 1) {
        MPI_Probe(0, 4, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        MPI_Barrier(WORLD);
        RECV_PATTERN(len, 0, 4);
        return;
    }
    unsigned char *data = filled(len, 4);
    MPI_Request request;
    int done;
    started[form][mode](data, len, MPI_BYTE, 1, 4, WORLD, &request);
    if (form == PERSISTENT) MPI_Start(&request);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    EQUAL(done, mode == BUFFERED);
    if (done) memset(data, 1, len);
    MPI_Barrier(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) MPI_Request_free(&request);
    MPI_Buffer_flush();
    release(data);
}

/* Two messages fill the attached space; a detach waits for them, and gives the space back. */
static void buffer_runs_out(void) {
    if (rank == 0) {
        unsigned char *data = filled(LONG, 5);
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
        for (int i = 0; i < 3; i++)
            EQUAL(class_of(MPI_Bsend(data, LONG, MPI_BYTE, 1, 5, WORLD)),
                  i < 2 ? MPI_SUCCESS : MPI_ERR_BUFFER);
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
        release(data);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < 2 && rank == 1; i++) RECV_PATTERN(LONG, 0, 5);
    void *address;
    int size;
    MPI_Buffer_detach(&address, &size);
    CHECK(address == space && size == SPACE);
    memset(space, 1, SPACE);
}

/* A message in one communicator is not seen in the other. */
static void communicators_are_apart(void) {
    MPI_Request requests[2];
    int values[] = {10, 20}, value, found;
    MPI_Isend(&values[0], 1, MPI_INT, rank, 0, WORLD, &requests[0]);
    MPI_Probe(rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Isend(&values[1], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
    MPI_Recv_c(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EQUAL(value, 20);
    MPI_Recv(&value, 1, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    EQUAL(value, 10);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    space = (char *)blank(SPACE);
    MPI_Buffer_attach(space, SPACE);
    EACH_LENGTH(len) {
        for (int i = 0; i < MODES * FORMS; i++) {
            int mode = i / FORMS, form = i % FORMS, wide = (each + i) % 2;
            exchange(WORLD, peer, mode, form, len, wide);
            exchange(i % 2 ? WORLD : MPI_COMM_SELF, i % 2 ? rank : 0, mode, form, len, !wide);
            exchange(MPI_COMM_SELF, MPI_PROC_NULL, mode, form, len, wide);
            if (form != BLOCKING && (mode == SYNCHRONOUS || mode == BUFFERED))
                completion_before_the_match(mode, form, len);
        }
    }
    settle();
    buffer_runs_out();
    settle();
    communicators_are_apart();
    return finish();
}
