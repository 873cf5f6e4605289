/* Generalized and partitioned requests, and the buffers of communicators. */
#include "check.h"
#include <pthread.h>

struct job { int queries, frees, cancels, code; MPI_Request request; };

/* It calls MPI, which would hang under the library's lock. */
static int query(void *state, MPI_Status *status) {
    struct job *job = state;
    job->queries++;
    MPI_Comm_rank(WORLD, &status->MPI_SOURCE);
    MPI_Status_set_tag(status, 9);
    MPI_Status_set_elements(status, MPI_INT, 3);
    MPI_Status_set_cancelled(status, job->cancels);
    return job->code;
}
static int end(void *state) { return ((struct job *)state)->frees++; }
static int cancel(void *state, int complete) { return ((struct job *)state)->cancels++ + complete; }
static MPI_Request begin(struct job *job, int code) {
    *job = (struct job){.code = code};
    MPI_Grequest_start(query, end, cancel, job, &job->request);
    return job->request;
}
static void *complete_later(void *job) {
    await_blocked(numbered("waitall", rank).text);
    MPI_Grequest_complete(((struct job *)job)->request);
    return NULL;
}

static void generalized(void) {
    struct job job, other;
    MPI_Status status, statuses[3];
    MPI_Request request = begin(&job, 0);
    int flag;
    MPI_Test(&request, &flag, &status);
    CHECK(!flag && !job.queries);
    EQUAL(MPI_Cancel(&request), MPI_SUCCESS);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &flag, &status);
    CHECK(flag && job.queries == 1 && !job.frees);
    EQUAL(MPI_Waitany(1, &request, &flag, &status), MPI_SUCCESS);
    STATUS(status, rank, 9, 12);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag && job.frees == 1 && request == MPI_REQUEST_NULL);

    request = begin(&job, 0);
    MPI_Request_free(&request);
    EQUAL(job.frees, 0);
    MPI_Grequest_complete(job.request);
    CHECK(job.frees == 1 && !job.queries);
    EQUAL(MPI_Grequest_complete(job.request), MPI_ERR_REQUEST);

    MPI_Request three[] = {begin(&job, 0), MPI_REQUEST_NULL, begin(&other, MPI_ERR_IO)};
    MPI_Grequest_complete(three[2]);
    pthread_t thread;
    pthread_create(&thread, NULL, complete_later, &job);
    announce_blocking(numbered("waitall", rank).text);
    EQUAL(MPI_Waitall(3, three, statuses), MPI_ERR_IN_STATUS);
    pthread_join(thread, NULL);
    CHECK(!statuses[0].MPI_ERROR && statuses[2].MPI_ERROR == MPI_ERR_IO && job.frees + other.frees == 2);
    STATUS(statuses[0], rank, 9, 12);
}

/* Two pairs with one tag, made ready in the opposite order, beside a receive that takes anything. */
static void partitioned(int each) {
    int len = 12 * each, flag;
    unsigned char *data[] = {blank(len), blank(len)};
    MPI_Request pair[2], any;
    MPI_Status statuses[2];
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &any);
    for (int i = 0; i < 2; i++)
        if (rank) MPI_Psend_init(data[i], 4, 3 * each, MPI_BYTE, 0, 5, WORLD, MPI_INFO_NULL, &pair[i]);
        else MPI_Precv_init_c(data[i], 3, 4 * each, MPI_BYTE, 1, 5, WORLD, MPI_INFO_NULL, &pair[i]);
    for (int round = 0; round < 6; round += 2) {
        MPI_Startall(2, pair);
        EQUAL(MPI_Start(pair), MPI_ERR_REQUEST);
        MPI_Testall(2, pair, &flag, statuses);
        CHECK(!flag);
        MPI_Barrier(WORLD);
        for (int i = 1; i >= 0; i--)
            if (rank) {
                fill(data[i], len, round + i);
                MPI_Pready(3, pair[i]);
                EQUAL(MPI_Pready(3, pair[i]), MPI_ERR_REQUEST);
                EQUAL(MPI_Pready(4, pair[i]), MPI_ERR_ARG);
                MPI_Pready_list(1, (int[]){0}, pair[i]);
                MPI_Pready_range(1, 2, pair[i]);
            } else {
                do EQUAL(MPI_Parrived(pair[i], 2, &flag), MPI_SUCCESS); while (!flag);
                HOLDS(data[i], len, round + i);
            }
        EQUAL(MPI_Waitall(2, pair, statuses), MPI_SUCCESS);
        if (!rank) STATUS(statuses[1], 1, 5, len);
    }
    MPI_Send(NULL, 0, MPI_BYTE, peer, 77, WORLD);
    MPI_Wait(&any, statuses);
    STATUS(statuses[0], peer, 77, 0);
    for (int i = 0; i < 2; i++) MPI_Request_free(&pair[i]), release(data[i]);
}

