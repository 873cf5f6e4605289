/* Two ranks pass checked messages to and fro, short and long, until the file `over` exists. After each round, rank 0
 * makes the file `moved`. */
#include <fcntl.h>

#include "check.h"

enum { LONGEST = 300000 };
static unsigned char bytes[LONGEST];

static unsigned char expected(int round, int index) { return round * 7 + index + (index >> 8); }

int main(void) {
    start(MPI_THREAD_SINGLE);
    for (int round = 0, is_over = 0; !is_over;) {
        for (int length = 30; length <= LONGEST; length *= 100)
            for (int sender = 0; sender < 2; sender++, round++) {
                if (rank == sender) {
                    for (int i = 0; i < length; i++) bytes[i] = expected(round, i);
                    MPI_Send(bytes, length, MPI_BYTE, 1 - rank, 0, WORLD);
                    continue;
                }
                MPI_Recv(bytes, LONGEST, MPI_BYTE, sender, 0, WORLD, MPI_STATUS_IGNORE);
                for (int i = 0; i < length; i++) EQUAL(bytes[i], expected(round, i));
            }
        if (rank == 0) close(creat("moved", 0600)), is_over = access("over", F_OK) == 0, usleep(5000);
        MPI_Bcast(&is_over, 1, MPI_INT, 0, WORLD);
    }
    return finish();
}
