"""Brings the outside programs into a cache outside the checkout."""
import os
import re
import shutil
import tempfile
from pathlib import Path

from .cases import Broken, step

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ironrail-conformance"
PEERS = Path(os.environ.get("MPI_PEERS") or Path.home() / ".cache/mpi-peers")


def source_entries() -> str:
    """A deb-src line for each of the main Debian archives that this machine's apt uses."""
    listing = step(["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Origin: Debian", "Component: main"])
    if not listing.strip():
        raise Broken("apt knows no Debian archive; run: apt-get update")
    return "".join(f"deb-src {archive} main\n" for archive in sorted(set(listing.splitlines())))


def unpack(archive: Path, home: Path) -> None:
    """`home` appears whole or not at all."""
    partial = home.with_name(home.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    step(["tar", "-xf", archive, "--no-same-owner", "--strip-components=1", "-C", partial])
    partial.rename(home)


def debian_source(package: str, version: str) -> Path:
    """The upstream tree of a Debian source package. apt's own lists and settings are left alone."""
    home = CACHE / f"{package}-{version}"
    if home.exists():
        return home
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        (work / "parts").mkdir()
        (work / "sources.list").write_text(source_entries())
        places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "parts", "State::Lists": "lists", "Cache": ""}
        apt = ["apt-get", "-qq", *(f"-oDir::{key}={work / place}" for key, place in places.items())]
        step([*apt, "update"])
        # Only the upstream archive is needed, and some mirrors lack the rest.
        files = step([*apt, "source", "--print-uris", package])
        found = re.search(rf"^'(\S+)' ({package}_{re.escape(version)}\.orig\.tar\.\w+) \d+ (\S+)", files, re.MULTILINE)
        if not found:
            raise Broken(f"apt has no source of {package} {version}, which Debian 12 has; unpack it as {home}")
        step(["/usr/lib/apt/apt-helper", "download-file", found[1], work / found[2], found[3]])
        unpack(work / found[2], home)
    return home


def mpich() -> Path:
    """An installed MPICH that has the standard ABI."""
    home = PEERS / "mpich"
    if not (home / "include/mpi_abi.h").exists():
        step(["micromamba", "create", "-qy", "-p", home, "-c", "conda-forge", "mpich>=5"])
    return home


def debian_binaries(*packages: str) -> Path:
    """A root with these packages and what this machine lacks for them. Nothing is installed."""
    home = CACHE / "debian" / "+".join(packages)
    if home.exists():
        return home
    home.parent.mkdir(exist_ok=True)
    plan = step(["apt-get", "--simulate", "--no-install-recommends", "install", *packages])
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        work = Path(name)
        step(["apt-get", "-qq", "download", *packages, *re.findall(r"^Inst (\S+)", plan, re.MULTILINE)], work)
        for archive in work.glob("*.deb"):
            step(["dpkg", "--extract", archive, work / "root"])
        (work / "root").rename(home)
    return home


def conda(name: str, *packages: str) -> Path:
    """An environment of conda-forge's packages."""
    home = PEERS / name
    if not (home / "conda-meta/history").exists():
        step(["micromamba", "create", "-qy", "-p", home, "-c", "conda-forge", *packages])
    return home
