//! The tool interface, `MPI_T`. It is initialized apart from MPI, and returns codes without calling error handlers.

/// Defines calls that need the interface to be initialized, and have its state as `$tools`.
macro_rules! tool_functions {
    ($tools:ident; $(fn $name:ident $arguments:tt $body:block)*) => {
        values! {$(
            fn $name $arguments -> c_int {
                crate::mpi_t::state::with_tools(|#[allow(unused_variables)] $tools| $body)
            }
        )*}
    };
}

pub(crate) mod categories;
pub(crate) mod controls;
pub(crate) mod counters;
pub(crate) mod events;
pub(crate) mod handles;
mod results;
pub(crate) mod state;
