//! The sending side of a link: first the peer's shared queue, then a ring of our own.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use ironrail_datatype::copy_small;
use ironrail_rte::Rank;
use rustix::fs::OFlags;

use super::address::Address;
use super::cma::{self, CmaCopy};
use super::config::Config;
use super::control::{Control, RingOpened};
use super::distance::Distance;
use super::permits::Permit;
use super::ring::{FrameInfo, Producer, Ring};
use super::segment::{Header, Segment};
use crate::descriptors::Import;
use crate::signals::without_sigpipe;
use crate::{Busy, Kind};

pub(crate) struct Peer {
    ring: Option<Producer>,
    shared: Ring,
    /// Declared after the queues, so that it is unmapped after them.
    segment: Segment,
    ring_setup: RingSetup,
    distance: Distance,
    /// `None` until the peer's files have come.
    doorbell: Option<Doorbell>,
    address: Address,
    pub(super) rank: Rank,
    /// Whether cross-memory attach works from here to there.
    pub(super) can_use_cma: bool,
    /// The place of our permit in the peer's segment, once that is mapped.
    permit: Option<usize>,
    has_reported_revocation: bool,
    /// This rank and its process id, as the permit records them.
    own_rank: Rank,
    own_pid: u32,
}

struct Doorbell {
    pipe: File,
    /// Whether it is open for reading too, so that no SIGPIPE comes when the peer has ended.
    keeps_pipe_open: bool,
}

/// How far the link has come from the shared queue to a ring of its own.
enum RingSetup {
    /// The peer's files have not come, so nothing can be sent. The number is the count that
    /// `Counting` starts from.
    Attaching(Box<Import<2>>, u32),
    /// This many more frames go through the shared queue first.
    Counting(u32),
    /// Reserving a ring takes the segment's file, which is not kept open for each peer.
    Importing(Box<Import<2>>),
    /// A ring is ours, but the peer has not been told.
    Taken(u32),
    /// We have our ring, or will never get one.
    Finished,
}

impl Peer {
    /// Sends are `Busy` until [`attach`](Self::attach) has returned true.
    pub(super) fn new(
        own_rank: Rank,
        rank: Rank,
        address: Address,
        config: &Config,
    ) -> io::Result<Self> {
        let segment = Segment::placeholder(address.geometry)?;
        Ok(Self {
            ring: None,
            // SAFETY: queue 0 is only ever pushed to as a shared queue, and the segment outlives it.
            shared: unsafe { segment.queue(0) },
            segment,
            ring_setup: RingSetup::Attaching(
                Box::new(Import::new(address.files)),
                config.ring_threshold,
            ),
            distance: Distance::new(config.near_latency),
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
    pub(super) fn attach(&mut self) -> io::Result<bool> {
        let RingSetup::Attaching(import, threshold) = &mut self.ring_setup else { return Ok(true) };
        let Some([segment, pipe]) = import.poll()? else { return Ok(false) };
        self.segment.map(&segment)?;
        if self.segment.header().secret.load(Relaxed) != self.address.secret {
            return Err(io::Error::other("its process has ended"));
        }
        let keeps_pipe_open = rustix::fs::fcntl_getfl(&pipe)?.contains(OFlags::RDWR);
        self.doorbell = Some(Doorbell { pipe, keeps_pipe_open });
        self.ring_setup = RingSetup::Counting(*threshold);
        self.permit = Permit::find(&self.header().permits, self.own_rank.0);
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
        self.ring_setup = RingSetup::Finished;
    }

    /// Runs `copy`, which may touch the peer's memory, unless the peer has disconnected this rank.
    pub(super) fn with_permit<T>(&self, copy: impl FnOnce() -> T) -> Option<T> {
        self.header().permits[self.permit?].while_held(self.own_pid, copy)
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
        self.permit.is_some_and(|place| self.header().permits[place].is_revoked())
            && !std::mem::replace(&mut self.has_reported_revocation, true)
    }

    pub(super) fn pid(&self) -> i32 {
        self.address.files.pid()
    }

    pub(super) fn header(&self) -> &Header {
        self.segment.header()
    }

    pub(super) fn max_payload(&self) -> usize {
        self.shared.max_payload()
    }

    /// Whether the peer shares a cache with us. Asked before each long fragment.
    #[inline(never)]
    pub(super) fn is_near(&mut self, len: usize) -> bool {
        self.ring.as_mut().is_some_and(|ring| self.distance.is_near(len, || ring.reload_consumed()))
    }

    #[inline(always)]
    pub(super) fn send(
        &mut self,
        info: FrameInfo,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<(), Busy> {
        let sent = match &mut self.ring {
            Some(ring) => ring.push(info, header, len, fill),
            None => self.send_shared(info, header, len, fill),
        };
        if !sent {
            return Err(Busy);
        }
        self.wake();
        Ok(())
    }

    /// A frame from this peer is often answered. Taking the answer's slot from the peer's cache lasts
    /// longer than all the code in between, so it starts now.
    #[inline(always)]
    pub(super) fn expect_reply(&mut self) {
        if let Some(ring) = &mut self.ring {
            ring.prefetch_next();
        }
    }

    pub(super) fn has_ring(&self) -> bool {
        self.ring.is_some()
    }

    /// # Safety
    /// The peer has a ring.
    #[inline(always)]
    pub(crate) unsafe fn send_short(&mut self, kind: Kind, header: &[u8], payload: &[u8]) -> bool {
        // SAFETY: the caller's promise.
        let ring = unsafe { self.ring.as_mut().unwrap_unchecked() };
        let sent = ring.push_short(
            kind.0,
            header,
            payload.len(),
            #[inline(always)]
            |space| copy_small(space, payload),
        );
        if sent {
            self.wake();
        }
        sent
    }

    #[inline(never)]
    fn send_shared(
        &mut self,
        info: FrameInfo,
        header: &[u8],
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let sent = self.doorbell.is_some() && self.shared.push_shared(info, header, len, fill);
        if sent {
            self.advance_ring_setup(info.source());
        }
        sent
    }

    fn advance_ring_setup(&mut self, source: u32) {
        if let RingSetup::Counting(left) = self.ring_setup {
            self.ring_setup = match left {
                2.. => RingSetup::Counting(left - 1),
                _ if self.segment.has_ring_left() => {
                    RingSetup::Importing(Box::new(Import::new(self.address.files)))
                }
                _ => RingSetup::Finished,
            };
        }
        if let RingSetup::Importing(import) = &mut self.ring_setup
            && let Some(files) = import.poll().transpose()
        {
            let taken = files.ok().and_then(|[file, _]| self.segment.take_ring(&file));
            self.ring_setup = taken.map_or(RingSetup::Finished, RingSetup::Taken);
        }
        if let RingSetup::Taken(queue) = self.ring_setup {
            // The notice follows all our frames in the shared queue, which keeps them in order.
            let info = FrameInfo::new(source, RingOpened::KIND, true);
            if self.shared.push_shared(info, bytemuck::bytes_of(&RingOpened { queue }), 0, |_| ()) {
                // SAFETY: `take_ring` gave the queue to us alone, and the segment outlives it.
                self.ring = Some(Producer::new(unsafe { self.segment.queue(queue) }, source));
                self.ring_setup = RingSetup::Finished;
            }
        }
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
