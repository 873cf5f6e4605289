"""Programs as pip, conda and apt deliver them, which were built for MPICH or Open MPI."""
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .cases import HERE, Case, Command, Setup, Verdict, ending, job
from .downloads import conda, debian_binaries

PROGRAMS = HERE / "programs"


@dataclass(frozen=True)
class Run:
    """A package's check."""

    command: Command
    # What the output, or the file that the program writes, has after a pass.
    success: str
    # The folder whose bin has the launcher of the package's own MPI library.
    home: Path
    env: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    ranks: int = 2


def debian(*packages: str) -> tuple[Path, dict[str, str]]:
    """The packages' /usr, and the variables that stand for installing them."""
    usr = debian_binaries(*packages) / "usr"
    folders = [folder for part in ("", "/blas", "/lapack", "/hdf5/openmpi") for folder in usr.glob(f"lib/*-linux-gnu{part}")]
    return usr, {"LD_LIBRARY_PATH": ":".join(map(str, folders)), "PYTHONPATH": f"{usr}/lib/python3/dist-packages"}


def conda_h5py() -> Run:
    home = conda("h5py", "h5py=3.16.0=mpi_mpich*")
    return Run([home / "bin/python", PROGRAMS / "compressed_write.py"], "read back", home)


def conda_petsc() -> Run:
    home = conda("petsc4py", "petsc4py=3.25.6", "mpich")
    return Run([home / "bin/python", PROGRAMS / "laplacian.py"], "(?s)gamg solved.*hypre solved.*mumps solved", home)


def debian_h5py() -> Run:
    usr, env = debian("python3-h5py-mpi")
    command: Command = ["/usr/bin/python3" if Path("/usr/bin/python3").exists() else usr / "bin/python3.11"]
    return Run([*command, PROGRAMS / "compressed_write.py"], "read back", usr, env | {"H5PY_ALWAYS_USE_MPI": "1"})


def scalapack(abi: str) -> Run:
    usr, env = debian("scalapack-mpi-test")
    tests = next(usr.glob(f"lib/*/scalapack/{abi}-tests"))
    inputs = {"LU.dat": (usr / "share/scalapack/LU.dat").read_text()}
    return Run([tests / "xdlu"], r"(?s)\b[1-9]\d+ tests completed and passed.* 0 tests completed and failed", usr, env, inputs, 4)


def lammps() -> Run:
    usr, env = debian("lammps")
    return Run([usr / "bin/lmp", "-in", PROGRAMS / "melt.lammps"], "(?m)^energy is conserved", usr, env)


def hpcc() -> Run:
    usr, env = debian("hpcc")
    sample = (usr / "share/doc/hpcc/examples/_hpccinf.txt").read_text()
    return Run([usr / "bin/hpcc"], "Success=1", usr, env, {"hpccinf.txt": re.sub(r"2( +Ps)", r"1\1", sample)})


PACKAGES: dict[str, Callable[[], Run]] = {
    "conda-h5py": conda_h5py,
    "conda-petsc4py": conda_petsc,
    "debian-h5py": debian_h5py,
    "debian-hpcc": hpcc,
    "debian-lammps": lammps,
    "debian-scalapack-mpich": partial(scalapack, "mpich"),
    "debian-scalapack-openmpi": partial(scalapack, "openmpi"),
}


def launch(launcher: Command, run: Run, seconds: int, env: dict[str, str]) -> tuple[int, str]:
    """The status, and the output with the text files that the program has written."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for file, text in run.inputs.items():
            (work / file).write_text(text)
        command = [*launcher, "-n", str(run.ranks), *run.command]
        status, output = job(command, seconds, work, run.env | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"} | env)
        return status, output + "".join(path.read_text() for path in work.glob("*out*.txt"))


def check(setup: Setup, prepare: Callable[[], Run]) -> Verdict:
    run = prepare()
    status, output = launch([setup.tool("mpiexec"), "--mca", "mpi_report", "1"], run, setup.seconds(600), {})
    carried = re.search(r"^ironrail: .*\bsm\b", output, re.MULTILINE)
    return Verdict(status == 0 and bool(carried and re.search(run.success, output)), output, ending(status))


def cases(setup: Setup) -> Iterator[Case]:
    for name, prepare in PACKAGES.items():
        yield Case(f"packages/{name}", partial(check, setup, prepare))
