"""MPICH's test suite: reads its lists and makefiles, and builds and runs each entry."""
import re
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from . import foreign, mpich_fortran
from .cases import TIMED_OUT, Case, Command, Setup, Verdict, ending, job, step
from .downloads import CACHE, debian_source

DIRECTORIES = "pt2pt coll comm group datatype attr info init topo rma errhan errors part threads io spawn ft f77 f90 f08"
ON_NETWORKS = ("pt2pt", "coll", "rma", "spawn", "ft")
# The limit of the suite's own driver.
SECONDS = 180
# The suite predates MPI 4's rule that errors without an object go to MPI_COMM_SELF.
OPTIONS = ["--mca", "mpi_compat_mpi3", "1"]
# The switches in the lists that the suite's configure sets by default, or on request for large tests. The others
# name the tests of errors in Fortran and C++, and errors/faults, whose own sums are wrong.
SWITCHES = {f"{name}dir": name for name in ("rma", "part", "io", "spawn")}
SWITCHES |= {"comm_overlap": "", "largetest": "", "namepub_tests": "", "F77SPAWNARGTEST": "", "F03SPAWNARGTEST": ""}
SWITCHES |= {"ALLOCMEMF": "allocmemf 1", "ALLOCMEMFC": "allocmemf90 1"}
FEATURES = """
    STDIO_H STDLIB_H STRING_H STRINGS_H STDARG_H STDINT_H UNISTD_H SYS_TIME_H SYS_TYPES_H SYS_RESOURCE_H MEMORY_H
    PTHREAD_H PTHREAD_BARRIER_INIT GETRUSAGE STRDUP USLEEP LONG_DOUBLE LONG_LONG _BOOL FLOAT__COMPLEX DOUBLE__COMPLEX
    LONG_DOUBLE__COMPLEX MPI_WIN_CREATE MPI_INTEGER16
"""
# The suite's datatype library calls constructors that MPI 3 removed. Their successors take the same arguments.
RENAMED = [f"-DMPI_Type_{name}=MPI_Type_create_{name}" for name in ("hvector", "hindexed", "struct")]
# What lets a test run that would otherwise be excluded: other names for the same calls, and a limit that it can reach.
DEFINITIONS = {
    "io/async": ["-DMPIO_USES_MPI_REQUEST"],
    "errhan/adderr": [f"-DMPIX_Delete_error_{name}=MPI_Remove_error_{name}" for name in ("class", "code", "string")],
}
FEW_CONTEXTS = ["--mca", "mpi_context_ids", "2048"]
SETTINGS = {
    "STDC_HEADERS": "1",
    "F77_NAME_LOWER_USCORE": "1",
    "USE_LONG_DOUBLE_COMPLEX": "1",
    # Leaves out the checks of what only MPICH promises.
    "USE_STRICT_MPI": "1",
    "THREAD_PACKAGE_NAME": "THREAD_PACKAGE_POSIX",
    "POINTERINT_t": "long",
    "SIZEOF_INT": "__SIZEOF_INT__",
    "SIZEOF_LONG": "__SIZEOF_LONG__",
    "SIZEOF_LONG_LONG": "__SIZEOF_LONG_LONG__",
    "SIZEOF_VOID_P": "__SIZEOF_POINTER__",
    "SIZEOF_MPI_OFFSET": "8",
}


@dataclass(frozen=True)
class Entry:
    """A line of a list."""

    name: str
    directory: str
    program: str
    ranks: int
    arguments: tuple[str, ...]
    seconds: int
    # Its resultTest: with TestStatusNoErrors any status will do, and with another it must abort.
    expected: str | None

    def verdict(self, status: int, output: str) -> Verdict:
        if self.expected not in (None, "TestStatusNoErrors"):
            return Verdict(status not in (0, TIMED_OUT), output, f"{ending(status) or 'status 0'}, and must abort")
        if self.directory == "ft" and "MTest_Finalize" in (tree() / f"ft/{self.program}.c").read_text():
            # It prints a sum over the dead rank too, which is undefined. Each rank's status has its own errors.
            return Verdict(status == 0, output, ending(status))
        clean = re.search(r"^\s*No Errors\s*$", output, re.MULTILINE | re.IGNORECASE) is not None
        return Verdict((status != TIMED_OUT if self.expected else status == 0) and clean, output, ending(status))


