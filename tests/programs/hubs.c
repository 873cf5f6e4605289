/* The first and the last rank exchange a message with every other at once, before any contact. */
#include "check.h"

static int is_hub(int who) { return who == 0 || who == ranks - 1; }
static int talks_to(int other) { return other != rank && (is_hub(rank) || is_hub(other)); }

int main(void) {
    start(MPI_THREAD_SINGLE);
    for (int to = 0; to < ranks; to++)
        if (talks_to(to)) send_pattern(8, to, rank);
    for (int from = 0; from < ranks; from++)
        if (talks_to(from)) RECV_PATTERN(8, from, from);
    return finish();
}
