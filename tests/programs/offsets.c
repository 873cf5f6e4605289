/* Two ranks; arguments ALIGNMENT STEP. Rank 0 sends a long message for every STEPth pair of the
 * sender's and the receiver's offset from that alignment. */
#include "check.h"

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 3);
    int alignment = atoi(argv[1]), step = atoi(argv[2]);
    unsigned char *arena, *source = filled(LONG + 256, 1);
    CHECK(posix_memalign((void **)&arena, 4096, LONG + alignment + 2 * 4096) == 0);

    for (int pair = 0, serial = 0; pair < alignment * alignment; pair += step, serial++) {
        int from = pair / alignment, to = pair % alignment, len = LONG + serial % 67;
        unsigned char *data = arena + 4096 + (rank == 0 ? from : to), *due = source + serial % 101;
        CONTEXT("%d bytes from offset %d to offset %d", len, from, to);
        memset(data - MARGIN, GUARD, len + 2 * MARGIN);
        if (rank == 0) MPI_Send(memcpy(data, due, len), len, MPI_BYTE, 1, 0, WORLD);
        else MPI_Recv(data, len, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(memcmp(data, due, len) == 0);
        CHECK(untouched(data - MARGIN, MARGIN) && untouched(data + len, MARGIN));
    }
    return finish();
}
