//! A component of `io` from outside.

use std::io::{self, IoSlice, IoSliceMut};
use std::path::Path;
use std::sync::{Arc, Mutex};

use ironrail::file::AccessMode;
use ironrail::io::{Component, Hints, Module};
use ironrail::{ErrorClass, Mpi, Result};

/// One file in memory, which takes at most three bytes in a call.
#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Vec<u8>>>);

impl Component for Memory {
    fn name(&self) -> &'static str {
        "memory"
    }

    fn description(&self) -> &'static str {
        "One file in memory"
    }

    fn priority(&self) -> i64 {
        20
    }

    fn accepts(&self, name: &Path) -> bool {
        name.starts_with("/memory")
    }

    fn open(&self, _: &Path, _: AccessMode, _: &Hints) -> io::Result<Box<dyn Module>> {
        Ok(Box::new(self.clone()))
    }

    fn delete(&self, _: &Path) -> io::Result<()> {
        self.set_size(0)
    }
}

impl Module for Memory {
    fn read_at(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize> {
        let file = self.0.lock().unwrap();
        let rest = file.get(offset as usize..).unwrap_or_default();
        io::Read::read(&mut &rest[..rest.len().min(3)], &mut buffers[0])
    }

    fn write_at(&self, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        let mut file = self.0.lock().unwrap();
        let mut cursor = io::Cursor::new(&mut *file);
        cursor.set_position(offset);
        io::Write::write(&mut cursor, &buffers[0][..buffers[0].len().min(3)])
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.0.lock().unwrap().len() as u64)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.0.lock().unwrap().resize(size as usize, 0);
        Ok(())
    }

    fn preallocate(&self, size: u64) -> io::Result<()> {
        self.set_size(size.max(self.size()?))
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

#[ironrail::test(ranks = 1)]
fn it_gets_the_names_that_it_accepts_unless_its_priority_is_lowered(_: &Mpi) -> Result<()> {
    let memory = Memory::default();
    let write = |priority: i64| {
        let builder = Mpi::builder().isolated().rte(ironrail::rte::in_process(1).remove(0));
        builder.storage(memory.clone()).set("io_memory_priority", priority).run(|mpi| {
            let file = mpi.world().open_file::<u8>("/memory/file", AccessMode::READ_WRITE)?;
            let mut back = [0; 20];
            file.write(2, b"in pieces")?;
            assert_eq!(file.read(0, &mut back)?, 11);
            file.close().map(|()| back)
        })
    };
    assert!(write(20)?.starts_with(b"\0\0in pieces\0"));
    assert_eq!(write(5).unwrap_err().class(), ErrorClass::NoSuchFile);
    assert_eq!(*memory.0.lock().unwrap(), b"\0\0in pieces");
    Ok(())
}
