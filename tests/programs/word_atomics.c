/* Single words are updated at more places than can be claimed, while long accumulates cross them. */
#include "windows.h"

enum { WORDS = 80, REALS = 4 };

static void count_up(const char *granularity) {
    struct { long counts[WORDS]; double reals[REALS]; } *data;
    const int rounds = slow ? 4 : 20;
    const double halves[REALS] = {0.5, 0.5, 0.5, 0.5};
    long ones[WORDS], olds[WORDS], found = 0, all_found, expected = 0;
    MPI_Info info;
    MPI_Win win;
    CONTEXT("granularity %s", granularity);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_accumulate_granularity", granularity);
    MPI_Win_allocate(sizeof *data, sizeof(long), info, WORLD, &data, &win);
    MPI_Info_free(&info);
    for (int word = 0; word < WORDS; word++) ones[word] = 1;

    MPI_Win_lock_all(0, win);
    for (int round = 0; round < rounds; round++) {
        double seen;
        MPI_Accumulate(halves, REALS, MPI_DOUBLE, 0, WORDS, REALS, MPI_DOUBLE, MPI_SUM, win);
        MPI_Accumulate(halves, 1, MPI_DOUBLE, 0, WORDS + 1, 1, MPI_DOUBLE, MPI_SUM, win);
        MPI_Fetch_and_op(NULL, &seen, MPI_DOUBLE, 0, WORDS + 1, MPI_NO_OP, win);
        MPI_Get_accumulate(ones, WORDS, MPI_LONG, olds, WORDS, MPI_LONG, 0, 0, WORDS, MPI_LONG, MPI_SUM, win);
        MPI_Win_flush(0, win);
        CHECK(seen >= round + 1);
        for (int word = 0; word < WORDS; word++) found += olds[word];

        int count = WORDS * (round + 1) / rounds;
        for (int word = 0; word < count; word++) MPI_Fetch_and_op(ones, olds + word, MPI_LONG, 0, word, MPI_SUM, win);
        MPI_Win_flush_local(0, win);
        for (int word = 0; word < count; word++) found += olds[word];
    }
    MPI_Win_unlock_all(win);
    MPI_Reduce(&found, &all_found, 1, MPI_LONG, MPI_SUM, 0, WORLD);

    MPI_Win_fence(0, win);
    if (rank == 0) {
        for (int word = 0; word < WORDS; word++) {
            long count = 0;
            for (int round = 0; round < rounds; round++) count += ranks * (1 + (word < WORDS * (round + 1) / rounds));
            EQUAL(data->counts[word], count);
            expected += count * (count - 1) / 2;
        }
        /* Each addition has found another value. */
        EQUAL(all_found, expected);
        for (int real = 0; real < REALS; real++) CHECK(data->reals[real] == rounds * ranks * (real == 1 ? 1 : 0.5));
    }
    MPI_Win_free(&win);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    count_up("0");
    count_up("8");
    return finish();
}
