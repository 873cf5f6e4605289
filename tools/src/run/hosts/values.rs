//! The numbers and words in hostfiles, rankfiles and `--map-by`.

/// The most ranks that one launcher starts in a batch system's allocation, and the most without one.
pub(in crate::run) const MAX_RANKS: u32 = 1 << 20;
pub(super) const MAX_RANKS_BY_SSH: u32 = 4096;

/// The start of a user's text, quoted for an error message.
pub(in crate::run) fn quote(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

/// Parses a number of ranks, slots or cores.
pub(in crate::run) fn parse_count(text: &str) -> Result<u32, String> {
    let count = text.parse().ok().filter(|count| (1..=MAX_RANKS).contains(count));
    count.ok_or_else(|| format!("{} is not a number from 1 to {MAX_RANKS}", quote(text)))
}
