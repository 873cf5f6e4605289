"""Runs other people's MPI programs on an installed Ironrail. See docs/mpi-coverage.md."""
