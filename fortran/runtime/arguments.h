/* Turns Fortran's arguments into C's, and back. A LOGICAL is an int that holds 0 or 1 already. */

/* The common blocks of the markers. */
extern int ironrail_bottom_, ironrail_in_place_, ironrail_buffer_automatic_, ironrail_unweighted_,
    ironrail_weights_empty_, ironrail_errcodes_ignore_;
extern char ironrail_argv_null_, ironrail_argvs_null_;

enum { LONGEST_STRING = MPI_MAX_LIBRARY_VERSION_STRING, FEW_HANDLES = 64 };

static inline void give(int *ierror, int code) {
    if (ierror) *ierror = code;
}

/* As MPI_Comm_fromint and its kin do, without the call. */
static inline void *handle_of(int number) { return (void *)(uintptr_t)(unsigned)number; }
static inline int number_of(void *handle) { return (int)(uintptr_t)handle; }

static inline void *buffer_at(void *address) {
    return address == &ironrail_bottom_ ? MPI_BOTTOM : address == &ironrail_in_place_ ? MPI_IN_PLACE : address;
}

static inline void *place_at(void *address) {
    return address == &ironrail_buffer_automatic_ ? MPI_BUFFER_AUTOMATIC : buffer_at(address);
}

static inline void name_marker(void **address) {
    if (*address == MPI_BUFFER_AUTOMATIC) *address = &ironrail_buffer_automatic_;
}

static inline MPI_Status *status_at(int *address) {
    return address == MPI_F_STATUS_IGNORE || address == MPI_F_STATUSES_IGNORE ? NULL : (MPI_Status *)address;
}

static inline int *weights_at(int *address) {
    return address == &ironrail_unweighted_      ? MPI_UNWEIGHTED
           : address == &ironrail_weights_empty_ ? MPI_WEIGHTS_EMPTY
                                                 : address;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
    return memory;
}

/* Declares NAME_c, with the handles of an array of integers. */
#define HANDLES(type, name, count)                                                          \
    type name##_few[FEW_HANDLES];                                                           \
    type *name##_c = (count) > FEW_HANDLES ? allocate(count, sizeof(type)) : name##_few;    \
    for (MPI_Count at = 0; at < (count); at++) name##_c[at] = handle_of(name[at])
#define FREE_HANDLES(name) if (name##_c != name##_few) free(name##_c)

/* The length of an array with an element for each peer. */
static int peers(int comm) {
    int is_inter = 0, size = 0;
    if (PMPI_Comm_test_inter(handle_of(comm), &is_inter)) return 0;
    (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle_of(comm), &size);
    return size;
}

/* The same for each neighbour that this rank sends to, or receives from. */
static int neighbours(int number, int sends) {
    MPI_Comm comm = handle_of(number);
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
