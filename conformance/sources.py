"""Libraries whose configure wants C and Fortran wrappers, built from their sources and checked."""
from collections.abc import Iterator
from functools import partial

from . import autotools
from .cases import CHECKOUT, Case, Setup, Verdict, ending, job, step
from .downloads import CACHE, debian_source


def check(setup: Setup, name: str, version: str, options: list[str], goal: list[str], success: str) -> Verdict:
    source = debian_source(name, version)
    if not (source / "configure").exists():
        step([CHECKOUT / "scripts/set-up", "automake", "libtool"])
        step(["./bootstrap"], source)
    folder = autotools.build(setup, source, CACHE / f"{name}-build", options, [""])
    status, output = job(["make", "-j2", *goal], setup.seconds(1800), folder, autotools.environment(setup))
    return Verdict(status == 0 and success in output, output, ending(status))


def cases(setup: Setup) -> Iterator[Case]:
    fftw = ["--enable-mpi", "--disable-doc"], ["-C", "mpi", "check"], "MPI FFTW transforms passed 10 tests, 4 CPUs"
    yield Case("sources/fftw", partial(check, setup, "fftw3", "3.3.10", *fftw))
    p4est = ["--enable-mpi", "--without-blas"], ["check"], "# FAIL:  0"
    yield Case("sources/p4est", partial(check, setup, "p4est", "2.2", *p4est))
