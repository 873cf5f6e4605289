//! What a file needs from the layers that move messages.

use ironrail_datatype::{Buffer, Op};

use crate::Result;

/// A send or a receive under way. Its number is the group's own.
#[derive(Debug)]
#[must_use = "its buffer is lent until it has been waited for"]
pub struct Ticket(pub u64);

/// The ranks that open a file together, with a context that nothing else uses.
///
/// # Safety
/// A message's buffer is touched only until [`wait`](Self::wait) has returned for it, with an error or not.
pub unsafe trait Group: Send + Sync {
    /// This rank's place.
    fn rank(&self) -> u32;

    /// The number of ranks.
    fn size(&self) -> u32;

    /// A number that is equal for the ranks of one host.
    fn host_of(&self, rank: u32) -> u32;

    /// Combines all ranks' values, by a sum or a maximum.
    fn allreduce(&self, values: &mut [u64], op: Op) -> Result<()>;

    /// The sum of the lower ranks' values.
    fn sum_before(&self, value: u64) -> Result<u64>;

    /// Copies the root's bytes to all.
    fn broadcast(&self, bytes: &mut [u8], root: u32) -> Result<()>;

    /// Starts a send.
    ///
    /// # Safety
    /// The buffer is lent until the ticket has been waited for.
    unsafe fn send(&self, to: u32, tag: u32, buffer: Buffer) -> Result<Ticket>;

    /// Starts a send that completes only once its receive has been started.
    ///
    /// # Safety
    /// As for [`send`](Self::send).
    unsafe fn send_synchronous(&self, to: u32, tag: u32, buffer: Buffer) -> Result<Ticket>;

    /// Starts a receive, from any rank if none is given.
    ///
    /// # Safety
    /// As for [`send`](Self::send).
    unsafe fn receive(&self, from: Option<u32>, tag: u32, buffer: Buffer) -> Result<Ticket>;

    /// Completes a send or a receive, and gives the bytes received.
    fn wait(&self, ticket: Ticket) -> Result<usize>;

    /// Adds to the group's counter, which begins at 0, and gives its old value. It needs no other rank's attention.
    fn fetch_add(&self, addend: u64) -> Result<u64>;

    /// Takes the group's lock, likewise. A rank holds it once at most.
    fn lock(&self, is_exclusive: bool) -> Result<()>;

    /// Gives the lock back.
    fn unlock(&self) -> Result<()>;
}