@dataclass(frozen=True)
class Toolchain:
    """How programs are built for one ABI."""

    folder: Path
    headers: tuple[str, ...]
    libraries: tuple[str, ...]
    fortran: tuple[str, ...]
    fortran_libraries: tuple[str, ...] = ()


def toolchain(setup: Setup, abi: str | None) -> Toolchain:
    """On a foreign ABI, Fortran has Debian's own mpif.h and module."""
    if abi is None:
        libraries = f"-L{setup.prefix}/lib", "-lmpi_abi"
        return Toolchain(CACHE / "mpich-build", (f"-I{setup.prefix}/include",), libraries, (str(setup.tool("mpifort")),))
    home, real = foreign.folder(setup, abi), foreign.original(abi, "debian")
    modules = real.library.parent / "fortran/gfortran-mod-15" / abi
    fortran = "gfortran", "-fallow-argument-mismatch", f"-I{real.include}", f"-I{modules}"
    library = str(home / foreign.LIBRARIES[abi])
    both = str(home / ("libmpifort.so.12" if abi == "mpich" else "libmpi_mpifh.so.40")), library
    return Toolchain(CACHE / f"mpich-build-{abi}", tuple(foreign.our_headers(abi)), (library,), fortran, both)


def source() -> Path:
    return debian_source("mpich", "4.0.2")


@cache
def tree() -> Path:
    root = source() / "test/mpi"
    if not (root / "rma/testlist.dtp").exists():
        step([root / "maint/gentests_dtp.sh", "--with-dtpools-datatypes=MPI_INT,MPI_INT:4+MPI_DOUBLE:8"], root)
    return root


def lines(path: Path) -> Iterator[list[str]]:
    for line in path.read_text().splitlines() if path.exists() else []:
        if words := re.sub(r"@(\w+)@", lambda switch: SWITCHES.get(switch[1], "#"), line).split("#")[0].split():
            yield words


def entries_in(directory: str) -> Iterator[Entry]:
    """A program's second entry is PROGRAM.2, and those that the suite generates for datatypes are under dtp/."""
    counts: Counter[str] = Counter()
    seen = set()
    for file, group in ("testlist", ""), ("testlist.in", ""), ("testlist.dtp", "dtp/"):
        for program, *words in lines(tree() / directory / file):
            if (tree() / directory / program).is_dir():
                yield from entries_in(f"{directory}/{program}")
                continue
            ranks = int(words[0]) if words else 1
            arguments = tuple(word.removeprefix("arg=") for word in words if word.startswith("arg="))
            keys = dict(word.split("=", 1) for word in words if "=" in word)
            # Some lines repeat another with different settings of MPICH's.
            if (program, ranks, arguments) in seen:
                continue
            seen.add((program, ranks, arguments))
            name = f"{directory}/{group}{program}"
            counts[name] += 1
            name += f".{counts[name]}" if counts[name] > 1 else ""
            seconds = int(keys.get("timeLimit", SECONDS))
            yield Entry(name, directory, program, ranks, arguments, seconds, keys.get("resultTest"))


@cache
def entries() -> list[Entry]:
    return [entry for directory in DIRECTORIES.split() for entry in entries_in(directory)]


def compiler(tools: Toolchain) -> Command:
    includes = [tools.folder / "include", tree() / "include", tree() / "dtpools/include"]
    return ["cc", "-w", "-O1", "-pipe", "-pthread", *tools.headers, *(f"-I{path}" for path in includes)]


