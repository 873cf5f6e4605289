//! The middle of a large message, by get or put.
//!
//! The receiver cuts it into pieces, and each rail claims another as it finishes the last, so a
//! wrong bandwidth figure corrects itself. A piece that either end cannot register is copied.

use std::ops::Range;
use std::time::Duration;

use ironrail_bml::{Endpoints, UserId};
use ironrail_btl::{Access, Flags, Key, Local, Mover, Rail, Registration, Remote, Transports};
use ironrail_rte::Rank;

use super::Ob1;
use super::peer::Reply;
use super::protocol_tuner::Setting;
use super::receive::Receive;
use super::route::{Lane, Route};
use super::wire::{PutDone, PutWanted};
use crate::Protocol;
use crate::base::Base;

/// How the middle of a message moves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Copy,
    Get,
    Put,
}

/// A registered range, at either end, while a put or get moves it.
pub(super) struct Piece {
    pub(super) peer: Rank,
    rail: Rail,
    registration: Registration,
    /// Whether that is its own, and not its receive's.
    owns_registration: bool,
    role: Role,
}

impl Piece {
    pub(super) fn deregister(&self, endpoints: &mut Endpoints) {
        if self.owns_registration {
            endpoints.module(self.rail).deregister(self.registration);
        }
    }
}

enum Role {
    Receiving {
        receive: u32,
        lane: usize,
        len: usize,
    },
    /// With the receiver's name for the piece.
    Putting(u32),
}

/// A put or get that has not been handed to its rail.
pub(super) struct Operation {
    piece: u32,
    /// An address, so that the outbox can move between threads.
    local: usize,
    len: usize,
    remote: Remote,
}

impl Receive {
    /// Whether the lane numbered `index` can move this message by `method`.
    fn suits(&self, method: Method, index: usize, lane: &Lane) -> bool {
        match method {
            Method::Get => {
                lane.rail.flags.contains(Flags::GET) && self.open.keyed_rails >> index & 1 != 0
            }
            Method::Put => lane.rail.flags.contains(Flags::PUT),
            Method::Copy => false,
        }
    }

    fn key(&self, lane: usize) -> Key {
        self.keys[(u32::from(self.open.keyed_rails) & ((1 << lane) - 1)).count_ones() as usize]
    }

    /// Ends the registrations that its pieces have shared.
    pub(super) fn deregister(&mut self, endpoints: &mut Endpoints) {
        for (rail, registration) in self.registrations.drain(..) {
            registration
                .into_iter()
                .for_each(|registration| endpoints.module(rail).deregister(registration));
        }
    }

    /// Widens the unclaimed range into the head and the tail, so that both ends are aligned.
    fn align(&mut self, base: usize, alignment: usize) {
        let Range { start, end } = &mut self.unclaimed;
        *start = start.checked_sub((base + *start) % alignment).unwrap_or(*start);
        let aligned_end = (base + *end).next_multiple_of(alignment) - base;
        if aligned_end <= self.open.len as usize {
            *end = aligned_end;
        }
    }
}

/// Pieces are cut no finer than this to balance the rails, unless `rdma_pipeline_frag_size` is less.
const FINEST_SHARE: usize = 16 << 10;

