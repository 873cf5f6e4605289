//! Programs that were built for MPICH or Open MPI. `make conformance` has real ones, and the real headers.

use crate::command::{Finished, script};
use crate::trial::{Trial, trial};

/// The programs that most depend on handles, constants and statuses, with their numbers of ranks.
const PROGRAMS: [(&str, u32); 12] = [
    ("foreign/extras", 2),
    ("programs/attributes", 2),
    ("programs/collectives", 3),
    ("programs/communicators", 4),
    ("programs/completion", 2),
    ("programs/groups", 6),
    ("programs/handlers", 2),
    ("programs/hints", 2),
    ("programs/probes", 2),
    ("programs/requests", 2),
    ("programs/sessions", 2),
    ("programs/topologies", 4),
];

/// Commands after `prelude.sh`, in each of which two ranks must run on Ironrail.
const WAYS_TO_START: [(&str, &str); 8] = [
    ("plain", "mpiexec -n 2 ./plain"),
    ("with_a_run_path", "mpiexec -n 2 ./program"),
    ("behind_other_commands", "PATH=$PATH:$PWD mpiexec -n 2 env A=1 nice program"),
    ("in_a_script", "echo ./plain >job; mpiexec -n 2 sh job"),
    ("in_a_script_with_a_run_path", "echo ./program >job; mpiexec --abi $abi -n 2 sh job"),
    (
        "in_an_environment_of_python",
        "echo ./program >job; cp /bin/sh other/bin/python; mpiexec -n 2 other/bin/python job",
    ),
    (
        "as_an_argument_of_a_script",
        r#"echo 'LD_LIBRARY_PATH=other/lib "$1"' >job; mpiexec --abi $abi -n 2 sh job ./plain"#,
    ),
    ("by_ironrail_env", r#"eval "$(ironrail env --abi $abi)"; mpiexec --abi none -n 2 ./program"#),
];

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("abis::nothing_is_preloaded_into_other_programs", || {
            script(&["bash"], "mpiexec -n 1 sh -c 'echo ${LD_PRELOAD-none}'").printed("none\n")
        }),
        trial("abis::a_program_of_the_standard_abi_is_left_alone", || {
            script(&["bash"], "mpiexec --abi mpich -n 2 \"$programs/environment\"").printed("2\n")
        }),
        trial("abis::a_wrong_choice_is_an_error", || {
            let text = "echo \"$programs/threads\" >job; mpiexec --abi mpich -n 1 sh job";
            script(&["bash"], text).failed(2, &["libmpi_abi.so.1", "--abi none"])
        }),
    ];
    for abi in ["mpich", "openmpi"] {
        let mut add = |name: &str, text: String, out: &'static str| {
            trials.push(trial(format!("abis::{abi}::{name}"), move || on(abi, &text).printed(out)));
        };
        for (path, ranks) in PROGRAMS {
            let build = format!(
                r#"cc -w -I"$source/abi/$abi" -I"$source/abi/include" "$source/tests/{path}.c""#
            );
            let text = format!(r#"{build} "$ours"/libmpi.so.* -lm; mpiexec -n {ranks} ./a.out"#);
            add(path.rsplit('/').next().unwrap(), text, "");
        }
        let build = r#"gfortran -w -fallow-argument-mismatch -D${abi^^} "$source/tests/foreign/legacy.F90""#;
        add("fortran", format!(r#"{build} "$ours"/libmpi{{.so,*f*}}.*; mpiexec -n 2 ./a.out"#), "");
        for (name, text) in WAYS_TO_START {
            add(name, format!(r#". "$source/tests/foreign/prelude.sh"; {text}"#), "Ironrail 2\n");
        }
    }
    trials
}

fn on(abi: &str, text: &str) -> Finished {
    let ours = r#"ours=$(dirname "$(command -v mpiexec)")/../lib/ironrail/$abi"#;
    script(&["bash"], &format!("abi={abi}; {ours}; {text}"))
}
