/* Two ranks. Rank 1 gets from the heap of rank 0, which polls and computes by turns, so that it answers some
 * gets wholly, some in part and some not at all. No late answer may land in a later get. */
#include "windows.h"

int main(void) {
    start(MPI_THREAD_SINGLE);
    Window window = open_window(HEAP);
    for (int i = 0; i < LONGS; i++) window.data[i] = i;
    MPI_Request over;
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Ibarrier(WORLD, &over);
        for (int done = 0; !done;) {
            for (int polls = rand() % 400; polls >= 0 && !done; polls--) MPI_Test(&over, &done, MPI_STATUS_IGNORE);
            for (volatile int work = rand() % 20000; work > 0; work--) {}
        }
    } else {
        long *got = malloc((LONGS + 1) * sizeof *got);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
        for (int turn = 0; turn < (slow ? 100 : 10000); turn++) {
            int count = rand() % LONGS >> rand() % 16, first = rand() % (LONGS - count);
            CONTEXT("%d longs from %d", count, first);
            memset(got, -1, (count + 1) * sizeof *got);
            MPI_Get(got, count, MPI_LONG, AT(window, 0, first), count, MPI_LONG, window.win);
            MPI_Win_flush(0, window.win);
            for (int i = 0; i <= count; i++) EQUAL(got[i], i < count ? first + i : -1);
        }
        MPI_Win_unlock(0, window.win);
        MPI_Ibarrier(WORLD, &over);
        MPI_Wait(&over, MPI_STATUS_IGNORE);
    }
    close_window(&window);
    return finish();
}
