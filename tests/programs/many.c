/* Two ranks; arguments COUNT CASE... Each case has so many objects alive that it would not end in time
 * if a call's cost grew with them. With SUITE_TIMES, rank 0 prints how long each took. */
#include "check.h"

static int count, *values, *indices;
static MPI_Request *requests;

/* Rank 1 sends, and `drain` completes rank 0's receives. */
static void stream(void (*drain)(void)) {
    for (int i = 0; i < count && rank == 0; i++) MPI_Irecv(&values[i], 1, MPI_INT, 1, 0, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < count && rank == 1; i++) MPI_Send(&i, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 0) drain();
    for (int i = 0; i < count && rank == 0; i++) CHECK(values[i] == i && requests[i] == MPI_REQUEST_NULL);
}

static void by_waitsome(void) {
    for (int left = count, done; left; left -= done) MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
}

static void by_testsome(void) {
    for (int left = count, done; left; left -= done) MPI_Testsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
}

static void by_waitany(void) {
    for (int left = count, index; left; left--) MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
}

static void by_testany(void) {
    for (int left = count, index, flag; left; left -= flag) MPI_Testany(count, requests, &index, &flag, MPI_STATUS_IGNORE);
}

static void by_testall(void) {
    for (int flag = 0; !flag;) MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
}

static void waitsome(void) { stream(by_waitsome); }
static void testsome(void) { stream(by_testsome); }
static void waitany(void) { stream(by_waitany); }
static void testany(void) { stream(by_testany); }
static void testall(void) { stream(by_testall); }

static void cancel_all(void) {
    /* From both ends inwards, so that no order of search is lucky. */
    for (int i = 0; i < count; i++) MPI_Cancel(&requests[i % 2 ? i / 2 : count - 1 - i / 2]);
    for (int i = 0, cancelled; i < count; i++) {
        MPI_Status status;
        MPI_Wait(&requests[i], &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
    }
}

static void cancel_arrived_sends(void) {
    for (int i = 0; i < count && rank == 0; i++) MPI_Issend(values, 1, MPI_INT, 1, 0, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    if (rank == 0) cancel_all();
}

static void cancel_queued_sends(void) {
    if (rank == 1) return raise_flag("away"), await_flag("cancelled");
    await_flag("away");
    for (int i = 0; i < count; i++) MPI_Issend(values, 1, MPI_INT, 1, 0, WORLD, &requests[i]);
    cancel_all();
    raise_flag("cancelled");
}

static void cancel_receives(void) {
    for (int i = 0; i < count; i++) MPI_Irecv(&values[i], 1, MPI_INT, peer, i % 3 ? i : MPI_ANY_TAG, WORLD, &requests[i]);
    cancel_all();
}

static void dup_and_free(void) {
    for (int i = 0; i < count / 5; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Comm_free(&comm);
    }
}

static void free_beside_requests(void) {
    for (int i = 0; i < count; i++) MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
    dup_and_free();
    for (int i = 0; i < count; i++) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    dup_and_free();
}

/* One of the requests is freed, and none belongs to the communicators that end. */
static void disconnect_beside_requests(void) {
    for (int i = 0; i < count; i++) MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
    MPI_Request_free(&requests[0]);
    for (int i = 0; i < count / 5; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Comm_disconnect(&comm);
    }
    for (int i = 0; i < count; i++) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void free_beside_messages(void) {
    MPI_Message *messages = malloc(count * sizeof *messages);
    for (int i = 0; i < count; i++) MPI_Send(&i, 1, MPI_INT, 0, i, MPI_COMM_SELF);
    for (int i = 0; i < count; i += 2) MPI_Mprobe(0, i, MPI_COMM_SELF, &messages[i], MPI_STATUS_IGNORE);
    dup_and_free();
    for (int i = count - 1, value; i >= 0; i--) {
        if (i % 2) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, i, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        else MPI_Mrecv(&value, 1, MPI_INT, &messages[i], MPI_STATUS_IGNORE);
        EQUAL(value, i);
    }
    free(messages);
}

static void synchronous(void) {
    for (int i = 0; i < count; i++) {
        values[i] = rank ? i : -1;
        if (rank) MPI_Ssend_init(&values[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
        else MPI_Recv_init(&values[count - 1 - i], 1, MPI_INT, 1, count - 1 - i, WORLD, &requests[i]);
    }
    MPI_Startall(count, requests);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) {
        EQUAL(values[i], i);
        MPI_Request_free(&requests[i]);
    }
}

static void buffers(void) {
    int comms = count / 4, size;
    MPI_Comm *all = malloc(comms * sizeof *all);
    void *address;
    for (int i = 0; i < comms; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &all[i]);
        MPI_Comm_attach_buffer(all[i], MPI_BUFFER_AUTOMATIC, 0);
        MPI_Bsend(&i, 1, MPI_INT, 0, 0, all[i]);
    }
    for (int i = 0, value; i < comms; i++) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, all[i], MPI_STATUS_IGNORE);
        EQUAL(value, i);
        MPI_Comm_detach_buffer(all[i], &address, &size);
        MPI_Comm_free(&all[i]);
    }
    free(all);
}

#define CASE(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {CASE(waitsome), CASE(testsome), CASE(waitany), CASE(testany), CASE(testall),
             CASE(cancel_arrived_sends), CASE(cancel_queued_sends), CASE(cancel_receives),
             CASE(free_beside_requests), CASE(free_beside_messages), CASE(disconnect_beside_requests), CASE(synchronous), CASE(buffers)};

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    count = atoi(argv[1]);
    values = calloc(count, sizeof *values), indices = calloc(count, sizeof *indices);
    requests = calloc(count, sizeof *requests);
    for (int word = 2; word < argc; word++) {
        int found = 0;
        while (strcmp(cases[found].name, argv[word])) CHECK(++found < COUNT(cases));
        CONTEXT("%s", argv[word]);
        alarm(30);
        double start = MPI_Wtime();
        cases[found].run();
        settle();
        if (rank == 0 && getenv("SUITE_TIMES")) printf("%s: %.3f s\n", argv[word], MPI_Wtime() - start), fflush(stdout);
    }
    return finish();
}
