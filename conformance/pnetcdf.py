"""PnetCDF's `make ptest`, one case for each folder that has parallel tests in C."""
import re
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from . import autotools
from .cases import CHECKOUT, Case, Setup, Verdict, ending, job, step
from .downloads import CACHE, debian_source

FOLDERS = "test/C test/cdf_format test/header test/testcases test/nonblocking examples/C examples/tutorial benchmarks/C"
SECONDS = 1200


@cache
def build(setup: Setup) -> Path:
    source = debian_source("pnetcdf", "1.12.3")
    if not (source / "Makefile.in").exists():
        step([CHECKOUT / "scripts/set-up", "automake", "libtool", "m4"])
        step(["autoreconf", "--install"], source)
    options = ["MPICC=mpicc", "--disable-fortran", "--disable-cxx"]
    return autotools.build(setup, source, CACHE / "pnetcdf-build", options, ["all", "tests"])


def run(setup: Setup, folder: str) -> Verdict:
    with tempfile.TemporaryDirectory() as work:
        command = ["make", "--silent", "ptest", "TESTMPIRUN=mpiexec -n NP", f"TESTOUTDIR={work}"]
        status, output = job(command, setup.seconds(SECONDS), build(setup) / folder, autotools.environment(setup))
    # The tests end a line with their verdict, and the examples begin it so.
    passes = len(re.findall(r"^PASS:|-- pass$", output, re.MULTILINE))
    failed = re.search(r"^FAIL|-- fail", output, re.MULTILINE)
    return Verdict(status == 0 and passes > 0 and not failed, output, f"{passes} programs  {ending(status)}")


def cases(setup: Setup) -> Iterator[Case]:
    for folder in FOLDERS.split():
        yield Case(f"pnetcdf/{folder}", partial(run, setup, folder))
