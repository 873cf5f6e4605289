"""Run outside MPI programs on an installed Ironrail, and count what passes.

A name selects a suite, a directory or a test, and may hold wildcards:

    sm  tcp/coll  sm/rma/reqops  'sm/errors/*/too_many*'  mpi4py/2

The suites are sm, tcp and verbs (MPICH's tests on that transport), mpich and openmpi (the same tests on that
ABI), abi, headers, packages, sources, romio, hdf5, pnetcdf, mpi4py, hpcc and launchers.
"""
import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from . import (
    abi,
    foreign,
    guest,
    hdf5,
    hpcc,
    launchers,
    mpi4py,
    mpich,
    packages,
    pnetcdf,
    romio,
    sources,
)
from .cases import HERE, Broken, Case, Setup, Verdict
from .downloads import CACHE

SUITES: dict[str, Callable[[Setup], Iterable[Case]]] = {
    "abi": abi.cases,
    "headers": foreign.cases,
    "packages": packages.cases,
    "sm": partial(mpich.cases, "sm"),
    "tcp": partial(mpich.cases, "tcp"),
    "verbs": guest.cases,
    "mpich": partial(mpich.foreign_cases, "mpich"),
    "openmpi": partial(mpich.foreign_cases, "openmpi"),
    "sources": sources.cases,
    "romio": romio.cases,
    "hdf5": hdf5.cases,
    "pnetcdf": pnetcdf.cases,
    "mpi4py": mpi4py.cases,
    "hpcc": hpcc.cases,
    "launchers": launchers.cases,
}
REASONS = ("abi", "unpromised")
LOGS = CACHE / "logs"


def selects(pattern: str, name: str) -> bool:
    return any(fnmatchcase(name, pattern.rstrip("/") + rest) for rest in ("", "/*", ".[0-9]*"))


def exclusions() -> list[str]:
    patterns: list[str] = []
    for line in (HERE / "exclusions.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            words = line.split(maxsplit=2)
            if len(words) < 3 or words[1] not in REASONS:
                raise Broken(f"exclusions.txt: '{line}' needs a test, one of {', '.join(REASONS)}, and a reason")
            is_of_standard_abi = words[1] == "abi" and not words[0].startswith(("mpich/", "openmpi/"))
            patterns += [f"{suite}/{words[0]}" for suite in ("sm", "tcp", "verbs")] if is_of_standard_abi else words[:1]
    return patterns


def log_of(name: str) -> Path:
    return LOGS / f"{name}.log"


def passed_before(name: str) -> bool:
    return log_of(name).exists() and log_of(name).read_text().startswith("passed")


def run(case: Case) -> str:
    start = time.monotonic()
    try:
        verdict = case.run()
    except Broken as error:
        verdict = Verdict(False, str(error), str(error).splitlines()[0])
    outcome = "passed" if verdict.passed else "failed"
    line = f"{outcome}  {case.name}  {time.monotonic() - start:.1f} s  {verdict.note}".rstrip()
    print(line, flush=True)
    log_of(case.name).parent.mkdir(parents=True, exist_ok=True)
    log_of(case.name).write_text(f"{line}\n{verdict.log}")
    return outcome


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("conformance", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="what to run; by default everything")
    parser.add_argument("--prefix", type=Path, required=True, help="where Ironrail is installed")
    parser.add_argument("--without", action="append", default=[], metavar="NAME", help="leave these out of the run")
    parser.add_argument("--resume", action="store_true", help="count what passed last time without running it")
    parser.add_argument("--time-limit", type=int, metavar="SECONDS", help="fail a test sooner than its own limit")
    args = parser.parse_args()
    if not (args.prefix / "bin/mpiexec").exists():
        parser.error(f"{args.prefix} has no bin/mpiexec; run: make install PREFIX={args.prefix}")
    if args.time_limit is not None and args.time_limit < 1:
        parser.error("--time-limit must be at least 1")
    return args


def main() -> int:
    args = arguments()
    names, excluded = args.names or list(SUITES), exclusions()
    CACHE.mkdir(parents=True, exist_ok=True)

    def selected(name: str) -> bool:
        return any(selects(one, name) for one in names) and not any(selects(one, name) for one in args.without)

    def settled(name: str) -> str | None:
        if any(selects(pattern, one) for pattern in excluded for one in (name, name.partition("/")[2])):
            return "excluded"
        return "passed" if args.resume and passed_before(name) else None

    setup = Setup(args.prefix.resolve(), args.time_limit, lambda name: selected(name) and not settled(name))
    suites = [suite for suite in SUITES if any(fnmatchcase(suite, name.split("/")[0]) for name in names)]
    cases = [case for suite in suites for case in SUITES[suite](setup)]
    for name in names:
        if not any(selects(name, case.name) for case in cases):
            raise Broken(f"no test is named '{name}'; names begin with one of {', '.join(SUITES)}")

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    failed = []
    for case in cases:
        if selected(case.name):
            outcome = settled(case.name) or run(case)
            counts[case.name.split("/")[0]][outcome] += 1
            failed += [case.name] if outcome == "failed" else []
    print(f"\n{'suite':10}{'passed':>9}{'failed':>9}{'excluded':>9}")
    for suite, count in counts.items():
        print(f"{suite:10}{count['passed']:9}{count['failed']:9}{count['excluded']:9}")
    for name in failed:
        print(f"failed: see {log_of(name)}")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Broken as broken:
        sys.exit(f"conformance: {broken}")
    except KeyboardInterrupt:
        sys.exit(130)
