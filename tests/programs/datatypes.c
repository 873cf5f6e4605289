/* Two ranks. Every constructor, sent as one type and received as another.
 *
 * Each shape is a type of ints, with the list of the cells that the standard says it covers. */
#include "check.h"
#include <stddef.h>

typedef struct {
    const char *name;
    MPI_Datatype type;
    /* In ints. */
    int extent, cells[6];
} Shape;

enum { CELLS = 6, I = sizeof(int) };
static Shape shapes[40];
static int shape_count;
static MPI_Datatype made;

static void add(Shape shape) {
    MPI_Aint lower, extent;
    int size, least = shape.cells[0], most = least;
    CONTEXT("%s", shape.name);
    shape.type = made;
    MPI_Type_commit(&shape.type);
    MPI_Type_size(shape.type, &size);
    EQUAL(size, CELLS * I);
    MPI_Type_get_extent(shape.type, &lower, &extent);
    EQUAL(extent, shape.extent * I);
    for (int i = 0; i < CELLS; i++) {
        least = shape.cells[i] < least ? shape.cells[i] : least;
        most = shape.cells[i] > most ? shape.cells[i] : most;
    }
    MPI_Type_get_true_extent(shape.type, &lower, &extent);
    EQUAL(lower, least * I);
    EQUAL(extent, (most + 1 - least) * I);
    shapes[shape_count++] = shape;
}

#define SHAPE(call, extent, ...) (call, add((Shape){#call, MPI_DATATYPE_NULL, extent, {__VA_ARGS__}}))
#define INTS(...) ((int[]){__VA_ARGS__})

