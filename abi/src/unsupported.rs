//! The calls that link, but only raise `MPI_ERR_UNSUPPORTED_OPERATION`.

use std::ffi::c_int;

use crate::arguments::Destination;
use crate::call_error::CallError;
use crate::constants::MPI_ERR_UNSUPPORTED_OPERATION;
use crate::handles::Info;

macro_rules! unsupported {
    ($($area:literal { $(fn $name:ident $(, $large:ident)? ($($arguments:tt)*) $(on $on:ident)?;)* })*) => {
        functions! {$($(
            fn $name $(, $large)? ($($arguments)*) $(on $on)? {
                Err(CallError::new(MPI_ERR_UNSUPPORTED_OPERATION, concat!("Ironrail does not implement ", $area)))
            }
        )*)*}

        /// Each area, and its functions.
        #[cfg(test)]
        pub(crate) const AREAS: &[(&str, &[&str])] =
            &[$(($area, &[$(stringify!($name), $(stringify!($large),)?)*])),*];
    };
}

unsupported! {
    "Fortran" {
        fn Abi_set_fortran_booleans(logical_size: c_int, logical_true: Destination, logical_false: Destination);
        fn Abi_set_fortran_info(info: Info);
    }
}
