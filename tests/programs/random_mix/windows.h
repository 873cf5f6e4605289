/* The life of a window. The first stage makes it, and the last checks and frees it. Between them, each odd
 * stage opens an epoch and issues its operations, and the next closes it.
 *
 * The ranks form a ring. In each epoch, a rank puts new data into one of its successor's two lanes, gets
 * back from the other what it put there before, and adds to the successor's sums. Under passive targets,
 * all ranks also contend for a counter at rank 0. */
#pragma once

#include <stddef.h>

#include "buffers.h"

enum { CREATED, ALLOCATED, DYNAMIC, FLAVOURS };
/* Those from LOCK_ALL on have a passive target. */
enum { FENCE, POST_AND_START, LOCK_ALL, EXCLUSIVE_LOCK, SYNCHRONIZATIONS };
enum { LANE = 1 << 17, SUMS = 40 };

typedef struct {
    long counter, sums[SUMS];
    unsigned char lanes[2][LANE];
} Exposed;

typedef struct {
    int flavour, synchronization, origin, target;
    MPI_Win win;
    Exposed *exposed;
    /* Where each rank's `exposed` is in the window. */
    MPI_Aint *bases;
    Buffer out, in;
    long addends[SUMS], last_ticket;
    MPI_Request requests[2];
} Window;

#define PLACE(window, rank, member) (rank), (window)->bases[rank] + offsetof(Exposed, member)

static int put_length(const Activity *activity, int epoch) {
    return epoch < 0 ? 0 : agreed_length(activity, epoch, options.longest < LANE ? options.longest : LANE);
}

static int put_seed(const Activity *activity, int origin, int epoch) { return activity->tag + 8 * origin + epoch; }

static MPI_Group group_of_one(MPI_Comm comm, int member) {
    MPI_Group all, one;
    MPI_Comm_group(comm, &all);
    MPI_Group_incl(all, 1, &member, &one);
    MPI_Group_free(&all);
    return one;
}

static void create_window(Activity *activity) {
    Window *window = activity->state;
    int size = activity->size, shift = size > 1 ? 1 + agreed(activity, "shift", 0, size - 1) : 0;
    window->flavour = agreed(activity, "flavour", 0, FLAVOURS);
    window->synchronization = agreed(activity, "synchronization", 0, SYNCHRONIZATIONS);
    window->target = (activity->rank + shift) % size, window->origin = (activity->rank + size - shift) % size;
    window->last_ticket = -1;
    for (int i = 0; i < SUMS; i++) window->addends[i] = i - activity->rank;

    MPI_Aint base = 0;
    if (window->flavour == ALLOCATED) {
        MPI_Win_allocate(sizeof(Exposed), 1, MPI_INFO_NULL, activity->comm, &window->exposed, &window->win);
    } else if (window->flavour == CREATED) {
        CHECK(window->exposed = malloc(sizeof(Exposed)));
        MPI_Win_create(window->exposed, sizeof(Exposed), 1, MPI_INFO_NULL, activity->comm, &window->win);
    } else {
        CHECK(window->exposed = malloc(sizeof(Exposed)));
        MPI_Win_create_dynamic(MPI_INFO_NULL, activity->comm, &window->win);
        MPI_Win_attach(window->win, window->exposed, sizeof(Exposed));
        MPI_Get_address(window->exposed, &base);
    }
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, activity->rank, 0, window->win);
    memset(window->exposed, 0, offsetof(Exposed, lanes));
    MPI_Win_unlock(activity->rank, window->win);
    CHECK(window->bases = malloc(size * sizeof base));
    MPI_Allgather(&base, 1, MPI_AINT, window->bases, 1, MPI_AINT, activity->comm);
}

static void issue_operations(Activity *activity, int epoch) {
    Window *window = activity->state;
    int target = window->target, len = put_length(activity, epoch), last_len = put_length(activity, epoch - 1);
    MPI_Aint lane = window->bases[target] + offsetof(Exposed, lanes) + epoch % 2 * LANE;
    MPI_Aint last_lane = lane + (epoch % 2 ? -LANE : LANE);
    window->out = filled_buffer(len, put_seed(activity, activity->rank, epoch));
    window->in = blank_buffer(last_len);
    window->requests[0] = window->requests[1] = MPI_REQUEST_NULL;
    if (window->synchronization >= LOCK_ALL && choose(2)) {
        MPI_Rput(TYPED(window->out), target, lane, len, MPI_BYTE, window->win, &window->requests[0]);
        MPI_Rget(TYPED(window->in), target, last_lane, last_len, MPI_BYTE, window->win, &window->requests[1]);
    } else {
        MPI_Put(TYPED(window->out), target, lane, len, MPI_BYTE, window->win);
        MPI_Get(TYPED(window->in), target, last_lane, last_len, MPI_BYTE, window->win);
    }
    free_type(&window->out), free_type(&window->in);
    MPI_Accumulate(window->addends, SUMS, MPI_LONG, PLACE(window, target, sums), SUMS, MPI_LONG, MPI_SUM, window->win);
}

