//! The size and bounds of a type map, found without listing it.

use crate::{Error, Primitive};

/// A lowest and a highest displacement. With a negative extent, `low` can be the greater.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) low: isize,
    pub(crate) high: isize,
}

impl Limits {
    /// The limits of copies at each displacement from `first` to `last`.
    fn spread(self, first: isize, last: isize) -> Option<Self> {
        Some(Self {
            low: self.low.checked_add(first.min(last))?,
            high: self.high.checked_add(first.max(last))?,
        })
    }

    fn joined(self, other: Option<Self>) -> Self {
        other.map_or(self, |other| Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        })
    }
}

/// All that the standard's definition of bounds needs to know of a type map.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bounds {
    /// At most `isize::MAX`.
    pub(crate) size: usize,
    /// The bytes that hold data, if any do.
    pub(crate) data: Option<Limits>,
    /// The outermost markers. Only resizing makes them, so they come in pairs.
    pub(crate) markers: Option<Limits>,
    /// Where the last part ends, with its own padding. It counts only without markers.
    end: Option<isize>,
    /// The strictest alignment among the basic types.
    align: usize,
}

impl Bounds {
    pub(crate) fn of(primitive: Primitive) -> Self {
        let size = primitive.size();
        let data = Some(Limits { low: 0, high: size as isize });
        Self { size, data, markers: None, end: None, align: primitive.align() }
    }

    /// Adds `count` copies of `part`, the first at `first` and the rest `stride` apart.
    pub(crate) fn add(
        &mut self,
        part: &Self,
        count: usize,
        first: isize,
        stride: isize,
    ) -> Result<(), Error> {
        if count == 0 || (part.data.is_none() && part.markers.is_none()) {
            return Ok(());
        }
        let mut checked = || {
            let last =
                isize::try_from(first as i128 + (count - 1) as i128 * stride as i128).ok()?;
            if let Some(data) = part.data {
                self.data = Some(data.spread(first, last)?.joined(self.data));
            }
            if let Some(markers) = part.markers {
                self.markers = Some(markers.spread(first, last)?.joined(self.markers));
            } else {
                let (low, extent) = part.lower_bound_and_extent()?;
                self.end = self.end.max(Some((low + extent).checked_add(first.max(last))?));
            }
            self.align = self.align.max(part.align);
            self.size = self.size.checked_add(part.size.checked_mul(count)?)?;
            isize::try_from(self.size).ok()
        };
        checked().map(drop).ok_or(Error::Overflow)
    }

    /// The lower bound and the extent: those of the markers, or else those of the data, padded
    /// to its alignment. Success also means that the upper bound and the true extent fit.
    ///
    /// A misaligned part keeps its padding, which the standard's formula drops. Programs count on
    /// a type's extent to cover those of its parts.
    pub(crate) fn lower_bound_and_extent(&self) -> Option<(isize, isize)> {
        let data = self.data.unwrap_or_default();
        let true_extent = data.high.checked_sub(data.low)?;
        if let Some(Limits { low, high }) = self.markers {
            return Some((low, high.checked_sub(low)?));
        }
        let covered = self.end.map_or(Some(true_extent), |end| end.checked_sub(data.low))?;
        let padded = (covered as usize).next_multiple_of(self.align.max(1));
        let extent = isize::try_from(padded).ok()?;
        data.low.checked_add(extent).map(|_| (data.low, extent))
    }

    /// The bytes that `count` elements touch, for a `count` above zero.
    pub(crate) fn span(&self, count: usize, extent: isize) -> Option<Limits> {
        let Some(data) = self.data else {
            return Some(Limits::default());
        };
        data.spread(0, isize::try_from(count - 1).ok()?.checked_mul(extent)?)
    }
}
