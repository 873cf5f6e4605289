/* Two ranks, of which bench/instructions runs rank 0 under callgrind. Each of the functions `before`
 * and `after` does one 8-byte send, and one receive of a message that has already come. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { BATCHES = 40, PAIRS = 100 };
static int rank;
static double word;

static inline __attribute__((always_inline)) void pair(void) {
    MPI_Send(&word, 1, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD);
    MPI_Recv(&word, 1, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
__attribute__((noipa)) void warm_up(void) { pair(); }
__attribute__((noipa)) void before(void) { pair(); }
__attribute__((noipa)) void after(void) { pair(); }

/* The ranks take turns by files, so that no call of rank 0 ever waits. */
static void hand_over(void) { fclose(fopen(rank ? "turn-0" : "turn-1", "w")); }
static void await_turn(void) { while (unlink(rank ? "turn-1" : "turn-0") != 0) usleep(200); }

static void phase(void (*measured)(void)) {
    for (int batch = 0; batch < BATCHES; batch++) {
        if (rank == 1) for (int i = 0; i < PAIRS; i++) MPI_Send(&word, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
        if (rank == 1) hand_over();
        await_turn();
        for (int i = 0; i < PAIRS; i++)
            rank == 0 ? measured() : (void)MPI_Recv(&word, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 0) hand_over();
    }
}

int main(void) {
    MPI_Request request;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    phase(warm_up);
    phase(before);
    MPI_Iallreduce(MPI_IN_PLACE, &word, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    phase(warm_up);
    phase(after);
    if (rank == 0) printf("%d\n", BATCHES * PAIRS);
    return MPI_Finalize();
}
