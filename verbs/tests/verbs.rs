//! The wrappers on a real device. `scripts/test-verbs` runs these.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use ironrail_verbs::*;

const PATIENCE: Duration = Duration::from_secs(60);
const SIZE: usize = 64 << 10;

/// One side of a test: a port, its queues and a buffer.
struct End {
    context: Context,
    port: Port,
    gid: GidEntry,
    domain: ProtectionDomain,
    completions: CompletionQueue,
    receives: SharedReceiveQueue,
    buffer: Buffer,
}

#[derive(Debug)]
struct Done {
    id: u64,
    status: Status,
    received: Option<(usize, Option<u32>)>,
}

impl End {
    fn new(side: usize) -> Self {
        let wanted = std::env::var("IRONRAIL_TEST_VERBS_DEVICES").ok();
        let wanted = wanted.as_ref().and_then(|names| names.split(',').cycle().nth(side));
        let (context, port) = Device::list()
            .unwrap()
            .iter()
            .filter(|device| device.has_infiniband_transport())
            .filter(|device| wanted.is_none_or(|name| device.name().starts_with(name)))
            .map(|device| device.open().unwrap())
            .find_map(|context| {
                let ports = 1..=context.limits().ports;
                let port = ports.map(|n| context.port(n).unwrap()).find(|port| port.is_active)?;
                Some((context, port))
            })
            .expect("no active RDMA port");
        let gids = context.gids(&port).unwrap();
        let best = |entry: &&GidEntry| (entry.kind != GidType::RoceV2, entry.gid.0[0] == 0xfe);
        let domain = ProtectionDomain::new(&context).unwrap();
        let channel = CompletionChannel::new(&context).unwrap();
        Self {
            gid: *gids.iter().min_by_key(best).unwrap(),
            completions: CompletionQueue::new(&channel, 256).unwrap(),
            receives: SharedReceiveQueue::new(&domain, 128).unwrap(),
            buffer: Buffer::new(&domain, SIZE, Access::all()).unwrap(),
            context,
            port,
            domain,
        }
    }

    fn route_to(&self, other: &End) -> Route {
        let route = Route::new(self.port.number, other.port.lid);
        match self.port.needs_global_route {
            true => route.global(self.gid.index, other.gid.gid),
            false => route,
        }
    }

    fn next(&self) -> Done {
        let start = Instant::now();
        loop {
            if let [done] = self.completions.poll(&mut [MaybeUninit::uninit()]).unwrap() {
                return Done { id: done.id(), status: done.status(), received: done.received() };
            }
            assert!(start.elapsed() < PATIENCE, "no completion");
            std::thread::yield_now();
        }
    }

    fn run(&self, pair: &RcQueuePair, operation: Operation, segment: Segment) -> Status {
        // SAFETY: the segment is left alone until the completion below.
        unsafe { pair.post(77, operation, segment, SendFlags::SIGNALED) }.unwrap();
        let done = self.next();
        assert_eq!((done.id, done.received), (77, None));
        done.status
    }

    fn store(&self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= SIZE);
        // SAFETY: the range is in the buffer, and the tests use it only between requests.
        unsafe { self.buffer.as_ptr().add(offset).copy_from(bytes.as_ptr(), bytes.len()) }
    }

    fn load(&self, offset: usize, len: usize) -> Vec<u8> {
        assert!(offset + len <= SIZE);
        // SAFETY: as in `store`.
        unsafe { std::slice::from_raw_parts(self.buffer.as_ptr().add(offset), len) }.to_vec()
    }
}

fn connected() -> ([End; 2], [RcQueuePair; 2]) {
    let ends = [End::new(0), End::new(1)];
    // No device sends 4096 bytes inline, so this also exercises the search for the limit.
    let mut pairs = ends.each_ref().map(|end| {
        RcQueuePair::new(&end.receives, &end.completions, end.port.number, 128, 4096).unwrap()
    });
    for (this, other) in [(0, 1), (1, 0)] {
        let route = ends[this].route_to(&ends[other]);
        let mtu = ends[0].port.mtu.min(ends[1].port.mtu);
        let mut connection = Connection::new(route, pairs[other].number(), mtu);
        connection.timeout = 17;
        pairs[this].connect(&connection).unwrap();
    }
    (ends, pairs)
}

fn readable(descriptor: impl AsFd, wait: Duration) -> bool {
    let fd = descriptor.as_fd().as_raw_fd();
    let mut entry = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    // SAFETY: `entry` is one valid record.
    unsafe { libc::poll(&mut entry, 1, wait.as_millis() as i32) == 1 }
}

