//! A thread that makes a file's calls in order. It starts with the first of them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use ironrail_btl::with_signals_blocked;

use crate::Request;
use crate::engine::blocking_call::{Awaited, BlockingCall};
use crate::engine::jobs::IS_LIBRARY_THREAD;
use crate::engine::shared::Shared;
use crate::engine::unwinding::without_unwinding;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(super) struct Queue {
    thread: Mutex<Option<(Sender<Job>, JoinHandle<()>)>>,
    unfinished: Arc<AtomicUsize>,
}

fn spawn() -> Option<(Sender<Job>, JoinHandle<()>)> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let work = move || {
        IS_LIBRARY_THREAD.set(true);
        // It touches the program's buffers.
        ironrail_rte::unblock_faults();
        jobs.into_iter().for_each(without_unwinding);
    };
    let thread =
        with_signals_blocked(|| thread::Builder::new().name("ironrail-io".into()).spawn(work));
    Some((sender, thread.ok()?))
}

impl Queue {
    /// Has `call` made, and its outcome given to a request. If the process can have no more threads, it is made here.
    pub(super) fn push(
        &self,
        shared: &Arc<Shared>,
        request: Request,
        call: impl FnOnce() -> ironrail_io::Result<usize> + Send + 'static,
    ) {
        let (shared, unfinished) = (shared.clone(), self.unfinished.clone());
        unfinished.fetch_add(1, Relaxed);
        shared.file_calls.fetch_add(1, Relaxed);
        let job = move || {
            let outcome = call();
            shared.complete(|engine| {
                engine.objects.finish_access(request, outcome);
                shared.file_calls.fetch_sub(1, Relaxed);
                unfinished.fetch_sub(1, Release);
            });
        };
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        *thread = thread.take().or_else(spawn);
        match &*thread {
            Some((sender, _)) => {
                sender.send(Box::new(job)).expect("the thread lives until it is stopped")
            }
            None => job(),
        }
    }

    /// Waits until every call has been made.
    pub(super) fn drain(&self, shared: &Shared) {
        let is_empty = || self.unfinished.load(Acquire) == 0;
        if !is_empty() {
            let blocked_in =
                || BlockingCall("a call on a file that has unfinished requests", Awaited::Unknown);
            shared.wait(blocked_in, |_| is_empty().then_some(()));
        }
    }

    /// The same, and ends the thread.
    pub(super) fn stop(&self, shared: &Shared) {
        self.drain(shared);
        if let Some((sender, thread)) =
            self.thread.lock().unwrap_or_else(PoisonError::into_inner).take()
        {
            drop(sender);
            // A waker that it runs may have closed the file. A panic there has ended the process.
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}
