/* Rank 1 shuts its TCP connection to rank 0 down, and both go on under MPI_ERRORS_RETURN. With a third rank,
 * traffic with that one goes on too. With the argument "fatal", only an unused communicator returns errors. */
#include <netinet/in.h>
#include <sys/socket.h>

#include <mpi-ext.h>

#include "check.h"

#define DESCRIPTORS 256
#define FAILS(call) CHECK((call) != MPI_SUCCESS)
#define WORKS(call) EQUAL(call, MPI_SUCCESS)
#define IGNORE MPI_STATUS_IGNORE

/* The port at one end of a connected TCP socket, or 0. */
static int port(int descriptor, int is_remote) {
    struct sockaddr_in6 addresses[2];
    socklen_t sizes[2] = {sizeof *addresses, sizeof *addresses};
    if (getsockname(descriptor, (void *)&addresses[0], &sizes[0]) ||
        getpeername(descriptor, (void *)&addresses[1], &sizes[1]))
        return 0;
    int family = addresses[0].sin6_family;
    return family == AF_INET || family == AF_INET6 ? addresses[is_remote].sin6_port : 0;
}

/* Rank 0 says which connections it has, and rank 1 shuts down its ends of them. */
static void cut(void) {
    int ports[DESCRIPTORS][2], count = 0;
    for (int at = 0; at < DESCRIPTORS; at++) ports[at][0] = port(at, 0), ports[at][1] = port(at, 1);
    if (rank == 0) {
        WORKS(MPI_Send(ports, 2 * DESCRIPTORS, MPI_INT, 1, 9, WORLD));
        return;
    }
    WORKS(MPI_Recv(ports, 2 * DESCRIPTORS, MPI_INT, 0, 9, WORLD, IGNORE));
    for (int own = 0; own < DESCRIPTORS; own++)
        for (int at = 0; at < DESCRIPTORS; at++)
            if (ports[at][0] && ports[at][0] == port(own, 1) && ports[at][1] == port(own, 0))
                count += !shutdown(own, SHUT_RDWR);
    CHECK(count > 0);
}

static int window_errors;

static void count_error(MPI_Win *window, int *code, ...) {
    (void)window, (void)code;
    window_errors++;
}

