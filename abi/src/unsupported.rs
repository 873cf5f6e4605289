//! The calls that link, but only raise `MPI_ERR_UNSUPPORTED_OPERATION`.

use std::ffi::{c_char, c_int};

use crate::arguments::{Destination, In, Out};
use crate::call_error::CallError;
use crate::constants::MPI_ERR_UNSUPPORTED_OPERATION;
use crate::handles::{Comm, Info};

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
    "dynamic processes" {
        fn Close_port(port_name: In<c_char>);
        fn Comm_accept(port_name: In<c_char>, info: Info, root: c_int, comm: Comm, newcomm: Out<Comm>) on comm;
        fn Comm_connect(port_name: In<c_char>, info: Info, root: c_int, comm: Comm, newcomm: Out<Comm>) on comm;
        fn Comm_join(fd: c_int, intercomm: Out<Comm>);
        fn Comm_spawn(command: In<c_char>, argv: Out<Out<c_char>>, maxprocs: c_int, info: Info, root: c_int, comm: Comm, intercomm: Out<Comm>, errcodes: Out<c_int>) on comm;
        fn Comm_spawn_multiple(count: c_int, commands: Out<Out<c_char>>, argv: Out<Out<Out<c_char>>>, maxprocs: In<c_int>, info: In<Info>, root: c_int, comm: Comm, intercomm: Out<Comm>, errcodes: Out<c_int>) on comm;
        fn Lookup_name(service_name: In<c_char>, info: Info, port_name: Out<c_char>);
        fn Open_port(info: Info, port_name: Out<c_char>);
        fn Publish_name(service_name: In<c_char>, info: Info, port_name: In<c_char>);
        fn Unpublish_name(service_name: In<c_char>, info: Info, port_name: In<c_char>);
    }
    "Fortran" {
        fn Abi_set_fortran_booleans(logical_size: c_int, logical_true: Destination, logical_false: Destination);
        fn Abi_set_fortran_info(info: Info);
    }
}
