//! Opens the transports that a job had no need of, once it meets another.

use ironrail_btl::Spread;

use super::launcher::quietly;
use crate::names::Names;
use crate::{Error, Result, Runtime};

impl Runtime {
    pub(crate) fn names(&self) -> Names {
        self.shared.with(|engine| engine.worker.names())
    }

    /// Makes this rank able to reach processes of these localities.
    pub(crate) fn widen_for<'a>(&self, localities: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        let own = self.startup.nodes.locality();
        let spread = localities.map(|locality| Spread::between(own, locality)).min();
        let progress = self.startup.progress();
        let Some((config, spread)) = progress.transports.as_ref().zip(spread) else {
            return Ok(());
        };
        quietly(|| self.shared.widen(config, spread)).map_err(Error::other)
    }
}
