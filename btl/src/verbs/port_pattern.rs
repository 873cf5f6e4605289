//! The entries of `btl_verbs_if_include` and `btl_verbs_if_exclude`.

use std::fmt;

/// A device, or one port of it, as a user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PortPattern {
    pub(super) device: String,
    pub(super) port: Option<u8>,
}

impl PortPattern {
    pub(super) fn list(text: &str) -> Result<Vec<Self>, String> {
        let parse = |word: &str| {
            let (device, port) = match word.split_once(':') {
                Some((device, port)) => (device, Some(port.parse().ok().filter(|&port| port > 0)?)),
                None => (word, None),
            };
            let device = device.to_owned();
            (!device.is_empty()).then_some(Self { device, port })
        };
        let words = text.split([',', ' ']).filter(|word| !word.is_empty());
        let patterns: Option<_> = words.map(parse).collect();
        patterns.ok_or_else(|| "expected a list of DEVICE or DEVICE:PORT, with ports from 1".into())
    }

    pub(super) fn matches(&self, device: &str, port: u8) -> bool {
        self.device == device && self.port.is_none_or(|own| own == port)
    }
}

impl fmt::Display for PortPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.device),
            None => f.write_str(&self.device),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_name_devices_or_ports() {
        let patterns = PortPattern::list("mlx5_0, mlx5_1:2").unwrap();
        assert!(patterns[0].matches("mlx5_0", 2) && patterns[1].matches("mlx5_1", 2));
        assert!(!patterns[0].matches("mlx5_01", 1) && !patterns[1].matches("mlx5_1", 1));
        for bad in [":1", "a:", "a:0", "a:256", "a:1:2"] {
            assert!(PortPattern::list(bad).is_err(), "{bad}");
        }
    }
}
