/* One to three ranks are killed by timers, at any instruction, during a self-checking mix of calls. The argument is a
 * seed. The survivors check that they are the right ones. It needs --with-ft ulfm. */
#include <mpi-ext.h>
#include <signal.h>
#include <time.h>

#include "jobs.h"

enum { MOST = 64, LONGEST = 300000 };
static unsigned char out[LONGEST], in[LONGEST];

static unsigned mix(unsigned a, unsigned b) {
    uint64_t bits = (a * 0x9e3779b97f4a7c15u + b + 1) * 0xbf58476d1ce4e5b9u;
    return (bits ^ bits >> 31) * 0x94d049bb133111ebu >> 32;
}

static int went_well(int code) {
    if (code != MPI_SUCCESS && class_of(code) != MPIX_ERR_PROC_FAILED) EQUAL(class_of(code), MPIX_ERR_REVOKED);
    return code == MPI_SUCCESS;
}

static int use_window(MPI_Comm comm, int target) {
    MPI_Win window;
    long *words, one = 1, old, sizes = size_of(comm);
    if (!went_well(MPI_Win_allocate(8, 8, MPI_INFO_NULL, comm, &words, &window))) return 0;
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    *words = 0;
    int is_well = went_well(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    for (int turn = 0; turn < 10 && is_well; turn++) {
        if (!(is_well = went_well(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window)))) break;
        is_well = went_well(MPI_Fetch_and_op(&one, &old, MPI_LONG, target, 0, MPI_SUM, window));
        is_well &= went_well(MPI_Win_unlock(target, window));
    }
    if ((is_well = is_well && went_well(MPI_Barrier(comm))) && rank_in(comm) == target) EQUAL(*words, 10 * sizes);
    if (!is_well) MPIX_Comm_revoke(comm);
    return went_well(MPI_Win_free(&window)) && is_well;
}

/* Returns whether it succeeded, in which case its result has been checked. */
static int take_step(MPI_Comm comm, unsigned choice) {
    int own = rank_in(comm), size = size_of(comm), root = mix(choice, 1) % size, all[MOST], each[MOST], total;
    int len = mix(choice, 2) % (slow ? 30000 : LONGEST) >> mix(choice, 3) % 16, from = (own + size - root) % size;
    MPI_Comm part;
    CONTEXT("kind %u, length %d", choice % 8, len);
    switch (choice % 8) {
    case 0:
        fill(out, len, own + choice);
        if (!went_well(MPI_Sendrecv(out, len, MPI_BYTE, (own + root) % size, 0, in, len, MPI_BYTE, from, 0, comm, IGNORE)))
            return 0;
        EQUAL(first_wrong(in, len, from + choice), -1);
        return 1;
    case 1:
        fill(in, len, own == root ? choice : ~choice);
        if (!went_well(MPI_Bcast(in, len, MPI_BYTE, root, comm))) return 0;
        EQUAL(first_wrong(in, len, choice), -1);
        return 1;
    case 2:
        memset(out, own + choice, len);
        if (!went_well(MPI_Allreduce(out, in, len, MPI_UINT8_T, MPI_SUM, comm))) return 0;
        for (int at = 0; at < len; at++) EQUAL(in[at], (unsigned char)(size * choice + size * (size - 1) / 2));
        return 1;
    case 3:
        for (int to = 0; to < size; to++) each[to] = mix(choice + own, to);
        if (!went_well(MPI_Alltoall(each, 1, MPI_INT, all, 1, MPI_INT, comm))) return 0;
        for (int at = 0; at < size; at++) EQUAL(all[at], (int)mix(choice + at, own));
        return 1;
    case 4:
        if (!went_well(MPI_Comm_split(comm, 0, -own, &part))) return 0;
        EQUAL(rank_in(part), size - 1 - own);
        int is_well = went_well(MPI_Allreduce(&own, &total, 1, MPI_INT, MPI_SUM, part));
        if (is_well) EQUAL(total, size * (size - 1) / 2);
        MPI_Comm_free(&part);
        return is_well;
    case 5:
        return mix(choice, 4) % 4 ? went_well(MPI_Barrier(comm)) : use_window(comm, root);
    default:
        if (own != root) return went_well(MPI_Ssend(&own, 1, MPI_INT, root, 1 + choice % 30000, comm));
        for (int other = 1; other < size; other++) {
            MPI_Status status;
            if (!went_well(MPI_Recv(&total, 1, MPI_INT, MPI_ANY_SOURCE, 1 + choice % 30000, comm, &status))) return 0;
            EQUAL(total, status.MPI_SOURCE);
        }
        return 1;
    }
}

int main(int count, char **words) {
    start(MPI_THREAD_SINGLE);
    CHECK(count == 2 && ranks > 3 && ranks <= MOST);
    unsigned seed = atoi(words[1]), deaths = 1 + mix(seed, 0) % 3, first = mix(seed, 1) % ranks, flag;
    MPI_Comm comm, survivors;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_dup(WORLD, &comm);
    MPIX_Comm_agree(comm, &(int){0});
    if ((rank + ranks - first) % ranks < deaths) {
        /* Often in quick succession, so that one dies while the others recover from the last. */
        long microseconds = (mix(seed, 2) % 40000 + (mix(seed, 3 + rank) % 20000 >> mix(seed, 99) % 6)) * (slow ? 15 : 1);
        timer_t timer;
        CHECK(!timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer));
        CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000 * microseconds + 1}, NULL));
    }
    for (unsigned round = 0;; round++) {
        flag = 1;
        for (int step = 0; step < (slow ? 6 : 30) && flag; step++) flag = take_step(comm, mix(seed + 1000 * round, step));
        if (!flag) MPIX_Comm_revoke(comm);
        int is_over = size_of(comm) <= ranks - (int)deaths;
        if (is_over) CHECK(flag);
        if (went_well(MPIX_Comm_agree(comm, (int *)&flag)) && flag) {
            if (is_over) break;
            continue;
        }
        EQUAL(MPIX_Comm_shrink(comm, &survivors), MPI_SUCCESS);
        CHECK(size_of(survivors) < size_of(comm));
        MPI_Comm_free(&comm);
        comm = survivors;
    }
    int left[MOST];
    EQUAL(MPI_Allgather(&rank, 1, MPI_INT, left, 1, MPI_INT, comm), MPI_SUCCESS);
    for (int at = 0; at < size_of(comm); at++) CHECK((left[at] + ranks - first) % ranks >= deaths);
    if (rank_in(comm) == 0) puts("survived");
    return MPI_Finalize();
}
