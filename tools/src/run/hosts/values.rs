//! The numbers and words in hostfiles, rankfiles and `--map-by`.

/// The most ranks that one launcher starts.
pub(in crate::run) const MAX_RANKS: u32 = 4096;

/// The start of a user's text, quoted for an error message.
pub(super) fn quote(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

/// Parses a number of ranks, slots or cores.
pub(super) fn parse_count(text: &str) -> Result<u32, String> {
    let count = text.parse().ok().filter(|count| (1..=MAX_RANKS).contains(count));
    count.ok_or_else(|| format!("{} is not a number from 1 to {MAX_RANKS}", quote(text)))
}
