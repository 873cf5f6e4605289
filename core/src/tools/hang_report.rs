//! What a rank is waiting for, in words.

use ironrail_coll::Operation;
use ironrail_pml::{Unmatched, Waiting};
use ironrail_rte::Rank;

use crate::Address;
use crate::communicators::communicator::Comm;
use crate::engine::Engine;
use crate::engine::blocking_call::{Awaited, BlockingCall};

/// Lines of each kind that a rank gives.
const SHOWN: usize = 8;

#[inline(always)]
pub(crate) fn name_of(operation: Operation) -> &'static str {
    match operation {
        Operation::Barrier => "MPI_Barrier",
        Operation::Broadcast => "MPI_Bcast",
        Operation::Gather => "MPI_Gather",
        Operation::Gatherv => "MPI_Gatherv",
        Operation::Scatter => "MPI_Scatter",
        Operation::Scatterv => "MPI_Scatterv",
        Operation::Allgather | Operation::Allgatherv => "MPI_Allgather(v)",
        Operation::Alltoall | Operation::Alltoallv => "MPI_Alltoall(v, w)",
        Operation::Reduce => "MPI_Reduce",
        Operation::Allreduce => "MPI_Allreduce",
        Operation::ReduceScatter => "MPI_Reduce_scatter",
        Operation::ReduceScatterBlock => "MPI_Reduce_scatter_block",
        Operation::Scan => "MPI_Scan",
        Operation::Exscan => "MPI_Exscan",
        _ => "a neighbour collective",
    }
}

impl Comm {
    fn title(&self) -> String {
        match &self.name[..] {
            [] => format!("an unnamed communicator of {} ranks", self.size),
            name => String::from_utf8_lossy(name).into_owned(),
        }
    }
}

fn tag_text(tag: Option<u32>) -> String {
    tag.map_or("any tag".into(), |tag| format!("tag {tag}"))
}

impl Engine {
    fn rank_text(&self, rank: Option<Rank>) -> String {
        rank.map_or("any rank".into(), |rank| self.worker.names().describe(rank))
    }

    fn peer_of(&self, item: &Unmatched) -> Option<Rank> {
        match item.kind {
            Waiting::Send(rank) | Waiting::Message(rank) => Some(rank),
            Waiting::Receive(source) => {
                self.objects.comms.with_context(item.context)?.source(item.context, source?)
            }
        }
    }

    /// `None` for the library's own traffic.
    fn describe(&self, item: &Unmatched) -> Option<String> {
        let comm = self
            .objects
            .comms
            .with_context(item.context)
            .filter(|comm| comm.context.user() == item.context)?;
        let (peer, tag, len) =
            (self.rank_text(self.peer_of(item)), tag_text(item.tag.map(|tag| tag.0)), item.len);
        let what = match item.kind {
            Waiting::Send(_) => format!("a send of {len} bytes to"),
            Waiting::Receive(_) => "a receive from".into(),
            Waiting::Message(_) => format!("a message of {len} bytes from"),
        };
        Some(format!("{what} {peer} with {tag} on {}", comm.title()))
    }

    /// The details of a call, and the ranks without which it cannot end.
    fn explain(&mut self, awaited: Awaited, backlog: &[Unmatched]) -> (String, Vec<Rank>) {
        let started = || backlog.iter().filter(|item| !matches!(item.kind, Waiting::Message(_)));
        match awaited {
            Awaited::Request(request) | Awaited::Receive(request) => {
                let operation = self.operation(request).unwrap_or(request);
                let found =
                    operation.as_message().and_then(|id| started().find(|item| item.is(id)));
                let context =
                    operation.as_collective().and_then(|run| self.worker.collectives.context(&run));
                match (found, context.and_then(|context| self.objects.comms.with_context(context)))
                {
                    (Some(item), _) => (
                        self.describe(item).map_or(String::new(), |text| format!(" for {text}")),
                        Vec::from_iter(self.peer_of(item)),
                    ),
                    (_, Some(comm)) => (
                        format!(" for a collective on {}", comm.title()),
                        self.absent_from(comm, backlog),
                    ),
                    _ => (String::new(), Vec::new()),
                }
            }
            Awaited::Requests => {
                (String::new(), started().filter_map(|item| self.peer_of(item)).collect())
            }
            Awaited::Probe(Address { comm, rank, tag }) => self
                .objects
                .comms
                .find(comm)
                .map(|comm| {
                    let peer = u32::try_from(rank)
                        .ok()
                        .and_then(|rank| comm.source(comm.context.user(), rank));
                    let (from, tag) = (self.rank_text(peer), tag_text(tag.try_into().ok()));
                    (
                        format!(" for a message from {from} with {tag} on {}", comm.title()),
                        Vec::from_iter(peer),
                    )
                })
                .unwrap_or_default(),
            Awaited::Collective(comm) => self
                .objects
                .comms
                .find(comm)
                .map(|comm| (format!(" on {}", comm.title()), self.absent_from(comm, backlog)))
                .unwrap_or_default(),
            Awaited::Unknown => (String::new(), Vec::new()),
        }
    }

    /// The ranks that a communicator's collectives are waiting for.
    fn absent_from(&self, comm: &Comm, backlog: &[Unmatched]) -> Vec<Rank> {
        let is_ours = |item: &&Unmatched| {
            item.context == comm.context.collective() && !matches!(item.kind, Waiting::Message(_))
        };
        backlog
            .iter()
            .filter(is_ours)
            .filter_map(|item| self.peer_of(item))
            .chain(comm.team.late_ranks())
            .collect()
    }

    /// Lines about this rank, whose peers are numbered as in the job, and the ranks that it waits for.
    pub(crate) fn diagnose(&mut self, blocking_calls: &[BlockingCall]) -> (Vec<String>, Vec<Rank>) {
        let backlog: Vec<_> = self.worker.pml.backlog().collect();
        let (mut lines, mut all_awaited) = (Vec::new(), Vec::new());
        for &BlockingCall(call, awaited) in blocking_calls.iter().take(SHOWN) {
            let (details, ranks) = self.explain(awaited, &backlog);
            lines.push(if self.finalizing {
                "waits in MPI_Finalize".into()
            } else {
                format!("waits in {call}{details}")
            });
            all_awaited.extend(ranks);
        }
        if blocking_calls.is_empty() {
            lines.push("is not waiting in MPI".into());
        }
        lines
            .extend(self.worker.pml.spent_budgets().iter().map(|sentence| format!("  {sentence}")));
        for (heading, is_message) in [("unmatched", false), ("not received", true)] {
            let items = backlog
                .iter()
                .filter(|item| matches!(item.kind, Waiting::Message(_)) == is_message);
            let mut texts = items.filter_map(|item| self.describe(item));
            lines.extend(texts.by_ref().take(SHOWN).map(|text| format!("  {heading}: {text}")));
            lines.extend(
                Some(texts.count())
                    .filter(|&more| more > 0)
                    .map(|more| format!("  {heading}: {more} more")),
            );
        }
        let names = self.worker.names();
        all_awaited.retain(|&rank| names.table.is_of_own_job(rank));
        all_awaited.sort_unstable();
        all_awaited.dedup();
        (lines, all_awaited)
    }
}
