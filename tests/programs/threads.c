/* Two ranks, with MPI_THREAD_MULTIPLE. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 4, SHARED_TAG = 50, RELEASE_TAG = 60 };
static int rounds;
static int seen[THREADS * 200];

static void together(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) EQUAL(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* Each thread talks to its twin on the other rank, under a tag of its own. */
static void *converse(void *argument) {
    int tag = (long)argument, is_main;
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    for (int i = 0; i < rounds; i++) {
        int len = lengths[(i + tag) % COUNT(lengths)];
        unsigned char *out = filled(len, i + tag), *in = blank(len);
        MPI_Datatype type;
        MPI_Request request;
        MPI_Type_contiguous(len, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        (i % 3 ? MPI_Isend : MPI_Issend)(out, 1, type, peer, tag, WORLD, &request);
        MPI_Type_free(&type);
        MPI_Recv(in, len, MPI_BYTE, peer, tag, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        HOLDS(in, len, i + tag);
        release(out);
        release(in);
    }
    return NULL;
}

/* All threads compete for one stream of messages, whose lengths say which they are. */
static void *compete(void *argument) {
    for (int i = 0; i < rounds; i++) {
        int len = (long)argument * rounds + i;
        if (rank == 0) {
            send_pattern(len, 1, SHARED_TAG);
            continue;
        }
        MPI_Message message;
        MPI_Status status;
        MPI_Mprobe(MPI_ANY_SOURCE, SHARED_TAG, WORLD, &message, &status);
        len = bytes_of(&status);
        unsigned char *data = blank(len);
        MPI_Mrecv(data, len, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        HOLDS(data, len, SHARED_TAG);
        __atomic_fetch_add(&seen[len], 1, __ATOMIC_RELAXED);
        release(data);
    }
    return NULL;
}

static struct name name_of_blocked(int index) { return numbered(rank ? "odd" : "even", index); }

/* These block until the main thread, which has much else to do first, lets them go. */
static void *block(void *argument) {
    announce_blocking(name_of_blocked((long)argument).text);
    switch ((long)argument) {
    case 0: RECV_PATTERN(LONG, peer, RELEASE_TAG); break;
    case 1: RECV_PATTERN(8, rank, RELEASE_TAG + 1); break;
    case 2: MPI_Ssend(NULL, 0, MPI_BYTE, rank, RELEASE_TAG + 2, WORLD); break;
    default:
        MPI_Probe(peer, RELEASE_TAG + 3, WORLD, MPI_STATUS_IGNORE);
        RECV_PATTERN(8, peer, RELEASE_TAG + 3);
    }
    return NULL;
}

static void *await_cancel(void *request) {
    MPI_Status status;
    int cancelled;
    announce_blocking(name_of_blocked(THREADS).text);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    return NULL;
}

/* Threads replace and delete one attribute. Each value is the count of its own deletions. */
enum { VALUES = 20 };
static int key, deletions[THREADS][VALUES];

static int count_deletion(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)state;
    __atomic_fetch_add((int *)value, 1, __ATOMIC_RELAXED);
    usleep(100);
    return MPI_SUCCESS;
}

static void *replace(void *argument) {
    for (int i = 0; i < VALUES; i++) {
        MPI_Comm_set_attr(WORLD, key, &deletions[(long)argument][i]);
        if (i % 3 == 0) MPI_Comm_delete_attr(WORLD, key);
    }
    return NULL;
}

static void each_value_is_deleted_once(void) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &key, NULL);
    together(replace);
    MPI_Comm_delete_attr(WORLD, key);
    MPI_Comm_free_keyval(&key);
    for (int i = 0; i < THREADS * VALUES; i++) EQUAL(deletions[i / VALUES][i % VALUES], 1);
}

static void freed_send_to_self(int len) {
    unsigned char *out = filled(len, 1), *in = blank(len);
    MPI_Request request;
    MPI_Message message;
    MPI_Isend(out, len, MPI_BYTE, rank, 1, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Mprobe(rank, 1, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, len, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    HOLDS(in, len, 1);
    release(out);
    release(in);
}

int main(void) {
    start(MPI_THREAD_MULTIPLE);
    int level;
    MPI_Query_thread(&level);
    EQUAL(level, MPI_THREAD_MULTIPLE);
    rounds = slow ? 15 : 200;
    EACH_LENGTH(len) freed_send_to_self(len);

    pthread_t blocked[THREADS + 1];
    MPI_Request never, copy;
    MPI_Irecv(NULL, 0, MPI_BYTE, peer, RELEASE_TAG + 4, WORLD, &never);
    copy = never;
    for (long i = 0; i < THREADS; i++) EQUAL(pthread_create(&blocked[i], NULL, block, (void *)i), 0);
    EQUAL(pthread_create(&blocked[THREADS], NULL, await_cancel, &never), 0);

    each_value_is_deleted_once();
    together(converse);
    together(compete);
    for (int i = 0; i < THREADS * rounds && rank == 1; i++) EQUAL(seen[i], 1);
    MPI_Barrier(WORLD);

    /* Each is let go alone, once it has fallen asleep. The peer lets some go, so it waits for that too. */
    for (int i = 0; i <= THREADS; i++) {
        await_blocked(name_of_blocked(i).text);
        MPI_Barrier(WORLD);
        if (i == 2) MPI_Recv(NULL, 0, MPI_BYTE, rank, RELEASE_TAG + 2, WORLD, MPI_STATUS_IGNORE);
        else if (i == THREADS) MPI_Cancel(&copy);
        else send_pattern(i == 0 ? LONG : 8, i == 1 ? rank : peer, RELEASE_TAG + i);
        pthread_join(blocked[i], NULL);
    }
    return finish();
}
