/* After SIGTERM it goes on printing for a while, uses MPI, and only then writes its result. */
#include "check.h"
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t must_end;

static void note(int signal) {
    must_end = signal;
}

int main(void) {
    int one = 1, count;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note}, NULL);
    MPI_Init(NULL, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    while (!must_end) puts("working"), usleep(50);
    for (int line = 0; line < 4; line++) {
        puts("saving");
        usleep(300000);
    }
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    FILE *file = fopen("saved", "w");
    fprintf(file, "%d\n", count);
    return fclose(file);
}
