//! Puts arriving frames in order, and hands each to its protocol. It never sends.

use ironrail_btl::{Frame, Kind};
use ironrail_rte::Rank;

use super::peer::{Arriving, Reply};
use super::wire::{
    Cancel, CopyWanted, Data, Eager, Fin, Gap, Header, More, Open, PutDone, PutWanted, RestWanted,
};
use super::{Event, Ob1};
use crate::base::{Arrival, Base, Notice};

impl Ob1 {
    /// Takes a whole message that is the next from a known peer, or a [fragment](super::fragments), and nothing else. Returns whether it
    /// completed the last receive: the next message would then be copied twice, and its receive is
    /// probably about to come.
    #[inline(always)]
    pub(crate) fn receive_eager(&mut self, base: &mut Base, frame: Frame<'_>) -> Option<bool> {
        if frame.kind == Eager::KIND
            && let Some(eager) = Eager::parse(frame.header)
            && let Some(peer) = self.peers.get_mut(frame.from)
            && eager.sequence == peer.next_in
            && peer.early.is_empty()
        {
            peer.next_in = peer.next_in.wrapping_add(1);
            return Some(
                base.arrive(frame.from, eager.envelope, frame.payload) && base.posted.is_empty(),
            );
        }
        if frame.kind == More::KIND || frame.kind == Data::KIND {
            // Built anew, or every frame would be put on the stack for the sake of this call.
            return self.receive_fragment(
                base,
                Frame::new(frame.from, frame.kind, frame.header, frame.payload),
            );
        }
        None
    }

    /// Returns `None` if the frame makes no sense.
    pub(super) fn receive_any(&mut self, base: &mut Base, frame: Frame<'_>) -> Option<()> {
        self.no_receives_left = false;
        self.peers.add(frame.from);
        match frame.kind {
            Eager::KIND | Open::KIND | More::KIND | Cancel::KIND => self.sequence(base, frame),
            _ => self.answer(base, frame),
        }
    }

    /// Handles a frame if it is next, and then those that overtook it.
    fn sequence(&mut self, base: &mut Base, frame: Frame<'_>) -> Option<()> {
        let (More { sequence }, from) =
            (More::parse(frame.header.get(..size_of::<More>())?)?, frame.from);
        if sequence != self.peers[from].next_in {
            return self.keep_early(base, sequence, frame);
        }
        self.in_order(base, from, frame.kind, frame.header, frame.payload)?;
        loop {
            let peer = &mut self.peers[from];
            peer.next_in = peer.next_in.wrapping_add(1);
            let Some(early) = peer.early.remove(&peer.next_in) else {
                return Some(());
            };
            self.count_caught_up(base, from, &early);
            self.in_order(base, from, early.kind, &early.header, &early.payload)?;
        }
    }

    fn in_order(
        &mut self,
        base: &mut Base,
        from: Rank,
        kind: Kind,
        header: &[u8],
        payload: &[u8],
    ) -> Option<()> {
        // A message that has been cut short would never end.
        if kind != More::KIND && matches!(self.peers[from].arriving, Arriving::Eager(_)) {
            return None;
        }
        match kind {
            Eager::KIND => {
                let has_matched = base.arrive(from, Eager::parse(header)?.envelope, payload);
                self.no_receives_left = has_matched && base.posted.is_empty();
            }
            Open::KIND => {
                let open = Open::parse(header).filter(|open| open.is_sound(payload.len()))?;
                match base.announce(from, open.into(), payload) {
                    Arrival::Matched(request) if open.is_eager() => {
                        self.begin_eager(base, from, request, open, payload)
                    }
                    Arrival::Matched(request) => {
                        self.start_receive(base, request, from, open, payload)
                    }
                    Arrival::Unexpected(key) => {
                        self.peers[from].arriving = Arriving::Unexpected(key);
                        // The receive may be about to come, and the rest would then be copied only once.
                        self.no_receives_left = true;
                    }
                }
            }
            More::KIND => match self.peers[from].arriving {
                Arriving::Matched(key) => {
                    let receive =
                        self.receives.get(key as usize).filter(|receive| receive.peer == from);
                    receive.filter(|receive| receive.expects_unasked(payload.len()))?;
                    self.store_unasked(base, key, payload);
                }
                Arriving::Unexpected(key) => base.append(key, payload).then_some(())?,
                Arriving::Eager(_) => self.store_eager(base, from, payload)?,
                Arriving::Nothing => return None,
            },
            _ => {
                let Cancel { envelope, send, .. } = Cancel::parse(header)?;
                // If a receive has the message, its own `Fin` ends the send.
                if base.give_back(from, envelope, send) {
                    self.peers
                        .outbox(from)
                        .replies
                        .push_back(Reply::Fin(Fin { send, cancelled: 1 }));
                }
            }
        }
        Some(())
    }

    fn answer(&mut self, base: &mut Base, frame: Frame<'_>) -> Option<()> {
        let Frame { from, header, .. } = frame;
        match frame.kind {
            Data::KIND => {
                let Data { receive, offset } = Data::parse(header)?;
                self.store_asked(
                    base,
                    (from, receive.try_into().ok()?),
                    offset as usize,
                    frame.payload,
                )?;
            }
            CopyWanted::KIND => {
                self.peers.outbox(from).copies.push_back((CopyWanted::parse(header)?, false))
            }
            RestWanted::KIND => {
                self.peers.outbox(from).copies.push_back((RestWanted::parse(header)?.range, true))
            }
            Fin::KIND => self.events.push_back((from, Event::Fin(Fin::parse(header)?))),
            PutWanted::KIND => {
                self.events.push_back((from, Event::PutWanted(PutWanted::parse(header)?)))
            }
            PutDone::KIND => self.events.push_back((from, Event::PutDone(PutDone::parse(header)?))),
            Notice::KIND => {
                base.receive_notice(from, Notice::parse(header)?).ok()?;
                self.peers.outbox(from).update_direct(&base.peers[from].queue);
            }
            Gap::KIND => self.hear_of_gap(base, from, Gap::parse(header)?),
            _ => return None,
        }
        Some(())
    }
}
