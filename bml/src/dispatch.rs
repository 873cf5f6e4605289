//! Polls the transports, and gives each frame and completion to the user that it belongs to.

use std::any::TypeId;

use ironrail_btl::{Frame, Sink, Stage, Token};
use ironrail_rte::Rank;

use crate::wire::{ACK, NUDGE, PING, PONG, SEGMENT, TunnelHeader};
use crate::{Endpoints, Error, Garbled, Parting, User, UserId};

/// The endpoints of one rank, with their users.
///
/// The first user is part of the type, so that its usual frame is handled inside the polling loop.
/// The others are [registered](Self::register), and cost nothing while they are idle.
pub struct Bml<First> {
    /// Declared first, so that devices stop before the users' memory is dropped.
    endpoints: Endpoints,
    users: Users<First>,
}

struct Registered {
    type_id: TypeId,
    user: Box<dyn User>,
}

/// What a poll found for this layer, and which needs the endpoints.
enum Arrival {
    Ping(Rank, u8),
    Pong(Rank, u8),
    Nudge(Rank, u32),
    Segment(Rank, TunnelHeader, Vec<u8>),
    Ack(Rank, TunnelHeader),
    LinkChanged(Rank, bool),
    /// The key and the result of an atomic that a peer had relayed.
    Fetched(u32, u64),
    Garbled(Rank),
    Failure(ironrail_btl::Error),
}

/// The transports' sink.
struct Users<First> {
    first: First,
    others: [Option<Registered>; UserId::COUNT],
    arrivals: Vec<Arrival>,
    /// Whether something has come for this layer or one of the others.
    is_due: bool,
    has_enough: bool,
}

impl<First: User> Users<First> {
    fn get(&mut self, id: UserId) -> Option<&mut dyn User> {
        if id == First::id() {
            return Some(&mut self.first);
        }
        self.is_due = true;
        Some(&mut *self.others[id.index()].as_mut()?.user)
    }

    fn others(&mut self) -> impl Iterator<Item = &mut dyn User> {
        self.others.iter_mut().flatten().map(|registered| &mut *registered.user)
    }

    fn for_each(&mut self, mut call: impl FnMut(&mut dyn User)) {
        call(&mut self.first);
        self.others().for_each(call);
    }

    fn note(&mut self, arrival: Arrival) {
        self.arrivals.push(arrival);
        self.is_due = true;
    }

    #[inline(never)]
    fn dispatch(&mut self, frame: Frame<'_>) {
        let id = UserId::of_kind(frame.kind);
        let handled = match (frame.kind, frame.header) {
            _ if id == First::id() => self.first.receive(frame),
            (PING, &[rail]) => return self.note(Arrival::Ping(frame.from, rail)),
            (PONG, &[rail]) => return self.note(Arrival::Pong(frame.from, rail)),
            (NUDGE, &[a, b, c, d]) => {
                return self.note(Arrival::Nudge(frame.from, u32::from_le_bytes([a, b, c, d])));
            }
            (SEGMENT | ACK, header) => match bytemuck::try_pod_read_unaligned(header) {
                Ok(header) if frame.kind == ACK => {
                    return self.note(Arrival::Ack(frame.from, header));
                }
                Ok(header) => {
                    return self.note(Arrival::Segment(frame.from, header, frame.payload.to_vec()));
                }
                Err(_) => Err(Garbled),
            },
            _ => self.get(id).map_or(Err(Garbled), |user| user.receive(frame)),
        };
        self.has_enough = id == First::id() && self.first.has_enough();
        if handled.is_err() {
            self.note(Arrival::Garbled(frame.from));
        }
    }
}

impl<First: User> Sink for Users<First> {
    #[inline(always)]
    fn frame(&mut self, frame: Frame<'_>) {
        match self.first.receive_inline(frame) {
            Some(has_enough) => self.has_enough = has_enough,
            // Built anew, or every frame would be put on the stack for the sake of this call.
            None => self.dispatch(Frame::new(frame.from, frame.kind, frame.header, frame.payload)),
        }
    }

    fn completed(&mut self, token: Token, stage: Stage) {
        let id = UserId::of_token(token);
        match (self.get(id), stage) {
            (Some(user), _) => user.complete(token.0 as u32, stage),
            (None, Stage::Fetched(old)) if id == UserId::BML => {
                self.note(Arrival::Fetched(token.0 as u32, old))
            }
            (None, _) => {}
        }
    }

    fn link_changed(&mut self, peer: Rank, is_trouble: bool) {
        self.note(Arrival::LinkChanged(peer, is_trouble));
    }

    fn failed(&mut self, error: ironrail_btl::Error) {
        self.note(Arrival::Failure(error));
    }

    #[inline(always)]
    fn should_stop_polling(&self) -> bool {
        self.has_enough
    }
}

impl<First: User> Bml<First> {
    /// Gives the endpoints their first user.
    pub fn new(endpoints: Endpoints, first: First) -> Self {
        let (others, arrivals) = Default::default();
        Self {
            endpoints,
            users: Users { first, others, arrivals, is_due: false, has_enough: false },
        }
    }

    /// Adds a user. Do so before a peer can send to it.
    ///
    /// # Panics
    /// If its id is taken.
    pub fn register<U: User>(&mut self, user: U) {
        let place = &mut self.users.others[U::id().index()];
        assert!(place.is_none() && U::id() != First::id(), "another user has this id");
        *place = Some(Registered { type_id: TypeId::of::<U>(), user: Box::new(user) });
    }

