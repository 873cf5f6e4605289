//! The vocabulary of put, get and atomics.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Btl, Busy, Endpoint};

bitflags::bitflags! {
    /// What may be done to registered memory. This side may always read it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Access: u8 {
        /// It receives this side's gets.
        const LOCAL_WRITE = 1;
        /// Peers get from it.
        const REMOTE_READ = 2;
        /// Peers put into it.
        const REMOTE_WRITE = 4;
        /// Peers update its words.
        const REMOTE_ATOMIC = 8;
    }
}

impl Access {
    pub(crate) fn writes(self) -> bool {
        self.intersects(!Self::REMOTE_READ)
    }
}

/// What a peer must show to reach registered memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key(pub u64);

/// Registered memory. The default value suits a module that needs no registration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registration {
    /// The module's own name for it.
    pub handle: u64,
    /// The key to give to peers.
    pub key: Key,
}

/// This side's bytes in a put or get.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    /// The first byte.
    pub base: *mut u8,
    /// The length, which has no limit.
    pub len: usize,
    /// A registration that covers the bytes.
    pub registration: Registration,
}

/// A place in a peer's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remote {
    /// The address, as the peer sees it.
    pub address: u64,
    /// The key of the peer's registration.
    pub key: Key,
}

/// The caller's name for an operation, handed back when it completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token(pub u64);

/// How far an operation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// A put's source may be reused. A module may skip this stage.
    Local,
    /// A put or get is over at both ends: a frame sent on the link now arrives after the data.
    Remote,
    /// An atomic is over, and the word held this value before it.
    Fetched(u64),
}

/// An update of one 64-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Atomic {
    /// Adds, wrapping around.
    FetchAdd(u64),
    /// Stores `new` if the word equals `expected`.
    CompareSwap {
        /// The value to look for.
        expected: u64,
        /// The value to store.
        new: u64,
    },
}

/// A put, get or atomic, as a value.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// See [`Btl::put`].
    Put(Local, Remote),
    /// See [`Btl::get`].
    Get(Local, Remote),
    /// See [`Btl::atomic`].
    Atomic(Remote, Atomic),
}

// SAFETY: it holds only addresses, and the functions that follow them are unsafe.
unsafe impl Send for Operation {}

impl Operation {
    /// Starts it on a module.
    ///
    /// # Safety
    /// As for the function of [`Btl`] that it stands for.
    #[inline]
    pub unsafe fn start(
        self,
        module: &mut dyn Btl,
        to: Endpoint,
        token: Token,
    ) -> Result<(), Busy> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match self {
                Self::Put(local, remote) => module.put(to, local, remote, token),
                Self::Get(local, remote) => module.get(to, local, remote, token),
                Self::Atomic(remote, atomic) => module.atomic(to, remote, atomic, token),
            }
        }
    }
}

impl Atomic {
    /// Carries the update out with the CPU, and returns the old value.
    ///
    /// # Safety
    /// `address` is that of an aligned, writable word of this process.
    pub unsafe fn apply(self, address: u64) -> u64 {
        // SAFETY: the caller vouches for the word.
        let word = unsafe { AtomicU64::from_ptr(address as *mut u64) };
        match self {
            Self::FetchAdd(operand) => word.fetch_add(operand, Ordering::AcqRel),
            Self::CompareSwap { expected, new } => word
                .compare_exchange(expected, new, Ordering::AcqRel, Ordering::Acquire)
                .unwrap_or_else(|old| old),
        }
    }
}
