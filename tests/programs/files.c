/* Any number of ranks. File pointers, sizes, modes, hints, atomicity, and progress without the program. */
#include <fcntl.h>
#include <sys/stat.h>

#include "check.h"

enum { NEW = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE };

static MPI_File opened(int mode) {
    MPI_File file;
    MPI_File_open(WORLD, "data", mode, MPI_INFO_NULL, &file);
    return file;
}

static MPI_Offset ask(int (*query)(MPI_File, MPI_Offset *), MPI_File file) {
    MPI_Offset answer;
    query(file, &answer);
    return answer;
}

/* Every `ranks`th run of `len` bytes, from this rank's on. */
static void interleave(MPI_File file, int len) {
    MPI_Datatype type;
    MPI_Type_create_subarray(1, (int[]){len * ranks}, &len, (int[]){len * rank}, MPI_ORDER_C, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL);
    MPI_Type_free(&type);
}

static void a_view_resets_both_pointers(void) {
    MPI_File file = opened(NEW);
    int numbers[3] = {rank, 0, 0}, got;
    MPI_File_write_ordered(file, numbers, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read(file, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(ask(MPI_File_get_position, file) == 4 && ask(MPI_File_get_position_shared, file) == 4 * ranks);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    CHECK(ask(MPI_File_get_position, file) == 0 && ask(MPI_File_get_position_shared, file) == 0);
    MPI_File_read_ordered_begin(file, &got, 1, MPI_INT), MPI_File_read_ordered_end(file, &got, MPI_STATUS_IGNORE);
    EQUAL(got, rank);
    MPI_File_seek_shared(file, -1, MPI_SEEK_CUR);
    EQUAL(ask(MPI_File_get_position_shared, file), ranks - 1);
    MPI_File_seek(file, -1, MPI_SEEK_END), MPI_File_read(file, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
    EQUAL(got, ranks - 1);
    MPI_File_close(&file);
    CHECK(file == MPI_FILE_NULL && access("data", F_OK) != 0);
}

static void an_hindexed_view_of_subarrays_equals_the_struct(void) {
    MPI_Datatype box, types[2], etype, filetype;
    MPI_Aint places[2] = {0, 300};
    MPI_Offset start;
    char name[MPI_MAX_DATAREP_STRING];
    unsigned char *data = filled(24, rank), *whole[2] = {blank(600 * ranks), blank(600 * ranks)};
    MPI_Type_create_subarray(2, (int[]){8, 8}, (int[]){3, 4}, (int[]){2, 1}, MPI_ORDER_C, MPI_BYTE, &box);
    MPI_Type_create_hindexed(2, (int[]){1, 1}, places, box, &types[0]);
    MPI_Type_create_struct(2, (int[]){1, 1}, places, (MPI_Datatype[]){box, box}, &types[1]);
    for (int i = 0, size; i < 2; i++) {
        MPI_File file = opened(NEW);
        MPI_Type_commit(&types[i]);
        MPI_File_set_view(file, 600 * rank, MPI_BYTE, types[i], "native", MPI_INFO_NULL);
        MPI_Type_free(&types[i]);
        MPI_File_get_view(file, &start, &etype, &filetype, name), MPI_Type_size(filetype, &size), MPI_Type_free(&filetype);
        CHECK(start == 600 * rank && etype == MPI_BYTE && size == 24 && !strcmp(name, "native"));
        MPI_File_get_byte_offset(file, 17, &start);
        EQUAL(start, 600 * rank + 300 + 3 * 8 + 2);
        MPI_File_write_all(file, data, 24, MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
        MPI_File_read_all(file, whole[i], 600 * ranks, MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
    CHECK(!memcmp(whole[0], whole[1], 600 * ranks) && whole[0][600 * rank + 300 + 3 * 8 + 2] == data[17]);
    MPI_Type_free(&box), release(data), release(whole[0]), release(whole[1]);
}

static void sizes_and_appending(void) {
    MPI_File file = opened(MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY);
    MPI_File_preallocate(file, 100000), MPI_File_preallocate(file, 10);
    EQUAL(ask(MPI_File_get_size, file), 100000);
    MPI_File_set_size(file, 12), MPI_File_sync(file), MPI_File_close(&file);

    file = opened(MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL);
    MPI_File_write_shared(file, "ab", 2, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_File_close(&file);

    int got;
    file = opened(MPI_MODE_RDONLY | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE);
    EQUAL(ask(MPI_File_get_position, file), 12 + 6 * ranks);
    MPI_File_read_at(file, 12 + 2 * ranks + 4 * rank, &got, 1, MPI_INT, MPI_STATUS_IGNORE);
    EQUAL(got, rank);
    MPI_File_close(&file);
}

/* Rank 0, which has the counter, makes no call while the others append. */
static void appends_need_no_other_rank(void) {
    enum { EACH = 50 };
    MPI_File file = opened(NEW);
    int records[EACH][2], all[ranks * EACH][2], next[ranks];
    MPI_Request requests[EACH];
    for (int other = 1; rank == 0 && other < ranks; other++) await_flag(numbered("appended", other).text);
    for (int i = 0; i < EACH; i++) {
        records[i][0] = rank, records[i][1] = i;
        MPI_File_iwrite_shared(file, records[i], 2, MPI_INT, &requests[i]);
    }
    MPI_Waitall(EACH, requests, MPI_STATUSES_IGNORE);
    if (rank > 0) raise_flag(numbered("appended", rank).text);
    MPI_File_sync(file);
    EQUAL(ask(MPI_File_get_size, file), sizeof all);
    MPI_File_read_at(file, 0, all, 2 * ranks * EACH, MPI_INT, MPI_STATUS_IGNORE);
    memset(next, 0, sizeof next);
    for (int i = 0; i < ranks * EACH; i++) EQUAL(all[i][1], next[all[i][0]]++);
    MPI_File_close(&file);
}

static void await_size(long size) {
    for (struct stat status; stat("data", &status) != 0 || status.st_size < size;) usleep(1000);
}

/* No rank calls MPI until the data is in the file, and a rank's own write does not wait for a collective one. */
static void requests_proceed_alone(void) {
    MPI_File file = opened(NEW);
    MPI_Request requests[2];
    unsigned char *data = filled(64000, rank), *back = blank(128000);
    interleave(file, 64);
    if (rank > 0) await_flag(numbered("may-start", rank).text);
    MPI_File_iwrite_at_all(file, 64000, data, 64000, MPI_BYTE, &requests[0]);
    MPI_File_iwrite_at(file, 0, data, 64000, MPI_BYTE, &requests[1]), MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    for (int other = 1; rank == 0 && other < ranks; other++) raise_flag(numbered("may-start", other).text);
    await_size(128000L * ranks);
    MPI_Request_free(&requests[0]);
    MPI_File_read_at_all(file, 0, back, 128000, MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK(!memcmp(back, data, 64000) && !memcmp(back + 64000, data, 64000));
    MPI_File_close(&file), release(data), release(back);
}

/* Rank 0 writes every other run of 16 bytes, again and again, while a plain `pwrite` fills those between. */
static void scattered_writes_keep_to_their_bytes(void) {
    enum { RUNS = 2000 };
    MPI_File file = opened(NEW);
    MPI_Datatype type;
    unsigned char *data = filled(16 * RUNS, rank), back[16];
    MPI_Type_vector(RUNS, 16, 32, MPI_BYTE, &type), MPI_Type_commit(&type);
    MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL);
    if (rank == 0) do MPI_File_write_at(file, 0, data, 16 * RUNS, MPI_BYTE, MPI_STATUS_IGNORE);
        while (ranks > 1 && unlink("filled") != 0);
    int plain = open("data", O_RDWR);
    if (rank == 1) {
        await_size(32 * RUNS - 16);
        for (int i = 0; i < RUNS; i++) EQUAL(pwrite(plain, data + 16 * i, 16, 32 * i + 16), 16);
        raise_flag("filled");
    }
    MPI_Barrier(WORLD);
    for (int i = 0; rank < 2 && i < RUNS; i++)
        CHECK(pread(plain, back, 16, 32 * i + 16 * rank) == 16 && !memcmp(back, data + 16 * i, 16));
    close(plain), MPI_File_close(&file), MPI_Type_free(&type), release(data);
}

/* All ranks write the same scattered bytes, each with a value of its own. */
static void atomic_accesses_never_mix(void) {
    enum { RUNS = 40 };
    MPI_File file = opened(NEW);
    MPI_Datatype type;
    int values[RUNS], flag;
    MPI_Type_vector(RUNS, 1, 3000, MPI_INT, &type), MPI_Type_commit(&type);
    MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(file, 1), MPI_File_get_atomicity(file, &flag);
    CHECK(flag);
    for (int round = 0; round < (slow ? 10 : 100); round++) {
        for (int i = 0; i < RUNS; i++) values[i] = round * ranks + rank;
        MPI_File_write_at(file, 0, values, RUNS, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, values, RUNS, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 1; i < RUNS; i++) EQUAL(values[i], values[0]);
    }
    MPI_File_close(&file), MPI_Type_free(&type);
}

static const char *hint(MPI_File file, const char *key) {
    static char value[MPI_MAX_INFO_VAL];
    MPI_Info info;
    int len = sizeof value, is_set;
    MPI_File_get_info(file, &info), MPI_Info_get_string(info, key, &len, value, &is_set), MPI_Info_free(&info);
    return is_set ? value : "";
}

/* The suite sets io_ind_rd_buffer_size. */
static void hints_show_what_took_effect(void) {
    MPI_File file;
    MPI_Info info;
    struct stat status;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_nodes", "1000"), MPI_Info_set(info, "cb_buffer_size", rank ? "1" : "65536");
    MPI_Info_set(info, "striping_factor", "4"), MPI_Info_set(info, "file_perm", "0600"), MPI_Info_set(info, "colour", "red");
    MPI_File_open(WORLD, "ufs:data", NEW, info, &file);
    CHECK(stat("data", &status) == 0 && (status.st_mode & 0777) == 0600);
    CHECK(atoi(hint(file, "cb_nodes")) == ranks && !strcmp(hint(file, "cb_buffer_size"), "65536"));
    CHECK(!*hint(file, "striping_factor") && !*hint(file, "colour") && !strcmp(hint(file, "filename"), "ufs:data"));
    CHECK(!strcmp(hint(file, "ind_rd_buffer_size"), "8192") && !strcmp(hint(file, "romio_cb_write"), "automatic"));
    MPI_Info_set(info, "cb_nodes", "1"), MPI_Info_set(info, "romio_cb_write", "disable"), MPI_File_set_info(file, info);
    CHECK(!strcmp(hint(file, "cb_nodes"), "1") && !strcmp(hint(file, "romio_cb_write"), "disable"));
    MPI_File_close(&file), MPI_Info_free(&info);
}

/* A long has four bytes in external32, and a vector's stride shrinks with it. */
static void external32_scales_the_view(void) {
    MPI_File file = opened(NEW);
    MPI_Datatype type;
    MPI_Aint extent;
    long values[2] = {-2, 0x01020304}, back[2];
    unsigned char bytes[16];
    MPI_Type_vector(2, 1, 3, MPI_LONG, &type), MPI_Type_commit(&type);
    MPI_File_set_view(file, 16 * rank, MPI_LONG, type, "external32", MPI_INFO_NULL);
    MPI_File_get_type_extent(file, type, &extent);
    EQUAL(extent, 16);
    MPI_File_write_all(file, values, 2, MPI_LONG, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, back, 2, MPI_LONG, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, 16 * rank, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_read(file, bytes, 16, MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK(!memcmp(back, values, sizeof back) && !memcmp(bytes, "\xff\xff\xff\xfe\0\0\0\0\0\0\0\0\1\2\3\4", 16));
    MPI_File_close(&file), MPI_Type_free(&type);
}

/* The representation "narrow" keeps each int as a short. */
static int narrow_extent(MPI_Datatype type, MPI_Aint *extent, void *state) {
    *extent = sizeof(short);
    return type == MPI_INT && state == &ranks ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int narrow(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position, void *state) {
    for (int i = 0; i < count; i++) ((short *)file)[i] = ((int *)memory)[position + i];
    return type == MPI_INT && state == &ranks ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int widen(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position, void *state) {
    for (int i = 0; i < count; i++) ((int *)memory)[position + i] = ((short *)file)[i];
    return type == MPI_INT && state == &ranks ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static void a_registered_representation_converts(void) {
    enum { LEN = 30000 };
    static int values[LEN], back[LEN];
    MPI_File file = opened(NEW);
    MPI_Status status;
    MPI_Register_datarep("narrow", widen, narrow, narrow_extent, &ranks);
    for (int i = 0; i < LEN; i++) values[i] = i + rank;
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "narrow", MPI_INFO_NULL);
    MPI_File_write_ordered(file, values, LEN, MPI_INT, MPI_STATUS_IGNORE);
    EQUAL(ask(MPI_File_get_size, file), 2 * LEN * ranks);
    MPI_File_read_at(file, LEN * rank, back, LEN, MPI_INT, &status);
    CHECK(bytes_of(&status) == sizeof back && !memcmp(back, values, sizeof back));
    MPI_File_close(&file);
}

static void offsets_pass_four_gibibytes(void) {
    MPI_File file = opened(NEW);
    MPI_Offset far = 5LL << 30;
    unsigned char *data = filled(640, rank), *back = blank(640);
    interleave(file, 64);
    MPI_File_write_at_all_c(file, far / ranks, data, 640, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at_c(file, far / ranks, back, 640, MPI_BYTE, MPI_STATUS_IGNORE);
    HOLDS(back, 640, rank);
    CHECK(ask(MPI_File_get_size, file) > far);
    MPI_File_close(&file), release(data), release(back);
}

static int replacement;
static void replace_code(MPI_File *file, int *code, ...) { (void)file, *code = replacement; }

static void a_handler_may_change_the_returned_code(void) {
    MPI_File file = opened(NEW);
    MPI_Errhandler handler;
    MPI_File_create_errhandler(replace_code, &handler);
    MPI_File_set_errhandler(file, handler), MPI_Errhandler_free(&handler);
    replacement = MPI_ERR_OTHER;
    EQUAL(MPI_File_seek(file, -1, MPI_SEEK_SET), MPI_ERR_OTHER);
    replacement = MPI_SUCCESS;
    EQUAL(MPI_File_seek(file, -1, MPI_SEEK_SET), MPI_SUCCESS);
    MPI_File_close(&file);
}

int main(void) {
    void (*cases[])(void) = {
        a_view_resets_both_pointers, an_hindexed_view_of_subarrays_equals_the_struct, sizes_and_appending,
        appends_need_no_other_rank, requests_proceed_alone, scattered_writes_keep_to_their_bytes,
        atomic_accesses_never_mix, hints_show_what_took_effect, external32_scales_the_view,
        a_registered_representation_converts, offsets_pass_four_gibibytes, a_handler_may_change_the_returned_code,
    };
    start(MPI_THREAD_SINGLE);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int i = 0; i < COUNT(cases); i++) {
        CONTEXT("case %d", i);
        cases[i]();
        settle();
    }
    return finish();
}
