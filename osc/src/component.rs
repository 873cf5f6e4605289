//! Components from other crates.

use ironrail_bml::Endpoints;
use ironrail_btl::Busy;
use ironrail_datatype::Buffer;
use ironrail_mca::Scope;

use crate::Member;

/// A way to reach the memory of a window's ranks. Each new window is offered to the components by falling
/// priority, and goes to the first that all its ranks accept. A shared window always goes to `sm`.
pub trait Component: Send + Sync + 'static {
    /// Lower-case letters and digits that no other component has.
    fn name(&self) -> &'static str;

    /// What it is, in one line.
    fn description(&self) -> &'static str;

    /// The default of `osc_<name>_priority`. That of `sm` is 100, and of `rdma` 50.
    fn priority(&self) -> i64;

    /// Declares its parameters, and keeps their values. The scope puts `osc_<name>_` before each name.
    fn resolve(&mut self, _scope: &mut Scope<'_>) {}

    /// What the other ranks of a window need in order to reach this one.
    fn address(&self) -> Vec<u8>;

    /// This rank's module for a window, or `None` to leave it to the next component.
    fn open(&self, window: &Outline<'_>) -> Option<Box<dyn Module>>;
}

/// A window that is being made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outline<'a> {
    /// This rank's place among the members.
    pub rank: u32,
    /// Its ranks.
    pub members: &'a [Member],
    /// The [address](Component::address) of each.
    pub addresses: &'a [Vec<u8>],
}

/// Moves the bytes of one window's puts and gets to other ranks. The layer has checked their epochs and
/// bounds. It keeps the locks, and makes an accumulate of a get and a put under the target's guard.
/// No call waits, and none may call MPI.
///
/// # Safety
/// It touches only the memory of the accesses that it has started, until it reports them done or is told
/// that their target has failed.
pub unsafe trait Module: Send {
    /// Starts an access, which [`progress`](Self::progress) will report under `key`.
    ///
    /// # Safety
    /// Both buffers are lent to the access until then.
    unsafe fn start(
        &mut self,
        endpoints: &mut Endpoints,
        access: Access,
        key: u32,
    ) -> Result<(), Busy>;

    /// Gives `done` the keys of the accesses that are over at both ends.
    fn progress(&mut self, endpoints: &mut Endpoints, done: &mut dyn FnMut(u32));

    /// Drops the accesses to a member that has failed, and does not report them.
    fn fail_target(&mut self, target: u32);
}

/// A put or a get.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// The target's place among the members.
    pub target: u32,
    /// Whether the bytes come here.
    pub is_get: bool,
    /// This rank's memory.
    pub origin: Buffer,
    /// As many bytes, in the target's addresses.
    pub remote: Buffer,
}
