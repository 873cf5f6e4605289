/* Sessions, MPI_Init and MPI_Finalize in the order that the argument names. Ranks that must not wait
 * for each other are kept apart by flags, so a call that does wait hangs the job. */
#include "check.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static const char *order;
#define IS(name) (!strcmp(order, name))

static MPI_Session open_session(void) {
    MPI_Session session;
    MPI_Group all;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_rank(all, &rank);
    MPI_Group_size(all, &ranks);
    MPI_Group_free(&all);
    return session;
}

static MPI_Group group_of(MPI_Session session, int first, int last) {
    MPI_Group all, part;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{first, last, 1}}, &part);
    MPI_Group_free(&all);
    return part;
}

static MPI_Comm comm_of(MPI_Session session, int first, int last) {
    MPI_Comm comm;
    MPI_Group part = group_of(session, first, last);
    MPI_Comm_create_from_group(part, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&part);
    return comm;
}

/* Long messages, enough collectives to set up shared memory, a split by node and a window. */
static void exercise(MPI_Comm comm) {
    int me, size, sum, on_node, *word;
    MPI_Comm node;
    MPI_Win win;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &size);
    int next = (me + 1) % size, last = (me + size - 1) % size;
    unsigned char *out = filled(LONG, me), *in = blank(LONG);
    MPI_Sendrecv(out, LONG, MPI_BYTE, next, 0, in, LONG, MPI_BYTE, last, 0, comm, MPI_STATUS_IGNORE);
    HOLDS(in, LONG, last);
    for (int turn = 0; turn < 20; turn++) {
        MPI_Allreduce(&turn, &sum, 1, MPI_INT, MPI_SUM, comm);
        EQUAL(sum, turn * size);
    }
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &on_node);
    if (!getenv("SUITE_TWO_HOSTS")) EQUAL(on_node, size);
    else if (size == 4) EQUAL(on_node, 2);
    MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, comm, &word, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&me, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    EQUAL(*word, last);
    MPI_Win_free(&win);
    MPI_Comm_free(&node);
    release(out), release(in);
}

static void use(MPI_Session session, int first, int last) {
    MPI_Comm comm = comm_of(session, first, last);
    exercise(comm);
    MPI_Comm_free(&comm);
}

static void whole_session(void) {
    MPI_Session session = open_session();
    use(session, 0, ranks - 1);
    MPI_Session_finalize(&session);
}

static void world(void) {
    start(MPI_THREAD_MULTIPLE);
    exercise(WORLD);
}

static int launchers_rank(void) {
    const char *text = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
    return text ? atoi(text) : 0;
}

