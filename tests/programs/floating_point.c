/* The floating-point environment is the program's: MPI raises no exception of its own, and a reduction
 * rounds as its caller did, whichever thread does the work. */
#define _GNU_SOURCE
#include "check.h"
#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <pthread.h>

enum { MOST = 70 };
#define QUIET() EQUAL(fetestexcept(FE_ALL_EXCEPT), 0)

/* Every length up to MOST, so that each kind of tail occurs. The results are exact. */
#define EXACT(type, handle, op, left, right, due)                                 \
    for (int count = 1; count <= MOST; count++) {                                 \
        type in[MOST], out[MOST], wanted = due;                                   \
        CONTEXT(#op " of %d " #handle, count);                                    \
        for (int i = 0; i < MOST; i++) in[i] = left, out[i] = right;              \
        MPI_Reduce_local(in, out, count, handle, op);                             \
        QUIET();                                                                  \
        CHECK(out[count - 1] == wanted || (out[count - 1] != out[count - 1] && wanted != wanted)); \
    }

#define OF(type, real, imaginary) __builtin_complex((type)(real), (type)(imaginary))

/* 64 units are just too many for the type. */
#define KERNELS(type, handle, complex_handle, largest, unit)                      \
    EXACT(type, handle, MPI_MAX, NAN, 1, NAN);                                    \
    EXACT(type, handle, MPI_MIN, 1, NAN, NAN);                                    \
    EXACT(type, handle, MPI_MAX, -INFINITY, largest, largest);                    \
    EXACT(type, handle, MPI_SUM, largest, -largest, 0);                           \
    EXACT(type, handle, MPI_PROD, INFINITY, -2, -INFINITY);                       \
    EXACT(type complex, complex_handle, MPI_SUM, OF(type, largest, 1), OF(type, -largest, 2), OF(type, 0, 3)); \
    /* The real part is 49 - 16 units and the other 56. A lane with 49 + 16 would overflow. */ \
    EXACT(type complex, complex_handle, MPI_PROD, OF(type, 7 * unit, 4 * unit), OF(type, 7, 4), OF(type, 33 * unit, 56 * unit))

static void kernels(void) {
    KERNELS(float, MPI_FLOAT, MPI_C_FLOAT_COMPLEX, FLT_MAX, 0x1p122f);
    KERNELS(double, MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX, DBL_MAX, 0x1p1018);
    KERNELS(long double, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX, LDBL_MAX, 0x1p16378L);
    struct { double value; int index; } in = {NAN, 1}, out = {2, 0};
    MPI_Reduce_local(&in, &out, 1, MPI_DOUBLE_INT, MPI_MINLOC);
    QUIET();
    EQUAL(out.index, 1);
}

static void bookkeeping(void) {
    MPI_Win win;
    int dims[3] = {0}, *word;
    long double third = 0x1.5555555555555554p-2L;
    char packed[16];
    CONTEXT("bookkeeping");
    for (int turn = 0; turn < 20; turn++) EACH_LENGTH(len) {
        if (rank == turn % 2) send_pattern(len, peer, 1);
        else RECV_PATTERN(len, peer, 1);
        MPI_Barrier(WORLD);
    }
    MPI_Dims_create(360, 3, dims);
    MPI_Pack_external("external32", &third, 1, MPI_LONG_DOUBLE, packed, 16, &(MPI_Aint){0});
    MPI_Unpack_external("external32", packed, 16, &(MPI_Aint){0}, &third, 1, MPI_LONG_DOUBLE);
    MPI_Win_allocate(sizeof *word, 1, MPI_INFO_NULL, WORLD, &word, &win);
    MPI_Win_free(&win);
    MPI_Wtick();
    QUIET();
}

static void add(void *in, void *out, int *count, MPI_Datatype *type) {
    (void)count, (void)type;
    *(double *)out += *(double *)in;
}

/* A thread with every trap on, which completes another's request. */
static void *complete(void *request) {
    fesetenv(FE_DFL_ENV);
    feenableexcept(FE_ALL_EXCEPT);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    QUIET();
    EQUAL(fegetround(), FE_TONEAREST);
    return NULL;
}

enum { BACKGROUND, OTHER_THREAD, MODE_CHANGED, WAYS };

/* Rank 0 starts first and then stays away, so its share is done in the given way. */
static void allreduce(void *in, void *out, MPI_Datatype type, MPI_Op op, int way, int is_persistent) {
    MPI_Request request;
    pthread_t thread;
    CONTEXT("way %d, persistent %d", way, is_persistent);
    if (is_persistent) MPI_Allreduce_init(in, out, 1, type, op, WORLD, MPI_INFO_NULL, &request);
    if (rank == 1) await_flag("started");
    fesetround(FE_UPWARD);
    is_persistent ? MPI_Start(&request) : MPI_Iallreduce(in, out, 1, type, op, WORLD, &request);
    fesetround(FE_TONEAREST);
    if (rank == 0) raise_flag("started");
    /* Both sums end in a 1 bit, and neither operand does. */
    while (rank == 0 && way == BACKGROUND && !(*(volatile char *)out & 1)) usleep(1000);
    if (way == OTHER_THREAD) CHECK(!pthread_create(&thread, NULL, complete, &request) && !pthread_join(thread, NULL));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (is_persistent) MPI_Request_free(&request);
}

static void rounding(void) {
    MPI_Op own;
    MPI_Op_create(add, 1, &own);
    for (int turn = 0; turn < 2 * WAYS; turn++) {
        int way = turn / 2;
        double in = rank ? 0x1p-200 : 1, out = 0;
        long double long_in = in, long_out = 0;
        allreduce(&in, &out, MPI_DOUBLE, MPI_SUM, way, turn % 2);
        CHECK(out == 1 + DBL_EPSILON);
        allreduce(&long_in, &long_out, MPI_LONG_DOUBLE, MPI_SUM, way, turn % 2);
        CHECK(long_out == 1 + LDBL_EPSILON);
        if (way != BACKGROUND) allreduce(&in, memset(&out, 0, sizeof out), MPI_DOUBLE, own, way, turn % 2);
        CHECK(out == 1 + DBL_EPSILON);
    }
    MPI_Op_free(&own);
}

/* Rank 1 has every trap on and stays away, while rank 0 overflows and rounds up in its memory. */
static void accumulates(void) {
    MPI_Win win;
    double values[2] = {DBL_MAX, 1}, operands[2] = {DBL_MAX, 0x1p-200};
    CONTEXT("accumulates");
    MPI_Win_create(values, sizeof values, 1, MPI_INFO_NULL, WORLD, &win);
    if (rank == 0) {
        fesetround(FE_UPWARD);
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
        MPI_Accumulate(operands, 2, MPI_DOUBLE, 1, 0, 2, MPI_DOUBLE, MPI_SUM, win);
        MPI_Win_unlock(1, win);
        fesetround(FE_TONEAREST);
        raise_flag("added");
    } else {
        feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(FE_ALL_EXCEPT);
        await_flag("added");
    }
    MPI_Win_free(&win);
    if (rank == 1) {
        QUIET();
        CHECK(values[0] == INFINITY && values[1] == 1 + DBL_EPSILON);
    }
}

int main(void) {
    /* Threads that MPI starts would inherit the traps. */
    feenableexcept(FE_ALL_EXCEPT);
    start(MPI_THREAD_MULTIPLE);
    QUIET();
    kernels();
    bookkeeping();
    double before = MPI_Wtime();
    usleep(1000);
    double after = MPI_Wtime();
    QUIET();
    fedisableexcept(FE_ALL_EXCEPT);
    CHECK(after - before >= 0.000999);
    rounding();
    accumulates();
    /* A flag that the program has raised stays. */
    fedisableexcept(FE_ALL_EXCEPT);
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_DIVBYZERO);
    finish();
    EQUAL(fetestexcept(FE_ALL_EXCEPT), FE_DIVBYZERO);
    return 0;
}
