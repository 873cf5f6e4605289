/* Two ranks; arguments BEFORE COMMAND. After BEFORE exchanges of a long message, rank 0 runs a shell
 * command while both stay outside MPI. Then they exchange one more. */
#include "check.h"

static void exchange(void) {
    if (rank == 0) send_pattern(LONG, peer, 1);
    RECV_PATTERN(LONG, peer, 1);
    if (rank == 1) send_pattern(LONG, peer, 1);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 3);
    for (int left = atoi(argv[1]); left > 0; left--) exchange();
    if (rank == 0) {
        await_flag("paused");
        EQUAL(system(argv[2]), 0);
        raise_flag("resume");
    } else {
        raise_flag("paused");
        await_flag("resume");
    }
    exchange();
    return finish();
}
