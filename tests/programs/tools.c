/* The tool interface, and the small calls around it: memory, infos, integers, what is absent. */
#include "check.h"

static MPI_T_cvar_handle control(const char *name) {
    int index, count;
    MPI_T_cvar_handle handle;
    EQUAL(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    EQUAL(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), MPI_SUCCESS);
    return handle;
}

static void every_control(void) {
    int count, categories, listed = 0;
    MPI_T_cvar_get_num(&count);
    for (int i = 0; i < count; i++) {
        MPI_Count value[1024];
        int len = sizeof context, scope, items;
        MPI_T_enum words;
        MPI_T_cvar_get_info(i, context, &len, NULL, NULL, &words, NULL, NULL, NULL, &scope);
        EQUAL(len, strlen(context) + 1);
        EQUAL(scope, strncmp(context, "plm_", 4) ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_READONLY);
        MPI_T_cvar_handle handle = control(context);
        EQUAL(MPI_T_cvar_read(handle, value), MPI_SUCCESS);
        if (words != MPI_T_ENUM_NULL) {
            MPI_T_enum_get_info(words, &items, NULL, NULL);
            EQUAL(MPI_T_enum_get_item(words, items, NULL, NULL, NULL), MPI_T_ERR_INVALID_INDEX);
        }
        MPI_T_cvar_handle_free(&handle);
    }
    MPI_T_category_get_num(&categories);
    for (int i = 0, own; i < categories; i++, listed += own)
        MPI_T_category_get_info(i, NULL, NULL, NULL, NULL, &own, NULL, NULL);
    CHECK(count > 20 && listed == count);
}

static void small_calls(void) {
    MPI_Info info;
    void *memory;
    char value[16];
    int flag;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    MPI_Alloc_mem(10, info, &memory);
    EQUAL((uintptr_t)memory % 65536, 0);
    EQUAL(MPI_Free_mem(memory), MPI_SUCCESS);
    EQUAL(MPI_Free_mem(memory), MPI_ERR_BASE);
    EQUAL(MPI_Alloc_mem(INTPTR_MAX, info, &memory), MPI_ERR_NO_MEM);
    MPI_Info_get(info, "mpi_minimum_memory_alignment", 3, value, &flag);
    CHECK(flag && !strcmp(value, "655"));
    MPI_Info_get(MPI_INFO_ENV, "maxprocs", 15, value, &flag);
    EQUAL(atoi(value), ranks);

    int number = MPI_Info_toint(info);
    CHECK(MPI_Info_fromint(number) == info && MPI_Comm_fromint(MPI_Comm_toint(WORLD)) == WORLD);
    MPI_Info_free(&info);
    MPI_Abi_get_info(&info);
    CHECK(MPI_Info_fromint(MPI_Info_toint(info)) == info);
    MPI_Info_get_valuelen(info, "mpi_aint_size", &number, &flag);
    CHECK(flag && number == 1);

    for (int code = MPI_T_ERR_CANNOT_INIT, class; code <= MPI_T_ERR_PVAR_NO_ATOMIC; code++) {
        char text[MPI_MAX_ERROR_STRING];
        CHECK(MPI_Error_class(code, &class) == MPI_SUCCESS && class == code);
        CHECK(MPI_Error_string(code, text, &number) == MPI_SUCCESS && strstr(text, "MPI_T_ERR_"));
    }

    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
    EQUAL(MPI_Abi_set_fortran_booleans(4, &(int){1}, &(int){0}), MPI_SUCCESS);
    EQUAL(class_of(MPI_Abi_set_fortran_booleans(4, &(int){-1}, &(int){0})), MPI_ERR_ABI);
    EQUAL(MPI_Pcontrol(1, "anything"), MPI_SUCCESS);
}

int main(void) {
    int provided, index, count;
    EQUAL(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    EQUAL(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_SUCCESS);
    every_control();
    MPI_T_cvar_handle contexts = control("mpi_context_ids");
    EQUAL(MPI_T_cvar_write(contexts, &(MPI_Count){0}), MPI_T_ERR_INVALID);
    EQUAL(MPI_T_cvar_write(contexts, &(MPI_Count){1}), MPI_SUCCESS);

    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm one, two;
    EQUAL(MPI_Comm_dup(MPI_COMM_SELF, &one), MPI_SUCCESS);
    CHECK(MPI_Comm_dup(MPI_COMM_SELF, &two) != MPI_SUCCESS);
    EQUAL(MPI_T_cvar_write(contexts, &(MPI_Count){9}), MPI_T_ERR_CVAR_SET_NEVER);
    every_control();
    small_calls();

    MPI_T_pvar_session session;
    MPI_T_pvar_handle bytes;
    unsigned long long value;
    MPI_T_pvar_session_create(&session);
    EQUAL(MPI_T_pvar_get_index("pml_eager_bytes", MPI_T_PVAR_CLASS_AGGREGATE, &index), MPI_SUCCESS);
    MPI_T_pvar_handle_alloc(session, index, NULL, &bytes, &count);
    for (int round = 0; round < 3; round++) {
        if (round == 1) MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
        if (round == 2) MPI_T_pvar_stop(session, bytes);
        send_pattern(10 + round, peer, 0);
        RECV_PATTERN(10 + round, peer, 0);
    }
    finish();
    MPI_T_pvar_readreset(session, bytes, &value);
    EQUAL(value, 11);
    MPI_T_pvar_read(session, bytes, &value);
    EQUAL(value, 0);
    EQUAL(MPI_T_finalize(), MPI_SUCCESS);
    EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    return 0;
}
