//! The registration cache and the locked-memory limit, on real devices. Each test runs again in a
//! process of its own, unprivileged and under a limit.

use std::process::Command;
use std::ptr;

use ironrail_btl::suite;
use ironrail_btl::{Access, Error, Key, Kind, Local, Rail, Registration, Remote, Token};
use suite::node::{Node, drive, insist};

const CHILD: &str = "IRONRAIL_TEST_VERBS_CHILD";
const LEN: usize = 256 << 10;

/// Runs `body` in a child whose limits are `soft:hard` bytes, and checks its warnings.
fn confined(limits: &str, warnings: &[&str], body: impl FnOnce()) {
    if std::env::var_os(CHILD).is_some() {
        return body();
    }
    let mut command = Command::new("timeout");
    command.args(["300", "prlimit", &format!("--memlock={limits}")]);
    if rustix::process::geteuid().is_root() {
        command.args(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]);
    }
    // Through its descriptor, as the folders above the program may be closed to that user.
    command.stdin(std::fs::File::open("/proc/self/exe").unwrap()).arg("/proc/self/fd/0");
    command.args(["--ignored", "--nocapture", "--exact", std::thread::current().name().unwrap()]);
    // One arena makes every thread allocate from the heap that `brk` moves.
    let output = command.env(CHILD, "1").env("MALLOC_ARENA_MAX", "1").output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && out.contains("1 passed"), "{out}{err}");
    let said: Vec<_> = err.lines().filter(|line| line.starts_with("ironrail:")).collect();
    assert_eq!(said.len(), warnings.len(), "{err}");
    assert!(said.iter().zip(warnings).all(|(line, wanted)| line.contains(wanted)), "{err}");
}

/// A rank that reaches itself through an adapter.
struct Rig {
    nodes: [Node; 1],
    rail: Rail,
    copy: Vec<u8>,
    stamp: u8,
}

impl Rig {
    fn new(parameters: &[(&str, &str)]) -> Self {
        let mut node = Node::new(0, &[&[("btl", "verbs")], parameters].concat());
        let address = node.transports.address();
        let rails = node.transports.connect(node.transports.rank(), &address).unwrap();
        let mut nodes = [node];
        for &rail in &rails {
            insist(&mut nodes, |t| t.try_send_bytes(rail, Kind(0), &[], &[]));
        }
        Self { nodes, rail: rails[0], copy: vec![0; LEN], stamp: 0 }
    }

    fn register(
        &mut self,
        base: *mut u8,
        len: usize,
        access: Access,
    ) -> Result<Registration, Error> {
        // SAFETY: each test keeps its memory mapped until it has deregistered it.
        unsafe { self.nodes[0].transports.module(self.rail).register(base, len, access) }
    }

    fn deregister(&mut self, registration: Registration) {
        self.nodes[0].transports.module(self.rail).deregister(registration);
    }

    /// Fills `LEN` bytes with a new value, and checks that the adapter sees it. Returns their key.
    fn check(&mut self, start: *mut u8) -> Key {
        self.stamp += 1;
        // SAFETY: the caller has `LEN` writable bytes there.
        unsafe { start.write_bytes(self.stamp, LEN) };
        let (rail, base) = (self.rail, self.copy.as_mut_ptr());
        let source = self.register(start, LEN, Access::REMOTE_READ).unwrap();
        let registration = self.register(base, LEN, Access::LOCAL_WRITE).unwrap();
        let local = Local { base, len: LEN, registration };
        let remote = Remote { address: start as u64, key: source.key };
        // SAFETY: both ranges are registered, and left alone until the completion.
        insist(&mut self.nodes, |t| unsafe {
            t.module(rail).get(rail.endpoint, local, remote, Token(1))
        });
        drive(&mut self.nodes, |nodes| nodes[0].record.completed.pop().is_some());
        self.deregister(source);
        self.deregister(registration);
        assert!(self.copy == vec![self.stamp; LEN], "stale at step {}", self.stamp);
        source.key
    }

    /// Like `check`, and the registration must then be cached.
    fn cache(&mut self, start: *mut u8) {
        assert_eq!(self.check(start), self.check(start));
    }
}

