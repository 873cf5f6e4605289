/* Start-up, enquiries and one message around a ring. It is valid as C and as C++.
 * Rank 0 prints the job's size. */
#include "check.h"

static void phase(int initialized, int finalized) {
    int flag;
    MPI_Initialized(&flag);
    EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    EQUAL(flag, finalized);
}

static int maxprocs(void) {
    char value[16];
    int room = sizeof value, flag;
    MPI_Info info;
    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_get_string(info, "maxprocs", &room, value, &flag);
    MPI_Info_free(&info);
    return flag ? atoi(value) : -1;
}

int main(int argc, char **argv) {
    static char text[MPI_MAX_LIBRARY_VERSION_STRING + MPI_MAX_PROCESSOR_NAME], host[256];
    int major, minor, len, value;

    phase(0, 0);
    MPI_Get_version(&major, &minor);
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    MPI_Abi_get_version(&major, &minor);
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
    MPI_Get_library_version(text, &len);
    CHECK(strstr(text, "Ironrail") && len == (int)strlen(text));

    int announced = maxprocs();
    MPI_Init(&argc, &argv);
    phase(1, 0);
    double began = MPI_Wtime();
    MPI_Comm_rank(WORLD, &rank);
    PMPI_Comm_size(WORLD, &ranks);
    MPI_Is_thread_main(&value);
    CHECK(value);
    MPI_Get_processor_name(text, &len);
    CHECK(gethostname(host, sizeof host) == 0 && !strcmp(text, host) && len == (int)strlen(host));

    int left = (rank + ranks - 1) % ranks;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, &value, 1, MPI_INT, left, 0, WORLD,
                 MPI_STATUS_IGNORE);
    EQUAL(value, left);
    MPI_Barrier(WORLD);
    CHECK(MPI_Wtime() >= began && MPI_Wtick() > 0);

    MPI_Finalize();
    phase(1, 1);
    EQUAL(announced, ranks);
    EQUAL(maxprocs(), ranks);
    if (rank == 0) printf("%d\n", ranks);
    return 0;
}
