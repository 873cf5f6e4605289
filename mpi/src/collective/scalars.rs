//! Reductions of one value, which return their result.

use super::op::Operation;
use super::{Collective, Root};
use crate::{Communicator, Plain, Result};

impl Communicator<'_> {
    /// Combines every rank's value, and gives all ranks the result.
    ///
    /// ```
    /// use ironrail::collective::op::Sum;
    ///
    /// let mpi = ironrail::init()?;
    /// assert_eq!(mpi.world().allreduce_scalar(1, Sum)?, mpi.world().size());
    /// # Ok::<(), ironrail::Error>(())
    /// ```
    pub fn allreduce_scalar<T: Plain>(&self, value: T, op: impl Operation<T>) -> Result<T> {
        let mut result = [value];
        self.allreduce(&[value], &mut result, op).map(|()| result[0])
    }

    /// Combines every rank's value. Only the root gets the result.
    pub fn reduce_scalar<T: Plain>(
        &self,
        value: T,
        op: impl Operation<T>,
        root: impl Into<Root>,
    ) -> Result<Option<T>> {
        let (mut result, root) = ([value], root.into());
        let own = if self.remote_size().is_some() { Root::This } else { Root::Rank(self.rank()) };
        self.reduce(&[value], &mut result, op, root).map(|()| (root == own).then_some(result[0]))
    }

    /// Combines the values of the ranks up to this one.
    pub fn scan_scalar<T: Plain>(&self, value: T, op: impl Operation<T>) -> Result<T> {
        let mut result = [value];
        self.run(Collective::scan(&[value], &mut result, op)).map(|()| result[0])
    }

    /// Combines the values of the ranks before this one. Rank 0 gets `None`.
    pub fn exscan_scalar<T: Plain>(&self, value: T, op: impl Operation<T>) -> Result<Option<T>> {
        let mut result = [value];
        self.run(Collective::exscan(&[value], &mut result, op))?;
        Ok((self.rank() > 0).then_some(result[0]))
    }
}
