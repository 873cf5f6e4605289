/* Grids, graphs and distributed graphs. */
#include "comms.h"

#define SAME(array, ...) CHECK(memcmp(array, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static int kind_of(MPI_Comm comm) {
    int kind;
    MPI_Topo_test(comm, &kind);
    return kind;
}

/* A duplicate that outlives the original. */
static MPI_Comm twin(MPI_Comm comm) {
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    free_comm(comm);
    return copy;
}

static void dimensions(void) {
    int dims[3] = {0, 0, 0};
    MPI_Dims_create(360, 3, dims);
    SAME(dims, 10, 6, 6);
    dims[0] = dims[2] = 0, dims[1] = 5;
    MPI_Dims_create(360, 3, dims);
    SAME(dims, 9, 5, 8);
    EQUAL(MPI_Dims_create(1, 0, NULL), MPI_SUCCESS);
    FAILS(MPI_Dims_create(720, 3, dims), MPI_ERR_DIMS);
    FAILS(MPI_Dims_create(7, 2, (int[]){0, 3}), MPI_ERR_DIMS);
    FAILS(MPI_Dims_create(6, 2, (int[]){0, -3}), MPI_ERR_DIMS);
}

/* Rows wrap around, and columns do not. */
static void grid(int rows, int columns) {
    CONTEXT("%d by %d", rows, columns);
    int dims[] = {rows, columns}, periods[] = {1, 0}, row = rank / columns, column = rank % columns;
    int found, other, coords[2], inside = rank < rows * columns;
    MPI_Comm comm, part;
    MPI_Cart_map(WORLD, 2, dims, periods, &found);
    EQUAL(found, inside ? rank : MPI_UNDEFINED);
    MPI_Cart_create(WORLD, 2, dims, periods, 1, &comm);
    CHECK((comm != MPI_COMM_NULL) == inside);
    if (!inside) return;
    comm = twin(comm);
    EQUAL(kind_of(comm), MPI_CART);
    MPI_Cart_get(comm, 2, memset(dims, 0, sizeof dims), memset(periods, 7, sizeof periods), coords);
    SAME(dims, rows, columns), SAME(periods, 1, 0), SAME(coords, row, column);
    MPI_Cart_coords(comm, rows * columns - 1, 2, coords);
    SAME(coords, rows - 1, columns - 1);
    MPI_Cart_rank(comm, (int[]){row - 3 * rows, column}, &found);
    EQUAL(found, rank);
    MPI_Cart_shift(comm, 0, 2 * rows + 1, &found, &other);
    EQUAL(found, (row + rows - 1) % rows * columns + column);
    EQUAL(other, (row + 1) % rows * columns + column);
    MPI_Cart_shift(comm, 1, -1, &found, &other);
    EQUAL(found, column + 1 < columns ? rank + 1 : MPI_PROC_NULL);
    EQUAL(other, column > 0 ? rank - 1 : MPI_PROC_NULL);
    FAILS(MPI_Cart_rank(comm, (int[]){0, columns}, &found), MPI_ERR_ARG);
    FAILS(MPI_Cart_shift(comm, 2, 1, &found, &other), MPI_ERR_ARG);
    FAILS(MPI_Cart_coords(comm, rows * columns, 2, coords), MPI_ERR_RANK);
    FAILS(MPI_Graphdims_get(comm, &found, &other), MPI_ERR_TOPOLOGY);

    MPI_Cart_sub(comm, (int[]){1, 0}, &part);
    reaches_stride(part, rows, column, columns, 1);
    MPI_Cart_get(part, 1, dims, periods, coords);
    CHECK(dims[0] == rows && periods[0] && coords[0] == row);
    MPI_Cart_sub(comm, (int[]){0, 1}, &part);
    reaches_stride(part, columns, row * columns, 1, 2);
    MPI_Cart_sub(comm, (int[]){0, 0}, &part);
    MPI_Cartdim_get(part, &found);
    CHECK(found == 0 && likeness(part, MPI_COMM_SELF) == MPI_CONGRUENT);
    MPI_Comm_split(comm, 0, 0, &part);
    EQUAL(kind_of(part), MPI_UNDEFINED);
}

/* Node n has an edge to each node before it. */
static void graph(int nodes) {
    int index[ranks], edges[ranks * ranks], got[2][ranks * ranks], count = 0, found, other;
    MPI_Comm comm;
    for (int node = 0; node < nodes; index[node++] = count)
        for (int to = 0; to < node; to++) edges[count++] = to;
    MPI_Graph_map(WORLD, nodes, index, edges, &found);
    EQUAL(found, rank < nodes ? rank : MPI_UNDEFINED);
    MPI_Graph_create(WORLD, nodes, index, edges, 0, &comm);
    CHECK((comm != MPI_COMM_NULL) == (rank < nodes));
    if (rank >= nodes) return;
    comm = twin(comm);
    EQUAL(kind_of(comm), MPI_GRAPH);
    reaches_stride(comm, nodes, 0, 1, 3);
    MPI_Graphdims_get(comm, &found, &other);
    CHECK(found == nodes && other == count);
    MPI_Graph_get(comm, nodes, count, got[0], got[1]);
    CHECK(!memcmp(got[0], index, nodes * sizeof(int)) && !memcmp(got[1], edges, count * sizeof(int)));
    MPI_Graph_neighbors_count(comm, rank, &found);
    EQUAL(found, rank);
    MPI_Graph_neighbors(comm, rank, rank, got[0]);
    for (int to = 0; to < rank; to++) EQUAL(got[0][to], to);
    FAILS(MPI_Graph_neighbors_count(comm, nodes, &found), MPI_ERR_RANK);
}

