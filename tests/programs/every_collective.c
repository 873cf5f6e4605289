/* Any number of ranks. Every collective against its definition: in each form, with large counts,
 * in place, with derived types, and on an intercommunicator and a ring. */
#include "comms.h"

enum { MOST = 64, GAP = -7 };
enum Form { BLOCKING, STARTED, PERSISTENT };

/* The case at hand. `me` and `size` are of the local group, and `peers` of the remote one. */
static MPI_Comm comm;
static int me, size, peers, inter, side;
static enum Form form;
static int large, in_place, count, stride;
static MPI_Datatype type, spaced_int;

static void finish_request(MPI_Request *request) {
    if (form == PERSISTENT) MPI_Start(request);
    if (form != BLOCKING) MPI_Wait(request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) MPI_Request_free(request);
}

#define FORMS(blocking, started, persistent, ...)                                    \
    do {                                                                             \
        MPI_Request request;                                                         \
        if (form == BLOCKING) blocking(__VA_ARGS__, comm);                           \
        if (form == STARTED) started(__VA_ARGS__, comm, &request);                   \
        if (form == PERSISTENT) persistent(__VA_ARGS__, comm, MPI_INFO_NULL, &request); \
        finish_request(&request);                                                    \
    } while (0)
#define SMALL(Name, name, ...) if (!large) FORMS(MPI_##Name, MPI_I##name, MPI_##Name##_init, __VA_ARGS__)
#define LARGE(Name, name, ...) if (large) FORMS(MPI_##Name##_c, MPI_I##name##_c, MPI_##Name##_init_c, __VA_ARGS__)
#define EITHER(...) SMALL(__VA_ARGS__); LARGE(__VA_ARGS__)

/* Blocks of ints that are `stride` apart. Uneven ones lie in reverse order, with gaps. */
typedef struct {
    int *data, len, blocks;
    int counts[MOST], displs[MOST], bytes[MOST];
    MPI_Count counts_c[MOST];
    MPI_Aint displs_c[MOST], bytes_c[MOST];
    MPI_Datatype types[MOST];
} Buffer;

/* The length of an uneven block between two ranks is the same in both directions. */
static int uneven(int one, int other) { return (one + other) % 4 == 3 ? 0 : count + (one + other) % 4; }

/* Equal blocks if `owner` is negative. */
static Buffer make(int blocks, int owner) {
    Buffer buffer = {.blocks = blocks};
    for (int at = 0, block; at < blocks; at++) {
        block = owner < 0 ? at : blocks - 1 - at;
        buffer.counts_c[block] = buffer.counts[block] = owner < 0 ? count : uneven(owner, block);
        buffer.displs_c[block] = buffer.displs[block] = buffer.len;
        buffer.bytes_c[block] = buffer.bytes[block] = buffer.len * stride * sizeof(int);
        buffer.types[block] = type;
        buffer.len += buffer.counts[block] + (owner >= 0);
    }
    buffer.len = buffer.len * stride + 1;
    buffer.data = malloc(buffer.len * sizeof(int));
    for (int i = 0; i < buffer.len; i++) buffer.data[i] = GAP;
    return buffer;
}

static int *block_of(Buffer *buffer, int block) { return buffer->data + buffer->displs[block] * stride; }

/* What is sent by rank `from` of a side to rank `to`. */
static int seed(int from_side, int from, int to) { return 1000000 * from_side + 10000 * from + 100 * to; }
#define OURS(to) seed(side, me, to)
#define THEIRS(from, to) seed(side ^ inter, from, to)

static void put(Buffer *buffer, int block, int first) {
    for (int i = 0; i < buffer->counts[block]; i++) block_of(buffer, block)[i * stride] = first + i;
}

/* Checks a block, and makes it a gap again. */
#define TAKE(buffer, block, first, step)                                 \
    for (int i = 0; i < (buffer).counts[block]; i++) {                   \
        EQUAL(block_of(&(buffer), block)[i * stride], (first) + i * (step)); \
        block_of(&(buffer), block)[i * stride] = GAP;                    \
    }

