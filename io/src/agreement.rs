//! Makes a collective call fail on all its ranks or on none.

use ironrail_datatype::Op;
use smallvec::SmallVec;

use crate::{Class, Error, Group, Result};

/// Of a cause. It has room for the longest path.
const LONGEST: usize = 8192;

/// Waits for all ranks, and replaces each of the `values` by its maximum. If any rank brings an error, all get
/// that of the lowest such rank.
pub(crate) fn agree<T>(group: &dyn Group, outcome: Result<T>, values: &mut [u64]) -> Result<T> {
    if group.size() == 1 {
        return outcome;
    }
    let cause = outcome.as_ref().err().map_or("", |error| &error.cause).as_bytes();
    let cause = &cause[..cause.len().min(LONGEST)];
    let mark = |error: &Error| {
        u64::from(!group.rank()) << 32
            | u64::from(error.is_lost_link) << 24
            | u64::from(error.class.0) << 16
            | cause.len() as u64
    };
    let mut all: SmallVec<[u64; 8]> = values.iter().copied().collect();
    all.push(outcome.as_ref().err().map_or(0, mark));
    group.allreduce(&mut all, Op::Max)?;
    let mark = all.pop().expect("it was pushed");
    if mark == 0 {
        values.copy_from_slice(&all);
        return outcome;
    }
    let (root, mut text) = (!(mark >> 32) as u32, cause.to_vec());
    text.resize(usize::from(mark as u16), 0);
    group.broadcast(&mut text, root)?;
    if root == group.rank() {
        return outcome;
    }
    let cause = format!("{}, at rank {root}", String::from_utf8_lossy(&text));
    let (class, is_lost_link) = (Class((mark >> 16) as u8), mark >> 24 & 1 != 0);
    Err(Error { class, cause, is_relayed: true, is_lost_link })
}

/// A pair of values for [`agree`], from which [`check_same`] can tell whether all ranks had the same number.
pub(crate) fn same(number: u64) -> [u64; 2] {
    [number, !number]
}

pub(crate) fn check_same(group: &dyn Group, agreed: &[u64], what: &str) -> Result<()> {
    if agreed[0] == !agreed[1] {
        return Ok(());
    }
    let error = Error::new(Class::NOT_SAME, format_args!("the ranks differ in {what}"));
    Err(Error { is_relayed: group.rank() != 0, ..error })
}

/// Like [`agree`], for a call with one argument that all ranks must give alike.
pub(crate) fn agree_on(group: &dyn Group, number: Result<u64>, what: &str) -> Result<u64> {
    let mut values = same(*number.as_ref().unwrap_or(&0));
    let number = agree(group, number, &mut values)?;
    check_same(group, &values, what).map(|()| number)
}
