//! The types of the functions that a program passes to MPI as callbacks.

use std::ffi::{c_int, c_void};

/// The `_NULL_` callbacks of attributes, which do nothing.
pub(crate) const NULL_FN: usize = 0;
/// The `_DUP_` callbacks of the standard ABI, which copy the value.
#[cfg(abi = "standard")]
pub(crate) const DUP_FN: usize = 1;

// A handle fits a register, so one signature serves all kinds of object.
pub(crate) type CopyFunction =
    unsafe extern "C" fn(usize, c_int, usize, usize, *mut c_void, *mut c_int) -> c_int;
pub(crate) type DeleteFunction = unsafe extern "C" fn(usize, c_int, usize, usize) -> c_int;
pub(crate) type HandlerFunction = unsafe extern "C" fn(*mut usize, *mut c_int, ...);

/// Each row makes a type that holds a function's address or one of the two constants above.
macro_rules! callbacks {
    ($($type:ident = $result:literal $name:ident $arguments:literal { $($address:ident = $value:expr),* })*) => {
        $(
            #[derive(Clone, Copy)]
            #[repr(transparent)]
            pub(crate) struct $type(pub(crate) *const c_void);

            #[cfg(test)]
            impl crate::prototype::CType for $type {
                fn spelling() -> String {
                    concat!(stringify!($name), " *").into()
                }
            }
        )*

        /// The declarations of these types in `mpi.h`.
        #[cfg(test)]
        pub(crate) const DECLARATIONS: &str = concat!($("typedef ", $result, " ", stringify!($name), $arguments, ";\n",)*);

        /// The name, type and value in the standard ABI of each predefined callback.
        #[cfg(test)]
        pub(crate) const PREDEFINED: &[(&str, &str, usize)] = &[$($((stringify!($address), stringify!($name), $value),)*)*];
    };
}

callbacks! {
    CommCopy = "int" MPI_Comm_copy_attr_function "(MPI_Comm, int, void *, void *, void *, int *)" {
        MPI_COMM_NULL_COPY_FN = NULL_FN, MPI_COMM_DUP_FN = DUP_FN
    }
    CommDelete = "int" MPI_Comm_delete_attr_function "(MPI_Comm, int, void *, void *)" {
        MPI_COMM_NULL_DELETE_FN = NULL_FN
    }
    DeprecatedCopy = "int" MPI_Copy_function "(MPI_Comm, int, void *, void *, void *, int *)" {
        MPI_NULL_COPY_FN = NULL_FN, MPI_DUP_FN = DUP_FN
    }
    DeprecatedDelete = "int" MPI_Delete_function "(MPI_Comm, int, void *, void *)" {
        MPI_NULL_DELETE_FN = NULL_FN
    }
    TypeCopy = "int" MPI_Type_copy_attr_function "(MPI_Datatype, int, void *, void *, void *, int *)" {
        MPI_TYPE_NULL_COPY_FN = NULL_FN, MPI_TYPE_DUP_FN = DUP_FN
    }
    TypeDelete = "int" MPI_Type_delete_attr_function "(MPI_Datatype, int, void *, void *)" {
        MPI_TYPE_NULL_DELETE_FN = NULL_FN
    }
    WinCopy = "int" MPI_Win_copy_attr_function "(MPI_Win, int, void *, void *, void *, int *)" {
        MPI_WIN_NULL_COPY_FN = NULL_FN, MPI_WIN_DUP_FN = DUP_FN
    }
    WinDelete = "int" MPI_Win_delete_attr_function "(MPI_Win, int, void *, void *)" {
        MPI_WIN_NULL_DELETE_FN = NULL_FN
    }
    WinHandler = "void" MPI_Win_errhandler_function "(MPI_Win *, int *, ...)" {}
    UserFunction = "void" MPI_User_function "(void *, void *, int *, MPI_Datatype *)" {}
    LargeUserFunction = "void" MPI_User_function_c "(void *, void *, MPI_Count *, MPI_Datatype *)" {}
    GrequestQuery = "int" MPI_Grequest_query_function "(void *, MPI_Status *)" {}
    GrequestFree = "int" MPI_Grequest_free_function "(void *)" {}
    GrequestCancel = "int" MPI_Grequest_cancel_function "(void *, int)" {}
    FileExtent = "int" MPI_Datarep_extent_function "(MPI_Datatype, MPI_Aint *, void *)" {}
    Conversion = "int" MPI_Datarep_conversion_function "(void *, MPI_Datatype, int, void *, MPI_Offset, void *)" {
        MPI_CONVERSION_FN_NULL = NULL_FN
    }
    LargeConversion = "int" MPI_Datarep_conversion_function_c "(void *, MPI_Datatype, MPI_Count, void *, MPI_Offset, void *)" {
        MPI_CONVERSION_FN_NULL_C = NULL_FN
    }
    EventCallback = "void" MPI_T_event_cb_function "(MPI_T_event_instance, MPI_T_event_registration, MPI_T_cb_safety, void *)" {}
    EventFreeCallback = "void" MPI_T_event_free_cb_function "(MPI_T_event_registration, MPI_T_cb_safety, void *)" {}
    EventDroppedCallback = "void" MPI_T_event_dropped_cb_function "(MPI_Count, MPI_T_event_registration, int, MPI_T_cb_safety, void *)" {}
    FileHandler = "void" MPI_File_errhandler_function "(MPI_File *, int *, ...)" {}
    SessionHandler = "void" MPI_Session_errhandler_function "(MPI_Session *, int *, ...)" {}
    CommHandler = "void" MPI_Comm_errhandler_function "(MPI_Comm *, int *, ...)" {}
}
