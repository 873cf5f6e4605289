/* Every way to make a communicator, with messages sent over each. */
#include "comms.h"

/* The world's ranks of one parity. */
static int count_of(int parity) { return (ranks + 1 - parity) / 2; }

static int hint_is(MPI_Comm comm, const char *key, const char *due) {
    MPI_Info info;
    char value[64];
    int room = sizeof value, found;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, key, &room, value, &found);
    MPI_Info_free(&info);
    return found && strcmp(value, due) == 0;
}

static MPI_Info info_with(const char *key, const char *value) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static void duplicates(void) {
    MPI_Comm one, other;
    MPI_Request request;
    MPI_Info info = info_with("mpi_assert_no_any_source", "true");
    char name[MPI_MAX_OBJECT_NAME], longer[300] = {0};
    int len, value;
    MPI_Comm_dup_with_info(WORLD, info, &one);
    MPI_Comm_dup(one, &other);
    CHECK(hint_is(one, "mpi_assert_no_any_source", "true"));
    CHECK(hint_is(other, "mpi_assert_no_any_source", "false"));
    EQUAL(likeness(one, one), MPI_IDENT);
    EQUAL(likeness(one, other), MPI_CONGRUENT);
    EQUAL(likeness(one, MPI_COMM_SELF), ranks > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
    /* A message in one is not seen in the other. */
    MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, other, &request);
    reaches_world(one, 1);
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, other, MPI_STATUS_IGNORE);
    EQUAL(value, (rank + ranks - 1) % ranks);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Comm_get_name(WORLD, name, &len);
    CHECK(strcmp(name, "MPI_COMM_WORLD") == 0);
    MPI_Comm_get_name(one, name, &len);
    EQUAL(len, 0);
    MPI_Comm_set_name(one, " a name  ");
    MPI_Comm_get_name(one, name, &len);
    CHECK(strcmp(name, " a name") == 0 && len == 7);
    MPI_Comm_set_name(one, memset(longer, 'x', sizeof longer - 1));
    MPI_Comm_get_name(one, name, &len);
    EQUAL(len, MPI_MAX_OBJECT_NAME - 1);
    free_comm(other);

    MPI_Comm_idup_with_info(one, info, &other, &request);
    free_comm(one);
    MPI_Info_free(&info);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(request == MPI_REQUEST_NULL && hint_is(other, "mpi_assert_no_any_source", "true"));
    reaches_world(other, 2);
    free_comm(other);

    /* The duplicate cannot be complete on rank 0, since the others have not begun it. */
    MPI_Errhandler handler;
    if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, 0, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_idup(WORLD, &other, &request);
    MPI_Comm_set_errhandler(other, MPI_ERRORS_ABORT);
    for (int to = 1; to < ranks && rank == 0; to++) MPI_Send(NULL, 0, MPI_INT, to, 3, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_get_errhandler(other, &handler);
    CHECK(handler == MPI_ERRORS_ABORT);
    free_comm(other);
}

