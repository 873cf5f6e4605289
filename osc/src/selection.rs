//! Chooses the component of a window, alike on all its ranks.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bytemuck::{Pod, Zeroable};

use crate::config::Candidate;
use crate::gather::Rounds;
use crate::{Component, Config, Error, Member, Memory, Module, Outline, Result};

/// What one rank's parameters allow.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Preference {
    /// A hash of the names of the outside components that it would try first.
    outside: u32,
    sm: u8,
    rdma: u8,
    /// Whether it rates `sm` higher than `rdma`.
    prefers_sm: u16,
}

ironrail_datatype::pin_layout!(Preference, size = 8, { outside: 0, sm: 4, rdma: 5, prefers_sm: 6 });

/// How the ranks of a window reach each other.
pub(crate) enum Choice {
    /// Those of a node map each other's memory. That is `sm`, alone or as the on-node level of `rdma`.
    MapsNode,
    Rdma,
    Outside(Box<dyn Module>),
}

pub(crate) struct Selection<'a> {
    config: &'a Config,
    members: &'a [Member],
    is_shared: bool,
    is_one_node: bool,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(config: &'a Config, members: &'a [Member], memory: Memory) -> Self {
        let is_shared = matches!(memory, Memory::Shared(_) | Memory::SharedApart(_));
        let is_one_node = members.iter().all(|member| member.node == members[0].node);
        Self { config, members, is_shared, is_one_node }
    }

    /// The outside components that outrank every built-in one that could take the window.
    fn outside(&self) -> impl Iterator<Item = &'a dyn Component> {
        let usable = self
            .config
            .candidates
            .iter()
            .filter(|next| self.is_one_node || !matches!(next, Candidate::Sm));
        usable.map_while(|next| match next {
            Candidate::Outside(component) if !self.is_shared => Some(&**component),
            _ => None,
        })
    }

    pub(crate) fn preference(&self) -> Preference {
        let place = |wanted: fn(&Candidate) -> bool| self.config.candidates.iter().position(wanted);
        let (sm, rdma) =
            (place(|it| matches!(it, Candidate::Sm)), place(|it| matches!(it, Candidate::Rdma)));
        let names: Vec<_> = self.outside().map(Component::name).collect();
        Preference {
            outside: BuildHasherDefault::<DefaultHasher>::new().hash_one(names) as u32,
            sm: sm.is_some().into(),
            rdma: rdma.is_some().into(),
            prefers_sm: (sm < rdma && self.config.sm_is_reachable).into(),
        }
    }

    /// All ranks call it, with every preference that one of them has.
    pub(crate) fn choose(
        &self,
        rank: u32,
        all: &[Preference],
        rounds: &mut Rounds<'_>,
    ) -> Result<Choice> {
        if all.iter().any(|one| one.outside != all[0].outside) {
            return Err(Error::NoComponent(
                "the ranks rank their osc components differently; give all the same ones, and the same osc parameters",
            ));
        }
        for component in self.outside() {
            let addresses = rounds.allgather_bytes(component.address())?;
            let module =
                component.open(&Outline { rank, members: self.members, addresses: &addresses });
            let accepted = rounds.all(module.is_some())?;
            if let Some(module) = module.filter(|_| accepted) {
                return Ok(Choice::Outside(module));
            }
        }
        let (sm, rdma) = (all.iter().all(|one| one.sm != 0), all.iter().all(|one| one.rdma != 0));
        match self.is_shared {
            true if !self.is_one_node => Err(Error::NotShared(
                "the ranks of a shared window must be on one node; split the communicator by MPI_COMM_TYPE_SHARED",
            )),
            true if !sm => Err(Error::NoComponent(
                "a shared window needs the sm component; allow it in the osc parameter",
            )),
            true => Ok(Choice::MapsNode),
            _ if rdma && sm && all.iter().all(|one| one.prefers_sm != 0) => Ok(Choice::MapsNode),
            _ if rdma => Ok(Choice::Rdma),
            _ if sm && self.is_one_node => Ok(Choice::MapsNode),
            _ => Err(Error::NoComponent(
                "no osc component is left for this window; allow rdma in the osc parameter",
            )),
        }
    }
}