@cache
def support(tools: Toolchain) -> Path:
    """The suite's own library. What was built against another header is thrown away."""
    header = "".join(path.read_text() for option in tools.headers for path in sorted(Path(option[2:]).glob("mpi*.h")))
    settings = {f"HAVE_{name}": "1" for name in FEATURES.split()} | SETTINGS
    configuration = "".join(f"#define {name} {value}\n" for name, value in settings.items())
    archive, stamp = tools.folder / "libsupport.a", tools.folder / "built-with"
    if not stamp.exists() or stamp.read_text() != header + configuration:
        shutil.rmtree(tools.folder, ignore_errors=True)
        tools.folder.mkdir()
        (tools.folder / "include").mkdir()
        (tools.folder / "include/mpitestconf.h").write_text(configuration)
        (tree() / "dtpools/dtpoolsconf.h").touch()
        sources = [tree() / f"util/{name}.c" for name in ("mtest", "mtest_common", "mtest_thread", "dtypes")]
        # The datatype tests spend most of their time in it.
        step([*compiler(tools), "-O3", *RENAMED, "-c", *sources, *tree().glob("dtpools/src/*.c")], tools.folder)
        step(["ar", "rc", archive, *tools.folder.glob("*.o")])
        stamp.write_text(header + configuration)
    return archive


def build(tools: Toolchain, entry: Entry) -> Path:
    archive = support(tools)
    binary, folder = tools.folder / entry.directory / entry.program, tree() / entry.directory
    if binary.exists():
        return binary
    makefile = (folder / "Makefile.am").read_text().replace("\\\n", " ")

    def variable(suffix: str) -> list[str]:
        found = re.search(rf"^{re.escape(entry.program)}_{suffix}\s*=(.*)", makefile, re.MULTILINE)
        return shlex.split(found[1]) if found else []

    if entry.directory.startswith(mpich_fortran.BINDINGS):
        own = entry.program + (".f" if entry.directory.startswith("f77") else ".f90")
        compilers = tools.fortran, compiler(tools)
        mpich_fortran.build(tree(), variable("SOURCES") or [own], binary, compilers, [archive, *tools.fortran_libraries])
        return binary
    sources = [name for name in variable("SOURCES") if name.endswith(".c")] or [f"{entry.program}.c"]
    flags = [flag for flag in variable("CPPFLAGS") if flag.startswith("-D")]
    flags += DEFINITIONS.get(f"{entry.directory}/{entry.program}", [])
    flags += ["-DMTEST_USE_THREAD"] if entry.directory.startswith("threads") else []
    binary.parent.mkdir(parents=True, exist_ok=True)
    step([*compiler(tools), *flags, *sources, archive, *tools.libraries, "-lm", "-o", binary], folder)
    return binary


def run(setup: Setup, transport: str, entry: Entry, abi: str | None = None) -> Verdict:
    launcher: list[str | Path] = [setup.tool("mpiexec"), *([] if abi else OPTIONS), "--mca", "btl", f"self,{transport}"]
    seconds = setup.seconds(entry.seconds)
    if entry.program.startswith("too_many_"):
        launcher += FEW_CONTEXTS
    if entry.program == "cancelrecv":
        # It cancels a send of 256 KiB, which within the eager limit is complete already.
        launcher += ["--mca", "btl_eager_limit", "64k"]
    if "spawn" in entry.directory:
        # Without free slots they would pass by doing nothing.
        launcher += ["--host", "localhost:32"]
    if entry.program.startswith("connect_timeout"):
        launcher += ["--mca", "mpi_connect_timeout", "5"]
    if entry.program == "timeout":
        # It tests the launcher's own limit.
        launcher += ["--timeout", str(max(1, seconds // 2))]
    if entry.directory == "ft":
        launcher += ["--with-ft", "ulfm"]
    command = [*launcher, "-n", str(entry.ranks), f"./{entry.program}", *entry.arguments]
    with tempfile.TemporaryDirectory() as work:
        # Those that spawn look for themselves there.
        Path(work, entry.program).symlink_to(build(toolchain(setup, abi), entry))
        return entry.verdict(*job(command, seconds, Path(work), setup.library_path()))


def cases(transport: str, setup: Setup) -> Iterator[Case]:
    for entry in entries():
        if transport == "sm" or entry.directory in ON_NETWORKS:
            yield Case(f"{transport}/{entry.name}", partial(run, setup, transport, entry))


def foreign_cases(abi: str, setup: Setup) -> Iterator[Case]:
    """Without mpi_f08, and without the long runs over many datatypes, which differ in nothing that an ABI sets."""
    for entry in entries():
        if not entry.directory.startswith("f08") and "/dtp/" not in entry.name:
            yield Case(f"{abi}/{entry.name}", partial(run, setup, "sm", entry, abi))
