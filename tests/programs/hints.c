/* Info objects, and messages on a communicator that has been given hints. */
#include "check.h"

static void holds(MPI_Info info, const char *key, const char *expected) {
    char value[MPI_MAX_INFO_VAL];
    int room = sizeof value, found;
    MPI_Info_get_string(info, key, &room, value, &found);
    EQUAL(found, expected != NULL);
    if (found) CHECK(!strcmp(value, expected) && room == (int)strlen(expected) + 1);
}

static void info_objects(MPI_Info info) {
    MPI_Info copy, stale;
    char text[MPI_MAX_INFO_KEY + 2];
    int number, room = 3;
    MPI_Info_set(info, "first", "one");
    MPI_Info_set(info, "second", "two");
    MPI_Info_set(info, "first", "uno");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "first");
    holds(info, "first", NULL);
    holds(copy, "first", "uno");
    MPI_Info_get_nkeys(copy, &number);
    EQUAL(number, 2);
    MPI_Info_get_nthkey(copy, 1, text);
    CHECK(!strcmp(text, "second"));
    MPI_Info_get_string(copy, "first", &room, text, &number);
    CHECK(number && room == 4 && !strcmp(text, "un"));
    stale = copy;
    MPI_Info_free(&copy);
    CHECK(copy == MPI_INFO_NULL);

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    /* Only MPICH's limit leaves out the NUL. */
    int too_long = MPI_MAX_INFO_KEY + (MPI_MAX_INFO_KEY == 255);
    memset(text, 'k', too_long);
    text[too_long] = 0;
    EQUAL(MPI_Info_set(info, text, "value"), MPI_ERR_INFO_KEY);
    EQUAL(MPI_Info_set(info, "key", NULL), MPI_ERR_INFO_VALUE);
    EQUAL(MPI_Info_set(stale, "key", "value"), MPI_ERR_INFO);
    EQUAL(MPI_Info_delete(info, "first"), MPI_ERR_INFO_NOKEY);
    EQUAL(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

/* A synchronous send completes once it is matched, and not before. */
static void issend(int len) {
    char *bytes = calloc(len + 1, 1);
    MPI_Request request;
    int done;
    if (rank == 0) {
        memset(bytes, 7, len);
        MPI_Issend(bytes, len, MPI_BYTE, peer, 1, WORLD, &request);
        MPI_Recv(NULL, 0, MPI_BYTE, peer, 2, WORLD, MPI_STATUS_IGNORE);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done);
        MPI_Send(NULL, 0, MPI_BYTE, peer, 3, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Probe(peer, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(NULL, 0, MPI_BYTE, peer, 2, NULL, 0, MPI_BYTE, peer, 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(bytes, len, MPI_BYTE, peer, 1, WORLD, MPI_STATUS_IGNORE);
        EQUAL(strspn(bytes, "\7"), len);
    }
    free(bytes);
}

int main(void) {
    MPI_Info info, used;
    MPI_Info_create(&info);
    start(MPI_THREAD_SINGLE);
    info_objects(info);

    MPI_Info_set(info, "mpi_assert_allow_overtaking", "true");
    MPI_Comm_set_info(WORLD, info);
    MPI_Comm_get_info(WORLD, &used);
    holds(used, "mpi_assert_allow_overtaking", "true");
    holds(used, "mpi_assert_no_any_tag", "false");
    holds(used, "second", NULL);
    EACH_LENGTH(len) issend(len);

    finish();
    return MPI_Info_free(&info) || MPI_Info_free(&used);
}
