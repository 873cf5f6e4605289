/* A seeded, self-checking mix of messages, cancellations, collectives and one-sided epochs.
 *
 *     random_mix SEED TICKS THREADS LONGEST [memory] [signals] [until_over]
 *
 * Each thread has a few slots for activities, and an activity has a few stages. At every tick, thread N of
 * every rank picks the same slot, and runs the next stage of the activity there, or begins a new one. So
 * activities overlap in every way, and the ranks drift apart. A stage blocks only on what other ranks do
 * at the same tick or an earlier one, which rules out deadlock.
 *
 * LONGEST is the longest message, in bytes. With `memory`, freed buffers go back to the kernel and ranks
 * fork, so that stale registrations show. With `signals`, a timer keeps interrupting system calls. With
 * `until_over`, the mix begins again with the next seed until the file `over` exists. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "random_mix/cancellations.h"
#include "random_mix/collectives.h"
#include "random_mix/messages.h"
#include "random_mix/windows.h"

enum { SLOTS = 12, MOST_THREADS = 8 };

/* About half of the ranks leave MPI for a while, so that peers run ahead and the progress thread works. */
static void stay_away(Activity *activity) {
    (void)activity;
    if (choose(2)) return;
    usleep(16 << choose(8));
    if (!options.returns_memory) return;
    pid_t child = fork();
    if (child == 0) _exit(0);
    CHECK(child > 0);
    while (waitpid(child, NULL, 0) != child) continue;
}

static const Kind KINDS[] = {
    {"messages", exchange_messages, sizeof(Messages), .weight = 16, .stages = 3, .may_share_comm = 1},
    {"cancellation", race_cancellations, sizeof(Cancellation), .weight = 2, .stages = 3, .may_share_comm = 1},
    {"collective", run_collective, sizeof(Collective), .weight = 8, .stages = 2, .repeated_stages = 2},
    {"window", use_window, sizeof(Window), .weight = 2, .stages = 6, .repeated_stages = 2},
    {"absence", stay_away, 1, .weight = 2, .stages = 1},
};

static const Kind *kind_of(const Activity *activity) {
    int total = 0;
    for (int i = 0; i < COUNT(KINDS); i++) total += KINDS[i].weight;
    const Kind *kind = KINDS;
    for (int lot = agreed(activity, "kind", 0, total); lot >= kind->weight; kind++) lot -= kind->weight;
    return kind;
}

/* Every rank gets a communicator. After a split, each part goes through the activity on its own. */
static MPI_Comm new_comm(const Activity *activity) {
    MPI_Comm comm;
    MPI_Request request;
    MPI_Group all, reversed;
    switch (agreed(activity, "constructor", 0, 4)) {
    case 0:
        MPI_Comm_idup(thread_comm, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case 1:
        MPI_Comm_group(thread_comm, &all);
        MPI_Group_range_incl(all, 1, (int[][3]){{ranks - 1, 0, -1}}, &reversed);
        MPI_Comm_create_group(thread_comm, reversed, activity->tag, &comm);
        MPI_Group_free(&all), MPI_Group_free(&reversed);
        break;
    default:
        MPI_Comm_split(thread_comm, agreed(activity, "colour", rank, 4) == 0, agreed(activity, "order", rank, 100), &comm);
    }
    return comm;
}

static void begin(Activity *activity, uint64_t key, int tag) {
    *activity = (Activity){.key = key, .tag = tag};
    const Kind *kind = activity->kind = kind_of(activity);
    activity->stages = kind->stages + kind->repeated_stages * agreed(activity, "repeats", 0, 3);
    activity->owns_comm = agreed(activity, "new comm", 0, 6) == 0;
    if (activity->owns_comm) activity->comm = new_comm(activity);
    else activity->comm = kind->may_share_comm && agreed(activity, "world", 0, 2) ? WORLD : thread_comm;
    MPI_Comm_rank(activity->comm, &activity->rank);
    MPI_Comm_size(activity->comm, &activity->size);
    CHECK(activity->state = calloc(1, kind->state_size));
}

static void advance(Activity *activity) {
    CONTEXT("seed %ld, stage %d of %s %d", options.seed, activity->stage, activity->kind->name, activity->tag);
    activity->kind->run_stage(activity);
    if (++activity->stage < activity->stages) return;
    free_own_comm(activity);
    free(activity->state);
    activity->kind = NULL;
}

static MPI_Comm thread_comms[MOST_THREADS];

static void *run_ticks(void *own_comm) {
    int thread = (MPI_Comm *)own_comm - thread_comms;
    uint64_t timeline = combine(options.seed, thread);
    Activity slots[SLOTS] = {0};
    thread_comm = thread_comms[thread];
    choices = combine(timeline, -1 - rank);
    for (int tick = 0; tick < options.ticks; tick++) {
        uint64_t key = combine(timeline, tick);
        Activity *activity = &slots[key % SLOTS];
        if (!activity->kind) begin(activity, key, TAGS_PER_ACTIVITY * (tick * options.threads + thread));
        advance(activity);
    }
    for (int slot = 0; slot < SLOTS; slot++)
        while (slots[slot].kind) advance(&slots[slot]);
    return NULL;
}

static void on_alarm(int number) { (void)number; }

static int repeats;

static int is_over(void) {
    int is_over = access("over", F_OK) == 0;
    if (repeats) MPI_Barrier(WORLD), MPI_Bcast(&is_over, 1, MPI_INT, 0, WORLD);
    return is_over || !repeats;
}

static void set_option(const char *word) {
    if (!strcmp(word, "until_over")) {
        repeats = 1;
    } else if (!strcmp(word, "memory")) {
        options.returns_memory = 1;
        CHECK(mallopt(M_MMAP_THRESHOLD, 32 << 10) && mallopt(M_TRIM_THRESHOLD, 0) && mallopt(M_TOP_PAD, 0));
    } else if (!strcmp(word, "signals")) {
        /* Without SA_RESTART, so that system calls fail with EINTR. */
        struct sigaction action = {.sa_handler = on_alarm};
        struct timeval period = {.tv_usec = 1500};
        CHECK(sigaction(SIGALRM, &action, NULL) == 0);
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
    } else {
        FAIL("there is no option %s", word);
    }
}

int main(int argc, char **argv) {
    CHECK(argc >= 5);
    options.seed = atol(argv[1]), options.ticks = atoi(argv[2]);
    options.threads = atoi(argv[3]), options.longest = atoi(argv[4]);
    CHECK(options.ticks > 0 && options.longest > 0 && options.threads > 0 && options.threads <= MOST_THREADS);
    for (int word = 5; word < argc; word++) set_option(argv[word]);

    start(options.threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Op_create(multiply_matrices, 0, &matrix_product);
    pthread_t threads[MOST_THREADS];
    for (int i = 0; i < options.threads; i++) MPI_Comm_dup(WORLD, &thread_comms[i]);
    do {
        for (int i = 1; i < options.threads; i++) EQUAL(pthread_create(&threads[i], NULL, run_ticks, &thread_comms[i]), 0);
        run_ticks(&thread_comms[0]);
        for (int i = 1; i < options.threads; i++) EQUAL(pthread_join(threads[i], NULL), 0);
        options.seed++;
    } while (!is_over());
    for (int i = 0; i < options.threads; i++) MPI_Comm_free(&thread_comms[i]);
    MPI_Op_free(&matrix_product);
    return finish();
}
