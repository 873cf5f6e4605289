//! Dynamic windows: each rank publishes what it has attached, and origins keep copies of that.
//!
//! ```text
//! origin, before each operation                     the target's memory
//!   get the version: done if it is the copy's       the number of changes so far
//!   get the changes since, and the version again    a journal of the latest ones
//!   if the journal no longer had them, get all      the table
//! ```
//!
//! No step is ever repeated, however fast the target attaches and detaches. An entry of the table that
//! changes while it is read is left out: no operation may count on that region yet, or any more.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::fence;

use bytemuck::{Pod, Zeroable};
use ironrail_bml::Endpoints;
use ironrail_btl::Access;
use ironrail_datatype::Buffer;

use crate::control::{DIRECTORY, JOURNAL, JOURNAL_LEN, VERSION};
use crate::regions::{Region, Regions};
use crate::state::WindowState;
use crate::table::{CHUNKS, Entry, Table, chunk_len, place_of};
use crate::targets::Target;
use crate::transfer::{Action, Space, Transfer};
use crate::{Driver, Error, Result, Window};

impl Target {
    /// The library's own memory that origins may read.
    pub(crate) fn library_regions(&self) -> impl Iterator<Item = &Region> {
        let chunks = match &self.regions {
            Regions::Attached(Some(table)) => &table.chunks[..],
            _ => &[],
        };
        [&self.address.control].into_iter().chain(chunks)
    }
}

impl WindowState {
    fn own_table(&mut self) -> Result<&mut Table> {
        self.own().regions.table()
    }

    /// A slot of this rank's table that is vacant.
    fn take_slot(&mut self, endpoints: &mut Endpoints) -> Result<u64> {
        let block = self.own().control.expect("a rank maps its own block");
        let table = self.own_table()?;
        if let Some(slot) = table.own.vacant.pop() {
            return Ok(slot);
        }
        let (slot, chunk) = (table.own.slots_used, table.chunks.len());
        table.own.slots_used += 1;
        if place_of(slot).0 == chunk {
            let mut memory = vec![Entry::zeroed(); chunk_len(chunk)];
            let (address, len) =
                (memory.as_mut_ptr().expose_provenance(), size_of_val(&memory[..]));
            // SAFETY: the window keeps the memory until it has ended its registrations.
            let region = unsafe { self.ports.register(endpoints, (address, len), Access::empty()) };
            let table = self.own_table()?;
            table.own.memory.push(memory);
            table.chunks.push(region);
            // SAFETY: `osc_max_attach` keeps the chunks within the directory's room.
            unsafe {
                write(block.address() + DIRECTORY as usize, chunk, Entry::new(chunk as u64, region))
            };
        }
        Ok(slot)
    }

    /// Changes a slot of this rank's table. Returns what it held, unless that was empty.
    fn publish(&mut self, slot: u64, region: Region) -> Result<Option<Region>> {
        let (own, entry, (chunk, place)) = (self.own(), Entry::new(slot, region), place_of(slot));
        let (block, table) =
            (own.control.expect("a rank maps its own block"), own.regions.table()?);
        // A reader that sees this overwrite an old change must also see that the version has passed it.
        fence(Release);
        // SAFETY: the slot was taken from that chunk, and a dynamic window's block has a journal.
        unsafe {
            write(table.chunks[chunk].start as usize, place, entry);
            write(block.address() + JOURNAL as usize, (own.version % JOURNAL_LEN) as usize, entry);
        }
        own.version += 1;
        block.word(VERSION).store(own.version, Release);
        Ok(table.set(slot, region))
    }
}

/// # Safety
/// An array of more than `index` entries lies at `address`.
unsafe fn write(address: usize, index: usize, entry: Entry) {
    // SAFETY: the caller vouches for the place. Other ranks may be reading it, and check what they get.
    unsafe {
        std::ptr::with_exposed_provenance_mut::<Entry>(address).add(index).write_volatile(entry)
    }
}

impl Window {
    /// Adds memory to a dynamic window.
    ///
    /// # Safety
    /// The memory stays mapped and writable until it is detached or the window is freed. Other
    /// ranks may access it at any time.
    pub unsafe fn attach(self, driver: &impl Driver, address: usize, len: usize) -> Result<()> {
        driver.with(|osc, endpoints| {
            let state = osc.windows.get(self)?;
            let (table, start) = (state.own_table()?, address as u64);
            let overlaps =
                |end| len > 0 && table.last_from(end - 1).is_some_and(|last| last.end() > start);
            if start.checked_add(len as u64).is_none_or(overlaps) {
                return Err(Error::Attach(format!(
                    "the {len} bytes at {address:#x} overlap memory that is attached already"
                )));
            }
            let count = table.own.slots_used as usize - table.own.vacant.len();
            if count == osc.config.max_attach {
                return Err(Error::Attach(format!(
                    "{count} regions are attached already; raise osc_max_attach"
                )));
            }
            let slot = state.take_slot(endpoints)?;
            // SAFETY: the caller vouches for the memory.
            let region =
                unsafe { state.ports.register(endpoints, (address, len), Access::REMOTE_WRITE) };
            state.publish(slot, region)?;
            state.own_table()?.own.attached.entry(start).or_default().push(slot);
            Ok(())
        })
    }

