/* The program's own error handlers and codes, and objects that are freed while in use. */
#include "comms.h"

static MPI_Comm heard_on;
static int heard, calls;

static void record(MPI_Comm *comm, int *code, ...) {
    heard_on = *comm;
    heard = class_of(*code);
    calls++;
    /* A handler may use MPI. */
    EQUAL(size_of(WORLD), ranks);
}

#define HEARD(comm, class) do { EQUAL(calls, 1); CHECK(heard_on == (comm)); EQUAL(heard, class); calls = 0; } while (0)

/* Only the communicator has the handler. */
static MPI_Comm watched(void) {
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(record, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);
    return comm;
}

/* `catch_all` takes the errors that belong to no object. */
static void references(MPI_Comm catch_all) {
    MPI_Comm comm = watched(), child;
    MPI_Errhandler one, other, stale;
    FAILS(MPI_Send(NULL, 0, MPI_INT, ranks, 0, comm), MPI_ERR_RANK);
    HEARD(comm, MPI_ERR_RANK);
    MPI_Comm_split(comm, 0, 0, &child);
    MPI_Comm_get_errhandler(comm, &one);
    MPI_Comm_get_errhandler(child, &other);
    CHECK(one == other);
    free_comm(comm);
    EQUAL(MPI_Comm_call_errhandler(child, MPI_ERR_IO), MPI_SUCCESS);
    HEARD(child, MPI_ERR_IO);
    stale = one;
    MPI_Errhandler_free(&one);
    MPI_Comm_set_errhandler(catch_all, other);
    MPI_Errhandler_free(&other);
    FAILS(MPI_Errhandler_free(&stale), MPI_ERR_ERRHANDLER);
    HEARD(catch_all, MPI_ERR_ERRHANDLER);
    FAILS(MPI_Comm_create_errhandler(NULL, &one), MPI_ERR_ARG);
    HEARD(catch_all, MPI_ERR_ARG);
    MPI_Comm_set_errhandler(catch_all, MPI_ERRORS_ARE_FATAL);
    free_comm(child);
}

/* Gives the library every chance to forget what was freed. */
static void pass_time(void) {
    for (int round = 0; round < 80; round++) {
        MPI_Comm other;
        MPI_Comm_dup(MPI_COMM_SELF, &other);
        free_comm(other);
    }
}

/* Each kind of receive gets too long a message after its communicator is freed. */
static void freed_in_use(int len) {
    enum { PENDING, PERSISTENT, CLAIMED };
    int from = (rank + ranks - 1) % ranks;
    unsigned char *out = filled(len, 1);
    for (int kind = PENDING; kind <= CLAIMED; kind++) {
        CONTEXT("kind %d, %d bytes", kind, len);
        unsigned char *in = blank(len - 1);
        MPI_Comm comm = watched();
        MPI_Request send, receive;
        MPI_Message message;
        MPI_Status status;
        if (kind == PERSISTENT) {
            MPI_Send_init(out, len, MPI_BYTE, (rank + 1) % ranks, 0, comm, &send);
            MPI_Recv_init(in, len - 1, MPI_BYTE, from, 0, comm, &receive);
        } else {
            MPI_Isend(out, len, MPI_BYTE, (rank + 1) % ranks, 0, comm, &send);
        }
        if (kind == PENDING) MPI_Irecv(in, len - 1, MPI_BYTE, from, 0, comm, &receive);
        if (kind == CLAIMED) MPI_Mprobe(from, 0, comm, &message, MPI_STATUS_IGNORE);
        free_comm(comm);
        pass_time();
        if (kind == PERSISTENT) MPI_Start(&send), MPI_Start(&receive);
        if (kind == CLAIMED) MPI_Imrecv(in, len - 1, MPI_BYTE, &message, &receive);
        FAILS(MPI_Waitall(1, &receive, &status), MPI_ERR_IN_STATUS);
        HEARD(comm, MPI_ERR_TRUNCATE);
        EQUAL(status.MPI_SOURCE, from);
        HOLDS(in, len - 1, 1);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        if (kind == PERSISTENT) MPI_Request_free(&send), MPI_Request_free(&receive);
        release(in);
    }
    release(out);
}

static int string_is(int code, const char *due) {
    char text[MPI_MAX_ERROR_STRING];
    int len;
    MPI_Error_string(code, text, &len);
    return strcmp(text, due) == 0 && len == (int)strlen(due);
}

static void codes(int early) {
    int class, code, argument, *last, found;
    return_errors();
    MPI_Add_error_class(&class);
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &found);
    CHECK(class > early && early > MPI_ERR_LASTCODE && *last == class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_code(MPI_ERR_ARG, &argument);
    CHECK(class_of(class) == class && class_of(code) == class && class_of(argument) == MPI_ERR_ARG);
    CHECK(string_is(code, ""));
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "second");
    CHECK(string_is(code, "second"));
    FAILS(MPI_Add_error_string(MPI_ERR_ARG, "mine"), MPI_ERR_ARG);
    FAILS(MPI_Add_error_code(code, &found), MPI_ERR_ARG);
    FAILS(MPI_Remove_error_class(class), MPI_ERR_ARG);
    FAILS(MPI_Remove_error_class(argument), MPI_ERR_ARG);
    FAILS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    MPI_Remove_error_string(code);
    CHECK(string_is(code, ""));
    EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    EQUAL(MPI_Remove_error_class(class), MPI_SUCCESS);
    FAILS(MPI_Error_class(code, &found), MPI_ERR_ARG);
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &found);
    EQUAL(*last, early);
}

int main(int argc, char **argv) {
    int early;
    MPI_Add_error_class(&early);
    start(MPI_THREAD_SINGLE);
    references(argc > 1 && strcmp(argv[1], "world") == 0 ? WORLD : MPI_COMM_SELF);
    freed_in_use(8);
    freed_in_use(LONG);
    codes(early);
    return finish();
}
