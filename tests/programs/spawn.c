/* Spawning. The first argument names a case, and the children run this program too. */
#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>

#include "jobs.h"

static char *program, **arguments;
static MPI_Comm parent;

static MPI_Comm spawn(int count, MPI_Info info, int root, MPI_Comm comm) {
    MPI_Comm children;
    int codes[count];
    MPI_Comm_spawn(program, arguments, count, info, root, comm, &children, codes);
    for (int at = 0; at < count; at++) EQUAL(codes[at], MPI_SUCCESS);
    return children;
}

static int attribute(int key) {
    int *value, found;
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    CHECK(found);
    return *value;
}

/* Three children. With a second argument, all are on one node. */
static void family(void) {
    MPI_Comm other = parent != MPI_COMM_NULL ? parent : spawn(3, MPI_INFO_NULL, ranks - 1, WORLD), all, node;
    if (parent != MPI_COMM_NULL && !getenv("SUITE_OTHER_LAUNCHER")) CHECK(attribute(MPI_UNIVERSE_SIZE) > ranks);
    talk(other);
    MPI_Intercomm_merge(other, parent != MPI_COMM_NULL, &all);
    cooperate(all);
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    if (arguments[1]) EQUAL(size_of(node), size_of(all));
    MPI_Comm_free(&node);
    MPI_Comm_disconnect(&all);
    talk(other);
    MPI_Comm_disconnect(&other);
    MPI_Comm_get_parent(&other);
    CHECK(other == MPI_COMM_NULL);
}

