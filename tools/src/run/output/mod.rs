//! Forwards the ranks' output so that no line holds the text of two ranks.
//!
//! Whole lines pass at once. An unfinished line is held back until it looks like a prompt, fills
//! the buffer, or is a rank's last; then it is written, and that rank has the *open line*. Others wait
//! for it to finish the line, and if it falls silent they start a new one.

pub(super) mod format;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, panic};

use rustix::io::Errno;
use rustix::stdio::{stderr, stdout};

use self::format::Route;
use super::epoll::{Epoll, EventFlags, Watched};
use super::handle::Handle;
use super::poll::{readable, write_all};

/// The most that is held for one stream. Beyond it, the rank blocks.
const BUFFER: usize = 64 << 10;
/// The most that a pipe holds, unless a privileged rank has enlarged it.
const PIPE_CAPACITY: usize = 1 << 20;
/// How long an unfinished line waits before it is taken for a prompt.
const PROMPT_DELAY: Duration = Duration::from_millis(100);
/// C's buffered output comes in blocks of this size, which cut lines anywhere. The rest of such a
/// line may be long in coming, and nobody is waiting to answer it.
const STDIO_BLOCK: usize = 4096;
const BLOCK_DELAY: Duration = Duration::from_secs(10);
/// How long output waits for a silent rank that has the open line.
const TIMEOUT: Duration = Duration::from_millis(500);
/// How long to keep forwarding for processes that the ranks left running.
const LINGER: Duration = Duration::from_millis(500);

/// How long output that cannot be written is dropped in any case, since the launcher may be about to get such a signal.
const REPRIEVE: Duration = Duration::from_millis(500);

static OUTLASTS_READER: AtomicBool = AtomicBool::new(false);

/// From now on, output that cannot be written is dropped. A signal for the whole job also ends the `tee` behind the
/// launcher, and a rank that is saving its work must not die of `SIGPIPE`.
pub(super) fn outlast_the_reader() {
    OUTLASTS_READER.store(true, Relaxed);
}

/// The forwarding thread. Its descriptor becomes readable when it has finished.
pub(super) struct Forwarder {
    control: UnixStream,
    outputs: Sender<Output>,
    thread: JoinHandle<io::Result<Ending>>,
}

/// A rank's standard output and standard error.
pub(super) struct Output {
    pub(super) job: usize,
    pub(super) rank: usize,
    pub(super) streams: [Handle; 2],
    pub(super) routes: [Route; 2],
}

pub(super) struct Ending {
    /// Whether the last line on standard error is unfinished.
    pub(super) mid_line: bool,
}

impl Forwarder {
    pub(super) fn start() -> io::Result<Self> {
        let streams = Vec::new();
        let identity = |fd| rustix::fs::fstat(fd).ok().map(|file| (file.st_dev, file.st_ino));
        let merged = identity(stdout()) == identity(stderr());
        let streams = Streams {
            streams,
            handles: Epoll::new()?,
            unread: None,
            merged,
            open_lines: [None; 2],
            outcome: Ok(()),
        };
        let (control, theirs) = UnixStream::pair()?;
        // A stalled reader must not hold up the launcher. A full socket is readable already.
        control.set_nonblocking(true)?;
        let (outputs, added) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || streams.forward(&theirs, &added))?;
        Ok(Self { control, outputs, thread })
    }

    pub(super) fn add(&self, outputs: Vec<Output>) {
        // These fail only if the thread has finished.
        if outputs.into_iter().filter_map(|output| self.outputs.send(output).ok()).count() > 0 {
            let _ = (&self.control).write(&[0]);
        }
    }

    /// Tells the thread to finish with what has been written so far.
    pub(super) fn ranks_have_ended(&self) {
        // This fails only if the thread has already finished.
        let _ = self.control.shutdown(Shutdown::Write);
    }

    /// How the output ended, or the first error in writing it.
    pub(super) fn join(self) -> io::Result<Ending> {
        self.thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

impl AsFd for Forwarder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.control.as_fd()
    }
}

struct Stream {
    /// Its job, and its rank there.
    rank: (usize, usize),
    route: Route,
    /// Whether the last bytes that it wrote left a line unfinished.
    is_mid_line: bool,
    handle: Option<Watched>,
    held: Vec<u8>,
    /// When the held bytes began to wait, and how long they wait if they are an unfinished line.
    since: Instant,
    delay: Duration,
    /// Whether it had bytes in this round. A slow reader delays all streams, so time alone does
    /// not show that a rank is silent.
    flowing: bool,
}

