/* Two ranks. Every small length, and those around each power of two and each argument, which are
 * the transport's limits; from and to odd addresses, both expected and unexpected. */
#include "check.h"

static unsigned char *arena;

static void transfer(int len, int sender, int expected) {
    static const int offsets[] = {0, 1, 7, 31, 63, 2049, 4095};
    static int serial;
    serial++;
    /* All pairs of offsets within a page come round. */
    int offset = offsets[(rank == sender ? serial : serial / COUNT(offsets)) % COUNT(offsets)];
    unsigned char *data = arena + 4096 + offset;
    MPI_Request request;
    MPI_Status status;
    CONTEXT("%d bytes at offset %d from rank %d, expected: %d", len, offset, sender, expected);

    memset(data - MARGIN, GUARD, len + 2 * MARGIN);
    if (rank == sender) {
        fill(data, len, serial);
        if (expected) MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(data, len, MPI_BYTE, peer, serial, WORLD);
    } else {
        if (!expected) MPI_Probe(peer, serial, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(data, len + serial % 3, MPI_BYTE, peer, serial, WORLD, &request);
        if (expected) MPI_Send(NULL, 0, MPI_BYTE, peer, 0, WORLD);
        MPI_Wait(&request, &status);
        STATUS(status, peer, serial, len);
    }
    HOLDS(data, len, serial);
}

static void around(int len) {
    for (int step = -1; step <= 1; step++) {
        transfer(len + step, step & 1, 0);
        transfer(len + step, !(step & 1), 1);
    }
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    int most = slow ? 1 << 20 : 16 << 20;
    arena = aligned_alloc(4096, most + 4 * 4096);
    CHECK(arena && argc > 1);

    for (int len = 0; len <= 300; len++) transfer(len, len / 2 % 2, len % 2);
    for (int len = 512; len <= most; len *= 2) around(len);
    for (int i = 1; i < argc; i++) {
        long long limit = atoll(argv[i]);
        if (limit < 1 || limit > most) continue;
        around(limit);
        /* Headers and keys share a frame with the data, and move the switch by their size. */
        for (int less = 8; less <= 96 && less < limit && limit <= 65536; less += 8)
            around(limit - less);
    }
    transfer(most / 4 * 3 + 13, 0, 1);
    return finish();
}
