//! What a message is matched by.

use bytemuck::{Pod, Zeroable};

/// A space of messages that match only each other. A communicator has one for its user's
/// messages and one for its collectives, so those never meet a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Context(pub u32);

/// The sender's label for a message. `u32::MAX` is reserved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Tag(pub u32);

const ANY: u32 = u32::MAX;

impl Tag {
    /// A pattern's wildcard.
    pub(crate) const ANY: Self = Self(ANY);
}

/// What a message says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Envelope {
    /// Its space.
    pub context: Context,
    /// The sender's number in that space, such as its rank in a communicator. `u32::MAX` is
    /// reserved.
    pub source: u32,
    /// Its label.
    pub tag: Tag,
}

ironrail_datatype::pin_layout!(Envelope, size = 12, { context: 0, source: 4, tag: 8 });

impl Envelope {
    /// An envelope from its parts.
    #[inline]
    pub const fn new(context: Context, source: u32, tag: Tag) -> Self {
        Self { context, source, tag }
    }

    /// The one pattern of this shape that matches the envelope.
    #[inline]
    pub(crate) fn pattern(self, shape: Shape) -> Pattern {
        let source = (shape & 1 == 0).then_some(self.source);
        Pattern::new(self.context, source, (shape & 2 == 0).then_some(self.tag))
    }
}

/// Which fields of a pattern are wildcards: 1 for the source, 2 for the tag.
pub(crate) type Shape = usize;
pub(crate) const EXACT: Shape = 0;
pub(crate) const SHAPES: usize = 4;

/// The envelopes that a receive or probe accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern(pub(crate) Envelope);

impl Pattern {
    /// `None` accepts any source, or any tag.
    #[inline]
    pub fn new(context: Context, source: Option<u32>, tag: Option<Tag>) -> Self {
        Self(Envelope::new(context, source.unwrap_or(ANY), tag.unwrap_or(Tag::ANY)))
    }

    /// The space that it looks in.
    pub fn context(self) -> Context {
        self.0.context
    }

    /// The source that it accepts, or `None` for any.
    pub fn source(self) -> Option<u32> {
        Some(self.0.source).filter(|&source| source != ANY)
    }

    #[inline]
    pub(crate) fn accepts(self, Envelope { context, source, tag }: Envelope) -> bool {
        let Self(wanted) = self;
        wanted.context == context
            && [source, ANY].contains(&wanted.source)
            && [tag, Tag::ANY].contains(&wanted.tag)
    }

    #[inline]
    pub(crate) fn shape(self) -> Shape {
        usize::from(self.0.source == ANY) | usize::from(self.0.tag.0 == ANY) << 1
    }
}
