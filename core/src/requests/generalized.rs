//! Generalized requests.
//!
//! A generalized request's callbacks may not run under the engine's lock. So it completes with a
//! status whose check fails with a ticket, and the caller redeems that afterwards.

use super::special::{Generalized, Special};
use crate::{Error, ErrorClass, Hooks, Request, Result, Runtime};

impl Runtime {
    /// Starts a generalized request.
    pub fn start_generalized(&self, hooks: Hooks) -> Request {
        let started = Generalized { hooks, complete: false, released: false };
        self.shared.with(|engine| engine.objects.specials.add(Special::Generalized(started)))
    }

    /// Marks it complete. Returns its hooks if the program has freed it, so that it ends now.
    pub fn complete_generalized(&self, request: Request) -> Result<Option<Hooks>> {
        self.shared.with(|engine| {
            let (hooks, is_over) = engine.objects.specials.update(request, |found| {
                match std::mem::replace(&mut found.complete, true) {
                    true => Err(Error::new(ErrorClass::Request, "the request is complete already")),
                    false => Ok(()),
                }
            })?;
            Ok(is_over.then_some(hooks))
        })
    }

    /// If an error is only a generalized request's ticket: its hooks, which decide whether there is an error
    /// at all, and whether the request has ended or was only looked at.
    pub fn redeem(&self, error: &Error) -> Option<Result<(Hooks, bool)>> {
        let ticket = error.ticket()?;
        Some(self.shared.with(|engine| engine.objects.specials.update(ticket, |_| Ok(()))))
    }
}
