/* What the tests of one-sided communication share: a window of longs, of any kind. */
#pragma once

#include "comms.h"

enum Kind { HEAP, STATIC, ALLOCATED, DYNAMIC, SHARED, KINDS };
enum { LONGS = 50000 };

typedef struct {
    MPI_Win win;
    long *data;
    enum Kind kind;
    /* Each rank's first displacement, and that from one long to the next. */
    MPI_Aint bases[64], step;
} Window;

static inline int on_one_node(void) {
    MPI_Comm node;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int is_all = size_of(node) == ranks;
    MPI_Comm_free(&node);
    return is_all;
}

#define EACH_KIND(kind) for (enum Kind kind = 0, end = on_one_node() && !getenv("SUITE_NO_SM") ? KINDS : SHARED; kind < end; kind++)

/* All zeros. */
static inline Window open_window(enum Kind kind) {
    static long fixed[LONGS];
    Window window = {.kind = kind, .step = kind == DYNAMIC ? sizeof(long) : 1};
    MPI_Aint size = sizeof fixed, base = 0;
    CONTEXT("kind %d", kind);
    window.data = kind == STATIC ? fixed : kind == HEAP || kind == DYNAMIC ? malloc(size) : NULL;
    if (kind == ALLOCATED) MPI_Win_allocate(size, sizeof(long), MPI_INFO_NULL, WORLD, &window.data, &window.win);
    if (kind == SHARED) MPI_Win_allocate_shared_c(size, sizeof(long), MPI_INFO_NULL, WORLD, &window.data, &window.win);
    if (kind == HEAP || kind == STATIC) MPI_Win_create(window.data, size, sizeof(long), MPI_INFO_NULL, WORLD, &window.win);
    if (kind == DYNAMIC) {
        /* In two parts, which an operation may cross between. */
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window.win);
        MPI_Win_attach(window.win, window.data + 1000, size - 1000 * sizeof(long));
        MPI_Win_attach(window.win, window.data, 1000 * sizeof(long));
        MPI_Get_address(window.data, &base);
    }
    memset(window.data, 0, size);
    MPI_Allgather(&base, 1, MPI_AINT, window.bases, 1, MPI_AINT, WORLD);
    return window;
}

static inline void close_window(Window *window) {
    MPI_Win_free(&window->win);
    CHECK(window->win == MPI_WIN_NULL);
    if (window->kind == HEAP || window->kind == DYNAMIC) free(window->data);
}

/* The rank and displacement of a long, as two arguments. */
#define AT(window, target, index) (target), (window).bases[target] + (index) * (window).step
