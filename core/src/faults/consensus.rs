//! One member's part in an agreement that survives deaths. It does no I/O.
//!
//! ```text
//! child                    parent
//!   | -- Up(ballot) -->      |    once all of its own children have; again to each new parent
//!   |              <-- Ask --|    to a child that a death has given it, which may have decided already
//!   |   <-- Down(decision) --|    to all that have sent either, once it has the decision
//! ```
//!
//! The members form a binary tree. A member's parent is its nearest living ancestor or, if it has none, the lowest
//! living member, which is the root. The root decides once all its children are heard.
//!
//! All survivors decide alike if only the dead are ever called dead, and nothing is taken from a member once it is.
//! A new root hears from every subtree after that has given up the old one, and so learns of any decision that
//! survives.

use std::collections::BTreeSet;

use super::ballot::Ballot;

#[derive(Clone, Debug)]
pub(super) enum Message {
    Up(Ballot),
    Ask,
    Down(Ballot),
}

pub(super) struct Consensus {
    me: u32,
    size: u32,
    ballot: Ballot,
    decision: Option<Ballot>,
    heard: BTreeSet<u32>,
    asked: BTreeSet<u32>,
    /// Those that are to get the decision.
    waiting: BTreeSet<u32>,
    told: Option<u32>,
}

/// Whether a member sends to another in an agreement without deaths, so that the other expects it.
pub(super) fn is_first_parent(parent: u32, child: u32) -> bool {
    child > 0 && (child - 1) / 2 == parent
}

impl Consensus {
    pub(super) fn new(me: u32, size: u32, ballot: Ballot) -> Self {
        let [heard, asked, waiting] = Default::default();
        Self { me, size, ballot, decision: None, heard, asked, waiting, told: None }
    }

    /// Takes a message from a member that is not known to be dead.
    pub(super) fn receive(&mut self, from: u32, message: Message) {
        match message {
            Message::Up(ballot) => {
                self.ballot.merge(&ballot);
                self.heard.insert(from);
                self.waiting.insert(from);
            }
            Message::Ask => _ = self.waiting.insert(from),
            Message::Down(decision) => _ = self.decision.get_or_insert(decision),
        }
    }

    /// The living members from `tops` down that have no other between. The dead on the way go into the ballot.
    fn living(&mut self, mut tops: Vec<u32>, is_dead: &impl Fn(u32) -> bool) -> Vec<u32> {
        let mut living = Vec::new();
        while let Some(place) = tops.pop() {
            if place < self.size && is_dead(place) {
                self.ballot.dead.insert(place);
                tops.extend([2 * place + 1, 2 * place + 2]);
            } else if place < self.size {
                living.push(place);
            }
        }
        living
    }

    /// Sends what is due. Returns the decision if there is one, after which its caller answers any `Up` or `Ask`
    /// with that.
    pub(super) fn step(
        &mut self,
        is_dead: impl Fn(u32) -> bool,
        mut send: impl FnMut(u32, Message),
    ) -> Option<Ballot> {
        if self.decision.is_none() {
            let me = self.me;
            let mut children = self.living(vec![2 * me + 1, 2 * me + 2], &is_dead);
            let ancestors =
                std::iter::successors(Some(me), |place| Some(place.checked_sub(1)? / 2));
            let mut parent = ancestors.skip(1).find(|&place| !is_dead(place));
            if parent.is_none() {
                let tops = self.living(vec![0], &is_dead);
                parent = tops.iter().copied().min().filter(|&root| root != me);
                children.extend(tops.into_iter().filter(|&top| parent.is_none() && top != me));
            }
            children.retain(|child| !self.heard.contains(child));
            for &child in &children {
                if !is_first_parent(me, child) && self.asked.insert(child) {
                    send(child, Message::Ask);
                }
            }
            match parent {
                _ if !children.is_empty() => {}
                None => self.decision = Some(self.ballot.clone()),
                Some(parent) if self.told.replace(parent) == Some(parent) => {}
                Some(parent) => send(parent, Message::Up(self.ballot.clone())),
            }
        }
        let decision = self.decision.clone()?;
        self.waiting.iter().for_each(|&member| send(member, Message::Down(decision.clone())));
        Some(decision)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, VecDeque};

    use super::*;

    /// Members, the messages between them, and what each knows of the deaths.
    struct World {
        members: Vec<Consensus>,
        has_started: Vec<bool>,
        decisions: Vec<Option<Ballot>>,
        known: Vec<BTreeSet<u32>>,
        dead: BTreeSet<u32>,
        wires: BTreeMap<(u32, u32), VecDeque<Message>>,
        sent: usize,
    }

    enum Event {
        Start(u32),
        Deliver(u32, u32),
        Learn(u32, u32),
    }

    impl World {
        fn new(size: u32) -> Self {
            let member = |me: u32| {
                let (dead, acknowledged) = Default::default();
                let flags = [!(1 << (me % 32)), u32::MAX];
                let ballot = Ballot { flags, proposal: [me, me], floor: 0, dead, acknowledged };
                assert_eq!(Ballot::from_words(&ballot.to_words()).as_ref(), Some(&ballot));
                Consensus::new(me, size, ballot)
            };
            Self {
                members: (0..size).map(member).collect(),
                has_started: vec![false; size as usize],
                decisions: vec![None; size as usize],
                known: vec![BTreeSet::new(); size as usize],
                dead: BTreeSet::new(),
                wires: BTreeMap::new(),
                sent: 0,
            }
        }

