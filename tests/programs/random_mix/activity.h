/* An activity, and the two kinds of random number: those that the ranks agree on, and a rank's own. */
#pragma once

#include "../check.h"

static struct {
    long seed;
    int ticks, threads, longest, returns_memory;
} options;

enum { TAGS_PER_ACTIVITY = 2 };

typedef struct Activity Activity;

typedef struct {
    const char *name;
    void (*run_stage)(Activity *);
    size_t state_size;
    int weight, stages;
    /* How many stages each repetition adds. */
    int repeated_stages;
    /* Whether other threads may use its communicator at the same time. */
    int may_share_comm;
} Kind;

struct Activity {
    /* Null in an empty slot. */
    const Kind *kind;
    /* All that the ranks agree on follows from this. */
    uint64_t key;
    /* No other activity of the job has this tag, or the next. */
    int tag;
    int stage, stages;
    MPI_Comm comm;
    int owns_comm, rank, size;
    /* Zeroed before the first stage. */
    void *state;
};

/* Has all ranks, and is this thread's alone. */
static __thread MPI_Comm thread_comm;
static __thread uint64_t choices;

/* A hash of two numbers, with the constants of MurmurHash3. */
static uint64_t combine(uint64_t one, uint64_t other) {
    uint64_t bits = one * 0xff51afd7ed558ccd + other + 1;
    for (int pass = 0; pass < 2; pass++) bits = (bits ^ bits >> 33) * 0xc4ceb9fe1a85ec53;
    return bits ^ bits >> 33;
}

/* A number below `limit`. The same question and index get the same answer on every rank, at every stage. */
static int agreed(const Activity *activity, const char *question, int index, int limit) {
    uint64_t bits = activity->key;
    while (*question) bits = bits * 131 + *question++;
    return combine(bits, index) % limit;
}

/* A number below `limit` that other ranks do not know. */
static int choose(int limit) { return (choices = combine(choices, 0)) % limit; }

/* Every order of magnitude is as likely as another. Half of the lengths are near a power of two, where
 * transports change their protocol, less whatever header they add. */
static int agreed_length(const Activity *activity, int index, int longest) {
    int power = 1 << agreed(activity, "magnitude", index, 32 - __builtin_clz(longest));
    int len = agreed(activity, "near a power", index, 2) ? power + 16 - agreed(activity, "header", index, 96)
                                                         : agreed(activity, "length", index, 2 * power);
    return abs(len) < longest ? abs(len) : longest;
}

static int is_last_stage(const Activity *activity) { return activity->stage == activity->stages - 1; }

/* MPI allows this while operations on it are in flight. */
static void free_own_comm(Activity *activity) {
    if (activity->owns_comm) MPI_Comm_free(&activity->comm);
    activity->owns_comm = 0;
}
