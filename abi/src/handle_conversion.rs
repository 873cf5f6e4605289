//! Handles as integers. Every handle fits 32 bits, so it is its own integer.

use std::ffi::c_int;

use crate::handles::*;

macro_rules! conversions {
    ($($type:ident $to:ident $from:ident;)*) => {
        values! {$(
            fn $to(handle: $type) -> c_int { handle.0 as c_int }
            fn $from(number: c_int) -> $type { $type(number as u32 as usize) }
        )*}
    };
}

conversions! {
    Comm Comm_toint Comm_fromint;
    Datatype Type_toint Type_fromint;
    Errhandler Errhandler_toint Errhandler_fromint;
    File File_toint File_fromint;
    Group Group_toint Group_fromint;
    Info Info_toint Info_fromint;
    Message Message_toint Message_fromint;
    Op Op_toint Op_fromint;
    Request Request_toint Request_fromint;
    Session Session_toint Session_fromint;
    Win Win_toint Win_fromint;
}