impl Stream {
    /// Reads what there is room for, and returns how much that was.
    fn fill(&mut self, scratch: &mut [MaybeUninit<u8>]) -> usize {
        let room = &mut scratch[self.held.len()..];
        let Some(handle) = self.handle.as_ref().filter(|_| !room.is_empty()) else {
            return 0;
        };
        match handle.read(room) {
            Ok(bytes @ [_, ..]) => {
                let length = bytes.len();
                if self.held.is_empty() {
                    self.since = Instant::now();
                }
                self.delay = if length % STDIO_BLOCK == 0 { BLOCK_DELAY } else { PROMPT_DELAY };
                self.held.extend_from_slice(bytes);
                return length;
            }
            Err(Errno::AGAIN | Errno::INTR) => {}
            // A terminal reports its end as an error.
            Ok(_) | Err(_) => self.handle = None,
        }
        0
    }
}

struct Streams {
    streams: Vec<Stream>,
    handles: Epoll,
    /// Whether both sinks are the same file, and so share one open line.
    merged: bool,
    /// For each sink, the stream whose unfinished line was the last thing written.
    open_lines: [Option<usize>; 2],
    /// When to close the streams whose sinks have failed, and which those are.
    unread: Option<(Instant, Vec<usize>)>,
    outcome: io::Result<()>,
}

impl Streams {
    /// Each stream takes the place of one that has ended, if there is one.
    fn add(&mut self, added: &Receiver<Output>) -> io::Result<()> {
        let mut vacant: Vec<_> = (0..self.streams.len()).rev().collect();
        vacant.retain(|&index| {
            let Stream { handle, held, .. } = &self.streams[index];
            handle.is_none()
                && held.is_empty()
                && self.unread.is_none()
                && !self.open_lines.contains(&Some(index))
        });
        for Output { job, rank, streams, routes } in added.try_iter() {
            for (route, handle) in routes.into_iter().zip(streams) {
                let index = vacant.pop().unwrap_or(self.streams.len());
                let stream = Stream {
                    rank: (job, rank),
                    route,
                    is_mid_line: false,
                    handle: Some(self.handles.add(handle, index)?),
                    held: Vec::new(),
                    since: Instant::now(),
                    delay: PROMPT_DELAY,
                    flowing: false,
                };
                match self.streams.get_mut(index) {
                    Some(old) => *old = stream,
                    None => self.streams.push(stream),
                }
            }
        }
        Ok(())
    }

    fn forward(mut self, mut control: &UnixStream, added: &Receiver<Output>) -> io::Result<Ending> {
        let mut scratch = vec![MaybeUninit::uninit(); BUFFER];
        let mut stop_at = None;
        // The streams that hold bytes, or had some in the last round.
        let (mut wake_at, mut busy) = (None, BTreeSet::<usize>::new());
        while stop_at.is_none() || self.streams.iter().any(|stream| stream.handle.is_some()) {
            let now = Instant::now();
            if stop_at.is_some_and(|stop_at| now >= stop_at) {
                break;
            }
            let close_at = self.close_unread(now);
            let fds = [self.handles.as_fd(), control.as_fd()];
            let fds = &fds[..if stop_at.is_none() { 2 } else { 1 }];
            if readable(fds, [wake_at, stop_at, close_at].into_iter().flatten().min())?.get(1)
                == Some(&true)
            {
                let has_ended = control.read(&mut [0; 256])? == 0;
                stop_at = has_ended.then(|| Instant::now() + LINGER);
                self.add(added)?;
            }
            let ready = self.handles.ready();
            busy.extend(ready.keys());
            for &index in &busy {
                let stream = &mut self.streams[index];
                if stream.held.len() < BUFFER {
                    stream.flowing = ready.contains_key(&index) && stream.fill(&mut scratch) > 0;
                }
            }
            // Streams with an open line go first, since finishing a line frees the others.
            let order = self.open_lines.into_iter().flatten().chain(busy.iter().copied());
            wake_at = order.filter_map(|index| self.offer(index, now)).min();
            busy.retain(|&index| {
                let Stream { handle, held, flowing, .. } = &mut self.streams[index];
                let interest =
                    if held.len() < BUFFER { EventFlags::IN } else { EventFlags::empty() };
                handle.iter_mut().for_each(|handle| handle.set_interest(interest));
                *flowing || !held.is_empty()
            });
        }
        self.empty(&mut scratch);
        let mid_line = self.open_lines[usize::from(!self.merged)].is_some();
        self.outcome.map(|()| Ending { mid_line })
    }

