/* Any number of ranks. Barrier, and Bcast from every root. */
#include "check.h"

/* Once the others wait in the barrier, the late rank makes a file and enters. All must find the file
 * when they leave. */
static void barrier(int late) {
    char name[32];
    snprintf(name, sizeof name, "entered-%d", late);
    if (rank == late) {
        for (int other = 0; other < ranks; other++)
            if (other != late) await_blocked(numbered(name, other).text);
        raise_flag(name);
    } else {
        announce_blocking(numbered(name, rank).text);
    }
    MPI_Barrier(WORLD);
    CHECK(access(name, F_OK) == 0);
}

static void broadcast(int root, int len) {
    CONTEXT("%d bytes from rank %d", len, root);
    unsigned char *data = rank == root ? filled(len, root + len) : blank(len);
    root % 2 ? MPI_Bcast_c(data, len, MPI_BYTE, root, WORLD) : MPI_Bcast(data, len, MPI_BYTE, root, WORLD);
    MPI_Bcast(data, len, MPI_BYTE, 0, MPI_COMM_SELF);
    HOLDS(data, len, root + len);
    release(data);
}

/* Each rank describes the same ints with a stride of its own. */
static void broadcast_strided(int root, int count) {
    int stride = 1 + rank % 3, *data = calloc(count * stride, sizeof *data);
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < count && rank == root; i++) data[i * stride] = i + 1;
    stride == 1 ? MPI_Bcast(data, count, MPI_INT, root, WORLD) : MPI_Bcast(data, 1, type, root, WORLD);
    for (int i = 0; i < count * stride; i++) EQUAL(data[i], i % stride ? 0 : i / stride + 1);
    MPI_Type_free(&type);
    free(data);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    /* No message of a collective may match this. */
    MPI_Request wildcard;
    MPI_Status status;
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &wildcard);

    for (int root = 0; root < ranks; root++) {
        barrier(root);
        EACH_LENGTH(len) broadcast(root, len);
        if (!slow) broadcast(root, (3 << 20) + 5);
        broadcast_strided(root, 3);
        broadcast_strided(root, 10000);
    }
    /* Roots run ahead, so that several broadcasts are under way at once. */
    for (int i = 0; i < 100; i++) broadcast(i / 10 % ranks, 1 + i % 20);
    MPI_Barrier(MPI_COMM_SELF);

    MPI_Send(NULL, 0, MPI_BYTE, rank, 9, WORLD);
    MPI_Wait(&wildcard, &status);
    STATUS(status, rank, 9, 0);
    return finish();
}
