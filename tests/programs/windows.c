/* Any number of ranks. Every operation on every kind of window, in every kind of epoch. */
#include "windows.h"

enum Sync { FENCE, ACTIVE, EXCLUSIVE, SHARED_LOCK, ALL, SYNCS };
static Window window;
static enum Sync sync_kind;
/* Each rank accesses the next, and is accessed by the one before. */
static int next, before;

static MPI_Group only(int member) {
    MPI_Group world = group_of(WORLD), group;
    MPI_Group_incl(world, 1, &member, &group);
    MPI_Group_free(&world);
    return group;
}

static void begin(void) {
    MPI_Barrier(WORLD);
    if (sync_kind == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win);
    if (sync_kind == ACTIVE) MPI_Win_post(only(before), 0, window.win), MPI_Win_start(only(next), 0, window.win);
    if (sync_kind == EXCLUSIVE) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window.win);
    if (sync_kind == SHARED_LOCK) MPI_Win_lock(MPI_LOCK_SHARED, next, MPI_MODE_NOCHECK, window.win);
    if (sync_kind == ALL) MPI_Win_lock_all(0, window.win);
}

/* An active-target epoch must complete the operations at the target with no help. */
static void end(void) {
    int is_over = 0;
    if (sync_kind == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    if (sync_kind == ACTIVE) MPI_Win_complete(window.win);
    if (sync_kind == ACTIVE && rank % 2) MPI_Win_wait(window.win);
    while (sync_kind == ACTIVE && rank % 2 == 0 && !is_over) MPI_Win_test(window.win, &is_over);
    if (sync_kind == EXCLUSIVE || sync_kind == SHARED_LOCK) MPI_Win_unlock(next, window.win);
    if (sync_kind == ALL) MPI_Win_unlock_all(window.win);
    if (sync_kind > ACTIVE) MPI_Barrier(WORLD);
}

static MPI_Datatype spaced(int count, int stride) {
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, MPI_LONG, &type);
    MPI_Type_commit(&type);
    return type;
}

/* `count` longs, `here` apart at the origin and `there` apart at the target, from the second on. */
static void transfers(int count, int here, int there) {
    CONTEXT("kind %d, sync %d, %d longs, strides %d and %d", window.kind, sync_kind, count, here, there);
    MPI_Datatype local = spaced(count, here), remote = spaced(count, there);
    long *out = calloc(count * here + 1, sizeof *out), *in = calloc(count * here + 1, sizeof *in);
    MPI_Request request;
    int by_request = sync_kind == ALL;
    for (int i = 0; i < count; i++) out[i * here] = 100000 * rank + i + 1;
#define TARGET AT(window, next, 1), 1, remote, window.win
#define EXPECT(data, len, stride, first, times, owner)                                              \
    for (int i = 0, at; i < (len); i++) {                                                           \
        at = i - (first);                                                                           \
        EQUAL((data)[i], at >= 0 && at % (stride) == 0 && at < count * (stride) ? (times) * (100000 * (owner) + at / (stride) + 1) : 0); \
    }

    begin();
    by_request ? MPI_Rput(out, 1, local, TARGET, &request) : MPI_Put(out, 1, local, TARGET);
    if (by_request) MPI_Wait(&request, MPI_STATUS_IGNORE);
    end();
    EXPECT(window.data, count * there + 3, there, 1, 1, before);

    begin();
    by_request ? MPI_Rget_c(in, 1, local, TARGET, &request) : MPI_Get(in, 1, local, TARGET);
    if (by_request) MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (by_request) EXPECT(in, count * here + 1, here, 0, 1, rank);
    end();
    EXPECT(in, count * here + 1, here, 0, 1, rank);

    /* Accumulates from one origin take effect in order. */
    begin();
    MPI_Accumulate(out, 1, local, AT(window, next, 1), 1, remote, MPI_SUM, window.win);
    MPI_Accumulate(out, 1, local, AT(window, next, 1), 1, remote, MPI_REPLACE, window.win);
    MPI_Accumulate_c(out, 1, local, AT(window, next, 1), 1, remote, MPI_SUM, window.win);
    MPI_Get_accumulate(out, 1, local, in, 1, local, AT(window, next, 1), 1, remote, MPI_SUM, window.win);
    if (sync_kind > ACTIVE) MPI_Win_flush_local(next, window.win);
    if (sync_kind > ACTIVE) EXPECT(in, count * here + 1, here, 0, 2, rank);
    if (by_request) MPI_Raccumulate(out, 1, local, AT(window, next, 1), 1, remote, MPI_MAX, window.win, &request);
    if (by_request) MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (by_request) MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, in, 1, local, AT(window, next, 1), 1, remote, MPI_NO_OP, window.win, &request);
    if (by_request) MPI_Wait(&request, MPI_STATUS_IGNORE);
    end();
    EXPECT(in, count * here + 1, here, 0, by_request ? 3 : 2, rank);
    EXPECT(window.data, count * there + 3, there, 1, 3, before);

    memset(window.data, 0, (count * there + 3) * sizeof(long));
    MPI_Type_free(&local), MPI_Type_free(&remote);
    free(out), free(in);
}

