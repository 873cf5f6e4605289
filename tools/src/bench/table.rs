//! The columns of a benchmark's results.

use serde_json::Value;

pub(super) struct Column {
    /// Its name in CSV and JSON.
    pub(super) key: &'static str,
    pub(super) heading: &'static str,
    pub(super) decimals: usize,
}

/// A benchmark's columns. The first is the one that it varies.
pub(super) struct Table {
    pub(super) columns: &'static [Column],
    pub(super) footnote: &'static str,
}

impl Column {
    pub(super) const fn new(key: &'static str, heading: &'static str, decimals: usize) -> Self {
        Self { key, heading, decimals }
    }

    /// Whether its figures are times, which a plot shows together.
    pub(super) fn is_time(&self) -> bool {
        self.key.ends_with("_us")
    }

    pub(super) fn text(&self, cell: &Value) -> String {
        match (cell.as_f64(), cell.as_str()) {
            (Some(figure), _) => format!("{figure:.*}", self.decimals),
            (_, word) => word.unwrap_or("-").to_owned(),
        }
    }
}
