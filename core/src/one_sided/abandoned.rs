//! Windows that were freed after a death.
//!
//! Their ranks cannot meet in a barrier, so a survivor may still be accessing the memory. It stays until an agreement
//! shows that all survivors have freed the window. Nobody waits for that: the next new window looks.

use ironrail_osc::Window;

use crate::{CommId, Request, Runtime};

pub(crate) struct Abandoned {
    window: Window,
    agreement: Request,
}

impl Runtime {
    pub(super) fn abandon_window(&self, window: Window, comm: CommId) {
        if self.survives_deaths() {
            self.shared.with_lookups(|engine| {
                let meeting = engine.start_meeting_survivors(comm);
                let abandoned = meeting.map(|agreement| Abandoned { window, agreement });
                engine.objects.abandoned_windows.extend(abandoned);
            });
        }
    }

    pub(super) fn reclaim_windows(&self) {
        let unused = self.shared.with(|engine| {
            let mut all = std::mem::take(&mut engine.objects.abandoned_windows);
            let unused: Vec<_> =
                all.extract_if(.., |it| engine.take(it.agreement).is_some()).collect();
            engine.objects.abandoned_windows = all;
            unused
        });
        unused.iter().for_each(|it| _ = it.window.free(&*self.shared, || Ok(())));
    }
}