static void single_elements(void) {
    const long big = 0x123456789abcdefL, same_low_half = big + (1L << 40), one = 1, zero = 0;
    long old[4], got;
    struct { double value; int index; } pairs[2] = {{1.5, rank}, {-1, rank}}, *theirs = (void *)(window.data + 4);
    begin();
    MPI_Compare_and_swap(&big, &zero, old, MPI_LONG, AT(window, next, 0), window.win);
    MPI_Compare_and_swap(&one, &same_low_half, old + 1, MPI_INT64_T, AT(window, next, 0), window.win);
    MPI_Fetch_and_op(&one, old + 2, MPI_LONG, AT(window, next, 0), MPI_SUM, window.win);
    MPI_Fetch_and_op(NULL, old + 3, MPI_LONG, AT(window, next, 0), MPI_NO_OP, window.win);
    MPI_Put(&big, 1, MPI_LONG, AT(window, next, LONGS - 1), 1, MPI_LONG, window.win);
    MPI_Get(&got, 1, MPI_LONG, AT(window, next, 2), 1, MPI_LONG, window.win);
    MPI_Accumulate(pairs, 2, MPI_DOUBLE_INT, AT(window, next, 4), 2, MPI_DOUBLE_INT, MPI_MAXLOC, window.win);
    MPI_Put(&big, 1, MPI_LONG, MPI_PROC_NULL, 0, 1, MPI_LONG, window.win);
    end();
    CHECK(old[0] == 0 && old[1] == big && old[2] == big && old[3] == big + 1 && got == 0);
    CHECK(window.data[0] == big + 1 && window.data[LONGS - 1] == big);
    CHECK(theirs[0].value == 1.5 && theirs[0].index == before && theirs[1].value == 0);
    memset(window.data, 0, LONGS * sizeof(long));
}