/* Nothing but the blocks that were taken has been written. */
#define DONE(buffer)                                                         \
    do {                                                                     \
        for (int i = 0; i < (buffer).len; i++) EQUAL((buffer).data[i], GAP); \
        free((buffer).data);                                                 \
    } while (0)

#define SENT(buffer) (in_place ? MPI_IN_PLACE : (buffer).data)

/* On an intercommunicator the root is in side 0. */
static int is_root(int root) { return side == 0 && me == root; }
static int takes_part(void) { return !inter || side == 1; }
static int named(int root) { return takes_part() ? root : is_root(root) ? MPI_ROOT : MPI_PROC_NULL; }

static void broadcast(int root) {
    Buffer data = make(1, -1);
    if (is_root(root)) put(&data, 0, 5);
    EITHER(Bcast, bcast, data.data, count, type, named(root));
    if (is_root(root) || takes_part()) TAKE(data, 0, 5, 1);
    DONE(data);
}

static void gather(int root, int varies) {
    Buffer own = make(1, varies ? me : -1), all = make(peers, varies ? 0 : -1);
    int stays = in_place && is_root(root);
    put(stays ? &all : &own, stays ? me : 0, OURS(0));
    void *sent = stays ? MPI_IN_PLACE : takes_part() ? own.data + own.displs[0] : NULL;
    void *received = is_root(root) ? all.data : NULL;
    if (varies) {
        SMALL(Gatherv, gatherv, sent, own.counts[0], type, received, all.counts, all.displs, type, named(root));
        LARGE(Gatherv, gatherv, sent, own.counts[0], type, received, all.counts_c, all.displs_c, type, named(root));
    } else {
        EITHER(Gather, gather, sent, count, type, received, count, type, named(root));
    }
    for (int from = 0; from < peers && is_root(root); from++) TAKE(all, from, THEIRS(from, 0), 1);
    DONE(all);
    free(own.data);
}

static void scatter(int root, int varies) {
    Buffer own = make(1, varies ? me : -1), all = make(peers, varies ? 0 : -1);
    int stays = in_place && is_root(root);
    for (int to = 0; to < peers; to++) put(&all, to, seed(0, 0, to));
    void *sent = is_root(root) ? all.data : NULL, *received = stays ? MPI_IN_PLACE : own.data;
    if (varies) {
        SMALL(Scatterv, scatterv, sent, all.counts, all.displs, type, received, own.counts[0], type, named(root));
        LARGE(Scatterv, scatterv, sent, all.counts_c, all.displs_c, type, received, own.counts[0], type, named(root));
    } else {
        EITHER(Scatter, scatter, sent, count, type, received, count, type, named(root));
    }
    if (takes_part() && !stays) TAKE(own, 0, seed(0, 0, me), 1);
    DONE(own);
    free(all.data);
}

static void allgather(int varies) {
    Buffer own = make(1, varies ? me : -1), all = make(peers, varies ? 0 : -1);
    put(in_place ? &all : &own, in_place ? me : 0, OURS(0));
    if (varies) {
        SMALL(Allgatherv, allgatherv, SENT(own), own.counts[0], type, all.data, all.counts, all.displs, type);
        LARGE(Allgatherv, allgatherv, SENT(own), own.counts[0], type, all.data, all.counts_c, all.displs_c, type);
    } else {
        EITHER(Allgather, allgather, SENT(own), count, type, all.data, count, type);
    }
    for (int from = 0; from < peers; from++) TAKE(all, from, THEIRS(from, 0), 1);
    DONE(all);
    free(own.data);
}

