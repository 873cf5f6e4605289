"""What every suite shares: a case, its verdict, and commands under a time limit."""
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent
TIMED_OUT = 124

Command = Sequence[str | Path]


class Broken(Exception):
    """A download or a build failed. The cases that need it fail with this text."""


@dataclass(frozen=True)
class Verdict:
    passed: bool
    log: str
    note: str = ""


@dataclass(frozen=True)
class Case:
    name: str
    run: Callable[[], Verdict]


@dataclass(frozen=True)
class Setup:
    """The Ironrail under test, and what the command line asks of the suites."""

    prefix: Path
    # Replaces the limits that are longer.
    time_limit: int | None
    # Whether the case of this name will run.
    wanted: Callable[[str], bool]

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name

    def seconds(self, own: int) -> int:
        return min(own, self.time_limit or own)

    def library_path(self) -> dict[str, str]:
        return {"LD_LIBRARY_PATH": str(self.prefix / "lib")}


def capture(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> tuple[int, str]:
    """The exit status, and both outputs."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
    except FileNotFoundError as error:
        raise Broken(f"{error.filename} is missing; install it") from error
    return done.returncode, done.stdout.decode(errors="replace")


def step(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Runs a part of a download or a build."""
    status, output = capture(["timeout", "-k", "5", "1800", *command], cwd, env)
    if status:
        raise Broken(f"{Path(command[0]).name} failed with status {status}\n{output}")
    return output


def job(command: Command, seconds: int, cwd: Path, env: Mapping[str, str]) -> tuple[int, str]:
    """Runs a launcher where loopback is the only interface, and where no process outlives the limit."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    apart = ["unshare", *user, "--net", "--pid", "--kill-child", "--mount-proc"]
    loopback = ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]
    return capture([*apart, *loopback, "timeout", "-k", "5", str(seconds), *command], cwd, env)


def ending(status: int) -> str:
    return {0: "", TIMED_OUT: "out of time"}.get(status, f"status {status}")
