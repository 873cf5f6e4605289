//! A datatype, and what can be asked of it.

use std::{fmt, ops::Range, sync::Arc};

use crate::bounds::Bounds;
use crate::element::Element;
use crate::layout::{Layout, Shape};
use crate::signature::Signature;
use crate::{Error, Primitive};

/// An immutable description of typed data in memory. Cloning is cheap, and is MPI's `dup`.
#[derive(Clone)]
pub struct Datatype(pub(crate) Arc<Description>);

/// A type map, summarised for each use: bounds, packing, counting elements, and reductions.
pub(crate) struct Description {
    pub(crate) bounds: Bounds,
    pub(crate) layout: Layout,
    pub(crate) signature: Signature,
    pub(crate) element: Element,
    lower_bound: isize,
    extent: isize,
    /// The greatest count of elements that form a single run.
    dense_up_to: usize,
}

impl Datatype {
    pub(crate) fn new(
        bounds: Bounds,
        layout: Layout,
        signature: Signature,
        element: Element,
    ) -> Result<Self, Error> {
        let (lower_bound, extent) = bounds.lower_bound_and_extent().ok_or(Error::Overflow)?;
        let dense_up_to = match layout.shape {
            Shape::Run(length) if length == 0 || length as isize == extent => usize::MAX,
            Shape::Run(_) => 1,
            _ => 0,
        };
        let layout = Layout { first: if bounds.size == 0 { 0 } else { layout.first }, ..layout };
        Ok(Self(Arc::new(Description {
            bounds,
            layout,
            signature,
            element,
            lower_bound,
            extent,
            dense_up_to,
        })))
    }

    /// One basic element.
    pub fn primitive(primitive: Primitive) -> Self {
        let size = primitive.size();
        Self(Arc::new(Description {
            bounds: Bounds::of(primitive),
            layout: Layout { first: 0, shape: Shape::Run(size) },
            signature: Signature::Uniform(size),
            element: Element::basic(primitive),
            lower_bound: 0,
            extent: size as isize,
            dense_up_to: usize::MAX,
        }))
    }

    /// The bytes of data in one element, without gaps. At most `isize::MAX`.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.bounds.size
    }

    /// Where an element begins: at its lowest marker if a part was resized, else at its data.
    #[inline]
    pub fn lower_bound(&self) -> isize {
        self.0.lower_bound
    }

    /// The distance from one element to the next. Unless a part was resized, it covers the
    /// extents of all parts, rounded up to the strictest alignment within the type.
    #[inline]
    pub fn extent(&self) -> isize {
        self.0.extent
    }

    /// The displacement of the lowest byte of data; 0 if there is none.
    pub fn true_lower_bound(&self) -> isize {
        self.0.bounds.data.map_or(0, |data| data.low)
    }

    /// The distance from the lowest byte of data to just past the highest.
    pub fn true_extent(&self) -> isize {
        self.0.bounds.data.map_or(0, |data| data.high - data.low)
    }

    /// A number that its clones share, and no other live type has.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// If `count` elements are a single run of bytes, in packing order, its offset from the base.
    #[inline]
    pub fn dense(&self, count: usize) -> Option<isize> {
        (count <= self.0.dense_up_to).then_some(self.0.layout.first)
    }

    /// The smallest range of offsets from the base that holds the data of `count` elements:
    /// `0..0` if there is none, and `None` if it overflows.
    pub fn span(&self, count: usize) -> Option<Range<isize>> {
        if count == 0 {
            return Some(0..0);
        }
        let limits = self.0.bounds.span(count, self.extent())?;
        limits.high.checked_sub(limits.low).map(|_| limits.low..limits.high)
    }

    /// The number of basic elements in the first `bytes` of the packed stream; `None` if they end
    /// inside one.
    pub fn elements(&self, bytes: usize) -> Option<usize> {
        if self.size() == 0 {
            return (bytes == 0).then_some(0);
        }
        Some(self.0.signature.seek(bytes, |at| at.bytes)?.elements)
    }

    /// The packed size of the first `elements` basic elements; `None` if there cannot be so many.
    pub fn bytes_of_elements(&self, elements: usize) -> Option<usize> {
        if self.size() == 0 {
            return (elements == 0).then_some(0);
        }
        Some(self.0.signature.seek(elements, |at| at.elements)?.bytes)
    }
}

impl From<Primitive> for Datatype {
    fn from(primitive: Primitive) -> Self {
        Self::primitive(primitive)
    }
}

// Not derived: shapes are shared, so printing one in full can take exponential space.
impl fmt::Debug for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Datatype")
            .field("size", &self.size())
            .field("lower_bound", &self.lower_bound())
            .field("extent", &self.extent())
            .finish_non_exhaustive()
    }
}
