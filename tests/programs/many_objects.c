/* Far more objects than usual. A cost that grew with their number would overrun the suite's time limit. */
#include "check.h"

enum { MANY = 100000 };
#define EACH(i, count) for (int i = 0; i < (count); i++)

static void add(void *in, void *out, int *count, MPI_Datatype *type) {
    (void)type;
    EACH(i, *count) ((int *)out)[i] += ((int *)in)[i];
}

/* A struct that gains a member in each turn of a loop, inside as many wrappers. */
static void deep_types(void) {
    MPI_Datatype chain, next, members[2];
    MPI_Type_dup(MPI_INT, &chain);
    for (int link = 1; link < 2 * MANY; link++) {
        members[0] = chain, members[1] = link % 2 ? MPI_SHORT : MPI_INT;
        MPI_Aint places[2] = {0, 16 * link + link % 3 * 4};
        if (link < MANY) MPI_Type_create_struct(2, (int[]){1, 1}, places, members, &next);
        else MPI_Type_contiguous(1, chain, &next);
        MPI_Type_free(&chain);
        chain = next;
    }
    MPI_Type_commit(&chain);

    MPI_Status status;
    MPI_Win win;
    MPI_Aint external;
    int elements, depth = 0, integers[3], combiner, ignored;
    unsigned char *out = filled(16 * MANY, rank), *in = blank(16 * MANY), *got = blank(16 * MANY);
    MPI_Sendrecv(out, 1, chain, peer, 0, in, 1, chain, peer, 0, WORLD, &status);
    MPI_Get_elements(&status, chain, &elements);
    EQUAL(elements, MANY);
    MPI_Pack_external_size("external32", 1, chain, &external);
    EQUAL(external, 3 * MANY);
    MPI_Win_create(out, 16 * MANY, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Get(got, 1, chain, peer, 0, 1, chain, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    EACH(at, 16 * MANY) {
        int link = at / 16, within = at % 16 - link % 3 * 4;
        EQUAL(in[at], within >= 0 && within < (link % 2 ? 2 : 4) ? pattern(at, peer) : GUARD);
        EQUAL(got[at], in[at]);
    }
    while (MPI_Type_get_envelope(chain, &ignored, &ignored, &ignored, &combiner), combiner != MPI_COMBINER_DUP) {
        MPI_Type_get_contents(chain, 3, 2, 2, integers, (MPI_Aint[2]){0}, members);
        MPI_Type_free(&chain);
        chain = members[0], depth++;
    }
    EQUAL(depth, 2 * MANY - 1);
    MPI_Type_free(&chain);
}

static void attributes(void) {
    static int keys[MANY];
    MPI_Comm copy;
    EACH(i, MANY) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[i], NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, keys[i], &keys[i]);
    }
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    EACH(i, MANY) {
        int found, *value;
        MPI_Comm_get_attr(copy, keys[i], &value, &found);
        CHECK(found && value == &keys[i]);
        MPI_Comm_delete_attr(MPI_COMM_SELF, keys[i]);
        MPI_Comm_free_keyval(&keys[i]);
    }
    MPI_Comm_free(&copy);
}

static void handles(void) {
    static struct { MPI_Group group; MPI_Info info; MPI_Op op; MPI_Session session; int code; } made[MANY];
    MPI_Info keys;
    char key[MPI_MAX_INFO_KEY];
    int class, count;
    MPI_Add_error_class(&class);
    MPI_Info_create(&keys);
    EACH(i, MANY) {
        MPI_Comm_group(WORLD, &made[i].group);
        MPI_Info_create(&made[i].info);
        MPI_Op_create(add, 1, &made[i].op);
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made[i].session);
        MPI_Add_error_code(class, &made[i].code);
        snprintf(key, sizeof key, "%d", i);
        MPI_Info_set(keys, key, "value");
    }
    MPI_Info_get_nkeys(keys, &count);
    EQUAL(count, MANY);
    EACH(i, MANY) {
        MPI_Info_get_nthkey(keys, i, key);
        EQUAL(atoi(key), i);
        EQUAL(class_of(made[i].code), class);
        MPI_Group_free(&made[i].group);
        MPI_Info_free(&made[i].info);
        MPI_Op_free(&made[i].op);
        MPI_Session_finalize(&made[i].session);
        MPI_Remove_error_code(made[i].code);
    }
    MPI_Info_free(&keys);
}

/* Each has a type of its own, which is freed while the operation may still be told of it. */
static void collectives(void) {
    enum { RUNS = MANY / 2 };
    static MPI_Request requests[RUNS];
    static int sums[RUNS];
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    EACH(i, RUNS) {
        MPI_Datatype type;
        MPI_Type_dup(MPI_INT, &type);
        sums[i] = i;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, type, op, WORLD, &requests[i]);
        MPI_Type_free(&type);
    }
    MPI_Waitall(RUNS, requests, MPI_STATUSES_IGNORE);
    EACH(i, RUNS) EQUAL(sums[i], 2 * i);
    MPI_Op_free(&op);
}

static void duplicates(void) {
    static MPI_Comm comms[MANY / 10];
    static MPI_Request requests[COUNT(comms)];
    EACH(i, COUNT(comms)) {
        MPI_Comm_idup(WORLD, &comms[i], &requests[i]);
        MPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
    }
    MPI_Waitall(COUNT(comms), requests, MPI_STATUSES_IGNORE);
    EACH(i, COUNT(comms)) {
        EQUAL(class_of(MPI_Send(NULL, 0, MPI_INT, ranks, 0, comms[i])), MPI_ERR_RANK);
        MPI_Comm_free(&comms[i]);
    }
}

/* All are locked at once. */
static void windows(void) {
    static MPI_Win wins[1000];
    static int *words[COUNT(wins)];
    EACH(i, COUNT(wins)) MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &words[i], &wins[i]);
    EACH(i, COUNT(wins)) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, wins[i]);
        MPI_Put(&i, 1, MPI_INT, peer, 0, 1, MPI_INT, wins[i]);
        MPI_Win_flush(peer, wins[i]);
    }
    EACH(i, COUNT(wins)) MPI_Win_unlock(peer, wins[i]);
    MPI_Barrier(WORLD);
    EACH(i, COUNT(wins)) {
        EQUAL(*words[i], i);
        MPI_Win_free(&wins[i]);
    }
}

int main(void) {
    void (*const parts[])(void) = {deep_types, attributes, handles, collectives, duplicates, windows};
    start(MPI_THREAD_SINGLE);
    EACH(i, COUNT(parts)) {
        double began = MPI_Wtime();
        parts[i]();
        if (getenv("SUITE_TIMES")) printf("part %d: %.2f s\n", i, MPI_Wtime() - began);
        settle();
    }
    return finish();
}
