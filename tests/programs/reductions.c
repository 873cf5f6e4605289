/* Any number of ranks. Operations, the bits of their results, and cases in which other libraries failed. */
#include <complex.h>

#include "comms.h"

#define ALLREDUCE(c_type, datatype, op, mine, due)                    \
    do {                                                              \
        c_type in = (mine), out;                                      \
        CONTEXT(#op " on " #datatype);                                \
        MPI_Allreduce(&in, &out, 1, datatype, op, WORLD);             \
        CHECK(out == (c_type)(due));                                  \
    } while (0)

#define LOCATED(c_type, datatype)                                                      \
    do {                                                                               \
        struct { c_type value; int index; } in[2] = {{rank / 2, rank}, {-rank, rank}}, out[2]; \
        MPI_Allreduce(in, out, 2, datatype, MPI_MAXLOC, WORLD);                        \
        CHECK(out[0].value == (ranks - 1) / 2 && out[0].index == (ranks - 1) / 2 * 2); \
        CHECK(out[1].value == 0 && out[1].index == 0);                                 \
        MPI_Allreduce(in, out, 2, datatype, MPI_MINLOC, WORLD);                        \
        CHECK(out[0].index == 0 && out[1].value == 1 - ranks && out[1].index == ranks - 1); \
    } while (0)

/* The kernels have tests of their own; these show that each handle leads to the right one. */
static void predefined(void) {
    int last = rank == ranks - 1;
    ALLREDUCE(long double, MPI_LONG_DOUBLE, MPI_SUM, 0.5L, 0.5L * ranks);
    ALLREDUCE(double complex, MPI_C_DOUBLE_COMPLEX, MPI_PROD, last ? 2 * I : 1, 2 * I);
    ALLREDUCE(signed char, MPI_SIGNED_CHAR, MPI_MIN, -rank, 1 - ranks);
    ALLREDUCE(unsigned short, MPI_UNSIGNED_SHORT, MPI_MAX, last ? 65535 : rank, 65535);
    ALLREDUCE(unsigned char, MPI_BYTE, MPI_BAND, last ? 6 : 7, 6);
    ALLREDUCE(long, MPI_LONG, MPI_BOR, last ? 5 : 4, 5);
    ALLREDUCE(unsigned, MPI_UNSIGNED, MPI_BXOR, 6, ranks % 2 * 6);
    ALLREDUCE(_Bool, MPI_C_BOOL, MPI_LAND, !last, 0);
    ALLREDUCE(_Bool, MPI_C_BOOL, MPI_LOR, last, 1);
    ALLREDUCE(int, MPI_INT, MPI_LXOR, 1, ranks % 2);
    LOCATED(short, MPI_SHORT_INT);
    LOCATED(double, MPI_DOUBLE_INT);
    LOCATED(long double, MPI_LONG_DOUBLE_INT);
}

/* A range of ranks. Joining two that are not neighbours in order spoils it. */
typedef struct { int first, gap, last; } Range;
static MPI_Datatype range_type;

static void join(void *left_ranges, void *right_ranges, int *len, MPI_Datatype *type) {
    Range *left = left_ranges, *right = right_ranges;
    CHECK(*type == range_type && rank_in(WORLD) == rank);
    for (int i = 0; i < *len; i++) right[i].first = left[i].last + 1 == right[i].first ? left[i].first : -99;
}

static void join_c(void *left, void *right, MPI_Count *len, MPI_Datatype *type) {
    int small = *len;
    join(left, right, &small, type);
}

static void ordered(int count, int large) {
    MPI_Op op;
    MPI_Request request;
    int commutes;
    large ? MPI_Op_create_c(join_c, 0, &op) : MPI_Op_create(join, 0, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK(!commutes);
    Range *in = calloc(count, sizeof *in), *out = calloc(count, sizeof *out);
    for (int i = 0; i < count; i++) in[i] = (Range){i + rank, 1, i + rank};

    MPI_Scan(in, out, count, range_type, op, WORLD);
    for (int i = 0; i < count; i++) CHECK(out[i].first == i && out[i].gap == 0 && out[i].last == i + rank);
    MPI_Reduce(in, out, count, range_type, op, ranks / 2, WORLD);
    for (int i = 0; i < count && rank == ranks / 2; i++) CHECK(out[i].first == i && out[i].last == i + ranks - 1);
    Range pair[] = {{1, 0, 2}, {3, 0, 4}};
    MPI_Reduce_local(pair, pair + 1, 1, range_type, op);
    CHECK(pair[1].first == 1 && pair[1].last == 4);

    /* Rank 0 must do its part from inside a receive, and with the operation freed. */
    MPI_Iallreduce(in, out, count, range_type, op, WORLD, &request);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);
    for (int from = 1; from < ranks && rank == 0; from++) RECV_PATTERN(1, from, 1);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (rank > 0) send_pattern(1, 0, 1);
    for (int i = 0; i < count; i++) CHECK(out[i].first == i && out[i].gap == 0 && out[i].last == i + ranks - 1);
    free(in), free(out);
}

/* A sum whose rounding depends on the order. Returns its first element. */
static double same_bits(int count) {
    double *sums = malloc(2 * count * sizeof *sums), first;
    for (int i = 0; i < count; i++) sums[i] = (rank % 2 ? -1e9 : 1e9) / (3 + rank / 2) + 1.0 / (rank + 7);
    MPI_Allreduce(MPI_IN_PLACE, sums, count, MPI_DOUBLE, MPI_SUM, WORLD);
    memcpy(sums + count, sums, count * sizeof *sums);
    MPI_Bcast(sums + count, count, MPI_DOUBLE, ranks - 1, WORLD);
    CHECK(memcmp(sums, sums + count, count * sizeof *sums) == 0);
    first = sums[0];
    free(sums);
    return first;
}

static void large_reduce_in_place_away_from_rank_0(void) {
    int count = slow ? 40000 : 300000, root = ranks - 1, *data = malloc(count * sizeof *data);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < count; i++) data[i] = i + round;
        MPI_Reduce(rank == root ? MPI_IN_PLACE : data, rank == root ? data : NULL, count, MPI_INT, MPI_SUM, root, WORLD);
        for (int i = 0; i < count; i++) EQUAL(data[i], (i + round) * (rank == root ? ranks : 1));
    }
    free(data);
}

