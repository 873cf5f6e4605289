//! The protocol for each range of lengths, in words.

use std::ops::RangeInclusive;

use ironrail_bml::Endpoint;
use ironrail_btl::{Flags, Mover, Rail, Transports};

use super::route::{Route, longest_uncut};

/// What would carry a contiguous message over these rails, of which there is at least one.
pub fn protocols(
    rails: Vec<Rail>,
    transports: &Transports,
) -> Vec<(RangeInclusive<usize>, &'static str)> {
    let route = Route::new(&Endpoint::new(rails, transports), transports);
    let one_frame =
        route.eager_limit.min(longest_uncut(route.mover, route.lanes[route.primary].rail));
    let any = |flag| route.lanes.iter().any(|lane| lane.rail.flags.contains(flag));
    let long = match route.mover {
        Some(Mover::Caller) if any(Flags::GET) => {
            "get, or copied fragments where pml_ob1_time_protocols finds them faster"
        }
        _ if any(Flags::GET) => "get, by the receiver",
        _ => "put, in pieces that the receiver asks for",
    };
    let last_copied = route
        .shortest_rdma()
        .map_or(usize::MAX, |len| (len - 1).max(route.eager_limit).max(route.longest_copied));
    let ends = [
        (one_frame, "eager, in one frame"),
        (route.eager_limit, "eager, in several frames"),
        (last_copied, "copy, in fragments after the match"),
        (usize::MAX, long),
    ];
    let mut next = Some(0);
    let range = |(last, protocol): (usize, _)| {
        let first = next.filter(|&first| first <= last)?;
        next = last.checked_add(1);
        Some((first..=last, protocol))
    };
    ends.into_iter().filter_map(range).collect()
}
