"""Times packaged programs on the MPI library that they came with, and on Ironrail.

    python3 -m conformance.timing PREFIX
"""
import re
import statistics
import sys
import time
from pathlib import Path

from .cases import Broken, Command
from .packages import PACKAGES, Run, launch

TIMED = "conda-petsc4py", "debian-lammps", "debian-hpcc"
ROUNDS = 7


def own_launcher(name: str, run: Run) -> tuple[Command, dict[str, str]]:
    if name.startswith("conda"):
        return [run.home / "bin/mpiexec"], {}
    # Debian's Open MPI is unpacked, not installed.
    env = {"OPAL_DESTDIR": str(run.home.parent), "OMPI_MCA_plm_rsh_agent": "false"}
    components = next(run.home.glob("lib/*/pmix2/lib/pmix"))
    return [run.home / "bin/orterun", "--allow-run-as-root"], env | {"PMIX_MCA_mca_base_component_path": str(components)}


def seconds(launcher: Command, env: dict[str, str], run: Run) -> float:
    start = time.monotonic()
    status, output = launch(launcher, run, 600, env)
    if status or not re.search(run.success, output):
        raise Broken(f"{launcher[0]} failed:\n{output[-2000:]}")
    return time.monotonic() - start


def main(prefix: Path) -> None:
    print(f"{'medians of ' + str(ROUNDS) + ', two ranks':26}{'its own':>9}{'Ironrail':>9}{'ratio':>7}")
    for name in TIMED:
        run = PACKAGES[name]()
        sides: list[tuple[Command, dict[str, str]]] = [own_launcher(name, run), ([prefix / "bin/mpiexec"], {})]
        rounds = [[seconds(*side, run) for side in sides] for _ in range(ROUNDS)]
        theirs, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{name:26}{theirs:9.2f}{ours:9.2f}{ours / theirs:7.2f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