static void mistakes(void) {
    long data[2] = {5, 5};
    MPI_Win win = window.win;
    MPI_Request request;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
#define PUT(index, count) MPI_Put(data, count, MPI_LONG, AT(window, next, index), count, MPI_LONG, win)
    FAILS(PUT(0, 1), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_unlock(next, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_flush(next, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_lock(0, next, 0, win), MPI_ERR_LOCKTYPE);
    FAILS(MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, win), MPI_ERR_RANK);
    FAILS(MPI_Win_fence(MPI_MODE_NOCHECK, win), MPI_ERR_ASSERT);
    if (window.kind != DYNAMIC) FAILS(MPI_Win_attach(win, data, 8), MPI_ERR_RMA_FLAVOR);
    if (window.kind == DYNAMIC) FAILS(MPI_Win_attach(win, window.data + 5, 8), MPI_ERR_RMA_ATTACH);

    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    FAILS(PUT(LONGS - 1, 2), MPI_ERR_RMA_RANGE);
    FAILS(PUT(-1, 2), MPI_ERR_RMA_RANGE);
    FAILS(MPI_Get(data, 1, MPI_LONG, next, INTPTR_MAX, 1, MPI_LONG, win), MPI_ERR_RMA_RANGE);
    FAILS(MPI_Accumulate(data, 2, MPI_LONG, AT(window, next, LONGS - 2), 1, spaced(2, 2), MPI_SUM, win), MPI_ERR_RMA_RANGE);
    FAILS(MPI_Accumulate(data, 1, MPI_DOUBLE, AT(window, next, 0), 1, MPI_LONG, MPI_SUM, win), MPI_ERR_TYPE);
    FAILS(MPI_Accumulate(data, 1, MPI_LONG, AT(window, next, 0), 1, MPI_LONG, MPI_NO_OP, win), MPI_ERR_OP);
    /* With no elements, the types need suit neither the operation nor each other. */
    EQUAL(MPI_Accumulate(data, 0, MPI_DOUBLE, AT(window, next, 0), 0, MPI_BYTE, MPI_SUM, win), MPI_SUCCESS);
    EQUAL(MPI_Get_accumulate(data, 0, MPI_INT, data, 0, MPI_BYTE, MPI_PROC_NULL, 0, 0, MPI_INT, MPI_SUM, win), MPI_SUCCESS);
    FAILS(MPI_Accumulate(data, 1, MPI_LONG, AT(window, next, 0), 0, MPI_LONG, MPI_SUM, win), MPI_ERR_TYPE);
    FAILS(MPI_Put(data, 2, MPI_LONG, AT(window, next, 0), 1, MPI_LONG, win), MPI_ERR_TYPE);
    if (ranks > 1) FAILS(MPI_Put(data, 1, MPI_LONG, AT(window, rank, 0), 1, MPI_LONG, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    EQUAL(MPI_Win_unlock(next, win), MPI_SUCCESS);

    MPI_Win_fence(0, win);
    FAILS(MPI_Rget(data, 1, MPI_LONG, AT(window, next, 0), 1, MPI_LONG, win, &request), MPI_ERR_RMA_SYNC);
    if (window.kind == DYNAMIC) {
        MPI_Win_detach(win, window.data);
        MPI_Win_fence(0, win);
        FAILS(PUT(999, 2), MPI_ERR_RMA_RANGE);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    FAILS(PUT(1000, 1), MPI_ERR_RMA_SYNC);
    for (int i = 0; i < LONGS; i++) EQUAL(window.data[i], 0);
    CHECK(data[0] == 5);
}

static int deletions;
static int count_deletion(MPI_Win win, int key, void *value, void *state) {
    CHECK(win == window.win && key > 0 && value == state);
    return deletions++, MPI_SUCCESS;
}

static void properties(void) {
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED};
    int *number, found, key, len = 64;
    MPI_Aint *size;
    void *base;
    char text[MPI_MAX_OBJECT_NAME];
    MPI_Info info;
    MPI_Win_get_attr(window.win, MPI_WIN_CREATE_FLAVOR, &number, &found);
    EQUAL(*number, flavors[window.kind]);
    MPI_Win_get_attr(window.win, MPI_WIN_DISP_UNIT, &number, &found);
    EQUAL(*number * window.step, sizeof(long));
    MPI_Win_get_attr(window.win, MPI_WIN_SIZE, &size, &found);
    MPI_Win_get_attr(window.win, MPI_WIN_BASE, &base, &found);
    CHECK(window.kind == DYNAMIC ? !*size && !base : *size == LONGS * sizeof(long) && base == window.data);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, &window);
    MPI_Win_set_attr(window.win, key, &window);
    MPI_Win_free_keyval(&key);

    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Win_set_info(window.win, info);
    MPI_Win_get_info(window.win, &info);
    MPI_Info_get_string(info, "accumulate_ordering", &len, text, &found);
    CHECK(found && strcmp(text, "none") == 0);
    MPI_Win_set_name(window.win, "halo");
    MPI_Win_get_name(window.win, text, &len);
    CHECK(strcmp(text, "halo") == 0);
}

/* Rank 0 has nothing, and the others' parts lie end to end. */
static void shared_segments(void) {
    MPI_Comm node;
    MPI_Win win;
    MPI_Aint size;
    int *mine, *first, unit;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int me = rank_in(node), has_part = me > 0 || size_of(node) == 1, empty = size_of(node) > 1;
    MPI_Win_allocate_shared(has_part * 3 * sizeof(int), sizeof(int), MPI_INFO_NULL, node, &mine, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &first);
    CHECK(size == 3 * sizeof(int) && unit == sizeof(int) && (!has_part || mine == first + 3 * (me - empty)));
    if (has_part) mine[2] = me + 10;
    MPI_Win_fence(0, win);
    for (int other = empty; other < size_of(node); other++) EQUAL(first[3 * (other - empty) + 2], other + 10);
    MPI_Win_free(&win);

    /* Where the parts lie apart, an empty one has no address. */
    MPI_Info apart;
    MPI_Info_create(&apart);
    MPI_Info_set(apart, "alloc_shared_noncontig", "true");
    MPI_Win_allocate_shared(me * sizeof(int), sizeof(int), apart, node, &mine, &win);
    MPI_Info_free(&apart);
    MPI_Win_shared_query(win, 0, &size, &unit, &first);
    CHECK(size == 0 && first == NULL);
    MPI_Win_free(&win);

    /* MPI_PROC_NULL names the same rank everywhere, even where that rank's part is out of reach. */
    int own[2];
    MPI_Win_create(own, (me ? 2 : 1) * sizeof(int), sizeof(int), MPI_INFO_NULL, node, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &first);
    CHECK(size == 0 || size == sizeof(int));
    MPI_Win_free(&win);
}

/* On the stack; and more than the machine has, at one rank only. */
static void unusual_memory(void) {
    int on_stack = -1;
    void *base;
    MPI_Win win;
    MPI_Win_create(&on_stack, sizeof on_stack, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    EQUAL(on_stack, before);
    MPI_Win_free(&win);
    return_errors();
    FAILS(MPI_Win_allocate(rank == 0 ? 1L << 50 : 8, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_NO_MEM);
    FAILS(MPI_Win_create(&on_stack, -1, 1, MPI_INFO_NULL, WORLD, &win), MPI_ERR_SIZE);
    FAILS(MPI_Win_create(&on_stack, 4, 0, MPI_INFO_NULL, WORLD, &win), MPI_ERR_DISP);
    FAILS(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
}

/* Small windows reuse the memory of freed ones, and must still begin zeroed, unlocked and apart. */
static void reused_memory(void) {
    struct { MPI_Win win; unsigned char *data; int len; } live[3] = {0};
    for (int turn = 0; turn < (slow ? 9 : 90) + COUNT(live); turn++) {
        typeof(*live) *it = live + turn % COUNT(live);
        if (it->len) {
            EQUAL(first_wrong(it->data, it->len, it->len), -1);
            MPI_Win_free(&it->win);
        }
        if (turn >= (slow ? 9 : 90)) continue;
        it->len = 1 + turn * turn * 37 % 50000;
        MPI_Win_allocate(it->len, 1, MPI_INFO_NULL, WORLD, &it->data, &it->win);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, it->win);
        for (int i = 0; i < it->len; i++) EQUAL(it->data[i], 0);
        fill(it->data, it->len, it->len);
        MPI_Win_unlock(rank, it->win);
    }
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    next = (rank + 1) % ranks, before = (rank + ranks - 1) % ranks;
    EACH_KIND(kind) {
        window = open_window(kind);
        for (sync_kind = 0; sync_kind < SYNCS; sync_kind++) {
            single_elements();
            if (slow && (sync_kind + kind) % 3) continue;
            transfers(0, 1, 1), transfers(3, 2, 3), transfers(slow ? 150 : 3001, 1, 2);
            transfers(slow ? 5001 : 20001, 2, 1), transfers(slow ? 9001 : 45001, 1, 1);
        }
        properties();
        mistakes();
        close_window(&window);
        EQUAL(deletions, kind + 1);
    }
    if (!getenv("SUITE_NO_SM")) shared_segments();
    reused_memory();
    unusual_memory();
    return finish();
}
