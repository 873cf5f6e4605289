/* The calls that take Fortran's callbacks, and attributes. */

/* The PMPIX_ functions are in the C library, for this one alone. `is_narrow` is for MPI 1's calls, whose values are default integers. */
#define ATTRIBUTES(Object, kind)                                                                                   \
    int PMPIX_##Object##_create_fortran_keyval(void *copy, void *delete, int *key, MPI_Aint state, int is_narrow); \
    int PMPIX_##Object##_set_fortran_attr(MPI_##kind object, int key, MPI_Aint value, int is_narrow);              \
    int PMPIX_##Object##_get_fortran_attr(MPI_##kind object, int key, MPI_Aint *value, int *flag);                 \
    static void f_##Object##_create_keyval(void *copy, void *delete, int *key, MPI_Aint *state, int *ierror) {     \
        give(ierror, PMPIX_##Object##_create_fortran_keyval(copy, delete, key, *state, 0));                        \
    }                                                                                                              \
    static void f_##Object##_set_attr(int *object, int *key, MPI_Aint *value, int *ierror) {                       \
        give(ierror, PMPIX_##Object##_set_fortran_attr(handle_of(kind, *object), *key, *value, 0));                \
    }                                                                                                              \
    static void f_##Object##_get_attr(int *object, int *key, MPI_Aint *value, int *flag, int *ierror) {            \
        give(ierror, PMPIX_##Object##_get_fortran_attr(handle_of(kind, *object), *key, value, flag));              \
    }
ATTRIBUTES(Comm, Comm)
ATTRIBUTES(Type, Datatype)
ATTRIBUTES(Win, Win)

#define HANDLER(Object)                                                                      \
    int PMPIX_##Object##_create_errhandler_fortran(void *function, MPI_Errhandler *handler); \
    static void f_##Object##_create_errhandler(void *function, int *handler, int *ierror) {  \
        MPI_Errhandler made = MPI_ERRHANDLER_NULL;                                           \
        give(ierror, PMPIX_##Object##_create_errhandler_fortran(function, &made));           \
        *handler = number_of(Errhandler, made);                                              \
    }
HANDLER(Comm)
HANDLER(File)
HANDLER(Session)
HANDLER(Win)

#define OPERATION(form)                                                                 \
    int PMPIX_Op_create_fortran##form(void *function, int commute, MPI_Op *op);         \
    static void f_Op_create##form(void *function, int *commute, int *op, int *ierror) { \
        MPI_Op made = MPI_OP_NULL;                                                      \
        give(ierror, PMPIX_Op_create_fortran##form(function, *commute, &made));         \
        *op = number_of(Op, made);                                                      \
    }
OPERATION()
OPERATION(_c)

static void f_Keyval_create(void *copy, void *delete, int *key, int *state, int *ierror) {
    give(ierror, PMPIX_Comm_create_fortran_keyval(copy, delete, key, *state, 1));
}

static void f_Attr_put(int *comm, int *key, int *value, int *ierror) {
    give(ierror, PMPIX_Comm_set_fortran_attr(handle_of(Comm, *comm), *key, *value, 1));
}

static void f_Attr_get(int *comm, int *key, int *value, int *flag, int *ierror) {
    MPI_Aint wide = *value;
    give(ierror, PMPIX_Comm_get_fortran_attr(handle_of(Comm, *comm), *key, &wide, flag));
    *value = (int)wide;
}

static void copy_nothing(int *object, int *key, void *state, void *old, void *new, int *flag, int *ierror) {
    *flag = 0, *ierror = MPI_SUCCESS;
}

static void copy_wide(int *object, int *key, void *state, MPI_Aint *old, MPI_Aint *new, int *flag, int *ierror) {
    *new = *old, *flag = 1, *ierror = MPI_SUCCESS;
}

static void copy_narrow(int *object, int *key, void *state, int *old, int *new, int *flag, int *ierror) {
    *new = *old, *flag = 1, *ierror = MPI_SUCCESS;
}

static void delete_nothing(int *object, int *key, void *value, void *state, int *ierror) { *ierror = MPI_SUCCESS; }

