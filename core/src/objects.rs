//! The program's objects that traffic goes through: communicators, windows, requests and attached buffers.

use ironrail_handles::Table;
use ironrail_osc::{Operation, Window};
use ironrail_pml::Context;
use rustc_hash::FxHashMap;

use crate::communicators::creation::agreement::Creations;
use crate::communicators::table::CommTable;
use crate::files::requests::FileFailures;
use crate::one_sided::abandoned::Abandoned;
use crate::one_sided::entry::WindowEntry;
use crate::point_to_point::attached::Buffers;
use crate::requests::persistent::PersistentRequest;
use crate::requests::special::Specials;

pub(crate) struct Objects {
    pub(crate) comms: CommTable,
    pub(crate) creations: Creations,
    pub(crate) windows: FxHashMap<Window, WindowEntry>,
    pub(crate) abandoned_windows: Vec<Abandoned>,
    pub(crate) persistent: Table<PersistentRequest>,
    /// The one-sided operations that have a request, each with its window's context.
    pub(crate) accesses: Table<(Operation, Context)>,
    pub(crate) specials: Specials,
    /// The buffers for buffered sends.
    pub(crate) attached: Buffers,
    pub(crate) file_failures: FileFailures,
}

impl Objects {
    pub(crate) fn new(comms: CommTable) -> Self {
        Self {
            comms,
            creations: Creations::default(),
            windows: FxHashMap::default(),
            abandoned_windows: Vec::new(),
            persistent: Table::default(),
            accesses: Table::default(),
            specials: Specials::default(),
            attached: Buffers::new(),
            file_failures: FileFailures::default(),
        }
    }

    /// Whether the program has asked to go on after an error on any object.
    pub(crate) fn return_errors(&self) -> bool {
        self.comms.all().any(|comm| comm.handler.returns())
            || self.windows.values().any(|window| window.handler.returns())
    }
}
