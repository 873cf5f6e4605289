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
        self.stamp = self.stamp.wrapping_add(1);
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
        let is_uniform = self.copy[1..] == self.copy[..LEN - 1];
        assert!(self.copy[0] == self.stamp && is_uniform, "stale at step {}", self.stamp);
        source.key
    }

    /// Like `check`, and the registration must then be cached.
    fn cache(&mut self, start: *mut u8) {
        // On some kernels, any page fault of the process ends a registration.
        assert!((0..20).any(|_| self.check(start) == self.check(start)));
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

/// Puts a System V segment in the place of `len` bytes.
unsafe fn attach_segment(at: *mut u8, len: usize) {
    // SAFETY: the caller owns the addresses.
    unsafe {
        let segment = libc::shmget(libc::IPC_PRIVATE, len, 0o600);
        assert_eq!(libc::shmat(segment, at.cast(), libc::SHM_REMAP), at.cast());
        libc::shmctl(segment, libc::IPC_RMID, ptr::null_mut());
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_system_v_segment_in_the_place_of_cached_pages_is_noticed() {
    // SAFETY: every call acts on memory that the test itself mapped.
    confined("8388608:8388608", &[], || unsafe {
        let mut rig = Rig::new(&[]);
        for (offset, len) in [(0, LEN), (LEN / 2, LEN / 4), (LEN - 4096, 4096)] {
            let start = fresh(2 * LEN);
            let part = start.add(offset);
            rig.cache(start);
            attach_segment(part, len);
            rig.check(start);
            libc::shmdt(part.cast());
            map(part, len, libc::MAP_PRIVATE);
            rig.cache(start);

            // No lookup sees the segment, and another buffer has the new mapping watched.
            attach_segment(start, 2 * LEN);
            libc::shmdt(start.cast());
            map(start, 2 * LEN, libc::MAP_PRIVATE);
            rig.cache(start.add(LEN));
            rig.cache(start);
        }

        // A watched mapping moves into the hole that a segment left.
        let (start, other) = (fresh(LEN), fresh(LEN));
        rig.cache(start);
        rig.cache(other);
        attach_segment(start, LEN);
        libc::shmdt(start.cast());
        let how = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        assert_eq!(libc::mremap(other.cast(), LEN, LEN, how, start), start.cast());
        rig.cache(start);
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn no_advice_leaves_a_stale_registration() {
    const COLLAPSE: i32 = 25;
    const GUARD: [i32; 2] = [102, 103];
    // SAFETY: every call acts on memory that the test itself mapped.
    confined("8388608:8388608", &[], || unsafe {
        let mut rig = Rig::new(&[]);
        // Room for a huge page. Advice that this kernel refuses changes nothing, which must work too.
        let start = fresh(4 << 20).map_addr(|address| address.next_multiple_of(2 << 20));
        let this = libc::syscall(libc::SYS_pidfd_open, libc::getpid(), 0);
        let whole = libc::iovec { iov_base: start.cast(), iov_len: 2 << 20 };
        for advice in [
            &[libc::MADV_DONTNEED][..],
            &[libc::MADV_DONTNEED_LOCKED],
            &[libc::MADV_FREE, libc::MADV_PAGEOUT],
            &[libc::MADV_COLD, libc::MADV_PAGEOUT],
            &[libc::MADV_HUGEPAGE, COLLAPSE],
            &[libc::MADV_MERGEABLE, libc::MADV_UNMERGEABLE],
            &GUARD,
        ] {
            rig.cache(start);
            for &advice in advice {
                libc::syscall(libc::SYS_madvise, start, whole.iov_len, advice);
            }
            rig.cache(start);
            for &advice in advice {
                libc::syscall(libc::SYS_process_madvise, this, &whole, 1, advice, 0);
            }
        }
        rig.cache(start);

        // The pages move away, and the addresses stay mapped.
        let from = fresh(LEN);
        rig.cache(from);
        let how = libc::MREMAP_MAYMOVE | libc::MREMAP_DONTUNMAP;
        let to = libc::mremap(from.cast(), LEN, LEN, how, 0usize);
        assert_ne!(to, libc::MAP_FAILED);
        rig.cache(from);
        rig.cache(to.cast());

        // Only read so far, so every page is the zero page.
        let zeros = fresh(LEN);
        assert!((0..LEN).step_by(4096).all(|at| zeros.add(at).read_volatile() == 0));
        let registration = rig.register(zeros, LEN, Access::REMOTE_READ).unwrap();
        rig.deregister(registration);
        rig.cache(zeros);
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn pages_of_a_file_are_registered_anew_after_any_change_to_it() {
    // SAFETY: every call acts on a file and mappings that the test itself made.
    confined("8388608:8388608", &[], || unsafe {
        let (mut rig, len) = (Rig::new(&[]), LEN as libc::off_t);
        for sharing in [libc::MAP_SHARED, libc::MAP_PRIVATE] {
            let file = libc::memfd_create(c"test".as_ptr(), 0);
            assert_eq!(libc::ftruncate(file, 2 * len), 0);
            let rights = libc::PROT_READ | libc::PROT_WRITE;
            let start = libc::mmap(ptr::null_mut(), LEN, rights, sharing, file, 0);
            rig.check(start.cast());
            let hole = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
            assert_eq!(libc::fallocate(file, hole, 0, len), 0);
            rig.check(start.cast());
            assert_eq!((libc::ftruncate(file, 0), libc::ftruncate(file, 2 * len)), (0, 0));
            rig.check(start.cast());
            if sharing == libc::MAP_SHARED {
                assert_eq!(libc::madvise(start, LEN, libc::MADV_REMOVE), 0);
                rig.check(start.cast());
                assert_eq!(libc::remap_file_pages(start, LEN, 0, LEN / 4096, 0), 0);
                rig.check(start.cast());
            }
        }
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_mapping_that_mprotect_makes_whole_again_can_still_move() {
    // SAFETY: every call acts on memory that the test itself mapped.
    confined("8388608:8388608", &[], || unsafe {
        let (mut rig, start) = (Rig::new(&[]), fresh(4 * LEN));
        start.write_bytes(1, 4 * LEN);
        let middle = start.add(LEN).cast();
        assert_eq!(libc::mprotect(middle, LEN, libc::PROT_NONE), 0);
        rig.cache(start);
        assert_eq!(libc::mprotect(middle, LEN, libc::PROT_READ | libc::PROT_WRITE), 0);
        let moved = libc::mremap(start.cast(), 4 * LEN, 64 * LEN, libc::MREMAP_MAYMOVE);
        assert_ne!(moved, libc::MAP_FAILED);
        rig.cache(moved.cast());
    });
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_child_process_disturbs_no_cached_registration() {
    // SAFETY: the child makes only system calls, on its own copy of the test's mapping.
    confined("8388608:8388608", &[], || unsafe {
        let (mut rig, start) = (Rig::new(&[("mpi_leave_pinned", "1")]), fresh(LEN));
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
        for advice in [libc::MADV_WIPEONFORK, libc::MADV_DONTFORK] {
            assert_eq!(libc::madvise(start.cast(), LEN, advice), 0);
            let child = libc::fork();
            if child == 0 {
                libc::_exit(0);
            }
            libc::waitpid(child, &mut status, 0);
            assert_eq!(rig.check(start), key);
        }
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

/// Has a system call of this thread and its later children fail, if its second argument is `request` or there is none.
fn refuse(call: libc::c_long, request: Option<u32>, error: i32) {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let (load, equals) =
        (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, libc::BPF_JMP | libc::BPF_JEQ);
    let mut steps = [
        step(load, 0, 0),
        step(equals, 3, call as u32),
        step(load, 0, 24),
        step(equals, request.is_some().into(), request.unwrap_or(0)),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | error as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the kernel copies the program during the call.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program), 0);
    }
}

const UFFDIO_REGISTER: u32 = 0xc020_aa00;
const PROCMAP_QUERY: u32 = 0xc068_6611;

fn works_without_a_cache() {
    let (mut rig, start) = (Rig::new(&[]), fresh(LEN));
    rig.check(start);
    let before = pinned_kib();
    rig.check(map(start, LEN, libc::MAP_PRIVATE));
    rig.check(fresh(LEN));
    assert_eq!(pinned_kib(), before);
}

#[test]
#[ignore = "needs an RDMA device"]
fn where_userfaultfd_is_forbidden_it_says_once_that_the_cache_is_off() {
    confined(
        "8388608:8388608",
        &["cache is off, so long messages are slower (userfaultfd: Op"],
        || {
            refuse(libc::SYS_userfaultfd, None, libc::EPERM);
            works_without_a_cache();
        },
    );
}

#[test]
#[ignore = "needs an RDMA device"]
fn where_userfaultfd_lacks_write_protection_it_says_so_once() {
    confined("8388608:8388608", &["no write protection"], || {
        refuse(libc::SYS_ioctl, Some(UFFDIO_REGISTER), libc::EINVAL);
        works_without_a_cache();
    });
}

/// The bytes that this thread has read, from `/proc/self/maps` among other files.
fn bytes_read() -> usize {
    let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
    counts.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// Misses beside 10,000 mappings, and checks how much of their list each costs.
fn miss_among_many_mappings(most_read: usize) {
    const MISSES: usize = 120;
    let (mut rig, page) = (Rig::new(&[("mpi_leave_pinned", "1")]), rustix::param::page_size());
    let (area, heap) = (fresh(10_000 * page + LEN), fresh(LEN + MISSES * page));
    for index in (0..10_000).step_by(2) {
        // SAFETY: the page is the test's own.
        let failed =
            unsafe { libc::mprotect(area.add(index * page).cast(), page, libc::PROT_READ) };
        assert_eq!(failed, 0);
    }
    let mut register = |start| {
        let registration = rig.register(start, page, Access::REMOTE_READ).unwrap();
        rig.deregister(registration);
        registration.key
    };
    let (before, last) = (bytes_read(), area.wrapping_add(10_000 * page));
    for _ in 0..MISSES {
        register(map(last, LEN, libc::MAP_PRIVATE));
    }
    assert!(bytes_read() - before < MISSES * most_read);

    // In a mapping that is watched, every buffer is kept, and no list is read.
    (0..MISSES).for_each(|index| _ = register(heap.wrapping_add(index * page)));
    let before = bytes_read();
    for start in (0..16).map(|index| heap.wrapping_add((MISSES + index) * page)) {
        assert_eq!(register(start), register(start));
    }
    assert!(bytes_read() - before < 4096);

    // That such a mapping has become read-only is not reported.
    // SAFETY: the pages are the test's own.
    assert_eq!(unsafe { libc::mprotect(heap.cast(), LEN + MISSES * page, libc::PROT_READ) }, 0);
    register(heap.wrapping_add((MISSES + 16) * page));
    for _ in 0..3 {
        rig.check(map(last, LEN, libc::MAP_PRIVATE));
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_miss_reads_little_of_the_list_of_mappings() {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version: Vec<u32> =
        release.split(['.', '-']).take(2).map(|it| it.parse().unwrap()).collect();
    let most_read = if version[..] >= [6, 11][..] { 100 } else { 20_000 };
    confined("8388608:8388608", &[], || miss_among_many_mappings(most_read));
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_kernel_that_can_only_list_its_mappings_is_seldom_asked() {
    confined("8388608:8388608", &[], || {
        refuse(libc::SYS_ioctl, Some(PROCMAP_QUERY), libc::ENOTTY);
        miss_among_many_mappings(20_000);
    });
}

/// Needs root, unless the machine has three free huge pages of 2 MiB.
#[test]
#[ignore = "needs an RDMA device"]
fn private_huge_pages_are_cached_and_their_replacement_is_noticed() {
    const HUGE: usize = 2 << 20;
    const SURPLUS: &str = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_overcommit_hugepages";
    struct Restore(String);
    impl Drop for Restore {
        fn drop(&mut self) {
            let _ = std::fs::write(SURPLUS, &self.0);
        }
    }
    let _restore = Restore(std::fs::read_to_string(SURPLUS).unwrap());
    let _ = std::fs::write(SURPLUS, "32");
    // SAFETY: every call acts on memory that the test itself mapped.
    confined("8388608:8388608", &[], || unsafe {
        let huge = libc::MAP_HUGETLB | libc::MAP_HUGE_2MB;
        for can_query in [true, false] {
            if !can_query {
                refuse(libc::SYS_ioctl, Some(PROCMAP_QUERY), libc::ENOTTY);
            }
            let mut rig = Rig::new(&[]);
            let start = map(ptr::null_mut(), HUGE, libc::MAP_PRIVATE | huge);
            let inside = start.add(3 * 4096);
            rig.cache(inside);
            map(start, HUGE, libc::MAP_PRIVATE | huge);
            rig.cache(inside);
            libc::madvise(start.cast(), HUGE, libc::MADV_DONTNEED);
            rig.cache(inside);

            // Neither the segment nor the new huge page is reported.
            attach_segment(start, HUGE);
            libc::shmdt(start.cast());
            map(start, HUGE, libc::MAP_PRIVATE | huge);
            rig.cache(inside);

            map(start, HUGE, libc::MAP_SHARED | huge);
            rig.check(inside);
            let before = pinned_kib();
            rig.check(inside.add(LEN));
            assert!(pinned_kib() <= before);
            libc::munmap(start.cast(), HUGE);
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
        // Only the buffers of the handshake's datagrams.
        assert!(pinned_kib() < 160 * idle.transports.modules().count(), "{}", pinned_kib());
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
