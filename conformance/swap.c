/* Passes handles, sentinels, a status and a callback across the ABI, and names the library that it ran on. */
#include <mpi.h>
#include <stdio.h>

#define CHECK(condition) \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), MPI_Abort(MPI_COMM_WORLD, 1)

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    CHECK(*type == MPI_INT);
    for (int i = 0; i < *count; i++) ((int *)inout)[i] += ((int *)in)[i];
}

int main(void) {
    int rank, size, count, got[2];
    MPI_Comm comm;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int left = (rank + size - 1) % size, right = (rank + 1) % size, sent[3] = {rank, -1, 7};

    MPI_Datatype ends;
    MPI_Request request;
    MPI_Status status;
    MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    MPI_Irecv(got, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    MPI_Send(sent, 1, ends, right, 5, comm);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(request == MPI_REQUEST_NULL && status.MPI_SOURCE == left && status.MPI_TAG == 5);
    CHECK(count == 2 && got[0] == left && got[1] == 7);
    MPI_Type_free(&ends);

    MPI_Op op;
    int sum = rank;
    MPI_Op_create(add, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, comm);
    CHECK(sum == size * (size - 1) / 2);
    MPI_Op_free(&op);

    MPI_Win win;
    int *slot;
    MPI_Win_allocate(sizeof *slot, 1, MPI_INFO_NULL, comm, &slot, &win);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK(*slot == left);
    MPI_Win_free(&win);

    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &count);
    if (rank == 0) printf("%d ranks on %s\n", size, library);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
