/* What the survivors of a death see. It needs --with-ft ulfm and 4 ranks. The first argument names a case, and the
 * second the rank that dies. Rank 0 of the survivors prints how many they are. */
#include <mpi-ext.h>
#include <signal.h>

#include "jobs.h"

#define WORKS(call) FAILS_WITH(call, MPI_SUCCESS)
#define FAILS(call) FAILS_WITH(call, MPIX_ERR_PROC_FAILED)
#define REVOKED(call) FAILS_WITH(call, MPIX_ERR_REVOKED)

static char *program;
static int victim, next, previous;

static int failed_in(MPI_Comm comm) {
    MPI_Group group;
    int size;
    WORKS(MPIX_Comm_get_failed(comm, &group));
    MPI_Group_size(group, &size);
    MPI_Group_free(&group);
    return size;
}

/* The victim dies once all are here. */
static void strike(MPI_Comm comm, int who) {
    int own = rank_in(comm);
    if (own != who) WORKS(MPI_Send(NULL, 0, MPI_INT, who, 99, comm));
    for (int other = 1; own == who && other < size_of(comm); other++)
        WORKS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 99, comm, IGNORE));
    if (own == who) raise(SIGKILL);
}

static void await_failures(MPI_Comm comm, int count) {
    while (failed_in(comm) < count) usleep(500);
}

