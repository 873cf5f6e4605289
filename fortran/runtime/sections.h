/* Array sections with gaps, such as a(1:n:2), in the calls of mpi_f08.
 *
 * Where a count and a datatype without gaps describe the whole buffer, a new datatype describes the section instead.
 * Otherwise the call gets a contiguous copy, which goes back when the call returns or its request completes. */

/* How gfortran has passed an array of assumed rank since version 8. */
struct descriptor {
    char *base;
    size_t offset, element_len;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct { ptrdiff_t stride, first, last; } dimensions[15];
};

static inline ptrdiff_t extent_of(const struct descriptor *array, int dimension) {
    return array->dimensions[dimension].last - array->dimensions[dimension].first + 1;
}

/* In bytes. */
static inline ptrdiff_t stride_of(const struct descriptor *array, int dimension) {
    return array->dimensions[dimension].stride * (array->span ? array->span : (ptrdiff_t)array->element_len);
}

static __attribute__((noinline)) int has_no_gaps(const struct descriptor *array) {
    ptrdiff_t len = array->element_len;
    int is_dense = 1;
    for (int at = 0; at < array->rank; at++) {
        /* It is empty, or of assumed size. */
        if (extent_of(array, at) <= 0) return 1;
        is_dense &= extent_of(array, at) == 1 || stride_of(array, at) == len;
        len *= extent_of(array, at);
    }
    return is_dense;
}

/* A scalar, or a vector without gaps. */
static inline int is_plain(const struct descriptor *array) {
    return array->rank == 0 ||
           (array->rank == 1 && array->dimensions[0].stride == 1 && array->span == (ptrdiff_t)array->element_len);
}

/* Under BIND(C) it passes the standard's CFI_cdesc_t instead. Another C compiler would not find that header. */
struct c_descriptor {
    char *base;
    size_t element_len;
    int version;
    signed char rank, attribute;
    short type;
    struct { ptrdiff_t first, extent, stride; } dimensions[15];
};

static inline int is_plain_c(const struct c_descriptor *array) {
    return array->rank == 0 || (array->rank == 1 && array->dimensions[0].stride == (ptrdiff_t)array->element_len);
}

static __attribute__((noinline)) struct descriptor *native(const struct c_descriptor *array, struct descriptor *into) {
    into->base = array->base, into->element_len = array->element_len, into->rank = array->rank, into->span = 1;
    for (int at = 0; at < array->rank; at++) {
        into->dimensions[at].stride = array->dimensions[at].stride;
        into->dimensions[at].last = array->dimensions[at].extent - 1;
    }
    return into;
}
#define NATIVE(array) native(array, &(struct descriptor){0})

struct section {
    struct descriptor array;
    int is_written, needs_copy, is_too_short;
    /* What the call gets: the array or its copy, and the datatype that was made for it or 0. */
    void *address;
    int datatype;
    /* For a copy that waits for a request. */
    int request, is_active;
    struct section *next;
};

/* The copies that wait. The list is read without the lock only to see whether it is empty. */
static struct section *_Atomic copies;
static pthread_mutex_t copies_lock = PTHREAD_MUTEX_INITIALIZER;

static __attribute__((noinline)) struct section section_of(const struct descriptor *array, int is_written) {
    struct section section = {.is_written = is_written, .needs_copy = !has_no_gaps(array), .address = array->base};
    if (section.needs_copy)
        memcpy(&section.array, array, offsetof(struct descriptor, dimensions) + array->rank * sizeof array->dimensions[0]);
    return section;
}

static MPI_Count elements_in(const struct descriptor *array) {
    MPI_Count count = 1;
    for (int at = 0; at < array->rank; at++) count *= extent_of(array, at);
    return count;
}

/* Makes the datatype of the section's first `count` items of a type. Returns 0 if it needs none, or there is none. */
static int describe(struct section *section, MPI_Count count, int datatype) {
    const struct descriptor *array = &section->array;
    MPI_Count size = 0, bound, extent, true_bound, true_extent;
    /* The call reads nothing. */
    if (count <= 0) section->needs_copy = 0;
    if (!section->needs_copy || handle_of(Datatype, datatype) == MPI_DATATYPE_NULL) return 0;
    if (PMPI_Type_size_c(handle_of(Datatype, datatype), &size) || size == 0) return 0;
    section->is_too_short = count > (MPI_Count)array->element_len * elements_in(array) / size;
    if (section->is_too_short || array->element_len % size) return 0;
    PMPI_Type_get_extent_c(handle_of(Datatype, datatype), &bound, &extent);
    PMPI_Type_get_true_extent_c(handle_of(Datatype, datatype), &true_bound, &true_extent);
    MPI_Count items = array->element_len / size;
    if (bound || true_bound || extent != size || true_extent != size) return 0;

    /* As in a number's digits: so many whole planes, then whole rows, then elements, then items. */
    MPI_Datatype wholes[16], parts[17], made;
    MPI_Count digits[16], places[17], ones[17], left = count / items, place = 0;
    int rank = array->rank;
    PMPI_Type_contiguous_c(items, handle_of(Datatype, datatype), &wholes[0]);
    for (int at = 0; at < rank; at++) {
        digits[at] = at == rank - 1 ? left : left % extent_of(array, at);
        left /= extent_of(array, at);
        PMPI_Type_create_hvector_c(extent_of(array, at), 1, stride_of(array, at), wholes[at], &wholes[at + 1]);
    }
    for (int at = rank - 1, part = 0; at >= 0; at--, part++) {
        PMPI_Type_create_hvector_c(digits[at], 1, stride_of(array, at), wholes[at], &parts[part]);
        places[part] = place, ones[part] = 1, place += digits[at] * stride_of(array, at);
    }
    PMPI_Type_contiguous_c(count % items, handle_of(Datatype, datatype), &parts[rank]);
    places[rank] = place, ones[rank] = 1;
    PMPI_Type_create_struct_c(rank + 1, ones, places, parts, &made);
    PMPI_Type_commit(&made);
    for (int at = 0; at <= rank; at++) PMPI_Type_free(&wholes[at]), PMPI_Type_free(&parts[at]);
    section->datatype = number_of(Datatype, made), section->needs_copy = 0;
    return 1;
}