static void in_place_on_fewer_elements_than_ranks(void) {
    for (int count = 1; count < ranks && count < 8; count++) {
        int data[8];
        MPI_Request request;
        for (int i = 0; i < count; i++) data[i] = rank + i;
        MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++) EQUAL(data[i], ranks * (ranks - 1) / 2 + i * ranks);
    }
}

/* Many at once on a freed communicator, and persistent ones that ranks start in different orders. */
static void crowd(void) {
    enum { MANY = 60 };
    MPI_Comm comm;
    MPI_Request requests[MANY];
    int in[MANY], out[MANY];
    MPI_Comm_dup(WORLD, &comm);
    for (int i = 0; i < 20; i++) MPI_Barrier(comm);
    for (int i = 0; i < MANY; i++) {
        in[i] = out[i] = i + rank;
        if (i % 3 == 0) MPI_Iallreduce(in + i, out + i, 1, MPI_INT, MPI_MAX, comm, requests + i);
        if (i % 3 == 1) MPI_Ibcast(out + i, 1, MPI_INT, ranks - 1, comm, requests + i);
        if (i % 3 == 2) MPI_Allreduce_init(in + i, out + i, 1, MPI_INT, MPI_MAX, comm, MPI_INFO_NULL, requests + i);
    }
    MPI_Comm_free(&comm);
    for (int round = 0; round < 3; round++) {
        for (int i = 2; i < MANY; i += 3) in[i] += round;
        for (int i = 2; i < MANY; i += 3) MPI_Start(requests + (rank % 2 ? i : MANY + 1 - i));
        MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < MANY; i++) EQUAL(out[i], in[i] - rank + ranks - 1);
    }
    for (int i = 2; i < MANY; i += 3) MPI_Request_free(requests + i);
}

