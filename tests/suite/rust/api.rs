//! Every public call, between two ranks.

use ironrail::datatype::{Datatype, Primitive};
use ironrail::{ANY, Communicator, ErrorClass, MAX_TAG, Mode, Mpi, Result, Status, Typed};

use super::data::{COMPONENT, LENGTHS, numbers};

pub(super) fn main() -> Result<()> {
    let refused = Mpi::builder().set("btl", "warp").init().err().unwrap();
    assert!(refused.to_string().contains("`warp`"), "{refused}");

    let mpi = ironrail::init()?;
    let world = mpi.world();
    let peer = 1 - world.rank();
    assert_eq!((world.size(), mpi.self_comm().size(), mpi.self_comm().rank()), (2, 1, 0));
    let component = std::env::var(COMPONENT).unwrap();
    assert_eq!(world.transports(peer)?[0].split(' ').next(), Some(&*component));
    let own = if component == "cm" { world.transports(peer)? } else { vec!["self".into()] };
    assert_eq!(world.transports(world.rank())?, own);

    for len in LENGTHS {
        for mode in [Mode::Standard, Mode::Synchronous, Mode::Buffered, Mode::Ready] {
            mpi.attach_buffer(4 * len * 4)?;
            sends(&world, peer, mode, len)?;
            mpi.detach_buffer();
        }
        probes(&world, peer, len)?;
        typed(&world, peer, len)?;
        for root in 0..2 {
            let mut data = numbers(len, world.rank());
            world.broadcast(&mut data, root)?;
            assert_eq!(data, numbers(len, root));
        }
    }
    cancels(&world, peer)?;
    mistakes(&world, peer)?;
    std::thread::scope(|threads| {
        for tag in 0..3 {
            let world = world.clone();
            threads.spawn(move || {
                let mut got = [0];
                world.sendrecv(&[tag], peer, tag, &mut got, peer, tag).unwrap();
                assert_eq!(got, [tag]);
            });
        }
    });
    mpi.finalize()
}

fn describe(status: Status) -> (u32, u32, Option<usize>) {
    (status.source(), status.tag(), status.count::<u32>())
}

fn sends(world: &Communicator<'_>, peer: u32, mode: Mode, len: usize) -> Result<()> {
    let (mine, theirs) = (numbers(len, world.rank()), numbers(len, peer));
    let first = world.irecv(vec![0u32; len], ANY, MAX_TAG)?;
    let mut second = world.irecv(vec![0u32; len], peer, 2)?;
    assert_eq!(second.test()?, None);
    world.barrier()?;
    world.send_with(mode, &mine, peer, MAX_TAG)?;
    assert_eq!(world.isend_with(mode, mine.clone(), peer, 2)?.wait()?.0, mine);
    let (data, status) = first.wait()?;
    assert_eq!((&data, describe(status)), (&theirs, (peer, MAX_TAG, Some(len))));
    while second.test()?.is_none() {}
    assert_eq!(second.wait()?.0, theirs);

    let mut send = world.send_init(mode, mine, peer, 3)?;
    let mut receive = world.recv_init(vec![0u32; len], peer, ANY)?;
    for round in 0..2 {
        *send.data().unwrap() = numbers(len, round);
        receive.start()?;
        assert!(receive.data().is_none());
        assert_eq!(receive.start().unwrap_err().class(), ErrorClass::Request);
        world.barrier()?;
        send.start()?;
        while send.test()?.is_none() {}
        assert_eq!(receive.wait()?.bytes(), len * 4);
        assert_eq!(*receive.data().unwrap(), numbers(len, round));
    }
    world.barrier()
}

fn probes(world: &Communicator<'_>, peer: u32, len: usize) -> Result<()> {
    assert!(world.iprobe(ANY, ANY)?.is_none() && world.improbe(ANY, ANY)?.is_none());
    world.barrier()?;
    let sends = [0, 1, 2].map(|seed| world.isend(numbers(len, seed), peer, 4));
    let status = world.probe(ANY, ANY)?;
    assert_eq!(describe(status), (peer, 4, Some(len)));
    assert_eq!(world.iprobe(peer, 4)?, Some(status));
    let first = world.improbe(peer, 4)?.unwrap();
    let second = world.mprobe(peer, ANY)?;
    assert_eq!(second.status(), status);

    let mut data = vec![0u32; len];
    world.recv(&mut data, peer, 4)?;
    assert_eq!(data, numbers(len, 2));
    second.recv(&mut data)?;
    assert_eq!(data, numbers(len, 1));
    assert_eq!(first.irecv(data)?.wait()?.0, numbers(len, 0));
    for send in sends {
        send?.wait()?;
    }
    world.barrier()
}

/// Every second value goes to every third place.
fn typed(world: &Communicator<'_>, peer: u32, len: usize) -> Result<()> {
    let strided = |stride| Datatype::vector(len, 1, stride, &Datatype::primitive(Primitive::U32));
    let receive = world.irecv(Typed::new(vec![0u32; 3 * len], 1, strided(3)?)?, peer, 5)?;
    let source = numbers(2 * len, 0);
    world.send(&Typed::new(&source[..], 1, strided(2)?)?, peer, 5)?;
    let expected: Vec<u32> = source.iter().step_by(2).flat_map(|&value| [value, 0, 0]).collect();
    assert_eq!(receive.wait()?.0.into_inner(), expected);
    if len > 0 {
        let outside = Typed::new(&source[..len], 1, strided(2)?).unwrap_err();
        assert_eq!(outside.class(), ErrorClass::Buffer);
    }
    world.barrier()
}

fn cancels(world: &Communicator<'_>, peer: u32) -> Result<()> {
    let send = world.isend_with(Mode::Synchronous, vec![1u8], peer, 6)?;
    send.cancel()?;
    assert!(send.wait()?.1.is_cancelled());
    let mut receive = world.recv_init(vec![0u8], peer, 7)?;
    receive.start()?;
    receive.cancel()?;
    assert!(receive.wait()?.is_cancelled());
    world.barrier()
}

fn mistakes(world: &Communicator<'_>, peer: u32) -> Result<()> {
    let class = |result: Result<()>| result.unwrap_err().class();
    assert_eq!(class(world.send(&[0u8], 2, 0)), ErrorClass::Rank);
    assert_eq!(class(world.recv(&mut [0u8], u32::MAX, 0).map(drop)), ErrorClass::Rank);
    assert_eq!(class(world.transports(2).map(drop)), ErrorClass::Rank);
    assert_eq!(class(world.send(&[0u8], peer, MAX_TAG + 1)), ErrorClass::Tag);
    assert_eq!(class(world.broadcast(&mut [0u8], 2)), ErrorClass::Root);
    assert_eq!(class(world.send_with(Mode::Buffered, &[0u8], peer, 0)), ErrorClass::Buffer);
    let short = world.sendrecv(&[0u8; 3], peer, 8, &mut [0u8; 2], peer, 8);
    assert_eq!(class(short.map(drop)), ErrorClass::Truncate);
    let odd = world.sendrecv(&[0u8; 3], peer, 8, &mut [0u32], peer, 8)?;
    assert_eq!((odd.bytes(), odd.count::<u32>()), (3, None));
    Ok(())
}