static void splits(void) {
    MPI_Comm part;
    MPI_Comm_split(WORLD, rank % 2, 0, &part);
    EQUAL(rank_in(part), rank / 2);
    reaches_stride(part, count_of(rank % 2), rank % 2, 2, 3);
    free_comm(part);

    MPI_Comm_split(WORLD, INT32_MAX, -rank, &part);
    reaches_stride(part, ranks, ranks - 1, -1, 4);
    EQUAL(likeness(part, WORLD), ranks > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
    free_comm(part);

    /* From three ranks on, this order is no stride. */
    int rotated[ranks], value = rank;
    for (int i = 0; i < ranks; i++) rotated[i] = (i + 1) % ranks;
    MPI_Comm_split(WORLD, 0, rank == 0, &part);
    reaches(part, ranks, rotated, 5);
    MPI_Bcast(&value, 1, MPI_INT, 0, part);
    EQUAL(value, rotated[0]);
    free_comm(part);

    MPI_Comm_split(WORLD, rank == 0 ? MPI_UNDEFINED : 7, 0, &part);
    CHECK((part == MPI_COMM_NULL) == (rank == 0));
    if (rank > 0) reaches_stride(part, ranks - 1, 1, 1, 6), free_comm(part);
}

static void splits_by_type(void) {
    MPI_Comm node, part;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    /* The suite's hosts are network namespaces. */
    char host[64] = {0}, theirs[64];
    int members[ranks], size = 0;
    CHECK(readlink("/proc/self/ns/net", host, sizeof host - 1) > 0);
    for (int root = 0; root < ranks; root++) {
        MPI_Bcast(strcpy(theirs, host), sizeof theirs, MPI_CHAR, root, WORLD);
        if (strcmp(theirs, host) == 0) members[size++] = root;
    }
    reaches(node, size, members, 7);

    MPI_Info info = info_with("mpi_hw_resource_type", "mpi_shared_memory");
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
    EQUAL(likeness(part, node), MPI_CONGRUENT);
    CHECK(hint_is(part, "mpi_hw_resource_type", "mpi_shared_memory"));
    free_comm(part);
    MPI_Info_set(info, "mpi_hw_resource_type", "abacus");
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
    CHECK(part == MPI_COMM_NULL);
    /* Within a node the parts depend on the binding, as in hardware.c, but are always smaller than the whole. */
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part);
    if (size < ranks) EQUAL(likeness(part, node), MPI_CONGRUENT);
    else CHECK(part == MPI_COMM_NULL || likeness(part, node) == MPI_UNEQUAL);
    MPI_Info_free(&info);
    info = info_with("mpi_pset_name", "mpi://SELF");
    MPI_Comm_split_type(WORLD, rank ? MPI_COMM_TYPE_RESOURCE_GUIDED : MPI_UNDEFINED, 0, info, &part);
    CHECK(rank ? likeness(part, MPI_COMM_SELF) == MPI_CONGRUENT : part == MPI_COMM_NULL);
}

static MPI_Group parity_group(int parity) {
    MPI_Group world = group_of(WORLD), group;
    MPI_Group_range_incl(world, parity < ranks, (int[][3]){{parity, ranks - 1, 2}}, &group);
    MPI_Group_free(&world);
    return group;
}

static void from_groups(void) {
    MPI_Group own = parity_group(rank % 2), odd = parity_group(1);
    MPI_Comm made[3], part;
    MPI_Comm_create(WORLD, own, &made[0]);
    MPI_Comm_create_group(WORLD, own, 5, &made[1]);
    MPI_Comm_create_from_group(own, "parity", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made[2]);
    MPI_Group_free(&own);
    FAILS(MPI_Send(NULL, 0, MPI_INT, ranks, 0, made[2]), MPI_ERR_RANK);
    for (int i = 0; i < 3; i++) {
        reaches_stride(made[i], count_of(rank % 2), rank % 2, 2, i);
        free_comm(made[i]);
    }
    MPI_Comm_create(WORLD, odd, &part);
    CHECK((part != MPI_COMM_NULL) == rank % 2);
    MPI_Comm_create_group(WORLD, odd, 5, &part);
    CHECK((part != MPI_COMM_NULL) == rank % 2);
    if (rank % 2) reaches_stride(part, count_of(1), 1, 2, 8);
    MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, &part);
    CHECK(part == MPI_COMM_NULL);
}

