//! The handle types of the tool interface, which are pointers in every ABI.

use crate::abis::{PVAR_ALL_HANDLES, address};

macro_rules! tool_handles {
    ($($type:ident $($null:ident)?;)*) => {
        $(
            #[derive(Clone, Copy, PartialEq, Eq)]
            #[repr(transparent)]
            #[allow(non_camel_case_types, reason = "they are the standard's names")]
            pub(crate) struct $type(pub(crate) usize);

            $(#[allow(dead_code, reason = "some are for the header alone")]
            pub(crate) const $null: $type = $type(0);)?

            #[cfg(test)]
            impl crate::prototype::CType for $type {
                fn spelling() -> String {
                    concat!("MPI_", stringify!($type), " ").into()
                }
            }
        )*

        /// Each type, with the name of its null handle if it has one.
        #[cfg(test)]
        pub(crate) const TOOL_HANDLES: &[(&str, &[&str])] = &[$((stringify!($type), &[$(stringify!($null))?])),*];
    };
}

tool_handles! {
    T_cvar_handle MPI_T_CVAR_HANDLE_NULL;
    T_enum MPI_T_ENUM_NULL;
    T_event_instance;
    T_event_registration;
    T_pvar_handle MPI_T_PVAR_HANDLE_NULL;
    T_pvar_session MPI_T_PVAR_SESSION_NULL;
}

pub(crate) const MPI_T_PVAR_ALL_HANDLES: T_pvar_handle = T_pvar_handle(address(PVAR_ALL_HANDLES));
