# Builds a program for $abi, whose libraries are in $ours: as `plain`, and as `program` with a DT_RPATH that names
# another library. Its rank 0 prints the library's name and the size of the job.
# shellcheck shell=bash disable=SC2154
soname=$(basename "$ours"/libmpi.so.*)
cat >program.c <<'END'
#include <mpi.h>
#include <stdio.h>
int main(void) {
    char name[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, size, len;
    if (MPI_Init(NULL, NULL)) return puts("the other library") < 0;
    MPI_Get_library_version(name, &len), MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!rank) printf("%.8s %d\n", name, size);
    return MPI_Finalize();
}
END
mkdir -p other/{bin,lib,conda-meta}
echo 'char ompi_mpi_comm_world[512]; int MPI_Init() { return 1; }' | cc -shared -fPIC -xc - -o "other/lib/$soname"
cc -I"$source/abi/$abi" program.c "$ours/$soname" -o plain
cc -I"$source/abi/$abi" program.c "$ours/$soname" -Wl,-z,lazy,--disable-new-dtags,-rpath,"$PWD/other/lib" -o program
test "$(./program)" = "the other library"
