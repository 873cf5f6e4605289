/* Calls with bad arguments.
 *
 *   mistakes      makes them all under MPI_ERRORS_RETURN, and checks their classes
 *   mistakes N    prints and makes the Nth under the default handler; prints nothing past the last
 */
#include "check.h"

static int chosen = -1, number;

static void check_code(int code, int expected) {
    char text[MPI_MAX_ERROR_STRING];
    int len;
    EQUAL(class_of(code), expected);
    EQUAL(MPI_Error_string(code, text, &len), MPI_SUCCESS);
    CHECK(len > 0 && len == (int)strlen(text));
}

/* One that no handler can be set for. */
#define FATAL(call)                                  \
    if (number++ == chosen) {                        \
        puts(#call);                                 \
        fflush(stdout);                              \
        call;                                        \
        FAIL("%s returned", #call);                  \
    }

#define BAD(class, call)                  \
    FATAL(call) else if (chosen < 0) {    \
        CONTEXT("%s", #call);             \
        check_code(call, MPI_ERR_##class); \
    }

/* Only the communicator whose handler applies returns errors. */
static void lenient(MPI_Comm comm) {
    if (chosen >= 0) return;
    MPI_Errhandler handler;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_get_errhandler(comm, &handler);
    CHECK(handler == MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);
}

int main(int argc, char **argv) {
    int x = 0, y;
    MPI_Request request, stale_request, active;
    MPI_Message message, stale_message;
    MPI_Datatype type, stale_type, uncommitted;
    MPI_Status status;
    if (argc > 1) chosen = atoi(argv[1]);

    FATAL(MPI_Comm_rank(WORLD, &x));
    FATAL(MPI_Send(&x, 1, MPI_INT, 0, 0, WORLD));
    FATAL(MPI_Type_contiguous(1, MPI_INT, &type));
    FATAL(MPI_Finalize());
    start(MPI_THREAD_SINGLE);

    /* Stale handles, each with a new object made after it that could take its place. */
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
    stale_type = type;
    MPI_Type_free(&type);
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);
    MPI_Issend(&x, 1, MPI_INT, rank, 0, WORLD, &request);
    MPI_Mprobe(rank, 0, WORLD, &message, &status);
    stale_request = request;
    stale_message = message;
    MPI_Mrecv(&y, 1, MPI_INT, &message, &status);
    MPI_Wait(&request, &status);
    MPI_Recv_init(&y, 1, MPI_INT, rank, 77, WORLD, &active);
    MPI_Start(&active);

    lenient(WORLD);
    BAD(RANK, MPI_Send(&x, 1, MPI_INT, ranks, 0, WORLD));
    BAD(RANK, MPI_Send(&x, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD));
    BAD(RANK, MPI_Issend(&x, 1, MPI_INT, -99, 0, WORLD, &request));
    BAD(RANK, MPI_Recv(&x, 1, MPI_INT, ranks, 0, WORLD, &status));
    BAD(RANK, MPI_Recv_init(&x, 1, MPI_INT, INT32_MIN, 0, WORLD, &request));
    BAD(RANK, MPI_Probe(INT32_MAX, 0, WORLD, &status));
    BAD(RANK, MPI_Sendrecv(&x, 1, MPI_INT, 0, 0, &y, 1, MPI_INT, ranks, 0, WORLD, &status));
    BAD(TAG, MPI_Send(&x, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD));
    BAD(TAG, MPI_Send_init(&x, 1, MPI_INT, 0, -99, WORLD, &request));
    BAD(TAG, MPI_Irecv(&x, 1, MPI_INT, 0, -99, WORLD, &request));
    BAD(TAG, MPI_Sendrecv_replace(&x, 1, MPI_INT, 0, 0, 0, -99, WORLD, &status));
    BAD(COUNT, MPI_Send(&x, -1, MPI_INT, 0, 0, WORLD));
    BAD(COUNT, MPI_Recv(&x, -1, MPI_INT, 0, 0, WORLD, &status));
    BAD(COUNT, MPI_Send_c(&x, INT64_MAX / 2, MPI_DOUBLE, 0, 0, WORLD));
    BAD(COUNT, MPI_Bcast(&x, -1, MPI_INT, 0, WORLD));
    BAD(ROOT, MPI_Bcast(&x, 1, MPI_INT, ranks, WORLD));
    BAD(ROOT, MPI_Bcast(&x, 1, MPI_INT, MPI_PROC_NULL, WORLD));
    BAD(BUFFER, MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD));
    BAD(BUFFER, MPI_Recv(NULL, 1, MPI_INT, 0, 0, WORLD, &status));
    BAD(BUFFER, MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD));
    BAD(BUFFER, MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, WORLD));
    BAD(BUFFER, MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, WORLD));
    BAD(BUFFER, MPI_Irecv(MPI_IN_PLACE, 1, MPI_DOUBLE_INT, 0, 0, WORLD, &request));
    BAD(BUFFER, MPI_Bsend(&x, 1, MPI_INT, 0, 0, WORLD));
    BAD(TYPE, MPI_Send(&x, 1, MPI_DATATYPE_NULL, 0, 0, WORLD));
    BAD(TYPE, MPI_Send(&x, 1, (MPI_Datatype)0, 0, 0, WORLD));
    BAD(TYPE, MPI_Send(&x, 1, (MPI_Datatype)&y, 0, 0, WORLD));
    BAD(TYPE, MPI_Send(&x, 1, (MPI_Datatype)WORLD, 0, 0, WORLD));
    BAD(TYPE, MPI_Send(&x, 1, stale_type, 0, 0, WORLD));
    BAD(TYPE, MPI_Recv(&x, 1, uncommitted, 0, 0, WORLD, &status));
    BAD(ARG, MPI_Isend(&x, 1, MPI_INT, 0, 0, WORLD, NULL));
    BAD(ARG, MPI_Irecv(&x, 1, MPI_INT, 0, 0, WORLD, NULL));
    BAD(ARG, MPI_Iprobe(0, 0, WORLD, NULL, &status));
    BAD(ARG, MPI_Comm_size(WORLD, NULL));
    BAD(ERRHANDLER, MPI_Comm_set_errhandler(WORLD, MPI_ERRHANDLER_NULL));
    BAD(REQUEST, MPI_Start(&active));

    lenient(MPI_COMM_SELF);
    BAD(RANK, MPI_Send(&x, 1, MPI_INT, 1, 0, MPI_COMM_SELF));
    BAD(COMM, MPI_Send(&x, 1, MPI_INT, 0, 0, MPI_COMM_NULL));
    BAD(COMM, MPI_Recv(&x, 1, MPI_INT, 0, 0, (MPI_Comm)&y, &status));
    BAD(COMM, MPI_Barrier((MPI_Comm)0));
    BAD(COMM, MPI_Comm_rank((MPI_Comm)MPI_INT, &x));
    BAD(REQUEST, MPI_Wait(&stale_request, &status));
    BAD(REQUEST, MPI_Cancel(&stale_request));
    BAD(REQUEST, MPI_Test(&(MPI_Request){(MPI_Request)&y}, &x, &status));
    BAD(REQUEST, MPI_Test(&(MPI_Request){(MPI_Request)0x7ffdc0001230}, &x, &status));
    BAD(REQUEST, MPI_Request_free(&(MPI_Request){(MPI_Request)0x7ffdc0001230}));
    BAD(REQUEST, MPI_Request_free(&(MPI_Request){(MPI_Request)0x7ffd60001230}));
    BAD(REQUEST, MPI_Waitany(1, &(MPI_Request){0}, &x, &status));
    BAD(REQUEST, MPI_Request_free(&(MPI_Request){MPI_REQUEST_NULL}));
    BAD(REQUEST, MPI_Start(&(MPI_Request){MPI_REQUEST_NULL}));
    BAD(REQUEST, MPI_Mrecv(&x, 1, MPI_INT, &stale_message, &status));
    BAD(REQUEST, MPI_Mrecv(&x, 1, MPI_INT, &message, &status));
    BAD(COUNT, MPI_Waitall(-1, &active, &status));
    BAD(COUNT, MPI_Type_contiguous(-1, MPI_INT, &type));
    BAD(TYPE, MPI_Type_vector(1, 1, 1, stale_type, &type));
    BAD(TYPE, MPI_Type_free(&stale_type));
    BAD(TYPE, MPI_Type_free(&(MPI_Datatype){MPI_INT}));
    BAD(TYPE, MPI_Type_commit(&(MPI_Datatype){MPI_DATATYPE_NULL}));
    BAD(TYPE, MPI_Get_count(&status, MPI_DATATYPE_NULL, &x));
    BAD(ARG, MPI_Type_indexed(1, NULL, NULL, MPI_INT, &type));
    BAD(ARG, MPI_Type_create_subarray(1, (int[]){4}, (int[]){3}, (int[]){2}, MPI_ORDER_C, MPI_INT, &type));
    BAD(ARG, MPI_Test(&active, NULL, &status));
    BAD(OTHER, MPI_Init(NULL, NULL));

    /* None of that has sent or taken a message, or harmed the live request. */
    MPI_Send(&ranks, 1, MPI_INT, rank, 77, WORLD);
    EQUAL(MPI_Wait(&active, &status), MPI_SUCCESS);
    EQUAL(y, ranks);
    finish();

    FATAL(MPI_Barrier(WORLD));
    FATAL(MPI_Send(&x, 1, MPI_INT, 0, 0, WORLD));
    FATAL(MPI_Init(NULL, NULL));
    FATAL(MPI_Finalize());
    return 0;
}
