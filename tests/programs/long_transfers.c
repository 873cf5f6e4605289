/* Rank 0 puts all of rank 1's part of a window, or gets it, as the argument says. */
#include "windows.h"

int main(int count, char **arguments) {
    static long values[LONGS];
    start(MPI_THREAD_SINGLE);
    int is_put = count > 1 && strcmp(arguments[1], "put") == 0;
    for (enum Kind kind = HEAP; kind <= DYNAMIC; kind++) {
        Window window = open_window(kind);
        long *own = rank == 0 ? values : window.data;
        for (int at = 0; at < LONGS; at++) own[at] = is_put == (rank == 0) ? at + (int)kind : -1;
        MPI_Win_fence(0, window.win);
        if (rank == 0 && is_put) MPI_Put(values, LONGS, MPI_LONG, AT(window, 1, 0), LONGS, MPI_LONG, window.win);
        if (rank == 0 && !is_put) MPI_Get(values, LONGS, MPI_LONG, AT(window, 1, 0), LONGS, MPI_LONG, window.win);
        MPI_Win_fence(0, window.win);
        for (int at = 0; at < LONGS; at++) EQUAL(own[at], at + (int)kind);
        close_window(&window);
    }
    return finish();
}
