/* Group operations, against the same operations on plain lists. */
#include "comms.h"

typedef struct {
    int size, members[16];
} List;

static MPI_Group world;

static int place(const List *list, int member) {
    for (int i = 0; i < list->size; i++)
        if (list->members[i] == member) return i;
    return MPI_UNDEFINED;
}

/* Appends the members of `from` that `other` has, or lacks. */
static List sift(List start, const List *from, const List *other, int has) {
    for (int i = 0; i < from->size; i++)
        if ((place(other, from->members[i]) != MPI_UNDEFINED) == has)
            start.members[start.size++] = from->members[i];
    return start;
}

static List drawn(void) {
    List list = {0};
    for (int tries = rand() % (2 * ranks + 1); tries > 0; tries--) {
        int member = rand() % ranks;
        if (place(&list, member) == MPI_UNDEFINED) list.members[list.size++] = member;
    }
    return list;
}

static void holds(MPI_Group group, List list) {
    int found;
    MPI_Group_size(group, &found);
    EQUAL(found, list.size);
    CHECK((group == MPI_GROUP_EMPTY) == (list.size == 0));
    MPI_Group_rank(group, &found);
    EQUAL(found, place(&list, rank));
    for (int member = 0; member < ranks; member++) {
        MPI_Group_translate_ranks(world, 1, &member, group, &found);
        EQUAL(found, place(&list, member));
    }
    for (int i = 0; i < list.size; i++) EQUAL(world_rank(group, i), list.members[i]);
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
}

static void sets(const List *all) {
    List a = drawn(), b = drawn(), none = {0};
    MPI_Group one, other, made;
    int alike;
    MPI_Group_incl(world, a.size, a.members, &one);
    MPI_Group_incl(world, b.size, b.members, &other);
    MPI_Group_union(one, other, &made);
    holds(made, sift(a, &b, &a, 0));
    MPI_Group_intersection(one, other, &made);
    holds(made, sift(none, &a, &b, 1));
    MPI_Group_difference(one, other, &made);
    holds(made, sift(none, &a, &b, 0));
    MPI_Group_excl(world, a.size, a.members, &made);
    holds(made, sift(none, all, &a, 0));
    MPI_Group_compare(one, other, &alike);
    int similar = a.size == b.size && sift(none, &a, &b, 0).size == 0;
    EQUAL(alike, !memcmp(&a, &b, sizeof a) ? MPI_IDENT : similar ? MPI_SIMILAR : MPI_UNEQUAL);
    holds(one, a);
    holds(other, b);
}

static void range(const List *all, int first, int last, int step) {
    CONTEXT("%d to %d by %d", first, last, step);
    List list = {0}, none = {0};
    MPI_Group made;
    int ranges[1][3] = {{first, last, step}};
    if (step == 0 || (last - first) * step < 0) {
        FAILS(MPI_Group_range_incl(world, 1, ranges, &made), MPI_ERR_ARG);
        return;
    }
    for (int at = first; (last - at) * step >= 0; at += step) list.members[list.size++] = at;
    MPI_Group_range_incl(world, 1, ranges, &made);
    holds(made, list);
    MPI_Group_range_excl(world, 1, ranges, &made);
    holds(made, sift(none, all, &list, 0));
}

static void mistakes(void) {
    MPI_Group made, stale = group_of(WORLD), copy = stale;
    int found, twice[] = {0, 0}, nobody = MPI_PROC_NULL;
    int endless[1][3] = {{0, INT32_MAX, 1}}, overlapping[2][3] = {{0, 0, 1}, {0, ranks - 1, 1}};
    FAILS(MPI_Group_incl(world, 2, twice, &made), MPI_ERR_RANK);
    FAILS(MPI_Group_excl(world, 1, &ranks, &made), MPI_ERR_RANK);
    FAILS(MPI_Group_incl(world, -1, twice, &made), MPI_ERR_ARG);
    FAILS(MPI_Group_range_incl(world, 1, endless, &made), MPI_ERR_RANK);
    FAILS(MPI_Group_range_excl(world, 2, overlapping, &made), MPI_ERR_RANK);
    FAILS(MPI_Group_translate_ranks(world, 1, &ranks, world, &found), MPI_ERR_RANK);
    MPI_Group_translate_ranks(world, 1, &nobody, MPI_GROUP_EMPTY, &found);
    EQUAL(found, MPI_PROC_NULL);
    MPI_Group_free(&copy);
    made = group_of(WORLD);
    FAILS(MPI_Group_size(stale, &found), MPI_ERR_GROUP);
    FAILS(MPI_Group_free(&stale), MPI_ERR_GROUP);
    FAILS(MPI_Group_rank(MPI_GROUP_NULL, &found), MPI_ERR_GROUP);
    FAILS(MPI_Group_size(made, NULL), MPI_ERR_ARG);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    return_errors();
    world = group_of(WORLD);
    List all = {0};
    for (; all.size < ranks; all.size++) all.members[all.size] = all.size;
    srand(rank);
    for (int round = 0; round < 200; round++) {
        CONTEXT("round %d", round);
        sets(&all);
    }
    for (int first = 0; first < ranks; first++)
        for (int last = 0; last < ranks; last++)
            for (int step = -3; step <= 3; step++) range(&all, first, last, step);
    mistakes();
    return finish();
}
