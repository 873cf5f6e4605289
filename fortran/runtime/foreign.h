/* What programs import from the Fortran libraries of MPICH and Open MPI beyond the standard's calls: extensions, and
 * what their modules named mpi need. */

#define COMM handle_of(Comm, *comm)
#define EXTENSION(name, parameters, ...)            \
    static void x_##name parameters { __VA_ARGS__; } \
    EXPORT_EXTENSION(name, x_##name)
#define MAKES(kind, name, call)                                                                     \
    EXTENSION(name, (int *comm, int *result, int *ierror), MPI_##kind made = handle_of(kind, *result); \
              give(ierror, call(COMM, &made)); *result = number_of(kind, made))

EXTENSION(comm_revoke, (int *comm, int *ierror), give(ierror, PMPIX_Comm_revoke(COMM)));
EXTENSION(comm_failure_ack, (int *comm, int *ierror), give(ierror, PMPIX_Comm_failure_ack(COMM)));
EXTENSION(comm_is_revoked, (int *comm, int *flag, int *ierror), give(ierror, PMPIX_Comm_is_revoked(COMM, flag)));
EXTENSION(comm_agree, (int *comm, int *flag, int *ierror), give(ierror, PMPIX_Comm_agree(COMM, flag)));
EXTENSION(comm_ack_failed, (int *comm, int *most, int *count, int *ierror),
          give(ierror, PMPIX_Comm_ack_failed(COMM, *most, count)));
EXTENSION(comm_iagree, (int *comm, int *flag, int *request, int *ierror), MPI_Request made = MPI_REQUEST_NULL;
          give(ierror, PMPIX_Comm_iagree(COMM, flag, &made)); *request = number_of(Request, made));
MAKES(Comm, comm_shrink, PMPIX_Comm_shrink);
MAKES(Group, comm_get_failed, PMPIX_Comm_get_failed);
MAKES(Group, comm_failure_get_acked, PMPIX_Comm_failure_get_acked);

EXPORT(alloc_mem_cptr, f_Alloc_mem);
EXPORT(win_allocate_cptr, f_Win_allocate);
EXPORT(win_allocate_shared_cptr, f_Win_allocate_shared);
EXPORT(win_shared_query_cptr, f_Win_shared_query);

/* MPI_Sizeof has a procedure for each type and shape. */
#define SIZE(name, bytes) \
    void name(void *variable, int *size, int *ierror) { *size = bytes, give(ierror, MPI_SUCCESS); }

#ifdef IRONRAIL_MPICH_ABI
static void no_device(int *is_supported) { *is_supported = 0; }
EXPORT_EXTENSION(query_cuda_support, no_device);
EXPORT_EXTENSION(query_hip_support, no_device);
EXPORT_EXTENSION(query_ze_support, no_device);
EXTENSION(gpu_query_support, (int *kind, int *is_supported, int *ierror), no_device(is_supported); give(ierror, MPI_SUCCESS));

/* The module has mpi_f08's handle types too. */
#define COMPARE(kind)                                                                   \
    int __mpi_constants_MOD_##kind##eq(int *one, int *other) { return *one == *other; } \
    int __mpi_constants_MOD_##kind##neq(int *one, int *other) { return *one != *other; }
COMPARE(comm) COMPARE(datatype) COMPARE(errhandler) COMPARE(file) COMPARE(group) COMPARE(info) COMPARE(message)
COMPARE(op) COMPARE(request) COMPARE(session) COMPARE(win)

#define SIZES(type, bytes) \
    SIZE(__mpi_sizeofs_MOD_mpi_sizeof_##type, bytes) SIZE(__mpi_sizeofs_MOD_mpi_sizeof_##type##v, bytes)
SIZES(ch, 1) SIZES(l, 4) SIZES(i, 4) SIZES(i1, 1) SIZES(i2, 2) SIZES(i8, 8) SIZES(r, 4) SIZES(d, 8) SIZES(cx, 8)
/* Later versions name them by their kinds. */
SIZES(ch1, 1) SIZES(l4, 4) SIZES(i4, 4) SIZES(r4, 4) SIZES(r8, 8) SIZES(cx8, 8) SIZES(cx16, 16)
#else
#define SHAPE(type, bytes, shape) SIZE(mpi_sizeof_##type##_##shape##_, bytes)
#define FOUR(type, bytes, a, b, c, d) \
    SHAPE(type, bytes, a) SHAPE(type, bytes, b) SHAPE(type, bytes, c) SHAPE(type, bytes, d)
#define SIZES(type, bytes)                                                     \
    FOUR(type, bytes, scalar, r1, r2, r3) FOUR(type, bytes, r4, r5, r6, r7)    \
    FOUR(type, bytes, r8, r9, r10, r11) FOUR(type, bytes, r12, r13, r14, r15)
SIZES(character, 1) SIZES(logical, 4) SIZES(int8, 1) SIZES(int16, 2) SIZES(int32, 4) SIZES(int64, 8)
SIZES(real32, 4) SIZES(real64, 8) SIZES(real128, 16) SIZES(complex32, 8) SIZES(complex64, 16) SIZES(complex128, 32)
#endif