/* Between the even ranks and the odd ones. */
static void between_groups(void) {
    int side = rank % 2, others = count_of(!side), size;
    MPI_Comm half, inter, made;
    MPI_Request request;
    MPI_Comm_split(WORLD, side, 0, &half);
    /* The even ranks' leader is their last. */
    int last_even = count_of(0) - 1, leader = side ? 0 : last_even, leads = rank_in(half) == leader;
    MPI_Intercomm_create(half, leader, leads ? WORLD : MPI_COMM_NULL, side ? 2 * last_even : 1, 9, &inter);
    MPI_Comm_remote_size(inter, &size);
    CHECK(size == others && size_of(inter) == count_of(side) && rank_in(inter) == rank / 2);
    reaches_stride(inter, others, !side, 2, 10);
    EQUAL(likeness(inter, half), MPI_UNEQUAL);

    MPI_Comm_idup(inter, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EQUAL(likeness(inter, made), MPI_CONGRUENT);
    reaches_stride(made, others, !side, 2, 11);
    MPI_Intercomm_create_from_groups(parity_group(side), 0, rank < 2 ? parity_group(!side) : MPI_GROUP_NULL,
                                     0, "sides", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    reaches_stride(made, others, !side, 2, 12);

    MPI_Comm_split(inter, 0, -rank, &made);
    reaches_stride(made, others, !side + 2 * (others - 1), -2, 13);
    MPI_Comm_split(inter, rank / 2, 0, &made);
    CHECK((made != MPI_COMM_NULL) == (peer < ranks));
    if (peer < ranks) reaches(made, 1, &peer, 14);
    MPI_Group first;
    MPI_Group_incl(group_of(inter), 1, (int[]){0}, &first);
    MPI_Comm_create(inter, side ? group_of(inter) : first, &made);
    CHECK((made != MPI_COMM_NULL) == (side || rank == 0));
    if (made != MPI_COMM_NULL) reaches_stride(made, side ? 1 : others, !side, 2, 15);
    MPI_Comm_create(inter, side ? MPI_GROUP_EMPTY : first, &made);
    CHECK(made == MPI_COMM_NULL);

    for (int high = 0; high < 3; high++) {
        int members[ranks], low = high == 0;
        for (int i = 0; i < ranks; i++)
            members[i] = i < count_of(low) ? low + 2 * i : !low + 2 * (i - count_of(low));
        MPI_Intercomm_merge(inter, side == high, &made);
        reaches(made, ranks, members, 16);
    }
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(half, MPI_ERRORS_RETURN);
    FAILS(MPI_Send(NULL, 0, MPI_INT, others, 0, inter), MPI_ERR_RANK);
    FAILS(MPI_Comm_create_group(inter, first, 0, &made), MPI_ERR_COMM);
    FAILS(MPI_Comm_create(half, group_of(WORLD), &made), MPI_ERR_GROUP);
    FAILS(MPI_Intercomm_create(half, leader, WORLD, ranks, 0, &made), MPI_ERR_RANK);
}

static void mistakes(void) {
    MPI_Comm made, stale, world = WORLD;
    int found;
    MPI_Comm_dup(WORLD, &stale);
    free_comm(stale);
    MPI_Comm_dup(WORLD, &made);
    return_errors();
    MPI_Comm bad[] = {stale, MPI_COMM_NULL, (MPI_Comm)0, (MPI_Comm)0x103, (MPI_Comm)&found};
    for (int i = 0; i < COUNT(bad); i++) {
        CONTEXT("handle %d", i);
        FAILS(MPI_Send(NULL, 0, MPI_INT, 0, 0, bad[i]), MPI_ERR_COMM);
        FAILS(MPI_Comm_dup(bad[i], &made), MPI_ERR_COMM);
        CHECK(made == MPI_COMM_NULL);
        FAILS(MPI_Comm_free(&bad[i]), MPI_ERR_COMM);
    }
    FAILS(MPI_Comm_free(&world), MPI_ERR_COMM);
    FAILS(MPI_Comm_dup(WORLD, NULL), MPI_ERR_ARG);
    FAILS(MPI_Comm_split(WORLD, -2, 0, &made), MPI_ERR_ARG);
    FAILS(MPI_Comm_split_type(WORLD, 55, 0, MPI_INFO_NULL, &made), MPI_ERR_ARG);
    FAILS(MPI_Comm_create_group(WORLD, group_of(WORLD), MPI_ANY_TAG, &made), MPI_ERR_TAG);
    FAILS(MPI_Comm_remote_size(WORLD, &found), MPI_ERR_COMM);
    FAILS(MPI_Intercomm_merge(WORLD, 0, &made), MPI_ERR_COMM);
    FAILS(MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, rank, 0, &made), MPI_ERR_RANK);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    duplicates();
    splits();
    splits_by_type();
    from_groups();
    if (ranks > 1) between_groups();
    mistakes();
    return finish();
}
