/* Three ranks, in a folder where `small` is a file system of 256 KiB and `fixed` a read-only one. Each failure has its
 * class and names its file, and a collective call fails on all ranks. With an argument, the program instead ignores
 * its return codes under the default handler.
 *
 * No file system here has a quota or fails late, so for those the program replaces the C library's calls. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "check.h"

enum { NEW = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, LEN = 1 << 20 };

static int write_error, sync_error, close_error, writes_are_short;
static unsigned char *data;

ssize_t pwrite64(int file, const void *bytes, size_t len, off_t offset) {
    if (write_error) return errno = write_error, -1;
    return syscall(SYS_pwrite64, file, bytes, writes_are_short && len > 1000 ? 1000 : len, offset);
}

int fsync(int file) { return sync_error ? (errno = sync_error, -1) : (int)syscall(SYS_fsync, file); }

int close(int file) {
    char link[40], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    int fails = close_error && readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/late");
    return syscall(SYS_close, file) != 0 ? -1 : fails ? (errno = close_error, -1) : 0;
}

#define FAILS(call, class, path)                           \
    do {                                                   \
        char text[MPI_MAX_ERROR_STRING];                   \
        int result = (call), len;                          \
        MPI_Error_string(result, text, &len);              \
        CONTEXT("%.150s", text);                           \
        EQUAL(class_of(result), class);                    \
        CHECK(strstr(text, path));                         \
    } while (0)
#define WORKS(call) EQUAL(call, MPI_SUCCESS)

static MPI_File opened(const char *name, int mode, int run) {
    MPI_File file;
    MPI_Datatype type;
    WORKS(MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &file));
    MPI_Type_create_subarray(1, (int[]){run * ranks}, &run, (int[]){run * rank}, MPI_ORDER_C, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    WORKS(MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    return file;
}

static int try_open(const char *name, int mode) {
    MPI_File file = (MPI_File)&file;
    int code = MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &file);
    CHECK(file == MPI_FILE_NULL);
    return code;
}

static void opening(void) {
    FAILS(try_open("missing/data", NEW), MPI_ERR_NO_SUCH_FILE, "missing/data");
    FAILS(try_open("absent", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE, "absent");
    FAILS(try_open("fixed/data", NEW), MPI_ERR_READ_ONLY, "fixed/data");
    FAILS(try_open("small", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "small");
    FAILS(try_open("data", MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE, "data");
    FAILS(try_open("data", rank ? NEW : NEW | MPI_MODE_EXCL), MPI_ERR_NOT_SAME, "data");
    FAILS(MPI_File_delete("absent", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "absent");
    MPI_File file = opened("data", NEW, 1), reader = opened("data", MPI_MODE_RDONLY, 1);
    FAILS(try_open("data", NEW | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS, "data");
    FAILS(try_open(rank == 2 ? "elsewhere" : "data", MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE, rank == 2 ? "elsewhere" : "at rank 2");
    FAILS(MPI_File_write(reader, data, 1, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY, "data");
    WORKS(MPI_File_close(&reader) || MPI_File_close(&file));
    EQUAL(MPI_File_sync(file), MPI_ERR_FILE);
}

static void a_full_disk(void) {
    for (int run = 16; run <= LEN; run *= 256) {
        MPI_File file = opened("small/data", NEW, run);
        MPI_Request request;
        MPI_Status status;
        FAILS(MPI_File_write_at(file, 0, data, LEN, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE, "small/data");
        FAILS(MPI_File_write_at_all(file, 0, data, rank == 1 ? 0 : LEN, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE, "small/data");
        WORKS(MPI_File_iwrite_at_all(file, 0, data, LEN, MPI_BYTE, &request));
        FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE, "small/data");
        WORKS(MPI_File_iwrite_at(file, 0, data, LEN, MPI_BYTE, &request));
        CHECK(MPI_Waitall(1, &request, &status) == MPI_ERR_IN_STATUS && status.MPI_ERROR == MPI_ERR_NO_SPACE);
        FAILS(MPI_File_preallocate(file, 4 * LEN), MPI_ERR_NO_SPACE, "small/data");
        /* Only closing can report the failure of a request that was freed. */
        if (rank == 2) WORKS(MPI_File_iwrite_at(file, 0, data, LEN, MPI_BYTE, &request) || MPI_Request_free(&request));
        FAILS(MPI_File_close(&file), MPI_ERR_NO_SPACE, "small/data");
        CHECK(file == MPI_FILE_NULL);
    }
}

