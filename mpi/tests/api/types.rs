//! `mpi_check_types`.

use ironrail::{ErrorClass, Mode, Mpi, Plain, Result, Status};

use crate::{LENGTHS, in_process, numbers};

const CHECKING: &[(&str, &str)] = &[("mpi_check_types", "1")];

/// Every way to send, to every way to receive.
fn exchange<S: Plain, R: Plain>(
    mpi: &Mpi,
    sent: &[S],
    room: &[R],
    judge: impl Fn(Result<(Vec<R>, Status)>),
) -> Result<()> {
    let world = mpi.world();
    for way in 0..6 {
        let (mut room, copy) = (room.to_vec(), sent.to_vec());
        if world.rank() == 0 {
            match way {
                0 => world.send(sent, 1, 3),
                1 => world.isend(copy, 1, 3)?.wait().map(drop),
                2 => world.scope(|scope| scope.isend(sent, 1, 3).map(drop)),
                3 => world.send_with(Mode::Synchronous, sent, 1, 3),
                4 => world.sendrecv(sent, 1, 3, &mut [0u8], 1, 4).map(drop),
                _ => world.isend(copy, 1, 3).map(drop),
            }?;
            continue;
        }
        assert_eq!(world.probe(0, 3)?.count::<S>(), Some(sent.len()));
        judge(match way {
            0 => world.irecv(room, 0, 3)?.wait(),
            1 => world.recv(&mut room, 0, 3).map(|status| (room, status)),
            2 => world.mprobe(0, 3)?.irecv(room)?.wait(),
            3 => world
                .scope(|scope| Ok(scope.irecv(&mut room, 0, 3)?.wait()?.1))
                .map(|status| (room, status)),
            4 => world.sendrecv(&[0u8], 0, 4, &mut room, 0, 3).map(|status| (room, status)),
            _ => world.mprobe(0, 3)?.recv(&mut room).map(|status| (room, status)),
        });
    }
    Ok(())
}

#[derive(Clone, Copy, Default, Plain)]
#[repr(C)]
struct Pair<A, B>(A, B);

#[ironrail::test(ranks = 1)]
fn messages_of_the_right_type_are_as_ever(_: &Mpi) {
    in_process(2, CHECKING, |mpi| {
        for len in LENGTHS {
            exchange(mpi, &numbers(len, 0), &vec![0u32; len + 1], |outcome| {
                let (values, status) = outcome.unwrap();
                assert!(
                    values[..len] == numbers(len, 0)
                        && values[len] == 0
                        && status.bytes() == 4 * len
                );
            })?;
        }
        exchange(mpi, &[Pair(1.0, [2.0; 2])], &[0.0; 3], |outcome| {
            assert_eq!(outcome.unwrap().0, [1.0, 2.0, 2.0])
        })?;
        exchange(mpi, &[0f32; 0], &[5], |outcome| assert_eq!(outcome.unwrap().0, [5]))?;
        exchange(mpi, &[1, 2], &[0], |outcome| {
            assert_eq!(outcome.unwrap_err().class(), ErrorClass::Truncate)
        })
    });
}

#[ironrail::test(ranks = 1)]
fn floats_are_not_received_into_integers(_: &Mpi) {
    in_process(2, CHECKING, |mpi| {
        exchange(mpi, &[1f32], &[0i32], |outcome| {
            assert_eq!(
                outcome.unwrap_err().to_string(),
                "rank 0 sent f32 with tag 3, but the receive is for i32"
            );
        })?;
        exchange(mpi, &[Pair(1f32, 1u32)], &[Pair(0u32, 0f32)], |outcome| {
            assert_eq!(outcome.err().map(|error| error.class()), Some(ErrorClass::Type));
        })
    });
    in_process(2, &[], |mpi| {
        exchange(mpi, &[1f32], &[0u32], |outcome| assert_eq!(outcome.unwrap().0, [1f32.to_bits()]))
    });
}

#[ironrail::test(ranks = 1)]
fn all_ranks_must_check_or_none(_: &Mpi) {
    let mut rtes = ironrail::rte::in_process(2);
    let other = Mpi::builder().isolated().rte(rtes.remove(1));
    let other = std::thread::spawn(|| std::mem::forget(other.init().unwrap()));
    let refusal = Mpi::builder()
        .isolated()
        .rte(rtes.remove(0))
        .set("mpi_check_types", 1)
        .init()
        .err()
        .unwrap();
    assert!(
        refusal.to_string().starts_with("rank 0 has mpi_check_types, but rank 1 has not"),
        "{refusal}"
    );
    other.join().unwrap();
}
