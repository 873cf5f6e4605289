/* Communicators get contexts of their own, however their creations overlap, and with so few ids
 * that they are soon used again. */
#include <pthread.h>

#include "comms.h"

enum { IDS = 12, THREADS = 3 };

/* Each is told apart from all the others. */
static void distinct(MPI_Comm *comms, int count) {
    MPI_Request sends[count];
    int marks[count], mark;
    for (int i = 0; i < count; i++) {
        marks[i] = i;
        MPI_Isend(&marks[i], 1, MPI_INT, (rank + 1) % ranks, 0, comms[i], &sends[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        MPI_Recv(&mark, 1, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], MPI_STATUS_IGNORE);
        EQUAL(mark, i);
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) free_comm(comms[i]);
}

static void overlapping(void) {
    MPI_Comm parents[2], made[7];
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) MPI_Comm_dup(WORLD, &parents[i]);
    /* Ranks start those on different parents in different orders. */
    for (int turn = 0; turn < 4; turn++) {
        int i = turn ^ (rank % 2);
        MPI_Comm_idup(parents[i % 2], &made[i], &requests[i]);
    }
    MPI_Barrier(parents[0]);
    MPI_Comm_split(parents[0], 0, 0, &made[4]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    memcpy(&made[5], parents, sizeof parents);
    distinct(made, COUNT(made));
}

static void *churn(void *argument) {
    MPI_Comm parent = *(MPI_Comm *)argument, made;
    MPI_Request request;
    int thread;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_name(parent, name, &thread);
    for (int round = 0; round < (slow ? 8 : 40); round++) {
        CONTEXT("thread %d, round %d", thread, round);
        MPI_Group group = group_of(parent);
        switch (round % 5) {
        case 0: MPI_Comm_dup(parent, &made); break;
        case 1: MPI_Comm_split(parent, 0, 0, &made); break;
        case 2: MPI_Comm_create_group(WORLD, group, thread, &made); break;
        case 3: MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made); break;
        default: MPI_Comm_idup(parent, &made, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        reaches_world(made, 1000 * thread + round);
        MPI_Group_free(&group);
        free_comm(made);
    }
    return NULL;
}

static void threads(void) {
    pthread_t ids[THREADS];
    MPI_Comm parents[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(WORLD, &parents[i]);
        MPI_Comm_set_name(parents[i], &"xxxxxxxx"[i]);
        CHECK(pthread_create(&ids[i], NULL, churn, &parents[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(ids[i], NULL), free_comm(parents[i]);
}

/* The last rank keeps a receive in a communicator that all have freed, so its id is not free. */
static void in_use_on_one_rank(void) {
    MPI_Comm old, made;
    MPI_Request lurking = MPI_REQUEST_NULL;
    int words[2], caught;
    MPI_Comm_dup(WORLD, &old);
    if (rank == ranks - 1) MPI_Irecv(words, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, old, &lurking);
    free_comm(old);
    for (int round = 0; round < 3 * IDS; round++) {
        MPI_Comm_dup(WORLD, &made);
        reaches_world(made, round);
        free_comm(made);
    }
    if (rank != ranks - 1) return;
    MPI_Test(&lurking, &caught, MPI_STATUS_IGNORE);
    CHECK(!caught);
    MPI_Cancel(&lurking);
    MPI_Wait(&lurking, MPI_STATUS_IGNORE);
}

static void running_out(void) {
    MPI_Comm made[IDS], extra;
    MPI_Request request;
    for (int i = 0; i < IDS; i++) MPI_Comm_dup(WORLD, &made[i]);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    FAILS(MPI_Comm_dup(WORLD, &extra), MPI_ERR_OTHER);
    CHECK(extra == MPI_COMM_NULL);
    MPI_Comm_idup(WORLD, &extra, &request);
    FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    free_comm(made[5]);
    MPI_Comm_dup(WORLD, &made[5]);
    distinct(made, IDS);
}

/* Rank 1 finishes while rank 0, which leads, is in another call or outside MPI. */
static void advances_unattended(int outside) {
    MPI_Comm made;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &made, &request);
    if (rank == 0 && outside) await_flag("made");
    if (rank == 0 && !outside) RECV_PATTERN(8, 1, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1 && outside) raise_flag("made");
    if (rank == 1 && !outside) send_pattern(8, 0, 0);
    distinct(&made, 1);
}

int main(int argc, char **argv) {
    char ids[8];
    snprintf(ids, sizeof ids, "%d", IDS);
    setenv("IRONRAIL_MCA_mpi_context_ids", ids, 1);
    start(MPI_THREAD_MULTIPLE);
    int has_background = argc > 1 && strcmp(argv[1], "background") == 0;
    for (int outside = 0; ranks > 1 && outside <= has_background; outside++) advances_unattended(outside);
    for (int round = 0; round < 5; round++) overlapping();
    in_use_on_one_rank();
    running_out();
    threads();
    running_out();
    return finish();
}
