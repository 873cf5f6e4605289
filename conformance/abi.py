"""One binary on two libraries: Ironrail and MPICH, through the standard ABI."""
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .cases import CHECKOUT, Case, Setup, Verdict, ending, job, step
from .downloads import mpich

# MPICH's wrapper would call the compiler that built it.
COMPILER = {"MPICH_CC": "cc"}
NAMES = re.compile(r"^(?:#define +(MPI_\w+) +\S|\s+(MPI_\w+) +=)|[{,] (MPI_\w+) =", re.MULTILINE)
# MPICH's own types, and what our header adds for Fortran.
OUTSIDE = re.compile(r"ABI_(Aint|Offset|Count)$|_(c|f|f08)2(c|f|f08)$|_F(08)?_STATUS(ES)?_IGNORE$")


def constants(setup: Setup) -> Verdict:
    """Prints the size and value of every constant that either header names, once with each header."""
    headers = setup.prefix / "include/mpi.h", mpich() / "include/mpi_abi.h"
    found = {"".join(groups) for header in headers for groups in NAMES.findall(header.read_text())}
    names = sorted(name for name in found if not OUTSIDE.search(name))
    body = "".join(f'printf("{name} %zu %lld\\n", sizeof({name}), (long long)({name}));\n' for name in names)
    tables = []
    with tempfile.TemporaryDirectory() as work:
        Path(work, "table.c").write_text(f"#include <stdio.h>\nint main(void) {{\n{body}}}\n")
        for header in headers:
            step(["cc", "-include", header, "table.c", "-o", "table"], Path(work))
            tables.append(step([Path(work, "table")]).splitlines())
    differences = [f"{ours} | {theirs}\n" for ours, theirs in zip(*tables, strict=True) if ours != theirs]
    return Verdict(bool(names) and not differences, "".join(differences), f"{len(names)} constants")


def swap(setup: Setup, onto_ironrail: bool) -> Verdict:
    wrapper = mpich() / "bin/mpicc_abi" if onto_ironrail else setup.tool("mpicc")
    home, library = (setup.prefix, "Ironrail") if onto_ironrail else (mpich(), "MPICH")
    env = {"LD_LIBRARY_PATH": str(home / "lib"), "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    with tempfile.TemporaryDirectory() as work:
        step([wrapper, CHECKOUT / "conformance/swap.c", "-o", "swap"], Path(work), COMPILER)
        status, output = job([home / "bin/mpiexec", "-n", "3", "./swap"], setup.seconds(60), Path(work), env)
    return Verdict(status == 0 and f"3 ranks on {library}" in output, output, ending(status))


def cases(setup: Setup) -> Iterator[Case]:
    yield Case("abi/constants", partial(constants, setup))
    yield Case("abi/on-ironrail", partial(swap, setup, True))
    yield Case("abi/on-mpich", partial(swap, setup, False))