/// The lane that takes the next piece of a message, and the piece's size, if a lane should now.
///
/// A lane's piece is its share of the message, in twice as many parts as it keeps in flight. Near
/// the end, a slow lane leaves a piece that it would deliver after the others had done the rest.
fn next_piece(transports: &Transports, route: &Route, receive: &Receive) -> Option<(usize, usize)> {
    let suitable = || {
        route
            .lanes
            .iter()
            .enumerate()
            .filter(|&(index, lane)| receive.suits(receive.method, index, lane))
    };
    let is_any_usable = suitable().any(|(_, lane)| lane.is_usable);
    let lanes = || suitable().filter(|(_, lane)| lane.is_usable || !is_any_usable);
    let figures = |lane: &Lane| transports.properties(lane.rail);
    let has_room = |lane: &Lane| lane.pieces_in_flight < figures(lane).rdma_pipeline_depth;
    if lanes().count() == 1 {
        return lanes()
            .find(|(_, lane)| has_room(lane))
            .map(|(index, lane)| (index, figures(lane).rdma_pipeline_frag_size));
    }
    let measured = lanes().all(|(_, lane)| lane.rate().is_some());
    let rate = |lane: &Lane| {
        lane.rate().filter(|_| measured).unwrap_or(figures(lane).bandwidth.max(1).into())
    };
    let total_rate: u128 = lanes().map(|(_, lane)| rate(lane)).sum();
    let size = |lane: &Lane| {
        let share = (u128::from(receive.open.len) * rate(lane) / total_rate) as usize;
        let part = (share / (2 * figures(lane).rdma_pipeline_depth)).max(FINEST_SHARE);
        part.min(figures(lane).rdma_pipeline_frag_size).min(receive.unclaimed.len())
    };
    let time = |bytes: usize, rate: u128| ((bytes as u128) << 40) / rate;
    let finish = |lane: &Lane| time(lane.bytes_in_flight + size(lane), rate(lane));
    let left =
        receive.unclaimed.len() + lanes().map(|(_, lane)| lane.bytes_in_flight).sum::<usize>();
    let soonest = lanes().map(|(_, lane)| finish(lane)).min()?;
    let deadline = soonest.max(time(left, total_rate));
    let may_take = |lane: &Lane| match lane.rate() {
        // Until its speed is known, a lane is trusted with one piece.
        None => lane.pieces_in_flight == 0,
        Some(_) => has_room(lane) && (!measured || finish(lane) <= deadline),
    };
    let ready = lanes().filter(|(_, lane)| may_take(lane));
    ready.min_by_key(|(_, lane)| finish(lane)).map(|(index, lane)| (index, size(lane)))
}

impl Ob1 {
    /// Decides how to fetch a message whose sender offered its address.
    pub(super) fn choose_method(&mut self, base: &Base, endpoints: &mut Endpoints, key: u32) {
        let peer = self.receives[key as usize].peer;
        let receive = &mut self.receives[key as usize];
        let buffer = base.buffer(receive.request);
        let route = self.peers[peer].route_mut();
        if let Some((start, alignment)) = buffer.run().zip(route.rdma_alignment) {
            let mut usable = |method| {
                route.lanes.iter().enumerate().any(|(index, lane)| {
                    let module = endpoints.module(lane.rail);
                    receive.suits(method, index, lane)
                        && !module.prefers_copy(receive.open.address, start as u64)
                })
            };
            let best = [Method::Get, Method::Put].into_iter().find(|&method| usable(method));
            receive.method = best.unwrap_or(Method::Copy);
            if best == Some(Method::Get) && route.mover == Some(Mover::Caller) {
                // In an exchange, our own message may be over already.
                let has_sent_long = std::mem::take(&mut route.has_sent_long);
                let setting = match receive.open.is_awaited {
                    _ if !self.sends.is_empty() => Setting::Exchange,
                    1.. => Setting::SenderWaits,
                    0 if has_sent_long => Setting::Exchange,
                    0 => Setting::SenderMayLeave,
                };
                receive.is_exchange = setting == Setting::Exchange;
                if !self.times_protocols {
                    receive.method = Method::Get;
                } else if receive.is_exchange && peer < endpoints.transports().rank() {
                    // A method shows its worth in an exchange only if both ranks use it, so one follows the other.
                    receive.method = if route.was_copied { Method::Copy } else { Method::Get };
                } else {
                    let (method, batch) =
                        route.tuners.choose(receive.open.len, setting, || base.now());
                    (receive.method, receive.batch) = (method, Some(batch));
                }
            }
            if receive.method != Method::Copy {
                if route.lanes.len() > 1 {
                    route.doubt_idle_lanes();
                }
                receive.align(start.addr(), alignment);
                receive.unclaimed.end = receive.unclaimed.end.min(buffer.len());
                receive.missing = receive.unclaimed.len();
                receive.head_end = receive.unclaimed.start;
                return self.peers.outbox(peer).pulls.push_back(key);
            }
        }
        self.ask_for_rest(key);
    }

