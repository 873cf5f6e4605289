//! What a persistent request keeps between its starts.

use ironrail_coll::Prepared;

use crate::communicators::table::CommRef;
use crate::{Address, Buffer, Mode, Request};

pub(crate) enum Work {
    /// Without a mode, a receive.
    Message(Address, Buffer, Option<Mode>),
    Collective(Box<Prepared>),
}

pub(crate) struct PersistentRequest {
    pub(crate) comm: CommRef,
    pub(crate) work: Work,
    /// The operation under way; null while inactive.
    pub(crate) active: Request,
}

impl PersistentRequest {
    pub(crate) fn new(comm: CommRef, work: Work) -> Self {
        Self { comm, work, active: Request::NULL }
    }
}
