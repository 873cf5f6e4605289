/* Buffers whose bytes lie in equal runs, with gaps between them or without, upwards or downwards. */
#pragma once

#include <sys/mman.h>

#include "activity.h"

typedef struct {
    /* What a call is given. */
    unsigned char *data;
    int count;
    MPI_Datatype type;
    /* Run N starts at `data + N * stride`. The last may be short. */
    int len, run, stride;
    /* From `blank`, or null. */
    unsigned char *block;
    size_t block_len;
} Buffer;

#define TYPED(buffer) (buffer).data, (buffer).count, (buffer).type

/* The whole runs, as a vector or as a list, and then the rest. */
static MPI_Datatype type_of_runs(const Buffer *buffer) {
    int runs = buffer->len / buffer->run;
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE}, type;
    if (choose(2)) {
        MPI_Type_create_hvector(runs, buffer->run, buffer->stride, MPI_BYTE, &parts[0]);
    } else {
        int *starts = malloc(runs * sizeof *starts);
        for (int i = 0; i < runs; i++) starts[i] = i * buffer->stride;
        MPI_Type_create_indexed_block(runs, buffer->run, starts, MPI_BYTE, &parts[0]);
        free(starts);
    }
    MPI_Type_create_struct(2, (int[]){1, buffer->len % buffer->run}, (MPI_Aint[]){0, runs * buffer->stride}, parts, &type);
    MPI_Type_free(&parts[0]);
    MPI_Type_commit(&type);
    return type;
}

static Buffer blank_buffer(int len) {
    Buffer buffer = {.count = len, .type = MPI_BYTE, .len = len, .run = len + 1};
    int first = choose(64);
    buffer.block_len = first + len;
    if (len > 0 && choose(3) == 0) {
        buffer.run = 1 + len / (2 + choose(2 << choose(11)));
        int runs = len / buffer.run, pitch = buffer.run + choose(24), descends = choose(4) == 0;
        buffer.stride = descends ? -pitch : pitch;
        buffer.block_len = first + (runs + 1) * pitch;
        first += descends * runs * pitch;
        buffer.count = 1, buffer.type = type_of_runs(&buffer);
    }
    buffer.block = blank(buffer.block_len);
    buffer.data = buffer.block + first;
    return buffer;
}

static Buffer filled_buffer(int len, int seed) {
    Buffer buffer = blank_buffer(len);
    unsigned char *run = buffer.data;
    for (int done = 0; done < len; run += buffer.stride)
        for (int i = 0; i < buffer.run && done < len; i++) run[i] = pattern(done++, seed);
    return buffer;
}

/* MPI allows this as soon as an operation has started. */
static void free_type(Buffer *buffer) {
    if (buffer->type != MPI_BYTE) MPI_Type_free(&buffer->type);
    buffer->type = MPI_BYTE;
}

/* Spoils the data first, so that a transport that still reads it sends wrong bytes. */
static void free_buffer(Buffer *buffer) {
    if (!buffer->block) return;
    free_type(buffer);
    explicit_bzero(buffer->block, buffer->block_len);
    uintptr_t page = getpagesize(), start = (uintptr_t)buffer->block;
    uintptr_t first = (start + page - 1) / page * page, end = (start + buffer->block_len) / page * page;
    if (options.returns_memory && first < end && choose(2)) CHECK(madvise((void *)first, end - first, MADV_DONTNEED) == 0);
    /* For a long block, this is an mremap. */
    if (options.returns_memory && choose(2)) free(realloc(buffer->block - MARGIN, 3 * buffer->block_len + 1));
    else release(buffer->block);
    buffer->block = NULL;
}

/* The first `len` bytes are the pattern, and nothing else was written. */
static void check_and_free(Buffer *buffer, int len, int seed) {
    unsigned char *run = buffer->data;
    CHECK(len <= buffer->len);
    for (int done = 0; done < len; run += buffer->stride) {
        for (int i = 0; i < buffer->run && done < len; run[i++] = GUARD, done++)
            if (run[i] != pattern(done, seed)) FAIL("byte %d of %d is wrong, in runs of %d", done, len, buffer->run);
    }
    CHECK(untouched(buffer->block - MARGIN, buffer->block_len + 2 * MARGIN));
    free_buffer(buffer);
}
