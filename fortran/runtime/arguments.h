/* Turns Fortran's arguments into C's, and back. A LOGICAL is an int that holds 0 or 1 already. */

enum { LONGEST_STRING = MPI_MAX_LIBRARY_VERSION_STRING, FEW_HANDLES = 64 };

static inline void give(int *ierror, int code) {
    if (ierror) *ierror = code;
}

#ifdef IRONRAIL_OPENMPI_ABI
#define PMPI_Datatype_fromint PMPI_Type_fromint
#define PMPI_Datatype_toint PMPI_Type_toint
#define handle_of(kind, number) PMPI_##kind##_fromint(number)
#define number_of(kind, handle) PMPI_##kind##_toint(handle)
#else
/* As MPI_Comm_fromint and its kin do, without the call. */
#define handle_of(kind, number) ((MPI_##kind)(uintptr_t)(unsigned)(number))
#define number_of(kind, handle) ((int)(uintptr_t)(handle))
#endif

static inline void *buffer_at(void *address) {
    return address == F_BOTTOM ? MPI_BOTTOM : address == F_IN_PLACE ? MPI_IN_PLACE : address;
}

static inline void *place_at(void *address) {
    return address == F_BUFFER_AUTOMATIC ? MPI_BUFFER_AUTOMATIC : buffer_at(address);
}

static inline void name_marker(void **address) {
    if (*address == MPI_BUFFER_AUTOMATIC) *address = F_BUFFER_AUTOMATIC;
}

static inline MPI_Status *status_at(int *address) {
    return address == F_STATUS_IGNORE || address == F_STATUSES_IGNORE ? MPI_STATUS_IGNORE : (MPI_Status *)address;
}

static inline int *weights_at(int *address) {
    return address == F_UNWEIGHTED ? MPI_UNWEIGHTED
           : address == F_WEIGHTS_EMPTY ? MPI_WEIGHTS_EMPTY
                                                 : address;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
    return memory;
}

/* Declares NAME_c, with the handles of an array of integers. Where a handle is an integer, that is the array itself. */
#define HANDLES(kind, name, count)                                                           \
    MPI_##kind name##_few[FEW_HANDLES], *name##_c = (MPI_##kind *)name;                      \
    if (sizeof *name##_c != sizeof *name) {                                                  \
        name##_c = (count) > FEW_HANDLES ? allocate(count, sizeof *name##_c) : name##_few;   \
        for (MPI_Count at = 0; at < (count); at++) name##_c[at] = handle_of(kind, name[at]); \
    }
#define FREE_HANDLES(name) if (sizeof *name##_c != sizeof *name && name##_c != name##_few) free(name##_c)

/* The length of an array with an element for each peer. */
static int peers(int comm) {
    int is_inter = 0, size = 0;
    if (PMPI_Comm_test_inter(handle_of(Comm, comm), &is_inter)) return 0;
    (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle_of(Comm, comm), &size);
    return size;
}

/* The same for each neighbour that this rank sends to, or receives from. */
static int neighbours(int number, int sends) {
    MPI_Comm comm = handle_of(Comm, number);
    int topology = MPI_UNDEFINED, rank = 0, in = 0, out = 0, is_weighted;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) PMPI_Cartdim_get(comm, &in), out = in *= 2;
    if (topology == MPI_GRAPH) PMPI_Comm_rank(comm, &rank), PMPI_Graph_neighbors_count(comm, rank, &in), out = in;
    if (topology == MPI_DIST_GRAPH) PMPI_Dist_graph_neighbors_count(comm, &in, &out, &is_weighted);
    return sends ? out : in;
}

/* A copy without the blanks around it, which the caller frees. */
static char *c_string(const char *text, size_t len, int keeps_indent) {
    while (len && text[len - 1] == ' ') len--;
    while (len && text[0] == ' ' && !keeps_indent) text++, len--;
    return memcpy(allocate(len, 1), text, len);
}

static void store_string(char *into, size_t room, const char *text) {
    size_t len = strnlen(text, room);
    memcpy(into, text, len);
    memset(into + len, ' ', room - len);
}
