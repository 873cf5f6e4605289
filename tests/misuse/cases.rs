//! Programs that must not compile. Each marked line must give the error of that code, and no other line any.
//! Where words follow the code, the line must give one error alone, which has them.

use ironrail::collective::op::{BitAnd, Operation, Sum};
use ironrail::collective::{Collective, InPlace};
use ironrail::window::Window;
use ironrail::{Communicator, Mpi, Plain, Result};

pub fn touch_an_owned_buffer(
    world: &Communicator,
    mut values: Vec<u8>,
    sums: Vec<u8>,
) -> Result<()> {
    let _request = world.irecv(values, 0, 0)?;
    values[0] = 1; // E0382
    let _pending = world.start(Collective::allreduce(InPlace, sums, Sum))?;
    assert_eq!(sums[0], 0); // E0382
    Ok(())
}

pub fn lend_outside_a_scope(world: &Communicator, values: &'static mut [u8]) {
    drop(world.irecv(values, 0, 0)); // E0277
    drop(world.irecv([0u8; 4], 0, 0)); // E0277
}

pub fn read_what_is_being_received(world: &Communicator, mut values: [u8; 4]) -> Result<u8> {
    world.scope(|scope| {
        std::mem::forget(scope.irecv(&mut values, 0, 0)?);
        Ok(values[0]) // E0503
    })
}

pub fn write_what_is_being_sent(world: &Communicator, mut values: [u8; 4]) -> Result<()> {
    world.scope(|scope| {
        scope.isend(&values, 0, 0)?;
        values[0] = 1; // E0506
        Ok(())
    })
}

pub fn let_a_buffer_die_in_its_scope(world: &Communicator) -> Result<()> {
    world.scope(|scope| {
        let mut values = [0u8; 4];
        scope.irecv(&mut values, 0, 0)?; // E0597
        scope.start(Collective::broadcast(&mut vec![0u8], 0))?; // E0716
        Ok(())
    })
}

pub fn give_a_scope_what_a_dropped_handle_would_free(world: &Communicator) -> Result<()> {
    world.scope(|scope| {
        drop(scope.irecv(vec![0u8], 0, 0)); // E0277
        drop(scope.start(Collective::broadcast(vec![0u8], 0))); // E0277
        Ok(())
    })
}

pub fn keep_a_buffer_into_the_next_round(world: &Communicator) -> Result<()> {
    let mut receive = world.recv_init(vec![0u8], 0, 0)?;
    let values = receive.data().unwrap();
    receive.start()?; // E0499
    values.clear();
    Ok(())
}

pub fn write_a_ready_partition(world: &Communicator) -> Result<()> {
    let mut send = world.partitioned_send(vec![0u8], 1, 0, 0)?;
    let mut partition = send.start()?.remove(0);
    partition.ready()?;
    partition[0] = 1; // E0382
    Ok(())
}

pub fn outlive_mpi(mpi: Mpi) -> Result<()> {
    let request = mpi.world().irecv(vec![0u8], 0, 0)?;
    mpi.finalize()?; // E0505
    request.wait().map(drop)
}

pub fn keep_a_reference_into_an_epoch(mut window: Window<u8>) -> Result<u8> {
    let values = window.local()?;
    let _epoch = window.fence()?; // E0502
    Ok(values[0])
}

pub fn keep_a_reference_past_the_lock(mut window: Window<u8>) -> Result<u8> {
    let values = window.local()?;
    let first = &values[0];
    drop(values); // E0505
    Ok(*first)
}

pub fn keep_a_reference_into_a_new_window(world: &Communicator, values: Vec<u8>) -> Result<u8> {
    let first = &values[0];
    let _window = world.create_window(values)?; // E0505
    Ok(*first)
}

pub fn receive_what_cannot_hold_any_bits(world: &Communicator) {
    drop(world.recv(&mut [true], 0, 0)); // E0277
    drop(world.recv_vec::<char>(0, 0)); // E0277
}

#[derive(Clone, Copy, Plain)] // E0277
pub struct Flagged(bool);

pub fn reduce_across_types(world: &Communicator) {
    drop(world.allreduce(&[1f32], &mut [0i32], Sum)); // E0277
    drop(world.allreduce(&[1f32], &mut [0f32], BitAnd)); // E0277
}

pub fn get_at_the_raw_function_of_a_reduction(op: impl Operation<u8>) {
    drop(op.reduction()); // E0061
}

pub fn take_no_neighbour_for_any_source(line: &Communicator) -> Result<()> {
    let [left, right] = line.shift(0, 1)?;
    line.recv(&mut [0.0], left, 0)?; // E0277 cannot be received from a `Option<u32>`
    line.send(&[0.0], right, 0)?; // E0277 cannot be sent to a `Option<u32>`
    line.send(&[0.0], ironrail::ANY, 0)?; // E0277 cannot be sent to a `Selector`
    line.probe(0, left)?; // E0277 is not a tag
    Ok(())
}

pub fn pass_the_wrong_thing(world: &Communicator, mut text: String, values: Vec<f64>) {
    drop(world.send("text", 0, 0)); // E0277 `str` cannot be sent
    drop(world.send(&values, 0usize, 0)); // E0277 cannot be sent to a `usize`
    drop(world.recv(&mut text, 0, 0)); // E0277 `String` cannot be received into
    drop(world.isend(&values, 0, 0)); // E0277 a request cannot own
    drop(world.broadcast(&mut text, 0)); // E0277 a collective cannot write to
    drop(world.broadcast(&values, 0)); // E0277 a collective cannot write to
    drop(world.gather(1.0, &mut [0.0], 0)); // E0277 a collective cannot read
    drop(world.allreduce(1.0f64, &mut 0.0f64, Sum)); // E0277 a collective cannot read
    drop(world.allreduce(&values, &values, Sum)); // E0277 a collective cannot write to
    drop(world.allreduce(&values, &mut 0f32, Sum)); // E0277 does not hold values of
    drop(world.start(Collective::broadcast(&mut 0u8, 0))); // E0277 cannot own
    drop(world.allreduce_scalar([1.0; 2], Sum)); // E0277 Sum` cannot reduce values of
}
