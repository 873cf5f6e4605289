//! The arrays and views of `ndarray`.

use ironrail::collective::op::Sum;
use ironrail::{InPlace, Mpi, Result, pack, unpack};
use ndarray::{ArcArray2, Array, Array2, ArrayD, Axis, Slice, array, s};

#[test]
fn any_view_travels_in_the_order_of_its_iterator() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let shape: Vec<_> = (0..random.usize(0..5)).map(|_| random.usize(0..6)).collect();
        let mut next = 0u16;
        let mut whole = ArrayD::from_shape_simple_fn(&*shape, || (next += 1, next).1);
        let (before, mut view) = (whole.clone(), whole.view_mut());
        for (axis, len) in shape.iter().enumerate() {
            let (start, step) = (random.usize(0..=len / 2), [1, 1, 2, -1, -3][random.usize(..5)]);
            view.slice_axis_inplace(Axis(axis), Slice::from(start..).step_by(step));
        }
        (0..shape.len()).for_each(|axis| view.swap_axes(axis, random.usize(..shape.len())));
        let (values, mut bytes) = (Vec::from_iter(view.iter().copied()), Vec::new());
        pack(&view, &mut bytes);
        assert_eq!(bytes, Vec::from_iter(values.iter().flat_map(|value| value.to_ne_bytes())));

        bytes.iter_mut().for_each(|byte| *byte = !*byte);
        unpack(&bytes, &mut view).unwrap();
        assert_eq!(
            whole,
            before.mapv(|value| if values.contains(&value) { !value } else { value })
        );
    }
}

#[ironrail::test(ranks = [1, 3])]
fn columns_are_exchanged_in_place(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, size) = (world.rank(), world.size());
    let left = (rank + size - 1) % size;
    for rows in [3, 100_000] {
        let mut grid = Array2::from_shape_fn((rows, 3), |(row, _)| row as u32 * 10 + rank);
        let (ghost, edge) = grid.multi_slice_mut((s![.., 0], s![.., 2]));
        world.scope(|scope| {
            scope.irecv(ghost, left, 0)?;
            scope.isend(edge.view(), (rank + 1) % size, 0).map(drop)
        })?;
        let expected = |(row, column)| row as u32 * 10 + if column == 0 { left } else { rank };
        assert_eq!(grid, Array2::from_shape_fn((rows, 3), expected));
    }
    Ok(())
}

#[ironrail::test(ranks = 2)]
fn collectives_take_views(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let mut table = Array2::<f64>::zeros((3, 2));
    world.allgather(
        &Array::from_elem(3, f64::from(world.rank() + 1)),
        table.view_mut().reversed_axes(),
    )?;
    assert_eq!(table, array![[1., 2.], [1., 2.], [1., 2.]]);
    world.allreduce(InPlace, table.slice_mut(s![..;-2, 1]), Sum)?;
    assert_eq!(table, array![[1., 4.], [1., 2.], [1., 4.]]);

    let shared = ArcArray2::<f64>::zeros((4, 2)).slice_move(s![..;2, ..]);
    let mut changed = shared.clone();
    world.allreduce(array![1., 3.].broadcast((2, 2)).unwrap(), &mut changed, Sum)?;
    assert_eq!((shared.sum(), changed.to_owned()), (0., array![[2., 6.], [2., 6.]]));
    Ok(())
}
