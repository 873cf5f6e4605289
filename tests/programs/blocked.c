/* Two ranks. A thread of rank 0 is blocked in each kind of call, while its main thread makes every
 * one of those calls on other objects. Then rank 1 lets the threads go, one at a time. */
#include "check.h"
#include <pthread.h>

enum { BARRIER, REDUCTION, DUPLICATE, SPLIT, CREATE_WINDOW, FENCE, LOCK, EXPOSURE, FLUSH, GENERALIZED, CALLBACK, KINDS };

struct call {
    int kind, has_begun, has_ended;
    MPI_Comm comm;
    MPI_Win win;
    long *cell;
    pthread_t thread;
};

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *count; i++) ((int *)inout)[i] += ((int *)in)[i];
}

static int meet_on_delete(MPI_Comm comm, int key, void *value, void *state) {
    (void)key, (void)value, (void)state;
    return MPI_Barrier(comm);
}

static void prepare(struct call *call, int kind) {
    *call = (struct call){.kind = kind, .win = MPI_WIN_NULL};
    MPI_Comm_dup(WORLD, &call->comm);
    if (kind == FENCE || kind == LOCK || kind == EXPOSURE)
        MPI_Win_allocate(sizeof(long), sizeof(long), MPI_INFO_NULL, call->comm, &call->cell, &call->win);
    if (kind == LOCK && rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, call->win);
    MPI_Barrier(WORLD);
}

static void exposure(struct call *call) {
    MPI_Group both, other;
    MPI_Comm_group(call->comm, &both);
    MPI_Group_incl(both, 1, &peer, &other);
    if (rank == 0) MPI_Win_post(other, 0, call->win), MPI_Win_wait(call->win);
    else MPI_Win_start(other, 0, call->win), MPI_Win_complete(call->win);
    MPI_Group_free(&other);
    MPI_Group_free(&both);
}

static void flush(struct call *call) {
    int size = LONG + MPI_BSEND_OVERHEAD;
    unsigned char *data = rank == 0 ? filled(LONG, 1) : blank(LONG);
    void *space = malloc(size);
    if (rank == 0) {
        MPI_Comm_attach_buffer(call->comm, space, size);
        MPI_Bsend(data, LONG, MPI_BYTE, 1, 0, call->comm);
        MPI_Comm_detach_buffer(call->comm, &space, &size);
    } else {
        MPI_Recv(data, LONG, MPI_BYTE, 0, 0, call->comm, MPI_STATUS_IGNORE);
    }
    HOLDS(data, LONG, 1);
    release(data);
    free(space);
}

static int query(void *state, MPI_Status *status) { return (void)state, (void)status, MPI_SUCCESS; }
static int forget(void *state) { return (void)state, MPI_SUCCESS; }
static int cancel(void *state, int complete) { return (void)state, (void)complete, MPI_SUCCESS; }

struct promise {
    MPI_Comm comm;
    MPI_Request request;
};

static void *keep_promise(void *argument) {
    struct promise *promise = argument;
    MPI_Barrier(promise->comm);
    MPI_Grequest_complete(promise->request);
    return NULL;
}

static void generalized(struct call *call) {
    pthread_t keeper;
    MPI_Request request;
    MPI_Grequest_start(query, forget, cancel, NULL, &request);
    struct promise promise = {call->comm, request};
    EQUAL(pthread_create(&keeper, NULL, keep_promise, &promise), 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pthread_join(keeper, NULL);
}

/* On rank 0 it cannot end before rank 1 has made it too. */
static void *make(void *argument) {
    struct call *call = argument;
    int value = rank + 1;
    MPI_Comm made;
    MPI_Op op;
    __atomic_store_n(&call->has_begun, 1, __ATOMIC_SEQ_CST);
    switch (call->kind) {
    case BARRIER: MPI_Barrier(call->comm); break;
    case REDUCTION:
        MPI_Op_create(add, 1, &op);
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, call->comm);
        MPI_Op_free(&op);
        EQUAL(value, 3);
        break;
    case DUPLICATE: MPI_Comm_dup(call->comm, &made), MPI_Comm_free(&made); break;
    case SPLIT: MPI_Comm_split(call->comm, 0, -rank, &made), MPI_Comm_free(&made); break;
    case CREATE_WINDOW: MPI_Win_allocate(8, 1, MPI_INFO_NULL, call->comm, &call->cell, &call->win); break;
    case FENCE: MPI_Win_fence(0, call->win), MPI_Win_fence(MPI_MODE_NOSUCCEED, call->win); break;
    case LOCK:
        if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, call->win);
        MPI_Win_unlock(1, call->win);
        break;
    case EXPOSURE: exposure(call); break;
    case FLUSH: flush(call); break;
    case GENERALIZED: generalized(call); break;
    case CALLBACK:
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_on_delete, &value, NULL);
        MPI_Comm_set_attr(call->comm, value, NULL);
        MPI_Comm_delete_attr(call->comm, value);
        MPI_Comm_free_keyval(&value);
    }
    __atomic_store_n(&call->has_ended, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

static void clear_away(struct call *call) {
    if (call->win != MPI_WIN_NULL) MPI_Win_free(&call->win);
    MPI_Comm_free(&call->comm);
}

int main(void) {
    struct call blocked[KINDS], passing;
    start(MPI_THREAD_MULTIPLE);
    for (int kind = 0; kind < KINDS; kind++) prepare(&blocked[kind], kind);
    for (int kind = 0; kind < KINDS && rank == 0; kind++) {
        EQUAL(pthread_create(&blocked[kind].thread, NULL, make, &blocked[kind]), 0);
        while (!__atomic_load_n(&blocked[kind].has_begun, __ATOMIC_SEQ_CST)) usleep(1000);
    }
    for (int kind = 0; kind < KINDS; kind++) {
        CONTEXT("kind %d", kind);
        prepare(&passing, kind);
        make(&passing);
        clear_away(&passing);
    }
    for (int kind = KINDS - 1; kind >= 0; kind--) {
        CONTEXT("kind %d", kind);
        /* A transport may take a long message before its receive is posted. */
        CHECK(kind == FLUSH || !__atomic_load_n(&blocked[kind].has_ended, __ATOMIC_SEQ_CST));
        MPI_Barrier(WORLD);
        if (rank == 0) pthread_join(blocked[kind].thread, NULL);
        else make(&blocked[kind]);
        clear_away(&blocked[kind]);
    }
    return finish();
}
