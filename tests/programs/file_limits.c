/* Two ranks, or three for `memory`. The argument names a case: what file I/O may cost, and where it ends. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "check.h"

enum { NEW = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE };

static __thread int yields;
static int write_delay;

int sched_yield(void) { return yields++, (int)syscall(SYS_sched_yield); }

ssize_t pwrite64(int file, const void *bytes, size_t len, off_t offset) {
    if (write_delay) usleep(write_delay);
    return syscall(SYS_pwrite64, file, bytes, len, offset);
}

/* This rank sees every `ranks`th run of 64 bytes. */
static MPI_File interleaved(MPI_Comm comm, const char *name, int mode) {
    MPI_File file;
    MPI_Datatype type;
    EQUAL(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_Type_create_subarray(1, (int[]){64 * ranks}, (int[]){64}, (int[]){64 * rank}, MPI_ORDER_C, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL);
    MPI_Type_free(&type);
    return file;
}

static long peak_kibibytes(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage), usage.ru_maxrss;
}

/* The suite asks for one aggregator with a small buffer. It is slow, and the other ranks' pieces must not pile up. */
static void memory(void) {
    enum { LEN = 12 << 20 };
    MPI_File file = interleaved(WORLD, "/dev/null", MPI_MODE_WRONLY);
    unsigned char *data = blank(LEN);
    MPI_File_write_all(file, data, LEN / 10, MPI_BYTE, MPI_STATUS_IGNORE);
    long before = peak_kibibytes();
    write_delay = 500;
    MPI_File_write_all(file, data, LEN, MPI_BYTE, MPI_STATUS_IGNORE);
    CONTEXT("it grew by %ld KiB", peak_kibibytes() - before);
    CHECK(peak_kibibytes() - before < 4096);
    MPI_File_close(&file), release(data);
}

/* A rank that polls a request must leave its CPU to the file's thread. */
static void polling(void) {
    MPI_File file = interleaved(WORLD, "data", NEW);
    MPI_Request request;
    if (rank > 0) await_flag("polled");
    MPI_File_iwrite_all(file, &rank, 1, MPI_INT, &request);
    if (rank == 0) {
        int is_done = 0;
        yields = 0;
        for (double end = MPI_Wtime() + 5; !yields && !is_done && MPI_Wtime() < end;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        CHECK(yields > 0);
        raise_flag("polled");
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_File_close(&file);
}

/* Leaves a file open, with a slow write whose request is freed. */
static void leave_open(MPI_Comm comm, const char *name) {
    MPI_File file = interleaved(comm, name, MPI_MODE_CREATE | MPI_MODE_WRONLY);
    MPI_Request request;
    static char data[6400];
    write_delay = 100000;
    MPI_File_iwrite_all(file, data, sizeof data, MPI_BYTE, &request), MPI_Request_free(&request);
}

static void is_complete(const char *name) { EQUAL(lseek(open(name, O_RDONLY), 0, SEEK_END), 6400 * ranks); }

/* The end of the world model, and that of a session, completes its own files and leaves the others usable. */
static int endings(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "files", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm), MPI_Group_free(&group);
    MPI_File kept = interleaved(comm, "kept", NEW);
    leave_open(WORLD, "world"), MPI_Finalize(), is_complete("world");
    EQUAL(MPI_File_close(&kept), MPI_SUCCESS);
    leave_open(comm, "session"), MPI_Session_finalize(&session), is_complete("session");
    return 0;
}

/* Rank 0 reads more than 2^31 bytes in one collective call, through aggregators and without. The file is sparse and
 * in memory, and all of the buffer but its end is the same few pages again and again. */
static void huge(void) {
    enum { PART = 2 << 20, PARTS = 1024 };
    const MPI_Count len = (MPI_Count)PARTS * PART + 4104;
    unsigned char *data = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    unsigned char *end = data + len - 4104, *mark = filled(5000, 1);
    int pages = syscall(SYS_memfd_create, "pages", 0);
    CHECK(data != MAP_FAILED && ftruncate(pages, PART) == 0);
    for (long part = 0; rank == 0 && part < PARTS; part++)
        CHECK(mmap(data + part * PART, PART, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, pages, 0) != MAP_FAILED);
    MPI_File file;
    MPI_Info info;
    char name[40];
    snprintf(name, sizeof name, "/proc/%d/fd/%d", getpid(), (int)syscall(SYS_memfd_create, "data", 0));
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, WORLD);
    EQUAL(MPI_File_open(WORLD, name, MPI_MODE_RDWR, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_write_at_all(file, len - 4104, mark, rank == 0 ? 5000 : 0, MPI_BYTE, MPI_STATUS_IGNORE);
    for (int buffers = 0; buffers < 2; buffers++) {
        MPI_Status status;
        MPI_Count count;
        MPI_Info_create(&info), MPI_Info_set(info, "romio_cb_read", buffers ? "enable" : "automatic");
        MPI_File_set_info(file, info), MPI_Info_free(&info);
        memset(end, GUARD, 4200), memset(data, GUARD, PART);
        MPI_File_read_at_all_c(file, 0, data, rank == 0 ? len : 8, MPI_BYTE, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &count);
        EQUAL(count, rank == 0 ? len : 8);
        CHECK(rank > 0 || (!memchr(data, GUARD, PART) && first_wrong(end, 4104, 1) < 0 && untouched(end + 4104, 96)));
    }
    MPI_File_close(&file), release(mark);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2);
    if (!strcmp(argv[1], "endings")) return endings();
    (!strcmp(argv[1], "memory") ? memory : !strcmp(argv[1], "polling") ? polling : huge)();
    return finish();
}
