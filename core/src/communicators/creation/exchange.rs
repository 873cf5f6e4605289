//! The steps that the constructors share: exchanges along a tree, and the agreement at the end.

use ironrail_rte::Rank;

use super::messages;
use super::messages::{CreationKey, KeyKind};
use super::tree::CreationTree;
use crate::communicators::communicator::CommSpec;
use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::engine::sources::Source;
use crate::{CommId, Error, ErrorClass, ErrorHandler, Group, Result, Runtime, SessionId};

/// What a new communicator takes from the one that it is made from.
pub(super) struct Parent {
    pub(super) rank: u32,
    pub(super) group: Group,
    pub(super) remote: Option<Group>,
    pub(super) handler: ErrorHandler,
    pub(super) session: Option<SessionId>,
}

const MAKING: BlockingCall = BlockingCall("the making of a communicator", Awaited::Unknown);

/// It is among the engine's sources while an agreement is pending.
static AGREEMENTS: Source<Engine> = Source {
    poll: Engine::advance_creations,
    is_idle: |engine| engine.objects.creations.is_idle(),
};

impl Engine {
    pub(crate) fn advance_creations(&mut self) -> bool {
        self.objects.creations.progress(&mut self.objects.comms, &mut self.worker)
    }

    pub(super) fn start_agreement(
        &mut self,
        tree: CreationTree,
        target: Option<CommSpec>,
    ) -> Result<(Option<CommId>, u32)> {
        let started = self.objects.creations.start(
            tree,
            target,
            &mut self.objects.comms,
            &mut self.worker,
        )?;
        self.advance_creations();
        if !self.objects.creations.is_idle() {
            self.sources.join(&AGREEMENTS);
        }
        Ok(started)
    }

    pub(crate) fn withdraw(&mut self, id: CommId, ticket: Option<u32>) {
        self.objects.creations.withdraw(id, ticket, &mut self.objects.comms, &self.worker);
    }
}

impl Runtime {
    pub(super) fn parent(&self, id: CommId) -> Result<Parent> {
        self.with_comm(id, |comm| Parent {
            rank: comm.rank,
            group: comm.group.clone(),
            remote: comm.remote.clone(),
            handler: comm.handler.clone(),
            session: comm.session,
        })
    }

    /// The same, for a call that takes no intercommunicator.
    pub(super) fn intra_parent(&self, id: CommId) -> Result<Parent> {
        let parent = self.parent(id)?;
        if parent.remote.is_some() {
            let cause = "the call does not take an intercommunicator; merge it first";
            return Err(Error::new(ErrorClass::Comm, cause));
        }
        Ok(parent)
    }

    /// The next tree of all of a communicator's ranks.
    pub(crate) fn tree_of(&self, id: CommId) -> Result<CreationTree> {
        self.shared.with(|engine| {
            let (hold, me) = (engine.objects.comms.hold(id)?, engine.objects.comms.me);
            let comm = engine.objects.comms.get(id)?;
            comm.creations = comm.creations.wrapping_add(1);
            let key = CreationKey::new(KeyKind::Whole, &[comm.context.0, comm.creations]);
            let tree = CreationTree::new(
                key,
                (&engine.worker.names(), me),
                &comm.group,
                comm.remote.as_ref(),
            );
            Ok(tree.with_parent(hold, comm.context))
        })
    }

    pub(super) fn agree(
        &self,
        tree: CreationTree,
        target: Option<CommSpec>,
    ) -> Result<Option<CommId>> {
        self.shared.start_and_wait(
            |_| MAKING,
            |engine| engine.start_agreement(tree, target),
            |engine, &(id, ticket)| {
                let outcome = engine.objects.creations.take(ticket)?;
                id.filter(|_| outcome.is_err()).inspect(|&id| engine.withdraw(id, None));
                Some(outcome.map(|()| id))
            },
        )
    }

    /// The same for a rank that is in the new communicator.
    pub(super) fn agree_on(&self, tree: CreationTree, spec: CommSpec) -> Result<CommId> {
        Ok(self.agree(tree, Some(spec))?.expect("a spec is installed"))
    }

    pub(super) fn write(&self, to: Rank, key: &CreationKey, body: &[u32]) -> Result<()> {
        self.shared.with(|engine| messages::send(&mut engine.worker, to, key, body))
    }

    /// Waits for a message from one rank or from any, for as long as a tree's creation can go on.
    pub(super) fn read(
        &self,
        from: Option<Rank>,
        tree: &CreationTree,
        key: &CreationKey,
    ) -> Result<(Rank, Vec<u32>)> {
        self.shared.wait(
            || MAKING,
            |engine| {
                engine.advance_creations();
                engine.objects.creations.inbox.take(key, from).map(Ok).or_else(|| {
                    let link = from.map_or(Ok(()), |peer| engine.worker.check_link(peer));
                    link.and_then(|()| tree.check(&engine.objects.comms, &engine.worker))
                        .err()
                        .map(Err)
                })
            },
        )
    }

    /// Joins all ranks' words in order, and gives them to each.
    pub(crate) fn gather_broadcast(
        &self,
        tree @ CreationTree { key, above, below, .. }: &CreationTree,
        mut words: Vec<u32>,
    ) -> Result<Vec<u32>> {
        for &child in below {
            words.extend(self.read(Some(child), tree, key)?.1);
        }
        let result = match *above {
            Some(parent) => {
                self.write(parent, key, &words)?;
                self.read(Some(parent), tree, key)?.1
            }
            None => words,
        };
        below.iter().rev().try_for_each(|&child| self.write(child, key, &result))?;
        Ok(result)
    }
}
