"""A sample of MPICH's tests on verbs, in one boot of the Soft-RoCE guest."""
import shlex
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from . import mpich
from .cases import CHECKOUT, Broken, Case, Setup, Verdict, capture

# Ranks take the two ends of a rail in turn.
DEVICES = ("rxe_a0", "rxe_b0")
# The guest is emulated, so these are tests with few ranks and little work.
SAMPLE = {
    "pt2pt": """
        sendrecv2 sendrecv3 anyall bottom bsend1 bsend2 bsend3 bsend4 bsendalign bsendfrag bsendpending eagerdt
        greq1 icsend inactivereq isendself sendall probe_unexp rcancel recv_any rqfreeb rqstatus waittestnull
    """,
    "coll": """
        allred2 allred4 alltoallw_zeros bcasttest coll4 coll5 coll7 neighb_alltoall p_allred p_bcast
        coll8 gather iallred ibarrier icbcast nonblocking opsum redscat scantst scatter2 scatterv
    """,
    "rma": """
        accfence2 at_complete compare_and_swap fetch_and_op_int flush get_accumulate_int getgroup lockcontention
        locknull pscw_ordering put_base put_bottom reqops selfrma strided_acc_indexed test1 test2 test3 test4
        transpose1 transpose4 win_dynamic_acc wintest
    """,
}


def sample() -> list[mpich.Entry]:
    by_name = {entry.name: entry for entry in mpich.entries()}
    return [by_name[f"{directory}/{name}"] for directory, names in SAMPLE.items() for name in names.split()]


def command(setup: Setup, entry: mpich.Entry) -> str:
    words = ["timeout", "-k", "5", str(setup.seconds(entry.seconds)), str(setup.tool("mpiexec")), *mpich.OPTIONS]
    words += ["--mca", "btl", "self,verbs"]
    program = [str(mpich.build(mpich.toolchain(setup, None), entry)), *entry.arguments]
    for rank in range(entry.ranks):
        words += ["-n", "1", "-x", f"IRONRAIL_MCA_btl_verbs_if_include={DEVICES[rank % 2]}", *program, ":"]
    return shlex.join(words[:-1])


@cache
def verdicts(setup: Setup) -> dict[mpich.Entry, Verdict]:
    results: dict[mpich.Entry, Verdict] = {}
    running: list[mpich.Entry] = []
    script = ['cd "$SCRATCH"']
    for entry in sample():
        if setup.wanted(f"verbs/{entry.name}"):
            try:
                script.append(f"{command(setup, entry)} >{len(running)}.log 2>&1; echo $? >{len(running)}.status")
                running.append(entry)
            except Broken as error:
                results[entry] = Verdict(False, str(error), "does not build")
    with tempfile.TemporaryDirectory() as scratch:
        seconds = 300 + sum(setup.seconds(entry.seconds) + 5 for entry in running)
        library = "export LD_LIBRARY_PATH=" + shlex.quote(str(setup.prefix / "lib"))
        Path(scratch, "script").write_text("\n".join([library, *script]))
        env = {"SOFTROCE_SCRATCH": scratch, "SOFTROCE_TIMEOUT": str(seconds)}
        _, output = capture([CHECKOUT / "scripts/softroce-run", 'bash "$SCRATCH/script"'], env=env)
        for index, entry in enumerate(running):
            status, log = Path(scratch, f"{index}.status"), Path(scratch, f"{index}.log")
            if status.exists():
                results[entry] = entry.verdict(int(status.read_text()), log.read_text(errors="replace"))
            else:
                results[entry] = Verdict(False, output, "the guest ended first")
    return results


def run(setup: Setup, entry: mpich.Entry) -> Verdict:
    return verdicts(setup)[entry]


def cases(setup: Setup) -> Iterator[Case]:
    for entry in sample():
        yield Case(f"verbs/{entry.name}", partial(run, setup, entry))
