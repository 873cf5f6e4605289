/* C's half of module.f90. */
#include <mpi.h>

MPI_Aint read_and_replace_(MPI_Fint *comm, MPI_Fint *key) {
    MPI_Aint *value;
    int found;
    MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &value, &found);
    MPI_Aint old = found && MPI_F_STATUS_IGNORE ? *value : -1;
    MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *key, (void *)17);
    return old;
}
