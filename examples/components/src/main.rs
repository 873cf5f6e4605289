//! Broadcasts, and reads a window, with all four components. Try
//! `ironrail run -n 4 --mca btl self,unix --mca coll_chain_segment 4k`.

use components::{Chain, Procmem, Stream, Unix};

fn main() -> ironrail::Result<()> {
    let builder = ironrail::Mpi::builder().transport(Unix::default()).collectives(Chain::default());
    builder.point_to_point(Stream::default()).one_sided(Procmem::default()).run(|mpi| {
        let world = mpi.world();
        let wanted: Vec<u32> = (0..100_000).collect();
        let mut values = if world.rank() == 0 { wanted.clone() } else { vec![0; wanted.len()] };
        world.broadcast(&mut values, 0)?;
        assert!(values == wanted);
        let (window, mut first) = (world.create_window(vec![world.rank() + 7])?, [0]);
        window.lock_shared(0)?.get(&mut first, (0, 0))?;
        assert_eq!(first, [7]);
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
