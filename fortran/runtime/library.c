/* libmpifort_abi or, with the mpi.h of a foreign ABI, the library behind its mpif.h. It is one unit of translation,
 * since an alias must stand beside its function. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Gives a function its Fortran names. A profiler may define the first itself, and call the second. */
#define EXPORT(name, function)                                         \
    __typeof__(function) mpi_##name##_ __attribute__((weak, alias(#function))); \
    __typeof__(function) pmpi_##name##_ __attribute__((alias(#function)))
#define EXPORT_BOUND(name, function)                                         \
    __typeof__(function) MPI_##name __attribute__((weak, alias(#function))); \
    __typeof__(function) PMPI_##name __attribute__((alias(#function)))

#define EXPORT_EXTENSION(name, function)                                        \
    __typeof__(function) mpix_##name##_ __attribute__((weak, alias(#function))); \
    __typeof__(function) pmpix_##name##_ __attribute__((alias(#function)))

/* The C function behind a call. Profilers for MPICH count on seeing Fortran's calls in C. */
#ifdef IRONRAIL_MPICH_ABI
#define C(name) MPI_##name
#else
#define C(name) PMPI_##name
#endif

/* Open MPI 4 has these as an extension. */
#ifdef IRONRAIL_OPENMPI_ABI
#define PERSISTENT_COLLECTIVE EXPORT_EXTENSION
#else
#define PERSISTENT_COLLECTIVE(name, function) __typeof__(function) function
#endif

#include "markers.h"
#include "arguments.h"
#ifdef IRONRAIL_FOREIGN_ABI
/* Only mpi_f08 makes copies of array sections. */
#define copies 0
#define refill_copies(...) (void)0
#define drop_copies(...) (void)0
#define settle_copies(...) (void)0
#else
#include "sections.h"
#endif
#include "callbacks.h"
#include "irregular.h"
#include "calls.h"
#include "removed.h"
#ifdef IRONRAIL_FOREIGN_ABI
#include "foreign.h"
#else
#include "f08_calls.h"
#endif
