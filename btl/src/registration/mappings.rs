//! The process's mappings, from `/proc/self/maps`.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::fd::AsRawFd;

use bytemuck::{Pod, Zeroable};

const MAPS: &str = "/proc/self/maps";
/// The kernel's name for the file behind `MAP_ANONYMOUS | MAP_HUGETLB`, which no program can open.
const ANONYMOUS_HUGE: &[u8] = b"/anon_hugepage (deleted)";

// From <linux/fs.h>.
const PROCMAP_QUERY: u32 = 17;
const READABLE_WRITABLE: u64 = 1 | 2;
const SHARED: u64 = 8;
const COVERING_OR_NEXT: u64 = 0x10;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Query {
    size: u64,
    flags: u64,
    address: u64,
    start: u64,
    end: u64,
    rights: u64,
    page_size: u64,
    offset: u64,
    inode: u64,
    device: [u32; 2],
    name_len: u32,
    build_id_len: u32,
    name: u64,
    build_id: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Backing {
    /// Private and anonymous.
    Anonymous,
    /// The same, in hugetlb pages.
    Huge,
    /// Shared, or a file's. Its pages can be replaced from outside the process.
    Other,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct Mapping {
    pub(super) range: Range<usize>,
    pub(super) backing: Backing,
    pub(super) is_writable: bool,
}

pub(super) enum Mappings {
    /// Asked for one by one, at a cost that does not grow with their number.
    Queried(File),
    Listed(Vec<Mapping>),
}

impl Mappings {
    /// `None` before Linux 6.11.
    pub(super) fn query() -> Option<Self> {
        let file = File::open(MAPS).ok()?;
        query(&file, 0, &mut []).is_ok().then_some(Self::Queried(file))
    }

    pub(super) fn list() -> Option<Vec<Mapping>> {
        let lines = BufReader::new(File::open(MAPS).ok()?).split(b'\n');
        lines.map(|line| parse(&String::from_utf8_lossy(&line.ok()?))).collect()
    }

    /// The mapping that holds an address, or else the next.
    fn at_or_after(&self, address: usize) -> Option<Mapping> {
        let file = match self {
            Self::Listed(all) => {
                return all.get(all.partition_point(|it| it.range.end <= address)).cloned();
            }
            Self::Queried(file) => file,
        };
        let found = query(file, address, &mut []).ok()?;
        let is_anonymous_huge = || {
            let mut name = [0; ANONYMOUS_HUGE.len() + 1];
            query(file, address, &mut name).is_ok_and(|again| again.inode == found.inode)
                && name.starts_with(ANONYMOUS_HUGE)
        };
        let backing = match found.inode {
            _ if found.rights & SHARED != 0 => Backing::Other,
            0 => Backing::Anonymous,
            _ if is_anonymous_huge() => Backing::Huge,
            _ => Backing::Other,
        };
        let is_writable = found.rights & READABLE_WRITABLE == READABLE_WRITABLE;
        Some(Mapping { range: found.start as usize..found.end as usize, backing, is_writable })
    }

    /// The mapping that holds an address.
    pub(super) fn at(&self, address: usize) -> Option<Mapping> {
        self.at_or_after(address).filter(|mapping| mapping.range.start <= address)
    }

    /// A mapping's range, together with the unmapped addresses on both sides.
    pub(super) fn with_holes(&self, range: &Range<usize>) -> Range<usize> {
        let end = self.at_or_after(range.end).map_or(range.end, |next| next.range.start);
        // The kernel only looks upwards, so the end of the previous mapping is found by bisection.
        let (mut low, mut high, page) = (0, range.start, rustix::param::page_size());
        let mut probe = high.saturating_sub(page);
        while low < high {
            match self.at_or_after(probe).filter(|found| found.range.start < range.start) {
                Some(earlier) => low = earlier.range.end.min(range.start),
                None => high = probe,
            }
            probe = low.midpoint(high) / page * page;
        }
        (if low == 0 { range.start } else { low })..end.max(range.end)
    }
}

/// Fails if the mapping's name does not fit a `name` that is not empty.
fn query(maps: &File, address: usize, name: &mut [u8]) -> io::Result<Query> {
    let mut query = Query {
        size: size_of::<Query>() as u64,
        flags: COVERING_OR_NEXT,
        address: address as u64,
        name_len: name.len() as u32,
        name: if name.is_empty() { 0 } else { name.as_mut_ptr().expose_provenance() as u64 },
        ..Query::zeroed()
    };
    let request = libc::_IOWR::<Query>(b'f'.into(), PROCMAP_QUERY);
    // SAFETY: the kernel writes only to `query`, and to `name` within the length given.
    match unsafe { libc::ioctl(maps.as_raw_fd(), request, &raw mut query) } {
        0 => Ok(query),
        _ => Err(io::Error::last_os_error()),
    }
}

fn parse(line: &str) -> Option<Mapping> {
    let mut fields = line.splitn(6, ' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let address = |text| usize::from_str_radix(text, 16).ok();
    let (rights, inode, name) = (fields.next()?, fields.nth(2)?, fields.next().unwrap_or(""));
    let backing = match inode {
        _ if !rights.ends_with('p') => Backing::Other,
        "0" => Backing::Anonymous,
        _ if name.trim_start().as_bytes() == ANONYMOUS_HUGE => Backing::Huge,
        _ => Backing::Other,
    };
    Some(Mapping {
        range: address(start)?..address(end)?,
        backing,
        is_writable: rights.starts_with("rw"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_is_found_with_the_holes_beside_it() {
        let page = rustix::param::page_size();
        let pages = |range: Range<usize>| range.start * page..range.end * page;
        let line = |range, rest| {
            let Range { start, end } = pages(range);
            parse(&format!("{start:x}-{end:x} {rest}")).unwrap()
        };
        let all = vec![
            line(3..5, "rw-p 00000000 00:00 0 "),
            line(5..6, "r--p 00000000 08:01 77     /lib/a b"),
            line(1000..1512, "rw-p 00000000 00:0f 12     /anon_hugepage (deleted)"),
            line(1513..1600, "rw-s 00000000 00:0f 13     /anon_hugepage (deleted)"),
        ];
        let backings: Vec<_> = all.iter().map(|mapping| mapping.backing).collect();
        assert_eq!(backings, [Backing::Anonymous, Backing::Other, Backing::Huge, Backing::Other]);
        let mappings = Mappings::Listed(all.clone());
        for (mapping, holes) in all.iter().zip([3..5, 5..1000, 6..1513, 1512..1600]) {
            assert_eq!(mappings.at(mapping.range.end - 1).as_ref(), Some(mapping));
            assert_eq!(mappings.with_holes(&mapping.range), pages(holes));
        }
        assert_eq!(mappings.at(6 * page), None);
    }
}
