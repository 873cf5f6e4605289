/* Two ranks, linked with a profiler. It sees the program's calls, and none of the library's own. */
#include "check.h"

static int calls;

#define WRAP(name, parameters, arguments) \
    int MPI_##name parameters { return calls++, PMPI_##name arguments; }

WRAP(Barrier, (MPI_Comm comm), (comm))
WRAP(Comm_dup, (MPI_Comm comm, MPI_Comm *copy), (comm, copy))
WRAP(Comm_free, (MPI_Comm *comm), (comm))
WRAP(Wait, (MPI_Request *request, MPI_Status *status), (request, status))
WRAP(Send, (const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm),
     (data, count, type, to, tag, comm))
WRAP(Recv, (void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status *status),
     (data, count, type, from, tag, comm, status))

int main(void) {
    MPI_Comm copy;
    MPI_Win win;
    start(MPI_THREAD_SINGLE);
    int value = rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    EQUAL(calls, 0);

    MPI_Comm_dup(WORLD, &copy);
    if (rank == 0) MPI_Send(&rank, 1, MPI_INT, 1, 0, copy);
    else MPI_Recv(&value, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE);
    EQUAL(value, peer);
    MPI_Comm_free(&copy);
    MPI_Finalize();
    EQUAL(calls, 3);
    return 0;
}
