//! The paths to a peer besides its rails, and the modules' help with failover.

use ironrail_rte::Rank;

use crate::dispatch::Module;
use crate::{Error, Patience, Rail, Recover, Transports, modex};
use ironrail_rte::warn_once;

/// One of this rank's modules, and the peer's that it pairs with, by their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    /// This rank's.
    pub module: usize,
    /// The peer's.
    pub their_module: usize,
}

impl Rail {
    /// Its two modules.
    pub fn path(self) -> Path {
        Path { module: self.module(), their_module: self.their_module() }
    }
}

impl Transports {
    /// [Enables](Recover::enable) recovery in the modules that have it, unless the parameters turn it off.
    pub fn enable_recovery(&mut self) {
        self.patience = self.configured_patience;
        if let Some(patience) = self.patience {
            self.modules
                .iter_mut()
                .filter_map(Module::as_recover)
                .for_each(|it| it.enable(patience));
        }
    }

    /// `None` unless recovery is enabled.
    pub fn patience(&self) -> Option<Patience> {
        self.patience
    }

    /// The module at an index, if it recovers its links.
    pub fn recovery(&mut self, module: usize) -> Option<&mut dyn Recover> {
        self.patience?;
        self.use_module(module as u8).as_recover()
    }

    /// Whether what arrives from a peer with these rails can be believed, even where it names an address. A module
    /// from another crate could have altered it.
    pub fn are_trusted(&mut self, mut rails: impl Iterator<Item = Rail>) -> bool {
        rails.all(|rail| self.modules[rail.module()].is_trusted())
    }

    /// The paths to a peer through modules that recover their links, whatever their exclusivity, best first.
    /// RDMA ports are among them even where better ones leave them out of the rails.
    pub fn paths(&mut self, peer: Rank, address: &[u8]) -> Vec<Path> {
        let mut recovering: Vec<_> = (self.modules.iter_mut())
            .filter_map(|module| {
                module.as_recover().is_some().then(|| module.properties().component)
            })
            .collect();
        recovering.dedup();
        let mut paths = Vec::new();
        for component in recovering {
            let mut theirs = modex::parse(address).unwrap_or_default();
            modex::keep_only(&mut theirs, component);
            let pairs = self.all_pairs(peer, &theirs).into_iter();
            let usable = pairs.filter(|(pair, flaw)| flaw.is_none() || pair.rating.is_some());
            paths.extend(
                usable.map(|(pair, _)| Path { module: pair.mine, their_module: pair.their }),
            );
        }
        paths
    }

    /// Opens one of those.
    pub fn open_path(&mut self, peer: Rank, address: &[u8], path: Path) -> Result<Rail, Error> {
        self.recovery(path.module).into_iter().for_each(|module| module.expect_failover(peer));
        let theirs = modex::parse(address).unwrap_or_default();
        self.link(peer, &theirs, (path.module, path.their_module))
    }

    /// Tells the user that a link has failed and the job goes on, once for each name of a built-in module.
    pub fn warn_of_failover(&mut self, module: usize, peer: Rank, cause: &str) {
        let is_first = self.has_warned >> module & 1 == 0;
        self.has_warned |= 1 << module;
        if is_first && !matches!(self.modules[module], Module::Outside(_)) {
            let label = self.modules[module].properties().label();
            warn_once(
                &label,
                &format!(
                    "rank {} has lost its rail to rank {peer} on {label} ({cause}); nothing is lost, and the job uses other \
                 paths until it works again",
                    self.rank()
                ),
            );
        }
    }
}
