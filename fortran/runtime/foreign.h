/* What a program imports if it was compiled with the module mpi of MPICH or of Open MPI, and mpif.h lacks. */

EXPORT(alloc_mem_cptr, f_Alloc_mem);
EXPORT(win_allocate_cptr, f_Win_allocate);
EXPORT(win_allocate_shared_cptr, f_Win_allocate_shared);
EXPORT(win_shared_query_cptr, f_Win_shared_query);

/* MPI_Sizeof has a procedure for each type and shape. */
#define SIZE(name, bytes) \
    void name(void *variable, int *size, int *ierror) { *size = bytes, give(ierror, MPI_SUCCESS); }

#ifdef IRONRAIL_MPICH_ABI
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
