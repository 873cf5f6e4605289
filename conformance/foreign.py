"""The two foreign ABIs, compared with the real headers and libraries of Debian and conda-forge."""
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .cases import CHECKOUT, Case, Setup, Verdict, step
from .downloads import conda, debian_binaries, mpich

LIBRARIES = {"mpich": "libmpi.so.12", "openmpi": "libmpi.so.40"}
# What differs between two releases of one library.
VERSIONS = {"MPI_VERSION", "MPI_SUBVERSION", "MPI_ABI_VERSION", "MPI_ABI_SUBVERSION"}
TYPES = "Aint Count Offset Fint Status Comm Datatype Errhandler File Group Info Message Op Request Win"
SHOW = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <mpi.h>
#include <mpi-ext.h>
static void show(const char *name, size_t size, long long value) {
    Dl_info found;
    if (size != sizeof(int) && dladdr((void *)value, &found) && found.dli_sname)
        printf("%s %s+%td\n", name, found.dli_sname, (char *)value - (char *)found.dli_saddr);
    else
        printf("%s %zu:%lld\n", name, size, value);
}
"""


@dataclass(frozen=True)
class Original:
    """The real library of an ABI."""

    include: Path
    library: Path


def original(abi: str, origin: str) -> Original:
    if origin == "conda":
        home = mpich() if abi == "mpich" else conda("openmpi", "openmpi")
        return Original(home / "include", home / "lib" / LIBRARIES[abi])
    root = debian_binaries(f"lib{abi}-dev")
    name = "libmpich.so.12" if abi == "mpich" else LIBRARIES[abi]
    header = next(root.glob("usr/include/*/mpich/mpi.h" if abi == "mpich" else "usr/lib/*/openmpi/include/mpi.h"))
    return Original(header.parent, next(root.glob(f"usr/lib/*/{name}")))


def folder(setup: Setup, abi: str) -> Path:
    return setup.prefix / "lib/ironrail" / abi


def our_headers(abi: str) -> list[str]:
    return [f"-I{CHECKOUT}/abi/{abi}", f"-I{CHECKOUT}/abi/include"]


def table(setup: Setup, abi: str, includes: list[str], rows: dict[str, str]) -> dict[str, str]:
    """Each expression's size and value, as a program sees them on our library. An address is given by its symbol."""
    body = "".join(f'show("{name}", sizeof({value}), (long long)({value}));\n' for name, value in rows.items())
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "mpi-ext.h").touch()
        (work / "table.c").write_text(f"{SHOW}int main(void) {{\n{body}}}\n")
        link = [f"-Wl,-rpath,{folder(setup, abi)}", str(folder(setup, abi) / LIBRARIES[abi])]
        step(["cc", "-w", *includes, "-I.", "table.c", *link, "-o", "table"], work)
        return dict(line.split() for line in step([work / "table"]).splitlines())


def constants(setup: Setup, abi: str, origin: str) -> Verdict:
    """Every constant and handle that both headers have, the sizes of the types, and the layout of a status."""
    real = original(abi, origin)
    headers = [path for path in (real.include / "mpi.h", real.include / "mpi-ext.h") if path.exists()]
    seen = step(["cc", "-E", "-dD", "-P", f"-I{real.include}", *(f"-include{path}" for path in headers), "-xc", "/dev/null"])
    # Open MPI defines what MPI 3 removed as an error.
    seen = re.sub(r".*THIS_SYMBOL_WAS_REMOVED.*", "", seen)
    ours = set(re.findall(r"\bMPIX?_[A-Z0-9_]+\b", (CHECKOUT / "abi" / abi / "mpi.h").read_text()))
    names = ours.intersection(re.findall(r"\w+", seen)) - VERSIONS - {"MPI_SOURCE", "MPI_TAG", "MPI_ERROR"}
    # A release that was built without a datatype has the null handle for it.
    names -= set(re.findall(r"#define (\w+) +\(\(MPI_Datatype\)MPI_DATATYPE_NULL", seen))
    rows = {name: f"(MPI_Offset){name}" if name == "MPI_DISPLACEMENT_CURRENT" else name for name in sorted(names)}
    rows |= {f"MPI_{name}": f"(int)sizeof(MPI_{name})" for name in TYPES.split()}
    rows |= {name: f"(int)offsetof(MPI_Status, {name})" for name in ("MPI_SOURCE", "MPI_TAG", "MPI_ERROR")}
    theirs, own = (table(setup, abi, includes, rows) for includes in ([f"-I{real.include}"], our_headers(abi)))
    wrong = [f"{name}: ours {own[name]}, theirs {theirs[name]}\n" for name in rows if own[name] != theirs[name]]
    return Verdict(len(rows) > 300 and not wrong, "".join(wrong), f"{len(rows)} values")


def fortran_handles(setup: Setup, abi: str, origin: str) -> Verdict:
    """Each handle of the real mpif.h against what our library gives for C's."""
    text = "".join(path.read_text() for path in original(abi, origin).include.glob("mpif*.h"))
    theirs = dict(re.findall(r"(?i)parameter *\((\w+) *= *(-?\d+) *\)", text))
    header = (CHECKOUT / "abi" / abi / "mpi.h").read_text().replace("(MPI_Datatype)", "(MPI_Type)")
    handles = re.findall(r"#define (\w+) \(\((MPI_[A-Z][a-z]+)\)(?:0x|ompi_)", header)
    rows = {name: f"{kind}_c2f({name})" for name, kind in handles if name in theirs}
    own = table(setup, abi, our_headers(abi), rows)
    wrong = [f"{name}: ours {own[name]}, theirs {theirs[name]}\n" for name in rows if own[name] != f"4:{theirs[name]}"]
    return Verdict(len(rows) > 50 and not wrong, "".join(wrong), f"{len(rows)} handles")


def exports(library: Path) -> dict[str, int]:
    """The symbols, with the size of each object."""
    lines = (line.split() for line in step(["nm", "--dynamic", "--defined-only", "--print-size", library]).splitlines())
    return {words[3]: int(words[1], 16) if words[2] in "BDR" else 0 for words in lines if len(words) == 4}


def symbols(setup: Setup, abi: str, origin: str) -> Verdict:
    """What the real headers declare and the real library exports, ours exports too, and objects have their sizes."""
    real = original(abi, origin)
    headers = [*real.include.glob("mpi*.h"), *real.include.glob("openmpi/mpiext/*_c.h")]
    text = "".join(path.read_text() for path in headers if not path.name.startswith(("mpif", "mpicxx")))
    declared = set(re.findall(r"\b(?:P?MPIX?_\w*[a-z]|OMPI_C_|OMPI_Aff|ompi_(?:mpi|message|request)_|MPI_[A-Z0-9_]+;)\w*", text))
    theirs, ours = exports(real.library), exports(folder(setup, abi) / LIBRARIES[abi])
    # No constant of Open MPI's stands for the last.
    names = sorted(({name.rstrip(";") for name in declared} & theirs.keys()) - {"ompi_mpi_ldblcplex"})
    wrong = [f"{name}: ours {ours.get(name)}, theirs {theirs[name]}\n" for name in names if ours.get(name) != theirs[name]]
    return Verdict(len(names) > 800 and not wrong, "".join(wrong), f"{len(names)} symbols")


def cases(setup: Setup) -> Iterator[Case]:
    for abi in LIBRARIES:
        for origin in "debian", "conda":
            for name, check in ("constants", constants), ("fortran", fortran_handles), ("symbols", symbols):
                yield Case(f"headers/{abi}/{origin}-{name}", partial(check, setup, abi, origin))