/* A ring in which each edge is there `degree` times, with weights that count up from its source. */
static void is_ring(MPI_Comm comm, int degree, int weighted) {
    int in, out, has_weights, before = (rank + ranks - 1) % ranks;
    int (*got)[degree + 1] = calloc(4, sizeof *got);
    comm = twin(comm);
    EQUAL(kind_of(comm), MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(comm, &in, &out, &has_weights);
    CHECK(in == degree && out == degree && has_weights == weighted);
    MPI_Dist_graph_neighbors(comm, degree + 1, got[0], got[1], degree, got[2], got[3]);
    for (int i = 0; i < degree; i++) {
        CHECK(got[0][i] == before && got[2][i] == (rank + 1) % ranks);
        CHECK(got[1][i] == weighted * (before + i) && got[3][i] == weighted * (rank + i));
    }
    EQUAL(got[0][degree], 0);
    reaches_world(comm, 4);
    free_comm(comm);
    free(got);
}

static void distributed(int degree) {
    CONTEXT("degree %d", degree);
    int before = (rank + ranks - 1) % ranks, after = (rank + 1) % ranks, nodes[ranks], degrees[ranks];
    int (*ends)[ranks * degree] = calloc(2, sizeof *ends);
    for (int node = 0; node < ranks; node++) {
        nodes[node] = node, degrees[node] = degree;
        for (int i = 0; i < degree; i++)
            ends[0][node * degree + i] = (node + 1) % ranks, ends[1][node * degree + i] = node + i;
    }
    MPI_Comm comm;
    /* The last rank names every edge; then each names those of the next. */
    int all = rank == ranks - 1;
    MPI_Dist_graph_create(WORLD, all * ranks, nodes, degrees, ends[0], all ? ends[1] : MPI_WEIGHTS_EMPTY,
                          MPI_INFO_NULL, 0, &comm);
    is_ring(comm, degree, 1);
    MPI_Dist_graph_create(WORLD, 1, &after, &degree, &ends[0][after * degree], MPI_UNWEIGHTED,
                          MPI_INFO_NULL, 1, &comm);
    is_ring(comm, degree, 0);
    MPI_Dist_graph_create_adjacent(WORLD, degree, &ends[0][(before + ranks - 1) % ranks * degree],
                                   &ends[1][before * degree], degree, &ends[0][rank * degree],
                                   &ends[1][rank * degree], MPI_INFO_NULL, 0, &comm);
    is_ring(comm, degree, 1);
    free(ends);
}

/* A bad count is an error even in the block of a neighbour that is not there. */
static void missing_neighbours(void) {
    MPI_Comm alone;
    int one = 1, open = 0, data[4], counts[2] = {1, -1}, places[2] = {0, 1};
    MPI_Cart_create(MPI_COMM_SELF, 1, &one, &open, 0, &alone);
    MPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
    FAILS(MPI_Neighbor_alltoallv(data, counts, places, MPI_INT, data + 2, places, places, MPI_INT, alone), MPI_ERR_COUNT);
    FAILS(MPI_Neighbor_allgather(data, -1, MPI_INT, data + 2, 1, MPI_INT, alone), MPI_ERR_COUNT);
    MPI_Comm_free(&alone);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    return_errors();
    dimensions();
    for (int rows = 1; rows <= ranks; rows++) grid(rows, ranks / rows);
    for (int nodes = 0; nodes <= ranks; nodes++) graph(nodes);
    distributed(1);
    distributed(LONG / 12);

    MPI_Comm comm;
    int found, one = 1, too_many = ranks + 1;
    MPI_Cart_create(WORLD, 0, NULL, NULL, 0, &comm);
    CHECK(rank ? comm == MPI_COMM_NULL : size_of(comm) == 1);
    FAILS(MPI_Cart_create(WORLD, 1, &too_many, &one, 0, &comm), MPI_ERR_ARG);
    FAILS(MPI_Cart_create(WORLD, 1, (int[]){0}, &one, 0, &comm), MPI_ERR_DIMS);
    FAILS(MPI_Cartdim_get(WORLD, &found), MPI_ERR_TOPOLOGY);
    FAILS(MPI_Graph_create(WORLD, 1, &one, &one, 0, &comm), MPI_ERR_TOPOLOGY);
    FAILS(MPI_Dist_graph_create(WORLD, 1, &ranks, &one, &rank, &one, MPI_INFO_NULL, 0, &comm), MPI_ERR_RANK);
    missing_neighbours();
    return finish();
}
