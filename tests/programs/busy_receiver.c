/* Two ranks, or three for `bystander`; arguments CASE LENGTH COUNT. Rank 0 sends eager messages that rank 1 is not ready for. */
#include "check.h"

static int len, count;

static void receive(int messages) {
    for (int tag = 0; tag < messages; tag++) {
        MPI_Status status;
        unsigned char *data = blank(len);
        MPI_Recv(data, len, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, &status);
        STATUS(status, 0, tag, len);
        HOLDS(data, len, tag);
        release(data);
    }
}

/* The ranks are never inside MPI together: the sends complete alone, and so do the receives. */
static void in_turns(int pause) {
    if (rank == 0) {
        for (int tag = 0; tag < count; tag++) send_pattern(len, 1, tag);
        raise_flag("sent");
        await_flag("received");
    } else {
        await_flag("sent");
        usleep(pause);
        receive(count);
        raise_flag("received");
    }
}

/* Bursts of every size up to COUNT, so that one ends just as the way to the receiver is full. The
 * pause lets the sender's background thread go back to sleep if it sees nothing more to do. */
static void bursts(void) {
    MPI_Barrier(WORLD);
    int most = count;
    for (count = 1; count <= most; count++) in_turns(20000);
}

/* What waits for rank 1 does not hold up a long message to rank 2. */
static void bystander(void) {
    MPI_Barrier(WORLD);
    if (rank == 1) {
        raise_flag("away");
        await_flag("sent");
        receive(count);
    } else if (rank == 0) {
        await_flag("away");
        for (int tag = 0; tag < count; tag++) send_pattern(len, 1, tag);
        send_pattern(len + LONG, 2, 0);
        raise_flag("sent");
    } else {
        RECV_PATTERN(len + LONG, 0, 0);
    }
}

/* Before COUNT messages have left, one has to wait for the receiver. Rank 0 prints how many did not. */
static void until_one_waits(void) {
    if (rank == 1) {
        await_flag("waiting");
        return receive(count);
    }
    MPI_Request request;
    unsigned char *data = blank(len);
    int tag = 0;
    for (int done = 1; done; tag++) {
        CHECK(tag < count);
        fill(data, len, tag);
        MPI_Isend(data, len, MPI_BYTE, 1, tag, WORLD, &request);
        done = 0;
        for (int tries = 0; tries < 1000 && !done; tries++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    printf("%d\n", tag - 1);
    raise_flag("waiting");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (; tag < count; tag++) send_pattern(len, 1, tag);
}

/* The last message is received first. After the barrier, rank 0 has heard that rank 1 is full.
 * With `probes`, rank 1 has looked at all that came before. */
static void overtaken(int probes) {
    for (int tag = 0; tag <= count; tag++) {
        if (tag == count / 2 && rank == 1 && probes) MPI_Probe(0, tag - 1, WORLD, MPI_STATUS_IGNORE);
        if (tag == count / 2) MPI_Barrier(WORLD), MPI_Barrier(WORLD);
        if (rank == 0) send_pattern(len, 1, tag);
    }
    if (rank == 0) return;
    RECV_PATTERN(len, 0, count);
    receive(count);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 4);
    len = atoi(argv[2]), count = atoi(argv[3]);
    if (!strcmp(argv[1], "in_turns")) in_turns(0);
    else if (!strcmp(argv[1], "bursts")) bursts();
    else if (!strcmp(argv[1], "bystander")) bystander();
    else if (!strcmp(argv[1], "until_one_waits")) until_one_waits();
    else if (!strcmp(argv[1], "overtaken")) overtaken(0);
    else if (!strcmp(argv[1], "probed")) overtaken(1);
    else FAIL("there is no case %s", argv[1]);
    return finish();
}