/* `varies` is 1 for the v form and 2 for the w form. */
static void alltoall(int varies) {
    Buffer out = make(peers, varies ? me : -1), in = make(peers, varies ? me : -1);
    for (int to = 0; to < peers; to++) put(in_place ? &in : &out, to, OURS(to));
    if (varies == 2) {
        SMALL(Alltoallw, alltoallw, SENT(out), out.counts, out.bytes, out.types, in.data, in.counts, in.bytes, in.types);
        LARGE(Alltoallw, alltoallw, SENT(out), out.counts_c, out.bytes_c, out.types, in.data, in.counts_c, in.bytes_c, in.types);
    } else if (varies) {
        SMALL(Alltoallv, alltoallv, SENT(out), out.counts, out.displs, type, in.data, in.counts, in.displs, type);
        LARGE(Alltoallv, alltoallv, SENT(out), out.counts_c, out.displs_c, type, in.data, in.counts_c, in.displs_c, type);
    } else {
        EITHER(Alltoall, alltoall, SENT(out), count, type, in.data, count, type);
    }
    for (int from = 0; from < peers; from++) TAKE(in, from, THEIRS(from, me), 1);
    DONE(in);
    free(out.data);
}

/* The sum of the first elements of the first `ranks` peers. */
static int sum(int ranks) { return ranks ? THEIRS(ranks - 1, 0) + sum(ranks - 1) : 0; }

static void reduce(int root) {
    Buffer own = make(1, -1), result = make(1, -1);
    int stays = in_place && is_root(root);
    put(stays ? &result : &own, 0, OURS(0));
    void *sent = stays ? MPI_IN_PLACE : takes_part() ? own.data : NULL;
    /* A rank that only stands by need not know the type. */
    MPI_Datatype known = named(root) == MPI_PROC_NULL ? MPI_BYTE : type;
    EITHER(Reduce, reduce, sent, is_root(root) ? result.data : NULL, count, known, MPI_SUM, named(root));
    if (is_root(root)) TAKE(result, 0, sum(peers), peers);
    DONE(result);
    free(own.data);
}

/* 0 is Allreduce, 1 Scan and 2 Exscan. */
static void combine(int which) {
    Buffer own = make(1, -1), result = make(1, -1);
    int terms = which == 0 ? peers : which == 1 ? me + 1 : me;
    put(in_place ? &result : &own, 0, OURS(0));
    if (which == 0) { EITHER(Allreduce, allreduce, SENT(own), result.data, count, type, MPI_SUM); }
    if (which == 1) { EITHER(Scan, scan, SENT(own), result.data, count, type, MPI_SUM); }
    if (which == 2) { EITHER(Exscan, exscan, SENT(own), result.data, count, type, MPI_SUM); }
    if (terms) TAKE(result, 0, sum(terms), terms);
    if (!terms && in_place) TAKE(result, 0, OURS(0), 1);
    DONE(result);
    free(own.data);
}

/* Both sides of an intercommunicator must have vectors of one length. */
static void reduce_scatter(int varies) {
    int counts[MOST], each = count * (inter ? peers : 1), total = each * size, before = 0, usual = count;
    MPI_Count counts_c[MOST];
    for (int i = 0; i < size; i++) counts[i] = each;
    if (varies && size > 1) counts[size - 1] += counts[0], counts[0] = 0;
    for (int i = 0; i < size; i++) counts_c[i] = counts[i], before += i < me ? counts[i] : 0;
    count = total;
    Buffer own = make(1, -1), result = make(1, -1);
    count = usual;
    put(in_place ? &result : &own, 0, OURS(0));
    if (varies) {
        SMALL(Reduce_scatter, reduce_scatter, SENT(own), result.data, counts, type, MPI_SUM);
        LARGE(Reduce_scatter, reduce_scatter, SENT(own), result.data, counts_c, type, MPI_SUM);
    } else {
        EITHER(Reduce_scatter_block, reduce_scatter_block, SENT(own), result.data, each, type, MPI_SUM);
    }
    result.counts[0] = counts[me];
    TAKE(result, 0, sum(peers) + before * peers, peers);
    for (int i = 0; i < total && in_place; i++) result.data[i * stride] = GAP;
    DONE(result);
    free(own.data);
}

