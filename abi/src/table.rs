//! The macros that the tables of C functions are written in.

/// Defines C functions that return an error code.
///
/// A row is `fn Name(arguments) { body }`, whose body gives a `CallResult`. `on comm` names
/// the argument, a `HasErrorHandler`, whose error handler applies. `fn Name, Name_c(..)` defines the large-count
/// form too: in it `Count` is `MPI_Count` rather than `int`, and `Extent` is `MPI_Count` rather
/// than `MPI_Aint`. `first { .. }` is a fast path, which returns true if it has done
/// the whole call; the body then stays out of line. A table of extensions begins with `prefix "MPIX_";`.
macro_rules! functions {
    (fn $($rows:tt)*) => {
        functions! { prefix "MPI_"; fn $($rows)* }
    };
    (prefix $prefix:literal; $(fn $name:ident $(, $large:ident)? ($($arguments:tt)*) $(on $comm:ident)? $(first $first:block)? {$($body:tt)*})*) => {
        $(functions!(@forms $prefix $name [$($large)?] ($($arguments)*) [$($comm)?; $($first)?] {$($body)*});)*

        #[cfg(test)]
        pub(crate) fn prototypes() -> Vec<crate::prototype::Prototype> {
            vec![$($name::prototype(), $($large::prototype(),)?)*]
        }
    };
    (@forms $prefix:literal $name:ident [$($large:ident)?] $arguments:tt $comm:tt $body:block) => {
        functions!(@form $prefix $name (std::ffi::c_int, isize) $arguments $comm $body);
        // Open MPI's ABI is MPI 3.1's, and mpi4py would use these if they were there.
        $(#[cfg(not(abi = "openmpi"))]
        functions!(@form $prefix $large (i64, i64) $arguments $comm $body);)?
    };
    (@form $prefix:literal $name:ident ($count:ty, $extent:ty) ($($argument:ident: $type:ty),* $(,)?) [$($comm:ident)?; $($first:block)?] $body:block) => {
        symbols! {
            $prefix
            #[allow(dead_code)]
            type Count = $count;
            #[allow(dead_code)]
            type Extent = $extent;

            fn $name($($argument: $type),*) -> std::ffi::c_int {
                #[inline(always)]
                #[allow(unused_variables)]
                fn body($($argument: $type),*) -> crate::call_error::CallResult $body

                #[inline(never)]
                extern "C" fn checked($($argument: $type),*) -> std::ffi::c_int {
                    match body($($argument),*) {
                        Ok(()) => crate::constants::MPI_SUCCESS,
                        Err(failure) => crate::errors::raise(concat!($prefix, stringify!($name)), None$(.or(Some(&{ $comm } as &dyn crate::errors::HasErrorHandler)))?, failure),
                    }
                }

                $(if $first {
                    return crate::constants::MPI_SUCCESS;
                })?
                checked($($argument),*)
            }
        }
    };
}

/// Exports one function under its `MPI_` and `PMPI_` names. Neither calls the other, so a profiler
/// sees only the program's calls.
macro_rules! symbols {
    ($prefix:literal $(#[$attribute:meta] type $alias:ident = $aliased:ty;)* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        mod $name {
            #[allow(unused_imports)]
            use super::*;
            $(#[$attribute] type $alias = $aliased;)*

            extern "C" fn implementation($($argument: $type),*) -> $result $body

            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            extern "C" fn public($($argument: $type),*) -> $result {
                implementation($($argument),*)
            }

            #[unsafe(export_name = concat!("P", $prefix, stringify!($name)))]
            extern "C" fn profiling($($argument: $type),*) -> $result {
                implementation($($argument),*)
            }

            #[cfg(test)]
            pub(super) fn prototype() -> crate::prototype::Prototype {
                use crate::prototype::CType;
                let arguments = vec![$((<$type>::spelling(), stringify!($argument))),*];
                crate::prototype::Prototype { name: stringify!($name), result: <$result>::spelling(), arguments }
            }
        }
    };
}

/// Defines C functions that return a value as it is.
macro_rules! values {
    ($(fn $name:ident $arguments:tt -> $result:ty $body:block)*) => {
        $(symbols! { "MPI_" fn $name $arguments -> $result $body })*

        #[cfg(test)]
        pub(crate) fn value_prototypes() -> Vec<crate::prototype::Prototype> {
            vec![$($name::prototype()),*]
        }
    };
}
