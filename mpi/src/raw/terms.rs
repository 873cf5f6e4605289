//! The settings that all ranks of a job must share: the PML, and whether messages carry their types.

use ironrail_pml::Selection;
use ironrail_rte::{Rank, Rte};

use crate::{Error, Result};

const CHOICE: &str = "pml";
const CHECKS_TYPES: &str = "checks-types";

pub(super) struct Terms {
    choice: String,
    is_cm: bool,
    checks_types: bool,
}

impl Terms {
    pub(super) fn publish(rte: &dyn Rte, pml: &Selection, checks_types: bool) -> Result<Self> {
        let terms = Self { choice: pml.label(), is_cm: pml.address().is_some(), checks_types };
        if rte.rank() == Rank(0) {
            rte.put(CHOICE, terms.choice.as_bytes()).map_err(Error::other)?;
        }
        if checks_types {
            rte.put(CHECKS_TYPES, b"yes").map_err(Error::other)?;
        }
        Ok(terms)
    }

    /// Fails unless this rank chose the PML that rank 0 did. Call it after a fence.
    pub(super) fn agree_on_pml(&self, rte: &dyn Rte) -> Result<()> {
        let first = rte.get(Rank(0), CHOICE).map_err(Error::other)?;
        Selection::agree(rte.rank(), &self.choice, &first)?;
        if self.is_cm {
            // Or a send to a rank that disagrees could end the job first, with a vaguer cause.
            rte.fence().map_err(Error::other)?;
        }
        Ok(())
    }

    /// Fails if this rank checks types and another does not. Call it after a fence.
    pub(super) fn agree_on_types(&self, rte: &dyn Rte) -> Result<()> {
        let mut peers = if self.checks_types { 0..rte.size() } else { 0..0 };
        match peers.find(|&peer| rte.get(Rank(peer), CHECKS_TYPES).is_err()) {
            None => Ok(()),
            Some(other) => Err(Error::other(format_args!(
                "rank {} has mpi_check_types, but rank {other} has not, or is not a Rust program",
                rte.rank()
            ))),
        }
    }
}
