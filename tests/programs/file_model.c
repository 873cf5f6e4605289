/* Any number of ranks; arguments SEED ROUNDS NAME. Random views, buffers, hints and forms of access, against a model
 * of the file that is an array of bytes. Every rank draws the same numbers, and so knows what all others do. */
#include <fcntl.h>

#include "check.h"

enum { MOST_RANKS = 16, MOST_TILE = 1 << 18, MOST_FILE = 4 << 20 };

static uint64_t state;
static unsigned char model[MOST_FILE], found[MOST_FILE + 1];
static long model_len;

static int draw(int below) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % below;
}

#define ONE_OF(...) ((const int[]){__VA_ARGS__})[draw(sizeof((int[]){__VA_ARGS__}) / sizeof(int))]

/* A filetype for each rank, no two of which share a byte. */
static void make_filetypes(MPI_Datatype etype, int unit, MPI_Datatype *types) {
    int longest = ONE_OF(1, 3, 16, 200, 3000), kind = draw(4);
    if (kind == 0) {
        /* Runs of any length go to any rank, or to none. */
        static int lens[MOST_RANKS + 1][400], places[MOST_RANKS + 1][400];
        int counts[MOST_RANKS + 1] = {0}, end = 0, owners = ranks + draw(2);
        for (int left = 1 + draw(400); left > 0 && (end + longest) * unit < MOST_TILE; left--) {
            int owner = draw(owners);
            places[owner][counts[owner]] = end;
            end += lens[owner][counts[owner]++] = 1 + draw(longest);
        }
        for (int each = 0; each < ranks; each++) {
            MPI_Datatype runs;
            MPI_Type_indexed(counts[each], lens[each], places[each], etype, &runs);
            MPI_Type_create_resized(runs, 0, (MPI_Aint)end * unit, &types[each]);
            MPI_Type_free(&runs);
        }
    } else if (kind == 1) {
        int len = 1 + draw(longest), slots = ranks + ONE_OF(0, 0, 1, 5);
        for (int each = 0; each < ranks; each++)
            MPI_Type_create_subarray(1, (int[]){len * slots}, &len, (int[]){len * each}, MPI_ORDER_C, etype, &types[each]);
    } else if (kind == 2) {
        int cut = draw(3), parts[3] = {1 + draw(12), 1 + draw(12), 1 + draw(20)}, sizes[3], starts[3];
        for (int axis = 0; axis < 3; axis++) {
            starts[axis] = draw(2);
            sizes[axis] = starts[axis] + parts[axis] * (axis == cut ? ranks : 1);
        }
        for (int each = 0; each < ranks; each++, starts[cut] += parts[cut])
            MPI_Type_create_subarray(3, sizes, parts, starts, MPI_ORDER_C, etype, &types[each]);
    } else {
        int grid[2] = {0}, sizes[2] = {1 + draw(200), 1 + draw(200)}, blocks[2] = {1 + draw(9), 1 + draw(30)};
        int cyclic[2] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC};
        MPI_Dims_create(ranks, 2, grid);
        for (int each = 0; each < ranks; each++)
            MPI_Type_create_darray(ranks, each, 2, sizes, cyclic, blocks, grid, MPI_ORDER_FORTRAN, etype, &types[each]);
    }
    for (int each = 0; each < ranks; each++) MPI_Type_commit(&types[each]);
}

/* The offset of each byte of one tile, found by packing arrays that hold their own indices. */
static int list_bytes(MPI_Datatype type, int *offsets, MPI_Aint *extent) {
    static unsigned char plane[MOST_TILE], packed[MOST_TILE];
    MPI_Aint low;
    int size;
    MPI_Type_size(type, &size), MPI_Type_get_extent(type, &low, extent);
    CHECK(low == 0 && *extent <= MOST_TILE);
    memset(offsets, 0, size * sizeof *offsets);
    for (int shift = 0, at = 0; shift < 24; shift += 8, at = 0) {
        for (int i = 0; i < *extent; i++) plane[i] = i >> shift;
        MPI_Pack(plane, 1, type, packed, size, &at, WORLD);
        for (int i = 0; i < size; i++) offsets[i] |= packed[i] << shift;
    }
    return size;
}

static MPI_Info draw_hints(void) {
    static const struct { const char *key, *values[4]; } HINTS[] = {
        {"cb_buffer_size", {"1000", "8192", "70000", "262144"}}, {"cb_nodes", {"1", "2", "3", "50"}},
        {"romio_cb_read", {"enable", "enable", "disable", "automatic"}},
        {"romio_cb_write", {"enable", "enable", "disable", "automatic"}},
        {"romio_ds_read", {"enable", "enable", "disable", "automatic"}},
        {"romio_ds_write", {"enable", "enable", "disable", "automatic"}},
        {"ind_rd_buffer_size", {"100", "3000", "65536", "65536"}}, {"ind_wr_buffer_size", {"100", "3000", "65536", "65536"}},
    };
    MPI_Info info;
    MPI_Info_create(&info);
    for (int i = 0; i < COUNT(HINTS); i++)
        if (draw(i == 0 ? 5 : 2)) MPI_Info_set(info, HINTS[i].key, HINTS[i].values[draw(4)]);
    return info;
}

