//! Who gets room for a connection, and who loses it.
//!
//! Those who wait are admitted in the order of asking, this rank's and the peers' in turn. The victim is the least
//! busy of a few connections, which a hand points out as it goes round.

use std::time::Duration;

use super::{Connections, Link, Phase, Port, Shortage, TICK};
use crate::Endpoint;

/// The connections that one progress call makes. An adapter is slow at that, and peers wait for answers meanwhile.
const MOST_ADMITTED: usize = 16;
/// The connections that one search looks at.
const CANDIDATES: usize = 8;
/// Traffic counts half as much after this long.
const HALF_LIFE: Duration = Duration::from_millis(100);
/// A connection with more traffic than this is kept while another may soon be free to go.
const BUSY: u32 = 16;
/// How long that, or a victim's answer, is waited for.
const PATIENCE: Duration = Duration::from_millis(200);
/// A new connection stays for as long as it took to open, within these bounds, and for so many polls.
const TURN: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(20)];
const TURN_PASSES: u32 = 3;

/// How much one connection is used.
#[derive(Default)]
pub(super) struct Usage {
    /// The end of its turn, and the pass in which that began.
    turn: (Duration, u32),
    activity: u32,
    score: u32,
    scored_at: Duration,
}

impl Usage {
    pub(super) fn begin(&mut self, activity: u32, took: Duration, (now, passes): (Duration, u32)) {
        *self = Self {
            turn: (now + took.clamp(TURN[0], TURN[1]), passes),
            activity,
            score: 0,
            scored_at: now,
        };
    }

    /// Whether whoever wanted it has had time to use it.
    pub(super) fn has_had_its_turn(&self, now: Duration, passes: u32) -> bool {
        now >= self.turn.0 && passes.wrapping_sub(self.turn.1) >= TURN_PASSES
    }

    fn score(&mut self, activity: u32, now: Duration) -> u32 {
        let halvings = ((now - self.scored_at).as_millis() / HALF_LIFE.as_millis())
            .min(u32::MAX.into()) as u32;
        // When the new traffic came is not known, so it is spread over the time.
        let recent = activity.wrapping_sub(std::mem::replace(&mut self.activity, activity))
            / halvings.max(1);
        self.score = self.score.unbounded_shr(halvings).saturating_add(recent);
        self.scored_at += HALF_LIFE * halvings;
        self.score
    }
}

/// What one progress call has counted.
#[derive(Default)]
pub(super) struct Tally {
    /// Ours that are not answered.
    pub(super) offers: usize,
    /// The connections whose room should be free soon.
    leaving: usize,
}

impl Tally {
    pub(super) fn count_leaving(&mut self, link: &Link, now: Duration) {
        let is_draining =
            matches!(link.phase, Phase::Draining | Phase::Drained) && now < link.since + PATIENCE;
        self.leaving += usize::from(is_draining || link.phase == Phase::Dismantling);
    }
}

impl Connections {
    pub(super) fn most_offers(&self) -> usize {
        self.limit / 2
    }

    /// Has a closed link wait for room, if either end wants it open.
    pub(super) fn enqueue(&mut self, peer: Endpoint) {
        let &mut Link { phase, is_wanted, is_asked, .. } = self.link(peer);
        if phase == Phase::Closed && (is_wanted || is_asked) {
            self.has_work = true;
            // It keeps an earlier place, and a stale one is dropped when it comes up.
            self.wanted.extend(is_wanted.then_some(peer));
            self.asked.extend(is_asked.then_some(peer));
        }
    }

    /// Has the links that this rank waits for ask for a sign of life. If the rail is cut, they then fall silent
    /// together, and not each in its turn.
    pub(super) fn doubt_those_who_wait(&mut self) {
        for index in 0..self.wanted.len() {
            let peer = self.wanted[index];
            let link = self.link(peer);
            if link.phase == Phase::Closed && link.is_wanted && !link.is_in_doubt {
                (link.is_in_doubt, link.owes_message, link.pause) = (true, true, TICK);
                self.attend_to(peer);
            }
        }
    }

    pub(super) fn admit(&mut self, port: &mut impl Port, now: Duration, tally: &mut Tally) {
        for _ in 0..MOST_ADMITTED {
            let waits = |peer: &Endpoint, wish: fn(&Link) -> bool| {
                Some(&self.links[peer.0 as usize])
                    .is_some_and(|link| link.phase == Phase::Closed && wish(link))
            };
            while self.wanted.pop_front_if(|peer| !waits(peer, |link| link.is_wanted)).is_some() {}
            while self.asked.pop_front_if(|peer| !waits(peer, |link| link.is_asked)).is_some() {}
            let own = self.wanted.front().filter(|_| tally.offers < self.most_offers());
            let next = if self.is_own_turn {
                own.or(self.asked.front())
            } else {
                self.asked.front().or(own)
            };
            let Some(&peer) = next.filter(|_| self.used.len() < self.limit) else { return };
            match port.make_pairs(peer, self.used.len() < 2) {
                Ok(()) => {}
                Err(Shortage::Room) => return self.limit = self.used.len(),
                Err(Shortage::Failed) => return,
            }
            (self.is_own_turn, self.starving_since) = (own != Some(&peer), None);
            self.has_admitted = true;
            self.used.push(peer);
            self.attend_to(peer);
            let link = self.link(peer);
            (link.since, link.is_in_doubt) = (now, false);
            if std::mem::take(&mut link.is_asked) {
                port.connect_pairs(peer);
                link.enter(Phase::Connected);
            } else {
                link.enter(Phase::Offered);
                tally.offers += 1;
            }
        }
    }

    pub(super) fn evict(&mut self, port: &mut impl Port, now: Duration, tally: &mut Tally) {
        let waiting = self.asked.len()
            + self.wanted.len().min(self.most_offers().saturating_sub(tally.offers));
        if waiting == 0 {
            return self.starving_since = None;
        }
        let is_starving = now >= *self.starving_since.get_or_insert(now) + PATIENCE;
        let needed =
            (self.used.len() + waiting.min(self.limit.div_ceil(4))).saturating_sub(self.limit);
        while tally.leaving < needed
            && let Some(victim) = self.choose_victim(port, now, is_starving)
        {
            let link = self.link(victim);
            (link.phase, link.since) = (Phase::Draining, now);
            port.drain(victim);
            self.attend_to(victim);
            tally.leaving += 1;
        }
    }

    fn choose_victim(
        &mut self,
        port: &impl Port,
        now: Duration,
        is_starving: bool,
    ) -> Option<Endpoint> {
        let (mut idlest, mut may_wait) = (None, false);
        for _ in 0..CANDIDATES.min(self.used.len()) {
            self.hand = (self.hand + 1) % self.used.len();
            let peer = self.used[self.hand];
            let link = &mut self.links[peer.0 as usize];
            if link.phase == Phase::Open && link.usage.has_had_its_turn(now, self.passes) {
                let candidate = (link.usage.score(port.activity(peer), now), peer.0);
                idlest = Some(idlest.map_or(candidate, |other| candidate.min(other)));
            } else {
                may_wait = !is_starving;
            }
        }
        idlest.filter(|&(score, _)| score <= BUSY || !may_wait).map(|(_, peer)| Endpoint(peer))
    }
}