static void messages(void) {
    unsigned char *data = filled(LONG, rank), *into = blank(LONG);
    MPI_Request requests[3], wildcard;
    MPI_Status status;
    int acknowledged, flag = 1;
    if (rank == victim) WORKS(MPI_Send(&rank, 1, MPI_INT, next, 1, WORLD));
    WORKS(MPI_Irecv(&flag, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &wildcard));
    WORKS(MPI_Irecv(into, LONG, MPI_BYTE, victim, 3, WORLD, &requests[0]));
    WORKS(MPI_Issend(data, LONG, MPI_BYTE, victim, 4, WORLD, &requests[1]));
    strike(WORLD, victim);
    FAILS(MPI_Wait(&requests[0], IGNORE));
    FAILS(MPI_Wait(&requests[1], IGNORE));
    if (previous == victim) WORKS(MPI_Recv(&acknowledged, 1, MPI_INT, victim, 1, WORLD, IGNORE));
    FAILS(MPI_Send(NULL, 0, MPI_INT, victim, 0, WORLD));
    WORKS(MPI_Isend(NULL, 0, MPI_INT, victim, 0, WORLD, &requests[2]));
    FAILS(MPI_Wait(&requests[2], IGNORE));
    MPI_Status both[2];
    WORKS(MPI_Irecv(NULL, 0, MPI_INT, rank, 5, WORLD, &requests[0]));
    WORKS(MPI_Isendrecv(NULL, 0, MPI_INT, victim, 0, NULL, 0, MPI_INT, victim, 0, WORLD, &requests[1]));
    FAILS_WITH(MPI_Waitall(2, requests, both), MPI_ERR_IN_STATUS);
    FAILS_WITH(both[0].MPI_ERROR, MPI_ERR_PENDING);
    FAILS(both[1].MPI_ERROR);
    WORKS(MPI_Send(NULL, 0, MPI_INT, rank, 5, WORLD));
    WORKS(MPI_Wait(&requests[0], IGNORE));
    FAILS(MPI_Probe(victim, 0, WORLD, IGNORE));
    FAILS(MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, IGNORE));
    FAILS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE));
    FAILS(MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE));
    FAILS_WITH(MPI_Wait(&wildcard, IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    FAILS_WITH(MPI_Waitany(1, &wildcard, &acknowledged, IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    int bits = ~(1 << rank);
    FAILS(MPIX_Comm_agree(WORLD, &bits));
    EQUAL(bits, ~(15 ^ 1 << victim));
    WORKS(MPIX_Comm_ack_failed(WORLD, 0, &acknowledged));
    EQUAL(acknowledged, 0);
    WORKS(MPIX_Comm_failure_ack(WORLD));
    WORKS(MPIX_Comm_iagree(WORLD, &bits, &requests[0]));
    WORKS(MPI_Wait(&requests[0], IGNORE));
    WORKS(MPI_Send(&rank, 1, MPI_INT, next == victim ? (next + 1) % ranks : next, 2, WORLD));
    WORKS(MPI_Wait(&wildcard, &status));
    EQUAL(status.MPI_SOURCE, flag);
}

/* Each is under way, on shared memory where there is any, when the victim dies. */
static void collectives(void) {
    enum { COUNT = 100000 };
    int *data = calloc(2 * COUNT, sizeof *data);
    MPI_Comm comms[3], none;
    MPI_Request requests[2];
    for (int at = 0; at < 3; at++) {
        WORKS(MPI_Comm_dup(WORLD, &comms[at]));
        for (int round = 0; round < (slow ? 1 : 30); round++)
            WORKS(MPI_Allreduce(data, data + COUNT, at == 1 ? COUNT : 1, MPI_INT, MPI_SUM, comms[at]));
    }
    if (rank != victim) {
        WORKS(MPI_Iallreduce(data, data + COUNT, COUNT, MPI_INT, MPI_SUM, comms[1], &requests[0]));
        WORKS(MPI_Comm_idup(comms[2], &none, &requests[1]));
    }
    strike(WORLD, victim);
    FAILS(MPI_Barrier(comms[0]));
    FAILS(MPI_Wait(&requests[0], IGNORE));
    FAILS(MPI_Wait(&requests[1], IGNORE));
    FAILS(MPI_Bcast(data, 1, MPI_INT, victim, comms[0]));
    FAILS(MPI_Comm_dup(WORLD, &none));
    FAILS(MPI_Comm_split(WORLD, 0, 0, &none));
    for (int at = 0; at < 3; at++) WORKS(MPI_Comm_free(&comms[at]));
}

/* The victim holds a lock, and has a file open. */
static void windows(void) {
    MPI_Win window;
    MPI_File file;
    int *word;
    WORKS(MPI_File_open(WORLD, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    WORKS(MPI_Win_allocate(sizeof *word, 1, MPI_INFO_NULL, WORLD, &word, &window));
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    int target = (victim + 1) % ranks;
    if (rank == victim) {
        WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window));
        WORKS(MPI_Put(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, window));
        WORKS(MPI_Win_flush(target, window));
    }
    WORKS(MPI_Barrier(WORLD));
    strike(WORLD, victim);
    FAILS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window));
    FAILS(MPI_Win_lock(MPI_LOCK_SHARED, victim, 0, window));
    WORKS(MPI_Win_lock_all(MPI_MODE_NOCHECK, window));
    FAILS(MPI_Put(&rank, 1, MPI_INT, victim, 0, 1, MPI_INT, window));
    WORKS(MPI_Win_flush(target, window));
    FAILS(MPI_Win_flush(victim, window));
    WORKS(MPI_Win_unlock_all(window));
    FAILS(MPI_Win_fence(0, window));
    FAILS(MPI_File_write_at_all(file, rank * sizeof rank, &rank, 1, MPI_INT, IGNORE));
    FAILS(MPI_File_close(&file));
    FAILS(MPI_Win_free(&window));
    CHECK(window == MPI_WIN_NULL && file == MPI_FILE_NULL);
}

/* No rank dies. The victim revokes, while the others wait in all kinds of call. */
static void revocation(void) {
    MPI_Comm comm, odd;
    MPI_Request requests[3];
    int is_revoked, flag = 1;
    unsigned char *data = filled(LONG, 0);
    WORKS(MPI_Comm_split(WORLD, 0, (int[]){2, 0, 3, 1}[rank], &comm));
    WORKS(MPI_Comm_dup(WORLD, &odd));
    MPI_Request parts;
    WORKS(MPI_Psend_init(data, 1, LONG, MPI_BYTE, (rank_in(comm) + 1) % ranks, 3, comm, MPI_INFO_NULL, &parts));
    WORKS(MPI_Issend(data, LONG, MPI_BYTE, (rank_in(comm) + 1) % ranks, 0, comm, &requests[0]));
    WORKS(MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]));
    WORKS(MPI_Barrier(WORLD));
    if (rank == victim) WORKS(MPIX_Comm_revoke(comm));
    REVOKED(rank % 2 ? MPI_Barrier(comm) : MPI_Recv(NULL, 0, MPI_INT, 0, 2, comm, IGNORE));
    WORKS(MPI_Isend(NULL, 0, MPI_INT, 0, 0, comm, &requests[2]));
    for (int at = 0; at < 3; at++) REVOKED(MPI_Wait(&requests[at], IGNORE));
    REVOKED(MPI_Send(NULL, 0, MPI_INT, 0, 0, comm));
    REVOKED(MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm, IGNORE));
    WORKS(MPI_Start(&parts));
    WORKS(MPI_Pready(0, parts));
    REVOKED(MPI_Wait(&parts, IGNORE));
    WORKS(MPI_Request_free(&parts));
    REVOKED(MPI_Comm_dup(comm, &(MPI_Comm){0}));
    WORKS(MPIX_Comm_is_revoked(comm, &is_revoked));
    WORKS(MPIX_Comm_agree(comm, &flag));
    CHECK(is_revoked && flag);
    WORKS(MPI_Comm_free(&comm));
    /* The word gets past the ranks that have freed the communicator. */
    if (rank != victim && next != victim) WORKS(MPI_Comm_free(&odd));
    WORKS(MPI_Barrier(WORLD));
    if (rank == victim) WORKS(MPIX_Comm_revoke(odd) | MPI_Comm_free(&odd));
    if (next == victim) REVOKED(MPI_Recv(NULL, 0, MPI_INT, victim, 0, odd, IGNORE));
    /* One group never comes, and revokes the communicator of the leaders instead. */
    WORKS(MPI_Comm_split(WORLD, rank % 2, 0, &comm));
    WORKS(MPI_Comm_dup(WORLD, &odd));
    WORKS(MPI_Barrier(WORLD));
    if (rank % 2) WORKS(MPIX_Comm_revoke(odd));
    else REVOKED(MPI_Intercomm_create(comm, 0, odd, 1, 0, &(MPI_Comm){0}));
}

