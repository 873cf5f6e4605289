/* libmpifort_abi. It is one unit of translation, since an alias must stand beside its function. */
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

#include "arguments.h"
#include "sections.h"
#include "callbacks.h"
#include "irregular.h"
#include "calls.h"
#include "removed.h"
