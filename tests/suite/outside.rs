//! Crates outside the workspace that depend on Ironrail, and the examples of single layers.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::command::{Finished, limited};
use crate::installation::{self, assignment, source_root, target_folder};
use crate::rust;
use crate::trial::{Trial, trial};

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial("outside::misuse_does_not_compile", misuse_does_not_compile),
        trial("outside::components_are_added_at_start", components_are_added_at_start),
        trial("layers::two_stacks", || {
            example("two_stacks", &[])
                .printed("3 ranks reduced over shared memory and TCP at once\n")
        }),
        trial("layers::btl_over_sm", || messages("sm")),
        trial("layers::btl_over_tcp", || messages("tcp")),
        trial("layers::btl_over_verbs", || messages("verbs")).needs_device(),
        trial("layers::verbs", || {
            let devices = env::var("IRONRAIL_TEST_VERBS_DEVICES").unwrap_or_default();
            example("rdma", &devices.split(',').collect::<Vec<_>>())
                .printed("wrote, read and added to the other process's memory\n")
        })
        .needs_device(),
    ]
}

fn example(name: &str, arguments: &[&str]) -> Finished {
    Finished::of(limited(env::current_exe().unwrap()).env(rust::PROGRAM, name).args(arguments))
}

fn messages(component: &str) {
    example("messages", &[component])
        .printed(&format!("the other process reversed 1048576 bytes over {component}\n"));
}

fn misuse_does_not_compile() {
    installation::get();
    let (folder, library) =
        (source_root().join("tests/misuse"), target_folder().join("debug/libironrail.rlib"));
    let cases = fs::read_to_string(folder.join("cases.rs")).unwrap();
    let scratch = TempDir::new().unwrap();
    let mut rustc = Command::new("timeout");
    rustc.arg("150").arg(Path::new(env!("CARGO")).with_file_name("rustc")).current_dir(folder);
    rustc
        .args(["cases.rs", "--edition=2024", "--test", "--error-format=short", "--out-dir"])
        .arg(scratch.path());
    rustc.arg("--extern").arg(assignment("ironrail", &library));
    rustc.arg("-L").arg(assignment("dependency", &target_folder().join("debug/deps")));

    let output = rustc.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    let mut found: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    let error = |line| {
        let (number, rest) = str::strip_prefix(line, "cases.rs:")?.split_once(':')?;
        Some((number.parse().ok()?, rest.split_once(": error")?.1))
    };
    for (number, error) in said.lines().filter_map(error) {
        found.entry(number).or_default().push(error);
    }
    for (number, line) in (1..).zip(cases.lines()) {
        let Some((code, words)) = line.split_once("// E").map(|(_, mark)| mark.split_at(4)) else {
            continue;
        };
        let errors = found.remove(&number).unwrap_or_default();
        let is_right =
            |error: &&str| error.starts_with(&format!("[E{code}]")) && error.contains(words.trim());
        assert!(!errors.is_empty() && errors.iter().all(is_right), "line {number}: {said}");
        assert!(words.is_empty() || errors.len() == 1, "line {number}: {said}");
    }
    assert!(found.is_empty(), "{found:?}");
}

/// `../components` has the workspace build the example, and run its own tests.
fn components_are_added_at_start() {
    // The launcher knows neither component, and leaves their settings to the program.
    let run = |settings: &[[&str; 2]]| {
        let mut mpiexec = limited(installation::get().prefix.join("bin/mpiexec"));
        mpiexec.args(settings.iter().flat_map(|[name, value]| ["--mca", name, value]));
        Finished::of(mpiexec.args(["-n", "4"]).arg(target_folder().join("debug/components")))
    };
    run(&[["btl", "self,unix"], ["coll_chain_segment", "4k"]])
        .printed("segments of 4096 bytes came over unix\n");
    let misspelt = run(&[["coll_chain_segmnet", "4k"]]);
    assert_eq!(misspelt.err.matches("did you mean coll_chain_segment?").count(), 1, "{misspelt:?}");
    let refused = run(&[["btl_unix_batch", "0"]]);
    assert!(refused.status != Some(0) && refused.err.contains("btl_unix_batch"), "{refused:?}");
}
