//! A one-sided component for ranks of one host, which reads and writes `/proc/PID/mem`.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ironrail::bml::{self, Endpoints};
use ironrail::btl::Busy;
use ironrail::osc::{Access, Component, Module, Outline};
use ironrail::rte::Rank;

/// The one-sided component `procmem`.
#[derive(Clone, Default)]
pub struct Procmem {
    /// How many bytes its modules have moved.
    pub moved: Arc<AtomicUsize>,
}

/// What processes have in common if their ids mean the same to each other.
fn pid_namespace() -> io::Result<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    Ok(format!("{} {} ", boot.trim(), fs::read_link("/proc/self/ns/pid")?.display()))
}

impl Component for Procmem {
    fn name(&self) -> &'static str {
        "procmem"
    }

    fn description(&self) -> &'static str {
        "Reads and writes the memory of ranks on this host through /proc"
    }

    fn priority(&self) -> i64 {
        120
    }

    fn address(&self) -> Vec<u8> {
        format!("{}{}", pid_namespace().unwrap_or_default(), std::process::id()).into()
    }

    fn open(&self, window: &Outline<'_>) -> Option<Box<dyn Module>> {
        let namespace = pid_namespace().ok()?;
        let open = |address: &Vec<u8>| {
            let pid: u32 = str::from_utf8(address).ok()?.strip_prefix(&namespace)?.parse().ok()?;
            File::options().read(true).write(true).open(format!("/proc/{pid}/mem")).ok()
        };
        let targets = window.members.iter().zip(window.addresses);
        let targets = targets
            .map(|(member, address)| Some((member.rank, open(address)?)))
            .collect::<Option<_>>()?;
        Some(Box::new(Memories { targets, done: Vec::new(), moved: self.moved.clone() }))
    }
}

struct Memories {
    targets: Vec<(Rank, File)>,
    /// The target and key of each access that is yet to be reported.
    done: Vec<(u32, u32)>,
    moved: Arc<AtomicUsize>,
}

/// # Safety
/// The origin's buffer is lent to the call.
unsafe fn copy(memory: &File, Access { is_get, origin, remote, .. }: &Access) -> io::Result<()> {
    let (mut at, mut stage) = (0, vec![0; origin.len().min(64 << 10)]);
    while at < origin.len() {
        let (address, len) = remote.run_at(at);
        let len = len.min(stage.len());
        let bytes = &mut stage[..len];
        // SAFETY: the caller vouches for the buffer, which is as long as the remote one.
        unsafe {
            if *is_get {
                memory.read_exact_at(bytes, address as u64)?;
                origin.write(at, bytes);
            } else {
                origin.read(at, bytes);
                memory.write_all_at(bytes, address as u64)?;
            }
        }
        at += len;
    }
    Ok(())
}

// SAFETY: it touches an access's memory only inside `start`.
unsafe impl Module for Memories {
    unsafe fn start(
        &mut self,
        endpoints: &mut Endpoints,
        access: Access,
        key: u32,
    ) -> Result<(), Busy> {
        let (rank, memory) = &self.targets[access.target as usize];
        // SAFETY: the caller's promise is passed on.
        match unsafe { copy(memory, &access) } {
            Ok(()) => {
                self.moved.fetch_add(access.origin.len(), Relaxed);
                self.done.push((access.target, key));
            }
            Err(error) => {
                let cause = format!("cannot reach the memory of rank {rank}: {error}");
                endpoints.fail_peer(*rank, bml::Error::Other(cause));
            }
        }
        Ok(())
    }

    fn progress(&mut self, _: &mut Endpoints, done: &mut dyn FnMut(u32)) {
        self.done.drain(..).for_each(|(_, key)| done(key));
    }

    fn fail_target(&mut self, target: u32) {
        self.done.retain(|access| access.0 != target);
    }
}