static void mistakes(void) {
    int data[4] = {0}, other[4];
    MPI_Op sum = MPI_SUM;
    MPI_Request request;
    return_errors();
    FAILS(MPI_Allreduce(data, other, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP);
    FAILS(MPI_Allreduce(data, other, 1, MPI_INT, MPI_REPLACE, WORLD), MPI_ERR_OP);
    FAILS(MPI_Allreduce(data, other, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP);
    FAILS(MPI_Allreduce(data, data + 1, 2, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    MPI_Datatype gapped;
    MPI_Type_vector(2, 1, 2, MPI_INT, &gapped);
    MPI_Type_commit(&gapped);
    FAILS(MPI_Allreduce(data, data, 1, gapped, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    EQUAL(MPI_Allreduce(data, data + 1, 1, gapped, MPI_SUM, WORLD), MPI_SUCCESS);
    MPI_Type_free(&gapped);
    FAILS(MPI_Allreduce(data, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    FAILS(MPI_Alltoall(data, -1, MPI_INT, other, 1, MPI_INT, WORLD), MPI_ERR_COUNT);
    FAILS(MPI_Reduce(data, other, 1, MPI_INT, MPI_SUM, ranks, WORLD), MPI_ERR_ROOT);
    FAILS(MPI_Bcast(data, 1, MPI_INT, MPI_ROOT, WORLD), MPI_ERR_ROOT);
    FAILS(MPI_Neighbor_alltoall(data, 1, MPI_INT, other, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
    FAILS(MPI_Op_free(&sum), MPI_ERR_OP);
    /* The last rank has room for less than is sent. */
    int is_short = rank == ranks - 1 && rank > 0;
    data[3] = rank;
    MPI_Ibcast(data, is_short ? 3 : 4, MPI_INT, 0, WORLD, &request);
    FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), is_short ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    EQUAL(data[3], is_short ? rank : 0);
}

/* With the argument "bits", only prints the bits of sums of several lengths. */
static void add_by_size(void *left, void *right, int *count, MPI_Datatype *type) {
    int size;
    EQUAL(MPI_Type_size(*type, &size), MPI_SUCCESS);
    for (int i = 0; i < *count * size / (int)sizeof(int); i++) ((int *)right)[i] += ((int *)left)[i];
}

static void operation_asks_about_a_freed_type(void) {
    int in[2] = {1, 2}, out[2];
    MPI_Datatype pair;
    MPI_Op op;
    MPI_Request request;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Op_create(add_by_size, 1, &op);
    MPI_Allreduce_init(in, out, 1, pair, op, WORLD, MPI_INFO_NULL, &request);
    MPI_Type_free(&pair);
    MPI_Op_free(&op);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(out[0] == ranks && out[1] == 2 * ranks);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    int prints = argc > 1 && strcmp(argv[1], "bits") == 0;
    MPI_Type_vector(2, 1, 2, MPI_INT, &range_type);
    MPI_Type_commit(&range_type);
    /* The second time, the communicator has its shared memory. */
    for (int round = 0; round < 2; round++) {
        for (int count = 1; count < 100000; count *= 40) {
            double sum = same_bits(count);
            if (prints && rank == 0) printf("%a\n", sum);
        }
        if (prints) continue;
        in_place_on_fewer_elements_than_ranks();
        ordered(1, round);
        ordered(5003, round);
        predefined();
    }
    if (!prints) {
        large_reduce_in_place_away_from_rank_0();
        operation_asks_about_a_freed_type();
        crowd();
        mistakes();
    }
    return finish();
}
