"""ROMIO's tests in C, from MPICH's source."""
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import mpich
from .cases import HERE, Case, Setup, Verdict, ending, job, step

FILE = "data"
SECONDS = 600
# ROMIO's header would define these.
DEFINITIONS = ["-DMPIO_USES_MPI_REQUEST", "-DMPIO_Request=MPI_Request"]


@dataclass(frozen=True)
class Run:
    ranks: int = 4
    arguments: tuple[str, ...] = ("-fname", FILE)
    # What the output of a pass holds.
    success: str = r"^ *No Errors$"


# The programs that differ from the default.
RUNS = {
    "aggregation1": Run(arguments=("-h", "-f", FILE)),
    "aggregation2": Run(arguments=(FILE,)),
    # Its "No Errors" covers only the last of its six types.
    "big_extents": Run(1, (FILE,), r"(?s)(indep: OK coll: OK.*){6}"),
    "coll_perf": Run(success="Collective read bandwidth"),
    "darray_read": Run(arguments=(FILE,)),
    "error": Run(1),
    # With more ranks, one deletes the file while the others open it again.
    "external32": Run(1, (), "external32 datarep is BIG ENDIAN"),
    "hindexed": Run(arguments=(FILE,)),
    "i_noncontig": Run(2),
    "large_array": Run(success=r"(?s)(data read back is correct.*){4}"),
    "large_file": Run(1, success="Data read back is correct"),
    "noncontig": Run(2),
    "noncontig_coll": Run(2),
    "perf": Run(success="Read bandwidth after file sync"),
    "status": Run(1),
    "types_with_zeros": Run(2, (FILE,)),
}


def run(setup: Setup, program: str, source: Path) -> Verdict:
    how = RUNS.get(program, Run())
    with tempfile.TemporaryDirectory() as work:
        # configure would fill in the format of a long long.
        Path(work, "test.c").write_text(source.read_text().replace("@LL@", "lld"))
        step([setup.tool("mpicc"), "-w", "-O1", "-include", HERE / "bounds.h", *DEFINITIONS, "test.c", "-lm"], Path(work))
        launcher: list[str | Path] = [setup.tool("mpiexec"), "-n", str(how.ranks)]
        status, output = job([*launcher, "./a.out", *how.arguments], setup.seconds(SECONDS), Path(work), {})
    return Verdict(status == 0 and re.search(how.success, output, re.MULTILINE) is not None, output, ending(status))


def cases(setup: Setup) -> Iterator[Case]:
    folder = mpich.source() / "src/mpi/romio/test"
    for source in sorted([*folder.glob("*.c"), *folder.glob("*.c.in")]):
        program = source.name.partition(".")[0]
        yield Case(f"romio/{program}", partial(run, setup, program, source))
