/* hardware LEVEL:SIZE...: each rank's part has that size after a split by that hardware; 0 means that it is in none.
 * The level `any` leaves the choice to MPI, and is followed by the name that MPI must give. */
#include "check.h"

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    for (int at = 1; at < argc; at++) {
        char *colon = strrchr(argv[at], ':'), chosen[MPI_MAX_INFO_VAL] = "";
        int size = 0, is_set, is_unguided = !strncmp(argv[at], "any=", 4);
        MPI_Info info;
        MPI_Comm part;
        CONTEXT("%s", argv[at]);
        *colon = 0;
        MPI_Info_create(&info);
        if (!is_unguided) MPI_Info_set(info, "mpi_hw_resource_type", argv[at]);
        MPI_Comm_split_type(WORLD, is_unguided ? MPI_COMM_TYPE_HW_UNGUIDED : MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
        if (part != MPI_COMM_NULL) MPI_Comm_size(part, &size), MPI_Barrier(part), MPI_Comm_free(&part);
        EQUAL(size, atoi(colon + 1));
        MPI_Info_get_string(info, "mpi_hw_resource_type", &(int){sizeof chosen}, chosen, &is_set);
        CHECK(!is_unguided || !strcmp(chosen, argv[at] + 4));
        MPI_Info_free(&info);
        if (is_unguided || strncmp(argv[at], "hwloc://", 8)) continue;
        MPI_Get_hw_resource_info(&info);
        MPI_Info_get_string(info, argv[at], &(int){sizeof chosen}, chosen, &is_set);
        CHECK(is_set && !strcmp(chosen, size ? "true" : "false"));
        MPI_Info_free(&info);
    }
    return finish();
}
