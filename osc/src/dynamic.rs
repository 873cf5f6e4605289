//! Dynamic windows: each rank publishes a table of what it has attached, which origins read.
//!
//! An origin looks at the table's version before each operation, so that memory which has been
//! detached is refused. It reads the table only when that has changed.

use std::sync::atomic::Ordering::SeqCst;

use ironrail_btl::Access;
use ironrail_pml::Buffer;

use crate::control::{COUNT, TABLE, VERSION};
use crate::create::register;
use crate::regions::Region;
use crate::state::{State, Target};
use crate::transfer::{Action, Space, Transfer};
use crate::{Driver, Error, Result, Window};

impl Target {
    /// Copies this rank's own regions, from number `first` on, into its table.
    fn publish(&mut self, first: usize) {
        let block = self.control.expect("a rank maps its own block");
        block.word(VERSION).fetch_add(1, SeqCst);
        let table = (block.address() + TABLE as usize) as *mut Region;
        for (index, region) in self.regions.iter().enumerate().skip(first) {
            // SAFETY: `attach` keeps the regions within the table's room. Readers that overlap
            // with this find another version afterwards, and drop what they read.
            unsafe { table.add(index).write_volatile(*region) };
        }
        block.word(COUNT).store(self.regions.len() as u64, SeqCst);
        self.version = block.word(VERSION).fetch_add(1, SeqCst) + 1;
    }
}

impl State {
    fn own_table(&mut self) -> Result<&mut Target> {
        if self.is_dynamic { Ok(self.own()) } else { Err(Error::NotDynamic) }
    }
}

impl Window {
    /// Adds memory to a dynamic window.
    ///
    /// # Safety
    /// The memory stays mapped and writable until it is detached or the window is freed. Other
    /// ranks may access it at any time.
    pub unsafe fn attach(self, driver: &impl Driver, address: usize, len: usize) -> Result<()> {
        driver.with(|osc, pml| {
            let state = osc.windows.get(self)?;
            let (port, own) = (state.port, state.own_table()?);
            let (start, end) = (address as u64, address.checked_add(len).map(|end| end as u64));
            let overlaps = |region: &Region| {
                end.is_none_or(|end| region.start.max(start) < region.end().min(end))
            };
            if end.is_none() || own.regions.iter().any(overlaps) {
                return Err(Error::Attach(format!(
                    "the {len} bytes at {address:#x} overlap memory that is attached already"
                )));
            }
            if own.regions.len() == osc.config.max_attach {
                return Err(Error::Attach(format!(
                    "{} regions are attached already; raise osc_max_attach",
                    own.regions.len()
                )));
            }
            // SAFETY: the caller vouches for the memory.
            let registration = unsafe {
                register(pml, port.filter(|_| len > 0), address, len, Access::REMOTE_WRITE)
            };
            let place = own.regions.partition_point(|region| region.start <= start);
            own.regions.insert(place, Region::new(address, len, registration));
            own.publish(place);
            state.registrations.extend(registration.map(|registration| (start, registration)));
            Ok(())
        })
    }

    /// Takes the memory that was attached at `address` out of a dynamic window.
    pub fn detach(self, driver: &impl Driver, address: usize) -> Result<()> {
        driver.with(|osc, pml| {
            let state = osc.windows.get(self)?;
            let own = state.own_table()?;
            let place = own.regions.iter().rposition(|region| region.start == address as u64);
            let place = place
                .ok_or_else(|| Error::Attach(format!("no memory is attached at {address:#x}")))?;
            let region = own.regions.remove(place);
            own.publish(place);
            if let Some(port) = state.port.filter(|_| region.key().is_some())
                && let Some(index) =
                    state.registrations.iter().rposition(|entry| entry.0 == region.start)
            {
                pml.module(port).deregister(state.registrations.remove(index).1);
            }
            Ok(())
        })
    }

    /// Brings this rank's copy of a target's table up to date.
    pub(crate) fn refresh(self, driver: &impl Driver, rank: u32) -> Result<()> {
        let (known, control) = driver.with(|osc, _| {
            osc.windows.get(self)?.target(rank).map(|target| (target.version, target.card.control))
        })?;
        let read = |offset: u64, into: &mut [u8]| {
            let there = Buffer::bytes((control.start + offset) as *const u8, into.len());
            let here = Buffer::bytes(into.as_mut_ptr(), into.len());
            // SAFETY: `into` is borrowed until the get is over, and the block lives as long as the window.
            unsafe {
                Transfer::new(self, rank, Space::Control, Action::Get, here, there).finish(driver)
            }
        };
        // The words of one read may come in any order, so the version has reads of its own.
        let word = |offset| {
            let mut bytes = [0; 8];
            read(offset, &mut bytes).map(|()| u64::from_ne_bytes(bytes))
        };
        loop {
            let version = word(VERSION.0)?;
            if version == known {
                return Ok(());
            }
            let count = word(COUNT.0)?.min((control.len - TABLE) / size_of::<Region>() as u64);
            let mut regions = vec![Region::default(); count as usize];
            read(TABLE, bytemuck::cast_slice_mut(&mut regions))?;
            if version % 2 == 0 && word(VERSION.0)? == version {
                return driver.with(|osc, _| {
                    let target = osc.windows.get(self)?.target(rank)?;
                    // Another thread may have read a later one meanwhile.
                    if target.version < version {
                        (target.regions, target.version) = (regions.into(), version);
                    }
                    Ok(())
                });
            }
            std::thread::yield_now();
        }
    }
}
