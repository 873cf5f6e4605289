/* Two or more ranks. Shifts around a ring and along a line, with each call that does both halves. */
#include "check.h"

enum { REPLACE = 1, IMMEDIATE = 2, WIDE = 4, FORMS = 8 };

#define CALL(name, ...) (form & WIDE ? name##_c(__VA_ARGS__) : name(__VA_ARGS__))

static void shift(int form, int len, int to, int from, int named) {
    CONTEXT("form %d, %d bytes, to %d from %d", form, len, to, named);
    static int tag;
    tag++;
    unsigned char *out = filled(len, rank), *in = form & REPLACE ? out : blank(len);
    MPI_Request request;
    MPI_Status status;
    switch (form & ~WIDE) {
    case 0:
        CALL(MPI_Sendrecv, out, len, MPI_BYTE, to, tag, in, len, MPI_BYTE, named, tag, WORLD, &status);
        break;
    case REPLACE:
        CALL(MPI_Sendrecv_replace, in, len, MPI_BYTE, to, tag, named, tag, WORLD, &status);
        break;
    case IMMEDIATE:
        CALL(MPI_Isendrecv, out, len, MPI_BYTE, to, tag, in, len, MPI_BYTE, named, tag, WORLD, &request);
        break;
    default:
        CALL(MPI_Isendrecv_replace, in, len, MPI_BYTE, to, tag, named, tag, WORLD, &request);
    }
    if (form & IMMEDIATE) MPI_Wait(&request, &status);

    if (from != MPI_PROC_NULL) {
        STATUS(status, from, tag, len);
        HOLDS(in, len, from);
    } else {
        STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
        CHECK(form & REPLACE ? first_wrong(in, len, rank) == -1 : untouched(in, len));
    }
    if (in != out) release(in);
    memset(out, 1, len);
    release(out);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    int right = (rank + 1) % ranks, left = (rank + ranks - 1) % ranks;
    int after = right ? right : MPI_PROC_NULL, before = rank ? left : MPI_PROC_NULL;
    EACH_LENGTH(len) {
        for (int form = 0; form < FORMS; form++) {
            shift(form, len, right, left, MPI_ANY_SOURCE);
            shift(form, len, after, before, before);
            shift(form, len, rank, rank, rank);
        }
    }
    return finish();
}