/* Each rank in turn does all that needs no peer, before the next has started. */
static void local(void) {
    if (launchers_rank() > 0) await_flag((char[]){'0' + launchers_rank(), 0});
    MPI_Session session = open_session();
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    if (rank % 2) use(session, rank, rank);
    raise_flag((char[]){'1' + rank, 0});
    int both[2] = {rank, 7};
    MPI_Comm comm = comm_of(session, 0, ranks - 1);
    MPI_Bcast(both, 1, pair, 0, comm);
    CHECK(both[0] == 0 && both[1] == 7);
    exercise(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

/* Ranks 0 and 1 work when rank 2 has come and gone, and before rank 3 starts. */
static void subgroup(int then_world) {
    int me = launchers_rank(), gone;
    if (me == 3) await_flag("worked");
    if (me == 0 && !then_world) {
        await_flag("written");
        CHECK(fscanf(fopen("pid", "r"), "%d", &gone) == 1);
        while (kill(gone, 0) == 0) usleep(1000);
    }
    MPI_Session session = open_session();
    if (me < 2) use(session, 0, 1);
    if (me == 0) raise_flag("worked");
    if (me == 2) {
        FILE *file = fopen("pid", "w");
        CHECK(fprintf(file, "%d", getpid()) > 0 && fclose(file) == 0);
        raise_flag("written");
    }
    if (then_world) {
        /* Rank 0 must answer while it waits in MPI_Init. */
        MPI_Comm pair = me < 2 ? comm_of(session, 0, 1) : MPI_COMM_NULL;
        MPI_Request request = MPI_REQUEST_NULL;
        if (me == 0) MPI_Irecv(&gone, 1, MPI_INT, 1, 0, pair, &request);
        if (me == 1) MPI_Ssend(&me, 1, MPI_INT, 0, 0, pair);
        world();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (me == 0) EQUAL(gone, 1);
        MPI_Finalize();
    }
    MPI_Session_finalize(&session);
}

static void halves(void) {
    MPI_Session session = open_session();
    MPI_Group low = group_of(session, 0, 1), high = group_of(session, 2, ranks - 1);
    MPI_Comm inter, merged;
    MPI_Intercomm_create_from_groups(rank < 2 ? low : high, 1, rank < 2 ? high : low, 1, "test", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &inter);
    MPI_Intercomm_merge(inter, rank < 2, &merged);
    exercise(merged);
    MPI_Comm_free(&inter), MPI_Comm_free(&merged);
    MPI_Session_finalize(&session);
}

/* Only rank 0 has a session during MPI_Finalize, with a receive posted. The others open theirs afterwards. */
static void across_finalize(void) {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Comm own = MPI_COMM_NULL;
    MPI_Request request;
    int got = 0;
    world();
    if (rank == 0) {
        own = comm_of(session = open_session(), 0, 0);
        MPI_Irecv(&got, 1, MPI_INT, 0, 0, own, &request);
    }
    MPI_Finalize();
    if (rank == 1) raise_flag("finalized");
    if (rank == 0) {
        await_flag("finalized");
        MPI_Send(&(int){5}, 1, MPI_INT, 0, 0, own);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EQUAL(got, 5);
        MPI_Comm_free(&own);
        MPI_Session_finalize(&session);
    }
    whole_session();
}

static void *pair_up(void *unused) {
    MPI_Session session = open_session();
    use(session, 0, 1);
    MPI_Session_finalize(&session);
    return unused;
}

/* Rank 1 calls MPI_Init, and then MPI_Finalize, only after it has worked with a thread of rank 0. */
static void threads(void) {
    int me = launchers_rank(), provided;
    for (int step = 0; step < 2; step++) {
        pthread_t thread;
        if (me == 0) CHECK(pthread_create(&thread, NULL, pair_up, NULL) == 0);
        if (me == 1) pair_up(NULL);
        step ? MPI_Finalize() : MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        if (me == 0) pthread_join(thread, NULL);
    }
}

/* A buffer is the program's again once its own communicator or session has ended, and no other is waited for. */
static void freed_requests(void) {
    MPI_Session other = open_session();
    MPI_Comm bystander = comm_of(other, 0, 1), first, comm;
    MPI_Request request;
    int word = 7;
    if (rank == 0) MPI_Issend(&word, 1, MPI_INT, 1, 0, bystander, &request), MPI_Request_free(&request);
    for (int way = 0; way < 4; way++) {
        MPI_Session session = open_session();
        first = comm_of(session, 0, 1);
        MPI_Comm_split(first, 0, 0, &comm);
        MPI_Comm_free(&first);
        int frees = rank == way % 2;
        unsigned char *data = rank ? blank(LONG) : filled(LONG, way);
        if (!frees) await_flag("freed");
        if (rank) MPI_Irecv(data, LONG, MPI_BYTE, 0, 0, comm, &request);
        else MPI_Isend(data, LONG, MPI_BYTE, 1, 0, comm, &request);
        frees ? MPI_Request_free(&request) : MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (frees) raise_flag("freed");
        if (way < 2) MPI_Comm_disconnect(&comm);
        else MPI_Comm_free(&comm), MPI_Session_finalize(&session);
        if (rank) HOLDS(data, LONG, way);
        memset(data, 0, LONG);
        MPI_Barrier(bystander);
        if (way < 2) MPI_Session_finalize(&session);
        release(data);
    }
    if (rank == 1) MPI_Recv(&word, 1, MPI_INT, 0, 0, bystander, MPI_STATUS_IGNORE);
    MPI_Session_finalize(&other);
}

static void finalize_world(void) {
    exercise(WORLD);
    MPI_Finalize();
}

static MPI_Session kept;

__attribute__((destructor)) static void destructor(void) {
    if (!IS("destructor")) return;
    use(kept, 0, ranks - 1);
    MPI_Session_finalize(&kept);
    finalize_world();
    whole_session();
}

static void finalize_both(void) {
    MPI_Session_finalize(&kept);
    MPI_Finalize();
}

/* The child runs the exit handler too, and must not speak for its parent. */
static void forked_child(void) {
    int status;
    world();
    kept = open_session();
    atexit(finalize_both);
    if (rank == 0) {
        if (fork() == 0) exit(0);
        CHECK(wait(&status) > 0 && status == 0);
    }
    exercise(WORLD);
}

/* Rank 1 skips its exit handlers. So does rank 2, by becoming another program. */
static void leave_abruptly(void) {
    if (rank == 1) _exit(0);
    if (rank == 2) CHECK(execlp("true", "true", NULL) == 0);
}

static void session_without_peers(void) {
    MPI_Session session = open_session();
    use(session, rank, rank);
    MPI_Session_finalize(&session);
}

static void bad_level(void) {
    MPI_Info info;
    MPI_Session session;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_MANY");
    EQUAL(class_of(MPI_Session_init(info, MPI_ERRORS_RETURN, &session)), MPI_ERR_INFO_VALUE);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    order = argv[1];
    if (IS("local")) local();
    else if (IS("subgroup")) subgroup(0);
    else if (IS("subgroup_then_world")) subgroup(1);
    else if (IS("halves")) halves();
    else if (IS("across_finalize")) across_finalize();
    else if (IS("threads")) threads();
    else if (IS("freed_requests")) freed_requests();
    else if (IS("forked_child")) forked_child();
    else if (IS("bad_level")) bad_level();
    else if (IS("after_finalize")) {
        world();
        MPI_Finalize();
        whole_session();
        whole_session();
    } else if (IS("some_after_finalize")) {
        world();
        MPI_Finalize();
        if (rank < 2) pair_up(NULL);
    } else if (IS("exit_handlers")) {
        /* They run last first, and all but one were there before any session. */
        atexit(whole_session);
        world();
        atexit(finalize_world);
        whole_session();
        atexit(whole_session);
    } else if (IS("destructor")) {
        world();
        kept = open_session();
    } else if (IS("abrupt_after_finalize")) {
        whole_session();
        world();
        whole_session();
        MPI_Finalize();
        session_without_peers();
        leave_abruptly();
    } else if (IS("abrupt_without_peers")) {
        session_without_peers();
        session_without_peers();
        leave_abruptly();
    } else if (IS("abrupt_with_peers")) {
        whole_session();
        leave_abruptly();
    } else if (IS("abrupt_in_second_session")) {
        session_without_peers();
        kept = open_session();
        leave_abruptly();
        MPI_Session_finalize(&kept);
    } else if (IS("absent_member")) {
        if (launchers_rank() == 0) pair_up(NULL);
    } else {
        FAIL("there is no order %s", order);
    }
    return 0;
}