/* The constructors, with `end` after their names, `N` for their counts and `A` for their bytes. */
#define CONSTRUCT(end, N, A)                                                                       \
    SHAPE(MPI_Type_contiguous##end(6, MPI_INT, &made), 6, 0, 1, 2, 3, 4, 5);                       \
    SHAPE(MPI_Type_vector##end(3, 2, 3, MPI_INT, &made), 8, 0, 1, 3, 4, 6, 7);                     \
    SHAPE(MPI_Type_create_hvector##end(2, 3, -4 * I, MPI_INT, &made), 7, 0, 1, 2, -4, -3, -2);     \
    SHAPE(MPI_Type_indexed##end(4, (N[]){1, 0, 3, 2}, (N[]){8, 20, 0, 5}, MPI_INT, &made), 9,      \
          8, 0, 1, 2, 5, 6);                                                                       \
    SHAPE(MPI_Type_create_hindexed##end(2, (N[]){4, 2}, (A[]){I, 7 * I}, MPI_INT, &made), 8,       \
          1, 2, 3, 4, 7, 8);                                                                       \
    SHAPE(MPI_Type_create_indexed_block##end(3, 2, (N[]){4, 0, 7}, MPI_INT, &made), 9,             \
          4, 5, 0, 1, 7, 8);                                                                       \
    SHAPE(MPI_Type_create_hindexed_block##end(2, 3, (A[]){3 * I, 0}, MPI_INT, &made), 6,           \
          3, 4, 5, 0, 1, 2);                                                                       \
    SHAPE(MPI_Type_create_struct##end(2, (N[]){2, 2}, (A[]){0, 3 * I},                             \
                                      (MPI_Datatype[]){MPI_INT, gapped}, &made),                   \
          9, 0, 1, 3, 5, 6, 8);                                                                    \
    SHAPE(MPI_Type_create_subarray##end(2, (N[]){3, 4}, (N[]){2, 3}, (N[]){1, 1}, MPI_ORDER_C,     \
                                        MPI_INT, &made),                                           \
          12, 5, 6, 7, 9, 10, 11);                                                                 \
    SHAPE(MPI_Type_create_subarray##end(2, (N[]){3, 4}, (N[]){2, 3}, (N[]){1, 0},                  \
                                        MPI_ORDER_FORTRAN, MPI_INT, &made),                        \
          12, 1, 2, 4, 5, 7, 8);                                                                   \
    SHAPE(MPI_Type_create_darray##end(4, 2, 2, (N[]){4, 5},                                        \
                                      INTS(MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC),           \
                                      INTS(MPI_DISTRIBUTE_DFLT_DARG, 2), INTS(2, 2), MPI_ORDER_C,  \
                                      MPI_INT, &made),                                             \
          20, 10, 11, 14, 15, 16, 19);                                                             \
    SHAPE(MPI_Type_create_resized##end(shapes[1].type, -I, 10 * I, &made), 10, 0, 1, 3, 4, 6, 7);

static void construct(void) {
    MPI_Datatype gapped;
    MPI_Type_vector(2, 1, 2, MPI_INT, &gapped);
    CONSTRUCT(, int, MPI_Aint)
    CONSTRUCT(_c, MPI_Count, MPI_Count)
    SHAPE(MPI_Type_dup(shapes[3].type, &made), 9, 8, 0, 1, 2, 5, 6);
    /* Types that were built from it live on. */
    MPI_Type_free(&gapped);
    CHECK(gapped == MPI_DATATYPE_NULL);
}

/* Both types are freed while the message is in flight. */
static void transfer(const Shape *from, const Shape *to, int count) {
    CONTEXT("%d of %.70s into %.70s", count, from->name, to->name);
    const Shape *mine = rank == 0 ? from : to;
    size_t len = (size_t)count * mine->extent * I;
    unsigned char *memory = blank(len), *expected = blank(len);
    for (int i = 0; i < count * CELLS; i++)
        ((int *)expected)[i / CELLS * mine->extent + mine->cells[i % CELLS]] = i;
    if (rank == 0) memcpy(memory - MARGIN, expected - MARGIN, len + 2 * MARGIN);

    MPI_Datatype type;
    MPI_Request request;
    MPI_Status status;
    MPI_Type_dup(mine->type, &type);
    if (rank == 0) MPI_Isend(memory, count, type, 1, 0, WORLD, &request);
    else MPI_Irecv(memory, count, type, 0, 0, WORLD, &request);
    MPI_Type_free(&type);
    MPI_Wait(&request, &status);
    CHECK(memcmp(memory - MARGIN, expected - MARGIN, len + 2 * MARGIN) == 0);
    if (rank == 1) {
        int received;
        MPI_Get_count(&status, mine->type, &received);
        EQUAL(received, count);
    }
    release(memory);
    release(expected);
}

/* A message may end in the middle of an element. */
static void partial(void) {
    int values[] = {0, 1, 2, 3, 4, 5, 6, 7, 8}, into[16] = {0}, count;
    MPI_Count wide;
    MPI_Status status;
    MPI_Sendrecv(values, 9, MPI_INT, peer, 0, into, 2, shapes[1].type, peer, 0, WORLD, &status);
    CHECK(!memcmp(into, (int[16]){0, 1, 0, 2, 3, 0, 4, 5, 6, 7, 0, 8}, sizeof into));
    MPI_Get_count(&status, shapes[1].type, &count);
    EQUAL(count, MPI_UNDEFINED);
    MPI_Get_elements(&status, shapes[1].type, &count);
    EQUAL(count, 9);
    MPI_Get_elements_c(&status, shapes[1].type, &wide);
    EQUAL(wide, 9);

    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    MPI_Get_count(&status, empty, &count);
    EQUAL(count, MPI_UNDEFINED);
    MPI_Sendrecv(NULL, 5, empty, peer, 0, into, 5, empty, peer, 0, WORLD, &status);
    MPI_Get_count(&status, empty, &count);
    EQUAL(count, 0);
    MPI_Type_free(&empty);
}

/* Scattered variables, sent from MPI_BOTTOM and received as a padded structure, and back. */
static void absolute(void) {
    struct Record { char letter; double numbers[2]; short small; } record = {0};
    static double numbers[2] = {1.5, -2.25};
    char letter = 'x';
    short *small = malloc(sizeof *small);
    *small = 77;
    MPI_Datatype members[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, scattered, padded;
    MPI_Aint places[3], base, lower, extent;
    MPI_Status status;
    int count;
    MPI_Get_address(&letter, &places[0]);
    MPI_Get_address(numbers, &places[1]);
    MPI_Get_address(small, &places[2]);
    MPI_Type_create_struct(3, INTS(1, 2, 1), places, members, &scattered);

    MPI_Get_address(&record, &base);
    MPI_Get_address(&record.small, &places[2]);
    EQUAL(MPI_Aint_add(base, offsetof(struct Record, small)), places[2]);
    MPI_Aint offsets[] = {0, offsetof(struct Record, numbers), MPI_Aint_diff(places[2], base)};
    MPI_Type_create_struct(3, INTS(1, 2, 1), offsets, members, &padded);
    MPI_Type_get_extent(padded, &lower, &extent);
    EQUAL(extent, sizeof record);
    MPI_Type_commit(&scattered);
    MPI_Type_commit(&padded);

    MPI_Sendrecv(MPI_BOTTOM, 1, scattered, peer, 0, &record, 1, padded, peer, 0, WORLD, &status);
    CHECK(record.letter == 'x' && record.numbers[0] == 1.5 && record.numbers[1] == -2.25);
    EQUAL(record.small, 77);
    MPI_Get_elements(&status, padded, &count);
    EQUAL(count, 4);
    record = (struct Record){'y', {3, 4}, rank};
    MPI_Sendrecv(&record, 1, padded, peer, 0, MPI_BOTTOM, 1, scattered, peer, 0, WORLD, &status);
    CHECK(letter == 'y' && numbers[0] == 3 && numbers[1] == 4 && *small == peer);
    MPI_Type_free(&scattered);
    MPI_Type_free(&padded);
    free(small);
}

/* An explicit extent is never rounded up for alignment. */
static void resized_extent_sticks(void) {
    MPI_Datatype six, wrapped;
    MPI_Count lower, extent;
    MPI_Type_create_resized(MPI_INT, 0, 6, &six);
    MPI_Type_contiguous(1, six, &wrapped);
    MPI_Type_get_extent_c(wrapped, &lower, &extent);
    CHECK(lower == 0 && extent == 6);
    MPI_Type_commit(&wrapped);
    char into[] = "............";
    MPI_Sendrecv("abcdefgh", 2, MPI_INT, peer, 0, into, 2, wrapped, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(!strcmp(into, "abcd..efgh.."));
    MPI_Type_free(&six);
    MPI_Type_free(&wrapped);
}

static void predefined(void) {
#define PLAIN(handle, type) {#handle, handle, sizeof(type), sizeof(type)}
#define PAIR(handle, type) {#handle, handle, sizeof(type) + I, sizeof(struct { type a; int b; })}
    struct { const char *name; MPI_Datatype type; int size, extent; } types[] = {
        PLAIN(MPI_CHAR, char), PLAIN(MPI_UNSIGNED_SHORT, short), PLAIN(MPI_UNSIGNED, int),
        PLAIN(MPI_LONG, long), PLAIN(MPI_LONG_LONG, long long), PLAIN(MPI_FLOAT, float),
        PLAIN(MPI_DOUBLE, double), PLAIN(MPI_LONG_DOUBLE, long double), PLAIN(MPI_WCHAR, wchar_t),
        PLAIN(MPI_C_BOOL, _Bool), PLAIN(MPI_INT8_T, int8_t), PLAIN(MPI_UINT16_T, uint16_t),
        PLAIN(MPI_INT32_T, int32_t), PLAIN(MPI_UINT64_T, uint64_t), PLAIN(MPI_AINT, MPI_Aint),
        PLAIN(MPI_COUNT, MPI_Count), PLAIN(MPI_OFFSET, MPI_Offset), PLAIN(MPI_PACKED, char),
        PLAIN(MPI_C_FLOAT_COMPLEX, float _Complex), PLAIN(MPI_C_DOUBLE_COMPLEX, double _Complex),
        PLAIN(MPI_C_LONG_DOUBLE_COMPLEX, long double _Complex), PAIR(MPI_2INT, int),
        PAIR(MPI_SHORT_INT, short), PAIR(MPI_FLOAT_INT, float), PAIR(MPI_LONG_INT, long),
        PAIR(MPI_DOUBLE_INT, double), PAIR(MPI_LONG_DOUBLE_INT, long double),
    };
    for (int i = 0; i < COUNT(types); i++) {
        CONTEXT("%s", types[i].name);
        int len = 3 * types[i].extent, moved = 0;
        unsigned char *out = filled(len, i), *in = blank(len);
        MPI_Status status;
        MPI_Sendrecv(out, 3, types[i].type, peer, 0, in, 3, types[i].type, peer, 0, WORLD, &status);
        for (int j = 0; j < len; j++) moved += in[j] == out[j];
        EQUAL(moved, 3 * types[i].size);
        STATUS(status, peer, 0, moved);
        release(out);
        release(in);
    }
}

static int size_of_type(MPI_Datatype type) {
    int size;
    MPI_Type_size(type, &size);
    return size;
}

static void found_by_description(void) {
    MPI_Datatype type;
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK(type == MPI_COMPLEX16);
    MPI_Type_create_f90_integer(10, &type);
    EQUAL(size_of_type(type), 8);
    MPI_Type_create_f90_real(6, MPI_UNDEFINED, &type);
    EQUAL(size_of_type(type), 4);
    MPI_Type_create_f90_complex(6, 38, &type);
    EQUAL(size_of_type(type), 16);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
    CHECK(type == MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_FLOAT, &type);
    CHECK(type == MPI_DATATYPE_NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EQUAL(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);
    EQUAL(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    construct();
    for (int from = 0; from < shape_count; from++) {
        for (int to = 0; to < shape_count; to++) {
            int paired = to == (from + 5) % shape_count;
            transfer(&shapes[from], &shapes[to], 1 + (from + to) % 3);
            if (paired || !slow) transfer(&shapes[from], &shapes[to], 450);
            if (paired || (!slow && (from == 0 || to == 0)))
                transfer(&shapes[from], &shapes[to], slow ? 2001 : 20001);
        }
    }
    settle();
    partial();
    absolute();
    resized_extent_sticks();
    predefined();
    found_by_description();
    return finish();
}
