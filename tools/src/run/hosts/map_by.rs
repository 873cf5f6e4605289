//! The `--map-by` option.

use std::str::FromStr;

use super::values::parse_count;

/// The value of `--map-by`.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::run) struct MapBy {
    /// One rank to each host in turn, instead of filling its slots first.
    pub(super) by_node: bool,
    /// The number of ranks on each host, regardless of its slots.
    pub(super) per_node: Option<u32>,
    pub(in crate::run) by_package: bool,
    pub(in crate::run) cores_per_rank: Option<u32>,
    pub(super) within_slots: bool,
}

impl FromStr for MapBy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let words: Vec<&str> = text.split([':', ',']).collect();
        let plain = Self::default();
        let (mut map, modifiers) = match &words[..] {
            ["" | "slot" | "core", rest @ ..] => (plain, rest),
            ["node", rest @ ..] => (Self { by_node: true, ..plain }, rest),
            ["package" | "socket", rest @ ..] => (Self { by_package: true, ..plain }, rest),
            ["ppr", n, "node", rest @ ..] => {
                (Self { per_node: Some(parse_count(n)?), ..plain }, rest)
            }
            _ => return Err("use slot, core, node, package or ppr:N:node".into()),
        };
        for &modifier in modifiers {
            match modifier.strip_prefix("pe=") {
                Some(cores) => map.cores_per_rank = Some(parse_count(cores)?),
                None if modifier == "oversubscribe" => map.within_slots = false,
                None if modifier == "nooversubscribe" => map.within_slots = true,
                None => return Err("add only :PE=N, :OVERSUBSCRIBE or :NOOVERSUBSCRIBE".into()),
            }
        }
        Ok(map)
    }
}
