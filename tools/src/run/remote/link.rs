//! One end of the connection between launcher and daemon. It never blocks.
//!
//! It carries messages, and *channels*, which join a handle at this end to one at the other.
//! Each has a window of its own, so output that nobody reads holds up nothing else. Channel 0 is
//! standard input; PMI, output and errors follow for each of the host's ranks.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use rustix::io::{Errno, ioctl_fionbio, read, write};

use super::message::{GREETING, Garbled, Message, VERSION};
use crate::run::epoll::{Epoll, EventFlags, Watched};
use crate::run::handle::Handle;
use crate::run::poll::Poller;

const WINDOW: usize = 64 << 10;
/// The time between heartbeats is a part of the time-out, within these bounds.
const HEARTBEAT: [Duration; 2] = [Duration::from_millis(400), Duration::from_secs(5)];
/// The most that a remote shell may print before the daemon's greeting.
const NOISE_LIMIT: usize = 1 << 20;
/// The most that a pipe holds. A process that outlives the job could keep one full for ever.
const LAST_OUTPUT: usize = 1 << 20;

/// Why the other end is lost.
pub(super) enum LinkError {
    Closed,
    Silent,
    Garbled,
    Version(String),
}

struct Channel {
    handle: Watched,
    /// Received, and not yet written to `handle`.
    pending: Vec<u8>,
    /// Sent, and not yet passed on by the other end.
    in_flight: usize,
    /// Whether the other end has closed.
    closing: bool,
    /// How much more to read, once the job is over.
    budget: Option<usize>,
}

pub(super) struct Link {
    input: OwnedFd,
    output: OwnedFd,
    received: Vec<u8>,
    unsent: Vec<u8>,
    /// Those that are open. Both ends number them in the order of attaching.
    channels: BTreeMap<u32, Channel>,
    next_channel: u32,
    handles: Epoll,
    /// The channels that have work, whatever their handles say.
    due: BTreeSet<u32>,
    /// Until the greeting has come, nothing is sent: a shell's start-up might read it.
    pub(super) greeted: bool,
    /// How long the other end may be silent.
    pub(super) timeout: Duration,
    is_hurried: bool,
    heard: Instant,
    next_beat: Instant,
}

impl Link {
    pub(super) fn to_daemon(
        input: OwnedFd,
        output: OwnedFd,
        timeout: Duration,
    ) -> io::Result<Self> {
        ioctl_fionbio(&input, true)?;
        ioctl_fionbio(&output, true)?;
        let (received, unsent, now) = (vec![], vec![], Instant::now());
        Ok(Self {
            input,
            output,
            received,
            unsent,
            channels: BTreeMap::new(),
            next_channel: 0,
            handles: Epoll::new()?,
            due: BTreeSet::new(),
            greeted: false,
            timeout,
            is_hurried: false,
            heard: now,
            next_beat: now,
        })
    }

    pub(super) fn to_launcher(
        input: OwnedFd,
        output: OwnedFd,
        timeout: Duration,
    ) -> io::Result<Self> {
        let unsent = [GREETING, VERSION.as_bytes(), b"\n"].concat();
        Ok(Self { unsent, greeted: true, ..Self::to_daemon(input, output, timeout)? })
    }

    /// Goes on over other descriptors, before the greeting.
    pub(super) fn reconnect(&mut self, input: OwnedFd, output: OwnedFd) -> io::Result<()> {
        ioctl_fionbio(&input, true)?;
        (self.input, self.output, self.received) = (input, output, Vec::new());
        Ok(())
    }

    fn heartbeat(&self) -> Duration {
        if self.is_hurried {
            HEARTBEAT[0]
        } else {
            (self.timeout / 50).clamp(HEARTBEAT[0], HEARTBEAT[1])
        }
    }

    /// Also makes the next heartbeat due.
    pub(super) fn excuse_silence(&mut self) {
        (self.heard, self.next_beat) = (Instant::now(), Instant::now());
    }

    /// Makes heartbeats frequent, since the other end will no longer wait long.
    pub(super) fn hurry(&mut self) {
        self.is_hurried = true;
        self.next_beat = Instant::now();
    }

    /// The last heartbeat may have come that long before an outage.
    fn is_overdue(&self) -> bool {
        self.heard.elapsed()
            >= self.timeout
                + if self.greeted { self.heartbeat() - HEARTBEAT[0] } else { Duration::ZERO }
    }

