/* A collective that runs once or more, with new data each time: an even stage starts it, and the next
 * completes it. Any rank can work out every input, and so its own output. */
#pragma once

#include "activity.h"

/* Those before BARRIER are reductions. */
enum { REDUCE, ALLREDUCE, SCAN, EXSCAN, REDUCE_SCATTER, BARRIER, BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, ALLTOALLV, COLLECTIVES };
enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

static const uint32_t UNWRITTEN = GUARD * 0x01010101u;

typedef struct {
    int which, form, root, is_in_place;
    MPI_Op op;
    /* Each buffer has a block of `count` words for every rank, even if the collective uses only the first. */
    int count;
    uint32_t *in, *out;
    /* 2 if `type` leaves a gap after each word, and otherwise 1. */
    int spacing;
    MPI_Datatype type;
    int *send_counts, *receive_counts, *starts;
    MPI_Request request;
} Collective;

/* Does not commute. It takes a word as a 2 by 2 matrix of bytes. */
static MPI_Op matrix_product;

static uint32_t apply(MPI_Op op, uint32_t left, uint32_t right) {
    if (op == MPI_SUM) return left + right;
    if (op == MPI_MAX) return left > right ? left : right;
    uint32_t product = 0;
    for (int row = 0; row < 32; row += 16)
        for (int column = 0; column < 16; column += 8)
            product |= (((left >> row) * (right >> column) + (left >> (row + 8)) * (right >> (column + 16))) & 0xff) << (row + column);
    return product;
}

static void multiply_matrices(void *left, void *right, int *count, MPI_Datatype *type) {
    EQUAL(*type == MPI_UINT32_T, 1);
    for (int i = 0; i < *count; i++) ((uint32_t *)right)[i] = apply(matrix_product, ((uint32_t *)left)[i], ((uint32_t *)right)[i]);
}

/* As a matrix it has an odd determinant, so that no product loses a factor. */
static uint32_t input(const Activity *activity, int from, int index) {
    uint32_t bits = (index + 1u) * 2654435761u ^ (activity->tag * 64u + from) * 40503u ^ activity->stage / 2 * 0x5bd1e995u;
    return (bits | 0x01000001) & ~0x100u;
}

static uint32_t reduced(const Activity *activity, int contributors, int index) {
    const Collective *collective = activity->state;
    uint32_t result = input(activity, 0, index);
    for (int from = 1; from < contributors; from++) result = apply(collective->op, result, input(activity, from, index));
    return result;
}

static uint32_t output(const Activity *activity, int block, int index) {
    const Collective *collective = activity->state;
    int is_root = activity->rank == collective->root, own = activity->rank * collective->count + index;
    switch (collective->which) {
    case GATHER: return is_root ? input(activity, block, index) : UNWRITTEN;
    case ALLGATHER: return input(activity, block, index);
    case ALLTOALL: return input(activity, block, own);
    case ALLTOALLV: return index < collective->receive_counts[block] ? input(activity, block, own) : UNWRITTEN;
    }
    if (block > 0) return UNWRITTEN;
    switch (collective->which) {
    case REDUCE: return is_root ? reduced(activity, activity->size, index) : UNWRITTEN;
    case ALLREDUCE: return reduced(activity, activity->size, index);
    case SCAN: return reduced(activity, activity->rank + 1, index);
    case EXSCAN: return reduced(activity, activity->rank, index);
    case REDUCE_SCATTER: return reduced(activity, activity->size, own);
    case BCAST: return input(activity, collective->root, index);
    case SCATTER: return input(activity, collective->root, own);
    default: return UNWRITTEN;
    }
}

static void plan_collective(Activity *activity) {
    Collective *collective = activity->state;
    int size = activity->size, rank = activity->rank;
    collective->which = agreed(activity, "collective", 0, COLLECTIVES);
    collective->form = agreed(activity, "form", 0, FORMS);
    collective->root = agreed(activity, "root", 0, size);
    collective->op = (MPI_Op[]){MPI_SUM, MPI_MAX, matrix_product}[agreed(activity, "op", 0, 3)];
    collective->is_in_place = (collective->which == ALLREDUCE || collective->which == SCAN) && agreed(activity, "in place", 0, 2);
    int count = collective->count = agreed_length(activity, 0, options.longest) / sizeof(uint32_t);
    collective->spacing = collective->which > BARRIER && choose(4) == 0 ? 2 : 1;
    collective->type = MPI_UINT32_T;
    if (collective->spacing == 2) {
        MPI_Type_create_resized(MPI_UINT32_T, 0, 2 * sizeof(uint32_t), &collective->type);
        MPI_Type_commit(&collective->type);
    }
    collective->in = (uint32_t *)blank(size * count * sizeof(uint32_t));
    collective->out = (uint32_t *)blank(size * count * collective->spacing * sizeof(uint32_t));
    CHECK(collective->starts = malloc(3 * size * sizeof(int)));
    collective->send_counts = collective->starts + size, collective->receive_counts = collective->starts + 2 * size;
    for (int other = 0; other < size; other++) {
        collective->starts[other] = other * count;
        collective->send_counts[other] = agreed(activity, "count", rank * size + other, count + 1);
        collective->receive_counts[other] = agreed(activity, "count", other * size + rank, count + 1);
    }
    collective->request = MPI_REQUEST_NULL;
}

