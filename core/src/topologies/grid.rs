//! Cartesian grids, whose ranks are in row-major order.

use crate::{Error, ErrorClass, Result, error};

/// One dimension of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The number of ranks along it.
    pub len: u32,
    /// Whether its ends are neighbours.
    pub periodic: bool,
}

/// Ranks laid out along axes, of which the last varies fastest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid(Vec<Axis>);

impl Axis {
    /// An axis whose ends are neighbours.
    pub fn periodic(len: u32) -> Self {
        Self { len, periodic: true }
    }

    /// An axis with nothing beyond its ends.
    pub fn bounded(len: u32) -> Self {
        Self { len, periodic: false }
    }

    /// The place on the axis that a coordinate stands for.
    fn place(self, coordinate: i64) -> Option<u32> {
        let place = coordinate.rem_euclid(self.len.into());
        (self.periodic || place == coordinate).then_some(place as u32)
    }
}

impl Grid {
    /// A grid of at most `ranks` ranks.
    pub(crate) fn new(axes: Vec<Axis>, ranks: u32) -> Result<Self> {
        let lens = || axes.iter().map(|axis| axis.len).collect::<Vec<_>>();
        match axes.iter().fold(1u32, |size, axis| size.saturating_mul(axis.len)) {
            0 => {
                let cause = format_args!("the grid {:?} has a dimension with no ranks", lens());
                Err(Error::new(ErrorClass::Dims, cause))
            }
            size if size > ranks => {
                let cause = format_args!(
                    "the grid {:?} needs more than the {ranks} ranks there are",
                    lens()
                );
                Err(Error::new(ErrorClass::Arg, cause))
            }
            _ => Ok(Self(axes)),
        }
    }

    /// Its dimensions.
    pub fn axes(&self) -> &[Axis] {
        &self.0
    }

    /// The number of ranks.
    pub fn size(&self) -> u32 {
        self.0.iter().map(|axis| axis.len).product()
    }

    /// Where a rank lies.
    pub fn coordinates(&self, rank: i64) -> Result<Vec<u32>> {
        let mut span = self.size();
        let rank = (u32::try_from(rank).ok().filter(|&rank| rank < span))
            .ok_or_else(|| error::no_such_rank(ErrorClass::Rank, rank, span))?;
        let coordinate = |axis: &Axis| {
            span /= axis.len;
            rank / span % axis.len
        };
        Ok(self.0.iter().map(coordinate).collect())
    }

    fn check_len(&self, len: usize) -> Result<()> {
        if len != self.0.len() {
            let cause = format_args!("the grid has {} dimensions, not {len}", self.0.len());
            return Err(Error::new(ErrorClass::Dims, cause));
        }
        Ok(())
    }

    /// The rank at some coordinates, which wrap around on a periodic axis.
    pub fn rank_at(&self, coordinates: &[i32]) -> Result<u32> {
        self.check_len(coordinates.len())?;
        self.0.iter().zip(coordinates).try_fold(0, |rank, (axis, &coordinate)| {
            let place = axis.place(coordinate.into()).ok_or_else(|| {
                let cause = format_args!(
                    "the coordinate {coordinate} is outside a dimension of {} that is not periodic",
                    axis.len
                );
                Error::new(ErrorClass::Arg, cause)
            })?;
            Ok(rank * axis.len + place)
        })
    }

    /// The rank that lies `distance` further along an axis, if any does.
    pub(super) fn step(&self, rank: u32, axis: usize, distance: i64) -> Option<u32> {
        let span: u32 = self.0[axis + 1..].iter().map(|axis| axis.len).product();
        let here = rank / span % self.0[axis].len;
        Some(rank - here * span + self.0[axis].place(i64::from(here) + distance)? * span)
    }

    /// A member's source and destination when all send `distance` along an axis.
    pub fn shift(&self, rank: u32, axis: usize, distance: i32) -> Result<[Option<u32>; 2]> {
        if axis >= self.0.len() {
            let cause = format_args!("there is no dimension {axis} in a grid of {}", self.0.len());
            return Err(Error::new(
                if self.0.is_empty() { ErrorClass::Dims } else { ErrorClass::Arg },
                cause,
            ));
        }
        Ok([-1, 1].map(|sign| self.step(rank, axis, sign * i64::from(distance))))
    }

    /// The grid through a member along the axes that are kept, and the ranks in it.
    pub(crate) fn slice(&self, rank: u32, keep: &[bool]) -> Result<(Self, Vec<u32>)> {
        self.check_len(keep.len())?;
        let (mut axes, mut ranks) = (Vec::new(), vec![0]);
        for ((&axis, &kept), here) in self.0.iter().zip(keep).zip(self.coordinates(rank.into())?) {
            let places = if kept { 0..axis.len } else { here..here + 1 };
            let along = |rank: u32| places.clone().map(move |place| rank * axis.len + place);
            ranks = ranks.into_iter().flat_map(along).collect();
            axes.extend(kept.then_some(axis));
        }
        Ok((Self(axes), ranks))
    }
}
