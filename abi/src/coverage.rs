//! Makes the lists in `docs/mpi-coverage.md` from the tables, and checks that they are current.

use crate::header::{keep_current, prototypes};
use crate::unsupported::AREAS;

const PAGE: &str = "../docs/mpi-coverage.md";
/// The tables give everything between these two lines.
const MARKS: [&str; 2] = ["<!-- made from the tables in abi/src -->\n", "<!-- end -->\n"];
/// How many functions the standard ABI has.
const STANDARD: usize = 664;

fn listed(names: &[&str]) -> String {
    let mut names: Vec<_> = names.iter().map(|name| format!("`MPI_{name}`")).collect();
    names.sort();
    names.chunks(4).map(|line| line.join(" ") + "\n").collect()
}

fn lists() -> String {
    let absent: Vec<_> = AREAS.iter().flat_map(|area| area.1).collect();
    let all: Vec<_> = prototypes().iter().map(|prototype| prototype.name).collect();
    let working: Vec<_> = all.iter().copied().filter(|name| !absent.contains(&name)).collect();
    let mut text = format!(
        "\n| functions | number |\n|---|---|\n| in the standard ABI | {STANDARD} |\n\
         | implemented | {} |\n| link, but are not implemented | {} |\n| do not link | {} |\n",
        working.len(),
        absent.len(),
        STANDARD - all.len()
    );
    for (area, names) in AREAS {
        text += &format!("\n### Not implemented: {area}\n\n{}", listed(names));
    }
    text + &format!("\n### Implemented\n\n{}\n", listed(&working))
}

#[test]
fn the_committed_page_is_current() {
    let page = std::fs::read_to_string(format!("{}/{PAGE}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (before, rest) = page.split_once(MARKS[0]).unwrap();
    let (_, after) = rest.split_once(MARKS[1]).unwrap();
    keep_current(PAGE, &[before, MARKS[0], &lists(), MARKS[1], after].concat());
}
