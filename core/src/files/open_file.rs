//! An open file, and its collective calls that move no data. Each first waits for the requests that it could disturb.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironrail_io::{File, Hints, Result as IoResult, Seek, View};

use super::access::Split;
use super::group::FileGroup;
use super::queue::Queue;
use super::reporter::Reporter;
use crate::{ErrorHandler, FileId, Group, Hooks, Info, Result, Runtime, SessionId};

/// A file that the program has open. Collective calls take arguments as results, so that a rank whose own are bad
/// still takes part.
pub struct OpenFile {
    pub(super) id: FileId,
    pub(super) session: Option<SessionId>,
    pub(super) file: Arc<File>,
    pub(super) group: Arc<FileGroup>,
    pub(super) reporter: Arc<Reporter>,
    pub(super) independent: Queue,
    pub(super) collective: Queue,
    pub(super) split: Mutex<Option<Split>>,
    pub(super) view_record: Mutex<Option<Hooks>>,
}

/// Takes over the hints of an info. The standard has a bad one ignored.
pub(super) fn with_info(mut hints: Hints, info: &Info) -> Hints {
    for key in info.keys() {
        let (value, key) =
            (info.get(key).unwrap_or_default().to_string_lossy(), key.to_string_lossy());
        if let Err(why) = hints.set(&key, &value) {
            ironrail_rte::warn_once(
                &key,
                &format!("the file hint {key}={value} is ignored: {why}"),
            );
        }
    }
    hints
}

impl OpenFile {
    /// For the calls that are not collective and move no data.
    pub fn local(&self) -> &File {
        &self.file
    }

    /// Its ranks.
    pub fn group(&self) -> Group {
        self.group.members.clone()
    }

    /// The session that it stems from.
    pub fn session(&self) -> Option<SessionId> {
        self.session
    }

    /// Its error handler.
    pub fn handler(&self) -> ErrorHandler {
        self.reporter.chosen().clone().unwrap_or(ErrorHandler::Return)
    }

    /// Replaces its error handler.
    pub fn set_handler(&self, handler: ErrorHandler) {
        *self.reporter.chosen() = Some(handler);
    }

    /// What the caller gave with the present view, or `None` for the first view.
    pub fn view_record(&self) -> Option<Hooks> {
        self.record().clone()
    }

    fn record(&self) -> MutexGuard<'_, Option<Hooks>> {
        self.view_record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn after_collectives(&self) -> &File {
        self.collective.drain(&self.group.shared);
        &self.file
    }

    fn after_requests(&self) -> &File {
        self.independent.drain(&self.group.shared);
        self.after_collectives()
    }

    /// The failure of a request that the program has freed.
    pub(super) fn unreported(&self) -> IoResult<()> {
        let failures = |engine: &mut crate::engine::Engine| {
            engine.objects.file_failures.unreported.remove(&self.id)
        };
        self.group.shared.with(failures).map_or(Ok(()), Err)
    }

    /// Adds hints.
    pub fn set_hints(&self, info: IoResult<Info>) -> Result<()> {
        let file = self.after_collectives();
        Ok(file.set_hints(info.map(|info| with_info(file.hints(), &info)))?)
    }

    /// Replaces the view: with a displacement, or else from the shared pointer on. `representation` is a number that
    /// all ranks must give alike, and the record is kept for [`view_record`](Self::view_record).
    pub fn set_view(
        &self,
        given: IoResult<(Option<i64>, View, Info, Option<Hooks>)>,
        representation: u64,
    ) -> Result<()> {
        let (file, mut record) = (self.after_collectives(), None);
        let given = given.map(|(displacement, view, info, kept)| {
            record = kept;
            (displacement, view, with_info(file.hints(), &info))
        });
        let outcome = file.set_view(given, representation);
        // The writes that follow would go to the wrong place.
        if file.mode().writes() { self.reporter.watch(outcome) } else { outcome }?;
        *self.record() = record;
        Ok(())
    }

    /// Makes accesses atomic, or not.
    pub fn set_atomic(&self, runtime: &Runtime, is_atomic: bool) -> Result<()> {
        let file = self.after_requests();
        file.set_atomic(is_atomic)?;
        if is_atomic && let Err(error) = self.group.make_lock(runtime) {
            return file.set_atomic(false).map_err(Into::into).and(Err(error));
        }
        Ok(())
    }

    /// Moves the shared pointer.
    pub fn seek_shared(&self, to: IoResult<Seek>) -> Result<()> {
        Ok(self.after_collectives().seek_shared(to)?)
    }

    /// Cuts or extends the file.
    pub fn set_size(&self, size: i64) -> Result<()> {
        Ok(self.reporter.watch(self.after_requests().set_size(size))?)
    }

    /// Reserves storage for the first bytes, and extends the file to them.
    pub fn preallocate(&self, size: i64) -> Result<()> {
        Ok(self.reporter.watch(self.after_requests().preallocate(size))?)
    }

    /// Brings all ranks' writes to the storage device.
    pub fn sync(&self) -> Result<()> {
        Ok(self.reporter.watch(self.after_requests().sync(self.unreported()))?)
    }
}
