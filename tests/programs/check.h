/* What all test programs share: checks, patterned data and guarded buffers.
 *
 * A program says nothing and ends with status 0 if all is well. MPI's default error handler is
 * fatal, so return codes need no checks of their own. */
#pragma once

#include <mpi.h>
/* Open MPI's ABI is of MPI 3, which has no functions for large counts. */
#if MPI_VERSION < 4
#define MPI_Bcast_c MPI_Bcast
#define MPI_Mrecv_c MPI_Mrecv
#endif
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static int rank = -1, ranks;
/* The other rank of a pair. */
static int peer;
/* Set on slow transports, where programs do less of the same work. */
static int slow;
/* What the program is working on, for the report of a failure. */
static __thread char context[200];
#define CONTEXT(...) snprintf(context, sizeof context, __VA_ARGS__)

#define FAIL(format, ...)                                                                        \
    (fprintf(stderr, "%s:%d: rank %d: " format " [%s]\n", __FILE__, __LINE__, rank, __VA_ARGS__, \
             context),                                                                           \
     _exit(99))
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define EQUAL(actual, expected)                                                             \
    do {                                                                                    \
        long long is = (actual), due = (expected);                                          \
        if (is != due) FAIL("%s is %lld, not %s (%lld)", #actual, is, #expected, due);      \
    } while (0)

static inline void start(int level) {
    int provided;
    MPI_Init_thread(NULL, NULL, level, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    CHECK(provided >= level);
    peer = rank ^ 1;
    slow = getenv("SUITE_SLOW") != NULL;
}

/* Ends a case: no message of it may be left over, and none of the next may come early. */
static inline void settle(void) {
    int found;
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Barrier(WORLD);
    context[0] = 0;
}

static inline int finish(void) {
    settle();
    return MPI_Finalize();
}

/* A length above the eager limit: that of shared memory and TCP, or the one that the suite names. */
static inline int long_length(void) {
    const char *limit = getenv("SUITE_EAGER_LIMIT");
    return !limit ? 270001 : atoi(limit) > 150000 ? atoi(limit) + 1 : 150001;
}
#define LONG long_length()

/* Lengths that take, on every transport: no data, one frame, several frames, and rendezvous. */
#define lengths ((const int[]){0, 8, 300, 10000, LONG})
#define EACH_LENGTH(len) \
    for (int each = 0, len; each < COUNT(lengths) && (len = lengths[each], 1); each++)

/* No pattern holds the byte GUARD, which is odd. */
enum { GUARD = 0xa5, MARGIN = 128 };

static inline unsigned char pattern(size_t index, int seed) {
    return (((uint32_t)index + (uint32_t)seed * 7919u) * 2654435761u) >> 24 & 0xfe;
}

static inline void fill(unsigned char *data, size_t len, int seed) {
    for (size_t i = 0; i < len; i++) data[i] = pattern(i, seed);
}

/* The index of the first byte that departs from the pattern, or -1. */
static inline long long first_wrong(const unsigned char *data, size_t len, int seed) {
    for (size_t i = 0; i < len; i++)
        if (data[i] != pattern(i, seed)) return i;
    return -1;
}

static inline int untouched(const unsigned char *data, size_t len) {
    return len == 0 || (data[0] == GUARD && memcmp(data, data + 1, len - 1) == 0);
}

/* `len` guard bytes, with a margin of them on both sides. */
static inline unsigned char *blank(size_t len) {
    unsigned char *block = (unsigned char *)malloc(len + 2 * MARGIN);
    CHECK(block);
    return (unsigned char *)memset(block, GUARD, len + 2 * MARGIN) + MARGIN;
}

static inline unsigned char *filled(size_t len, int seed) {
    unsigned char *data = blank(len);
    fill(data, len, seed);
    return data;
}

static inline void release(unsigned char *data) { free(data - MARGIN); }

/* The data is the pattern, and nothing around it was written. */
#define HOLDS(data, len, seed)                                                    \
    do {                                                                          \
        EQUAL(first_wrong(data, len, seed), -1);                                  \
        CHECK(untouched((data) - MARGIN, MARGIN) && untouched((data) + (len), MARGIN)); \
    } while (0)

static inline int bytes_of(const MPI_Status *status) {
    int count;
    MPI_Get_count(status, MPI_BYTE, &count);
    return count;
}

#define STATUS(status, source, tag, len)      \
    do {                                      \
        EQUAL((status).MPI_SOURCE, source);   \
        EQUAL((status).MPI_TAG, tag);         \
        EQUAL(bytes_of(&(status)), len);      \
    } while (0)

static inline int class_of(int code) {
    int found;
    MPI_Error_class(code, &found);
    return found;
}

/* Sends, or receives and checks, the pattern whose seed is the tag. */
static inline void send_pattern(int len, int to, int tag) {
    unsigned char *data = filled(len, tag);
    MPI_Send(data, len, MPI_BYTE, to, tag, WORLD);
    release(data);
}

#define RECV_PATTERN(len, from, tag)                            \
    do {                                                        \
        MPI_Status got;                                         \
        unsigned char *into = blank(len);                       \
        MPI_Recv(into, len, MPI_BYTE, from, tag, WORLD, &got);  \
        STATUS(got, from, tag, len);                            \
        HOLDS(into, len, tag);                                  \
        release(into);                                          \
    } while (0)

/* Signals between ranks that bypass MPI: files in the job's own folder. */
static inline void raise_flag(const char *name) {
    FILE *file = fopen(name, "w");
    CHECK(file && fclose(file) == 0);
}

static inline void await_flag(const char *name) {
    while (unlink(name) != 0) usleep(1000);
}

/* A call that blocks cannot say so. Instead the caller announces it under a name, and another thread or
 * rank waits until the caller has gone to sleep, as a wait in MPI does when nothing happens, or has spun
 * for longer than it takes to begin one. */
static inline void announce_blocking(const char *name) {
    char thread[32];
    snprintf(thread, sizeof thread, "%ld", (long)syscall(SYS_gettid));
    CHECK(symlink(thread, name) == 0);
}

static inline void await_blocked(const char *name) {
    char thread[32] = "", path[64], state = 'R';
    while (readlink(name, thread, sizeof thread - 1) < 0) usleep(1000);
    CHECK(unlink(name) == 0);
    snprintf(path, sizeof path, "/proc/%s/stat", thread);
    for (long first = -1, user = 0, system = 0; state != 'S' && user + system < first + 5; usleep(500)) {
        FILE *file = fopen(path, "r");
        const char *format = "%*d (%*[^)]) %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %ld";
        CHECK(file && fscanf(file, format, &state, &user, &system) == 3 && fclose(file) == 0);
        if (first < 0) first = user + system;
    }
}

/* A name for a flag or an announcement, made of a word and a number. */
struct name { char text[48]; };
static inline struct name numbered(const char *word, int number) {
    struct name name;
    snprintf(name.text, sizeof name.text, "%s-%d", word, number);
    return name;
}
