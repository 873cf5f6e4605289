//! The synchronisation of windows. Active-target epochs add messages to what `osc` does:
//!
//! ```text
//! target: post  -- POSTED -->  origin: start returns
//! target: wait returns  <-- COMPLETED --  origin: complete, after its operations are over
//! ```

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use ironrail_osc::{Lock, Window};

use super::window::{WindowCollective, relayed};
use crate::engine::Engine;
use crate::{
    Address, Buffer, CommId, Completion, Error, ErrorClass, Group, Mode, PROC_NULL, Result,
    Runtime, Status,
};

const POSTED: i32 = 0;
const COMPLETED: i32 = 1;

impl Runtime {
    /// Completes all ranks' operations, and opens an epoch if it `goes_on`.
    pub fn fence(&self, window: Window, goes_on: bool) -> Result<()> {
        let comm = self.with_window(window, |entry| entry.comm)?;
        Ok(window.fence(&*self.shared, goes_on, || self.agree_to(comm, WindowCollective::Fence))?)
    }

    /// A window's communicator, and the ranks in it of a group's members.
    fn partners(&self, window: Window, group: &Group) -> Result<(CommId, Vec<u32>)> {
        let all = self.window_group(window)?;
        let ranks: Option<_> = group.members().map(|member| all.rank_of(member)).collect();
        let ranks = ranks.ok_or_else(|| {
            Error::new(ErrorClass::Group, "the group has a rank that the window does not")
        })?;
        Ok((self.with_window(window, |entry| entry.comm)?, ranks))
    }

    fn signal(&self, comm: CommId, ranks: &[u32], tag: i32) -> Result<()> {
        ranks.iter().try_for_each(|&rank| {
            // SAFETY: the buffer is empty.
            let mut request = unsafe {
                self.isend(Address { comm, rank: rank as i32, tag }, Buffer::EMPTY, Mode::Standard)
            }?;
            self.free_request(&mut request, Box::new(()))
        })
    }

    /// Exposes this rank's memory to a group. With `is_known`, they do not wait to be told.
    pub fn post(&self, window: Window, origins: &Group, is_known: bool) -> Result<()> {
        let (comm, ranks) = self.partners(window, origins)?;
        window.post(&*self.shared)?;
        // SAFETY: the buffer is empty.
        let listen = |&rank: &u32| unsafe {
            self.irecv(Address { comm, rank: rank as i32, tag: COMPLETED }, Buffer::EMPTY)
        };
        let completions = ranks.iter().map(listen).collect::<Result<_>>()?;
        self.with_window(window, |entry| entry.completions = Some(completions))?;
        if is_known { Ok(()) } else { self.signal(comm, &ranks, POSTED) }
    }

    /// Opens an epoch to a group, and waits for their posts unless that `is_known`.
    pub fn start_epoch(&self, window: Window, targets: &Group, is_known: bool) -> Result<()> {
        let (comm, ranks) = self.partners(window, targets)?;
        window.start(&*self.shared, &ranks)?;
        let posted = ranks.iter().filter(|_| !is_known).try_for_each(|&rank| {
            let from = Address { comm, rank: rank as i32, tag: POSTED };
            // SAFETY: the buffer is empty.
            self.check(unsafe { self.recv(from, Buffer::EMPTY) }?).map(drop)
        });
        posted.inspect_err(|_| _ = window.complete(&*self.shared, |_| Ok(())))
    }

    /// Ends the epoch that [`start_epoch`](Self::start_epoch) opened.
    pub fn complete_epoch(&self, window: Window) -> Result<()> {
        let comm = self.with_window(window, |entry| entry.comm)?;
        Ok(window.complete(&*self.shared, |ranks| {
            self.signal(comm, ranks, COMPLETED).map_err(relayed)
        })?)
    }

