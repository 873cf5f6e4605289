//! The failure and return of one path to a peer.
//!
//! ```text
//! its link has stalled      Ask -->     <-- Alive     the peer polls, and another path works
//! it still stands still     Stop -->                  the peer aborts the connection
//!                                       <-- Closed, with what it had received
//! aborts too                Closed -->                each end replays what the other lacks
//! ```
//!
//! An end whose transport gives up by itself begins at `Closed`. Neither end agrees to stop while the other has seen
//! an atomic that awaits its result: only the old connection can still bring that.

use std::collections::VecDeque;
use std::time::Duration;

use ironrail_btl::{Error, LinkState, Path, Rail, Recover, Remains, Replay};
use ironrail_rte::Rank;

use super::records::{Record, Step};
use super::tunnel::Tunnel;

/// The pause before a path that is down is tried again. It doubles for one that keeps failing soon after its return.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(64)];
const SOON: Duration = Duration::from_secs(5);

/// Where the users' traffic for a path goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Course {
    Direct,
    /// The same, except for atomics, which wait: the connection is about to be aborted.
    Stopping,
    /// It waits, for what must come before it.
    Held,
    Tunnel,
}

enum Suspicion {
    None,
    Asked,
    Answered { at: Duration, atomics_seen: u32 },
    Stopped { epoch: u64 },
}

pub(super) struct PathState {
    pub(super) path: Path,
    /// `None` for a spare path that has not been needed.
    pub(super) rail: Option<Rail>,
    /// Whether users send on it, so that it should come back.
    pub(super) is_wanted: bool,
    /// As of the last look.
    pub(super) state: LinkState,
    /// Whether it has failed, and not yet been taken back.
    pub(super) is_down: bool,
    /// Whether its link has opened since.
    is_back: bool,
    suspicion: Suspicion,
    /// Those that wait for the peer's receipt.
    remains: Vec<Remains>,
    /// The peer's `Stop` and `Closed`, until they can be acted on.
    pub(super) heard: VecDeque<Step>,
    /// The offset in the tunnel after its last frame there.
    pub(super) last_frame: u64,
    pub(super) error: Option<Error>,
    pause: Duration,
    returned_at: Option<Duration>,
}

/// What the peer's part in a failure has led to.
pub(super) enum Outcome {
    Replay(Replay),
    BeyondRepair(&'static str),
}

impl PathState {
    pub(super) fn new(path: Path, rail: Option<Rail>, is_wanted: bool) -> Self {
        Self {
            path,
            rail,
            is_wanted,
            state: LinkState::Up,
            is_down: false,
            is_back: false,
            suspicion: Suspicion::None,
            remains: Vec::new(),
            heard: VecDeque::new(),
            last_frame: 0,
            error: None,
            pause: PAUSES[0],
            returned_at: None,
        }
    }

    pub(super) fn course(&self) -> Course {
        if !self.remains.is_empty() || self.is_down && self.is_back {
            Course::Held
        } else if self.is_down {
            Course::Tunnel
        } else if matches!(self.suspicion, Suspicion::Stopped { .. }) || !self.heard.is_empty() {
            Course::Stopping
        } else {
            Course::Direct
        }
    }

    /// Whether a frame that is sent on it should arrive.
    pub(super) fn works(&self) -> bool {
        self.rail.is_some() && self.state == LinkState::Up
    }

    /// Whether its last connection has failed, and no other has opened.
    pub(super) fn has_failed(&self) -> bool {
        matches!(self.state, LinkState::Down | LinkState::Refused)
    }

    fn tell(&self, tunnel: &mut Tunnel, step: Step) {
        tunnel.push_record(Record::Path { module: self.path.their_module, step });
    }

    pub(super) fn hear(
        &mut self,
        step: Step,
        link: &dyn Recover,
        (peer, now): (Rank, Duration),
        tunnel: &mut Tunnel,
    ) {
        match step {
            Step::Ask => {
                self.tell(tunnel, Step::Alive { atomics_seen: link.health(peer).atomics_seen })
            }
            Step::Alive { atomics_seen } if matches!(self.suspicion, Suspicion::Asked) => {
                self.suspicion = Suspicion::Answered { at: now, atomics_seen }
            }
            Step::Alive { .. } => {}
            Step::Stop { .. } | Step::Closed { .. } => self.heard.push_back(step),
        }
    }

