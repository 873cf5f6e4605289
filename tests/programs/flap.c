/* Two ranks; argument COMMAND. They exchange messages for as long as rank 0 runs that shell command. */
#include <sys/wait.h>

#include "check.h"

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2);
    MPI_Barrier(WORLD);
    pid_t child = rank == 0 ? vfork() : -1;
    if (child == 0) execlp("sh", "sh", "-c", argv[1], NULL), _exit(127);
    for (int is_over = 0; !is_over;) {
        is_over = rank == 0 && waitpid(child, NULL, WNOHANG) == child;
        MPI_Bcast(&is_over, 1, MPI_INT, 0, WORLD);
        MPI_Barrier(WORLD);
    }
    return finish();
}
