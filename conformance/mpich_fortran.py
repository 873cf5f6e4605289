"""Builds the Fortran programs of MPICH's test suite, with what its configure and makefiles would generate."""
import re
import shutil
from functools import cache
from pathlib import Path

from .cases import Command, step

BINDINGS = ("f77", "f90", "f08")
SUPPORT = {"f77": "mtest_f77.f", "f90": "mtest_f90.f90", "f08": "mtest_f08.f90"}
# Several folders use these.
SHARED_C = ("f90/ext/c2f902c.c", "f77/ext/ctypesfromc.c", "f90/io/c2f902cio.c", "f90/rma/c2f902cwin.c")
# How the file tests of `mpif.h` become those of `use mpi`.
TO_F90 = {
    r'filename="(.*)f\.f"': r'filename="\1f90.f90"',
    r"include.*iooffset.*": "integer (kind=MPI_OFFSET_KIND) offset",
    r"include.*mpif.*": "use mpi",
    r"fheader": "f90header",
    r"^C": "!",
    r"^.*implicit *none.*\n": "",
}


@cache
def prepare(tree: Path, directory: str, work: Path) -> None:
    """Copies a folder of the suite to `work`, and adds what it lacks."""
    shutil.copytree(tree / directory, work, dirs_exist_ok=True)
    for header in tree.glob("f77/*/*.h.in"):
        (work / header.stem).write_text(re.sub(r"@F77_MPI_\w+@", "integer*8", header.read_text()))
    for name in SHARED_C:
        if not (work / Path(name).name).exists():
            shutil.copy(tree / name, work)
    if directory == "f90/io":
        for name in "ioharness.defn", "ioharness.tlt":
            text = (tree / "f77/io" / name).read_text()
            for pattern, replacement in TO_F90.items():
                text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
            (work / name).write_text(text)
    if work.name == "io":
        (work / "testmerge").write_text((tree / "maint/testmerge.in").read_text().partition("\n")[2])
        step(["perl", "testmerge", f"-defn={tree}/maint/common.defn", "ioharness.defn", "ioharness.tlt"], work)


def build(tree: Path, sources: list[str], binary: Path, compilers: tuple[Command, Command], libraries: Command) -> None:
    """`binary` lies in a folder named as its own in the suite, such as f77/coll."""
    work, directory = binary.parent, "/".join(binary.parts[-3:-1])
    prepare(tree, directory, work)
    mpifort, c_compiler = [*compilers[0], "-w", "-fcray-pointer"], compilers[1]
    if not (work / "support.o").exists():
        step([*mpifort, "-c", tree / "util" / SUPPORT[directory[:3]], "-o", "support.o"], work)
    in_c = [name for name in sources if name.endswith(".c")]
    if in_c:
        step([*c_compiler, "-c", *in_c], work)
    inputs = [name.removesuffix("c") + "o" if name in in_c else name for name in sources]
    step([*mpifort, *inputs, "support.o", *libraries, "-o", binary], work)