static void call_collective(Collective *collective, MPI_Comm comm) {
    const MPI_Datatype word = MPI_UINT32_T, type = collective->type;
    void *in = collective->is_in_place ? MPI_IN_PLACE : collective->in, *out = collective->out;
    int count = collective->count, root = collective->root, *starts = collective->starts;
    MPI_Op op = collective->op;
#define IN_ITS_FORM(which, blocking, nonblocking, ...)                                          \
    case which:                                                                                 \
        if (collective->form == BLOCKING) blocking(__VA_ARGS__, comm);                          \
        else if (collective->form == NONBLOCKING) nonblocking(__VA_ARGS__, comm, &collective->request); \
        else blocking##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &collective->request);           \
        return
    switch (collective->which) {
        IN_ITS_FORM(REDUCE, MPI_Reduce, MPI_Ireduce, in, out, count, word, op, root);
        IN_ITS_FORM(ALLREDUCE, MPI_Allreduce, MPI_Iallreduce, in, out, count, word, op);
        IN_ITS_FORM(SCAN, MPI_Scan, MPI_Iscan, in, out, count, word, op);
        IN_ITS_FORM(EXSCAN, MPI_Exscan, MPI_Iexscan, in, out, count, word, op);
        IN_ITS_FORM(REDUCE_SCATTER, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, in, out, count, word, op);
        IN_ITS_FORM(BCAST, MPI_Bcast, MPI_Ibcast, out, count, type, root);
        IN_ITS_FORM(GATHER, MPI_Gather, MPI_Igather, in, count, word, out, count, type, root);
        IN_ITS_FORM(SCATTER, MPI_Scatter, MPI_Iscatter, in, count, word, out, count, type, root);
        IN_ITS_FORM(ALLGATHER, MPI_Allgather, MPI_Iallgather, in, count, word, out, count, type);
        IN_ITS_FORM(ALLTOALL, MPI_Alltoall, MPI_Ialltoall, in, count, word, out, count, type);
        IN_ITS_FORM(ALLTOALLV, MPI_Alltoallv, MPI_Ialltoallv, in, collective->send_counts, starts, word, out,
                    collective->receive_counts, starts, type);
    }
#undef IN_ITS_FORM
    if (collective->form == BLOCKING) MPI_Barrier(comm);
    else if (collective->form == NONBLOCKING) MPI_Ibarrier(comm, &collective->request);
    else MPI_Barrier_init(comm, MPI_INFO_NULL, &collective->request);
}

static void start_collective(Activity *activity) {
    Collective *collective = activity->state;
    int words = activity->size * collective->count;
    for (int i = 0; i < words; i++) collective->in[i] = input(activity, activity->rank, i);
    if (collective->is_in_place || (collective->which == BCAST && activity->rank == collective->root))
        for (int i = 0; i < collective->count; i++) collective->out[i * collective->spacing] = collective->in[i];
    if (collective->request == MPI_REQUEST_NULL) call_collective(collective, activity->comm);
    if (collective->form == PERSISTENT) MPI_Start(&collective->request);
}

/* Leaves the output blank for the next run. */
static void complete_collective(Activity *activity) {
    Collective *collective = activity->state;
    MPI_Wait(&collective->request, MPI_STATUS_IGNORE);
    int is_defined = collective->which != EXSCAN || activity->rank > 0;
    uint32_t *word = collective->out;
    for (int block = 0; block < activity->size; block++) {
        for (int i = 0; i < collective->count; i++, *word = UNWRITTEN, word += collective->spacing)
            if (is_defined && *word != output(activity, block, i))
                FAIL("word %d of %d in block %d is wrong after collective %d in form %d", i, collective->count, block,
                     collective->which, collective->form);
    }
    unsigned char *out = (unsigned char *)collective->out;
    CHECK(untouched(out - MARGIN, (unsigned char *)word - out + 2 * MARGIN));
}

static void run_collective(Activity *activity) {
    Collective *collective = activity->state;
    if (activity->stage == 0) plan_collective(activity);
    activity->stage % 2 ? complete_collective(activity) : start_collective(activity);
    if (!is_last_stage(activity)) return;
    if (collective->form == PERSISTENT) MPI_Request_free(&collective->request);
    if (collective->spacing == 2) MPI_Type_free(&collective->type);
    release((unsigned char *)collective->in), release((unsigned char *)collective->out), free(collective->starts);
}
