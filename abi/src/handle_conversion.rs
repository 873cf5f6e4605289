//! Handles as integers, which are Fortran's handles too.

use std::ffi::c_int;

use crate::handles::*;

macro_rules! conversions {
    ($($type:ident $to:ident $from:ident $to_fortran:ident $from_fortran:ident;)*) => {
        values! {$(
            fn $to(handle: $type) -> c_int { handle.integer() }
            fn $from(number: c_int) -> $type { $type::from_integer(number) }
        )*}

        /// In the standard ABI these are macros of `mpi.h`.
        #[cfg(not(abi = "standard"))]
        mod fortran {
            use super::*;

            values! {$(
                fn $to_fortran(handle: $type) -> c_int { handle.integer() }
                fn $from_fortran(number: c_int) -> $type { $type::from_integer(number) }
            )*}
        }
    };
}

conversions! {
    Comm Comm_toint Comm_fromint Comm_c2f Comm_f2c;
    Datatype Type_toint Type_fromint Type_c2f Type_f2c;
    Errhandler Errhandler_toint Errhandler_fromint Errhandler_c2f Errhandler_f2c;
    File File_toint File_fromint File_c2f File_f2c;
    Group Group_toint Group_fromint Group_c2f Group_f2c;
    Info Info_toint Info_fromint Info_c2f Info_f2c;
    Message Message_toint Message_fromint Message_c2f Message_f2c;
    Op Op_toint Op_fromint Op_c2f Op_f2c;
    Request Request_toint Request_fromint Request_c2f Request_f2c;
    Session Session_toint Session_fromint Session_c2f Session_f2c;
    Win Win_toint Win_fromint Win_c2f Win_f2c;
}
