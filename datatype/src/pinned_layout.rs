//! Compile-time checks of the structs that other processes read.

/// Fails the build unless a struct has the given size, and each of its fields the given offset.
///
/// Put it after every struct that goes on a wire or lies in shared memory, so that no edit changes
/// the format by accident.
///
/// ```
/// #[repr(C)]
/// struct Header {
///     kind: u8,
///     length: u32,
/// }
/// ironrail_datatype::pin_layout!(Header, size = 8, { kind: 0, length: 4 });
///
/// #[repr(C, align(64))]
/// struct Line(u64);
/// ironrail_datatype::pin_layout!(Line, size = 64, { 0: 0 });
/// ```
///
/// A field that has moved is an error:
///
/// ```compile_fail,E0080
/// #[repr(C)]
/// struct Header {
///     length: u32,
///     kind: u8,
/// }
/// ironrail_datatype::pin_layout!(Header, size = 8, { kind: 0, length: 4 });
/// ```
///
/// So is a field that is not listed, even one that fits in the padding:
///
/// ```compile_fail
/// #[repr(C)]
/// struct Header {
///     kind: u8,
///     flags: u8,
///     length: u32,
/// }
/// ironrail_datatype::pin_layout!(Header, size = 8, { kind: 0, length: 4 });
/// ```
#[macro_export]
macro_rules! pin_layout {
    ($type:path, size = $size:expr, { $($field:tt: $offset:expr),* $(,)? }) => {
        const _: () = {
            let _lists_every_field = |$type { $($field: _),* }: $type| ();
            assert!(size_of::<$type>() == $size, concat!(stringify!($type), " has another size"));
            $(assert!(
                $crate::offset_of!($type, $field) == $offset,
                concat!(stringify!($type), "::", stringify!($field), " has another offset"),
            );)*
        };
    };
}
