/* Calls that programs written on other libraries make: empty messages without a type, partitioned
 * requests that are never started, and questions about kinds of memory and control variables. */
#include "check.h"

#define NONE MPI_DATATYPE_NULL

static void never(void *in, void *out, int *count, MPI_Datatype *type) {
    (void)in, (void)out, (void)type;
    EQUAL(*count, 0);
}

/* Rank 1 names a real type, so the two must still agree. */
static void empty_messages(void) {
    MPI_Datatype type = rank ? MPI_INT : NONE;
    MPI_Request requests[2];
    MPI_Status status;
    MPI_Op ordered;
    MPI_Win win;
    MPI_Aint external = 0;
    int zeros[2] = {0}, count = 1, position = 0;
    char in[1], out[1];
    MPI_Irecv(in, 0, NONE, peer, 0, WORLD, &requests[0]);
    MPI_Send(out, 0, NONE, peer, 0, WORLD);
    MPI_Wait(&requests[0], &status);
    STATUS(status, peer, 0, 0);
    MPI_Sendrecv_replace(NULL, 0, type, peer, 1, peer, 1, WORLD, &status);
    STATUS(status, peer, 1, 0);
    MPI_Ssend_init(out, 0, type, peer, 2, WORLD, &requests[0]);
    MPI_Recv_init(in, 0, type, peer, 2, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);

    MPI_Op_create(never, 0, &ordered);
    for (int turn = 0; turn < 3; turn++) {
        MPI_Bcast(in, 0, type, 0, WORLD);
        MPI_Gather(out, 0, type, in, 0, type, 0, WORLD);
        MPI_Scatterv(out, zeros, zeros, type, in, 0, type, 0, WORLD);
        MPI_Allgatherv(out, 0, type, in, zeros, zeros, type, WORLD);
        MPI_Alltoallv(out, zeros, zeros, type, in, zeros, zeros, type, WORLD);
        MPI_Reduce(out, in, 0, type, ordered, 1, WORLD);
        MPI_Allreduce(out, in, 0, type, MPI_SUM, WORLD);
        MPI_Allreduce(out, in, 0, rank ? MPI_2INT : NONE, MPI_MAXLOC, WORLD);
        MPI_Exscan(out, in, 0, type, MPI_LAND, WORLD);
        MPI_Reduce_scatter(out, in, zeros, type, MPI_MAX, WORLD);
        MPI_Reduce_scatter_block(out, in, 0, type, MPI_PROD, WORLD);
    }
    MPI_Reduce_local(out, in, 0, NONE, MPI_SUM);
    MPI_Op_free(&ordered);

    MPI_Win_create(in, 1, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(out, 0, NONE, peer, 0, 0, NONE, win);
    MPI_Get(out, 0, NONE, peer, 0, 0, NONE, win);
    MPI_Accumulate(out, 0, NONE, peer, 0, 0, NONE, MPI_SUM, win);
    MPI_Get_accumulate(out, 0, NONE, in, 0, NONE, peer, 0, 0, NONE, MPI_MAX, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);

    MPI_Pack_size(0, NONE, WORLD, &count);
    MPI_Pack(out, 0, NONE, in, 1, &position, WORLD);
    MPI_Unpack(in, 1, &position, out, 0, NONE, WORLD);
    MPI_Pack_external("external32", out, 0, NONE, in, 1, &external);
    MPI_Unpack_external("external32", in, 1, &external, out, 0, NONE);
    CHECK(count == 0 && position == 0 && external == 0);
}

static MPI_Request partitioned(int *value, MPI_Comm comm) {
    MPI_Request request;
    if (rank == 0) MPI_Psend_init(value, 1, 1, MPI_INT, 1, 7, comm, MPI_INFO_NULL, &request);
    else MPI_Precv_init(value, 1, 1, MPI_INT, 0, 7, comm, MPI_INFO_NULL, &request);
    return request;
}

static void use_twice(MPI_Request request, int *value, int first) {
    for (int sent = first; sent < first + 2; sent++) {
        *value = rank ? 0 : sent;
        MPI_Start(&request);
        if (rank == 0) MPI_Pready(0, request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EQUAL(*value, sent);
    }
    MPI_Request_free(&request);
}

/* Before each request that they use, the sides make and free up to two, not always equally many. */
static void partitions_without_partners(void) {
    for (int counts = 0, value; counts < 9; counts++) {
        for (int left = rank ? counts % 3 : counts / 3; left > 0; left--) {
            MPI_Request unused = partitioned(&value, WORLD);
            MPI_Request_free(&unused);
        }
        use_twice(partitioned(&value, WORLD), &value, 10 * counts + 1);
        MPI_Barrier(WORLD);
    }
}

/* Both make four and use two. Each frees the others at once, before the start, or after the end. */
static void partners_freed_at_different_times(void) {
    for (int times = 0; times < 9; times++) {
        int when = rank ? times % 3 : times / 3, value, values[2] = {rank ? 0 : 1, rank ? 0 : 2};
        MPI_Request unused[2], used[2];
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        /* An earlier communicator may have had the same contexts, and left something behind. */
        if (times % 2) use_twice(partitioned(&value, comm), &value, 1);
        for (int i = 0; i < 2; i++) {
            unused[i] = partitioned(values, comm);
            if (when == 0) MPI_Request_free(&unused[i]);
            used[i] = partitioned(&values[i], comm);
        }
        for (int i = 0; when == 1 && i < 2; i++) MPI_Request_free(&unused[i]);
        /* They pair in the order of making, not of starting. */
        for (int i = 0; i < 2; i++) MPI_Start(&used[i ^ rank]);
        for (int i = 0; rank == 0 && i < 2; i++) MPI_Pready(0, used[i]);
        MPI_Waitall(2, used, MPI_STATUSES_IGNORE);
        CHECK(values[0] == 1 && values[1] == 2);
        for (int i = 0; when == 2 && i < 2; i++) MPI_Request_free(&unused[i]);
        MPI_Request_free(&used[0]), MPI_Request_free(&used[1]);
        MPI_Comm_free(&comm);
    }
}

static void has_kinds(MPI_Info info, const char *due) {
    char kinds[100];
    int found;
    MPI_Info_get_string(info, "mpi_memory_alloc_kinds", &(int){sizeof kinds}, kinds, &found);
    CHECK(found && !strcmp(kinds, due));
    if (info != MPI_INFO_ENV) MPI_Info_free(&info);
}

static void memory_kinds(void) {
    MPI_Info info, asked;
    MPI_Session session;
    MPI_Win win;
    has_kinds(MPI_INFO_ENV, "mpi,system");
    has_kinds((MPI_Comm_get_info(WORLD, &info), info), "mpi,system");
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    has_kinds((MPI_Win_get_info(win, &info), info), "mpi,system");
    MPI_Win_free(&win);
    MPI_Info_create(&asked);
    MPI_Info_set(asked, "mpi_memory_alloc_kinds", "cuda:device,mpi:alloc_mem");
    MPI_Session_init(asked, MPI_ERRORS_ARE_FATAL, &session);
    has_kinds((MPI_Session_get_info(session, &info), info), "mpi,system,mpi:alloc_mem");
    MPI_Session_finalize(&session);
    MPI_Info_free(&asked);
}

/* Writing back a variable's own value succeeds just if its scope says that it may. */
static int is_writable(const char *name) {
    int index, scope, count;
    MPI_Count value;
    MPI_T_cvar_handle handle;
    EQUAL(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    MPI_T_cvar_get_info(index, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &scope);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
    EQUAL(MPI_T_cvar_read(handle, &value), MPI_SUCCESS);
    EQUAL(MPI_T_cvar_write(handle, &value), scope == MPI_T_SCOPE_READONLY ? MPI_T_ERR_CVAR_SET_NEVER : MPI_SUCCESS);
    return scope != MPI_T_SCOPE_READONLY;
}

int main(void) {
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    CHECK(is_writable("mpi_spin_time") && !is_writable("plm_rsh_start_timeout"));
    start(MPI_THREAD_SINGLE);
    CHECK(!is_writable("mpi_sleep_after"));
    empty_messages();
    partitions_without_partners();
    partners_freed_at_different_times();
    memory_kinds();
    return finish();
}
