//! The transport against Ironrail's own suite, and every component in jobs.

use std::sync::atomic::Ordering::Relaxed;

use components::{Chain, Procmem, Stream, Unix};
use ironrail::btl::{Config, Plugin, Transports};
use ironrail::collective::op::Sum;
use ironrail::mca::{Registry, Settings};
use ironrail::{Builder, ErrorClass, Mode, Mpi, Result};

#[test]
fn the_transport_keeps_the_contract() {
    let mut settings = Settings::new();
    settings.set("btl", "unix").set("btl_unix_batch", 3);
    let mut registry = Registry::new(settings);
    let config = Config::resolve_with(&mut registry, vec![Plugin::new(Unix::default())]);
    registry.check().unwrap();
    ironrail::btl::suite::check(|rank| Transports::open(&config, rank).unwrap());
}

/// Three ranks, as threads.
fn job(parameters: &[(&str, &str)], rank: impl Fn(&Mpi) -> Result<()> + Sync) {
    job_with(
        |builder| builder.transport(Unix::default()).collectives(Chain::default()),
        parameters,
        rank,
    );
}

fn job_with(
    add: impl Fn(Builder) -> Builder,
    parameters: &[(&str, &str)],
    rank: impl Fn(&Mpi) -> Result<()> + Sync,
) {
    std::thread::scope(|threads| {
        for rte in ironrail::rte::in_process(3) {
            let builder = add(Mpi::builder().isolated().rte(rte));
            let builder =
                parameters.iter().fold(builder, |builder, (name, value)| builder.set(name, value));
            threads.spawn(|| builder.run(&rank).unwrap());
        }
    });
}

#[ironrail::test(ranks = 1)]
fn the_transport_is_chosen_by_exclusivity(_: &Mpi) {
    for (parameters, chosen) in [
        (&[][..], "sm"),
        (&[("btl_unix_exclusivity", "70000")], "unix"),
        (&[("btl", "self,tcp,unix")], "unix"),
        (&[("btl", "self,tcp,unix"), ("btl_unix_exclusivity", "1")], "tcp lo"),
    ] {
        job(parameters, |mpi| {
            let world = mpi.world();
            let next = (world.rank() + 1) % 3;
            assert_eq!(world.transports(next)?, [chosen]);
            let mut sums = vec![0; 100_000];
            world.allreduce(vec![next; 100_000], &mut sums, Sum)?;
            assert!(sums.iter().all(|&sum| sum == 3));
            let window = world.create_window(vec![world.rank()])?;
            assert_eq!(window.lock(next)?.fetch_and_op(1, (next, 0), Sum)?, next);
            Ok(())
        });
    }
}

#[ironrail::test(ranks = 1)]
fn the_collective_is_chosen_by_priority(_: &Mpi) {
    for (priority, is_chosen) in [("60", true), ("5", false)] {
        job(&[("coll_chain_priority", priority), ("coll_chain_segment", "100")], |mpi| {
            let (world, wanted) = (mpi.world(), vec![7u8; 5000]);
            let mut bytes = if world.rank() == 2 { wanted.clone() } else { vec![0; 5000] };
            world.broadcast(&mut bytes, 2)?;
            assert!(bytes == wanted);
            assert_eq!(mpi.counters()["pml_eager_messages"] == 50, is_chosen && world.rank() != 1);
            Ok(())
        });
    }
}

#[ironrail::test(ranks = 1)]
fn the_point_to_point_component_is_chosen_by_priority(_: &Mpi) {
    for (priority, is_chosen) in [("30", true), ("10", false)] {
        let stream = Stream::default();
        // The budget is so small that receivers pause their senders.
        let parameters = [("pml_stream_priority", priority), ("pml_ob1_unexpected_budget", "64k")];
        job_with(
            |builder| builder.point_to_point(stream.clone()),
            &parameters,
            |mpi| {
                let world = mpi.world();
                let (next, previous) = ((world.rank() + 1) % 3, (world.rank() + 2) % 3);
                let lens = || [0, 1, 1024, 1025, 300_000].into_iter().chain([900; 500]).zip(0..);
                let data =
                    |len, tag: u32| (0..len).map(|at: u32| (at ^ tag) as u8).collect::<Vec<_>>();
                let send = |(len, tag)| {
                    let mode = if tag == 1 { Mode::Synchronous } else { Mode::Standard };
                    world.isend_with(mode, data(len, tag), next, tag)
                };
                let sends = lens().map(send).collect::<Result<Vec<_>>>()?;
                world.barrier()?;
                for (len, tag) in lens().collect::<Vec<_>>().into_iter().rev() {
                    let mut bytes = vec![0u8; len as usize];
                    world.recv(&mut bytes, previous, tag)?;
                    assert!(bytes == data(len, tag));
                }
                sends.into_iter().try_for_each(|send| send.wait().map(drop))?;
                let too_long = world.isend(vec![0u8; 5000], next, 0)?;
                let error = world.recv(&mut [0u8; 2000], previous, 0).unwrap_err();
                assert_eq!(error.class(), ErrorClass::Truncate);
                assert_eq!(mpi.counters()["pml_eager_messages"] == 0, is_chosen);
                too_long.wait().map(drop)
            },
        );
        assert_eq!(stream.sent.load(Relaxed) > 1500, is_chosen);
    }
}

#[ironrail::test(ranks = 1)]
fn the_one_sided_component_is_chosen_by_priority(_: &Mpi) {
    for (priority, is_chosen) in [("120", true), ("10", false)] {
        let procmem = Procmem::default();
        job_with(
            |builder| builder.one_sided(procmem.clone()),
            &[("osc_procmem_priority", priority)],
            |mpi| {
                let world = mpi.world();
                let (next, mut back) = ((world.rank() + 1) % 3, vec![0; 50_000]);
                let window = world.create_window(vec![0u32; 50_001])?;
                let values: Vec<_> = (next..next + 50_000).collect();
                window.lock(next)?.put(&values, (next, 1))?;
                window.lock_shared(next)?.get(&mut back, (next, 1))?;
                assert!(back == values);
                for _ in 0..100 {
                    window.lock_shared(0)?.fetch_and_op(1, (0, 0), Sum)?;
                }
                world.barrier()?;
                assert_eq!(window.lock_shared(0)?.fetch_and_op(0, (0, 0), Sum)?, 300);
                Ok(())
            },
        );
        let moved = procmem.moved.load(Relaxed);
        assert!(if is_chosen { moved >= 6 * 200_000 } else { moved == 0 }, "{moved}");
    }
}
