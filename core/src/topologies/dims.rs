//! Factors a number of ranks into dimensions that are as nearly equal as they can be.

use std::iter::repeat_n;

use crate::{Error, ErrorClass, Result};

/// Replaces the zeros in `dims`, largest first, so that the product of all is `ranks`.
///
/// Of all ways to do so it takes the one whose largest and smallest factors are closest, and among
/// those the one whose smallest factor is largest, then its second smallest, and so on.
pub fn balanced_dims(ranks: u32, dims: &mut [u32]) -> Result<()> {
    let mut fixed = dims.iter().filter(|&&len| len > 0);
    let rest = fixed.try_fold(ranks, |rest, &len| rest.is_multiple_of(len).then(|| rest / len));
    let open = dims.iter().filter(|&&len| len == 0).count();
    let Some(rest) = rest.filter(|&rest| rest == 1 || (rest > 1 && open > 0)) else {
        let cause =
            format_args!("{ranks} ranks cannot fill a grid of {dims:?}, where 0 is any length");
        return Err(Error::new(ErrorClass::Dims, cause));
    };
    let small = (1..=rest.isqrt()).filter(|&divisor| rest.is_multiple_of(divisor));
    let mut divisors: Vec<_> = small.flat_map(|divisor| [divisor, rest / divisor]).collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut search = Search { chosen: Vec::new(), best: Vec::new(), spread: u32::MAX };
    // No `u32` has more than 31 factors above 1.
    search.extend(&divisors[1..], rest, open.min(32) as u32);
    let mut factors = search.best.into_iter().rev();
    for len in dims.iter_mut().filter(|len| **len == 0) {
        *len = factors.next().unwrap_or(1);
    }
    Ok(())
}

struct Search {
    /// Factors above 1, none larger than the one before.
    chosen: Vec<u32>,
    /// Smallest first, ones included.
    best: Vec<u32>,
    /// The largest of the best factors less the smallest.
    spread: u32,
}

impl Search {
    /// Tries the ways to make `rest` from `open` more factors, each 1 or among the rising `divisors`.
    fn extend(&mut self, divisors: &[u32], rest: u32, open: u32) {
        if rest == 1 {
            let rising = || repeat_n(&1, open as usize).chain(self.chosen.iter().rev());
            let spread = self.chosen.first().unwrap_or(&1) - rising().next().unwrap_or(&1);
            if spread < self.spread || (spread == self.spread && rising().gt(&self.best)) {
                (self.best, self.spread) = (rising().copied().collect(), spread);
            }
            return;
        }
        let too_small = |factor: &u32| factor.saturating_pow(open) < rest;
        for (index, &factor) in
            divisors.iter().enumerate().skip(divisors.partition_point(too_small))
        {
            // To do as well, every factor must reach this. Larger ones leave even less for the others.
            let floor = self.chosen.first().unwrap_or(&factor).saturating_sub(self.spread);
            if floor.max(1).saturating_pow(open - 1) > rest / factor {
                break;
            }
            if rest.is_multiple_of(factor) {
                self.chosen.push(factor);
                self.extend(&divisors[..=index], rest / factor, open - 1);
                self.chosen.pop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::balanced_dims;

    fn factorings(ranks: u32, dims: usize, most: u32) -> Vec<Vec<u32>> {
        if dims == 0 {
            return if ranks == 1 { vec![vec![]] } else { vec![] };
        }
        let firsts = (1..=most.min(ranks)).filter(|&first| ranks.is_multiple_of(first));
        let after = |first| factorings(ranks / first, dims - 1, first).into_iter();
        firsts
            .flat_map(|first| after(first).map(move |rest| [vec![first], rest].concat()))
            .collect()
    }

    #[test]
    fn it_agrees_with_trying_everything() {
        for (ranks, len) in (1..1500).flat_map(|ranks| (1..6).map(move |len| (ranks, len))) {
            let mut dims = vec![0; len];
            balanced_dims(ranks, &mut dims).unwrap();
            let best = factorings(ranks, len, ranks).into_iter().min_by_key(|dims| {
                (
                    dims[0] - dims[len - 1],
                    std::cmp::Reverse(dims.iter().rev().copied().collect::<Vec<_>>()),
                )
            });
            assert_eq!(Some(dims), best);
        }
    }

    #[test]
    fn the_hardest_numbers_are_factored() {
        for ranks in [2_095_133_040, i32::MAX as u32, 1 << 30, 720_720 * 2971, 21_621_600 * 97] {
            for len in [2, 3, 7, 12, 20, 1000] {
                let mut dims = vec![0; len];
                balanced_dims(ranks, &mut dims).unwrap();
                assert_eq!(dims.iter().product::<u32>(), ranks);
                assert!(dims.is_sorted_by(|a, b| a >= b));
            }
        }
    }
}