static void lose_the_link(MPI_Comm pair, MPI_Win all) {
    static char data[3][1 << 20];
    int value = 0, early = 0, flag, *base;
    MPI_Request requests[9], later;
    MPI_Comm copy, unmade;
    MPI_Win window;
    MPI_Errhandler handler;
    WORKS(MPI_Comm_dup(pair, &copy));
    WORKS(MPI_Win_allocate(4, 4, MPI_INFO_NULL, pair, &base, &window));
    WORKS(MPI_Win_create_errhandler(count_error, &handler));
    WORKS(MPI_Win_set_errhandler(window, handler));
    WORKS(MPI_Win_lock_all(0, window));
    WORKS(MPI_Send(&rank, 1, MPI_INT, peer, 8, pair));
    WORKS(MPI_Barrier(pair));

    /* Nothing matches any of these. Each rank starts its collectives on a communicator of its own. */
    WORKS(MPI_Irecv(data[0], 1, MPI_BYTE, peer, 1, pair, &requests[0]));
    WORKS(MPI_Irecv(data[0] + 1, 1, MPI_BYTE, MPI_ANY_SOURCE, 2, WORLD, &requests[1]));
    WORKS(MPI_Issend(data[1], 1, MPI_BYTE, peer, 3, pair, &requests[2]));
    WORKS(MPI_Isend(data[1], sizeof data[1], MPI_BYTE, peer, 4, pair, &requests[3]));
    WORKS(MPI_Ibarrier(rank ? pair : copy, &requests[4]));
    WORKS(MPI_Comm_idup(rank ? pair : copy, &unmade, &requests[5]));
    WORKS(MPI_Precv_init(data[2], 2, 4, MPI_BYTE, peer, 5, pair, MPI_INFO_NULL, &requests[6]));
    WORKS(MPI_Recv_init(data[0] + 2, 1, MPI_BYTE, peer, 6, pair, &requests[7]));
    WORKS(MPI_Psend_init(data[1], 1, 4, MPI_BYTE, peer, 10, pair, MPI_INFO_NULL, &requests[8]));
    WORKS(MPI_Startall(3, &requests[6]));
    WORKS(MPI_Irecv(&value, 1, MPI_INT, ranks > 2 ? 2 : MPI_PROC_NULL, 7, WORLD, &later));
    if (rank == 1) WORKS(MPI_Send(NULL, 0, MPI_INT, 0, 9, WORLD));
    if (rank == 0) WORKS(MPI_Recv(NULL, 0, MPI_INT, 1, 9, WORLD, IGNORE));
    cut();

    MPI_Status statuses[COUNT(requests)];
    FAILS(MPI_Probe(peer, 0, pair, IGNORE));
    WORKS(MPI_Pready(0, requests[8]));
    EQUAL(MPI_Waitall(COUNT(requests), requests, statuses), MPI_ERR_IN_STATUS);
    for (int at = 0; at < COUNT(requests); at++) {
        CONTEXT("request %d", at);
        EQUAL(statuses[at].MPI_ERROR, MPIX_ERR_PROC_FAILED);
    }
    CONTEXT("after the loss");
    WORKS(MPI_Recv(&early, 1, MPI_INT, peer, 8, pair, IGNORE));
    EQUAL(early, peer);
    FAILS(MPI_Send(data[1], 1, MPI_BYTE, peer, 0, pair));
    FAILS(MPI_Recv(data[0], 1, MPI_BYTE, peer, 0, pair, IGNORE));
    FAILS(MPI_Sendrecv(data[1], 1, MPI_BYTE, peer, 0, data[0], 1, MPI_BYTE, rank, 0, pair, IGNORE));
    for (int again = 0; again < 2; again++) FAILS(MPI_Iprobe(MPI_ANY_SOURCE, 0, pair, &flag, IGNORE));
    FAILS(MPI_Allreduce(MPI_IN_PLACE, &early, 1, MPI_INT, MPI_SUM, pair));
    FAILS(MPI_Comm_split(pair, 0, 0, &unmade));
    CHECK(MPI_Get(&early, 1, MPI_INT, peer, 0, 1, MPI_INT, window) || MPI_Win_flush(peer, window));
    EQUAL(window_errors, 1);
    if (ranks == 2) return;

    /* The loss has been reported to a wildcard, so the next one waits for rank 2. */
    WORKS(MPI_Ssend(data[1], sizeof data[1], MPI_BYTE, 2, 0, WORLD));
    WORKS(MPI_Wait(&later, IGNORE));
    EQUAL(value, 42);
    WORKS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, IGNORE));
    /* Its message has come, but an earlier collective may have failed here alone. */
    FAILS(MPI_Bcast(&value, 1, MPI_INT, 2, WORLD));
    if (rank == 0) {
        announce_blocking("lock");
        WORKS(MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, all));
        WORKS(MPI_Win_unlock(2, all));
    }
    WORKS(MPI_Send(NULL, 0, MPI_INT, 2, 1, WORLD));
}

static void stand_by(MPI_Win all) {
    static char data[1 << 20];
    WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, all));
    for (int other = 0, value = 42; other < 2; other++) {
        WORKS(MPI_Recv(data, sizeof data, MPI_BYTE, other, 0, WORLD, IGNORE));
        if (other == 0) WORKS(MPI_Bcast(&value, 1, MPI_INT, 2, WORLD));
        WORKS(MPI_Send(&value, 1, MPI_INT, other, 7, WORLD));
        WORKS(MPI_Send(NULL, 0, MPI_INT, other, 2, WORLD));
        if (other == 0) {
            await_blocked("lock");
            WORKS(MPI_Win_unlock(2, all));
        }
        WORKS(MPI_Recv(NULL, 0, MPI_INT, other, 1, WORLD, IGNORE));
    }
    MPI_Abort(WORLD, 42);
}

int main(int argc, char **argv) {
    MPI_Comm pair;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_split(WORLD, rank / 2, 0, &pair);
    MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN);
    if (argc > 1 && !strcmp(argv[1], "fatal")) {
        MPI_Barrier(WORLD);
        cut();
        MPI_Recv(NULL, 0, MPI_INT, peer, 0, WORLD, IGNORE);
        FAIL("%s", "the receive has returned");
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Win all;
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, WORLD, &all);
    if (rank == 2) stand_by(all);
    lose_the_link(pair, all);
    if (ranks > 2) MPI_Recv(NULL, 0, MPI_INT, 2, 99, WORLD, IGNORE);
    return MPI_Finalize();
}
