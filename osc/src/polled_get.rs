//! A get from the program's own memory on this node, answered by a target that happens to be polling.
//!
//! ```text
//! origin  -- ReadRequest -->  target, if one of its calls is polling
//!         <-- ReadReply, ... --
//! ```
//!
//! Two copies through shared memory take a fraction of the time of cross-memory attach. But a target need
//! not answer, or answer in full: after a few microseconds the origin takes the rest by cross-memory attach,
//! and then asks that target ever more seldom. A request that has been given up is never served, since its
//! memory may be gone by then.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use ironrail_bml::Endpoints;
use ironrail_btl::Frame;
use ironrail_datatype::Buffer;
use ironrail_rte::Rank;

use crate::control::ABANDONED;
use crate::state::Windows;
use crate::targets::Target;
use crate::wire::{self, ReadRequest};
use crate::{Driver, Osc, Window};

/// How long the origin waits for the next fragment.
const PATIENCE: Duration = Duration::from_micros(5);
const POLLS_PER_LOOK_AT_CLOCK: u32 = 32;
/// The most bytes in a request, which its answer finds room for, and in a frame.
const LONGEST: usize = 256 << 10;
const FRAGMENT: usize = 16 << 10;
/// The most gets that pass over a target which has not answered.
const LONGEST_PAUSE: u16 = 1024;

#[derive(Default)]
pub(crate) struct PolledGets {
    /// This rank's request. While one thread has it, the others do without.
    asked: Option<Asked>,
    serial: u64,
    /// Those of other ranks, until the poll is over.
    to_serve: Vec<(Rank, ReadRequest)>,
    /// Set while the polls are not the program's, which is computing and has no CPU to spare.
    pub(crate) is_declining: bool,
}

struct Asked {
    peer: Rank,
    landing: Buffer,
    done: usize,
}

/// How often a target is passed over.
#[derive(Default)]
pub(crate) struct Pause {
    left: u16,
    last: u16,
}

impl PolledGets {
    pub(crate) fn has_requests(&self) -> bool {
        !self.to_serve.is_empty()
    }

    /// Returns `None` if the frame makes no sense.
    pub(crate) fn receive(&mut self, frame: Frame<'_>) -> Option<()> {
        if frame.kind == wire::READ_REQUEST {
            let request = bytemuck::try_pod_read_unaligned(frame.header).ok()?;
            self.to_serve.extend((!self.is_declining).then_some((frame.from, request)));
        } else if bytemuck::try_pod_read_unaligned::<u64>(frame.header).ok()? == self.serial
            && let Some(asked) = self.asked.as_mut().filter(|asked| asked.peer == frame.from)
        {
            // SAFETY: the origin is in the call that lent the buffer, for as long as `asked` is there.
            unsafe { asked.landing.write(asked.done, frame.payload) };
            asked.done += frame.payload.len();
        }
        Some(())
    }

    /// Answers as much as the rails take at once. Returns whether there was a request.
    pub(crate) fn serve(&mut self, windows: &mut Windows, endpoints: &mut Endpoints) -> bool {
        let happened = self.has_requests();
        for (origin, ReadRequest { window, address, len, serial, abandoned }) in
            self.to_serve.drain(..)
        {
            let is_wanted = |own: &&mut Target| {
                own.control.is_some_and(|block| block.word(ABANDONED).load(Relaxed) == abandoned)
                    && own.regions.cover(address, len)
            };
            let own =
                windows.find(Window(window as u32)).map(|state| state.own()).filter(is_wanted);
            let Some(rail) = own.and_then(|_| Some(endpoints.connect(origin).ok()?.primary_rail()))
            else {
                continue;
            };
            // SAFETY: the bytes lie in the window, whose memory is alive.
            let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, len as usize) };
            let _ = bytes.chunks(FRAGMENT.min(rail.max_send_size)).try_for_each(|fragment| {
                endpoints.am_send_bytes(rail, wire::READ_REPLY, &serial.to_ne_bytes(), fragment)
            });
        }
        happened
    }
}

impl Osc {
    /// Says whether the polls that follow are made for a program that is outside MPI. Those leave to the origins
    /// what they can do without this rank.
    pub fn set_unattended(&mut self, is_unattended: bool) {
        self.polled_gets.is_declining = is_unattended;
    }

    /// Returns `None` unless a request has left.
    fn ask(
        &mut self,
        endpoints: &mut Endpoints,
        (window, rank): (Window, u32),
        address: u64,
        landing: Buffer,
    ) -> Option<()> {
        let (gets, state) = (&mut self.polled_gets, self.windows.find(window)?);
        let target = state
            .targets
            .get_mut(rank)
            .filter(|_| gets.asked.is_none() && state.module.is_none())?;
        let rail = target.path.as_ref().filter(|path| path.attaches)?.frames;
        if target.pause.left > 0 {
            target.pause.left -= 1;
            return None;
        }
        gets.serial += 1;
        let request = ReadRequest {
            window: target.address.window,
            address,
            len: landing.len() as u64,
            serial: gets.serial,
            abandoned: target.control?.word(ABANDONED).load(Relaxed),
        };
        endpoints
            .am_send_bytes(rail, wire::READ_REQUEST, bytemuck::bytes_of(&request), &[])
            .ok()?;
        gets.asked = Some(Asked { peer: target.rank, landing, done: 0 });
        Some(())
    }

    /// Ends the request, and returns how many bytes have come.
    fn stop_asking(&mut self, window: Window, rank: u32) -> usize {
        let Some(Asked { landing, done, .. }) = self.polled_gets.asked.take() else { return 0 };
        if let Some(Target { pause, control, .. }) =
            self.windows.find(window).and_then(|it| it.targets.get_mut(rank))
        {
            if done < landing.len() {
                control.iter().for_each(|block| _ = block.word(ABANDONED).fetch_add(1, SeqCst));
                pause.last = (2 * pause.last + 1).min(LONGEST_PAUSE);
                pause.left = pause.last;
            } else {
                pause.last /= 2;
            }
        }
        done.min(landing.len())
    }
}

impl Window {
    /// Gets what a polling target gives of the run at `address`, and returns how many bytes that is.
    ///
    /// # Safety
    /// `here` is alive, and nothing else uses it.
    pub(crate) unsafe fn get_while_polled(
        self,
        driver: &impl Driver,
        rank: u32,
        address: u64,
        here: &Buffer,
    ) -> usize {
        let mut done = 0;
        while done < here.len() && driver.may_spin() {
            let len = LONGEST.min(here.len() - done);
            let (mut polls, mut last_look) = (0, None);
            let got = driver.wait(|osc, endpoints| {
                polls += 1;
                if polls == 1 {
                    let asked = osc.ask(
                        endpoints,
                        (self, rank),
                        address + done as u64,
                        here.slice(done..done + len),
                    );
                    return asked.map_or(Some(0), |()| None);
                }
                let come = osc.polled_gets.asked.as_ref().map_or(len, |asked| asked.done);
                let is_overdue = polls % POLLS_PER_LOOK_AT_CLOCK == 0 && {
                    let now = endpoints.clock()();
                    last_look.take_if(|&mut (_, before)| before < come);
                    now - last_look.get_or_insert((now, come)).0 > PATIENCE
                };
                (come >= len || is_overdue).then(|| osc.stop_asking(self, rank))
            });
            done += got;
            if got < len {
                break;
            }
        }
        done
    }
}
