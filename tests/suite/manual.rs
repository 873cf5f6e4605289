//! The programs in the README and on the Rust page, and the manual's links. `scripts/test-packaging` runs the commands.

use std::env;
use std::fs;
use std::path::Path;

use crate::command::script;
use crate::installation::source_root;
use crate::rust::PROGRAM;
use crate::trial::{Trial, trial};

include!(concat!(env!("OUT_DIR"), "/manual_programs.rs"));

const GREETINGS: &str = "rank 0 of 4\nrank 1 of 4\nrank 2 of 4\nrank 3 of 4\n";

/// Runs a program of the manual as a rank.
pub(crate) fn run(name: &str) {
    PROGRAMS
        .iter()
        .find(|program| program.0 == name)
        .unwrap_or_else(|| panic!("there is no program {name}"))
        .1()
}

fn page(path: impl AsRef<Path>) -> String {
    fs::read_to_string(source_root().join(path)).unwrap()
}

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("manual::links_lead_somewhere", links_lead_somewhere),
        trial("manual::cargo_run_needs_no_name", cargo_run_needs_no_name),
        trial("manual::c_and_fortran", || {
            let readme = page("README.md");
            let lines = readme
                .lines()
                .filter(|line| line.starts_with("mpicc ") || line.starts_with("mpifort "));
            let text: String = lines.map(|line| format!("{{ {line}\n}} | sort\n")).collect();
            script(&["bash"], &format!("ln -s \"$source/examples\" .\n{text}"))
                .printed(&GREETINGS.repeat(2));
        }),
    ];
    trials.extend(
        PROGRAMS
            .iter()
            .map(|&(name, _)| trial(format!("manual::{name}"), move || prints_what_is_shown(name))),
    );
    trials
}

fn prints_what_is_shown(name: &str) {
    let rust = page("docs/rust.md");
    let shown = match name {
        "readme_0" => GREETINGS,
        "rust_0" => rust.split("```").find_map(|block| block.strip_prefix("text\n")).unwrap(),
        _ => "",
    };
    let program = env::current_exe().unwrap();
    let text = format!(
        "export {PROGRAM}={name}; \"$program\" >/dev/null; mpiexec -n 4 \"$program\" >out; sort out"
    );
    script(&["env", &format!("program={}", program.display()), "bash"], &text).printed(shown);
}

/// The workspace has several programs, and `cargo run` chooses one only if just one package names its default.
fn cargo_run_needs_no_name() {
    let text = r#"cd "$source"; "$cargo" metadata --offline --no-deps --format-version 1 | grep -o '"default_run":"[^"]*"'"#;
    script(&["env", concat!("cargo=", env!("CARGO")), "bash"], text)
        .printed("\"default_run\":\"ironrail\"\n");
}

fn links_lead_somewhere() {
    let docs = fs::read_dir(source_root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "CHANGELOG.md"].map(|name| source_root().join(name)));
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase();
        Some(
            title
                .replace(' ', "-")
                .replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', ""),
        )
    };
    for path in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let text = page(&path);
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || page(&target).lines().filter_map(anchor).any(|it| it == heading);
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{path:?} links to {link}"
            );
        }
    }
}