    /// Ends the exposure if every origin has completed, and says whether that is so.
    pub fn end_post(&self, window: Window, how: Completion) -> Result<bool> {
        let taken = self.with_window(window, |entry| entry.completions.take())?;
        let mut completions = taken.ok_or_else(|| {
            Error::new(ErrorClass::RmaSync, "wait and test need an epoch begun with post")
        })?;
        let mut failed = None;
        let note = |_, status: Status| failed = failed.take().or(status.check().err());
        if self.complete_all(how, &mut completions, note)? {
            window.end_post(&*self.shared)?;
            return failed.map_or(Ok(true), |error| Err(self.explain(error)));
        }
        self.with_window(window, |entry| entry.completions = Some(completions)).map(|()| false)
    }

    /// A program may spin on the call that this ends. Its peers may need the CPU, or need us to
    /// serve them, which the background thread leaves to a rank that keeps calling.
    fn give_way(&self, outcome: Result<(), ironrail_osc::Error>) -> Result<()> {
        self.shared.test(|_| None::<()>);
        Ok(outcome?)
    }

    /// The rank of a lock or a flush, or `None` for [`PROC_NULL`].
    fn real_target(&self, window: Window, rank: i32) -> Result<Option<u32>> {
        if rank == PROC_NULL { self.with_window(window, |_| None) } else { Ok(Some(rank as u32)) }
    }

    /// Opens an epoch to one rank. Without `is_taken`, no other lock may conflict.
    pub fn lock(&self, window: Window, rank: i32, lock: Lock, is_taken: bool) -> Result<()> {
        let try_shared =
            |engine: &mut Engine| engine.worker.osc().0.try_lock_shared(window, rank as u32);
        if lock == Lock::Shared && is_taken && self.shared.if_biased(try_shared) == Some(true) {
            return Ok(());
        }
        self.real_target(window, rank)?
            .map_or(Ok(()), |rank| Ok(window.lock(&*self.shared, rank, lock, is_taken)?))
    }

    /// Ends the epoch to one rank.
    pub fn unlock(&self, window: Window, rank: i32) -> Result<()> {
        let try_shared = |engine: &mut Engine| {
            let (osc, endpoints) = engine.worker.osc();
            osc.try_unlock_shared(endpoints, window, rank as u32)
        };
        if self.shared.if_biased(try_shared) == Some(true) {
            return self.give_way(Ok(()));
        }
        self.real_target(window, rank)?
            .map_or(Ok(()), |rank| self.give_way(window.unlock(&*self.shared, rank)))
    }

    /// Opens an epoch to all ranks.
    pub fn lock_all(&self, window: Window, is_taken: bool) -> Result<()> {
        Ok(window.lock_all(&*self.shared, is_taken)?)
    }

    /// Ends the epoch to all ranks.
    pub fn unlock_all(&self, window: Window) -> Result<()> {
        self.give_way(window.unlock_all(&*self.shared))
    }

    /// Does a flush of one rank, if that takes only a memory fence. Otherwise it returns false.
    #[inline(always)]
    pub fn try_flush(&self, window: Window, rank: i32) -> bool {
        !self.shared.is_crowded()
            && self.shared.if_biased(|engine| engine.worker.osc().0.try_flush(window, rank as u32))
                == Some(true)
    }

    /// Completes the operations to one rank or to all: at both ends or, if `is_local`, only here.
    pub fn flush(&self, window: Window, rank: Option<i32>, is_local: bool) -> Result<()> {
        if rank == Some(PROC_NULL) {
            return self.with_window(window, |_| ());
        }
        let (driver, rank) = (&*self.shared, rank.map(|rank| rank as u32));
        self.give_way(if is_local {
            window.flush_local(driver, rank)
        } else {
            window.flush(driver, rank)
        })
    }

    /// Orders this rank's loads and stores against others' operations.
    pub fn sync(&self, window: Window) -> Result<()> {
        self.with_window(window, |_| fence(SeqCst))?;
        self.give_way(Ok(()))
    }
}
