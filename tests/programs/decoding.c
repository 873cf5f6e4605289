/* Decoding and naming datatypes, packing, and external32. */
#include "check.h"
#include <float.h>
#include <math.h>
#include <wchar.h>

#define ENVELOPE(type, integers, addresses, types, combiner)          \
    do {                                                              \
        int got[4];                                                   \
        MPI_Type_get_envelope(type, got, got + 1, got + 2, got + 3);  \
        EQUAL(got[0], integers); EQUAL(got[1], addresses);            \
        EQUAL(got[2], types); EQUAL(got[3], combiner);                \
    } while (0)

static void contents(void) {
    MPI_Datatype vector, both, large, parts[2];
    int ints[8], size;
    MPI_Aint addresses[2];
    MPI_Count counts[4], n[4];
    ENVELOPE(MPI_DOUBLE_INT, 0, 0, 0, MPI_COMBINER_NAMED);
    EQUAL(MPI_Type_get_contents(MPI_INT, 8, 2, 2, ints, addresses, parts), MPI_ERR_TYPE);
    MPI_Type_vector(3, 2, -5, MPI_LONG, &vector);
    MPI_Type_create_struct(2, (int[]){1, 0}, (MPI_Aint[]){16, -8}, (MPI_Datatype[]){vector, MPI_CHAR}, &both);
    MPI_Type_free(&vector);
    ENVELOPE(both, 3, 2, 2, MPI_COMBINER_STRUCT);
    EQUAL(MPI_Type_get_contents(both, 2, 2, 2, ints, addresses, parts), MPI_ERR_ARG);
    MPI_Type_get_contents(both, 8, 2, 2, ints, addresses, parts);
    CHECK(ints[0] == 2 && ints[1] == 1 && ints[2] == 0 && addresses[1] == -8 && parts[1] == MPI_CHAR);
    MPI_Type_free(&both);
    vector = parts[0];
    ENVELOPE(vector, 3, 0, 1, MPI_COMBINER_VECTOR);
    MPI_Type_get_contents(vector, 3, 0, 1, ints, NULL, parts);
    CHECK(ints[0] == 3 && ints[1] == 2 && ints[2] == -5 && parts[0] == MPI_LONG);
    EQUAL(MPI_Type_free(&vector), MPI_SUCCESS);

    MPI_Type_create_subarray_c(1, (MPI_Count[]){1L << 33}, (MPI_Count[]){4}, (MPI_Count[]){7}, MPI_ORDER_C, MPI_INT, &large);
    MPI_Type_get_envelope_c(large, n, n + 1, n + 2, n + 3, ints);
    CHECK(n[0] == 2 && n[1] == 0 && n[2] == 3 && n[3] == 1 && ints[0] == MPI_COMBINER_SUBARRAY);
    MPI_Type_get_contents_c(large, 2, 0, 3, 1, ints, NULL, counts, parts);
    CHECK(ints[1] == MPI_ORDER_C && counts[0] == 1L << 33 && counts[2] == 7);
    EQUAL(MPI_Type_get_envelope(large, ints, ints, ints, ints), MPI_ERR_TYPE);

    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &parts[0]);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &parts[1]);
    CHECK(parts[0] == parts[1]);
    ENVELOPE(parts[0], 2, 0, 0, MPI_COMBINER_F90_REAL);
    MPI_Type_size(parts[0], &size);
    EQUAL(size, 8);
    EQUAL(MPI_Type_free(&parts[0]), MPI_ERR_TYPE);

    /* The last free ends the whole chain at once. */
    for (int i = 0; i < 200000; i++) {
        MPI_Type_dup(large, &both);
        MPI_Type_free(&large);
        large = both;
    }
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_get_name(large, name, &size);
    EQUAL(size, 0);
    MPI_Type_set_name(large, "mine  ");
    MPI_Type_get_name(large, name, &size);
    CHECK(size == 4 && !strcmp(name, "mine"));
    MPI_Type_get_name(MPI_2INT, name, &size);
    CHECK(!strcmp(name, "MPI_2INT"));
    MPI_Type_free(&large);
}

static void packing(void) {
    int from[6] = {1, 2, 3, 4, 5, 6}, to[3], position = 1, size;
    char packed[13];
    MPI_Datatype odd;
    MPI_Type_vector(3, 1, 2, MPI_INT, &odd);
    MPI_Type_commit(&odd);
    MPI_Pack_size(1, odd, WORLD, &size);
    EQUAL(size, 12);
    EQUAL(MPI_Pack(from, 1, odd, packed, 12, &position, WORLD), MPI_ERR_TRUNCATE);
    MPI_Pack(from, 1, odd, packed, 13, &position, WORLD);
    EQUAL(position, 13);
    position = 1;
    MPI_Unpack(packed, 13, &position, to, 3, MPI_INT, WORLD);
    CHECK(to[0] == 1 && to[1] == 3 && to[2] == 5);
    MPI_Status status;
    MPI_Status_set_elements(&status, odd, 4);
    EQUAL(bytes_of(&status), 16);
    MPI_Type_free(&odd);
}

static void external32(void) {
    struct record { long a; long double b; wchar_t c; float d[2]; } from[2] = {
        {-2, 1.5L, 0x20ac, {1, -2}}, {7, -1.0L / 3, 'x', {3, 4}}}, to[2];
    MPI_Aint at[] = {0, offsetof(struct record, b), offsetof(struct record, c), offsetof(struct record, d)};
    MPI_Datatype type, members[] = {MPI_LONG, MPI_LONG_DOUBLE, MPI_WCHAR, MPI_C_FLOAT_COMPLEX};
    MPI_Type_create_struct(4, (int[]){1, 1, 1, 1}, at, members, &type);
    MPI_Type_commit(&type);
    unsigned char packed[96], first[30] = {255, 255, 255, 254, 0x3f, 0xff, 0x80, [20] = 0x20, 0xac, 0x3f, 0x80, 0, 0, 0xc0};
    MPI_Aint size, position = 0;
    MPI_Pack_external_size("external32", 2, type, &size);
    EQUAL(size, 60);
    EQUAL(MPI_Pack_external_size("native", 2, type, &size), MPI_ERR_UNSUPPORTED_DATAREP);
    MPI_Pack_external("external32", from, 2, type, packed, 60, &position);
    CHECK(position == 60 && !memcmp(packed, first, 30));
    position = 0;
    MPI_Unpack_external("external32", packed, 60, &position, to, 2, type);
    for (int i = 0; i < 2; i++)
        CHECK(to[i].a == from[i].a && to[i].b == from[i].b && to[i].c == from[i].c && to[i].d[1] == from[i].d[1]);

    long double edges[5] = {0, LDBL_MAX, LDBL_MIN / 8, -INFINITY, NAN}, back[6];
    position = 0;
    MPI_Pack_external("external32", edges, 5, MPI_LONG_DOUBLE, packed, 96, &position);
    /* The greatest binary128 below 2, which the x87 rounds up. */
    memset(packed + 80, 255, 16);
    packed[80] = 0x3f;
    position = 0;
    MPI_Unpack_external("external32", packed, 96, &position, back, 6, MPI_LONG_DOUBLE);
    for (int i = 0; i < 4; i++) CHECK(back[i] == edges[i]);
    CHECK(isnan(back[4]) && (LDBL_MANT_DIG != 64 || back[5] == 2));
    MPI_Type_free(&type);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    contents();
    packing();
    external32();
    return finish();
}
