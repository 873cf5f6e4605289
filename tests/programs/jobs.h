/* What the programs share in which jobs meet. */
#pragma once

#include <dirent.h>

#include "check.h"

#define SELF MPI_COMM_SELF
#define IGNORE MPI_STATUS_IGNORE
#define FAILS_WITH(call, class) EQUAL(class_of(call), class)

static inline int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static inline int rank_in(MPI_Comm comm) {
    int own;
    MPI_Comm_rank(comm, &own);
    return own;
}

static inline int remote_size(MPI_Comm comm) {
    int size;
    MPI_Comm_remote_size(comm, &size);
    return size;
}

static inline MPI_Info info_of(const char *key, const char *value) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

/* Messages of every protocol between each pair of an intercommunicator. */
static inline void talk(MPI_Comm inter) {
    int own = rank_in(inter), others = remote_size(inter), one = 1, total;
    EACH_LENGTH(len) {
        unsigned char *out = filled(len, own);
        MPI_Request sends[others];
        for (int to = 0; to < others; to++) MPI_Isend(out, len, MPI_BYTE, to, 0, inter, &sends[to]);
        for (int from = 0; from < others; from++) {
            unsigned char *in = blank(len);
            MPI_Recv(in, len, MPI_BYTE, from, 0, inter, IGNORE);
            HOLDS(in, len, from);
            release(in);
        }
        MPI_Waitall(others, sends, MPI_STATUSES_IGNORE);
        release(out);
    }
    MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, inter);
    EQUAL(total, others);
}

/* Collectives until they use shared memory, and a window, on an intracommunicator of several jobs. */
static inline void cooperate(MPI_Comm all) {
    int own = rank_in(all), size = size_of(all), total, *word, one = 1, old;
    for (int round = 0; round < (slow ? 3 : 40); round++) {
        MPI_Allreduce(&own, &total, 1, MPI_INT, MPI_SUM, all);
        EQUAL(total, size * (size - 1) / 2);
    }
    MPI_Win window;
    MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, all, &word, &window);
    *word = 0;
    MPI_Win_fence(0, window);
    for (int to = 0; to < size; to++) MPI_Fetch_and_op(&one, &old, MPI_INT, to, 0, MPI_SUM, window);
    MPI_Win_fence(0, window);
    EQUAL(*word, size);
    MPI_Win_free(&window);
}

static inline int entries_in(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static inline int lines_in(const char *path) {
    FILE *file = fopen(path, "r");
    int count = 0;
    for (int byte; (byte = getc(file)) != EOF;) count += byte == '\n';
    fclose(file);
    return count;
}