/* The copy of a section that is written to is followed by a second, as it was. Only the bytes that have changed go
 * back, since the program or another call may have written to the others meanwhile. */
static void transfer(const struct section *section, int is_going_back) {
    const struct descriptor *array = &section->array;
    size_t len = elements_in(array) * array->element_len;
    ptrdiff_t index[15] = {0};
    char *element = array->base, *packed = section->address;
    for (MPI_Count left = elements_in(array); left > 0; left--, packed += array->element_len) {
        if (!is_going_back) memcpy(packed, element, array->element_len);
        for (size_t at = 0; is_going_back && at < array->element_len; at++)
            if (packed[at] != packed[len + at]) element[at] = packed[at];
        for (int at = 0; at < array->rank; index[at++] = 0) {
            element += stride_of(array, at);
            if (++index[at] < extent_of(array, at)) break;
            element -= stride_of(array, at) * extent_of(array, at);
        }
    }
    if (section->is_written && !is_going_back) memcpy(packed, section->address, len);
}

static int refuse(struct section *section, int code) {
    section->needs_copy = 0;
    PMPI_Comm_call_errhandler(MPI_COMM_SELF, code);
    return code;
}

/* Makes the copy if one is needed. Like the next, it returns an error code. */
static int copy(struct section *section) {
    if (section->is_too_short) return refuse(section, MPI_ERR_COUNT);
    if (section->needs_copy) {
        section->address = allocate(elements_in(&section->array) << section->is_written, section->array.element_len);
        transfer(section, 0);
    }
    return MPI_SUCCESS;
}

/* For a call of which nothing here sees the end. */
static int refuse_copy(struct section *section) {
    return section->needs_copy ? refuse(section, section->is_too_short ? MPI_ERR_COUNT : MPI_ERR_BUFFER) : MPI_SUCCESS;
}

static void close_section(struct section *section, const int *request, int is_started) {
    if (section->datatype) PMPI_Type_free(&(MPI_Datatype){handle_of(Datatype, section->datatype)});
    if (!section->needs_copy || section->address == section->array.base) return;
    if (!request) {
        if (section->is_written) transfer(section, 1);
        free(section->address);
        return;
    }
    struct section *kept = memcpy(allocate(0, sizeof *kept), section, sizeof *kept);
    kept->request = *request, kept->is_active = is_started;
    pthread_mutex_lock(&copies_lock);
    kept->next = copies, copies = kept;
    pthread_mutex_unlock(&copies_lock);
}

/* Takes the copies of a request off the list. */
static struct section *take_copies(int request) {
    struct section *taken = NULL;
    pthread_mutex_lock(&copies_lock);
    struct section *first = copies;
    for (struct section **link = &first, *it; (it = *link);) {
        if (it->request == request) *link = it->next, it->next = taken, taken = it;
        else link = &it->next;
    }
    copies = first;
    pthread_mutex_unlock(&copies_lock);
    return taken;
}

/* After a call that may have completed some requests, which were `numbers` and are now `handles`. */
static void settle_copies(MPI_Count count, const int *numbers, const MPI_Request *handles) {
    for (MPI_Count at = 0; at < count; at++) {
        for (struct section *it = take_copies(numbers[at]), *next; it; it = next) {
            int is_gone = handles[at] == MPI_REQUEST_NULL, is_over = is_gone;
            if (!is_gone) PMPI_Request_get_status(handles[at], &is_over, MPI_STATUS_IGNORE);
            if (is_over && it->is_active && it->is_written) transfer(it, 1);
            if (is_gone) free(it->address);
            else close_section(it, &numbers[at], it->is_active && !is_over);
            next = it->next;
            free(it);
        }
    }
}

/* Before persistent requests start. */
static void refill_copies(MPI_Count count, const int *numbers) {
    for (MPI_Count at = 0; at < count; at++) {
        for (struct section *it = take_copies(numbers[at]), *next; it; it = next) {
            transfer(it, 0);
            close_section(it, &numbers[at], 1);
            next = it->next;
            free(it);
        }
    }
}

/* Before a request is freed. One that is active keeps its memory for good. */
static void drop_copies(int request) {
    for (struct section *it = take_copies(request), *next; it; it = next) {
        if (!it->is_active) free(it->address);
        next = it->next;
        free(it);
    }
}
