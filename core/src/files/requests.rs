//! The requests of non-blocking reads and writes, and the failures for which a status has no room.

use ironrail_io::Error as IoError;
use ironrail_pml::Stale;
use rustc_hash::FxHashMap;

use crate::objects::Objects;
use crate::requests::special::Special;
use crate::{Error, FileId, Request, Result, Status};

pub(crate) struct FileRequest {
    pub(super) file: FileId,
    /// The bytes moved, once it is over.
    pub(super) outcome: Option<Result<usize, IoError>>,
    /// If the program has freed the request: what keeps its buffer alive.
    pub(super) owner: Option<Box<dyn Send>>,
}

#[derive(Default)]
pub(crate) struct FileFailures {
    /// For each file and class, the latest that a status has stood for.
    latest: FxHashMap<(FileId, u8), IoError>,
    /// For each file, the first of a freed request. The next sync or close reports it.
    pub(super) unreported: FxHashMap<FileId, IoError>,
}

impl FileFailures {
    /// Gives the error of a status its cause.
    pub(crate) fn explain(&self, file: FileId, error: Error) -> Error {
        let found = self.latest.get(&(file, error.code() as u8));
        found.map_or(error, |cause| Error::from(cause.clone()).in_file(file))
    }

    pub(super) fn forget(&mut self, file: FileId) {
        self.latest.retain(|key, _| key.0 != file);
    }
}

impl FileRequest {
    /// `None` while it is under way.
    pub(crate) fn status(&self, failures: &mut FileFailures) -> Result<Option<Status>, Stale> {
        Ok(match &self.outcome {
            _ if self.owner.is_some() => return Err(Stale),
            None => None,
            Some(Ok(len)) => Some(Status::of_bytes(*len)),
            Some(Err(error)) => {
                failures.latest.insert((self.file, error.class.0), error.clone());
                Some(Status::of_failed_access(self.file, error.class))
            }
        })
    }
}

impl Objects {
    /// Changes a request, which ends if it is then both over and freed.
    fn update_access(
        &mut self,
        request: Request,
        change: impl FnOnce(&mut FileRequest),
    ) -> Result<()> {
        let Special::File(access) = self.specials.get(request)? else {
            return Err(Stale.into());
        };
        change(access);
        if access.owner.is_some()
            && let Some(outcome) = access.outcome.take()
        {
            if let Err(error) = outcome {
                self.file_failures.unreported.entry(access.file).or_insert(error);
            }
            self.specials.remove(request);
        }
        Ok(())
    }

    pub(super) fn finish_access(&mut self, request: Request, outcome: Result<usize, IoError>) {
        let finished = self.update_access(request, |access| access.outcome = Some(outcome));
        finished.expect("a request stays until it is over");
    }

    /// Lets an access finish unwatched. `owner` is dropped when it has.
    pub(crate) fn release_access(&mut self, request: Request, owner: Box<dyn Send>) -> Result<()> {
        self.update_access(request, |access| _ = access.owner.get_or_insert(owner))
    }
}