    /// Gives pieces of the peer's messages to the rails that have room.
    pub(super) fn claim_pieces(&mut self, base: &Base, endpoints: &mut Endpoints, peer: Rank) {
        while let Some(&key) = self.peers[peer].pulls.front() {
            let receive = &self.receives[key as usize];
            let route = self.peers[peer].route();
            let Some((index, size)) = next_piece(endpoints.transports(), route, receive) else {
                return;
            };
            let size = size.next_multiple_of(route.rdma_alignment.unwrap_or(1));

            let unclaimed = &mut self.receives[key as usize].unclaimed;
            let range = unclaimed.start..unclaimed.end.min(unclaimed.start + size);
            unclaimed.start = range.end;
            if range.end == unclaimed.end {
                self.peers[peer].pulls.pop_front();
            }
            self.start_piece(base, endpoints, key, index, range);
        }
    }

    fn start_piece(
        &mut self,
        base: &Base,
        endpoints: &mut Endpoints,
        key: u32,
        lane: usize,
        range: Range<usize>,
    ) {
        let receive = &mut self.receives[key as usize];
        let peer = &mut self.peers[receive.peer];
        let rail = peer.route().lanes[lane].rail;
        let start = base.buffer(receive.request).run().expect("only a run is pulled");
        let (local, len) = (start.wrapping_add(range.start), range.len());
        let access =
            if receive.method == Method::Get { Access::LOCAL_WRITE } else { Access::REMOTE_WRITE };
        // SAFETY: both ranges are in a buffer that is lent until the request completes, which waits
        // for `end_piece`.
        let mut register =
            |local, len| unsafe { endpoints.module(rail).register(local, len, access) }.ok();
        let mut shared = receive
            .registrations
            .iter()
            .find(|known| known.0.module() == rail.module())
            .map(|known| known.1);
        if shared.is_none()
            && receive.method == Method::Get
            && peer.route().lanes[lane].keeps_registrations
        {
            let whole =
                register(start, base.buffer(receive.request).len().min(receive.open.len as usize));
            receive.registrations.push((rail, *shared.insert(whole)));
        }
        let owns_registration = shared.flatten().is_none();
        let Some(registration) = shared.flatten().or_else(|| register(local, len)) else {
            if receive.pieces == 0 {
                receive.deregister(endpoints);
            }
            return self.ask_for_copy(key, range);
        };
        let role = Role::Receiving { receive: key, lane, len };
        let piece = self.pieces.insert(Piece {
            peer: receive.peer,
            rail,
            registration,
            owns_registration,
            role,
        }) as u32;
        receive.pieces += 1;
        let lanes = &mut peer.route_mut().lanes;
        // With one rail there is nothing to learn from the time.
        let now = if lanes.len() > 1 { base.now() } else { Duration::ZERO };
        lanes[lane].begin_piece(len, now);
        let aligned =
            local.addr().is_multiple_of(endpoints.transports().properties(rail).buffer_alignment);
        lanes[lane].counters.unaligned += u64::from(!aligned);
        if receive.method == Method::Get {
            let remote = Remote {
                address: receive.open.address + range.start as u64,
                key: receive.key(lane),
            };
            peer.operations.push_back(Operation { piece, local: local as usize, len, remote });
        } else {
            let (range, address) = (receive.ask(key, range), local as u64);
            let wanted =
                PutWanted { range, address, key: registration.key.0, piece, rail: lane as u32 };
            peer.replies.push_back(Reply::PutWanted(wanted));
        }
    }

