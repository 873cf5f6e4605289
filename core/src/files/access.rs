//! Reads and writes in their blocking, non-blocking and split forms.

use std::sync::{MutexGuard, PoisonError};

use ironrail_io::{
    Class, Data, Direction, Error as IoError, File, Position, Result as IoResult, Transfer,
};

use super::OpenFile;
use super::reporter::Reporter;
use super::requests::FileRequest;
use crate::requests::special::Special;
use crate::{Completion, Request, Result, Runtime};

/// What kind of read or write a call is.
#[derive(Clone, Copy, Debug)]
pub struct FileAccess {
    /// Which way the bytes go.
    pub direction: Direction,
    /// Where in the view it begins.
    pub position: Position,
    /// Whether all ranks make it together.
    pub is_collective: bool,
}

/// A split collective that has begun.
pub(super) struct Split(FileAccess, Request);

impl FileAccess {
    /// # Safety
    /// The data's memory is lent to the call.
    unsafe fn run(
        self,
        file: &File,
        reporter: &Reporter,
        transfer: IoResult<Transfer>,
    ) -> IoResult<usize> {
        // SAFETY: the caller's promise is passed on.
        let outcome = unsafe {
            match self.is_collective {
                true => file.run_collective(self.direction, transfer),
                false => transfer.and_then(|transfer| file.run(transfer)),
            }
        };
        if self.direction == Direction::Write { reporter.watch(outcome) } else { outcome }
    }

    fn is_like(self, other: Self) -> bool {
        self.direction == other.direction
            && std::mem::discriminant(&self.position) == std::mem::discriminant(&other.position)
    }
}

impl OpenFile {
    fn prepare(&self, access: FileAccess, data: IoResult<Data>) -> IoResult<Transfer> {
        let file = if access.position == Position::Ordered {
            self.after_collectives()
        } else {
            &self.file
        };
        file.prepare(access.direction, access.position, data)
    }

    /// Reads or writes, and gives the bytes of memory that were moved.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn access(&self, access: FileAccess, data: IoResult<Data>) -> Result<usize> {
        let transfer = self.prepare(access, data);
        let file = if access.is_collective { self.after_collectives() } else { &self.file };
        // SAFETY: the caller's promise is passed on.
        Ok(unsafe { access.run(file, &self.reporter, transfer) }?)
    }

    /// Starts a read or a write. If this fails, so does a collective one at the other ranks.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers).
    pub unsafe fn start(&self, access: FileAccess, data: IoResult<Data>) -> Result<Request> {
        let (transfer, shared) = (self.prepare(access, data), &self.group.shared);
        let add = |outcome, owner| {
            let request = Special::File(FileRequest { file: self.id, outcome, owner });
            shared.with(|engine| engine.objects.specials.add(request))
        };
        let refusal = transfer.as_ref().err().cloned();
        if !access.is_collective && transfer.as_ref().map_or(true, Transfer::is_brief) {
            // SAFETY: the caller's promise is passed on.
            let outcome = unsafe { access.run(&self.file, &self.reporter, transfer) };
            return refusal.map_or_else(|| Ok(add(Some(outcome), None)), |error| Err(error.into()));
        }
        let (file, reporter, is_refused) =
            (self.file.clone(), self.reporter.clone(), refusal.is_some());
        let request = add(None, is_refused.then(|| Box::new(()) as _));
        let queue = if access.is_collective { &self.collective } else { &self.independent };
        queue.push(shared, request, move || {
            // SAFETY: the caller lends the memory until the request completes, after this.
            let outcome = unsafe { access.run(&file, &reporter, transfer) };
            if is_refused { Ok(0) } else { outcome }
        });
        refusal.map_or(Ok(request), |error| Err(error.into()))
    }

    fn split(&self) -> MutexGuard<'_, Option<Split>> {
        self.split.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Begins a split collective.
    ///
    /// # Safety
    /// See [the rules for buffers](crate#buffers). It completes in [`end_split`](Self::end_split).
    pub unsafe fn begin_split(&self, access: FileAccess, data: IoResult<Data>) -> Result<()> {
        let is_free = self.split().is_none();
        let busy = || IoError::new(Class::IO, "another split collective has begun and not ended");
        // SAFETY: the caller's promise is passed on.
        let request =
            unsafe { self.start(access, is_free.then_some(()).ok_or_else(busy).and(data)) }?;
        *self.split() = Some(Split(access, request));
        Ok(())
    }

    /// Ends a split collective of a kind, and gives the bytes of memory that were moved.
    pub fn end_split(&self, runtime: &Runtime, kind: FileAccess) -> Result<usize> {
        let Some(Split(_, mut request)) = self.split().take_if(|begun| begun.0.is_like(kind))
        else {
            let error = IoError::new(Class::IO, "none of this kind has begun");
            return Err(error.during("end a split collective on", self.file.name()).into());
        };
        let status = runtime
            .complete_one(Completion::Wait, &mut request)?
            .expect("a wait ends with a status");
        runtime.check(status).map(|()| status.len)
    }

    /// For a file that is closed with one that has not ended.
    pub(super) fn abandon_split(&self) {
        if let Some(Split(_, request)) = self.split().take() {
            let _ = self
                .group
                .shared
                .with(|engine| engine.objects.release_access(request, Box::new(())));
        }
    }
}
