//! Broadcasts with both components. Try `ironrail run -n 4 --mca btl self,unix --mca coll_chain_segment 4k`.

use components::{Chain, Unix};

fn main() -> ironrail::Result<()> {
    ironrail::Mpi::builder().transport(Unix::default()).collectives(Chain::default()).run(|mpi| {
        let world = mpi.world();
        let wanted: Vec<u32> = (0..100_000).collect();
        let mut values = if world.rank() == 0 { wanted.clone() } else { vec![0; wanted.len()] };
        world.broadcast(&mut values, 0)?;
        assert!(values == wanted);
        if world.rank() == 1 {
            let segment = mpi.parameter("coll_chain_segment").unwrap_or_default();
            println!(
                "segments of {segment} bytes came over {}",
                world.transports(0)?.join(" and ")
            );
        }
        Ok(())
    })
}