    fn go_down(&mut self, now: Duration, tunnel: &mut Tunnel) {
        if !std::mem::replace(&mut self.is_down, true) {
            let is_flapping = self.returned_at.is_some_and(|at| now - at < SOON);
            self.pause = if is_flapping { PAUSES[1].min(2 * self.pause) } else { PAUSES[0] };
        }
        if tunnel.carrier == Some(self.path.module) {
            tunnel.set_carrier(None);
        }
    }

    fn take_remains(
        &mut self,
        link: &mut dyn Recover,
        (peer, now): (Rank, Duration),
        tunnel: &mut Tunnel,
    ) {
        while let Some(mut remains) = link.take_remains(peer) {
            self.tell(
                tunnel,
                Step::Closed { epoch: remains.epoch, receipt: Some(remains.receipt) },
            );
            self.error = self.error.take().or(remains.error.take());
            self.remains.push(remains);
            self.go_down(now, tunnel);
        }
    }

    /// Acts on the next of the peer's steps, if it can. The path must be open.
    pub(super) fn follow_peer(
        &mut self,
        link: &mut dyn Recover,
        at @ (peer, now): (Rank, Duration),
        tunnel: &mut Tunnel,
    ) -> Option<Outcome> {
        let (epoch, closed) = match *self.heard.front()? {
            Step::Stop { epoch, atomics_seen } => {
                let health = link.health(peer);
                (health.epoch != epoch || !health.awaits_result(atomics_seen)).then_some(())?;
                (epoch, None)
            }
            Step::Closed { epoch, receipt } => (epoch, Some(receipt)),
            Step::Ask | Step::Alive { .. } => unreachable!("those are not queued"),
        };
        link.abort(peer, epoch).then_some(())?;
        self.heard.pop_front();
        self.take_remains(link, at, tunnel);
        self.go_down(now, tunnel);
        if matches!(self.suspicion, Suspicion::Stopped { epoch: stopped } if stopped <= epoch) {
            self.suspicion = Suspicion::None;
        }
        let replay = match (self.remains.iter().position(|remains| remains.epoch == epoch), closed)
        {
            (Some(index), Some(receipt)) => self.remains.remove(index).replay(receipt),
            (Some(_), None) | (None, Some(None)) => Ok(Replay::default()),
            (None, _) => {
                self.tell(tunnel, Step::Closed { epoch, receipt: None });
                Ok(Replay::default())
            }
        };
        Some(replay.map_or_else(Outcome::BeyondRepair, Outcome::Replay))
    }

    /// Looks at the link, and takes the step that is due. A stalled link gets some `grace` to move after the peer has
    /// answered on another.
    pub(super) fn examine(
        &mut self,
        link: &mut dyn Recover,
        at @ (peer, now): (Rank, Duration),
        grace: Duration,
        tunnel: &mut Tunnel,
    ) {
        self.take_remains(link, at, tunnel);
        let health = link.health(peer);
        self.state = health.state;
        self.error = self.error.take().or_else(|| link.take_refusal(peer));
        match (self.state, &self.suspicion) {
            (_, Suspicion::Stopped { .. }) => {}
            (LinkState::Stalled, Suspicion::None) => {
                self.tell(tunnel, Step::Ask);
                self.suspicion = Suspicion::Asked;
            }
            (LinkState::Stalled, &Suspicion::Answered { at, atomics_seen })
                if now - at >= grace =>
            {
                self.suspicion = Suspicion::None;
                if !health.awaits_result(atomics_seen) {
                    self.tell(
                        tunnel,
                        Step::Stop { epoch: health.epoch, atomics_seen: health.atomics_seen },
                    );
                    self.suspicion = Suspicion::Stopped { epoch: health.epoch };
                }
            }
            (LinkState::Stalled, _) => {}
            _ => self.suspicion = Suspicion::None,
        }
        if self.has_failed() && !self.is_down && self.rail.is_some() {
            // It never opened, so there is nothing to replay. The peer's answer shows that it is alive.
            self.tell(
                tunnel,
                Step::Stop { epoch: health.epoch.saturating_sub(1), atomics_seen: 0 },
            );
            self.go_down(now, tunnel);
        }
        self.is_back = self.state == LinkState::Up;
        if self.has_failed() && self.is_wanted {
            link.redial(peer, self.pause);
        } else if self.is_down
            && self.is_back
            && self.remains.is_empty()
            && tunnel.has_delivered(self.last_frame)
        {
            (self.is_down, self.error, self.returned_at) = (false, None, Some(now));
        }
    }
}
