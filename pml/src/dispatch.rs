//! Joins the base and the module into one user of the endpoints.

use std::ops::{Deref, DerefMut};

use ironrail_bml::{Endpoints, Garbled, User, UserId};
use ironrail_btl::{Frame, Stage};
use ironrail_rte::Rank;

use crate::base::{Announcement, Answer, Base, Event, NewSend, Notice, RequestKey};
use crate::ob1::Ob1;
use crate::{Error, Module, RequestId};

/// Calls off the small-message path go through [`Deref`] to `dyn Module`.
#[repr(u8)] // A plain tag is cheaper to test than one hidden in a field's spare values.
#[allow(clippy::large_enum_variant, reason = "a rank has one, and a box costs a load")]
pub(crate) enum AnyModule {
    Ob1(Ob1),
    Other(Box<dyn Module>),
}

impl Deref for AnyModule {
    type Target = dyn Module;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::Ob1(ob1) => ob1,
            Self::Other(module) => &**module,
        }
    }
}

impl DerefMut for AnyModule {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Ob1(ob1) => ob1,
            Self::Other(module) => &mut **module,
        }
    }
}

pub(crate) struct Messaging {
    /// Declared first, so that its devices stop before the memory of released requests is dropped.
    pub(crate) module: AnyModule,
    pub(crate) base: Base,
}

impl Messaging {
    /// Calls the module, and notes whether that has left something to send.
    #[inline(always)]
    pub(crate) fn call<T>(&mut self, call: impl FnOnce(&mut dyn Module, &mut Base) -> T) -> T {
        match &mut self.module {
            AnyModule::Ob1(ob1) => {
                let result = call(ob1, &mut self.base);
                self.base.set_stalled(ob1.is_stalled());
                result
            }
            AnyModule::Other(module) => {
                let result = call(&mut **module, &mut self.base);
                self.base.set_stalled(module.is_stalled());
                result
            }
        }
    }

    /// Has the module get the rest of a message that a receive has matched.
    pub(crate) fn begin_receive(
        &mut self,
        request: RequestKey,
        from: Rank,
        message: Announcement,
        unasked: &[u8],
    ) {
        match self.base.is_gone(from) {
            true if message.answer == Answer::None && unasked.len() == message.len => {
                self.base.deliver_whole(request, message.envelope, unasked)
            }
            true => self.base.fail_receive(request, from),
            false => self
                .call(|module, base| module.begin_receive(base, request, from, message, unasked)),
        }
    }

    fn handle(&mut self, event: Event, endpoints: &mut Endpoints) {
        let Self { module, base } = self;
        match event {
            Event::Notify(peer, _) if base.is_gone(peer) => {}
            Event::Notify(peer, notice) => module.notify(base, peer, notice),
            Event::Fetch(peer, request, message) => self.begin_receive(request, peer, message, &[]),
            Event::RoomForCopy => {
                while let Some(key) = base.next_with_room() {
                    module.copy_send(base, key);
                }
            }
            Event::Failure(peer, error) => endpoints.fail_peer(peer, error),
        }
    }

    /// Replaces the module by one that does nothing. Returns false if it may still be using buffers.
    pub(crate) fn close_module(&mut self) -> bool {
        let mut module = std::mem::replace(&mut self.module, AnyModule::Other(Box::new(Closed)));
        let has_let_go = module.close();
        if !has_let_go {
            std::mem::forget(module);
        }
        has_let_go
    }
}

impl User for Messaging {
    #[inline(always)]
    fn id() -> UserId {
        UserId::PML
    }

    #[inline(always)]
    fn receive_inline(&mut self, frame: Frame<'_>) -> Option<bool> {
        match &mut self.module {
            AnyModule::Ob1(ob1) => ob1.receive_eager(&mut self.base, frame),
            AnyModule::Other(_) => None,
        }
    }

    fn receive(&mut self, frame: Frame<'_>) -> Result<(), Garbled> {
        self.base.add_peer(frame.from).map_err(|_| Garbled)?;
        if self.base.has_failed(frame.from) {
            return Ok(());
        }
        self.call(|module, base| module.receive(base, frame))
    }

    fn has_enough(&self) -> bool {
        matches!(&self.module, AnyModule::Ob1(ob1) if ob1.no_receives_left)
    }

    fn complete(&mut self, key: u32, stage: Stage) {
        self.call(|module, _| module.complete(key, stage));
    }

    #[inline(always)]
    fn wants_progress(&self) -> bool {
        self.base.wants_progress()
    }

    fn progress(&mut self, endpoints: &mut Endpoints) -> bool {
        let mut happened = false;
        // The module's first round may leave the base something more for it.
        for _ in 0..2 {
            while let Some(event) = self.base.next_event() {
                self.handle(event, endpoints);
                happened = true;
            }
            happened |= self.call(|module, base| module.progress(base, endpoints));
            if !self.base.has_events() {
                break;
            }
        }
        happened
    }

    fn endpoint_changed(&mut self, endpoints: &mut Endpoints, peer: Rank) {
        self.call(|module, base| module.endpoint_changed(base, endpoints, peer));
    }

    fn peer_failed(&mut self, endpoints: &mut Endpoints, peer: Rank) {
        self.base.fail_peer(peer);
        if self.call(|module, base| module.fail_peer(base, endpoints, peer)) {
            return;
        }
        match self.close_module() {
            true => self.base.fail_everything(peer),
            false => endpoints.give_up_recovery(),
        }
    }

    fn peer_left(&mut self, endpoints: &mut Endpoints, peer: Rank) {
        self.base.part_from(peer);
        self.call(|module, base| module.fail_peer(base, endpoints, peer));
        self.base.peers.remove(peer);
    }
}

/// Stands in for a module that has been closed.
struct Closed;

// SAFETY: it takes on no request.
unsafe impl Module for Closed {
    unsafe fn send(
        &mut self,
        _: &mut Base,
        _: &mut Endpoints,
        _: NewSend,
    ) -> Result<Option<RequestId>, Error> {
        Err(Error::NoComponent)
    }

    fn begin_receive(
        &mut self,
        base: &mut Base,
        request: RequestKey,
        from: Rank,
        _: Announcement,
        _: &[u8],
    ) {
        base.fail_receive(request, from);
    }

    fn notify(&mut self, _: &mut Base, _: Rank, _: Notice) {}

    fn progress(&mut self, _: &mut Base, _: &mut Endpoints) -> bool {
        false
    }

    fn is_stalled(&self) -> bool {
        false
    }

    fn is_flushed(&self) -> bool {
        true
    }

    fn fail_peer(&mut self, _: &mut Base, _: &mut Endpoints, _: Rank) -> bool {
        true
    }

    fn close(&mut self) -> bool {
        true
    }
}
