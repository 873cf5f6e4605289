//! The standard's portable representation, "external32": big-endian, with fixed sizes.

use ironrail_datatype::Primitive;

/// How one number, or one half of a complex number, is converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// Its size in memory.
    pub native: usize,
    /// Its size in external32.
    pub external: usize,
    signed: bool,
    /// It is the x87's 80-bit format in memory, and binary128 outside.
    extended: bool,
}

const FRACTION: u128 = (1 << 112) - 1;
/// How many more bits of fraction binary128 has than the x87.
const EXTRA: u32 = 49;

fn to_binary128(x87: u128) -> u128 {
    let (top, mantissa) = (x87 >> 64 & 0xffff, x87 as u64);
    top << 112 | u128::from(mantissa << 1 >> 1) << EXTRA
}

/// Rounds to nearest, and ties to even. A carry out of the fraction raises the exponent.
fn from_binary128(quad: u128) -> u128 {
    let (sign, size) = (quad >> 127, quad << 1 >> 1);
    let is_nan = size >> 112 == 0x7fff && size & FRACTION != 0;
    let rounded = match is_nan {
        true => size >> EXTRA | 1 << 62,
        false => (size + (1 << (EXTRA - 1)) - 1 + (size >> EXTRA & 1)) >> EXTRA,
    };
    let exponent = rounded >> 63;
    sign << 79 | exponent << 64 | u128::from(exponent != 0) << 63 | rounded & ((1 << 63) - 1)
}

impl Scalar {
    /// The scalars of a basic type, and how many it has. `is_long` is for C's `long` and
    /// `unsigned long`, which have four bytes outside.
    pub fn of(basic: Primitive, is_long: bool) -> (Self, usize) {
        use Primitive::*;
        let is_complex =
            matches!(basic, ComplexF16 | ComplexF32 | ComplexF64 | ComplexF128 | ComplexLongDouble);
        let count = 1 + usize::from(is_complex);
        let native = basic.size() / count;
        let external = match basic {
            WChar => 2,
            I64 | U64 if is_long => 4,
            _ => native,
        };
        let extended =
            cfg!(target_arch = "x86_64") && matches!(basic, LongDouble | ComplexLongDouble);
        (Self { native, external, signed: basic == I64, extended }, count)
    }

    /// If converting either way only reverses each scalar's bytes, does so for many and returns true.
    pub fn swap_all(self, from: &[u8], to: &mut [u8]) -> bool {
        fn swap<const N: usize>(from: &[u8], to: &mut [u8]) {
            for (from, to) in from.as_chunks::<N>().0.iter().zip(to.as_chunks_mut::<N>().0) {
                *to = std::array::from_fn(|at| from[N - 1 - at]);
            }
        }
        match (self.native, self.external) {
            (1, 1) => swap::<1>(from, to),
            (2, 2) => swap::<2>(from, to),
            (4, 4) => swap::<4>(from, to),
            (8, 8) => swap::<8>(from, to),
            _ => return false,
        }
        true
    }

    /// Converts from memory's form. An integer that narrows keeps its low bytes.
    pub fn encode(self, native: &[u8], external: &mut [u8]) {
        let mut bytes = [0; 16];
        bytes[..self.native].copy_from_slice(native);
        let value = u128::from_le_bytes(bytes);
        let value = if self.extended { to_binary128(value) } else { value };
        external.copy_from_slice(&value.to_be_bytes()[16 - self.external..]);
    }

    /// Converts to memory's form.
    pub fn decode(self, external: &[u8], native: &mut [u8]) {
        let mut bytes = [if self.signed && external[0] >= 0x80 { 0xff } else { 0 }; 16];
        bytes[16 - self.external..].copy_from_slice(external);
        let value = u128::from_be_bytes(bytes);
        let value = if self.extended { from_binary128(value) } else { value };
        native.copy_from_slice(&value.to_le_bytes()[..self.native]);
    }
}

const _: () = assert!(cfg!(target_endian = "little"));