    /// Takes the memory that was attached at `address` out of a dynamic window.
    pub fn detach(self, driver: &impl Driver, address: usize) -> Result<()> {
        driver.with(|osc, endpoints| {
            let (state, start) = (osc.windows.get(self)?, address as u64);
            let own = &mut state.own_table()?.own;
            let slot = own.attached.get_mut(&start).and_then(|slots| slots.pop());
            let slot = slot
                .ok_or_else(|| Error::Attach(format!("no memory is attached at {address:#x}")))?;
            if own.attached[&start].is_empty() {
                own.attached.remove(&start);
            }
            own.vacant.push(slot);
            if let Some(region) = state.publish(slot, Region::default())? {
                state.ports.deregister(endpoints, &region);
            }
            Ok(())
        })
    }

    pub(crate) fn with_target<T>(
        self,
        driver: &impl Driver,
        rank: u32,
        step: impl FnOnce(&mut Target) -> Result<T>,
    ) -> Result<T> {
        driver.with(|osc, _| step(osc.windows.get(self)?.target(rank)?))
    }

    /// Reads the library's own memory at a target. No later read is made before it.
    pub(crate) fn read<T: Pod>(
        self,
        driver: &impl Driver,
        rank: u32,
        address: u64,
        into: &mut [T],
    ) -> Result<()> {
        let (here, len) = (into.as_mut_ptr().cast(), size_of_val(into));
        if len > 0 {
            let (here, there) =
                (Buffer::bytes(here, len), Buffer::bytes(address as *const u8, len));
            // SAFETY: `into` is borrowed until the get is over, and the target's memory lives as long as the window.
            unsafe {
                Transfer::new(self, rank, Space::Control, Action::Get, here, there).finish(driver)
            }?;
            fence(Acquire);
        }
        Ok(())
    }

    /// Brings this rank's copy of a target's table up to date.
    pub(crate) fn refresh(self, driver: &impl Driver, rank: u32) -> Result<()> {
        let (known, control, block) = self.with_target(driver, rank, |target| {
            Ok((target.version, target.address.control.start, target.control))
        })?;
        let read_version = || match block {
            Some(block) => Ok(block.word(VERSION).load(Acquire)),
            None => {
                let mut word = [0];
                self.read(driver, rank, control + VERSION.0, &mut word).map(|()| word[0])
            }
        };
        let version = read_version()?;
        if version == known {
            return Ok(());
        }
        // The change after the last may be overwriting the oldest.
        let is_in_journal = |version: u64| version.wrapping_sub(known) < JOURNAL_LEN;
        if is_in_journal(version) {
            let (mut changes, first) =
                (vec![Entry::zeroed(); (version - known) as usize], known % JOURNAL_LEN);
            let unwrapped = changes.len().min((JOURNAL_LEN - first) as usize);
            let (older, newer) = changes.split_at_mut(unwrapped);
            self.read(driver, rank, control + JOURNAL + first * size_of::<Entry>() as u64, older)?;
            self.read(driver, rank, control + JOURNAL, newer)?;
            if is_in_journal(read_version()?) {
                return self.with_target(driver, rank, |target| {
                    // Another thread may have applied some meanwhile.
                    for change in changes.iter().skip((target.version - known) as usize) {
                        target.regions.table()?.set(change.slot, change.region);
                    }
                    target.version = target.version.max(version);
                    Ok(())
                });
            }
        }
        let table = self.read_table(driver, rank, control)?;
        self.with_target(driver, rank, |target| {
            if target.version < version {
                (*target.regions.table()?, target.version) = (table, version);
            }
            Ok(())
        })
    }

    /// It has every region that stays attached throughout the call.
    fn read_table(self, driver: &impl Driver, rank: u32, control: u64) -> Result<Table> {
        let mut directory = [Entry::zeroed(); CHUNKS];
        self.read(driver, rank, control + DIRECTORY, &mut directory)?;
        let chunks = directory.iter().take_while(|chunk| chunk.region.len > 0 && chunk.is_whole());
        let mut table = Table::default();
        table.chunks = chunks.map(|chunk| chunk.region).collect();
        // The gets need the chunks' keys.
        self.with_target(driver, rank, |target| {
            let known = &mut target.regions.table()?.chunks;
            known.extend(table.chunks.iter().skip(known.len()));
            Ok(())
        })?;
        for chunk in table.chunks.clone() {
            let mut entries = vec![Entry::zeroed(); chunk.len as usize / size_of::<Entry>()];
            self.read(driver, rank, chunk.start, &mut entries)?;
            for entry in entries.iter().filter(|entry| entry.region.len > 0 && entry.is_whole()) {
                table.set(entry.slot, entry.region);
            }
        }
        Ok(table)
    }
}
