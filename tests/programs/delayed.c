/* Two ranks; arguments BEFORE COMMAND. After BEFORE exchanges, rank 0 runs a shell command while rank 1
 * waits inside MPI for the next. */
#include "check.h"

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 3);
    for (int left = atoi(argv[1]); left >= 0; left--) {
        if (rank == 0 && left == 0) EQUAL(system(argv[2]), 0);
        if (rank == 0) send_pattern(LONG, peer, 1);
        RECV_PATTERN(LONG, peer, 1);
        if (rank == 1) send_pattern(LONG, peer, 1);
    }
    return finish();
}
