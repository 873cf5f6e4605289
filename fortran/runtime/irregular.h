/* The other calls whose Fortran form does not follow from C's. */

static void f_Init(int *ierror) { give(ierror, C(Init)(NULL, NULL)); }

static void f_Init_thread(int *required, int *provided, int *ierror) {
    give(ierror, C(Init_thread)(NULL, NULL, *required, provided));
}

static void f_Info_create_env(int *info, int *ierror) {
    MPI_Info made = MPI_INFO_NULL;
    give(ierror, PMPI_Info_create_env(0, NULL, &made));
    *info = number_of(Info, made);
}

/* Fortran's lengths do not count a NUL. With a length of 0, a call only says how long the string is. */
static void store_counted(char *into, size_t room, int *len, const char *text) {
    if (*len > 0) store_string(into, room, "");
    if (*len > 0) store_string(into, (size_t)*len < room ? (size_t)*len : room, text);
    *len = (int)strlen(text);
}

static void f_Info_get_string(int *info, char *key, int *buflen, char *value, int *flag, int *ierror, size_t key_len,
                              size_t value_len) {
    char *key_c = c_string(key, key_len, 0), text[LONGEST_STRING];
    int code = PMPI_Info_get_string(handle_of(Info, *info), key_c, &(int){*buflen < 0 ? -1 : LONGEST_STRING}, text, flag);
    if (!code && *flag) store_counted(value, value_len, buflen, text);
    free(key_c);
    give(ierror, code);
}

static void f_Session_get_nth_pset(int *session, int *info, int *n, int *len, char *name, int *ierror, size_t room) {
    char text[LONGEST_STRING];
    int code = PMPI_Session_get_nth_pset(handle_of(Session, *session), handle_of(Info, *info), *n, &(int){LONGEST_STRING}, text);
    if (!code) store_counted(name, room, len, text);
    give(ierror, code);
}

/* So many strings that lie `stride` bytes apart or, for a count of -1, those before the first blank one. */
static char **c_strings(const char *first, size_t len, size_t stride, int count) {
    for (int at = 0; count < 0; at++) {
        char *word = c_string(first + at * stride, len, 0);
        if (!*word) count = at;
        free(word);
    }
    char **words = allocate(count, sizeof *words);
    for (int at = 0; at < count; at++) words[at] = c_string(first + at * stride, len, 0);
    return words;
}

static void free_strings(char **words) {
    for (char **word = words; word && *word; word++) free(*word);
    free(words);
}

/* The others' arguments may be anything. */
static int is_root(int comm, int root) {
    int rank = -1;
    return !PMPI_Comm_rank(handle_of(Comm, comm), &rank) && rank == root;
}

static void f_Comm_spawn(char *command, char *argv, int *maxprocs, int *info, int *root, int *comm, int *intercomm,
                         int *errcodes, int *ierror, size_t command_len, size_t argv_len) {
    int counts = is_root(*comm, *root);
    char *program = counts ? c_string(command, command_len, 0) : NULL;
    char **words = counts && argv != F_ARGV_NULL ? c_strings(argv, argv_len, argv_len, -1) : NULL;
    MPI_Comm made = MPI_COMM_NULL;
    give(ierror, PMPI_Comm_spawn(program, words, *maxprocs, handle_of(Info, *info), *root, handle_of(Comm, *comm), &made,
                                 errcodes == F_ERRCODES_IGNORE ? NULL : errcodes));
    *intercomm = number_of(Comm, made);
    free(program), free_strings(words);
}

static void f_Comm_spawn_multiple(int *count, char *commands, char *argv, int *maxprocs, int *infos, int *root,
                                  int *comm, int *intercomm, int *errcodes, int *ierror, size_t command_len,
                                  size_t argv_len) {
    int programs = is_root(*comm, *root) && *count > 0 ? *count : 0;
    char **names = c_strings(commands, command_len, command_len, programs), ***words = allocate(programs, sizeof *words);
    /* A program's arguments are a row. */
    for (int at = 0; at < programs && argv != F_ARGVS_NULL; at++)
        words[at] = c_strings(argv + at * argv_len, argv_len, programs * argv_len, -1);
    HANDLES(Info, infos, programs);
    MPI_Comm made = MPI_COMM_NULL;
    give(ierror, PMPI_Comm_spawn_multiple(*count, names, words, maxprocs, infos_c, *root, handle_of(Comm, *comm), &made,
                                          errcodes == F_ERRCODES_IGNORE ? NULL : errcodes));
    *intercomm = number_of(Comm, made);
    for (int at = 0; at < programs; at++) free_strings(words[at]);
    free(words), free_strings(names);
    FREE_HANDLES(infos);
}

/* Those that modules.f90 declares. */

static double wtime(void) { return PMPI_Wtime(); }
static double wtick(void) { return PMPI_Wtick(); }
static MPI_Aint aint_add(MPI_Aint *base, MPI_Aint *disp) { return PMPI_Aint_add(*base, *disp); }
static MPI_Aint aint_diff(MPI_Aint *one, MPI_Aint *other) { return PMPI_Aint_diff(*one, *other); }
static void pcontrol(int *level) { PMPI_Pcontrol(*level); }
/* The call alone keeps the compiler from holding the buffer in registers. */
static void f_sync_reg(void *buffer) {}

#ifndef IRONRAIL_FOREIGN_ABI
static void size_of(struct descriptor *array, int *size, int *ierror) {
    *size = (int)array->element_len;
    give(ierror, MPI_SUCCESS);
}
EXPORT(sizeof, size_of);
#endif

static void copy_status(MPI_Status *from, MPI_Status *to, int *ierror) {
    *to = *from;
    give(ierror, MPI_SUCCESS);
}

EXPORT(wtime, wtime);
EXPORT(wtick, wtick);
EXPORT(aint_add, aint_add);
EXPORT(aint_diff, aint_diff);
EXPORT(pcontrol, pcontrol);
EXPORT(f_sync_reg, f_sync_reg);
EXPORT(status_f2f08, copy_status);
EXPORT(status_f082f, copy_status);
