/* Six ranks; argument MILLISECONDS. In each pair one rank is stopped for that long, as by a debugger:
 * before it is first called, just after it has called, and while more is sent than buffers hold. */
#include <glob.h>
#include <signal.h>
#include <sys/wait.h>

#include "check.h"

enum { MESSAGES = 200, LEN = 60000 };

/* A signal stops one thread, which then stops the others. Until then the background thread would answer. */
static int is_wholly_stopped(pid_t process) {
    char paths[64], state;
    glob_t threads;
    int stopped = 1;
    snprintf(paths, sizeof paths, "/proc/%d/task/*/stat", process);
    CHECK(glob(paths, 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *file = fopen(threads.gl_pathv[i], "r");
        stopped &= file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state == 'T';
        if (file) fclose(file);
    }
    globfree(&threads);
    return stopped;
}

/* Raises the flag once this process is stopped. */
static void stop(int milliseconds, const char *flag) {
    pid_t self = getpid(), debugger = fork();
    if (debugger == 0) {
        kill(self, SIGSTOP);
        while (!is_wholly_stopped(self)) usleep(200);
        raise_flag(flag);
        usleep(milliseconds * 1000);
        kill(self, SIGCONT);
        _exit(0);
    }
    EQUAL(waitpid(debugger, NULL, 0), debugger);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2 && ranks == 6);
    int pair = rank / 2, is_stopped = rank % 2, messages = pair == 2 && !slow ? MESSAGES : 1;
    char flag[20];
    snprintf(flag, sizeof flag, "stopped%d", pair);
    if (pair == 2) send_pattern(8, peer, 2);
    if (pair == 2) RECV_PATTERN(8, peer, 2);
    if (pair == 1 && is_stopped) send_pattern(8, peer, 1);
    if (is_stopped) {
        stop(atoi(argv[1]), flag);
        for (int i = 0; i < messages; i++) RECV_PATTERN(LEN, peer, i);
        send_pattern(8, peer, 0);
    } else {
        await_flag(flag);
        for (int i = 0; i < messages; i++) send_pattern(LEN, peer, i);
        if (pair == 1) RECV_PATTERN(8, peer, 1);
        RECV_PATTERN(8, peer, 0);
    }
    return finish();
}
