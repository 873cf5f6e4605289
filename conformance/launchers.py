"""Jobs under other launchers, which scripts/test-launchers runs on a build of its own."""
from collections.abc import Iterator
from functools import partial

from .cases import CHECKOUT, Case, Setup, Verdict, capture, ending


def run(setup: Setup, launcher: str) -> Verdict:
    limit = ["timeout", "-k", "5", str(setup.seconds(1800))]
    status, output = capture([*limit, CHECKOUT / "scripts/test-launchers", launcher])
    return Verdict(status == 0, output, ending(status))


def cases(setup: Setup) -> Iterator[Case]:
    for launcher in "hydra", "openmpi", "slurm":
        yield Case(f"launchers/{launcher}", partial(run, setup, launcher))
