/* Several ranks, each with several threads, fight over rank 0's and each other's memory. */
#include <pthread.h>

#include "windows.h"

enum { THREADS = 3 };
static Window window;
static int rounds;

static long fetch(int target, int index, long operand, MPI_Op op) {
    long old;
    MPI_Fetch_and_op(&operand, &old, MPI_LONG, AT(window, target, index), op, window.win);
    MPI_Win_flush(target, window.win);
    return old;
}

/* Three different calls add 1 each to one word. */
static void *count_up(void *unused) {
    const long ones[2] = {1, 1};
    for (int round = 0; round < rounds; round++) {
        MPI_Accumulate(ones, 2, MPI_LONG, AT(window, 0, 0), 2, MPI_LONG, MPI_SUM, window.win);
        long expected = fetch(0, 0, 1, MPI_SUM) + 1, old;
        for (;; expected = old) {
            long new = expected + 1;
            MPI_Compare_and_swap(&new, &expected, &old, MPI_LONG, AT(window, 0, 0), window.win);
            MPI_Win_flush_all(window.win);
            if (old == expected) break;
        }
    }
    return unused;
}

/* Appends this rank to a target's list, whose length is at index 2. Readers must see whole entries. */
static void *append(void *argument) {
    int target = (intptr_t)argument;
    for (int round = 0; round < rounds; round++) {
        long len, last, entry = rank + 1;
        int nested = window.kind % 2 && round % 3 == rank % 3;
        if (nested) MPI_Win_lock(MPI_LOCK_SHARED, ranks - 1, 0, window.win);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win);
        MPI_Get(&len, 1, MPI_LONG, AT(window, target, 2), 1, MPI_LONG, window.win);
        MPI_Win_flush(target, window.win);
        len++;
        MPI_Put(&len, 1, MPI_LONG, AT(window, target, 2), 1, MPI_LONG, window.win);
        MPI_Win_flush(target, window.win);
        MPI_Put(&entry, 1, MPI_LONG, AT(window, target, 2 + len), 1, MPI_LONG, window.win);
        MPI_Win_unlock(target, window.win);
        if (nested) MPI_Win_unlock(ranks - 1, window.win);

        /* Only a lone thread may lock all. */
        int all = argument == NULL && window.kind % 2 && round % 2;
        all ? MPI_Win_lock_all(0, window.win) : MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window.win);
        MPI_Get(&len, 1, MPI_LONG, AT(window, target, 2), 1, MPI_LONG, window.win);
        MPI_Win_flush(target, window.win);
        MPI_Get(&last, 1, MPI_LONG, AT(window, target, 2 + len), 1, MPI_LONG, window.win);
        all ? MPI_Win_unlock_all(window.win) : MPI_Win_unlock(target, window.win);
        CHECK(last > 0);
    }
    return NULL;
}

static void in_threads(int count, void *(*body)(void *)) {
    pthread_t threads[THREADS];
    for (intptr_t i = 1; i < count; i++) pthread_create(threads + i, NULL, body, (void *)i);
    body(NULL);
    for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
}

/* The others hold shared locks without a pause until the last rank has had its exclusive one. */
static void nobody_starves(void) {
    long done = rank == ranks - 1;
    if (done) {
        for (int reader = 0; reader < ranks - 1; reader++) MPI_Recv(NULL, 0, MPI_INT, reader, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        fetch(0, LONGS - 1, 1, MPI_REPLACE);
        MPI_Win_unlock(0, window.win);
    }
    for (int turn = 0; !done; turn++) {
        rank % 2 ? MPI_Win_lock_all(0, window.win) : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
        done = fetch(0, LONGS - 1, 0, MPI_NO_OP);
        if (turn == 0) MPI_Send(NULL, 0, MPI_INT, ranks - 1, 0, WORLD);
        /* Holding the lock for a while makes the readers overlap. */
        usleep(3000);
        rank % 2 ? MPI_Win_unlock_all(window.win) : MPI_Win_unlock(0, window.win);
    }
}

/* A lock_all waits for a writer, who waits for a reader, who goes on to take exclusive locks. */
static void nested_locks_pass(void) {
    MPI_Barrier(WORLD);
    if (rank == 0) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        await_blocked("writer");
        for (int other = 2; other < ranks; other++) {
            raise_flag(numbered("go", other).text);
            await_blocked(numbered("lock_all", other).text);
        }
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
        MPI_Win_unlock(0, window.win);
        await_flag("written");
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window.win);
        MPI_Win_unlock(1, window.win);
        MPI_Win_unlock(2, window.win);
    } else if (rank == 1) {
        announce_blocking("writer");
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        MPI_Win_unlock(0, window.win);
        raise_flag("written");
    } else {
        await_flag(numbered("go", rank).text);
        announce_blocking(numbered("lock_all", rank).text);
        MPI_Win_lock_all(0, window.win);
        MPI_Win_unlock_all(window.win);
    }
}

int main(void) {
    start(MPI_THREAD_MULTIPLE);
    rounds = slow ? 6 : 60;
    EACH_KIND(kind) {
        int threads = kind % 2 ? 1 : ranks < THREADS ? ranks : THREADS, entries[64] = {0};
        window = open_window(kind);
        MPI_Win_lock_all(0, window.win);
        in_threads(threads, count_up);
        MPI_Win_unlock_all(window.win);
        in_threads(threads, append);
        nobody_starves();
        if (kind == HEAP) nested_locks_pass();
        MPI_Win_fence(0, window.win);
        if (rank == 0) EQUAL(window.data[0], 3 * rounds * threads * ranks);
        if (rank == 0) EQUAL(window.data[1], rounds * threads * ranks);
        if (rank < threads) {
            EQUAL(window.data[2], rounds * ranks);
            for (int i = 1; i <= rounds * ranks; i++) entries[window.data[2 + i] - 1]++;
            for (int other = 0; other < ranks; other++) EQUAL(entries[other], rounds);
        }
        close_window(&window);
    }
    return finish();
}
