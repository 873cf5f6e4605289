//! The handle types of the standard ABI, and their predefined values.

use ironrail_core::{Address, CommId};

macro_rules! handles {
    ($($type:ident { $($name:ident = $value:literal),* $(,)? })*) => {
        $(
            #[derive(Clone, Copy, PartialEq, Eq)]
            #[repr(transparent)]
            #[allow(non_camel_case_types, reason = "they are the standard's names")]
            #[allow(dead_code, reason = "some are for the header alone")]
            pub(crate) struct $type(pub(crate) usize);

            $(#[allow(dead_code, reason = "some are for the header alone")]
            pub(crate) const $name: $type = $type($value);)*

            #[cfg(test)]
            impl crate::prototype::CType for $type {
                fn spelling() -> String {
                    concat!("MPI_", stringify!($type), " ").into()
                }
            }
        )*

        #[cfg(test)]
        pub(crate) const HANDLES: &[(&str, &[(&str, usize)])] =
            &[$((stringify!($type), &[$((stringify!($name), $value)),*])),*];
    };
}

handles! {
    Comm { MPI_COMM_NULL = 0x100, MPI_COMM_WORLD = 0x101, MPI_COMM_SELF = 0x102 }
    Datatype { MPI_DATATYPE_NULL = 0x200 }
    Errhandler {
        MPI_ERRHANDLER_NULL = 0x140, MPI_ERRORS_ARE_FATAL = 0x141, MPI_ERRORS_ABORT = 0x142,
        MPI_ERRORS_RETURN = 0x143,
    }
    File { MPI_FILE_NULL = 0x118 }
    Group { MPI_GROUP_NULL = 0x108, MPI_GROUP_EMPTY = 0x109 }
    Info { MPI_INFO_NULL = 0x130, MPI_INFO_ENV = 0x131 }
    Message { MPI_MESSAGE_NULL = 0x128, MPI_MESSAGE_NO_PROC = 0x129 }
    Op {
        MPI_OP_NULL = 0x20, MPI_SUM = 0x21, MPI_MIN = 0x22, MPI_MAX = 0x23, MPI_PROD = 0x24,
        MPI_BAND = 0x28, MPI_BOR = 0x29, MPI_BXOR = 0x2a, MPI_LAND = 0x30, MPI_LOR = 0x31,
        MPI_LXOR = 0x32, MPI_MINLOC = 0x38, MPI_MAXLOC = 0x39, MPI_REPLACE = 0x3c, MPI_NO_OP = 0x3d,
    }
    Request { MPI_REQUEST_NULL = 0x180 }
    Session { MPI_SESSION_NULL = 0x120 }
    T_cvar_handle { MPI_T_CVAR_HANDLE_NULL = 0 }
    T_enum { MPI_T_ENUM_NULL = 0 }
    T_event_instance {}
    T_event_registration {}
    T_pvar_handle { MPI_T_PVAR_HANDLE_NULL = 0, MPI_T_PVAR_ALL_HANDLES = 1 }
    T_pvar_session { MPI_T_PVAR_SESSION_NULL = 0 }
    Win { MPI_WIN_NULL = 0x110 }
}

// The core updates requests and messages in the caller's memory, so its types must have the size of these.
const _: () = assert!(size_of::<ironrail_core::Request>() == size_of::<Request>());
const _: () = assert!(size_of::<ironrail_core::MessageHandle>() == size_of::<Message>());

impl From<CommId> for Comm {
    fn from(id: CommId) -> Self {
        Self(id.0 as usize + MPI_COMM_WORLD.0)
    }
}

impl Comm {
    #[inline(always)]
    pub(crate) fn id(self) -> CommId {
        CommId(self.0.wrapping_sub(MPI_COMM_WORLD.0) as u32)
    }

    #[inline(always)]
    pub(crate) fn at(self, rank: i32, tag: i32) -> Address {
        Address { comm: self.id(), rank, tag }
    }
}
