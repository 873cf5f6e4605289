/* Two ranks, with no background thread. The first messages to a peer leave although their sender makes no
 * other call, and give their space in the attached buffer back. */
#include "check.h"

int main(void) {
    enum { MESSAGES = 20, LENGTH = 400 };
    static char space[LENGTH + MPI_BSEND_OVERHEAD], data[LENGTH];
    start(MPI_THREAD_SINGLE);
    if (rank == 0) {
        MPI_Buffer_attach(space, sizeof space);
        for (int i = 0; i < MESSAGES; i++) MPI_Bsend(data, LENGTH, MPI_BYTE, 1, i, WORLD);
        await_flag("received");
    } else {
        for (int i = 0; i < MESSAGES; i++) MPI_Recv(data, LENGTH, MPI_BYTE, 0, i, WORLD, MPI_STATUS_IGNORE);
        raise_flag("received");
    }
    return finish();
}
