//! The settings that all ranks of a job must share: the PML, and whether messages carry their types.

use ironrail_pml::Selection;
use ironrail_rte::{Rank, Rte};

use crate::{Error, Result};

const CHOICE: &str = "pml";

#[derive(Clone)]
pub(crate) struct JobSettings {
    choice: String,
    has_own_network: bool,
    checks_types: bool,
}

impl JobSettings {
    /// Publish them last: a peer that finds a rank's settings takes it to be reachable.
    pub(crate) fn publish(&self, rte: &dyn Rte, is_early: bool) -> Result<()> {
        if is_early || rte.rank() == Rank(0) {
            rte.put(CHOICE, self.choice.as_bytes()).map_err(Error::other)?;
        }
        Ok(())
    }

    /// Whether a peer has opened its transports without waiting for the job. Fails if it chose another PML.
    pub(crate) fn has_joined(&self, rte: &dyn Rte, peer: Rank) -> Result<bool> {
        match rte.try_get(peer, CHOICE).map_err(Error::other)? {
            Some(theirs) => self.check_choice(rte.rank(), peer, &theirs).map(|()| true),
            None => Ok(false),
        }
    }

    fn check_choice(&self, rank: Rank, peer: Rank, theirs: &[u8]) -> Result<()> {
        if theirs == self.choice.as_bytes() {
            return Ok(());
        }
        Err(Error::other(format_args!(
            "rank {rank} uses {}, but rank {peer} uses {}; give all ranks the same libfabric, pml, pml_cm_provider and btl_eager_limit",
            self.choice,
            String::from_utf8_lossy(theirs)
        )))
    }

    pub(crate) fn new(pml: &Selection, checks_types: bool) -> Self {
        Self {
            choice: pml.label(),
            has_own_network: pml.description().address.is_some(),
            checks_types,
        }
    }

    /// Fails unless this rank chose the PML that rank 0 did. Call it after a fence.
    pub(crate) fn agree_on_pml(
        &self,
        rte: &dyn Rte,
        fence: impl Fn() -> Result<(), ironrail_rte::Error>,
    ) -> Result<()> {
        let first = rte.get(Rank(0), CHOICE).map_err(Error::other)?;
        self.check_choice(rte.rank(), Rank(0), &first)?;
        if self.has_own_network {
            // Or a send to a rank that disagrees could end the job first, with a vaguer cause.
            fence().map_err(Error::other)?;
        }
        Ok(())
    }

    /// Fails if this rank checks types, and there is one that is `unchecked`.
    pub(crate) fn agree_on_types(&self, rte: &dyn Rte, unchecked: Option<Rank>) -> Result<()> {
        match unchecked.filter(|_| self.checks_types) {
            None => Ok(()),
            Some(other) => Err(Error::other(format_args!(
                "rank {} has mpi_check_types, but rank {other} has not, or is not a Rust program",
                rte.rank()
            ))),
        }
    }
}
