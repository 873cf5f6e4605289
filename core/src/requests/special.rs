//! The table of the rarer kinds of request: generalized ones, partitioned ones, flushes, accesses to files
//! and agreements.

use std::any::Any;
use std::sync::Arc;

use ironrail_handles::Table;
use ironrail_pml::Stale;

use super::handle::RequestKind;
use crate::files::requests::FileRequest;
use crate::partitioned::transfer::Partitioned;
use crate::point_to_point::attached::Flush;
use crate::{Error, ErrorClass, Request, Result, Status};

/// The program's callbacks for a generalized request, in whatever form the caller has them.
pub type Hooks = Arc<dyn Any + Send + Sync>;

pub(crate) struct Generalized {
    pub(super) hooks: Hooks,
    pub(super) complete: bool,
    /// The program has freed its handle, or a completion call has ended it.
    pub(super) released: bool,
}

pub(crate) enum Special {
    Generalized(Generalized),
    Partitioned(Box<Partitioned>),
    Flush(Flush),
    File(FileRequest),
    /// An agreement, or an operation that could not start, with its status once it has ended.
    Verdict(Option<Status>),
}

#[derive(Default)]
pub(crate) struct Specials {
    table: Table<Special>,
}

impl Specials {
    pub(crate) fn add(&mut self, special: Special) -> Request {
        Request::new(RequestKind::Special, self.table.insert(special))
    }

    pub(crate) fn get(&mut self, request: Request) -> Result<&mut Special, Stale> {
        request
            .handle_in(RequestKind::Special)
            .and_then(|handle| self.table.get(handle))
            .ok_or(Stale)
    }

    pub(crate) fn remove(&mut self, request: Request) {
        request.handle_in(RequestKind::Special).and_then(|handle| self.table.remove(handle));
    }

    /// Changes a generalized request. Returns its hooks, and whether that was the end of it.
    pub(super) fn update(
        &mut self,
        request: Request,
        change: impl FnOnce(&mut Generalized) -> Result<()>,
    ) -> Result<(Hooks, bool)> {
        let Special::Generalized(found) = self.get(request)? else {
            return Err(Error::new(ErrorClass::Request, "the request is not a generalized one"));
        };
        change(found)?;
        let (hooks, is_over) = (found.hooks.clone(), found.complete && found.released);
        if is_over {
            self.remove(request);
        }
        Ok((hooks, is_over))
    }
}
