/* Jobs that were started apart. The first argument is the part that this job plays. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "jobs.h"

static char port[MPI_MAX_PORT_NAME];

static void work(MPI_Comm other, int is_second) {
    MPI_Comm all;
    talk(other);
    MPI_Intercomm_merge(other, is_second, &all);
    cooperate(all);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&other);
}

/* Takes so many clients, one after the other. */
static void serve(int clients) {
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("a/../service", MPI_INFO_NULL, port);
    }
    while (clients--) {
        MPI_Comm client;
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &client);
        work(client, 0);
    }
    if (rank == 0) {
        MPI_Unpublish_name("a/../service", MPI_INFO_NULL, port);
        MPI_Close_port(port);
    }
}

static void look_up(void) {
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
    while (MPI_Lookup_name("a/../service", MPI_INFO_NULL, port) != MPI_SUCCESS) usleep(2000);
}

static void visit(int times) {
    look_up();
    while (times--) {
        MPI_Comm server;
        MPI_Comm_connect(port, MPI_INFO_NULL, ranks - 1, WORLD, &server);
        work(server, 1);
    }
}

/* Callers without the secret, some of whom stay, keep no client out. */
static void intrude(void) {
    look_up();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char id[32], wrong[MPI_MAX_PORT_NAME];
    int secret;
    EQUAL(sscanf(port, "ironrail:%*[^:]:%31[^:]:%n", id, &secret), 1);
    socklen_t len = sizeof address.sun_family + 1 + sprintf(address.sun_path + 1, "ironrail-port-%s", id);
    for (int caller = 0; caller < 200; caller++) {
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        EQUAL(connect(fd, (struct sockaddr *)&address, len), 0);
        send(fd, "GET / HTTP/1.1\r\nHost: here\r\n", caller % 30, MSG_NOSIGNAL);
        if (caller % 4 == 0) close(fd);
    }
    MPI_Comm none;
    strcpy(wrong, port)[secret] = port[secret] == '1' ? '2' : '1';
    FAILS_WITH(MPI_Comm_connect(wrong, MPI_INFO_NULL, 0, SELF, &none), MPI_ERR_PORT);
}

static void mistakes(void) {
    MPI_Comm none;
    char found[MPI_MAX_PORT_NAME];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
    MPI_Open_port(MPI_INFO_NULL, port);
    FAILS_WITH(MPI_Comm_connect(port, info_of("timeout", "0"), 0, WORLD, &none), MPI_ERR_PORT);
    FAILS_WITH(MPI_Comm_accept(port, info_of("timeout", "0"), 0, WORLD, &none), MPI_ERR_PORT);
    FAILS_WITH(MPI_Comm_accept(port, MPI_INFO_NULL, ranks, WORLD, &none), MPI_ERR_ROOT);
    if (rank == 0) EQUAL(MPI_Publish_name("name", MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Barrier(WORLD);
    FAILS_WITH(MPI_Publish_name("name", MPI_INFO_NULL, port), MPI_ERR_SERVICE);
    EQUAL(MPI_Lookup_name("name", MPI_INFO_NULL, found), MPI_SUCCESS);
    MPI_Barrier(WORLD);
    FAILS_WITH(MPI_Unpublish_name("name", MPI_INFO_NULL, found), rank ? MPI_ERR_SERVICE : MPI_SUCCESS);
    MPI_Close_port(port);
    MPI_Barrier(WORLD);
    FAILS_WITH(MPI_Lookup_name("name", MPI_INFO_NULL, found), MPI_ERR_NAME);
    FAILS_WITH(MPI_Close_port(port), MPI_ERR_PORT);
    FAILS_WITH(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &none), MPI_ERR_PORT);
    FAILS_WITH(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &none), MPI_ERR_PORT);
    FAILS_WITH(MPI_Comm_connect("elsewhere:122", MPI_INFO_NULL, 0, WORLD, &none), MPI_ERR_PORT);
    CHECK(none == MPI_COMM_NULL);
}

/* A client that dies while it is connected is an error for the server, whose name dies with it. */
static void lose(int is_server) {
    MPI_Comm other;
    if (is_server && rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("a/../service", MPI_INFO_NULL, port);
    }
    if (is_server) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other);
        MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
        MPI_Barrier(WORLD);
        if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 0, 0, other);
        CHECK(MPI_Recv(NULL, 0, MPI_INT, remote_size(other) - 1, 0, other, IGNORE) != MPI_SUCCESS);
        if (rank == 0) puts("the client is lost");
        fflush(stdout);
    } else {
        look_up();
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &other);
        if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 0, 0, other, IGNORE);
    }
    MPI_Barrier(WORLD);
    raise(SIGKILL);
}

int main(int count, char **words) {
    int pair[2], is_second = 0;
    CHECK(count > 1);
    const char *part = words[1];
    if (!strcmp(part, "join")) CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && (is_second = !fork(), 1));
    start(MPI_THREAD_SINGLE);
    if (!strcmp(part, "join")) {
        MPI_Comm other;
        char mark = 0;
        MPI_Comm_join(pair[is_second], &other);
        CHECK(write(pair[is_second], "!", 1) == 1 && read(pair[is_second], &mark, 1) == 1 && mark == '!');
        work(other, is_second);
    }
    if (!strcmp(part, "serve")) serve(atoi(words[2]));
    if (!strcmp(part, "intrude")) intrude(), visit(1);
    if (!strcmp(part, "visit")) visit(atoi(words[2]));
    if (!strcmp(part, "crash")) visit(1), MPI_Barrier(WORLD), raise(SIGKILL);
    if (!strcmp(part, "lose") || !strcmp(part, "lost")) lose(!strcmp(part, "lose"));
    if (!strcmp(part, "mistakes")) mistakes();
    return MPI_Finalize();
}
