/* Dynamic windows with many regions, and with regions that come and go while others are in use. */
#include "check.h"

static MPI_Win win;

static int get(MPI_Aint address, long *value) {
    int code = MPI_Get(value, 1, MPI_LONG, 1, address, 1, MPI_LONG, win);
    return class_of(code == MPI_SUCCESS ? MPI_Win_flush(1, win) : code);
}

/* Rank 1 never stops attaching and detaching, slowly or as fast as it can, until rank 0 is done. */
static void churn(MPI_Aint address, int pause) {
    long value, others[3000];
    int done = 0;
    for (int turn = 0; rank == 0 && turn < 10; turn++) {
        EQUAL(get(address, &value), MPI_SUCCESS);
        EQUAL(value, 0);
    }
    if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    for (int count = pause || slow ? 1 : COUNT(others); rank == 1 && !done;) {
        for (int i = 0; i < count; i++) EQUAL(MPI_Win_attach(win, &others[i], sizeof *others), MPI_SUCCESS);
        usleep(pause);
        for (int i = 0; i < count; i++) EQUAL(MPI_Win_detach(win, &others[i]), MPI_SUCCESS);
        MPI_Iprobe(0, 0, WORLD, &done, MPI_STATUS_IGNORE);
    }
    if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    int regions = slow ? 2500 : 200000, steps = slow ? 50 : 3000;
    long value, *words = calloc(2 * (regions + steps), sizeof *words);
    MPI_Aint base;
    MPI_Get_address(words, &base);
    MPI_Bcast(&base, 1, MPI_AINT, 1, WORLD);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
#define ADDRESS(region) (base + 2 * (region) * (MPI_Aint)sizeof *words)

    /* Too many changes for the journal, so the origin reads the table. */
    for (int i = regions; rank == 1 && i--;) {
        words[2 * i] = i;
        EQUAL(MPI_Win_attach(win, &words[2 * i], sizeof *words), MPI_SUCCESS);
    }
    if (rank == 1) EQUAL(class_of(MPI_Win_attach(win, &words[1], 2 * sizeof *words)), MPI_ERR_RMA_ATTACH);
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i < regions; i += regions / 50 - 1) {
        EQUAL(get(ADDRESS(i), &value), MPI_SUCCESS);
        EQUAL(value, i);
        EQUAL(get(ADDRESS(i) + 1, &value), MPI_ERR_RMA_RANGE);
    }

    /* A few at a time, as a linked list grows and shrinks, for more than a lap of the journal. */
    for (int step = 1; step < steps; step++) {
        int new = regions + step, old = step % regions;
        MPI_Barrier(WORLD);
        words[2 * new] = new;
        if (rank == 1) EQUAL(MPI_Win_attach(win, &words[2 * new], sizeof *words), MPI_SUCCESS);
        if (rank == 1) EQUAL(MPI_Win_detach(win, &words[2 * old]), MPI_SUCCESS);
        MPI_Barrier(WORLD);
        if (rank == 1) continue;
        EQUAL(get(ADDRESS(old), &value), MPI_ERR_RMA_RANGE);
        EQUAL(get(ADDRESS(new), &value), MPI_SUCCESS);
        EQUAL(value, new);
    }
    churn(base, 1000);
    churn(base, 0);
    MPI_Win_unlock_all(win);
    EQUAL(MPI_Win_free(&win), MPI_SUCCESS);
    return finish();
}
