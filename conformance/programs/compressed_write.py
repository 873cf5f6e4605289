"""Each rank writes a row of a compressed dataset collectively, and reads its neighbour's back."""
import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
LENGTH = 1 << 20


def row(rank: int) -> numpy.ndarray:
    return numpy.arange(LENGTH, dtype="f8") * (rank + 1)


with h5py.File("rows.h5", "w", driver="mpio", comm=world) as file:
    rows = file.create_dataset("rows", (world.size, LENGTH), "f8", chunks=(1, LENGTH // 16), compression="gzip")
    with rows.collective:
        rows[world.rank] = row(world.rank)
neighbour = (world.rank + 1) % world.size
with h5py.File("rows.h5", "r", driver="mpio", comm=world) as file:
    is_right = bool((file["rows"][neighbour] == row(neighbour)).all())
if world.allreduce(is_right, MPI.LAND) and world.size > 1 and world.rank == 0:
    print("read back")