    /// Lets ranks find their output closed, as they would without a launcher in between. Returns when to try again.
    fn close_unread(&mut self, now: Instant) -> Option<Instant> {
        let due = self
            .unread
            .take_if(|unread| unread.0 <= now)
            .filter(|_| !OUTLASTS_READER.load(Relaxed));
        for index in due.into_iter().flat_map(|unread| unread.1) {
            (self.streams[index].handle, self.streams[index].held) = (None, Vec::new());
        }
        self.unread.as_ref().map(|unread| unread.0)
    }

    /// Writes what a stream may write now. Returns when to try again, if any is left.
    fn offer(&mut self, index: usize, now: Instant) -> Option<Instant> {
        let stream = &self.streams[index];
        if stream.held.is_empty() {
            return None;
        }
        let open_line = self.sink_index(index).and_then(|sink| self.open_lines[sink]);
        let patience_ends = stream.since + TIMEOUT;
        if let Some(speaker) = open_line.map(|speaker| &self.streams[speaker])
            && speaker.rank != stream.rank
            && speaker.handle.is_some()
            && (speaker.flowing || now < patience_ends)
        {
            return Some(patience_ends);
        }
        let prompt = !stream.flowing && now >= stream.since + stream.delay;
        let length = match stream.held.iter().rposition(|&byte| byte == b'\n') {
            _ if stream.handle.is_none() => stream.held.len(),
            Some(newline) => newline + 1,
            None if prompt || open_line == Some(index) || stream.held.len() == BUFFER => {
                stream.held.len()
            }
            None => 0,
        };
        self.write(index, length);
        let stream = &self.streams[index];
        (!stream.held.is_empty()).then(|| stream.since + stream.delay)
    }

    /// Writes all that is held or in the pipes, one stream after the other.
    fn empty(&mut self, scratch: &mut [MaybeUninit<u8>]) {
        for index in self.open_lines.into_iter().flatten().chain(0..self.streams.len()) {
            // A process that outlives the job could keep a pipe full for ever.
            let mut total = 0;
            loop {
                self.write(index, self.streams[index].held.len());
                match self.streams[index].fill(scratch) {
                    length @ 1.. if total <= PIPE_CAPACITY => total += length,
                    _ => break,
                }
            }
            self.streams[index].held.clear();
        }
    }

    /// `None` for a stream that goes only to a file.
    fn sink_index(&self, index: usize) -> Option<usize> {
        self.streams[index].route.sink.map(|sink| if self.merged { 0 } else { sink })
    }

    /// Writes the first `length` held bytes, on a new line if another rank has the open line.
    fn write(&mut self, index: usize, length: usize) {
        if length == 0 {
            return;
        }
        let stream = &self.streams[index];
        let (prefix, bytes) = (stream.route.prefix(), &stream.held[..length]);
        let is_mid_line = !bytes.ends_with(b"\n");
        let mut outcome = Ok(());
        if let Some(file) = &stream.route.file {
            outcome = write_all(file.as_fd(), &prefixed(bytes, &prefix, stream.is_mid_line));
        }
        if let Some((sink, open_line)) = stream.route.sink.zip(self.sink_index(index)) {
            let speaker =
                std::mem::replace(&mut self.open_lines[open_line], is_mid_line.then_some(index));
            let cuts_in = speaker.is_some_and(|speaker| {
                self.streams[speaker].rank != stream.rank
                    || (!prefix.is_empty() && speaker != index)
            });
            let (fd, bytes) =
                ([stdout(), stderr()][sink], prefixed(bytes, &prefix, speaker == Some(index)));
            let written = write_all(fd, if cuts_in { b"\n" } else { b"" })
                .and_then(|()| write_all(fd, &bytes));
            if written.is_err() {
                let unread =
                    self.unread.get_or_insert_with(|| (Instant::now() + REPRIEVE, Vec::new()));
                for (index, stream) in self.streams.iter_mut().enumerate() {
                    unread.1.extend(stream.route.sink.take_if(|own| *own == sink).map(|_| index));
                }
            }
            outcome = outcome.and(written);
        }
        let stream = &mut self.streams[index];
        stream.held = stream.held.split_off(length.min(stream.held.len()));
        (stream.since, stream.is_mid_line) = (Instant::now(), is_mid_line);
        if self.outcome.is_ok() {
            self.outcome = outcome;
        }
    }
}

/// The bytes with a prefix before each line that begins in them.
fn prefixed<'a>(bytes: &'a [u8], prefix: &str, continues_line: bool) -> Cow<'a, [u8]> {
    if prefix.is_empty() {
        return bytes.into();
    }
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').enumerate();
    let pieces = lines.flat_map(|(number, line)| {
        [if number == 0 && continues_line { b"" } else { prefix.as_bytes() }, line]
    });
    pieces.collect::<Vec<_>>().concat().into()
}