fn map(at: *mut u8, len: usize, flags: i32) -> *mut u8 {
    let flags = flags | libc::MAP_ANONYMOUS | if at.is_null() { 0 } else { libc::MAP_FIXED };
    // SAFETY: a fixed address is one that the test mapped before.
    let start =
        unsafe { libc::mmap(at.cast(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    assert_ne!(start, libc::MAP_FAILED);
    start.cast()
}

fn fresh(len: usize) -> *mut u8 {
    map(ptr::null_mut(), len, libc::MAP_PRIVATE)
}

fn pinned_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmPin:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs an RDMA device"]
fn replaced_pages_are_registered_anew() {
    // SAFETY: every call acts on memory that the test itself mapped or allocated.
    confined("8388608:8388608", &[], || unsafe {
        let mut rig = Rig::new(&[("mpi_leave_pinned", "yes")]);
        let start = fresh(LEN);
        rig.cache(start);
        assert_eq!(libc::munmap(start.cast(), LEN), 0);
        rig.cache(map(start, LEN, libc::MAP_PRIVATE));
        map(start.add(LEN / 2), LEN / 4, libc::MAP_PRIVATE);
        rig.cache(start);
        assert_eq!(libc::madvise(start.add(LEN / 2).cast(), 1, libc::MADV_DONTNEED), 0);
        rig.cache(start);

        // Caching a part of a mapping must not keep the whole from moving.
        let (from, to) = (fresh(3 * LEN), fresh(4 * LEN));
        rig.cache(from.add(LEN));
        rig.cache(to);
        let how = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        assert_eq!(libc::mremap(from.cast(), 3 * LEN, 4 * LEN, how, to), to.cast());
        map(from, 3 * LEN, libc::MAP_PRIVATE);
        rig.cache(to);
        rig.cache(from.add(LEN));

        // More changes than the monitor's log holds, after the one that matters.
        rig.cache(start);
        libc::madvise(start.cast(), LEN, libc::MADV_DONTNEED);
        for _ in 0..1100 {
            libc::madvise(to.cast(), 1, libc::MADV_DONTNEED);
        }
        rig.cache(start);

        // Blocks of their own mapping, and then blocks at the top of the heap.
        for threshold in [LEN, 16 * LEN] {
            libc::mallopt(libc::M_MMAP_THRESHOLD, threshold as i32);
            for _ in 0..3 {
                let block = libc::malloc(8 * LEN).cast::<u8>();
                rig.cache(block.add(7 * LEN));
                let top = libc::sbrk(0);
                libc::free(block.cast());
                libc::malloc_trim(0);
                assert!(threshold == LEN || libc::sbrk(0) < top);
            }
        }
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_child_process_disturbs_no_cached_registration() {
    // SAFETY: the child makes only system calls, on its own copy of the test's mapping.
    confined("8388608:8388608", &[], || unsafe {
        let (mut rig, start) = (Rig::new(&[]), fresh(LEN));
        let key = rig.check(start);
        let child = libc::fork();
        if child == 0 {
            libc::munmap(start.cast(), LEN);
            libc::_exit(0);
        }
        assert_eq!(rig.check(start), key);
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        assert_eq!((status, libc::system(c"true".as_ptr())), (0, 0));
        assert_eq!(rig.check(start), key);
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn only_private_memory_stays_pinned_and_only_if_allowed() {
    confined("8388608:8388608", &["mpi_leave_pinned does not apply"], || {
        for (setting, flags, stays) in [
            ("off", libc::MAP_PRIVATE, false),
            ("auto", libc::MAP_PRIVATE, true),
            ("auto", libc::MAP_SHARED, false),
            ("1", libc::MAP_SHARED, false),
        ] {
            let mut rig = Rig::new(&[("mpi_leave_pinned", setting)]);
            rig.check(fresh(LEN));
            let (before, start) = (pinned_kib(), map(ptr::null_mut(), LEN, flags));
            rig.check(start);
            rig.check(start);
            assert_eq!(pinned_kib() > before, stays, "{setting}");
        }
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn at_the_limit_it_is_raised_then_regions_are_evicted_then_refused() {
    confined("4096:2097152", &["limit of 2048 KiB"], || {
        let mut rig = Rig::new(&[]);
        for _ in 0..12 {
            rig.cache(fresh(LEN));
        }
        for _ in 0..2 {
            let refused = rig.register(fresh(8 * LEN), 8 * LEN, Access::REMOTE_READ);
            assert!(matches!(refused, Err(Error::Registration(_))));
        }
        rig.check(fresh(LEN));
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn buffers_come_with_the_first_peer_and_grow_with_a_burst() {
    confined("8388608:8388608", &[], || {
        let queues = [("btl_verbs_receive_queues", "S,12288,4096,4000,256")];
        let idle = Node::new(0, &[("btl", "verbs")]);
        assert!(pinned_kib() < 64 * idle.transports.modules().count());
        let mut rig = Rig::new(&queues);
        let (before, rail) = (pinned_kib(), rig.rail);
        assert!(before < 4096);
        while rig.nodes[0].transports.try_send_bytes(rail, Kind(0), &[], &[]).is_ok() {}
        drive(&mut rig.nodes, |nodes| {
            while nodes[0].transports.try_send_bytes(rail, Kind(0), &[], &[]).is_ok() {}
            pinned_kib() > before
        });
    });
}