#[test]
#[ignore = "needs an RDMA device"]
fn sends_arrive_in_order_with_their_immediate_values() {
    let ([a, b], [pair, _other]) = connected();
    let slots = (0..70).map(|slot| (slot as u64, b.buffer.segment(slot * 64..slot * 64 + 64)));
    // SAFETY: each slot is read only after its completion.
    unsafe { b.receives.post(slots) }.unwrap();
    assert!(pair.max_inline() >= 32);
    for index in 0..70 {
        let bytes = vec![index as u8; index as usize % 33];
        let operation = Operation::SendWithImmediate(index << 8 | 1);
        // SAFETY: the bytes are copied during the call.
        unsafe { pair.post(0, operation, Segment::inline(&bytes), SendFlags::INLINE) }.unwrap();
    }
    for index in 0..70 {
        let (done, len) = (b.next(), index as usize % 33);
        assert_eq!(done.received, Some((len, Some(index << 8 | 1))));
        assert_eq!(b.load(done.id as usize * 64, len), vec![index as u8; len]);
    }
    // The next completion is this request's, so the unsignalled sends made none.
    assert!(a.run(&pair, Operation::Write(b.buffer.remote(0)), Segment::EMPTY).is_success());
}

#[test]
#[ignore = "needs an RDMA device"]
fn reads_writes_and_atomics_need_no_help_from_the_target() {
    let ([a, b], [pair, _other]) = connected();
    let run =
        |operation, range| assert!(a.run(&pair, operation, a.buffer.segment(range)).is_success());
    let data: Vec<u8> = (0..20_000).map(|index| (index % 251) as u8).collect();
    a.store(0, &data);
    run(Operation::Write(b.buffer.remote(11)), 0..20_000);
    run(Operation::Read(b.buffer.remote(11)), 30_000..50_000);
    assert_eq!(b.load(11, 20_000), data);
    assert_eq!(a.load(30_000, 20_000), data);

    let word = b.buffer.remote(0);
    b.store(0, &5u64.to_ne_bytes());
    for (operation, old) in [
        (Operation::FetchAdd(word, 2), 5u64),
        (Operation::CompareSwap { word, expected: 6, new: 1 }, 7),
        (Operation::CompareSwap { word, expected: 7, new: 9 }, 7),
        (Operation::FetchAdd(word, 0), 9),
    ] {
        run(operation, 0..8);
        assert_eq!(a.load(0, 8), old.to_ne_bytes());
    }
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_datagram_wakes_an_armed_channel() {
    let (a, b) = (End::new(0), End::new(1));
    let [from, to] = [&a, &b]
        .map(|end| UdQueuePair::new(&end.domain, &end.completions, end.port.number, 4, 9).unwrap());
    let address = AddressHandle::new(&a.domain, a.route_to(&b)).unwrap();
    let channel = b.completions.channel();
    b.completions.arm().unwrap();
    assert!(!readable(channel, Duration::ZERO));
    a.store(0, b"hello");
    // SAFETY: the buffers and the address are left alone until both completions.
    unsafe {
        to.receive([(3, b.buffer.segment(0..256))]).unwrap();
        from.send(4, &address, to.number(), a.buffer.segment(0..5)).unwrap();
    }
    assert!(readable(channel, PATIENCE));
    assert_eq!(channel.drain().unwrap(), 1);
    assert!(!readable(channel, Duration::ZERO));
    assert_eq!(a.next().id, 4);
    assert_eq!(b.next().received, Some((UdQueuePair::HEADER + 5, None)));
    assert_eq!(b.load(UdQueuePair::HEADER, 5), b"hello");
}

#[test]
#[ignore = "needs an RDMA device"]
fn read_only_memory_can_be_read_and_not_written() {
    static TEXT: [u8; 9] = *b"read only";
    let ([a, b], [pair, _other]) = connected();
    // SAFETY: the memory is static, and the kernel refuses to let it be written.
    let register = |access| unsafe { MemoryRegion::new(&b.domain, TEXT.as_ptr(), 9, access) };
    let error = register(Access::REMOTE_WRITE).err().unwrap().to_string();
    assert!(error.contains("ibv_reg_mr") && error.contains(b.context.name()), "{error}");

    let region = register(Access::REMOTE_READ).unwrap();
    let text = Remote { address: TEXT.as_ptr() as u64, key: region.remote_key() };
    assert!(a.run(&pair, Operation::Read(text), a.buffer.segment(0..9)).is_success());
    assert_eq!(a.load(0, 9), TEXT);
    assert_eq!(a.run(&pair, Operation::Write(text), a.buffer.segment(0..9)), Status::REMOTE_ACCESS);
    assert_eq!(a.run(&pair, Operation::Read(text), a.buffer.segment(0..9)), Status::FLUSHED);
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_vanished_peer_exhausts_the_retries() {
    let ([a, _b], [pair, other]) = connected();
    drop(other);
    let status = a.run(&pair, Operation::Send, Segment::EMPTY);
    assert_eq!(status, Status::RETRIES_EXCEEDED);
    assert!(status.describe(&a.context).contains("retry"));
}

#[test]
#[ignore = "needs an RDMA device"]
fn an_overfull_completion_queue_is_reported_as_an_event() {
    let (a, b) = (End::new(0), End::new(1));
    assert!(a.context.next_event().unwrap().is_none());
    let small = CompletionQueue::new(a.completions.channel(), 1).unwrap();
    let pair = UdQueuePair::new(&a.domain, &small, a.port.number, 128, 9).unwrap();
    let target = UdQueuePair::new(&b.domain, &b.completions, b.port.number, 1, 9).unwrap();
    let address = AddressHandle::new(&a.domain, a.route_to(&b)).unwrap();
    for _ in 0..128 {
        // SAFETY: the pair is dropped before the address. Posting may fail after the overflow.
        let _ = unsafe { pair.send(0, &address, target.number(), Segment::EMPTY) };
    }
    assert!(readable(a.context.event_fd(), PATIENCE));
    let event = a.context.next_event().unwrap().unwrap();
    assert!(event.is_failure, "{event}");
    drop(pair);
}

#[test]
#[ignore = "needs an RDMA device"]
fn a_queue_pair_outlives_its_parents_on_another_thread() {
    let ([a, b], [pair, _other]) = connected();
    // SAFETY: the buffer is not touched.
    unsafe { b.receives.post([(1, b.buffer.segment(0..8))]) }.unwrap();
    drop(a);
    let send = move || {
        // SAFETY: the request has no bytes.
        unsafe { pair.post(0, Operation::Send, Segment::EMPTY, SendFlags::empty()) }.unwrap();
        pair
    };
    let _pair = std::thread::spawn(send).join().unwrap();
    assert_eq!(b.next().received, Some((0, None)));
}

#[test]
#[ignore = "needs an RDMA device"]
fn registered_memory_stays_attached_across_fork() {
    let ([a, b], [pair, _other]) = connected();
    a.store(0, b"before");
    // SAFETY: the child only waits, for at most a minute.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: both calls are async-signal-safe.
        unsafe { libc::_exit(libc::sleep(60) as i32) }
    }
    assert!(child > 0);
    // Were the page shared with the child, this store would move the parent to an unpinned copy.
    a.store(0, b"after!");
    let status = a.run(&pair, Operation::Write(b.buffer.remote(0)), a.buffer.segment(0..6));
    // SAFETY: `child` is this test's own.
    unsafe {
        libc::kill(child, libc::SIGKILL);
        libc::waitpid(child, std::ptr::null_mut(), 0);
    }
    assert!(status.is_success());
    assert_eq!(b.load(0, 6), b"after!");
}

#[test]
#[ignore = "needs an RDMA device"]
fn the_locked_memory_limit_is_named_with_its_fix() {
    const LIMIT: u64 = 2 << 20;
    const CAP_IPC_LOCK: libc::c_ulong = 14;
    if std::env::var_os("IRONRAIL_TEST_LIMITED").is_some() {
        let end = End::new(0);
        let error = Buffer::new(&end.domain, 2 * LIMIT as usize, Access::all()).err().unwrap();
        return println!("{error}");
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "the_locked_memory_limit"]);
    // SAFETY: the closure makes only system calls.
    unsafe {
        command.env("IRONRAIL_TEST_LIMITED", "1").pre_exec(|| {
            // Root is exempt until it loses this capability. Others never had it.
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_IPC_LOCK);
            let limit = libc::rlimit { rlim_cur: LIMIT, rlim_max: LIMIT };
            libc::setrlimit(libc::RLIMIT_MEMLOCK, &limit);
            Ok(())
        })
    };
    let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
    for part in ["ibv_reg_mr", "2048 KiB", "ulimit -l"] {
        assert!(output.contains(part), "{output}");
    }
}
