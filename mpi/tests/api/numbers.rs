//! The numbers of `num-complex` and `half`.

use half::{bf16, f16};
use ironrail::collective::op::{Max, Min, Product, Sum};
use ironrail::{InPlace, Mpi, Result};
use num_complex::{Complex32, Complex64};

#[ironrail::test(ranks = 3)]
fn complex_numbers_are_reduced(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    assert_eq!(world.allreduce_scalar(Complex64::I, Product)?, -Complex64::I);
    let mut values = vec![Complex32::new(1.0, -2.0); 1000];
    world.allreduce(InPlace, &mut values, Sum)?;
    assert_eq!(values, [Complex32::new(3.0, -6.0); 1000]);
    Ok(())
}

#[ironrail::test(ranks = 3)]
fn half_precision_is_reduced(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    macro_rules! check {
        ($($type:ident)*) => {$(
            let own = $type::from_f64(f64::from(world.rank()) + 0.5);
            let results = [
                world.allreduce_scalar(own, Sum)?,
                world.allreduce_scalar(own, Product)?,
                world.allreduce_scalar(own, Min)?,
                world.allreduce_scalar(own, Max)?,
            ];
            assert_eq!(results.map($type::to_f64), [4.5, 1.875, 0.5, 2.5]);
            let odd = if world.rank() == 1 { $type::NAN } else { own };
            assert!(world.allreduce_scalar(odd, Min)?.is_nan() && world.allreduce_scalar(odd, Max)?.is_nan());
        )*};
    }
    check!(f16 bf16);
    Ok(())
}
