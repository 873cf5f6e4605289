//! Asks the launcher for peers' addresses. That can take long, so it is done without the lock, and what
//! needs an address waits in its layer meanwhile.

use super::Engine;
use super::blocking_call::{Awaited, BlockingCall};
use super::shared::Shared;
use super::unwinding::AbortOnPanic;
use crate::environment::launcher::address_of;
use crate::lock::biased::Guard;

impl Engine {
    #[inline(always)]
    pub(super) fn wants_addresses(&self) -> bool {
        self.worker.pml.endpoints().wants_addresses()
    }
}

impl Shared {
    /// Lets go of the engine, looks up what it wants, and takes it again by `relock`.
    #[cold]
    pub(super) fn look_up_addresses<'a>(
        &self,
        mut engine: Guard<'a, Engine>,
        relock: impl FnOnce() -> Guard<'a, Engine>,
    ) -> Guard<'a, Engine> {
        let (peers, rte) =
            (engine.worker.pml.endpoints_mut().take_wanted_addresses(), engine.rte.clone());
        drop(engine);
        let found: Vec<_> = peers.into_iter().map(|peer| (peer, address_of(&*rte, peer))).collect();
        let mut engine = relock();
        for (peer, address) in found {
            engine.worker.pml.endpoints_mut().provide_address(peer, address);
        }
        engine.progress();
        engine
    }

    /// Like [`with`](Self::with), for a step that starts a message which should leave although the program
    /// may make no other call for long.
    #[inline(always)]
    pub(crate) fn with_lookups<T>(&self, step: impl FnOnce(&mut Engine) -> T) -> T {
        let (guard, mut engine) = (AbortOnPanic, self.lock.lock());
        let result = step(&mut engine);
        if engine.wants_addresses() {
            engine = self.look_up_addresses(engine, || self.lock.lock());
        }
        guard.pass();
        self.leave(engine);
        result
    }

    /// Like [`with`](Self::with), for a question about peers. It is asked again until no address is missing.
    pub(crate) fn with_addresses<T>(&self, mut ask: impl FnMut(&mut Engine) -> T) -> T {
        self.wait(
            || BlockingCall("a lookup of a peer's address", Awaited::Unknown),
            |engine| {
                let is_ready = |engine: &Engine| !engine.worker.pml.endpoints().awaits_addresses();
                is_ready(engine).then(|| ask(engine)).filter(|_| is_ready(engine))
            },
        )
    }
}
