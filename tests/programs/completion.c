/* Two ranks. The wait and test family, freed requests, and truncation. */
#include "check.h"

enum { WAIT, TEST, PEEK, WAYS };
enum { ONE, ANY, SOME, ALL, SHAPES };
enum { N = 5 };

/* One call of the family. Returns how many requests it reports, or MPI_UNDEFINED if it says that
 * none is active. ONE looks at `first` alone. */
static int call(int way, int shape, int first, MPI_Request *requests, int *indices, MPI_Status *statuses) {
    int flag = 1, count;
    switch (shape) {
    case ONE:
        way == WAIT   ? MPI_Wait(&requests[first], statuses)
        : way == TEST ? MPI_Test(&requests[first], &flag, statuses)
                      : MPI_Request_get_status(requests[first], &flag, statuses);
        indices[0] = first;
        return flag;
    case ANY:
        way == WAIT   ? MPI_Waitany(N, requests, indices, statuses)
        : way == TEST ? MPI_Testany(N, requests, indices, &flag, statuses)
                      : MPI_Request_get_status_any(N, requests, indices, &flag, statuses);
        if (!flag) EQUAL(indices[0], MPI_UNDEFINED);
        return flag && indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : flag;
    case SOME:
        way == WAIT   ? MPI_Waitsome(N, requests, &count, indices, statuses)
        : way == TEST ? MPI_Testsome(N, requests, &count, indices, statuses)
                      : MPI_Request_get_status_some(N, requests, &count, indices, statuses);
        return count;
    default:
        way == WAIT   ? MPI_Waitall(N, requests, statuses)
        : way == TEST ? MPI_Testall(N, requests, &flag, statuses)
                      : MPI_Request_get_status_all(N, requests, &flag, statuses);
        for (int i = 0; i < N; i++) indices[i] = i;
        return flag ? N : 0;
    }
}

