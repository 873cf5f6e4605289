//! The link to one peer: its segment, its doorbell, and the right to copy to and from its memory.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use ironrail_rte::Rank;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::OFlags;

use super::address::Address;
use super::cells::Pool;
use super::cma::{self, CmaCopy};
use super::config::Config;
use super::distance::Distance;
use super::permits::Permit;
use super::ring::Producer;
use super::segment::{Header, Segment};
use super::send::Sending;
use super::shared_queue::SharedQueue;
use crate::descriptors::Import;
use crate::signals::without_sigpipe;
use crate::{Busy, Endpoint};

pub(crate) struct Peer {
    /// Once it is `Some` it stays so, since a shortcut may lead to it.
    pub(super) ring: Option<Producer>,
    pub(super) sending: Sending,
    pub(super) shared: SharedQueue,
    pub(super) pool: Pool,
    /// Declared after the queues, so that it is unmapped after them.
    pub(super) segment: Segment,
    /// Until the peer's files have come.
    import: Option<Box<Import<2>>>,
    /// From then on.
    doorbell: Option<Doorbell>,
    pub(super) address: Address,
    pub(super) rank: Rank,
    pub(super) endpoint: Endpoint,
    /// False while the link serves only to wake the peer, which may have ended.
    pub(super) is_needed: bool,
    /// Whether cross-memory attach works from here to there.
    pub(super) can_use_cma: bool,
    /// The place of our permit and of our address in the peer's segment, once that is mapped.
    pub(super) permit: Option<usize>,
    has_reported_revocation: bool,
    /// The peer's number for this rank, and this rank's process id, as the permit records them.
    pub(super) own_rank: Rank,
    pub(super) own_pid: u32,
}

struct Doorbell {
    pipe: File,
    /// Whether it is open for reading too, so that no SIGPIPE comes when the peer has ended.
    keeps_pipe_open: bool,
}

impl Peer {
    /// Sends are `Busy` until [`attach`](Self::attach) has returned true.
    pub(super) fn new(
        own_rank: Rank,
        (rank, endpoint): (Rank, Endpoint),
        address: Address,
        config: &Config,
    ) -> io::Result<Self> {
        let segment = Segment::placeholder(address.geometry)?;
        // SAFETY: the segment outlives both.
        let (shared, free) = unsafe { (segment.shared_queue(), segment.free_list()) };
        Ok(Self {
            ring: None,
            sending: Sending::new(free, Distance::new(config.near_latency), config.streaming_min),
            shared,
            pool: segment.pool(),
            segment,
            import: Some(Box::new(Import::new(address.files))),
            endpoint,
            is_needed: false,
            doorbell: None,
            address,
            rank,
            can_use_cma: config.cross_memory_attach
                && address.secret_address != 0
                && cma::probe(address.files.pid(), address.secret_address, address.secret),
            permit: None,
            has_reported_revocation: false,
            own_rank,
            own_pid: std::process::id(),
        })
    }

    /// Maps the peer's segment if its file has come. Returns whether it is mapped.
    pub(super) fn attach(&mut self, own: &Address) -> io::Result<bool> {
        let Some(import) = &mut self.import else { return Ok(true) };
        let Some([segment, pipe]) = import.poll()? else { return Ok(false) };
        self.segment.map(&segment)?;
        if self.segment.header().secret.load(Relaxed) != self.address.secret {
            return Err(io::Error::other("its process has ended"));
        }
        let keeps_pipe_open = rustix::fs::fcntl_getfl(&pipe)?.contains(OFlags::RDWR);
        self.doorbell = Some(Doorbell { pipe, keeps_pipe_open });
        self.import = None;
        let place = Permit::find(&self.header().permits, self.own_rank.0);
        let own = Address { rank: self.own_rank.0, ..*own };
        self.permit = place.filter(|&place| self.segment.set_sender(&segment, place, &own));
        self.can_use_cma &= self.permit.is_some();
        Ok(true)
    }

