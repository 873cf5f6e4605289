//! Crates outside the workspace that depend on Ironrail, and the examples of single layers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::installation::{self, source_root};
use crate::job::{Finished, limited};
use crate::{rust, trial};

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
        trial("layers::btl_over_verbs", || messages("verbs")).with_ignored_flag(true),
        trial("layers::verbs", || {
            let devices = env::var("IRONRAIL_TEST_VERBS_DEVICES").unwrap_or_default();
            example("rdma", &devices.split(',').collect::<Vec<_>>())
                .printed("wrote, read and added to the other process's memory\n")
        })
        .with_ignored_flag(true),
    ]
}

fn example(name: &str, arguments: &[&str]) -> Finished {
    Finished::of(limited(env::current_exe().unwrap()).env(rust::PROGRAM, name).args(arguments))
}

fn messages(component: &str) {
    example("messages", &[component])
        .printed(&format!("the other process reversed 1048576 bytes over {component}\n"));
}

fn target_folder() -> PathBuf {
    installation::folder().join("outside")
}

fn cargo(folder: &Path, command: &str) -> Command {
    let mut cargo = Command::new("timeout");
    cargo
        .args(["800", env!("CARGO"), command, "--quiet", "--target-dir"])
        .arg(target_folder())
        .current_dir(folder);
    cargo
}

fn misuse_does_not_compile() {
    let (folder, components) =
        (installation::folder().join("misuse"), source_root().join("examples/components"));
    let cases = fs::read_to_string(source_root().join("tests/misuse/cases.rs")).unwrap();
    // With the example's manifest, the two share what has been built.
    let manifest = fs::read_to_string(components.join("Cargo.toml")).unwrap();
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(
        folder.join("Cargo.toml"),
        manifest.replace("\"../../mpi\"", &format!("{:?}", source_root().join("mpi"))),
    )
    .unwrap();
    fs::copy(components.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    fs::write(folder.join("src/lib.rs"), &cases).unwrap();

    let output = cargo(&folder, "test")
        .args(["--lib", "--no-run", "--message-format", "short"])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    let error = |line: &str| {
        let (number, rest) = line.strip_prefix("src/lib.rs:")?.split_once(':')?;
        Some((
            number.parse().ok()?,
            rest.split_once(": error")?.1.trim_start_matches('[').chars().take(5).collect(),
        ))
    };
    let found: BTreeSet<(usize, String)> = said.lines().filter_map(error).collect();
    let marks = (1..)
        .zip(cases.lines())
        .filter_map(|(number, line)| Some((number, format!("E{}", line.split_once("// E")?.1))));
    assert_eq!(found, marks.collect(), "{said}");
}

fn components_are_added_at_start() {
    let folder = source_root().join("examples/components");
    let output = cargo(&folder, "test").arg("--locked").output().unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );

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