/* Twice: a rank dies, and the survivors shrink, spawn a replacement and merge with it. */
static MPI_Comm replacements(MPI_Comm comm, int round) {
    for (; round < 2; round++) {
        MPI_Comm survivors, child;
        MPI_Request request;
        int flag = 1;
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        cooperate(comm);
        WORKS(MPIX_Comm_agree(comm, &flag));
        strike(comm, round ? 3 : victim);
        await_failures(comm, 1);
        WORKS(MPIX_Comm_ishrink(comm, &survivors, &request));
        WORKS(MPI_Comm_set_errhandler(survivors, MPI_ERRORS_RETURN));
        WORKS(MPI_Wait(&request, IGNORE));
        char *words[] = {"replacement", round ? "2" : "1", NULL};
        WORKS(MPI_Comm_spawn(program, words, 1, MPI_INFO_NULL, 0, survivors, &child, MPI_ERRCODES_IGNORE));
        WORKS(MPI_Intercomm_merge(child, 0, &comm));
    }
    return comm;
}

int main(int count, char **words) {
    MPI_Comm comm = WORLD, survivors;
    start(MPI_THREAD_SINGLE);
    CHECK(count == 3);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    program = words[0], victim = atoi(words[2]), next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    if (!strcmp(words[1], "messages")) messages();
    if (!strcmp(words[1], "collectives")) collectives();
    if (!strcmp(words[1], "windows")) windows();
    if (!strcmp(words[1], "revocation")) revocation();
    if (!strcmp(words[1], "replacements")) comm = replacements(WORLD, 0);
    if (!strcmp(words[1], "replacement")) {
        MPI_Comm_get_parent(&comm);
        MPI_Intercomm_merge(comm, 1, &comm);
        comm = replacements(comm, victim);
    }
    if (!strcmp(words[1], "wait")) {
        MPI_Barrier(WORLD);
        raise_flag(numbered("waiting", rank).text);
        await_failures(WORLD, victim);
    }
    WORKS(MPIX_Comm_shrink(comm, &survivors));
    cooperate(survivors);
    if (rank_in(survivors) == 0) printf("%d\n", size_of(survivors));
    return MPI_Finalize();
}
