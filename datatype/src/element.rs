//! What a type consists of, as far as a reduction cares.

use crate::Primitive;

/// The element that a reduction sees. Both fields may be set: a pair of two `int`s is also made of
/// `int`s alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Element {
    /// The one basic type that all its data has.
    pub(crate) basic: Option<Primitive>,
    /// The value and the index that its packed data repeats.
    pub(crate) pair: Option<(Primitive, Primitive)>,
}

impl Element {
    pub(crate) fn basic(primitive: Primitive) -> Self {
        Self { basic: Some(primitive), pair: None }
    }
}
