"""Builds a library with its own configure and make, outside its source tree."""
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from .cases import Setup, step

# The tests spend their time in MPI, and optimizing would make the build several times longer.
OPTIONS = ["CFLAGS=-O0 -w -pipe", "--enable-shared", "--disable-static", "--disable-dependency-tracking"]


def environment(setup: Setup) -> dict[str, str]:
    """A build names mpicc and mpiexec without a folder, so that it serves any installation with the same header."""
    return {"PATH": f"{setup.prefix}/bin:/usr/bin:/bin", "MAKEFLAGS": "", **setup.library_path()}


def build(setup: Setup, source: Path, folder: Path, options: Sequence[str], makes: Sequence[str]) -> Path:
    """Runs make once with each of `makes` as its arguments. What was built against another header is thrown away."""
    stamp, wanted = folder / "built-with", (setup.prefix / "include/mpi.h").read_text() + " ".join([*options, *makes])
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        step([source / "configure", *OPTIONS, *options], folder, environment(setup))
        for arguments in makes:
            step(["make", f"-j{os.cpu_count() or 1}", *arguments.split()], folder, environment(setup))
        stamp.write_text(wanted)
    return folder
