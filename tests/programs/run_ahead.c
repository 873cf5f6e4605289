/* Arguments: CASE LENGTH COUNT. Every other rank sends to rank 0 faster than that receives.
 * SUITE_MEMORY, in MiB, is the most by which a rank's memory may grow meanwhile. */
#include <sys/resource.h>

#include "check.h"

enum { DATA, DONE, NEVER };

static int len, count;

static long peak_mib(void) {
    struct rusage use;
    getrusage(RUSAGE_SELF, &use);
    return use.ru_maxrss >> 10;
}

static void send_all(int first, int last) {
    int *data = calloc(len + sizeof(int), 1);
    for (*data = first; *data < last; ++*data) MPI_Send(data, len, MPI_BYTE, 0, DATA, WORLD);
    free(data);
}

static void receive_all(void) {
    int *data = calloc(len + sizeof(int), 1);
    for (int from = ranks - 1; from > 0; from--)
        for (int number = 0; number < count; number++) {
            MPI_Recv(data, len, MPI_BYTE, from, DATA, WORLD, MPI_STATUS_IGNORE);
            EQUAL(*data, number);
        }
    free(data);
}

/* No message is received until all have been sent. Rank 0 stays out of MPI for the middle third. */
static void before_a_barrier(void) {
    if (rank) send_all(0, count / 3);
    MPI_Barrier(WORLD);
    if (rank == 0) await_flag("sent");
    if (rank) send_all(count / 3, 2 * count / 3);
    if (rank == 1) raise_flag("sent");
    if (rank) send_all(2 * count / 3, count);
    MPI_Barrier(WORLD);
    if (rank == 0) receive_all();
}

/* Rank 0 looks for something else until every sender has had to wait, or has sent it all. */
static void while_probing(void) {
    int flag, *data = calloc(len + sizeof(int), 1);
    char name[20];
    MPI_Request request;
    if (rank == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, DONE, WORLD, &request);
        for (int from = 1; from < ranks; from++)
            for (sprintf(name, "stuck.%d", from); unlink(name) != 0;)
                for (int i = 0; i < 100; i++) MPI_Iprobe(MPI_ANY_SOURCE, NEVER, WORLD, &flag, MPI_STATUS_IGNORE);
        receive_all();
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return free(data);
    }
    for (flag = 1; flag && *data < count; *data += flag) {
        MPI_Isend(data, len, MPI_BYTE, 0, DATA, WORLD, &request);
        double start = MPI_Wtime();
        do MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        while (!flag && MPI_Wtime() - start < 0.3);
    }
    sprintf(name, "stuck.%d", rank);
    raise_flag(name);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    send_all(*data + !flag, count);
    free(data);
}

/* Rank 0 first receives the message that each sender sends last. */
static void skipping(void) {
    if (rank) send_all(0, count), MPI_Send(NULL, 0, MPI_INT, 0, DONE, WORLD);
    for (int i = 1; i < ranks && rank == 0; i++)
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, DONE, WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) receive_all();
}

/* Nothing holds back the leaves of a reduction, or the root of a broadcast. */
static void collectives(void) {
    for (int i = 0, sum; i < count; i++) {
        MPI_Reduce(&i, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD);
        if (rank == 0) EQUAL(sum, i * ranks);
    }
    for (int i = 0; i < count; i++) {
        int value = rank == 1 ? i : -1;
        MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
        EQUAL(value, i);
    }
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 4);
    len = atoi(argv[2]), count = atoi(argv[3]);
    for (int from = 1; from < ranks; from++) MPI_Bcast(&slow, 1, MPI_INT, from, WORLD);
    long before = peak_mib();
    if (!strcmp(argv[1], "before_a_barrier")) before_a_barrier();
    else if (!strcmp(argv[1], "while_probing")) while_probing();
    else if (!strcmp(argv[1], "skipping")) skipping();
    else if (!strcmp(argv[1], "collectives")) collectives();
    /* Senders leave while their messages are paused, and rank 0 without receiving them. */
    else if (!strcmp(argv[1], "unreceived")) return rank ? send_all(0, count) : (void)0, MPI_Finalize();
    /* Nobody receives, so this hangs past the budgets. */
    else if (!strcmp(argv[1], "stuck")) rank ? send_all(0, count) : (void)0, MPI_Barrier(WORLD);
    else FAIL("there is no case %s", argv[1]);
    const char *most = getenv("SUITE_MEMORY");
    if (most && peak_mib() - before > atoi(most)) FAIL("memory grew by %ld MiB", peak_mib() - before);
    return finish();
}
