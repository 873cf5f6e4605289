//! Opening and closing.
//!
//! ```text
//! open:   agree on the mode | rank 0 opens, and creates | the others open | all settle how to use it
//! close:  each syncs and closes | agree | rank 0 deletes, if it should | agree
//! ```

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use crate::agreement::{agree, check_same, same};
use crate::buffer_pool::BufferPool;
use crate::file::State;
use crate::pointers::SharedPointer;
use crate::tuning::Tuning;
use crate::{AccessMode, Config, Error, Facts, File, Group, Hints, Result};

impl File {
    /// Collective. Opens a file.
    pub fn open(
        config: &Config,
        group: Arc<dyn Group>,
        name: &Path,
        mode: AccessMode,
        hints: Result<Hints>,
    ) -> Result<Self> {
        Self::open_unnamed(config, group, name, mode, hints)
            .map_err(|error| error.during("open", name))
    }

    fn open_unnamed(
        config: &Config,
        group: Arc<dyn Group>,
        name: &Path,
        mode: AccessMode,
        hints: Result<Hints>,
    ) -> Result<Self> {
        let (ranks, is_first) = (&*group, group.rank() == 0);
        let given =
            hints.and_then(|hints| mode.check().and(config.component(name)).map(|it| (it, hints)));
        let component = given.as_ref().map_or("", |(component, _)| component.name());
        let component = BuildHasherDefault::<DefaultHasher>::new().hash_one(component);
        let mut first = config.hints();
        first.0 = given.as_ref().ok().filter(|_| is_first).map_or([0; _], |(_, hints)| hints.0);
        let mut values = [&same(mode.bits().into())[..], &same(component), &first.0].concat();
        let (component, mut hints) = agree(ranks, given, &mut values)?;
        check_same(ranks, &values[..2], "the access mode")?;
        check_same(ranks, &values[2..4], "the io component")?;
        first.0.copy_from_slice(&values[4..]);
        hints.follow(&first);

        let open = |mode| component.open(name, mode, &hints).map_err(Error::from);
        let first = agree(ranks, is_first.then(|| open(mode)).transpose(), &mut [])?;
        let plain = mode - AccessMode::CREATE - AccessMode::EXCLUSIVE - AccessMode::DELETE_ON_CLOSE;
        let mut module = agree(ranks, first.map_or_else(|| open(plain), Ok), &mut [])?;

        let mut values = [0; 5];
        let settled = module.settle(ranks, &hints).and_then(|facts| {
            if is_first {
                let Facts { is_local, block_size, stripe_count, scatters } = facts;
                let end = if mode.contains(AccessMode::APPEND) { module.size()? } else { 0 };
                values =
                    [is_local.into(), block_size as u64, stripe_count.into(), scatters.into(), end];
            }
            Ok(())
        });
        agree(ranks, settled, &mut values)?;
        let [is_local, block_size, stripe_count, scatters, start] = values;
        let facts = Facts {
            is_local: is_local != 0,
            block_size: block_size.max(1) as usize,
            stripe_count: stripe_count as u32,
            scatters: scatters != 0,
        };
        module.advise(&hints);
        let state = State {
            view: Arc::default(),
            tuning: Arc::new(Tuning::new(hints, &facts, ranks)),
            is_atomic: false,
            pointer: start,
            shared: SharedPointer::new(start),
        };
        let deletes = is_first && mode.contains(AccessMode::DELETE_ON_CLOSE);
        Ok(Self {
            to_delete: deletes.then(|| (component.clone(), component.absolute(name))),
            syncs_on_close: config.sync_on_close.unwrap_or(!facts.is_local)
                && !mode.contains(AccessMode::DELETE_ON_CLOSE),
            name: name.into(),
            mode,
            group,
            module,
            facts,
            state: Mutex::new(state),
            is_dirty: AtomicBool::new(false),
            atomic_turn: Mutex::default(),
            pool: BufferPool::default(),
        })
    }

    /// Closes it without the other ranks, which must do the same.
    pub fn close_alone(self) -> Result<()> {
        let synced = if self.syncs_on_close { self.sync_alone() } else { Ok(()) };
        let closed = self.module.close().map_err(Error::from);
        synced.and(closed).map_err(|error| error.during("close", &self.name))
    }

    /// Collective. Closes it, even if that fails. `earlier` is a failure that nobody has heard of.
    pub fn close(mut self, earlier: Result<()>) -> Result<()> {
        let (group, mode, to_delete) = (self.group.clone(), self.mode, self.to_delete.take());
        let closed = agree(&*group, earlier.and(self.close_alone()), &mut []);
        if !mode.contains(AccessMode::DELETE_ON_CLOSE) {
            return closed;
        }
        let deleted = to_delete.map_or(Ok(()), |(component, name)| {
            component.delete(&name).map_err(|error| Error::from(error).during("delete", &name))
        });
        closed.and(agree(&*group, deleted, &mut []))
    }
}