static void one_rank_has_a_bad_argument(void) {
    MPI_File file = opened("data", NEW, 16);
    MPI_Request request;
    int count = rank == 1 ? -1 : 1600, code;
    FAILS(MPI_File_write_all(file, data, count, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_COUNT, "");
    FAILS(MPI_File_write_ordered(file, data, count, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_COUNT, "");
    code = MPI_File_iread_at_all(file, -rank / 2, data, 16, MPI_BYTE, &request);
    FAILS(code ? code : MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_ARG, "");
    FAILS(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, rank ? "native" : "other", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP, "");
    FAILS(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME, "data");
    FAILS(MPI_File_write_all_end(file, data, MPI_STATUS_IGNORE), MPI_ERR_IO, "data");
    WORKS(MPI_File_write_all(file, data, 1600, MPI_BYTE, MPI_STATUS_IGNORE) || MPI_File_close(&file));
}

static void short_and_late_failures(void) {
    MPI_File file = opened("late", NEW, LEN);
    unsigned char *back = blank(LEN);
    writes_are_short = 1;
    WORKS(MPI_File_write(file, data, LEN, MPI_BYTE, MPI_STATUS_IGNORE));
    WORKS(MPI_File_read_at(file, 0, back, LEN, MPI_BYTE, MPI_STATUS_IGNORE));
    HOLDS(back, LEN, rank);
    writes_are_short = 0, write_error = rank == 1 ? EDQUOT : 0;
    FAILS(MPI_File_write_all(file, data, LEN, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_QUOTA, "late");
    write_error = 0, sync_error = rank == 2 ? EIO : 0;
    FAILS(MPI_File_sync(file), MPI_ERR_IO, "late");
    sync_error = 0, close_error = rank == 1 ? ENOSPC : 0;
    FAILS(MPI_File_close(&file), MPI_ERR_NO_SPACE, "late");
    close_error = 0;

    /* Where a file is not local, closing syncs it. */
    file = opened("nfs:late", MPI_MODE_WRONLY | MPI_MODE_CREATE, 1);
    WORKS(MPI_File_write(file, data, 1, MPI_BYTE, MPI_STATUS_IGNORE));
    sync_error = rank == 1 ? EDQUOT : 0;
    FAILS(MPI_File_close(&file), MPI_ERR_QUOTA, "late");
    sync_error = 0;

    /* The system takes the first part of this write, and refuses the rest. */
    file = opened("limited", NEW, LEN);
    CHECK(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &(struct rlimit){5 * LEN / 2, RLIM_INFINITY}) == 0);
    FAILS(MPI_File_write_all(file, data, LEN, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_IO, "limited");
    WORKS(MPI_File_close(&file));
    release(back);
}

static void ignore_everything(void) {
    MPI_File file;
    MPI_File_open(WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_open(WORLD, "missing/checkpoint", NEW, MPI_INFO_NULL, &file);
    MPI_File_write(file, data, LEN, MPI_BYTE, MPI_STATUS_IGNORE), MPI_File_close(&file);
    file = opened("small/checkpoint", NEW, 64);
    for (int i = 0; i < 3; i++) MPI_File_write(file, data, LEN, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    file = opened("late", NEW, 64), close_error = EIO;
    MPI_File_close(&file);
}

int main(int argc, char **argv) {
    (void)argv;
    start(MPI_THREAD_SINGLE);
    data = filled(LEN, rank);
    if (argc > 1) return ignore_everything(), finish();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    opening(), a_full_disk(), one_rank_has_a_bad_argument(), short_and_late_failures();
    return finish();
}
