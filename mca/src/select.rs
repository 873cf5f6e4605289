//! Choosing among a framework's components.

use crate::error::excerpt;
use crate::{names, value};

/// The components that the user's include list (`a,b`) or exclude list (`^a,b`) leaves.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    including: bool,
    listed: Vec<String>,
}

impl Filter {
    /// Whether the component may be used.
    pub fn allows(&self, component: &str) -> bool {
        self.listed.iter().any(|name| name == component) == self.including
    }

    /// Whether the user asked for the component by name.
    pub fn names(&self, component: &str) -> bool {
        self.including && self.allows(component)
    }

    pub(crate) fn excluded(&self) -> &[String] {
        if self.including { &[] } else { &self.listed }
    }

    pub(crate) fn parse(framework: &str, known: &[&str], text: &str) -> Result<Self, String> {
        let excluding = text.starts_with('^');
        let items = value::list(text);
        if !excluding && items.iter().any(|item| item.starts_with('^')) {
            return Err(format!(
                "a list either includes (a,b) or excludes (^a,b); the components are {}",
                known.join(", ")
            ));
        }
        let ours = if excluding { names::component } else { names::included };
        let listed: Vec<String> = items
            .iter()
            .map(|item| ours(framework, item.trim_start_matches('^')).to_owned())
            .collect();
        let including = !excluding && !listed.is_empty();
        match listed.iter().find(|name| including && !known.contains(&name.as_str())) {
            Some(unknown) => Err(format!(
                "there is no {framework} component `{}`; choose from {}",
                excerpt(unknown),
                known.join(", ")
            )),
            None => Ok(Self { including, listed }),
        }
    }
}

/// The candidate of the highest priority; the first of them on a tie.
pub fn by_priority<T>(candidates: impl IntoIterator<Item = (i64, T)>) -> Option<T> {
    let best =
        candidates.into_iter().reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.map(|(_, candidate)| candidate)
}

/// All candidates that share the highest exclusivity, in their order.
pub fn most_exclusive<T>(candidates: impl IntoIterator<Item = (u32, T)>) -> Vec<T> {
    let mut highest = 0;
    let mut chosen = Vec::new();
    for (exclusivity, candidate) in candidates {
        if exclusivity > highest {
            highest = exclusivity;
            chosen.clear();
        }
        if exclusivity == highest {
            chosen.push(candidate);
        }
    }
    chosen
}