    /// Whether [`receive`](Self::receive) has anything to say.
    pub(super) fn needs_attention(&self, poller: &Poller) -> bool {
        poller.is_ready(self.input.as_fd()) || self.is_overdue()
    }

    /// Adds the next channel; without a handle, a closed one.
    pub(super) fn attach(&mut self, handle: Option<impl Into<Handle>>) -> io::Result<()> {
        self.next_channel += 1;
        let Some(handle) = handle else { return Ok(()) };
        let handle = self.handles.add(handle, self.next_channel as usize - 1)?;
        let channel =
            Channel { handle, pending: vec![], in_flight: 0, closing: false, budget: None };
        self.channels.insert(self.next_channel - 1, channel);
        Ok(())
    }

    /// Closes the next channel, which the other end has attached.
    pub(super) fn skip(&mut self) {
        self.close(self.next_channel);
        self.next_channel += 1;
    }

    pub(super) fn next_channel(&self) -> u32 {
        self.next_channel
    }

    pub(super) fn send(&mut self, message: &Message) {
        message.append_to(&mut self.unsent);
    }

    /// Writes what it can, with a heartbeat if one is due.
    pub(super) fn flush(&mut self) {
        let now = Instant::now();
        if now >= self.next_beat {
            self.next_beat = now + self.heartbeat();
            if self.unsent.is_empty() {
                self.send(&Message::Heartbeat);
            }
        }
        if self.greeted && !self.unsent.is_empty() {
            match write(&self.output, &self.unsent) {
                Ok(length) => drop(self.unsent.drain(..length)),
                Err(Errno::AGAIN | Errno::INTR) => {}
                // `receive` reports a broken link, after the last messages of the other end.
                Err(_) => self.unsent.clear(),
            }
        }
    }

    pub(super) fn is_flushed(&self) -> bool {
        self.unsent.is_empty()
    }

    pub(super) fn has_open_channels(&self) -> bool {
        !self.channels.is_empty()
    }

    /// Makes every channel close once what is waiting in its handle has been sent.
    pub(super) fn close_after_sending(&mut self) {
        self.channels.values_mut().for_each(|channel| channel.budget = Some(LAST_OUTPUT));
        self.due.extend(self.channels.keys());
    }

    /// Makes every channel close once what was received has been written.
    pub(super) fn close_after_writing(&mut self) {
        self.channels.values_mut().for_each(|channel| channel.closing = true);
        self.due.extend(self.channels.keys());
    }

    pub(super) fn watch_connection(&mut self, poller: &mut Poller) {
        self.flush();
        poller.watch(self.input.as_fd(), PollFlags::IN);
        if self.greeted && !self.unsent.is_empty() {
            poller.watch(self.output.as_fd(), PollFlags::OUT);
        }
        poller.wake_at(self.next_beat);
    }

    pub(super) fn watch_channels(&self, poller: &mut Poller) {
        poller.watch(self.handles.as_fd(), PollFlags::IN);
        if !self.due.is_empty() {
            poller.wake_at(Instant::now());
        }
    }

    /// Takes in what has come, and returns the messages that are not the link's own.
    pub(super) fn receive(&mut self) -> Result<Vec<Message>, LinkError> {
        let mut buffer = [MaybeUninit::uninit(); WINDOW];
        match read(&self.input, &mut buffer) {
            Ok((bytes @ [_, ..], _)) => self.received.extend_from_slice(bytes),
            Err(Errno::AGAIN | Errno::INTR) if !self.is_overdue() => {
                return Ok(Vec::new());
            }
            Err(Errno::AGAIN | Errno::INTR) => return Err(LinkError::Silent),
            Ok(_) | Err(_) => return Err(LinkError::Closed),
        }
        if !self.greeted && !self.find_greeting()? {
            return if !self.is_overdue() { Ok(Vec::new()) } else { Err(LinkError::Silent) };
        }
        self.heard = Instant::now();
        let (mut rest, mut messages) = (&self.received[..], Vec::new());
        while let Some(message) = Message::take(&mut rest).map_err(|Garbled| LinkError::Garbled)? {
            let channel = match message {
                Message::Heartbeat => continue,
                Message::Data { channel, .. }
                | Message::Credit { channel, .. }
                | Message::Close { channel } => channel,
                _ => {
                    messages.push(message);
                    continue;
                }
            };
            self.due.insert(channel);
            let Some(channel) = self.channels.get_mut(&channel) else { continue };
            match message {
                Message::Data { bytes, .. } if channel.pending.len() + bytes.len() <= WINDOW => {
                    channel.pending.extend(bytes);
                }
                Message::Credit { bytes, .. } if bytes as usize <= channel.in_flight => {
                    channel.in_flight -= bytes as usize;
                }
                Message::Close { .. } => channel.closing = true,
                _ => return Err(LinkError::Garbled),
            }
        }
        self.received.drain(..self.received.len() - rest.len());
        Ok(messages)
    }

