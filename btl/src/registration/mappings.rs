//! The process's mappings around a buffer, from `/proc/self/maps`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;

/// A private, anonymous mapping.
pub(super) struct Mapping {
    pub(super) range: Range<usize>,
    /// The range together with the unmapped addresses on both sides.
    pub(super) with_holes: Range<usize>,
    pub(super) is_writable: bool,
}

/// The unbroken run of private, anonymous mappings that holds all of `range`, if there is one.
pub(super) fn run_around(range: &Range<usize>) -> Option<Vec<Mapping>> {
    let (mut run, mut last_end) = (Vec::<Mapping>::new(), None);
    for line in BufReader::new(File::open("/proc/self/maps").ok()?).split(b'\n') {
        let (next, is_anonymous, is_writable) = parse(&String::from_utf8_lossy(&line.ok()?))?;
        if let Some(last) = run.last_mut() {
            last.with_holes.end = next.start;
            if !is_anonymous || last.range.end != next.start {
                if last.range.end > range.start {
                    break;
                }
                run.clear();
            }
        }
        let with_holes = last_end.replace(next.end).unwrap_or(next.start)..next.end;
        if is_anonymous {
            run.push(Mapping { range: next, with_holes, is_writable });
        }
    }
    (run.first()?.range.start <= range.start && range.end <= run.last()?.range.end).then_some(run)
}

/// The addresses in a line, whether they are private and anonymous, and whether they are writable.
fn parse(line: &str) -> Option<(Range<usize>, bool, bool)> {
    let mut fields = line.split(' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let address = |text| usize::from_str_radix(text, 16).ok();
    let (rights, inode) = (fields.next()?, fields.nth(2)?);
    let is_anonymous = rights.ends_with('p') && inode == "0";
    Some((address(start)?..address(end)?, is_anonymous, rights.starts_with("rw")))
}
