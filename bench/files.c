/* Times file I/O for `compare --files`. Each argument is a row, PATTERN:BYTES, with the bytes of all ranks together.
 *
 *   write_plain, read_plain        each rank's part of the file, in calls of 1 MiB, with no MPI
 *   write_blocks, read_blocks      the same with MPI_File_write_at and MPI_File_read_at
 *   write_subarray, read_subarray  a collective call on a cube of doubles that is cut along its last axes
 *   write_records, read_records    a collective call on records of 64 bytes, which the ranks take in turn
 *   write_scattered, read_scattered  the same records in an independent call
 *   write_shared, read_shared      such records one by one, at the shared pointer
 *   extra_memory                   not a time: the KiB that the records' two collective calls add to a rank, at most
 *
 * A time is the median of several, from opening to closing. A write makes a new file, and nothing is synced, so the
 * page cache takes all data. What is read is checked. The folder is in YARD_FOLDER. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REPEATS = 7, CALL = 1 << 20, RECORD = 64 };
static int rank, ranks;
static char path[4096];

static void require(int holds, const char *what) {
    if (!holds) fprintf(stderr, "rank %d: %s\n", rank, what), MPI_Abort(MPI_COMM_WORLD, 1);
}

/* This rank's filetype, and its number of bytes. */
static long make_view(const char *pattern, long total, MPI_Datatype *type) {
    int len = RECORD, size;
    if (strcmp(pattern, "subarray") == 0) {
        int grid[3] = {0}, side = 8, parts[3], starts[3];
        while ((side + 8L) * (side + 8) * (side + 8) * 8 <= total) side += 8;
        MPI_Dims_create(ranks, 3, grid);
        for (int axis = 2, left = rank; axis >= 0; left /= grid[2 - axis--])
            parts[axis] = side / grid[2 - axis], starts[axis] = left % grid[2 - axis] * parts[axis];
        MPI_Type_create_subarray(3, (int[]){side, side, side}, parts, starts, MPI_ORDER_C, MPI_DOUBLE, type);
        MPI_Type_commit(type), MPI_Type_size(*type, &size);
        return size;
    }
    MPI_Type_create_subarray(1, (int[]){len * ranks}, &len, (int[]){len * rank}, MPI_ORDER_C, MPI_BYTE, type);
    MPI_Type_commit(type);
    return total / ranks / RECORD * RECORD;
}

static void plain(int writes, char *data, long len) {
    int file = open(path, writes ? O_WRONLY | O_CREAT : O_RDONLY, 0600);
    for (long at = 0; at < len; at += CALL) {
        long part = len - at < CALL ? len - at : CALL, offset = rank * len + at;
        require((writes ? pwrite(file, data + at, part, offset) : pread(file, data + at, part, offset)) == part, "a plain call failed");
    }
    close(file);
}

#define EITHER(form, ...) (writes ? MPI_File_write##form(__VA_ARGS__, MPI_BYTE, MPI_STATUS_IGNORE) : MPI_File_read##form(__VA_ARGS__, MPI_BYTE, MPI_STATUS_IGNORE))

static double once(const char *pattern, int writes, char *data, long len, MPI_Datatype type) {
    MPI_File file;
    MPI_Barrier(MPI_COMM_WORLD);
    if (writes && rank == 0) unlink(path);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    if (strcmp(pattern, "plain") == 0) {
        plain(writes, data, len);
    } else {
        MPI_File_open(MPI_COMM_WORLD, path, writes ? MPI_MODE_WRONLY | MPI_MODE_CREATE : MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
        if (strcmp(pattern, "blocks") == 0) {
            for (long at = 0; at < len; at += CALL) EITHER(_at, file, rank * len + at, data + at, len - at < CALL ? len - at : CALL);
        } else if (strcmp(pattern, "shared") == 0) {
            for (long at = 0; at < len; at += RECORD) EITHER(_shared, file, data + at, RECORD);
        } else {
            MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL);
            strcmp(pattern, "scattered") == 0 ? EITHER(, file, data, len) : EITHER(_all, file, data, len);
        }
        MPI_File_close(&file);
    }
    double took = MPI_Wtime() - began;
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

static double kibibytes(const char *field) {
    char line[200];
    double found = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0) found = atof(line + strlen(field));
    return fclose(status), found;
}

static double extra_memory(char *data, long len, MPI_Datatype type) {
    FILE *peak = fopen("/proc/self/clear_refs", "w");
    require(peak && fputs("5", peak) >= 0 && fclose(peak) == 0, "cannot reset the peak of memory");
    double extra = -kibibytes("VmRSS:");
    once("records", 1, data, len, type), once("records", 0, data, len, type);
    extra += kibibytes("VmHWM:");
    MPI_Allreduce(MPI_IN_PLACE, &extra, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return extra;
}

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static double measure(const char *row) {
    char way[16], pattern[16];
    long total;
    require(sscanf(row, "%15[^_]_%15[^:]:%ld", way, pattern, &total) == 3, "a row is not WAY_PATTERN:BYTES");
    MPI_Datatype type;
    long len = make_view(pattern, total, &type);
    /* At the shared pointer, a rank reads any rank's records. */
    int writes = strcmp(way, "write") == 0, seed = strcmp(pattern, "shared") == 0 ? 0 : rank + 1;
    char *data = malloc(len), *back = malloc(len);
    double times[REPEATS];
    for (long at = 0; at < len; at++) data[at] = 1 + at % RECORD + seed * (at / RECORD);
    if (strcmp(pattern, "memory") == 0) {
        times[REPEATS / 2] = extra_memory(data, len, type) / 1e6;
    } else {
        once(pattern, 1, data, len, type), memset(back, 0, len);
        for (int repeat = 0; repeat < REPEATS; repeat++) times[repeat] = once(pattern, writes, writes ? data : back, len, type);
        qsort(times, REPEATS, sizeof *times, ascending);
        once(pattern, 0, back, len, type);
        require(memcmp(back, data, len) == 0, "the file has wrong bytes");
    }
    free(data), free(back), MPI_Type_free(&type);
    return times[REPEATS / 2] * 1e6;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    require(getenv("YARD_FOLDER") != NULL, "YARD_FOLDER is not set");
    snprintf(path, sizeof path, "%s/data", getenv("YARD_FOLDER"));
    for (int i = 1; i < argc; i++) {
        double figure = measure(argv[i]);
        if (rank == 0) printf("%s %.3f 0 0\n", argv[i], figure), fflush(stdout);
    }
    return MPI_Finalize();
}
