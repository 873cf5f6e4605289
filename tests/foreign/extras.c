/* What the foreign ABIs have and the standard one lacks, and the values that they spell differently. */
#include "../programs/check.h"

int MPI_Type_struct(int, int *, MPI_Aint *, MPI_Datatype *, MPI_Datatype *), MPI_Type_lb(MPI_Datatype, MPI_Aint *);
int MPI_Type_ub(MPI_Datatype, MPI_Aint *), MPI_Errhandler_set(MPI_Comm, MPI_Errhandler), MPIX_Query_cuda_support(void);
#ifdef IRONRAIL_MPICH_ABI
#define LACKING MPIX_Waitall_enqueue
#else
#define LACKING OMPI_Affinity_str
#endif
int LACKING(void);

static void bounds_from_markers(void) {
    MPI_Datatype padded;
    MPI_Aint lower, upper;
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-4, 0, 13}, (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &padded);
    MPI_Type_lb(padded, &lower), MPI_Type_ub(padded, &upper);
    EQUAL(lower, -4);
    EQUAL(upper, 13);
    CHECK(MPI_Type_f2c(MPI_Type_c2f(padded)) == padded && MPI_Type_f2c(MPI_Type_c2f(MPI_INT)) == MPI_INT);
    MPI_Type_free(&padded);
}

static void special_ranks(void) {
    MPI_Status status;
    MPI_Count len;
    int word = 0, is_cancelled;
    MPI_Recv(&word, 1, MPI_INT, MPI_PROC_NULL, 5, WORLD, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    MPI_Status_set_cancelled(&status, 1), MPI_Status_set_elements_x(&status, MPI_BYTE, 5LL << 32 | 7);
    MPI_Get_elements_x(&status, MPI_BYTE, &len), MPI_Test_cancelled(&status, &is_cancelled);
    CHECK(len == (5LL << 32 | 7) && is_cancelled);
    for (int source = -6; source < 0; source++) {
        int is_valid = source == MPI_ANY_SOURCE || source == MPI_PROC_NULL;
        EQUAL(MPI_Iprobe(source, 0, WORLD, &word, MPI_STATUS_IGNORE), is_valid ? MPI_SUCCESS : MPI_ERR_RANK);
        EQUAL(MPI_Send(&word, 1, MPI_INT, source, 0, WORLD), source == MPI_PROC_NULL ? MPI_SUCCESS : MPI_ERR_RANK);
        EQUAL(MPI_Iprobe(0, source, WORLD, &word, MPI_STATUS_IGNORE), source == MPI_ANY_TAG ? MPI_SUCCESS : MPI_ERR_TAG);
    }
    EQUAL(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, peer, 0, WORLD), MPI_ERR_BUFFER);
}

int main(void) {
    int major, minor, all[2];
    start(MPI_THREAD_MULTIPLE);
    MPI_Info sizes;
    MPI_Abi_get_info(&sizes);
    MPI_Info_get_nkeys(sizes, &major);
    EQUAL(major, 3);
    MPI_Info_free(&sizes);
    MPI_Abi_get_version(&major, &minor);
    CHECK(major == -1 && minor == -1 && !MPIX_Query_cuda_support());
    bounds_from_markers();
    /* An argument that counts only at the root may be anything elsewhere. */
    MPI_Gather(&rank, 1, MPI_INT, all, 1, rank ? (MPI_Datatype)0x7000 : MPI_INT, 0, WORLD);
    CHECK(rank || all[1] == 1);

    /* As in MPI 3, this handler takes the errors that belong to no object. */
    MPI_Errhandler_set(WORLD, MPI_ERRORS_RETURN);
    EQUAL(MPI_Type_size(MPI_DATATYPE_NULL, &major), MPI_ERR_TYPE);
    EQUAL(LACKING(), MPI_ERR_UNSUPPORTED_OPERATION);
    special_ranks();
    return finish();
}
