//! Requests as futures.

use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use ironrail::collective::op::{Custom, Sum};
use ironrail::collective::{Collective, InPlace};
use ironrail::{Mode, Mpi, Result};
use pollster::block_on;

use crate::{LENGTHS, in_process, numbers};

struct Bell(mpsc::Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

/// Polls until the future goes to sleep, runs `meanwhile`, and then polls only when woken.
fn after_sleep<T>(future: impl Future<Output = T>, meanwhile: impl FnOnce()) -> (T, u32) {
    let (bell, rings) = mpsc::channel();
    let (waker, mut future) = (Waker::from(Arc::new(Bell(bell))), pin!(future));
    let mut poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
    let sleeps = |_| poll().is_pending() && rings.try_recv().is_err();
    assert!((0..100).any(sleeps), "the future never went to sleep");
    meanwhile();
    for wakes in 1.. {
        rings.recv().unwrap();
        if let Poll::Ready(value) = poll() {
            return (value, wakes);
        }
    }
    unreachable!()
}

#[ironrail::test]
fn a_sleeping_task_is_woken_once(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    for len in LENGTHS {
        if world.rank() == 0 {
            let (received, wakes) =
                after_sleep(world.irecv(vec![0u32; len], 1, 0)?, || world.barrier().unwrap());
            assert!(received?.0 == numbers(len, 1));
            assert_eq!(wakes, 1);
        } else {
            world.barrier()?;
            std::thread::sleep(Duration::from_millis(30));
            world.send(&numbers(len, 1), 0, 0)?;
        }
    }
    Ok(())
}

#[ironrail::test(ranks = 1)]
fn a_call_that_completes_another_request_wakes_its_task(mpi: &Mpi) -> Result<()> {
    let me = mpi.world();
    for pause in [0, 1, 300] {
        let (received, _) = after_sleep(me.irecv(vec![0], 0, 0)?, || {
            std::thread::sleep(Duration::from_millis(pause));
            me.send_with(Mode::Synchronous, &[4], 0, 0).unwrap();
        });
        assert_eq!(received?.0, [4]);
    }
    Ok(())
}

#[ironrail::test]
fn a_task_is_woken_while_another_thread_blocks(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    if world.rank() == 1 {
        for round in 0..200 {
            std::thread::sleep(Duration::from_micros(round * 10));
            world.send(&[round], 0, 0)?;
            world.recv(&mut [0; 0], 0, 0)?;
        }
        return world.send(&[0; 0], 0, 1);
    }
    std::thread::scope(|threads| {
        threads.spawn(|| world.recv(&mut [0; 0], 1, 1).unwrap());
        for round in 0..200 {
            assert_eq!(block_on(world.irecv(vec![0u64], 1, 0)?)?.0, [round]);
            world.send(&[0; 0], 1, 0)?;
        }
        Ok(())
    })
}

async fn every_kind(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, other) = (world.rank(), 1 - world.rank());
    let turn = AtomicU32::new(0);
    let dawdle = || {
        std::thread::sleep(Duration::from_millis(10) * ((turn.fetch_add(1, Relaxed) + rank) % 2))
    };

    dawdle();
    assert_eq!(world.start(Collective::allreduce(InPlace, vec![rank + 1], Sum))?.await?.1, [3]);
    dawdle();
    let digits = Custom::ordered(|left: u32, right: u32| 10 * left + right);
    assert_eq!(world.start(Collective::allreduce(InPlace, vec![rank + 1], digits))?.await?.1, [12]);
    dawdle();
    let copy = world.iduplicate()?.completion().await?;
    let mut sum = copy.prepare(Collective::allreduce(InPlace, vec![1], Sum))?;
    let mut send = copy.send_init(Mode::Synchronous, vec![rank], other, 0)?;
    let mut receive = copy.recv_init(vec![9], other, 0)?;
    for round in 1..4 {
        dawdle();
        sum.start().and(send.start()).and(receive.start())?;
        sum.completion().await.and(send.completion().await).and(receive.completion().await)?;
        assert_eq!((sum.buffers().unwrap().1[0], receive.data().unwrap()[0]), (1 << round, other));
    }
    let window = world.create_window(numbers(LENGTHS[3], rank))?;
    let epoch = window.lock_shared(other)?;
    assert!(epoch.start_get(vec![0; LENGTHS[3]], (other, 0))?.await? == numbers(LENGTHS[3], other));
    Ok(())
}

#[ironrail::test(ranks = 1)]
fn every_kind_of_operation_can_be_awaited(_: &Mpi) {
    for parameter in [("btl", "self,sm"), ("btl", "self,tcp"), ("mpi_background_progress", "0")] {
        in_process(2, &[parameter], |mpi| block_on(every_kind(mpi)));
    }
}

// Executors move tasks between their threads.
const _: fn() = || {
    fn is_send<T: Send>() {}
    is_send::<ironrail::Request<'static, Vec<u8>>>();
    is_send::<ironrail::collective::Pending<'static, InPlace, Vec<u8>>>();
};
