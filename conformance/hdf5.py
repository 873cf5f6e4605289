"""The parallel tests of HDF5, in its testpar folder."""
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from . import autotools
from .cases import CHECKOUT, TIMED_OUT, Case, Setup, Verdict, ending, job, step
from .downloads import CACHE, debian_source

PROGRAMS = """
    t_mpi t_bigio testphdf5 t_cache t_cache_image t_pread t_pshutdown t_prestart t_init_term t_shapesame
    t_filters_parallel t_pflush2
"""
# These read the file that another program leaves.
WRITERS = {"t_prestart": "t_pshutdown", "t_pflush2": "t_pflush1"}
# The fewest that every program accepts.
RANKS = 4
SECONDS = 1800


@cache
def build(setup: Setup) -> Path:
    # Without zlib, the tests of compressed data would be left out.
    step([CHECKOUT / "scripts/set-up", "zlib1g-dev"])
    options = ["CC=mpicc", "--enable-parallel", "--disable-tools", "--disable-hl", "--enable-optimization=none"]
    makes = ["-C src", "-C test libh5test.la", "-C testpar"]
    return autotools.build(setup, debian_source("hdf5", "1.10.8+repack1"), CACHE / "hdf5-build", options, makes)


def run(setup: Setup, program: str) -> Verdict:
    with tempfile.TemporaryDirectory() as work:

        def launch(name: str) -> tuple[int, str]:
            # t_cache_image starts itself again from the working folder.
            Path(work, name).symlink_to(build(setup) / "testpar" / name)
            command: list[str | Path] = [setup.tool("mpiexec"), "-n", str(RANKS), f"./{name}"]
            return job(command, setup.seconds(SECONDS), Path(work), setup.library_path())

        # t_pflush1 ends without MPI_Finalize on purpose, so a writer's status says little.
        earlier_status, earlier_output = launch(WRITERS[program]) if program in WRITERS else (0, "")
        status, output = launch(program)
    passed = status == 0 and earlier_status != TIMED_OUT and "*FAILED*" not in output
    return Verdict(passed, earlier_output + output, ending(status))


def cases(setup: Setup) -> Iterator[Case]:
    for program in PROGRAMS.split():
        yield Case(f"hdf5/{program}", partial(run, setup, program))
