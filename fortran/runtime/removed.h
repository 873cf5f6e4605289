/* The calls of MPI 1 that MPI 3 removed, and that many Fortran programs still make. Their addresses are default
 * integers. No module declares them. */

/* As in other libraries, an address keeps its low bits, so that the difference of two near ones is right. */
static void address(void *location, int *result, int *ierror) {
    MPI_Aint wide = 0;
    give(ierror, PMPI_Get_address(buffer_at(location), &wide));
    *result = (int)wide;
}

#define BOUND(name, value)                                                           \
    static void name(int *datatype, int *result, int *ierror) {                      \
        MPI_Aint lower = 0, extent = 0;                                              \
        give(ierror, PMPI_Type_get_extent(handle_of(Datatype, *datatype), &lower, &extent));   \
        *result = (int)(value);                                                      \
    }                                                                                \
    EXPORT(name, name)
BOUND(type_extent, extent);
BOUND(type_lb, lower);
BOUND(type_ub, lower + extent);

static MPI_Aint *widened(int count, const int *displacements) {
    MPI_Aint *wide = allocate(count > 0 ? count : 0, sizeof *wide);
    for (int at = 0; at < count; at++) wide[at] = displacements[at];
    return wide;
}

static void type_hvector(int *count, int *blocklength, int *stride, int *old, int *new, int *ierror) {
    f_Type_create_hvector(count, blocklength, &(MPI_Aint){*stride}, old, new, ierror);
}

static void type_hindexed(int *count, int *blocklengths, int *displacements, int *old, int *new, int *ierror) {
    MPI_Aint *wide = widened(*count, displacements);
    f_Type_create_hindexed(count, blocklengths, wide, old, new, ierror);
    free(wide);
}

static void type_struct(int *count, int *blocklengths, int *displacements, int *types, int *new, int *ierror) {
    MPI_Aint *wide = widened(*count, displacements);
    f_Type_create_struct(count, blocklengths, wide, types, new, ierror);
    free(wide);
}

EXPORT(address, address);
EXPORT(type_hvector, type_hvector);
EXPORT(type_hindexed, type_hindexed);
EXPORT(type_struct, type_struct);
EXPORT(errhandler_create, f_Comm_create_errhandler);
EXPORT(errhandler_get, f_Comm_get_errhandler);
EXPORT(errhandler_set, f_Comm_set_errhandler);
