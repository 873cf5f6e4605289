/* Sessions: before MPI_Init, again after all have ended, and outliving MPI_Finalize. */
#include "check.h"

static int raised;
static void note(MPI_Session *session, int *code, ...) { raised = *session == MPI_SESSION_NULL ? -1 : *code; }

static MPI_Session open_one(void) {
    MPI_Session session;
    MPI_Errhandler handler;
    MPI_Session_create_errhandler(note, &handler);
    EQUAL(MPI_Session_init(MPI_INFO_NULL, handler, &session), MPI_SUCCESS);
    MPI_Errhandler_free(&handler);
    return session;
}

static void use_and_close(MPI_Session session) {
    char name[32], value[16];
    int count, len = 0, flag, sum, size;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Info info;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    EQUAL(count, 2);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &len, NULL);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &len, name);
    CHECK(!strcmp(name, "mpi://WORLD"));
    raised = 0;
    MPI_Group_from_session_pset(session, "mpi://NONE", &group);
    EQUAL(raised, MPI_ERR_ARG);
    MPI_Group_from_session_pset(session, name, &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Session_get_pset_info(session, name, &info);
    MPI_Info_get(info, "mpi_size", 15, value, &flag);
    EQUAL(atoi(value), sum);

    MPI_Session_attach_buffer(session, name, sizeof name);
    MPI_Bsend(&sum, 1, MPI_INT, (rank + 1) % sum, 0, comm);
    MPI_Recv(&size, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    EQUAL(size, sum);
    MPI_Info_free(&info);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    EQUAL(MPI_Session_finalize(&session), MPI_SUCCESS);
    CHECK(session == MPI_SESSION_NULL);
}

int main(int argc, char **argv) {
    int flag;
    MPI_Session first = open_one(), second = open_one();
    use_and_close(first);
    use_and_close(second);
    MPI_Initialized(&flag);
    CHECK(!flag);
    first = open_one();
    if (argc > 1) {
        MPI_Init(&argc, &argv);
        MPI_Barrier(WORLD);
        MPI_Finalize();
        MPI_Finalized(&flag);
        CHECK(flag);
    }
    use_and_close(first);
    use_and_close(open_one());
    return 0;
}