/* Two jobs that only their parents have met are joined, and a child spawns in turn. Nobody disconnects. */
static void cousins(void) {
    MPI_Comm first, second, older, between, all;
    int order = 0;
    if (parent == MPI_COMM_NULL) {
        first = spawn(2, MPI_INFO_NULL, 0, WORLD), second = spawn(1, MPI_INFO_NULL, 0, WORLD);
        for (order = 0; order < 2; order++)
            MPI_Bcast(&order, 1, MPI_INT, rank ? MPI_PROC_NULL : MPI_ROOT, order ? second : first);
        MPI_Intercomm_merge(first, 0, &older);
        MPI_Intercomm_create(older, 0, second, 0, 5, &between);
    } else {
        MPI_Bcast(&order, 1, MPI_INT, 0, parent);
        if (order == 0) MPI_Intercomm_merge(parent, 1, &older);
        MPI_Intercomm_create(order ? WORLD : older, 0, parent, 0, 5, &between);
    }
    talk(between);
    MPI_Intercomm_merge(between, 0, &all);
    arguments = (char *[]){"family", NULL};
    MPI_Comm youngest = spawn(3, MPI_INFO_NULL, size_of(all) - 1, all), everyone, node;
    talk(youngest);
    MPI_Intercomm_merge(youngest, 0, &everyone);
    cooperate(everyone);
    MPI_Comm_split_type(everyone, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    talk(youngest);
}

/* The results of children that have ended can still be received. */
static void late(void) {
    enum { MANY_FRAMES = 60000 };
    int pid = getpid(), len = getenv("SUITE_EAGER_LIMIT") ? 300 : MANY_FRAMES;
    unsigned char *data = filled(len, 1), *into = blank(len);
    if (parent != MPI_COMM_NULL) {
        MPI_Send(data, len, MPI_BYTE, 0, 1, parent);
        MPI_Send(&pid, 1, MPI_INT, 0, 0, parent);
        return;
    }
    MPI_Comm child = spawn(1, MPI_INFO_NULL, 0, SELF);
    MPI_Recv(&pid, 1, MPI_INT, 0, 0, child, IGNORE);
    while (kill(pid, 0) == 0) usleep(1000);
    MPI_Recv(into, len, MPI_BYTE, 0, 1, child, IGNORE);
    HOLDS(into, len, 1);
    MPI_Comm_disconnect(&child);
}

/* Each child prints its program's number, its arguments, its directory and its host. Further arguments are hosts. */
static void keys(void) {
    char text[300] = "", folder[200], host[64];
    if (parent != MPI_COMM_NULL) {
        CHECK(getcwd(folder, sizeof folder) && !gethostname(host, sizeof host));
        int len = snprintf(text, sizeof text, "%d [%s] %s", attribute(MPI_APPNUM), arguments[1],
                           strstr(folder, "/sub dir") ? "sub" : "top");
        if (arguments[2]) snprintf(text + len, sizeof text - len, " %s", host);
        MPI_Gather(text, sizeof text, MPI_CHAR, NULL, 0, MPI_CHAR, 0, parent);
        return;
    }
    if (rank == 0) CHECK(!mkdir("sub dir", 0700) && !mkdir("bin", 0700) && !symlink(program, "bin/renamed"));
    MPI_Info infos[] = {info_of("wdir", "sub dir"), info_of("path", "/none:bin")};
    MPI_Info_set(infos[1], "soft", "2,7");
    for (int at = 0; at < 2 && arguments[1]; at++) MPI_Info_set(infos[at], "host", arguments[1 + at]);
    char *commands[] = {program, "renamed"}, all[3][sizeof text];
    char **words[] = {(char *[]){"keys", "$x 'y'", arguments[1], NULL}, (char *[]){"keys", "", arguments[1], NULL}};
    int codes[4];
    MPI_Comm children;
    MPI_Comm_spawn_multiple(2, commands, words, (int[]){1, 3}, infos, 0, WORLD, &children, codes);
    EQUAL(remote_size(children), 3);
    for (int at = 0; at < 4; at++) EQUAL(codes[at], at < 3 ? MPI_SUCCESS : MPI_ERR_SPAWN);
    MPI_Gather(NULL, 0, MPI_CHAR, all, sizeof text, MPI_CHAR, rank ? MPI_PROC_NULL : MPI_ROOT, children);
    if (rank == 0) printf("%s\n%s\n%s\nuniverse %d\n", all[0], all[1], all[2], attribute(MPI_UNIVERSE_SIZE));
}

/* What cannot start is an error on all ranks, after which a spawn still works. */
static void refusals(void) {
    const struct { char *command, *key, *value; } cases[] = {
        {"./missing", "none", "-"}, {"/dev/null", "none", "-"}, {"true", "none", "-"}, {"false", "none", "-"},
        {program, "wdir", "/none"}, {program, "soft", "5:9"}, {program, "host", "a;b"}, {program, "hostfile", "none"},
    };
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int at = 0; at < COUNT(cases); at++) {
        CONTEXT("%s, %s", cases[at].command, cases[at].key);
        MPI_Comm children;
        int codes[2] = {0, 0};
        MPI_Info info = info_of(cases[at].key, cases[at].value);
        FAILS_WITH(MPI_Comm_spawn(cases[at].command, MPI_ARGV_NULL, 2, info, 0, WORLD, &children, codes), MPI_ERR_SPAWN);
        CHECK(children == MPI_COMM_NULL && codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
    }
    arguments = (char *[]){"family", NULL};
    family();
}

/* So many rounds, after the first tenth of which nothing may grow. */
static void rounds(void) {
    int count = parent != MPI_COMM_NULL ? 1 : atoi(arguments[1]), descriptors = 0, mappings = 0;
    long heap = 0;
    for (int round = 0; round < count; round++) {
        MPI_Comm other = parent != MPI_COMM_NULL ? parent : spawn(2, MPI_INFO_NULL, 0, WORLD);
        char data[2][2000] = {{0}};
        for (int turn = 0; turn < (slow ? 2 : 40) && rank == 0; turn++)
            MPI_Sendrecv(data[0], 2000, MPI_CHAR, 0, 0, data[1], 2000, MPI_CHAR, 0, 0, other, IGNORE);
        MPI_Comm_disconnect(&other);
        if (round == count / 10)
            descriptors = entries_in("/proc/self/fd"), mappings = lines_in("/proc/self/maps"), heap = mallinfo2().uordblks;
    }
    CHECK(entries_in("/proc/self/fd") <= descriptors + 2 && lines_in("/proc/self/maps") <= mappings + 12);
    if ((long)mallinfo2().uordblks > heap + 150 * count + 100000) FAIL("the heap has grown from %ld", heap);
}

/* A child ends as the second argument says, while it is connected or, with a third, after that. */
static void ending(void) {
    MPI_Comm other = parent != MPI_COMM_NULL ? parent : spawn(1, MPI_INFO_NULL, 0, WORLD);
    int pid = getpid();
    MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
    MPI_Bcast(&pid, 1, MPI_INT, parent != MPI_COMM_NULL ? MPI_ROOT : 0, other);
    MPI_Barrier(other);
    if (arguments[2]) MPI_Comm_disconnect(&other);
    if (parent != MPI_COMM_NULL) {
        if (!strcmp(arguments[1], "abort")) MPI_Abort(WORLD, 42);
        if (!strcmp(arguments[1], "kill")) raise(SIGKILL);
        MPI_Recv(NULL, 0, MPI_INT, 0, 7, parent, IGNORE);
    }
    while (!arguments[2] || kill(pid, 0) == 0) usleep(1000);
    arguments = (char *[]){"family", NULL};
    family();
    if (rank == 0) puts("the parents go on");
}

/* The children disconnect and crash before the parents have disconnected. With an argument, a window is freed last. */
static void leavers(void) {
    MPI_Comm other = parent != MPI_COMM_NULL ? parent : spawn(3, MPI_INFO_NULL, 0, WORLD), all;
    MPI_Win window;
    int pid = getpid(), *word;
    MPI_Bcast(&pid, 1, MPI_INT, parent == MPI_COMM_NULL ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT, other);
    if (arguments[1]) {
        MPI_Intercomm_merge(other, 0, &all);
        MPI_Win_allocate(sizeof *word, 1, MPI_INFO_NULL, all, &word, &window);
        MPI_Comm_disconnect(&all);
    }
    if (parent != MPI_COMM_NULL || arguments[1]) MPI_Comm_disconnect(&other);
    if (arguments[1]) MPI_Win_free(&window);
    MPI_Barrier(WORLD);
    if (parent != MPI_COMM_NULL) raise(SIGKILL);
    while (kill(pid, 0) == 0) usleep(1000);
    usleep(50000);
    if (other != MPI_COMM_NULL) MPI_Comm_disconnect(&other);
    MPI_Barrier(WORLD);
    if (rank == 0) puts("the parents go on");
}

/* Each says who it is when it is asked to end. */
static volatile sig_atomic_t is_signalled;
static void note_signal(int number) { is_signalled = number; }

static void signals(void) {
    const char *who = parent != MPI_COMM_NULL ? "child" : "parent";
    if (parent == MPI_COMM_NULL) spawn(1, MPI_INFO_NULL, 0, WORLD);
    signal(SIGTERM, note_signal);
    raise_flag(who);
    while (!is_signalled) usleep(1000);
    puts(who);
    exit(0);
}

int main(int count, char **words) {
    const struct { const char *name; void (*run)(void); } cases[] = {
        {"family", family}, {"cousins", cousins}, {"late", late}, {"keys", keys},
        {"refusals", refusals}, {"rounds", rounds}, {"ending", ending}, {"signals", signals},
        {"leavers", leavers},
    };
    start(MPI_THREAD_SINGLE);
    CHECK(count > 1);
    program = words[0], arguments = words + 1;
    MPI_Comm_get_parent(&parent);
    int at = 0;
    while (strcmp(cases[at].name, words[1])) CHECK(++at < COUNT(cases));
    cases[at].run();
    return MPI_Finalize();
}
