//! The table of open files: opening, closing and deleting.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironrail_handles::Table;
use ironrail_io::{AccessMode, File, Result as IoResult};

use super::OpenFile;
use super::group::FileGroup;
use super::open_file::with_info;
use super::reporter::Reporter;
use crate::{CommId, Error, ErrorClass, ErrorHandler, FileId, Info, Result, Runtime, SessionId};

/// An entry is `None` only while it is being made.
#[derive(Default)]
pub(crate) struct Files(Mutex<Table<Option<Arc<OpenFile>>>>);

fn unknown() -> Error {
    Error::new(ErrorClass::File, "the file is null, closed, or was never opened")
}

impl OpenFile {
    /// Completes its requests. Gives the file, unless another thread is in a call on it, and any failure that
    /// nobody has heard of.
    fn retire(self: Arc<Self>) -> (Option<File>, IoResult<()>) {
        let shared = self.group.shared.clone();
        self.abandon_split();
        self.independent.stop(&shared);
        self.collective.stop(&shared);
        let unreported = self.unreported();
        shared.with(|engine| engine.objects.file_failures.forget(self.id));
        (Arc::into_inner(self).and_then(|open| Arc::into_inner(open.file)), unreported)
    }
}

impl Files {
    fn table(&self) -> MutexGuard<'_, Table<Option<Arc<OpenFile>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Runtime {
    /// Closes what the program has left open of the sessions that are ending, where `None` is the world model. Nobody
    /// else can hear of a failure any more, so it is printed.
    pub(crate) fn close_files_of(&self, is_ending: impl Fn(Option<SessionId>) -> bool) {
        let all: Vec<_> =
            self.files.table().values().flatten().map(|it| (it.id, it.session)).collect();
        let ending = all.into_iter().filter(|&(_, session)| is_ending(session));
        for open in ending.filter_map(|(id, _)| self.files.table().remove(id.0)?) {
            let reporter = open.reporter.clone();
            let (file, unreported) = open.retire();
            if let Err(error) = unreported.and(file.map_or(Ok(()), File::close_alone)) {
                reporter.print(&error);
            }
        }
    }

    /// Opens a file on all ranks of a communicator. Without a `handler`, its errors are returned, and those that may
    /// lose data are printed too.
    pub fn open_file(
        &self,
        comm: CommId,
        (name, mode): (&Path, AccessMode),
        info: IoResult<Info>,
        handler: Option<ErrorHandler>,
    ) -> Result<FileId> {
        let (config, reporter) =
            (&self.startup.config.io, Arc::new(Reporter::new(handler, self.rank())));
        let watch =
            |error: ironrail_io::Error| match mode.writes() || mode.contains(AccessMode::CREATE) {
                true => reporter.watch::<()>(Err(error)).expect_err("it is passed on"),
                false => error,
            };
        let group = FileGroup::new(self, comm)
            .map_err(|error| watch(ironrail_io::Error::from(error).during("open", name)))?;
        let (group, hints) = (Arc::new(group), info.map(|info| with_info(config.hints(), &info)));
        let file = File::open(config, group.clone(), name, mode, hints)
            .map_err(watch)
            .inspect_err(|_| _ = group.free(self))?;
        // The parent has probably set up its shared memory already.
        group.make_counter(self, comm);
        let session = self.session_of(group.comm)?;
        let mut table = self.files.table();
        let id = FileId(table.insert(None));
        *table.get(id.0).expect("it is new") = Some(Arc::new(OpenFile {
            id,
            session,
            file: Arc::new(file),
            group,
            reporter,
            independent: Default::default(),
            collective: Default::default(),
            split: Mutex::default(),
            view_record: Mutex::default(),
        }));
        Ok(id)
    }

    /// The file behind a handle. Keep it for one call only.
    pub fn file(&self, id: FileId) -> Result<Arc<OpenFile>> {
        self.files.table().get(id.0).and_then(|entry| entry.clone()).ok_or_else(unknown)
    }

    /// Closes a file on all its ranks, after its requests have completed. The handle ends even if this fails.
    pub fn close_file(&self, id: FileId) -> Result<()> {
        let open = self.files.table().remove(id.0).flatten().ok_or_else(unknown)?;
        let (group, reporter) = (open.group.clone(), open.reporter.clone());
        let (Some(file), unreported) = open.retire() else {
            return Err(Error::new(
                ErrorClass::FileInUse,
                "another thread is in a call on the file",
            ));
        };
        let closed = reporter.watch(file.close(unreported)).map_err(Error::from);
        closed.and(group.free(self))
    }

    /// Deletes a file.
    pub fn delete_file(&self, name: &Path) -> Result<()> {
        Ok(self.startup.config.io.delete(name)?)
    }
}
