/* MPI_LB and MPI_UB, which MPI 3 removed, for ROMIO's tests. They use them only as the first and last of three members. */
#include <mpi.h>

#define MPI_LB MPI_DATATYPE_NULL
#define MPI_UB MPI_DATATYPE_NULL

static int struct_with_bounds(int count, const int *lengths, const MPI_Aint *displacements, const MPI_Datatype *types,
                              MPI_Datatype *result) {
    if (count != 3 || types[0] != MPI_LB || types[2] != MPI_UB)
        return MPI_Type_create_struct(count, lengths, displacements, types, result);
    MPI_Datatype member;
    MPI_Type_create_struct(1, lengths + 1, displacements + 1, types + 1, &member);
    MPI_Type_create_resized(member, displacements[0], displacements[2] - displacements[0], result);
    return MPI_Type_free(&member);
}

#define MPI_Type_create_struct struct_with_bounds