    fn find_greeting(&mut self) -> Result<bool, LinkError> {
        let start = self.received.windows(GREETING.len()).position(|bytes| bytes == GREETING);
        let rest = start.map_or(&[][..], |start| &self.received[start + GREETING.len()..]);
        let Some(end) = rest.iter().position(|&byte| byte == b'\n') else {
            return if self.received.len() > NOISE_LIMIT {
                Err(LinkError::Garbled)
            } else {
                Ok(false)
            };
        };
        match &rest[..end] {
            version if version == VERSION.as_bytes() => {}
            // A terminal in between changes bytes.
            [.., b'\r'] => return Err(LinkError::Garbled),
            other => {
                return Err(LinkError::Version(other[..end.min(40)].escape_ascii().to_string()));
            }
        }
        self.received = rest[end + 1..].to_vec();
        self.greeted = true;
        Ok(true)
    }

    /// Moves bytes between the link and the channels' handles.
    pub(super) fn forward_channels(&mut self, poller: &Poller) {
        let is_any_ready = poller.is_ready(self.handles.as_fd());
        let ready = if is_any_ready { self.handles.ready() } else { BTreeMap::new() };
        self.due.extend(ready.keys().map(|&index| index as u32));
        for index in std::mem::take(&mut self.due) {
            let is_draining = self.channels.get(&index).is_some_and(|it| it.budget.is_some());
            if is_draining || ready.get(&(index as usize)) == Some(&true) {
                self.read_channel(index);
            }
            self.write_channel(index);
            let Some(channel) = self.channels.get_mut(&index) else { continue };
            let mut interest = EventFlags::empty();
            interest.set(EventFlags::IN, channel.in_flight < WINDOW);
            interest.set(EventFlags::OUT, !channel.pending.is_empty());
            channel.handle.set_interest(interest);
            self.due.extend((is_draining && channel.in_flight < WINDOW).then_some(index));
        }
    }

    /// Sends what is waiting in a channel's handle, as far as the window allows.
    pub(super) fn read_channel(&mut self, index: u32) {
        let channel = self.channels.get_mut(&index).filter(|channel| channel.in_flight < WINDOW);
        let Some(channel) = channel else { return };
        let mut buffer = [MaybeUninit::uninit(); WINDOW];
        match channel.handle.read(&mut buffer[channel.in_flight..]) {
            Ok(bytes @ [_, ..]) if channel.budget != Some(0) => {
                let (length, bytes) = (bytes.len(), bytes.to_vec());
                channel.in_flight += length;
                channel.budget = channel.budget.map(|budget| budget.saturating_sub(length));
                self.send(&Message::Data { channel: index, bytes });
            }
            Err(Errno::AGAIN | Errno::INTR) if channel.budget.is_none() => {}
            Ok(_) | Err(_) => self.close(index),
        }
    }

    fn write_channel(&mut self, index: u32) {
        if let Some(channel) = self.channels.get_mut(&index).filter(|it| !it.pending.is_empty()) {
            match channel.handle.write(&channel.pending) {
                Ok(length) => {
                    channel.pending = channel.pending.split_off(length);
                    self.send(&Message::Credit { channel: index, bytes: length as u32 });
                }
                Err(Errno::AGAIN | Errno::INTR) => {}
                Err(_) => self.close(index),
            }
        }
        if self.channels.get(&index).is_some_and(|it| it.closing && it.pending.is_empty()) {
            self.channels.remove(&index);
        }
    }

    fn close(&mut self, index: u32) {
        self.channels.remove(&index);
        self.send(&Message::Close { channel: index });
    }
}
