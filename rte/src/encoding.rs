//! Fits arbitrary keys and values into PMI-1's short words.
//!
//! A value becomes hexadecimal pieces, each under a key of its own and led by `m` if more follow
//! or by `l` if it is the last. The mark also keeps an empty value from being an empty word.

use crate::Rank;

/// A mark and one byte.
pub(crate) const SHORTEST_PIECE: usize = 3;

/// Where a piece stands in its value.
pub enum Piece {
    /// Others follow.
    More,
    /// None does.
    Last,
}

pub(crate) fn key(owner: Rank, key: &str, piece: usize) -> String {
    let mut full = format!("{owner}-{piece}-");
    for byte in key.bytes() {
        if byte.is_ascii_alphanumeric() || b".-_".contains(&byte) {
            full.push(byte.into());
        } else {
            full.push('%');
            full.extend(hex(byte));
        }
    }
    full
}

/// The pieces of a value, none longer than `longest`.
pub fn pieces(value: &[u8], longest: usize) -> impl Iterator<Item = String> {
    let bytes = (longest - 1) / 2;
    let count = value.len().div_ceil(bytes).max(1);
    (0..count).map(move |index| {
        let mut piece = String::from(if index + 1 == count { 'l' } else { 'm' });
        piece.extend(value[index * bytes..].iter().take(bytes).flat_map(|&byte| hex(byte)));
        piece
    })
}

/// Decodes a piece onto the end of `value`; `None` if it is malformed.
pub fn append(piece: &str, value: &mut Vec<u8>) -> Option<Piece> {
    let (mark, digits) = piece.as_bytes().split_first()?;
    let digit = |c: &u8| char::from(*c).to_digit(16);
    for pair in digits.chunks(2) {
        value.push((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8);
    }
    match mark {
        b'm' => Some(Piece::More),
        b'l' => Some(Piece::Last),
        _ => None,
    }
}

/// A value as one piece.
pub fn encode(value: &[u8]) -> String {
    pieces(value, usize::MAX).collect()
}

/// The inverse of [`encode`].
pub fn decode(piece: &str) -> Option<Vec<u8>> {
    let mut value = Vec::new();
    matches!(append(piece, &mut value)?, Piece::Last).then_some(value)
}

fn hex(byte: u8) -> [char; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)].into())
}
