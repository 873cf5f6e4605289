/* What the tests of groups and communicators share. */
#pragma once

#include "check.h"

#define FAILS(call, class) EQUAL(class_of(call), class)

static inline void return_errors(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static inline int rank_in(MPI_Comm comm) {
    int found = -1;
    MPI_Comm_rank(comm, &found);
    return found;
}

static inline int size_of(MPI_Comm comm) {
    int found = -1;
    MPI_Comm_size(comm, &found);
    return found;
}

static inline int likeness(MPI_Comm one, MPI_Comm other) {
    int found = -1;
    MPI_Comm_compare(one, other, &found);
    return found;
}

static inline MPI_Group group_of(MPI_Comm comm) {
    MPI_Group group;
    MPI_Comm_group(comm, &group);
    return group;
}

/* The world's rank for a rank of a group. */
static inline int world_rank(MPI_Group group, int member) {
    MPI_Group world = group_of(WORLD);
    int found = -1;
    MPI_Group_translate_ranks(group, 1, &member, world, &found);
    MPI_Group_free(&world);
    return found;
}

/* The communicator addresses exactly these ranks of the world, in this order, and messages that
 * carry `mark` reach them in it and nowhere else. */
static inline void reaches(MPI_Comm comm, int size, const int *members, int mark) {
    int inter, found;
    MPI_Group peers;
    MPI_Request sends[size];
    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &peers);
    MPI_Group_size(peers, &found);
    EQUAL(found, size);
    int mine[2] = {rank, mark}, theirs[2];
    for (int to = 0; to < size; to++) {
        EQUAL(world_rank(peers, to), members[to]);
        MPI_Isend(mine, 2, MPI_INT, to, 0, comm, &sends[to]);
    }
    for (int from = 0; from < size; from++) {
        MPI_Status status;
        MPI_Recv(theirs, 2, MPI_INT, from, MPI_ANY_TAG, comm, &status);
        STATUS(status, from, 0, sizeof theirs);
        EQUAL(theirs[0], members[from]);
        EQUAL(theirs[1], mark);
    }
    MPI_Waitall(size, sends, MPI_STATUSES_IGNORE);
    MPI_Group_free(&peers);
    EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
}

/* The same for evenly spaced ranks. */
static inline void reaches_stride(MPI_Comm comm, int size, int first, int step, int mark) {
    int members[size];
    for (int i = 0; i < size; i++) members[i] = first + i * step;
    reaches(comm, size, members, mark);
}

static inline void reaches_world(MPI_Comm comm, int mark) { reaches_stride(comm, ranks, 0, 1, mark); }

static inline void free_comm(MPI_Comm comm) {
    EQUAL(MPI_Comm_free(&comm), MPI_SUCCESS);
    CHECK(comm == MPI_COMM_NULL);
}