static void check_get(Activity *activity, int epoch) {
    Window *window = activity->state;
    free_buffer(&window->out);
    check_and_free(&window->in, window->in.len, put_seed(activity, activity->rank, epoch - 1));
}

/* The origin's buffers are its own again before the epoch ends. */
static void complete_locally(Activity *activity, int epoch) {
    Window *window = activity->state;
    if (window->requests[0] != MPI_REQUEST_NULL) MPI_Waitall(2, window->requests, MPI_STATUSES_IGNORE);
    else if (choose(2)) MPI_Win_flush_local(window->target, window->win);
    else MPI_Win_flush_all(window->win);
    check_get(activity, epoch);
}

/* Adds one to the counter: atomically, or else by a get and a put that only the exclusive lock protects. */
static void take_ticket(Window *window) {
    long ticket, next = 1;
    if (window->synchronization == LOCK_ALL) {
        MPI_Fetch_and_op(&next, &ticket, MPI_LONG, PLACE(window, 0, counter), MPI_SUM, window->win);
        MPI_Win_flush(0, window->win);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        MPI_Get(&ticket, 1, MPI_LONG, PLACE(window, 0, counter), 1, MPI_LONG, window->win);
        MPI_Win_flush(0, window->win);
        next += ticket;
        MPI_Put(&next, 1, MPI_LONG, PLACE(window, 0, counter), 1, MPI_LONG, window->win);
        MPI_Win_unlock(0, window->win);
    }
    CHECK(ticket > window->last_ticket);
    window->last_ticket = ticket;
}

static void open_epoch(Activity *activity, int epoch) {
    Window *window = activity->state;
    if (window->synchronization == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
    } else if (window->synchronization == POST_AND_START) {
        MPI_Group origin = group_of_one(activity->comm, window->origin), target = group_of_one(activity->comm, window->target);
        MPI_Win_post(origin, 0, window->win), MPI_Win_start(target, 0, window->win);
        MPI_Group_free(&origin), MPI_Group_free(&target);
    } else if (window->synchronization == LOCK_ALL) {
        MPI_Win_lock_all(0, window->win);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, window->target, 0, window->win);
    }
    issue_operations(activity, epoch);
    /* Whoever holds an exclusive lock from one tick to the next could wait for a rank that needs it. */
    if (window->synchronization == EXCLUSIVE_LOCK) complete_locally(activity, epoch), MPI_Win_unlock(window->target, window->win);
}

static void close_epoch(Activity *activity, int epoch) {
    Window *window = activity->state;
    switch (window->synchronization) {
    case FENCE: MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win), check_get(activity, epoch); break;
    case POST_AND_START: MPI_Win_complete(window->win), check_get(activity, epoch), MPI_Win_wait(window->win); break;
    case LOCK_ALL: complete_locally(activity, epoch), take_ticket(window), MPI_Win_unlock_all(window->win); break;
    case EXCLUSIVE_LOCK: take_ticket(window);
    }
}

static void check_and_free_window(Activity *activity, int epochs) {
    Window *window = activity->state;
    const Exposed *exposed = window->exposed;
    int last = epochs - 1;
    MPI_Barrier(activity->comm);
    MPI_Win_lock(MPI_LOCK_SHARED, activity->rank, 0, window->win);
    EQUAL(first_wrong(exposed->lanes[last % 2], put_length(activity, last), put_seed(activity, window->origin, last)), -1);
    for (int i = 0; i < SUMS; i++) EQUAL(exposed->sums[i], epochs * (i - window->origin));
    EQUAL(exposed->counter, activity->rank == 0 && window->synchronization >= LOCK_ALL ? epochs * activity->size : 0);
    MPI_Win_unlock(activity->rank, window->win);
    if (window->flavour == DYNAMIC) MPI_Win_detach(window->win, exposed);
    MPI_Win_free(&window->win);
    if (window->flavour != ALLOCATED) free(window->exposed);
    free(window->bases);
}

static void use_window(Activity *activity) {
    int epoch = (activity->stage - 1) / 2;
    if (activity->stage == 0) create_window(activity);
    else if (is_last_stage(activity)) check_and_free_window(activity, epoch);
    else if (activity->stage % 2) open_epoch(activity, epoch);
    else close_epoch(activity, epoch);
}