#define PREDEFINED(object, duplicate)           \
    EXPORT(object##null_copy_fn, copy_nothing); \
    EXPORT(object##dup_fn, duplicate);          \
    EXPORT(object##null_delete_fn, delete_nothing)
PREDEFINED(, copy_narrow);
PREDEFINED(comm_, copy_wide);
PREDEFINED(type_, copy_wide);
PREDEFINED(win_, copy_wide);

struct generalized {
    void (*query)(MPI_Aint *, MPI_Status *, int *);
    void (*free)(MPI_Aint *, int *);
    void (*cancel)(MPI_Aint *, int *, int *);
    /* Programs count on the callbacks getting their own variable, as they do in other libraries. */
    MPI_Aint *state;
};

static int query_request(void *state, MPI_Status *status) {
    struct generalized *it = state;
    int code = MPI_SUCCESS;
    it->query(it->state, status, &code);
    return code;
}

static int free_request(void *state) {
    struct generalized *it = state;
    int code = MPI_SUCCESS;
    it->free(it->state, &code);
    free(it);
    return code;
}

static int cancel_request(void *state, int is_complete) {
    struct generalized *it = state;
    int code = MPI_SUCCESS;
    it->cancel(it->state, &is_complete, &code);
    return code;
}

static void f_Grequest_start(void *query, void *release, void *cancel, MPI_Aint *state, int *request, int *ierror) {
    struct generalized *it = allocate(0, sizeof *it);
    MPI_Request made = MPI_REQUEST_NULL;
    *it = (struct generalized){query, release, cancel, state};
    give(ierror, PMPI_Grequest_start(query_request, free_request, cancel_request, it, &made));
    *request = number_of(Request, made);
}

/* A representation is never withdrawn, so this is never freed. */
struct representation {
    void (*convert[2])(void *, int *, MPI_Count *, void *, MPI_Offset *, MPI_Aint *, int *);
    void (*extent)(int *, MPI_Aint *, MPI_Aint *, int *);
    MPI_Aint state;
};

/* A count's first half is its default integer. */
static int convert(int way, void *user, MPI_Datatype type, MPI_Count count, void *file, MPI_Offset at, void *state) {
    struct representation *it = state;
    int code = MPI_SUCCESS;
    it->convert[way](user, &(int){number_of(Datatype, type)}, &count, file, &at, &it->state, &code);
    return code;
}

#define CONVERSION(name, way, Count)                                                                      \
    static int name(void *user, MPI_Datatype type, Count count, void *file, MPI_Offset at, void *state) { \
        return convert(way, user, type, count, file, at, state);                                          \
    }
CONVERSION(convert_read, 0, int)
CONVERSION(convert_write, 1, int)
CONVERSION(convert_read_c, 0, MPI_Count)
CONVERSION(convert_write_c, 1, MPI_Count)

static int extent_in_file(MPI_Datatype type, MPI_Aint *extent, void *state) {
    struct representation *it = state;
    int code = MPI_SUCCESS;
    it->extent(&(int){number_of(Datatype, type)}, extent, &it->state, &code);
    return code;
}

/* Only their addresses count. */
void mpi_conversion_fn_null_(void) {}
void mpi_conversion_fn_null_c_(void) {}

#define REGISTER(form)                                                                                             \
    static void f_Register_datarep##form(char *name, void *read, void *write, void *extent, MPI_Aint *state,       \
                                         int *ierror, size_t name_len) {                                           \
        struct representation *it = allocate(0, sizeof *it);                                                       \
        char *name_c = c_string(name, name_len, 0);                                                                \
        void *none = mpi_conversion_fn_null##form##_;                                                              \
        *it = (struct representation){{read, write}, extent, *state};                                              \
        give(ierror, PMPI_Register_datarep##form(name_c, read == none ? NULL : convert_read##form,                 \
                                                 write == none ? NULL : convert_write##form, extent_in_file, it)); \
        free(name_c);                                                                                              \
    }
REGISTER()
REGISTER(_c)