/* Collectives number their tags from 0, as programs do. */
static void partitioned_beside_collectives(void) {
    MPI_Comm inter;
    MPI_Request requests[4];
    int parts[4] = {0};
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, peer, 0, &inter);
    for (int tag = 0; tag < 4; tag++)
        if (rank) MPI_Psend_init(&parts[tag], 1, 1, MPI_INT, 0, tag, inter, MPI_INFO_NULL, &requests[tag]);
        else MPI_Precv_init(&parts[tag], 1, 1, MPI_INT, 0, tag, inter, MPI_INFO_NULL, &requests[tag]);
    MPI_Startall(4, requests);
    for (int i = 0; i < 4; i++) {
        int value = rank ? 20 + i : 0;
        MPI_Bcast(&value, 1, MPI_INT, rank ? MPI_ROOT : 0, inter);
        if (rank) parts[i] = 10 + i, MPI_Pready(0, requests[i]);
        EQUAL(value, 20 + i);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < 4; tag++) {
        EQUAL(parts[tag], 10 + tag);
        MPI_Request_free(&requests[tag]);
    }
    MPI_Comm_free(&inter);
}

static void buffers(void) {
    MPI_Comm own;
    MPI_Comm_dup(WORLD, &own);
    unsigned char *data = rank ? blank(LONG) : filled(LONG, 1), *space = blank(LONG);
    MPI_Request flush;
    int flag, size;
    void *address;
    if (rank == 0) {
        MPI_Comm_attach_buffer(own, space, LONG);
        EQUAL(MPI_Bsend(data, 1, MPI_BYTE, 1, 1, WORLD), MPI_ERR_BUFFER);
        MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
        EQUAL(MPI_Bsend(data, LONG, MPI_BYTE, 1, 1, own), MPI_SUCCESS);
        EQUAL(MPI_Bsend(data, LONG, MPI_BYTE, 1, 1, own), MPI_ERR_BUFFER);
        MPI_Comm_iflush_buffer(own, &flush);
        MPI_Buffer_flush();
        MPI_Test(&flush, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
        MPI_Bsend(data, LONG, MPI_BYTE, 1, 1, WORLD);
        MPI_Barrier(WORLD);
        MPI_Wait(&flush, MPI_STATUS_IGNORE);
        MPI_Comm_detach_buffer(own, &address, &size);
        CHECK(address == space && size == LONG);
        MPI_Barrier(WORLD);
        MPI_Buffer_detach(&address, &size);
        CHECK(address == MPI_BUFFER_AUTOMATIC);
    } else {
        MPI_Barrier(WORLD);
        MPI_Recv(data, LONG, MPI_BYTE, 0, 1, own, MPI_STATUS_IGNORE);
        HOLDS(data, LONG, 1);
        MPI_Barrier(WORLD);
        RECV_PATTERN(LONG, 0, 1);
    }
    EQUAL(MPI_Comm_disconnect(&own), MPI_SUCCESS);
}

/* A thread may use MPI as soon as it is told that MPI runs. */
static void *await_start(void *size) {
    for (int flag = 0; MPI_Initialized(&flag), !flag;) usleep(20);
    MPI_Comm_size(WORLD, size);
    return NULL;
}

int main(void) {
    pthread_t early;
    int size;
    EQUAL(pthread_create(&early, NULL, await_start, &size), 0);
    start(MPI_THREAD_MULTIPLE);
    pthread_join(early, NULL);
    EQUAL(size, ranks);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    generalized();
    partitioned(1);
    partitioned(LONG / 10);
    partitioned_beside_collectives();
    buffers();
    return finish();
}