#define EITHER(before, after, ...) (writes ? MPI_File_##before##write##after(__VA_ARGS__) : MPI_File_##before##read##after(__VA_ARGS__))

static void transfer(MPI_File file, int writes, int form, MPI_Offset at, void *data, int count, MPI_Datatype type, MPI_Status *status) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_File_seek(file, at, MPI_SEEK_SET);
    switch (form) {
    case 0: EITHER(, _at, file, at, data, count, type, status); break;
    case 1: EITHER(i, , file, data, count, type, &request); break;
    case 2: EITHER(, _at_all, file, at, data, count, type, status); break;
    case 3: EITHER(, _all, file, data, count, type, status); break;
    case 4: EITHER(i, _at_all, file, at, data, count, type, &request); break;
    default: EITHER(, _all_begin, file, data, count, type), EITHER(, _all_end, file, data, status);
    }
    if (request != MPI_REQUEST_NULL) MPI_Wait(&request, status);
}

static void access_once(MPI_File file, int writes, int serial) {
    static int offsets[MOST_TILE];
    int unit = ONE_OF(1, 4), swaps = unit == 4 && draw(3) == 0 ? 3 : 0, form = draw(6), start = ONE_OF(0, 4, 1001, 70000);
    int share = ONE_OF(500, 20000, slow ? 50000 : 600000), is_shared = !writes && draw(3) == 0;
    MPI_Datatype etype = unit == 4 ? MPI_INT : MPI_BYTE, types[MOST_RANKS];
    make_filetypes(etype, unit, types);
    for (int each = 0; each < ranks; each++) {
        /* Ranks may read the same bytes. */
        MPI_Datatype filetype = types[is_shared ? 0 : each], piece, spaced;
        MPI_Aint extent;
        int size = list_bytes(filetype, offsets, &extent), room = size / unit * (1 + share / extent);
        int first = draw(4) ? 0 : draw(room + 1), count = draw(4) ? room - first : draw(room - first + 1);
        /* In memory, the data is in pieces of so many etypes, with or without gaps. */
        int run = ONE_OF(1, 1, 7, 1500), gap = ONE_OF(0, 0, 2), len = count / run * run * unit, present = 0;
        unsigned char *data = each == rank ? blank((size_t)(count / run) * (run + gap) * unit) : NULL;
#define IN_FILE(i) (start + (first * unit + (i)) / size * extent + offsets[(first * unit + (i)) % size])
#define IN_MEMORY(i) data[((i) ^ swaps) / (run * unit) * (run + gap) * unit + ((i) ^ swaps) % (run * unit)]
        for (int i = 0; writes && i < len; i++) {
            CHECK(IN_FILE(i) < MOST_FILE);
            model[IN_FILE(i)] = pattern(i, serial + each);
            if (IN_FILE(i) >= model_len) model_len = IN_FILE(i) + 1;
            if (data) IN_MEMORY(i) = pattern(i, serial + each);
        }
        MPI_Info info = draw_hints();
        if (data) {
            MPI_Status status;
            CONTEXT("access %d, form %d, %s %d bytes", serial, form, writes ? "writes" : "reads", len);
            MPI_Type_contiguous(run, etype, &piece), MPI_Type_create_resized(piece, 0, (run + gap) * unit, &spaced);
            MPI_Type_commit(&spaced);
            MPI_File_set_view(file, start, etype, filetype, swaps ? "external32" : "native", info);
            transfer(file, writes, form, first, data, count / run, spaced, &status);
            while (present < len && IN_FILE(present) < model_len) present++;
            present &= ~swaps;
            EQUAL(bytes_of(&status), present);
            for (int i = 0; !writes && i < present; i++) {
                EQUAL(IN_MEMORY(i), model[IN_FILE(i)]);
                IN_MEMORY(i) = GUARD;
            }
            CHECK(writes || untouched(data - MARGIN, (size_t)(count / run) * (run + gap) * unit + 2 * MARGIN));
            MPI_Type_free(&piece), MPI_Type_free(&spaced), release(data);
        }
        MPI_Info_free(&info);
    }
    for (int each = 0; each < ranks; each++) MPI_Type_free(&types[each]);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 4 && ranks <= MOST_RANKS);
    state = atoi(argv[1]);
    const char *path = strchr(argv[3], ':') ? strchr(argv[3], ':') + 1 : argv[3];
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int round = 0, serial = 0; round < atoi(argv[2]); round++) {
        MPI_File file;
        memset(model, 0, model_len);
        fill(model, model_len = ONE_OF(0, 3, 50001, 900000), round);
        int plain = rank == 0 ? open(path, O_RDWR | O_CREAT | O_EXCL, 0600) : -1;
        if (rank == 0) EQUAL(write(plain, model, model_len), model_len);
        MPI_File_open(WORLD, argv[3], MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
        MPI_File_set_atomicity(file, draw(8) == 0);
        for (int step = 0; step < 4; step++) {
            access_once(file, step % 2, serial += ranks);
            MPI_Barrier(WORLD);
            if (rank == 0) EQUAL(pread(plain, found, sizeof found, 0), model_len);
            CHECK(rank > 0 || memcmp(found, model, model_len) == 0);
        }
        MPI_File_close(&file);
        CHECK(rank > 0 || close(plain) == 0);
    }
    return finish();
}