/* Rank 1 sends one message at a time, last tag first, so each call has one right answer. */
static void family(int way, int shape) {
    MPI_Request requests[N];
    MPI_Status statuses[N];
    unsigned char *data[N];
    int indices[N], count;
    CONTEXT("way %d, shape %d", way, shape);
    for (int i = 0; i < N && rank == 0; i++) {
        data[i] = blank(lengths[i]);
        MPI_Irecv(data[i], lengths[i], MPI_BYTE, 1, i, WORLD, &requests[i]);
    }
    for (int i = N - 1; i >= 0; i--) {
        if (rank == 0 && way != WAIT) EQUAL(call(way, shape, i, requests, indices, statuses), 0);
        if (rank == 0 && shape == ALL)
            for (int j = 0; j < N; j++) CHECK(requests[j] != MPI_REQUEST_NULL);
        MPI_Barrier(WORLD);
        if (rank == 1) send_pattern(lengths[i], 0, i);
        if (rank == 1 || (shape == ALL && i > 0)) continue;

        do count = call(way, shape, i, requests, indices, statuses);
        while (count == 0 && way != WAIT);
        EQUAL(count, shape == ALL ? N : 1);
        for (int j = 0; j < count; j++) {
            int index = i + j;
            EQUAL(indices[j], index);
            STATUS(statuses[j], 1, index, lengths[index]);
            HOLDS(data[index], lengths[index], index);
            EQUAL(requests[index] != MPI_REQUEST_NULL, way == PEEK);
            MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
            release(data[index]);
        }
    }
    if (rank == 1) return;

    /* Null and inactive requests. */
    MPI_Recv_init(NULL, 0, MPI_BYTE, 1, 0, WORLD, &requests[1]);
    for (int first = 0; first < 2; first++) {
        memset(statuses, 1, sizeof statuses);
        count = call(way, shape, first, requests, indices, statuses);
        EQUAL(count, shape == ONE ? 1 : shape == ALL ? N : MPI_UNDEFINED);
        if (shape != SOME) STATUS(statuses[shape == ALL ? first : 0], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
        if (shape != SOME) EQUAL(statuses[shape == ALL ? first : 0].MPI_ERROR, MPI_SUCCESS);
    }
    MPI_Request_free(&requests[1]);
}

/* Operations go on after their requests are freed. */
static void freed(int len, int persistent) {
    unsigned char *data = rank == 0 ? filled(len, 6) : blank(len);
    MPI_Request request;
    if (rank == 0) (persistent ? MPI_Send_init : MPI_Isend)(data, len, MPI_BYTE, 1, 6, WORLD, &request);
    else MPI_Irecv(data, len, MPI_BYTE, 0, 6, WORLD, &request);
    if (rank == 0 && persistent) MPI_Start(&request);
    if (rank == 0) MPI_Request_free(&request);
    else MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(request == MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);
    HOLDS(data, len, 6);
    release(data);
}

/* The receiver alone sees an error, keeps what fits, and loses no later message. */
static void truncated(int len, int room, int shape, int early) {
    CONTEXT("%d bytes into %d, shape %d, early: %d", len, room, shape, early);
    if (rank == 1) {
        if (!early) MPI_Barrier(WORLD);
        send_pattern(len, 0, 7);
        send_pattern(8, 0, 7);
        return;
    }
    unsigned char *data = blank(len);
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2], *status = statuses;
    int index, count;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (early) MPI_Probe(1, 7, WORLD, MPI_STATUS_IGNORE);
    if (early && shape == ONE) {
        EQUAL(class_of(MPI_Recv(data, room, MPI_BYTE, 1, 7, WORLD, status)), MPI_ERR_TRUNCATE);
    } else {
        MPI_Irecv(data, room, MPI_BYTE, 1, 7, WORLD, &requests[1]);
        if (!early) MPI_Barrier(WORLD);
        int code = shape == ONE    ? MPI_Wait(&requests[1], status)
                   : shape == ANY  ? MPI_Waitany(2, requests, &index, status)
                   : shape == SOME ? MPI_Waitsome(2, requests, &count, &index, statuses)
                                   : MPI_Waitall(2, requests, statuses);
        EQUAL(class_of(code), shape >= SOME ? MPI_ERR_IN_STATUS : MPI_ERR_TRUNCATE);
        if (shape == ALL) EQUAL(status++->MPI_ERROR, MPI_SUCCESS);
        if (shape >= SOME) EQUAL(class_of(status->MPI_ERROR), MPI_ERR_TRUNCATE);
        CHECK(requests[1] == MPI_REQUEST_NULL);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    STATUS(*status, 1, 7, room);
    HOLDS(data, room, 7);
    CHECK(untouched(data + room, len - room));
    release(data);
    RECV_PATTERN(8, 1, 7);
}

/* The ranks end with a message under way that both have to copy, and that neither waits for. */
static int finalize_with_freed_requests(void) {
    int len = slow ? LONG : 4 << 20;
    unsigned char *data = rank == 0 ? filled(2 * len, 8) : blank(2 * len);
    MPI_Datatype type;
    MPI_Request request;
    MPI_Type_vector(len, 1, 2, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    if (rank == 0) await_flag("posted");
    if (rank == 0) MPI_Isend(data, 1, type, 1, 8, WORLD, &request);
    else MPI_Irecv(data, 1, type, 0, 8, WORLD, &request);
    MPI_Request_free(&request);
    if (rank == 1) raise_flag("posted");
    MPI_Finalize();
    for (int i = 0; i < 2 * len && rank == 1; i++) EQUAL(data[i], i % 2 ? GUARD : pattern(i, 8));
    return 0;
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    for (int i = 0; i < WAYS * SHAPES; i++) {
        family(i / SHAPES, i % SHAPES);
        settle();
    }
    EACH_LENGTH(len) {
        freed(len, 0);
        freed(len, 1);
        int rooms[] = {0, 1, len / 2, len - 1};
        for (int i = 0; i < 8 && len > 0; i++) truncated(len, rooms[i % 4], (i + each) % SHAPES, i / 4);
    }
    settle();
    return finalize_with_freed_requests();
}
