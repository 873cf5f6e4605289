/* Attributes on communicators and datatypes, and their callbacks. */
#include "comms.h"

/* The values that were deleted, one decimal digit each. */
static long deleted;
static int refusal;
static void *last_object;

#define DELETED(digits) do { EQUAL(deleted, digits); deleted = 0; } while (0)

static int plus_one(MPI_Comm comm, int key, void *extra, void *in, void *out, int *flag) {
    void *own;
    CHECK(extra == &refusal);
    MPI_Comm_get_attr(comm, key, &own, flag);
    CHECK(own == in);
    *(intptr_t *)out = (intptr_t)in + 1;
    return refusal;
}

static int note(MPI_Comm comm, int key, void *value, void *extra) {
    CHECK(key != MPI_KEYVAL_INVALID && extra == &refusal && size_of(comm) > 0);
    deleted = deleted * 10 + (intptr_t)value;
    last_object = comm;
    return value == (void *)7 ? refusal : MPI_SUCCESS;
}

static int note_type(MPI_Datatype type, int key, void *value, void *extra) {
    note(WORLD, key, value, extra);
    last_object = type;
    return MPI_SUCCESS;
}

static int refuse_type(MPI_Datatype type, int key, void *extra, void *in, void *out, int *flag) {
    (void)type, (void)key, (void)extra, (void)in, (void)out, (void)flag;
    return MPI_ERR_IO;
}

static intptr_t value_of(MPI_Comm comm, int key) {
    intptr_t value;
    int found;
    EQUAL(MPI_Comm_get_attr(comm, key, &value, &found), MPI_SUCCESS);
    return found ? value : -1;
}

static void communicators(void) {
    int counted, same, never, stale;
    MPI_Comm one, other;
    MPI_Request request;
    MPI_Comm_create_keyval(plus_one, note, &counted, &refusal);
    MPI_Keyval_create(MPI_DUP_FN, note, &same, &refusal);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &never, NULL);
    MPI_Comm_dup(WORLD, &one);
    MPI_Attr_put(one, same, (void *)1);
    MPI_Comm_set_attr(one, never, (void *)2);
    MPI_Comm_set_attr(one, counted, (void *)9);
    MPI_Comm_set_attr(one, counted, (void *)3);
    DELETED(9);
    CHECK(last_object == one);

    /* The copy is of the values at the time of the call. */
    MPI_Comm_idup(one, &other, &request);
    MPI_Comm_set_attr(one, counted, (void *)7);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(value_of(other, same) == 1 && value_of(other, never) == -1 && value_of(other, counted) == 4);
    free_comm(other);
    DELETED(341);
    MPI_Comm_split(one, 0, 0, &other);
    EQUAL(value_of(other, same), -1);
    free_comm(other);

    /* A copy that fails on one rank strands no other. */
    refusal = rank == 0 ? MPI_ERR_NO_MEM : MPI_SUCCESS;
    FAILS(MPI_Comm_dup(one, &other), refusal);
    CHECK((other == MPI_COMM_NULL) == (rank == 0));
    DELETED(rank == 0);
    MPI_Attr_delete(one, same);
    FAILS(MPI_Comm_idup(one, &other, &request), refusal);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    DELETED(1);

    refusal = 123456;
    FAILS(MPI_Comm_set_attr(one, counted, NULL), MPI_ERR_OTHER);
    FAILS(MPI_Comm_delete_attr(one, counted), MPI_ERR_OTHER);
    FAILS(MPI_Comm_free(&one), MPI_ERR_OTHER);
    DELETED(777);
    refusal = MPI_SUCCESS;

    /* A freed key lasts as long as its attributes. */
    MPI_Comm_set_attr(one, never, (void *)5);
    stale = never;
    MPI_Comm_free_keyval(&never);
    EQUAL(never, MPI_KEYVAL_INVALID);
    EQUAL(value_of(one, stale), 5);
    free_comm(one);
    DELETED(7);
    FAILS(MPI_Comm_set_attr(WORLD, stale, NULL), MPI_ERR_KEYVAL);
    FAILS(MPI_Keyval_free(&never), MPI_ERR_KEYVAL);
    FAILS(MPI_Type_set_attr(MPI_INT, same, NULL), MPI_ERR_KEYVAL);
    FAILS(MPI_Comm_set_attr(one, same, NULL), MPI_ERR_COMM);
}

static void datatypes(void) {
    int key, refusing, found;
    intptr_t value;
    MPI_Datatype one, other;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note_type, &key, &refusal);
    MPI_Type_create_keyval(refuse_type, MPI_TYPE_NULL_DELETE_FN, &refusing, NULL);
    MPI_Type_set_attr(MPI_INT, key, (void *)6);
    MPI_Type_dup(MPI_INT, &one);
    MPI_Type_delete_attr(MPI_INT, key);
    DELETED(6);
    MPI_Type_get_attr(MPI_INT, key, &value, &found);
    CHECK(!found);
    MPI_Type_get_attr(one, key, &value, &found);
    CHECK(found && value == 6);
    MPI_Type_set_attr(one, refusing, NULL);
    FAILS(MPI_Type_dup(one, &other), MPI_ERR_IO);
    CHECK(other == MPI_DATATYPE_NULL);
    MPI_Type_free_keyval(&key);
    other = one;
    MPI_Type_free(&one);
    DELETED(66);
    CHECK(last_object == other);
    FAILS(MPI_Type_get_attr(other, refusing, &value, &found), MPI_ERR_TYPE);
}

static void predefined(void) {
    /* Where ranks take different devices, each is a program of its own. */
    int program = getenv("IRONRAIL_MCA_btl_verbs_if_include") ? rank : 0;
    const int pairs[][2] = {
        {MPI_TAG_UB, INT32_MAX}, {MPI_HOST, MPI_PROC_NULL}, {MPI_IO, MPI_ANY_SOURCE},
        {MPI_WTIME_IS_GLOBAL, 0}, {MPI_APPNUM, program}, {MPI_LASTUSEDCODE, MPI_ERR_LASTCODE},
    };
    CHECK(*(int *)value_of(WORLD, MPI_UNIVERSE_SIZE) >= ranks);
    for (int i = 0; i < COUNT(pairs); i++) {
        int key = pairs[i][0];
        CONTEXT("key %d", key);
        CHECK(value_of(WORLD, key) != -1);
        EQUAL(*(int *)value_of(WORLD, key), pairs[i][1]);
        FAILS(MPI_Comm_set_attr(WORLD, key, NULL), MPI_ERR_KEYVAL);
        FAILS(MPI_Comm_delete_attr(WORLD, key), MPI_ERR_KEYVAL);
        FAILS(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
    }
}

static int at_the_end(MPI_Comm comm, int key, void *value, void *extra) {
    int ended;
    MPI_Finalized(&ended);
    CHECK(!ended);
    reaches_world(WORLD, 1);
    return note(comm, key, value, extra);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    return_errors();
    communicators();
    datatypes();
    predefined();
    for (intptr_t value = 1; value <= 4; value++) {
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_the_end, &key, &refusal);
        MPI_Comm_set_attr(value == 3 ? WORLD : MPI_COMM_SELF, key, (void *)value);
        MPI_Comm_free_keyval(&key);
    }
    EQUAL(finish(), MPI_SUCCESS);
    DELETED(4213);
}
