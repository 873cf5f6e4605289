"""HPC Challenge on four ranks, with its sample input."""
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .cases import CHECKOUT, Case, Setup, Verdict, ending, job, step
from .downloads import debian_source

# HPL calls two functions that MPI 3 removed. Their successors take the same arguments.
RENAMED = "-DMPI_Address=MPI_Get_address -DMPI_Type_struct=MPI_Type_create_struct"
# Success covers HPL and PTRANS. The other kernels report their errors one by one.
LIMITS = {"MPIRandomAccess_ErrorsFraction": 0.01, "MPIRandomAccess_LCG_ErrorsFraction": 0.01, "MPIFFT_maxErr": 1e-12}


def build(setup: Setup) -> Path:
    tree = debian_source("hpcc", "1.5.0")
    if not (tree / "hpcc").exists():
        step([CHECKOUT / "scripts/set-up", "libblas-dev"])
        settings = (tree / "hpl/setup/Make.Linux_PII_CBLAS").read_text()
        settings += f"\nCC = mpicc\nLINKER = mpicc\nMPinc =\nMPlib =\nLAlib = -lblas\nHPL_OPTS += {RENAMED}\n"
        (tree / "hpl/Make.ironrail").write_text(settings + "CCFLAGS = $(HPL_DEFS) -w -O0\n")
        path = {"PATH": f"{setup.prefix}/bin:/usr/bin:/bin", "MAKEFLAGS": ""}
        step(["make", "arch=ironrail"], tree, path)
    return tree


def run(setup: Setup) -> Verdict:
    tree = build(setup)
    with tempfile.TemporaryDirectory() as work:
        shutil.copy(tree / "_hpccinf.txt", Path(work, "hpccinf.txt"))
        command = [setup.tool("mpiexec"), "-n", "4", tree / "hpcc"]
        status, output = job([*map(str, command)], setup.seconds(900), Path(work), setup.library_path())
        report = Path(work, "hpccoutf.txt")
        output += report.read_text() if report.exists() else ""
    summary = dict(re.findall(r"^(\w+)=(\S+)$", output, re.MULTILINE))
    accurate = all(0 <= float(summary.get(key, "inf")) <= limit for key, limit in LIMITS.items())
    faulted = re.search(r"FAILED|\(failed\)|Failed Validation|Node\(s\) with error [1-9]", output)
    return Verdict(status == 0 and summary.get("Success") == "1" and accurate and not faulted, output, ending(status))


def cases(setup: Setup) -> Iterator[Case]:
    yield Case("hpcc/4", partial(run, setup))
