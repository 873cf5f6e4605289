//! Spreads a long put or get over the rails to its target, in proportion to their bandwidths.
//!
//! The same operation is cut in the same way each time, so the registration cache finds its pieces again.

use ironrail_bml::{Endpoints, MAX_RAILS};
use ironrail_btl::{Flags, Key, Rail};
use smallvec::SmallVec;

use crate::regions::Region;
use crate::targets::Target;

const PAGE: usize = 4096;

/// The bytes of one operation that each of the target's ports has been given.
#[derive(Default)]
pub(crate) struct Stripes([usize; MAX_RAILS]);

/// The way of one piece.
#[derive(Clone, Copy)]
pub(crate) struct Stripe {
    pub(crate) rail: Rail,
    /// The place of the rail's far end among the target's ports.
    pub(crate) port: usize,
    /// The region's key there.
    pub(crate) key: Key,
    pub(crate) len: usize,
}

impl Stripes {
    /// The rail that is furthest behind, and its share of an operation of `len` bytes. `None` if no rail of the
    /// target's endpoint leads to the region.
    pub(crate) fn next(
        &self,
        endpoints: &Endpoints,
        (target, region): (&Target, &Region),
        (needs, len): (Flags, usize),
    ) -> Option<Stripe> {
        let rails = endpoints.endpoint(target.rank)?.rails().iter();
        let usable = rails.filter(|state| state.rail.flags.contains(needs)).filter_map(|state| {
            let is_far_end = |&module: &u8| usize::from(module) == state.rail.their_module();
            let port = target.address.ports.iter().position(is_far_end)?;
            Some((state.is_up, Stripe { rail: state.rail, port, key: region.key(port)?, len }))
        });
        let mut usable: SmallVec<[_; MAX_RAILS]> = usable.collect();
        if usable.iter().any(|&(is_up, _)| is_up) {
            usable.retain(|&mut (is_up, _)| is_up);
        }
        let stripes = || usable.iter().map(|&(_, stripe)| stripe);
        let speed = |stripe: Stripe| {
            u128::from(endpoints.transports().properties(stripe.rail).bandwidth.max(1))
        };
        let next = stripes().min_by_key(|&it| ((self.0[it.port] as u128) << 32) / speed(it))?;
        let share = (len as u128 * speed(next)).div_ceil(stripes().map(speed).sum());
        Some(Stripe { len: (share as usize).next_multiple_of(PAGE), ..next })
    }

    pub(crate) fn count(&mut self, stripe: Stripe) {
        self.0[stripe.port] += stripe.len;
    }
}