    /// A registered user, and the endpoints for it to send through.
    #[inline(always)]
    pub fn user<U: User>(&mut self) -> Option<(&mut U, &mut Endpoints)> {
        let Registered { type_id, user } = self.users.others[U::id().index()].as_mut()?;
        let user: *mut dyn User = &raw mut **user;
        // SAFETY: the box was made from a value of this very type. `Any` would take a call to say so.
        (*type_id == TypeId::of::<U>()).then(|| (unsafe { &mut *user.cast() }, &mut self.endpoints))
    }

    /// The first user.
    #[inline(always)]
    pub fn first(&self) -> &First {
        &self.users.first
    }

    /// The first user, and the endpoints for it to send through.
    #[inline(always)]
    pub fn first_mut(&mut self) -> (&mut First, &mut Endpoints) {
        (&mut self.users.first, &mut self.endpoints)
    }

    /// The endpoints.
    #[inline(always)]
    pub fn endpoints(&self) -> &Endpoints {
        &self.endpoints
    }

    /// Polls the transports once, and has the users send what is waiting. Returns whether anything
    /// happened.
    #[inline(always)]
    pub fn progress(&mut self) -> bool {
        let happened = self.endpoints.transports.poll(&mut self.users);
        if self.users.first.wants_progress() | self.users.is_due | self.endpoints.is_due {
            return self.finish_progress() | happened;
        }
        happened
    }

    /// The part of a progress call that a small message does not need.
    #[inline(never)]
    fn finish_progress(&mut self) -> bool {
        let mut happened = false;
        if self.users.is_due | self.endpoints.is_due {
            happened = self.serve_others();
        }
        self.users.first.wants_progress() && self.users.first.progress(&mut self.endpoints)
            || happened
    }

    #[inline(never)]
    fn serve_others(&mut self) -> bool {
        let Self { endpoints, users } = self;
        // Failures come first, so that the owner can end the job on a new one before any rail is closed.
        let failed = endpoints.take_failed();
        for &peer in &failed {
            if endpoints.parting(peer) == Parting::No {
                users.for_each(|user| user.peer_failed(endpoints, peer));
            } else {
                users.for_each(|user| user.peer_left(endpoints, peer));
                endpoints.remove_peer(peer);
            }
        }
        let mut happened = !failed.is_empty();
        let (mut arrivals, mut changed) = (std::mem::take(&mut users.arrivals), Vec::new());
        for arrival in arrivals.drain(..) {
            // A link that stands still is reported again and again, which is no reason to stay awake.
            happened |= !matches!(arrival, Arrival::LinkChanged(_, true));
            match arrival {
                Arrival::LinkChanged(peer, true) if endpoints.parting(peer) == Parting::Closing => {
                    endpoints.forget(peer)
                }
                Arrival::LinkChanged(peer, _) if !endpoints.knows(peer) => {}
                Arrival::Nudge(peer, messages) => endpoints.take_nudge(peer, messages),
                Arrival::Ping(peer, rail) => endpoints.take_ping(peer, rail),
                Arrival::Pong(peer, rail) => {
                    let now = endpoints.clock()();
                    match endpoints.update(peer, |endpoint| endpoint.take_pong(rail, now)) {
                        Some(true) => users.for_each(|user| user.endpoint_changed(endpoints, peer)),
                        Some(false) => {}
                        None => endpoints.fail_peer(peer, Error::Garbled(peer)),
                    }
                }
                Arrival::Segment(peer, header, bytes) => {
                    endpoints.take_segment(peer, header, bytes)
                }
                Arrival::Ack(peer, header) => endpoints.take_ack(peer, header),
                Arrival::LinkChanged(peer, is_trouble) => {
                    changed.extend(endpoints.link_changed(peer, is_trouble).then_some(peer))
                }
                Arrival::Fetched(key, old) => endpoints.atomic_ended(key, old),
                Arrival::Garbled(peer) => endpoints.fail_peer(peer, Error::Garbled(peer)),
                Arrival::Failure(error @ ironrail_btl::Error::Link { peer, .. }) => {
                    endpoints.fail_peer(peer, error.into())
                }
                Arrival::Failure(error) => endpoints.fail_all(error.into()),
            }
        }
        (users.arrivals, users.is_due) = (arrivals, false);
        if endpoints.failover.has_work() {
            happened |= endpoints.fail_over(users, &mut changed);
        }
        for peer in changed {
            users.for_each(|user| user.endpoint_changed(endpoints, peer));
        }
        happened |= endpoints.send_pings() | endpoints.send_nudges();
        let mut is_wanted = false;
        for user in users.others().filter(|user| user.wants_progress()) {
            happened |= user.progress(endpoints);
            is_wanted |= user.wants_progress();
        }
        endpoints.is_due = is_wanted || endpoints.has_work() || !users.arrivals.is_empty();
        happened
    }

    /// Whether this layer or a registered user wants progress calls.
    #[inline(always)]
    pub fn has_work(&self) -> bool {
        self.endpoints.is_due
    }

    /// Whether one of them waits for something that no wake descriptor will announce.
    pub fn is_stalled(&self) -> bool {
        self.endpoints.has_work()
            || self.users.others.iter().flatten().any(|registered| registered.user.is_stalled())
    }
}
