//! The transport against Ironrail's own suite, and both components in jobs.

use components::{Chain, Unix};
use ironrail::btl::{Config, Plugin, Transports};
use ironrail::collective::op::Sum;
use ironrail::mca::{Registry, Settings};
use ironrail::{Mpi, Result};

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
    std::thread::scope(|threads| {
        for rte in ironrail::rte::in_process(3) {
            let builder = Mpi::builder()
                .isolated()
                .rte(rte)
                .transport(Unix::default())
                .collectives(Chain::default());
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
