//! The sink: puts arriving frames in order and hands each to its protocol. It never sends.

use ironrail_btl::{Frame, Kind, Sink, Stage, Token};

use super::peer::{Arriving, PeerKey, Reply};
use super::wire::{
    Cancel, CopyWanted, Data, Eager, Fin, Gap, Header, More, Open, Ping, Pong, PutDone, PutWanted,
};
use super::{Event, FIRST_MAIL_KIND, Letter, MAIL_TOKEN, Parcel, State};
use crate::flow::Notice;
use crate::{Envelope, Error};

impl Sink for State {
    #[inline(always)]
    fn frame(&mut self, frame: Frame<'_>) {
        if frame.kind == Eager::KIND
            && let Some(eager) = Eager::parse(frame.header)
            && let Some((key, peer)) = self.peers.known(frame.from)
            && eager.sequence == peer.next_in
            && peer.early.is_empty()
        {
            peer.next_in = peer.next_in.wrapping_add(1);
            self.eager(key, eager.envelope, frame.payload);
        } else {
            // Built anew, or every frame would be put on the stack for the sake of this call.
            self.any_frame(Frame::new(frame.from, frame.kind, frame.header, frame.payload));
        }
    }

    fn completed(&mut self, token: Token, stage: Stage) {
        if token.0 & MAIL_TOKEN != 0 {
            self.mailbox.deliver(Letter::Completed(token, stage));
        } else if stage == Stage::Remote {
            self.events.push_back(Event::PieceEnded(token.0 as u32));
        }
    }

    fn failed(&mut self, error: ironrail_btl::Error) {
        self.fail(error.into());
    }

    #[inline(always)]
    fn sated(&self) -> bool {
        self.sated
    }
}

impl State {
    #[inline(always)]
    fn eager(&mut self, peer: PeerKey, envelope: Envelope, payload: &[u8]) {
        match self.posted.take(envelope, &self.requests) {
            Some(request) => {
                self.deliver_whole(request, envelope, payload);
                // The next message would be copied twice; its receive is probably about to come.
                self.sated = self.posted.is_empty();
            }
            None => {
                self.unmatched(envelope, peer, None, payload);
            }
        }
    }

    #[inline(never)]
    fn unmatched(&mut self, envelope: Envelope, peer: PeerKey, open: Option<Open>, payload: &[u8]) {
        self.peers[peer].arriving =
            Arriving::Unexpected(self.keep((peer, envelope), open, payload));
        self.sated = false;
    }

    #[inline(never)]
    fn any_frame(&mut self, frame: Frame<'_>) {
        self.sated = false;
        if frame.kind.0 >= FIRST_MAIL_KIND.0 {
            return self.mailbox.deliver(Letter::Frame(Parcel::of(frame)));
        }
        let handled = self.peers.find_or_add(frame.from).ok().and_then(|peer| match frame.kind {
            Eager::KIND | Open::KIND | More::KIND | Cancel::KIND => self.sequence(peer, frame),
            _ => self.answer(peer, frame),
        });
        if handled.is_none() {
            self.fail(Error::Garbled(frame.from));
        }
    }

    /// Handles a frame if it is next, and then those that overtook it.
    fn sequence(&mut self, key: PeerKey, frame: Frame<'_>) -> Option<()> {
        let More { sequence } = More::parse(frame.header.get(..size_of::<More>())?)?;
        if sequence != self.peers[key].next_in {
            self.keep_early(key, sequence, frame);
            return Some(());
        }
        self.in_order(key, frame.kind, frame.header, frame.payload)?;
        loop {
            let peer = &mut self.peers[key];
            peer.next_in = peer.next_in.wrapping_add(1);
            let Some(early) = peer.early.remove(&peer.next_in) else {
                return Some(());
            };
            self.count_caught_up(key, &early);
            self.in_order(key, early.kind, &early.header, &early.payload)?;
        }
    }

    fn in_order(&mut self, peer: PeerKey, kind: Kind, header: &[u8], payload: &[u8]) -> Option<()> {
        match kind {
            Eager::KIND => self.eager(peer, Eager::parse(header)?.envelope, payload),
            Open::KIND => {
                let open = Open::parse(header).filter(|open| open.is_sound(payload.len()))?;
                match self.posted.take(open.envelope, &self.requests) {
                    Some(request) => self.begin_receive(request, peer, open, payload),
                    None => self.unmatched(open.envelope, peer, Some(open), payload),
                }
            }
            More::KIND => match self.peers[peer].arriving {
                Arriving::Matched(key) => {
                    self.receives
                        .get(key as usize)
                        .filter(|receive| receive.expects_unasked(payload.len()))?;
                    self.store_unasked(key, payload);
                }
                Arriving::Unexpected(key) => {
                    let message = self.unexpected.opened(key).filter(|message| {
                        message.fetch.is_none()
                            && message.bytes.len() + payload.len() <= message.open.unasked_len()
                    })?;
                    message.bytes.extend(payload);
                }
                Arriving::Nothing => return None,
            },
            _ => {
                let Cancel { envelope, send, .. } = Cancel::parse(header)?;
                // If a receive has the message, its own `Fin` ends the send.
                if self.give_back((peer, envelope), send) {
                    self.peers
                        .outbox(peer)
                        .replies
                        .push_back(Reply::Fin(Fin { send, cancelled: 1 }));
                }
            }
        }
        Some(())
    }

    fn answer(&mut self, peer: PeerKey, frame: Frame<'_>) -> Option<()> {
        match frame.kind {
            Data::KIND => {
                let Data { receive, offset } = Data::parse(frame.header)?;
                self.store_asked(receive.try_into().ok()?, offset as usize, frame.payload)?;
            }
            CopyWanted::KIND => {
                self.peers.outbox(peer).copies.push_back(CopyWanted::parse(frame.header)?)
            }
            Fin::KIND => self.events.push_back(Event::Fin(peer, Fin::parse(frame.header)?)),
            PutWanted::KIND => {
                self.events.push_back(Event::PutWanted(peer, PutWanted::parse(frame.header)?))
            }
            PutDone::KIND => {
                self.events.push_back(Event::PutDone(peer, PutDone::parse(frame.header)?));
            }
            Notice::KIND => {
                self.hear(peer, Notice::parse(frame.header)?)?;
                self.peers.outbox(peer).update_direct();
            }
            Gap::KIND => self.hear_of_gap(peer, Gap::parse(frame.header)?),
            Ping::KIND => self.events.push_back(Event::Ping(peer, Ping::parse(frame.header)?)),
            Pong::KIND => self.events.push_back(Event::Pong(peer, Pong::parse(frame.header)?)),
            _ => return None,
        }
        Some(())
    }
}
