//! The basic types, by machine representation.

macro_rules! primitives {
    ($($name:ident: $size:literal, $align:literal, $doc:literal;)*) => {
        /// A basic type, as 64-bit Linux represents it. Several of MPI's names can share one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Primitive {
            $(#[doc = $doc] $name,)*
        }

        impl Primitive {
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];

            /// Its size in bytes.
            pub const fn size(self) -> usize {
                match self { $(Self::$name => $size,)* }
            }

            /// Its alignment in a C struct.
            pub const fn align(self) -> usize {
                match self { $(Self::$name => $align,)* }
            }
        }
    };
}

primitives! {
    Byte: 1, 1, "A byte without interpretation.";
    Bool: 1, 1, "C's `_Bool`.";
    WChar: 4, 4, "C's `wchar_t`.";
    I8: 1, 1, "An `i8`.";
    I16: 2, 2, "An `i16`.";
    I32: 4, 4, "An `i32`.";
    I64: 8, 8, "An `i64`.";
    I128: 16, 16, "An `i128`.";
    U8: 1, 1, "A `u8`.";
    U16: 2, 2, "A `u16`.";
    U32: 4, 4, "A `u32`.";
    U64: 8, 8, "A `u64`.";
    U128: 16, 16, "A `u128`.";
    F16: 2, 2, "IEEE 754 binary16.";
    F32: 4, 4, "An `f32`.";
    F64: 8, 8, "An `f64`.";
    F128: 16, 16, "IEEE 754 binary128.";
    LongDouble: 16, 16, "C's `long double`.";
    ComplexF16: 4, 2, "A complex number of two [`F16`](Self::F16).";
    ComplexF32: 8, 4, "A complex number of two `f32`.";
    ComplexF64: 16, 8, "A complex number of two `f64`.";
    ComplexF128: 32, 16, "A complex number of two [`F128`](Self::F128).";
    ComplexLongDouble: 32, 16, "C's `long double _Complex`.";
}
