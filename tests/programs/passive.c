/* Two ranks. Rank 1 does whole epochs on rank 0 while that stays out of MPI: computing, sleeping,
 * blocked in a mutex and, with the argument "stopped", stopped by a signal. */
#include <pthread.h>
#include <signal.h>

#include "windows.h"

enum Absence { COMPUTING, SLEEPING, BLOCKED, STOPPED };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_held, is_over;

static void *hold_until_done(void *unused) {
    pthread_mutex_lock(&mutex);
    is_held = 1;
    await_flag("done");
    is_over = 1;
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void stay_away(enum Absence absence) {
    pthread_t holder;
    is_held = is_over = 0;
    pthread_create(&holder, NULL, hold_until_done, NULL);
    while (!is_held) usleep(100);
    raise_flag("away");
    while (absence == COMPUTING && !is_over) {}
    while (absence == SLEEPING && !is_over) usleep(5000);
    if (absence == BLOCKED) pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
    if (absence == STOPPED) raise(SIGSTOP);
    pthread_join(holder, NULL);
}

static int is_stopped(int pid) {
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1 && fclose(file) == 0);
    return state == 'T';
}

/* Adds 3 to the target's first long, and 1 to each of a long stretch. */
static void visit(Window *window, int round) {
    enum { STRETCH = 9000 };
    static long data[STRETCH];
    long one = 1, old;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
    MPI_Get(data, STRETCH, MPI_LONG, AT(*window, 0, 1), STRETCH, MPI_LONG, window->win);
    MPI_Win_flush(0, window->win);
    for (int i = 0; i < STRETCH; i++) EQUAL(data[i]++, round);
    MPI_Put(data, STRETCH, MPI_LONG, AT(*window, 0, 1), STRETCH, MPI_LONG, window->win);
    MPI_Accumulate(&one, 1, MPI_LONG, AT(*window, 0, 0), 1, MPI_LONG, MPI_SUM, window->win);
    MPI_Win_unlock(0, window->win);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
    MPI_Fetch_and_op(&one, &old, MPI_LONG, AT(*window, 0, 0), MPI_SUM, window->win);
    MPI_Win_unlock(0, window->win);
    EQUAL(old, 3 * round + 1);
    long expected = old + 1, new = old + 2;
    MPI_Win_lock_all(0, window->win);
    MPI_Compare_and_swap(&new, &expected, &old, MPI_LONG, AT(*window, 0, 0), window->win);
    MPI_Win_unlock_all(window->win);
    EQUAL(old, expected);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_FUNNELED);
    int pid = getpid(), absences = argc > 1 && strcmp(argv[1], "stopped") == 0 ? STOPPED + 1 : STOPPED;
    MPI_Bcast(&pid, 1, MPI_INT, 0, WORLD);
    EACH_KIND(kind) {
        Window window = open_window(kind);
        for (int absence = 0; absence < absences; absence++) {
            if (rank == 0) {
                stay_away(absence);
                MPI_Win_sync(window.win);
                CHECK(window.data[0] == 3 * (absence + 1) && window.data[9000] == absence + 1);
            } else {
                await_flag("away");
                while (absence == STOPPED && !is_stopped(pid)) usleep(1000);
                visit(&window, absence);
                if (absence == STOPPED) CHECK(is_stopped(pid) && kill(pid, SIGCONT) == 0);
                raise_flag("done");
            }
            MPI_Barrier(WORLD);
        }
        close_window(&window);
    }
    return finish();
}
