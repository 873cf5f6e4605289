/* Counts what rank 0 does in MPI calls, by stepping through them with the trap flag of x86-64. That
 * needs no performance counters, so it works in an emulated guest too. Each scene prints one line.
 *
 *   work send              an 8-byte MPI_Isend
 *   work reuse             a send and a receive of 1 MiB, from buffers that were used before
 *   work requests N        MPI_Irecv, MPI_Send and MPI_Wait of 8 bytes, beside N pending receives
 *   work communicators N   the same on N communicators in turn
 *   work peers             the same with all other ranks in turn
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <mpi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { TRAP_FLAG = 0x100, WINDOW = 32, MIB = 1 << 20 };

static int rank, size;
static const unsigned char *ours_start, *ours_end;
static void *allocators[3], *registrar;
static volatile struct { long ours, system_calls, allocations, registrations; } counts;
static volatile int stepping;

static void on_step(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *next = (const unsigned char *)registers[REG_RIP];
    registers[REG_EFL] = stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
    counts.ours += next >= ours_start && next < ours_end;
    counts.system_calls += next[0] == 0x0f && next[1] == 0x05;
    counts.allocations += next == allocators[0] || next == allocators[1] || next == allocators[2];
    counts.registrations += next == registrar;
}

#define COUNT_IF(wanted, call) do { \
        if ((stepping = rank == 0 && (wanted))) __asm__ volatile("int3" ::: "memory"); \
        call; \
        stepping = 0; \
    } while (0)

static int find_ours(struct dl_phdr_info *object, size_t length, void *unused) {
    (void)length, (void)unused;
    for (int i = 0; strstr(object->dlpi_name, "/libmpi") && i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_X) {
            ours_start = (const unsigned char *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
            ours_end = ours_start + object->dlpi_phdr[i].p_memsz;
        }
    return ours_start != NULL;
}

/* Each scene returns how many operations it counted. Those of its first half only warm up. */
static int short_sends(void) {
    enum { WINDOWS = 32 };
    static double words[WINDOW];
    MPI_Request requests[WINDOW];
    for (int window = 0; window < WINDOWS; window++) {
        for (int i = 0; i < WINDOW; i++)
            if (rank == 0) COUNT_IF(window >= WINDOWS / 2, MPI_Isend(words + i, 1, MPI_DOUBLE, 1, 0, WORLD, requests + i));
            else MPI_Irecv(words + i, 1, MPI_DOUBLE, 0, 0, WORLD, requests + i);
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        MPI_Sendrecv(NULL, 0, MPI_INT, !rank, 1, NULL, 0, MPI_INT, !rank, 1, WORLD, MPI_STATUS_IGNORE);
    }
    return WINDOWS / 2 * WINDOW;
}

static int reused_buffers(void) {
    enum { ROUNDS = 8 };
    char *out = calloc(MIB, 1), *in = calloc(MIB, 1);
    for (int round = 0; round < ROUNDS; round++)
        COUNT_IF(round >= ROUNDS / 2,
                 MPI_Sendrecv(out, MIB, MPI_BYTE, !rank, 0, in, MIB, MPI_BYTE, !rank, 0, WORLD, MPI_STATUS_IGNORE));
    return ROUNDS / 2;
}

/* Rank 0 learns through a file that the answer has left, so its MPI_Wait never spins. */
static int round_trips(int pending, int communicators) {
    int counted = 400, warm = 40 * (size - 1) + communicators, file = open("answers", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, 4096) != 0) MPI_Abort(WORLD, 1);
    atomic_int *answers = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    MPI_Comm *comms = malloc(communicators * sizeof *comms);
    MPI_Request *idle = malloc((pending + 1) * sizeof *idle), request;
    double word = 0, answer;
    for (int i = 0; i < communicators; i++) MPI_Comm_dup(WORLD, comms + i);
    for (int i = 0; i < pending; i++) MPI_Irecv(NULL, 0, MPI_INT, !rank, 1 + i, comms[0], idle + i);
    for (int trip = 0; trip < warm + counted; trip++) {
        int peer = 1 + trip % (size - 1);
        MPI_Comm comm = comms[trip % communicators];
        if (rank == peer) {
            MPI_Recv(&word, 1, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE);
            MPI_Send(&word, 1, MPI_DOUBLE, 0, 0, comm);
            *answers = trip + 1;
        } else if (rank == 0) {
            COUNT_IF(trip >= warm, MPI_Irecv(&answer, 1, MPI_DOUBLE, peer, 0, comm, &request));
            COUNT_IF(trip >= warm, MPI_Send(&word, 1, MPI_DOUBLE, peer, 0, comm));
            while (*answers <= trip) usleep(50);
            COUNT_IF(trip >= warm, MPI_Wait(&request, MPI_STATUS_IGNORE));
        }
    }
    for (int i = 0; i < pending; i++) MPI_Cancel(idle + i);
    MPI_Waitall(pending, idle, MPI_STATUSES_IGNORE);
    if (rank == 0) unlink("answers");
    return counted;
}

int main(int count, char **words) {
    const char *scene = count > 1 ? words[1] : "";
    int number = count > 2 ? atoi(words[2]) : 1, operations = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    dl_iterate_phdr(find_ours, NULL);
    const char *names[] = {"malloc", "calloc", "realloc"};
    for (int i = 0; i < 3; i++) allocators[i] = dlsym(RTLD_DEFAULT, names[i]);
    /* Every form of ibv_reg_mr ends in this one. */
    void *verbs = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
    registrar = verbs ? dlsym(verbs, "ibv_reg_mr_iova2") : NULL;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);

    if (!strcmp(scene, "send")) operations = short_sends();
    else if (!strcmp(scene, "reuse")) operations = reused_buffers();
    else if (!strcmp(scene, "requests")) operations = round_trips(number, 1);
    else if (!strcmp(scene, "communicators")) operations = round_trips(0, number);
    else if (!strcmp(scene, "peers")) operations = round_trips(0, 1), number = size - 1;
    else fprintf(stderr, "work: there is no scene '%s'\n", scene), MPI_Abort(WORLD, 2);

    double each = 1.0 / operations;
    if (rank == 0)
        printf("%-14s %6d %10.1f instructions %6.2f system calls %6.2f allocations %6.2f registrations\n", scene, number,
               counts.ours * each, counts.system_calls * each, counts.allocations * each, counts.registrations * each);
    return MPI_Finalize();
}
