//! Checks an address against its communicator, and turns it into a peer and an envelope, or a pattern.

use ironrail_pml::{Envelope, Pattern, Tag};
use ironrail_rte::Rank;

use crate::communicators::table::Place;
use crate::engine::Engine;
use crate::{ANY_SOURCE, ANY_TAG, Address, ErrorClass, PROC_NULL, Result, error};

#[inline(always)]
fn ordinary_destination(place: Option<&Place>, to: Address) -> Option<(Rank, Envelope)> {
    let place @ Place { route, .. } = place.filter(|_| to.tag >= 0)?;
    let peer = if (to.rank as u32) < route.stride.size {
        route.stride.member(to.rank as u32)
    } else {
        std::hint::cold_path();
        place.comm().filter(|_| route.peers > 0)?.peers().listed(to.rank as u32)?
    };
    Some((peer, Envelope::new(route.context, route.rank, Tag(to.tag as u32))))
}

impl Engine {
    /// Where a send goes and what it says of itself, if it has an ordinary, valid address.
    #[inline(always)]
    pub(crate) fn usual_destination(&self, to: Address) -> Option<(Rank, Envelope)> {
        ordinary_destination(self.objects.comms.usual_place(to.comm), to)
    }

    /// The same for any address, with `None` for [`PROC_NULL`].
    #[inline(always)]
    pub(crate) fn destination(&mut self, to: Address) -> Result<Option<(Rank, Envelope)>> {
        match ordinary_destination(self.objects.comms.place(to.comm), to) {
            None => self.check_unusual(to, to.tag >= 0).map(|()| None),
            found => Ok(found),
        }
    }

    /// What a receive accepts, if it names one source and one tag, both valid.
    #[inline(always)]
    pub(crate) fn usual_pattern(&self, from: Address) -> Option<Pattern> {
        let route =
            self.objects.comms.usual_place(from.comm).map(|place| &place.route).filter(
                |route| (from.rank as u32) < route.peers && from.tag >= 0 && from.rank >= 0,
            )?;
        Some(Pattern::new(route.context, Some(from.rank as u32), Some(Tag(from.tag as u32))))
    }

    /// The same for any address, with `None` for [`PROC_NULL`].
    #[inline(always)]
    pub(crate) fn pattern(&mut self, from: Address) -> Result<Option<Pattern>> {
        let tag_is_valid = from.tag >= 0 || from.tag == ANY_TAG;
        match self.objects.comms.place(from.comm).map(|place| &place.route) {
            Some(route)
                if tag_is_valid
                    && ((from.rank as u32) < route.peers
                        || from.rank == ANY_SOURCE && route.peers > 0) =>
            {
                let (source, tag) = (u32::try_from(from.rank).ok(), u32::try_from(from.tag).ok());
                Ok(Some(Pattern::new(route.context, source, tag.map(Tag))))
            }
            _ => self.check_unusual(from, tag_is_valid).map(|()| None),
        }
    }

    /// An address that names no rank is an error, unless it is [`PROC_NULL`].
    #[inline(never)]
    fn check_unusual(&mut self, address: Address, tag_is_valid: bool) -> Result<()> {
        let comm = self.objects.comms.get(address.comm)?;
        if !tag_is_valid {
            return Err(error::bad_tag(address.tag.into()));
        }
        match (address.rank, comm.closed_by) {
            (_, Some(cause)) => Err(self.worker.error_of(cause)),
            (PROC_NULL, None) => Ok(()),
            (rank, None) => Err(comm.no_such_rank(ErrorClass::Rank, rank)),
        }
    }
}
