//! What job scripts and their users count on, with real MPI programs. The launcher's own tests have the rest.

use crate::command::{Finished, script};
use crate::trial::{Trial, trial};

/// Two CPUs of this machine become two NUMA nodes of one package.
const MACHINE: &str = r#"
cpus=($(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2])'))
for node in 0 1; do
    cpu=${cpus[node]}
    mkdir -p machine/cpu/cpu$cpu/{topology,node$node} machine/node/node$node
    echo ${cpus[0]},${cpus[1]} >machine/cpu/cpu$cpu/topology/core_siblings_list
    echo $cpu >machine/node/node$node/cpulist
done
split() { mpiexec -n 4 -x IRONRAIL_TOPOLOGY=machine --bind-to "user:$1" "$programs/hardware" "${@:2}"; }
split ${cpus[0]},${cpus[1]} hwloc://Package:4 socket:4 hwloc://NUMANode:2 core:2 mpi_shared_memory:4 moon:0 any=hwloc://NUMANode:2
split ${cpus[0]}+${cpus[1]} hwloc://Package:4 hwloc://NUMANode:0 any=:0"#;

const LATE_FAILURE: &str = r#"
cat >late.c <<'END'
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
    int rank;
    MPI_Init(NULL, NULL), MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Finalize();
    return rank ? 3 : (sleep(2), puts("results"), 0);
}
END
mpicc late.c; mpiexec -n 2 ./a.out"#;

/// Its two ranks wait for each other. At the end, one is asked as it would be under another launcher.
const PS: &str = r#"
cat >stuck.c <<'END'
#include <mpi.h>
int main(void) {
    int rank;
    MPI_Init(NULL, NULL), MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
END
mpicc stuck.c
mpiexec -n 2 sh -c 'echo $$ >pid$PMI_RANK; exec ./a.out' 2>/dev/null & job=$!
trap 'kill -INT $job; wait $job || true' EXIT
until ironrail ps $job 2>/dev/null >seen && grep -q cycle seen; do sleep 0.1; done
grep -q "^2 ranks, launcher $job: mpiexec -n 2" seen
grep -q '^  rank 1 on .* waits in MPI_Recv for a receive from rank 0 with tag 7' seen
test "$(ironrail ps --list $job | wc -l)" = 1
python3 - $(cat pid1) <<'END'
import re, socket, sys
name = re.search(rf"@(ironrail-ps/\S+/1/2/{sys.argv[1]})$", open("/proc/net/unix").read(), re.M)[1]
rank = socket.socket(socket.AF_UNIX)
rank.connect("\0" + name)
assert rank.makefile().read().startswith("0\nwaits in MPI_Recv")
END"#;

const MPIR: &str = r#"
cat >commands <<'END'
set language c
break MPIR_Breakpoint
starti
set *(int *)&MPIR_being_debugged = 1
continue
shell sleep 0.5; echo released >>order
printf "table %d %d %s %d\n", *(int *)&MPIR_proctable_size, *(int *)&MPIR_debug_state, (*(char ***)&MPIR_proctable)[4], (*(int **)&MPIR_proctable)[10]
continue
END
gdb -q -batch -readnever -x commands --args mpiexec -n 2 \
    /bin/sh -c 'echo $$ >pid$PMI_RANK; "$0" >>order' "$programs/environment" >log 2>&1
grep -qx "table 2 1 /bin/sh $(cat pid1)" log || cat log
cat order"#;

fn bash(text: &str) -> Finished {
    script(&["bash"], text)
}

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial(
            "job_scripts::a_rank_saves_its_work_when_its_wrapper_and_its_reader_are_ended",
            || {
                let text = r#"setsid sh -c 'echo $$ >group; mpiexec -n 2 sh -c "\"\$0\"; exit 9" "$0" | cat >out' "$programs/saving" 2>err &
                until [ "$(grep -sc ready out)" = 2 ]; do sleep 0.05; done
                kill -TERM -- "-$(cat group)"
                until grep -q 'ended the job' err; do sleep 0.05; done
                cat saved"#;
                script(&["bash"], text).printed("2\n")
            },
        ),
        trial("job_scripts::communicators_split_by_hardware", || bash(MACHINE).printed("")),
        trial("job_scripts::a_wrapper_may_close_descriptors", || {
            let wrapper = "import subprocess, sys; [subprocess.run(sys.argv[1], check=True, close_fds=it) for it in (True, False, True)]";
            bash(&format!(r#"mpiexec -launcher fork -H localhost,other python3 -c '{wrapper}' "$programs/environment""#)).printed("2\n2\n2\n")
        }),
        trial("job_scripts::a_failure_after_finalize_lets_the_others_finish", || {
            let job = bash(LATE_FAILURE);
            job.failed(1, &["rank 1", "status 3"]);
            assert_eq!((job.status, &*job.out), (Some(3), "results\n"));
        })
        .mostly_waits(),
        trial("job_scripts::ps_shows_what_ranks_wait_for", || bash(PS).printed("")),
        trial("job_scripts::a_debugger_finds_the_ranks_before_they_run", || {
            bash(MPIR).printed("released\n2\n")
        }),
        trial("job_scripts::a_rank_runs_under_gdb", || {
            let text = r#"echo run | mpiexec -n 2 --gdb 1 "$programs/environment" 2>&1 | grep -c '^2$\|exited normally'"#;
            bash(text).printed("2\n")
        }),
    ]
}
