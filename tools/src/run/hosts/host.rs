//! The name of a host.

use std::collections::HashSet;
use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;

use ironrail_rte::host_name;

use super::values::quote;

/// A machine and the user there. Its text is safe as an argument and in a shell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::run) struct Host {
    user: Option<String>,
    name: String,
    /// That of its ssh server.
    pub(in crate::run) port: Option<u16>,
}

static ADDRESSES: LazyLock<Vec<IpAddr>> =
    LazyLock::new(|| if_addrs::get_if_addrs().iter().flatten().map(|it| it.ip()).collect());

impl Host {
    pub(in crate::run) fn here() -> Self {
        static NAME: LazyLock<String> = LazyLock::new(host_name);
        Self { user: None, name: NAME.clone(), port: None }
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
        let is_own_address = name.parse().is_ok_and(|address| ADDRESSES.contains(&address));
        if user.is_none()
            && (is_own_address || aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name)))
        {
            return Ok(here);
        }
        Ok(Self { user: user.map(String::from), name: name.into(), port: None })
    }

    /// The same for a batch system's name, which may have a domain that this machine's lacks.
    pub(super) fn allocated(name: &str) -> Result<Self, String> {
        let here = Self::here();
        if name.split('.').next().is_some_and(|short| short.eq_ignore_ascii_case(&here.name)) {
            Ok(here)
        } else {
            Self::parse(name)
        }
    }

    pub(super) fn without_domain(&self) -> Self {
        let short = self.name.split('.').next().filter(|_| self.name.parse::<IpAddr>().is_err());
        Self { name: short.unwrap_or(&self.name).to_ascii_lowercase(), ..self.clone() }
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

/// Some hosts by their names alone. A name without a domain stands for that name in any.
pub(super) struct Names {
    written: HashSet<String>,
    short: HashSet<String>,
}

impl Names {
    pub(super) fn of<'a>(hosts: impl IntoIterator<Item = &'a Host>) -> Self {
        let names = |host: &Host| (host.name.to_ascii_lowercase(), host.without_domain().name);
        let (written, short) = hosts.into_iter().map(names).unzip();
        Self { written, short }
    }

    pub(super) fn contains(&self, host: &Host) -> bool {
        let name = host.name.to_ascii_lowercase();
        self.written.contains(&name)
            || self.short.contains(&name)
            || self.written.contains(&host.without_domain().name)
    }
}
