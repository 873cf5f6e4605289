/* Two ranks, under Valgrind. Whatever arrives in fresh memory is defined, and a struct's padding may
 * be sent. */
#include "check.h"

enum { LEN = 600000 };

static void messages(int len) {
    unsigned char *out = filled(len, rank), *in = malloc(len);
    MPI_Sendrecv(out, len, MPI_BYTE, peer, 0, in, len, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
    EQUAL(first_wrong(in, len, peer), -1);
    free(in);
    /* A sender that only waits helps with the copy. */
    for (int round = 0; round < (slow ? 1 : 3); round++) {
        in = malloc(len);
        if (rank == 0) MPI_Send(out, len, MPI_BYTE, peer, 0, WORLD);
        if (rank == 1) MPI_Recv(in, len, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) EQUAL(first_wrong(in, len, peer), -1);
        free(in);
    }
    release(out);
}

static void padding(int count) {
    struct {
        char letter;
        long number;
    } *items = malloc(count * sizeof *items);
    for (int i = 0; rank == 0 && i < count; i++) items[i].letter = 'a', items[i].number = i;
    MPI_Bcast(items, count * sizeof *items, MPI_BYTE, 0, WORLD);
    for (int i = 0; i < count; i++) CHECK(items[i].letter == 'a' && items[i].number == i);

    MPI_Win window;
    MPI_Win_create(items, count * sizeof *items, 1, MPI_INFO_NULL, WORLD, &window);
    __typeof__(items) other = malloc(count * sizeof *items);
    for (int i = 0; i < count; i++) other[i].letter = 'b', other[i].number = -i;
    MPI_Win_fence(0, window);
    MPI_Put(other, count * sizeof *items, MPI_BYTE, peer, 0, count * sizeof *items, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < count; i++) CHECK(items[i].letter == 'b' && items[i].number == -i);
    MPI_Win_free(&window);
    free(items), free(other);
}

static void one_sided(int len) {
    MPI_Win window;
    unsigned char *exposed = malloc(len), *out = filled(len, rank), *in = malloc(len);
    MPI_Win_create(exposed, len, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, len, MPI_BYTE, peer, 0, len, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    EQUAL(first_wrong(exposed, len, peer), -1);
    MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
    MPI_Get(in, len, MPI_BYTE, peer, 0, len, MPI_BYTE, window);
    MPI_Win_unlock(peer, window);
    EQUAL(first_wrong(in, len, rank), -1);
    MPI_Win_free(&window);
    free(exposed), release(out), free(in);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    messages(8), messages(10000), messages(LEN);
    padding(1), padding(1000), padding(LEN / 16);
    one_sided(8), one_sided(LEN);
    return finish();
}
