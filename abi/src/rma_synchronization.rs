//! The calls that open and close epochs on windows: fences, locks, flushes and post-start-complete-wait.

use std::ffi::c_int;

use ironrail_core::{Completion, Lock};

use crate::arguments::Out;
use crate::call_error::CallError;
use crate::constants::*;
use crate::handles::{Group, Win};
use crate::ranks::rank_in;
use crate::runtime::{running, runtime};

/// Whether the assertions, which must all be among `allowed` and `wanted`, include `wanted`.
fn has_assertion(assertions: c_int, wanted: c_int, allowed: c_int) -> Result<bool, CallError> {
    match assertions & !(allowed | wanted) {
        0 => Ok(assertions & wanted != 0),
        others => Err(CallError::new(
            MPI_ERR_ASSERT,
            format_args!("the call does not take the assertion {others:#x}"),
        )),
    }
}

#[inline(always)]
fn try_fast_flush(rank: c_int, win: Win) -> bool {
    running().is_some_and(|runtime| runtime.try_flush(win.id(), rank))
}

functions! {
    fn Win_fence(assertions: c_int, win: Win) on win {
        let is_last = has_assertion(assertions, MPI_MODE_NOSUCCEED, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE)?;
        Ok(runtime()?.fence(win.id(), !is_last)?)
    }
    fn Win_post(group: Group, assertions: c_int, win: Win) on win {
        let is_known = has_assertion(assertions, MPI_MODE_NOCHECK, MPI_MODE_NOSTORE | MPI_MODE_NOPUT)?;
        Ok(runtime()?.post(win.id(), &group.resolve()?, is_known)?)
    }
    fn Win_start(group: Group, assertions: c_int, win: Win) on win {
        Ok(runtime()?.start_epoch(win.id(), &group.resolve()?, has_assertion(assertions, MPI_MODE_NOCHECK, 0)?)?)
    }
    fn Win_complete(win: Win) on win {
        Ok(runtime()?.complete_epoch(win.id())?)
    }
    fn Win_wait(win: Win) on win {
        Ok(runtime()?.end_post(win.id(), Completion::Wait).map(drop)?)
    }
    fn Win_test(win: Win, flag: Out<c_int>) on win {
        flag.fill(|| runtime()?.end_post(win.id(), Completion::Test).map(c_int::from))
    }
    fn Win_lock(lock_type: c_int, rank: c_int, assertions: c_int, win: Win) on win {
        let lock = match lock_type {
            MPI_LOCK_EXCLUSIVE => Lock::Exclusive,
            MPI_LOCK_SHARED => Lock::Shared,
            _ => return Err(CallError::new(MPI_ERR_LOCKTYPE, "the lock type is neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED")),
        };
        Ok(runtime()?.lock(win.id(), rank_in(rank), lock, !has_assertion(assertions, MPI_MODE_NOCHECK, 0)?)?)
    }
    fn Win_unlock(rank: c_int, win: Win) on win {
        Ok(runtime()?.unlock(win.id(), rank_in(rank))?)
    }
    fn Win_lock_all(assertions: c_int, win: Win) on win {
        Ok(runtime()?.lock_all(win.id(), !has_assertion(assertions, MPI_MODE_NOCHECK, 0)?)?)
    }
    fn Win_unlock_all(win: Win) on win {
        Ok(runtime()?.unlock_all(win.id())?)
    }
    fn Win_flush(rank: c_int, win: Win) on win first { try_fast_flush(rank, win) } {
        Ok(runtime()?.flush(win.id(), Some(rank_in(rank)), false)?)
    }
    fn Win_flush_local(rank: c_int, win: Win) on win first { try_fast_flush(rank, win) } {
        Ok(runtime()?.flush(win.id(), Some(rank_in(rank)), true)?)
    }
    fn Win_flush_all(win: Win) on win {
        Ok(runtime()?.flush(win.id(), None, false)?)
    }
    fn Win_flush_local_all(win: Win) on win {
        Ok(runtime()?.flush(win.id(), None, true)?)
    }
    fn Win_sync(win: Win) on win {
        Ok(runtime()?.sync(win.id())?)
    }
}
