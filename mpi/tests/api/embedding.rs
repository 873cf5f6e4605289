//! Stacks that a program starts by itself.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ironrail::coll::{Component, Error, Outline, Schedule, ScheduleBuilder};
use ironrail::collective::op::Sum;
use ironrail::mca::Scope;
use ironrail::rte::{self, Rank, Rte};
use ironrail::{ErrorClass, Mpi, Result};

#[ironrail::test]
fn a_rank_is_in_two_jobs_at_once(outer: &Mpi) -> Result<()> {
    crate::in_process(3, &[("btl", "self,tcp")], |inner| {
        let mut sum = [0];
        inner.world().allreduce(&[1], &mut sum, Sum)?;
        assert_eq!(sum, [3]);
        if inner.world().rank() == 0 {
            outer.world().allreduce(&[3], &mut sum, Sum)?;
            assert_eq!(sum, [6]);
            assert_eq!(inner.world().transports(1)?, ["tcp lo"]);
            assert_eq!(outer.world().transports(1 - outer.world().rank())?, ["sm"]);
            let both = [inner, outer].map(|mpi| mpi.self_comm().irecv(vec![0], 0, 0).unwrap());
            assert!(ironrail::wait_any(&both).is_err());
            let (ours, theirs) = (inner.self_comm(), outer.self_comm());
            assert_eq!(ours.compare(&theirs).unwrap_err().class(), ErrorClass::Comm);
            let error = ours.connect(&theirs, 0, 0).err().unwrap();
            assert!(error.to_string().contains("different stacks"), "{error}");
        }
        Ok(())
    });
    Ok(())
}

#[ironrail::test(ranks = 1)]
fn an_isolated_stack_ignores_the_environment(_: &Mpi) {
    // SAFETY: this process is one rank, whose other threads do not read the environment.
    unsafe { std::env::set_var("IRONRAIL_MCA_btl", "nonsense") };
    assert!(Mpi::builder().init().is_err());
    assert_eq!(Mpi::builder().isolated().init().unwrap().parameter("btl"), Some(""));
}

/// Its schedules are for buffers of the wrong length.
struct Faulty(&'static str);

impl Component for Faulty {
    fn name(&self) -> &'static str {
        self.0
    }

    fn description(&self) -> &'static str {
        "Miscounts"
    }

    fn priority(&self) -> i64 {
        100
    }

    fn resolve(&mut self, _: &mut Scope<'_>) {}

    fn plan(&self, call: &Outline) -> Result<Option<Schedule>, Error> {
        call.output_len.map(|len| ScheduleBuilder::new(0, len + 1).build()).transpose()
    }
}

#[test]
fn a_components_mistakes_are_errors() {
    let start = |name| Mpi::builder().isolated().collectives(Faulty(name)).init();
    for name in ["sm", "two_words"] {
        assert!(
            start(name).err().unwrap().to_string().contains(&format!("cannot be called `{name}`"))
        );
    }
    let error = start("faulty").unwrap().world().broadcast(&mut [0u8], 0).unwrap_err();
    assert!(error.to_string().contains("the lengths that the schedule was built for"), "{error}");
}

/// A launcher whose look-ups panic once the flag is set.
struct Brittle(Arc<dyn Rte>, AtomicBool);

impl Rte for Brittle {
    fn rank(&self) -> Rank {
        self.0.rank()
    }

    fn size(&self) -> u32 {
        self.0.size()
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<(), rte::Error> {
        self.0.put(key, value)
    }

    fn fence(&self) -> Result<(), rte::Error> {
        self.0.fence()
    }

    fn get(&self, peer: Rank, key: &str) -> Result<Vec<u8>, rte::Error> {
        assert!(!self.1.load(Relaxed), "the store is gone");
        self.0.get(peer, key)
    }

    fn finalize(&self) -> Result<(), rte::Error> {
        self.0.finalize()
    }

    fn abort(&self, status: i32) -> ! {
        self.0.abort(status)
    }

    fn crowded(&self) -> bool {
        true
    }
}

/// Unwinding would leave the collective's receive posted, on a buffer that is gone.
#[ironrail::test(ranks = 1)]
#[should_panic(expected = "rank 0 failed (signal: 6")]
fn a_panic_inside_the_engine_ends_the_process(_: &Mpi) {
    let start = |rte| Mpi::builder().isolated().rte(rte).init().unwrap();
    let mut job = rte::in_process(2);
    let (peer, own) = (job.remove(1), Arc::new(Brittle(job.remove(0), false.into())));
    std::thread::spawn(move || std::mem::forget(start(peer)));
    let mpi = start(own.clone());
    own.1.store(true, Relaxed);
    let _ = catch_unwind(AssertUnwindSafe(|| mpi.world().allreduce(&[1], &mut [0], Sum)));
    std::mem::forget(mpi);
}
