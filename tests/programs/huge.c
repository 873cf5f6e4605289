/* Two ranks. One message of more than 2^31 bytes. The sender marks a few places, and so needs
 * hardly any memory. */
#include "check.h"

int main(void) {
    start(MPI_THREAD_SINGLE);
    const MPI_Count len = (1ll << 31) + 4104, step = (1 << 20) - 3;
    unsigned char *data = rank == 0 ? calloc(len, 1) : blank(len);
    CHECK(data);
    if (rank == 0) {
        for (MPI_Count at = len - 1; at >= 0; at -= step) data[at] = pattern(at, 0) | 2;
        MPI_Send_c(data, len, MPI_BYTE, 1, 0, WORLD);
    } else {
        MPI_Status status;
        MPI_Count wide;
        int count;
        MPI_Recv_c(data, len, MPI_BYTE, 0, 0, WORLD, &status);
        for (MPI_Count at = len - 1; at >= 0; at -= step) EQUAL(data[at], pattern(at, 0) | 2);
        CHECK(!memchr(data, GUARD, len) && untouched(data + len, MARGIN));
        MPI_Get_count_c(&status, MPI_BYTE, &wide);
        EQUAL(wide, len);
        EQUAL(bytes_of(&status), MPI_UNDEFINED);
        MPI_Get_count(&status, MPI_DOUBLE, &count);
        EQUAL(count, len / 8);
    }
    return finish();
}
