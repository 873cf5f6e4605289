/* Where Fortran has MPI_BOTTOM and its kin: in common blocks, whose names and layout are part of an ABI. */

#if defined IRONRAIL_MPICH_ABI
extern int mpipriv1_[], mpipriv2_[], mpifcmb5_[], mpifcmb9_[], mpifcmba_[];
extern char mpiprivc_[];
#define F_BOTTOM (mpipriv1_)
#define F_IN_PLACE (mpipriv1_ + 1)
#define F_STATUS_IGNORE (mpipriv1_ + 2)
#define F_STATUSES_IGNORE (mpipriv2_)
#define F_ERRCODES_IGNORE (mpipriv2_ + MPI_F_STATUS_SIZE)
#define F_ARGVS_NULL (mpiprivc_)
#define F_ARGV_NULL (mpiprivc_ + 1)
#define F_UNWEIGHTED (mpifcmb5_)
#define F_WEIGHTS_EMPTY (mpifcmb9_)
#define F_BUFFER_AUTOMATIC (mpifcmba_)
#else
#ifdef IRONRAIL_OPENMPI_ABI
#define BLOCK(name) mpi_fortran_##name##_
/* Its Fortran has no such marker. */
static int BLOCK(buffer_automatic)[1];
#else
#define BLOCK(name) ironrail_##name##_
#endif
extern int BLOCK(bottom)[], BLOCK(in_place)[], BLOCK(status_ignore)[], BLOCK(statuses_ignore)[],
    BLOCK(errcodes_ignore)[], BLOCK(unweighted)[], BLOCK(weights_empty)[], BLOCK(buffer_automatic)[];
extern char BLOCK(argvs_null)[], BLOCK(argv_null)[];
#define F_BOTTOM BLOCK(bottom)
#define F_IN_PLACE BLOCK(in_place)
#define F_STATUS_IGNORE BLOCK(status_ignore)
#define F_STATUSES_IGNORE BLOCK(statuses_ignore)
#define F_ERRCODES_IGNORE BLOCK(errcodes_ignore)
#define F_ARGVS_NULL BLOCK(argvs_null)
#define F_ARGV_NULL BLOCK(argv_null)
#define F_UNWEIGHTED BLOCK(unweighted)
#define F_WEIGHTS_EMPTY BLOCK(weights_empty)
#define F_BUFFER_AUTOMATIC BLOCK(buffer_automatic)
#endif