    /// Fails before the peer's segment is mapped, and after the link is closed.
    pub(super) fn check_attached(&self) -> Result<(), Busy> {
        self.doorbell.as_ref().map(drop).ok_or(Busy)
    }

    /// Wakes the peer, so that it finds the link closed, and lets go of its segment and its doorbell.
    /// The queues stay, since a shortcut may point to one, but lead to private memory.
    pub(super) fn close(&mut self) {
        self.ring_doorbell();
        self.segment.unmap_file();
        (self.doorbell, self.permit, self.can_use_cma) = (None, None, false);
        self.import = None;
        self.ring.iter_mut().for_each(Producer::close);
    }

    /// Runs `copy`, which may touch the peer's memory, unless the peer has disconnected this rank.
    pub(super) fn with_permit<T>(&self, copy: impl FnOnce() -> T) -> Option<T> {
        self.header().permits[self.permit?].while_held((self.own_rank.0, self.own_pid), copy)
    }

    /// Copies by cross-memory attach. Fails with `ECONNRESET` if the peer has disconnected this rank.
    ///
    /// # Safety
    /// As for [`CmaCopy::copy`].
    pub(super) unsafe fn copy(&self, span: CmaCopy) -> io::Result<()> {
        // SAFETY: the caller's promise is passed on.
        let copied = self.with_permit(|| unsafe { span.copy() });
        copied.unwrap_or_else(|| Err(io::Error::from_raw_os_error(libc::ECONNRESET)))
    }

    /// Returns true the first time that the peer is seen to have disconnected this rank.
    pub(super) fn is_newly_revoked(&mut self) -> bool {
        self.is_revoked() && !std::mem::replace(&mut self.has_reported_revocation, true)
    }

    pub(super) fn is_revoked(&self) -> bool {
        self.permit.is_some_and(|place| self.header().permits[place].is_revoked(self.own_rank.0))
    }

    /// Whether the peer's process has ended. It takes system calls.
    pub(super) fn has_ended(&self) -> bool {
        match &self.doorbell {
            None => false,
            // It was opened through `/proc`, so the process id means the same here.
            Some(Doorbell { keeps_pipe_open: true, .. }) => cma::has_ended(self.pid() as u32),
            Some(Doorbell { pipe, .. }) => {
                let watched = &mut [PollFd::new(pipe, PollFlags::empty())];
                rustix::event::poll(watched, Some(&Timespec::default())) == Ok(1)
            }
        }
    }

    /// If a send has been refused, has the peer ring our doorbell when it makes room.
    pub(super) fn ask_for_room(&mut self) {
        if let Some(place) = self.permit.filter(|_| std::mem::take(&mut self.sending.is_blocked)) {
            self.header().blocked.add(place);
        }
    }

    pub(super) fn pid(&self) -> i32 {
        self.address.files.pid()
    }

    #[inline(always)]
    pub(super) fn header(&self) -> &Header {
        self.segment.header()
    }

    pub(super) fn max_payload(&self) -> usize {
        self.pool.cell_size
    }

    /// Rings the doorbell if the peer asked for it. There is no fence after the frame's store, so
    /// this can miss a peer that is just falling asleep; that is why its first sleep is short.
    #[inline(always)]
    pub(super) fn wake(&self) {
        compiler_fence(SeqCst);
        if self.header().asleep.0.load(Relaxed) != 0 {
            self.wake_sleeper();
        }
    }

    #[cold]
    fn wake_sleeper(&self) {
        if self.header().asleep.0.swap(0, SeqCst) != 0 {
            self.ring_doorbell();
        }
    }

    pub(super) fn ring_doorbell(&self) {
        let Some(Doorbell { pipe, keeps_pipe_open }) = &self.doorbell else { return };
        let ring = || rustix::io::write(pipe, &[0]);
        // A full pipe is readable already.
        let _ = if *keeps_pipe_open { ring() } else { without_sigpipe(ring, 1) };
    }
}
