//! What a rank keeps of one window, besides what `osc` does.

use ironrail_osc::Memory;

use crate::{CommId, ErrorHandler, Info, Request};

/// What the standard's attributes of a window point to.
#[derive(Clone, Copy, Debug)]
pub struct WindowAttributes {
    /// This rank's first byte.
    pub base: usize,
    /// Its length.
    pub size: usize,
    /// The bytes in a unit of displacement.
    pub unit: i32,
    /// How it was made.
    pub memory: Memory,
}

pub(crate) struct WindowEntry {
    /// For the window's own messages and collectives.
    pub(crate) comm: CommId,
    pub(super) facts: Box<WindowAttributes>,
    pub(super) name: Vec<u8>,
    pub(super) hints: Info,
    pub(crate) handler: ErrorHandler,
    /// While it is posted: the receives of each origin's word that it has completed.
    pub(crate) completions: Option<Vec<Request>>,
}
