//! The name of a host.

use std::fmt;
use std::net::Ipv6Addr;

use ironrail_rte::host_name;

use super::values::quote;

/// A machine and the user there. Its text is safe as an argument and in a shell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::run) struct Host {
    user: Option<String>,
    name: String,
}

impl Host {
    pub(super) fn here() -> Self {
        Self { user: None, name: host_name() }
    }

    /// Reads `[USER@]NAME`. All names for this machine give the same host.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (user, name) = text.split_once('@').map_or((None, text), |(u, name)| (Some(u), name));
        let name = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
        let plain = |word: &str| {
            (1..=255).contains(&word.len())
                && word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        if !(user.is_none_or(plain) && (plain(name) || name.parse::<Ipv6Addr>().is_ok())) {
            let text = quote(text);
            return Err(format!("{text} is not a host; write NAME, ADDRESS or USER@NAME"));
        }
        let here = Self::here();
        let short = here.name.split('.').next().unwrap_or_default();
        let aliases = ["localhost", "127.0.0.1", "::1", &here.name, short];
        if user.is_none() && aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name)) {
            return Ok(here);
        }
        Ok(Self { user: user.map(String::from), name: name.into() })
    }

    pub(in crate::run) fn is_here(&self) -> bool {
        *self == Self::here()
    }

    pub(in crate::run) fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.user {
            Some(user) => write!(f, "{user}@{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}
