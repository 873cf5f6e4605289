"""mpi4py, built from its sdist and as a wheel. Its suite skips what a library lacks, so MPICH's skips are the limit."""
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from .cases import CHECKOUT, HERE, Case, Setup, Verdict, ending, job, step
from .downloads import CACHE, mpich, unpack

VERSION = "4.1.2"
SOURCE = CACHE / f"mpi4py-{VERSION}"
ENVIRONMENT = CACHE / f"mpi4py-{VERSION}-venv"
SECONDS = 3600


@cache
def python(setup: Setup) -> Path:
    """An interpreter with mpi4py. The one binary serves both libraries."""
    pip: list[str | Path] = [ENVIRONMENT / "bin/pip", "--quiet", "--disable-pip-version-check"]
    if not (ENVIRONMENT / "built").exists():
        step([sys.executable, "-m", "venv", ENVIRONMENT])
        step([*pip, "install", "numpy", "cython", "setuptools", "wheel"])
        if not SOURCE.exists():
            sdist = ["--no-deps", "--no-build-isolation", "--no-binary", "mpi4py", f"mpi4py=={VERSION}"]
            step([*pip, "download", "--dest", CACHE, *sdist])
            unpack(CACHE / f"mpi4py-{VERSION}.tar.gz", SOURCE)
        build = {"MPI4PY_BUILD_MPICC": str(setup.tool("mpicc")), "CFLAGS": "-O0 -g0"}
        step([*pip, "install", "--no-build-isolation", SOURCE], env=build)
        (ENVIRONMENT / "built").touch()
    return ENVIRONMENT / "bin/python"


def left_out(case: str = "mpi4py") -> list[str]:
    """Whole modules, and single tests or classes."""
    names = re.findall(rf"^(?:mpi4py|{case}):(\S+)", (HERE / "exclusions.txt").read_text(), re.MULTILINE)
    return [word for name in names for word in (("-x", name) if "." in name else ("-e", rf"\b{name}\b"))]


@cache
def launch(setup: Setup, home: Path, ranks: int, *arguments: str | Path) -> tuple[int, str]:
    command: list[str | Path] = [home / "bin/mpiexec", "-n", str(ranks), python(setup), *arguments]
    env = {"LD_LIBRARY_PATH": str(home / "lib"), "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    # numpy would start a spinning thread for each CPU in every rank.
    env["OPENBLAS_NUM_THREADS"] = "1"
    # MPICH would spin through whole time slices.
    env["MPIR_CVAR_ENABLE_HEAVY_YIELD"] = str(int(ranks > (os.cpu_count() or 1)))
    with tempfile.TemporaryDirectory() as work:
        return job(command, setup.seconds(SECONDS), Path(work), env)


def suite(setup: Setup, home: Path, ranks: int) -> tuple[int, str]:
    # MPICH's library for the standard ABI lacks the calls of ULFM.
    lacking = [] if home == setup.prefix else ["-e", "test_ulfm"]
    return launch(setup, home, ranks, SOURCE / "test/main.py", *left_out(), *lacking)


def totals(output: str) -> tuple[int, int]:
    """How many tests a rank ran, and the most that any skipped."""
    ran, skipped = (re.findall(pattern, output) for pattern in (r"Ran (\d+) tests", r"skipped=(\d+)\)"))
    return min(map(int, ran), default=0), max(map(int, skipped), default=0)


def verdict(status: int, output: str) -> Verdict:
    ran, skipped = totals(output)
    return Verdict(status == 0 and ran > 0, output, f"{ran} tests, {skipped} skipped  {ending(status)}")


def run(setup: Setup, ranks: int) -> Verdict:
    return verdict(*suite(setup, setup.prefix, ranks))


def futures(setup: Setup, ranks: int, *runner: str) -> Verdict:
    return verdict(*launch(setup, setup.prefix, ranks, *runner, SOURCE / "demo/futures/test_futures.py"))


def skips(setup: Setup, ranks: int) -> Verdict:
    outputs = [suite(setup, home, ranks)[1] for home in (setup.prefix, mpich())]
    (ran, skipped), (ran_there, skipped_there) = map(totals, outputs)
    # Some tests of ULFM, which MPICH does not run, need several ranks.
    ulfm = launch(setup, setup.prefix, 1, SOURCE / "test/main.py", "-i", "test_ulfm")[1] if ranks == 1 else ""
    note = f"{skipped} of {ran} skipped, {totals(ulfm)[1]} for ULFM; on MPICH {skipped_there} of {ran_there}"
    return Verdict(ran >= ran_there > 0 and skipped - totals(ulfm)[1] <= skipped_there, "".join(outputs), note)


@cache
def wheels() -> Path:
    """The programs of a fresh environment with our wheel, as the checkout builds it, and mpi4py's."""
    home = CACHE / "wheels-venv"
    with tempfile.TemporaryDirectory() as work:
        step(["make", "wheel", f"WHEELS={work}"], CHECKOUT)
        step([sys.executable, "-m", "venv", "--clear", home])
        step([home / "bin/pip", "install", "--only-binary", ":all:", "numpy", f"mpi4py=={VERSION}", *Path(work).iterdir()])
    return home / "bin"


def as_wheel(setup: Setup, abi: str) -> Verdict:
    """MPICH's ABI is what the wheel gets unasked."""
    python(setup)
    options = [] if abi == "mpich" else ["--abi", abi]
    launcher: list[str | Path] = [wheels() / "mpiexec", *options, "-n", "2", wheels() / "python"]
    with tempfile.TemporaryDirectory() as work:
        command = [*launcher, SOURCE / "test/main.py", "--no-builddir", *left_out(f"wheel-{abi}")]
        status, output = job(command, setup.seconds(SECONDS), Path(work), {"OPENBLAS_NUM_THREADS": "1"})
    if f"{wheels().parent}/lib" not in output:
        return Verdict(False, output, "another mpi4py ran")
    return verdict(status, output)


def cases(setup: Setup) -> Iterator[Case]:
    for ranks in 1, 2, 4:
        yield Case(f"mpi4py/{ranks}", partial(run, setup, ranks))
        yield Case(f"mpi4py/skips-{ranks}", partial(skips, setup, ranks))
    yield Case("mpi4py/wheel-mpich", partial(as_wheel, setup, "mpich"))
    yield Case("mpi4py/wheel-openmpi", partial(as_wheel, setup, "openmpi"))
    for ranks in 1, 2:
        yield Case(f"mpi4py/futures-{ranks}", partial(futures, setup, ranks))
        yield Case(f"mpi4py/futures-shared-{ranks}", partial(futures, setup, ranks, "-m", "mpi4py.futures"))
