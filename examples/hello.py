from mpi4py import MPI

world = MPI.COMM_WORLD
print(f"rank {world.rank} of {world.size}")