/* On a periodic ring. What goes to the lower neighbour arrives there in the upper block. */
static void neighbours(int which) {
    Buffer out = make(2, -1), in = make(2, -1);
    put(&out, 0, OURS(0));
    put(&out, 1, OURS(1));
    if (which == 0) { EITHER(Neighbor_allgather, neighbor_allgather, out.data, count, type, in.data, count, type); }
    if (which == 1) {
        SMALL(Neighbor_allgatherv, neighbor_allgatherv, out.data, count, type, in.data, in.counts, in.displs, type);
        LARGE(Neighbor_allgatherv, neighbor_allgatherv, out.data, count, type, in.data, in.counts_c, in.displs_c, type);
    }
    if (which == 2) { EITHER(Neighbor_alltoall, neighbor_alltoall, out.data, count, type, in.data, count, type); }
    if (which == 3) {
        SMALL(Neighbor_alltoallv, neighbor_alltoallv, out.data, out.counts, out.displs, type, in.data, in.counts, in.displs, type);
        LARGE(Neighbor_alltoallv, neighbor_alltoallv, out.data, out.counts_c, out.displs_c, type, in.data, in.counts_c, in.displs_c, type);
    }
    if (which == 4) {
        SMALL(Neighbor_alltoallw, neighbor_alltoallw, out.data, out.counts, out.bytes_c, out.types, in.data, in.counts, in.bytes_c, in.types);
        LARGE(Neighbor_alltoallw, neighbor_alltoallw, out.data, out.counts_c, out.bytes_c, out.types, in.data, in.counts_c, in.bytes_c, in.types);
    }
    TAKE(in, 0, THEIRS((me + size - 1) % size, which >= 2), 1);
    TAKE(in, 1, THEIRS((me + 1) % size, 0), 1);
    DONE(in);
    free(out.data);
}

static void set_stride(int spaced) { stride = spaced ? 2 : 1, type = spaced ? spaced_int : MPI_INT; }

static void one_case(int turn, int has_ring) {
    int root = turn % (inter && side == 1 ? peers : size);
    MPI_Request request;
    if (form == BLOCKING) MPI_Barrier(comm);
    if (form == STARTED) MPI_Ibarrier(comm, &request);
    if (form == PERSISTENT) MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
    finish_request(&request);

    /* Ranks may lay the same ints out differently, except in a reduction. */
    set_stride((turn / 2 + rank) % 3 == 0);
    broadcast(root);
    for (int varies = 0; varies < 2; varies++) gather(root, varies), scatter(root, varies), allgather(varies);
    for (int varies = 0; varies < 3; varies++) alltoall(varies);
    for (int which = 0; which < 5 && has_ring; which++) neighbours(which);
    set_stride(turn % 7 < 2);
    reduce(root);
    for (int which = 0; which < (inter ? 1 : 3); which++) combine(which);
    for (int varies = 0; varies < 2; varies++) reduce_scatter(varies);
}

/* The lengths of the three cycles have no common factor, so 30 turns meet every combination. */
static void cases(MPI_Comm which, int turns, int has_ring) {
    comm = which, me = rank_in(comm), peers = size = size_of(comm);
    MPI_Comm_test_inter(comm, &inter);
    if (inter) MPI_Comm_remote_size(comm, &peers);
    side = inter && rank % 3 == 1;
    for (int turn = 0; turn < turns; turn++) {
        const int counts[] = {1, 3, 0, 101, ranks > 8 ? 7 : turn == 4 && !slow ? 20011 : 2501};
        form = turn % 3, count = counts[turn % 5], in_place = !inter && turn % 2, large = turn / 4 % 2;
        CONTEXT("turn %d, inter %d", turn, inter);
        one_case(turn, has_ring);
    }
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    int turns = argc > 1 ? atoi(argv[1]) : slow ? 6 : 30, periodic = 1;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced_int);
    MPI_Type_commit(&spaced_int);

    MPI_Comm ring, half, between;
    MPI_Cart_create(WORLD, 1, &ranks, &periodic, 0, &ring);
    cases(ring, turns, 1);
    if (ranks > 1) {
        MPI_Comm_split(WORLD, rank % 3 == 1, rank, &half);
        MPI_Intercomm_create(half, 0, WORLD, rank % 3 != 1, 0, &between);
        cases(between, (turns + 1) / 2, 0);
    }
    return finish();
}
