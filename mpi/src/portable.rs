//! Packing in the standard's portable form, "external32".

use crate::{Data, DataMut, Plain, Result, datatype_of, pack, unpack};

/// Reverses the bytes of each number in packed `T`s.
fn swap_bytes<T: Plain>(packed: &mut [u8]) {
    if packed.is_empty() {
        return;
    }
    let datatype = datatype_of::<T>();
    let ends = (1..).map_while(|count| datatype.bytes_of_elements(count));
    let ends: Vec<_> = ends.take_while(|&end| end <= datatype.size()).collect();
    for value in packed.chunks_exact_mut(datatype.size()) {
        let mut start = 0;
        for &end in &ends {
            value[start..end].reverse();
            start = end;
        }
    }
}

/// Appends values to `bytes` in external32, which every MPI can read: each number is big-endian, and
/// there is no padding. A type that implements [`Plain`] by hand counts as bytes. The datatype of a
/// [`Typed`](crate::Typed) must pick whole values.
///
/// ```
/// let mut bytes = Vec::new();
/// ironrail::pack_external(&[0x0102u16, 0x0304], &mut bytes);
/// ironrail::pack_external(&5u16, &mut bytes);
/// assert_eq!(bytes, [1, 2, 3, 4, 0, 5]);
/// ```
pub fn pack_external<D: Data + ?Sized>(values: &D, bytes: &mut Vec<u8>) {
    let start = bytes.len();
    pack(values, bytes);
    swap_bytes::<D::Value>(&mut bytes[start..]);
}

/// Fills `values` from the start of bytes in external32, and returns the rest.
pub fn unpack_external<'a, D: DataMut + ?Sized>(
    bytes: &'a [u8],
    values: &mut D,
) -> Result<&'a [u8]> {
    let (first, rest) = bytes.split_at(bytes.len().min(values.buffer().len()));
    let mut native = first.to_vec();
    swap_bytes::<D::Value>(&mut native);
    unpack(&native, values).map(|_| rest)
}
