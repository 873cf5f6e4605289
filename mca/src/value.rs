//! The spellings of numbers, booleans and lists.

/// Reads a size: decimal or `0x` hexadecimal, with an optional `k`, `m` or `g` (powers of 1024).
pub fn parse_size(text: &str) -> Option<usize> {
    integer(text)?.try_into().ok()
}

pub(crate) fn integer(text: &str) -> Option<i128> {
    let text = text.trim().to_ascii_lowercase();
    let (sign, text) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.as_str()),
    };
    let units = [("k", 10), ("m", 20), ("g", 30)];
    let (digits, shift) = units
        .into_iter()
        .find_map(|(unit, shift)| {
            let number = ["", "b", "ib"]
                .into_iter()
                .find_map(|ending| text.strip_suffix(ending)?.strip_suffix(unit))?;
            Some((number.trim_end(), shift))
        })
        .unwrap_or((text, 0));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    Some(sign * (i128::from(magnitude.ok()?) << shift))
}

pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "t" | "yes" | "y" | "on" | "enabled" => Some(true),
        "0" | "false" | "f" | "no" | "n" | "off" | "disabled" => Some(false),
        _ => None,
    }
}

pub(crate) fn list(text: &str) -> Vec<String> {
    text.split(|c: char| c == ',' || c.is_whitespace())
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers() {
        let good =
            [("32K", 32 << 10), ("0x1b", 27), ("2 MiB", 2 << 20), ("1gb", 1 << 30), ("-1", -1)];
        for (text, number) in good {
            assert_eq!(integer(text), Some(number), "{text}");
        }
        for text in ["", "k", "1.5m", "--1", "0x", "64 kilobytes", "99999999999999999999"] {
            assert_eq!(integer(text), None, "{text}");
        }
        assert_eq!(parse_size("-1"), None);
        assert_eq!(parse_size("0xffffffffffffffffk"), None);
    }
}