        fn living(&self) -> impl Iterator<Item = u32> {
            (0..self.members.len() as u32).filter(|member| !self.dead.contains(member))
        }

        fn possible(&self) -> Vec<Event> {
            let mut events = Vec::new();
            for me in self.living() {
                events.extend((!self.has_started[me as usize]).then_some(Event::Start(me)));
                let unknown = self.dead.difference(&self.known[me as usize]);
                events.extend(unknown.map(|&other| Event::Learn(me, other)));
            }
            let is_heard = |to: u32| self.has_started[to as usize] && !self.dead.contains(&to);
            let wires =
                self.wires.iter().filter(|(ends, wire)| !wire.is_empty() && is_heard(ends.1));
            events.extend(wires.map(|(&(from, to), _)| Event::Deliver(from, to)));
            events
        }

        fn happen(&mut self, event: Event) {
            let (mut outbox, me) = (
                Vec::new(),
                match event {
                    Event::Start(me) | Event::Learn(me, _) | Event::Deliver(_, me) => me,
                },
            );
            let (member, known) = (&mut self.members[me as usize], &mut self.known[me as usize]);
            match (event, &self.decisions[me as usize]) {
                (Event::Start(_), _) => self.has_started[me as usize] = true,
                (Event::Learn(_, other), _) => _ = known.insert(other),
                (Event::Deliver(from, _), decision) => {
                    match (self.wires.entry((from, me)).or_default().pop_front().unwrap(), decision)
                    {
                        _ if known.contains(&from) => {}
                        (message, None) => member.receive(from, message),
                        (Message::Down(_), Some(_)) => {}
                        (_, Some(decision)) => outbox.push((from, Message::Down(decision.clone()))),
                    }
                }
            }
            if self.has_started[me as usize] && self.decisions[me as usize].is_none() {
                let send = |to, message| outbox.push((to, message));
                self.decisions[me as usize] = member.step(|place| known.contains(&place), send);
            }
            self.sent += outbox.len();
            for (to, message) in outbox {
                self.wires.entry((me, to)).or_default().push_back(message);
            }
        }

        /// Any of a member's last messages may die with it.
        fn kill(&mut self, victim: u32, random: &mut fastrand::Rng) {
            self.dead.insert(victim);
            let own = self.wires.iter_mut().filter(|(ends, _)| ends.0 == victim);
            own.for_each(|(_, wire)| wire.truncate(random.usize(..=wire.len())));
        }
    }

    /// Each death is a step and a victim. Returns the number of steps, and of messages.
    fn run(size: u32, seed: u64, deaths: &[(usize, u32)]) -> (usize, usize) {
        let (mut world, mut random) = (World::new(size), fastrand::Rng::with_seed(seed));
        let mut steps = 0;
        loop {
            let due = deaths.iter().filter(|death| death.0 == steps);
            due.for_each(|death| world.kill(death.1, &mut random));
            let Some(event) = random.choice(world.possible()) else { break };
            world.happen(event);
            steps += 1;
        }
        let case = format!("{size} members, seed {seed}, deaths {deaths:?}");
        let mut decisions = world.living().map(|member| &world.decisions[member as usize]);
        if let Some(first) = decisions.next() {
            let decision = first.as_ref().unwrap_or_else(|| panic!("no decision: {case}"));
            assert!(decisions.all(|other| other == first), "they differ: {case}");
            assert!(decision.dead.is_subset(&world.dead), "{case}");
            // Whoever is not counted is known to be dead.
            let is_counted = |member: &u32| decision.flags[0] >> (member % 32) & 1 == 0;
            assert!((0..size).all(|it| is_counted(&it) || decision.dead.contains(&it)), "{case}");
        }
        (steps, world.sent)
    }

    #[test]
    fn without_deaths_two_messages_cross_each_edge() {
        for size in [1, 2, 7, 100] {
            assert_eq!(run(size, 0, &[]).1, 2 * (size as usize - 1));
        }
    }

    #[test]
    fn the_survivors_agree_after_any_one_or_two_deaths_at_any_steps() {
        for (size, seed) in (2..=7).flat_map(|size| (0..3).map(move |seed| (size, seed))) {
            for first in
                (0..=run(size, seed, &[]).0).flat_map(|at| (0..size).map(move |it| (at, it)))
            {
                for at in first.0..=run(size, seed, &[first]).0 {
                    (0..size).for_each(|victim| _ = run(size, seed, &[first, (at, victim)]));
                }
            }
        }
    }

    #[test]
    fn they_agree_when_roots_die_one_after_the_other() {
        let mut random = fastrand::Rng::with_seed(1);
        for seed in 0..2000 {
            let size = random.u32(4..16);
            let mut at = random.usize(..3 * size as usize);
            let mut next = |victim| {
                at += random.usize(..2 * size as usize);
                (at, if random.bool() { victim } else { random.u32(..size) })
            };
            run(size, seed, &Vec::from_iter((0..size - 2).map(&mut next)));
        }
    }
}