    pub(super) fn put_wanted(
        &mut self,
        base: &Base,
        endpoints: &mut Endpoints,
        peer: Rank,
        wanted: PutWanted,
    ) -> Option<()> {
        let send = self.sends.get(wanted.range.send as usize).filter(|send| send.peer == peer)?;
        let peer = self.peers.outbox(peer);
        let rail = peer.route().lanes.get(wanted.rail as usize)?.rail;
        let buffer = base.buffer(send.request);
        let part = buffer.slice(wanted.range.within(buffer.len())?);
        let len = part.len();
        if rail.flags.contains(Flags::PUT)
            && let Some(local) = part.run()
            // SAFETY: the buffer is lent until the receiver's `Fin`, which follows our `PutDone`.
            && let Ok(registration) = unsafe { endpoints.module(rail).register(local, len, Access::empty()) }
        {
            let role = Role::Putting(wanted.piece);
            let piece = self.pieces.insert(Piece {
                peer: send.peer,
                rail,
                registration,
                owns_registration: true,
                role,
            }) as u32;
            let remote = Remote { address: wanted.address, key: Key(wanted.key) };
            peer.operations.push_back(Operation { piece, local: local as usize, len, remote });
        } else {
            peer.copies.push_back((wanted.range, false));
            peer.replies
                .push_back(Reply::PutDone(PutDone { piece: wanted.piece, landed: 0 }, rail));
        }
        Some(())
    }

    pub(super) fn put_done(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        peer: Rank,
        done: PutDone,
    ) -> Option<()> {
        let piece = self.pieces.get(done.piece as usize).filter(|piece| piece.peer == peer)?;
        let Role::Receiving { receive, len, .. } = piece.role else { return None };
        let receive = Some(&mut self.receives[receive as usize])
            .filter(|receive| receive.method == Method::Put)?;
        receive.asked = receive.asked.checked_sub(if done.landed != 0 { len } else { 0 })?;
        self.end_piece(base, endpoints, done.piece, done.landed != 0);
        Some(())
    }

    /// Hands waiting puts and gets to their rails. Returns whether one was taken.
    pub(super) fn start_operations(&mut self, endpoints: &mut Endpoints, peer: Rank) -> bool {
        let operations = &mut self.peers[peer].operations;
        let before = operations.len();
        operations.retain(|operation| {
            let Piece { rail, registration, ref role, .. } = self.pieces[operation.piece as usize];
            let local =
                Local { base: operation.local as *mut u8, len: operation.len, registration };
            if let &Role::Receiving { receive, .. } = role {
                endpoints
                    .transports_mut()
                    .note_exchange(rail, self.receives[receive as usize].is_exchange);
            }
            let transfer = match role {
                Role::Receiving { .. } => ironrail_btl::Operation::Get(local, operation.remote),
                Role::Putting(_) => ironrail_btl::Operation::Put(local, operation.remote),
            };
            // SAFETY: each end has its range registered, and lent to this message alone, until
            // the piece has ended.
            let started =
                unsafe { endpoints.start(rail, transfer, UserId::PML.token(operation.piece)) };
            started.is_err()
        });
        operations.len() < before
    }

    pub(super) fn end_piece(
        &mut self,
        base: &mut Base,
        endpoints: &mut Endpoints,
        piece: u32,
        landed: bool,
    ) {
        self.pieces[piece as usize].deregister(endpoints);
        let Piece { peer, rail, role, .. } = self.pieces.remove(piece as usize);
        let peer = self.peers.outbox(peer);
        match role {
            Role::Putting(piece) => {
                peer.replies.push_back(Reply::PutDone(PutDone { piece, landed: 1 }, rail))
            }
            Role::Receiving { receive: key, lane, len } => {
                let lanes = &mut peer.route_mut().lanes;
                let now = if lanes.len() > 1 { base.now() } else { Duration::ZERO };
                lanes[lane].end_piece(len, landed, now);
                let receive = &mut self.receives[key as usize];
                receive.pieces -= 1;
                if receive.pieces == 0 && receive.unclaimed.is_empty() {
                    receive.deregister(endpoints);
                }
                if landed {
                    receive.missing -= len;
                    let protocol =
                        if receive.method == Method::Get { Protocol::Get } else { Protocol::Put };
                    lanes[lane].counters[protocol]
                        .add(!std::mem::replace(&mut receive.counted, true), len);
                }
                self.finish_receive_if_done(base, key);
            }
        }
    }
}
