//! Chooses between `cm` and `ob1`, and gives the provider Ironrail's settings.

use std::env;
use std::ops::RangeInclusive;
use std::path::Path;

use ironrail_btl::Spread;
use ironrail_mca::{Parameter, Registry};
use ironrail_rte::Rank;

use super::Purpose;
use super::endpoint::{Endpoint, Limits, Wanted};
use super::environment::suggest;
use super::providers::{self, PROVIDERS, Provider, Threshold};
use super::tags::{FEWEST_BITS, Tags};
use super::wire::HEADER;
use crate::{Config, Error};

/// For a provider whose threshold is not known.
const EAGER_LIMIT: usize = 16384 - HEADER;
/// Below this, a provider would have no room left for the receives of a program.
const FEWEST_RECEIVES: usize = 64;

/// An open provider.
pub(crate) struct Fabric {
    pub(super) endpoint: Endpoint<Purpose>,
    pub(super) limits: Limits,
    pub(super) name: Vec<u8>,
    pub(super) tags: Tags,
    pub(super) eager_limit: usize,
    /// The longest message that leaves before its match. Past the provider's own threshold it would
    /// stay there unfinished, and on `shm` hold up the end of every later send to any peer.
    pub(super) longest_unasked: usize,
}

/// The component that a rank will use.
pub struct Selection {
    pub(crate) fabric: Option<Fabric>,
    passed_over: Option<String>,
    /// The provider's variable, if the user set it as well as `btl_eager_limit`.
    overriding: Option<&'static str>,
}

impl Limits {
    pub(super) fn is_over_tcp(&self) -> bool {
        self.provider
            .split(';')
            .next()
            .is_some_and(|core| ["tcp", "net", "sockets"].contains(&core))
    }

    fn known(&self) -> Option<&'static Provider> {
        providers::named(&self.provider, self.version)
    }
}

impl Fabric {
    fn open(config: &Config, wanted: Wanted) -> Result<Self, String> {
        let endpoint = Endpoint::open(wanted)?;
        let limits = endpoint.limits();
        let Limits { tag_bits, receives, longest_message, .. } = limits;
        if tag_bits < FEWEST_BITS || receives < FEWEST_RECEIVES {
            return Err(format!(
                "it has {tag_bits} tag bits and takes {receives} receives, but cm needs \
                 {FEWEST_BITS} and {FEWEST_RECEIVES}"
            ));
        }
        let own = limits.known().map(|known| known.rendezvous.current());
        let eager_limit = config.cm.eager_limit.or(own).unwrap_or(EAGER_LIMIT);
        let eager_limit = eager_limit.min(longest_message.saturating_sub(HEADER)).min(1 << 30);
        let (name, tags) = (endpoint.name()?, Tags::new(tag_bits, wanted.size));
        // This `shm` compares a new receive with unexpected messages under a mask that some earlier
        // receive left behind. That is harmless only if no receive ever has one.
        let has_stale_masks = limits.provider == "shm" && limits.version < (1, 20);
        let tags = if has_stale_masks { tags.blind() } else { tags };
        let longest_unasked = own.map_or(eager_limit, |own| own.min(eager_limit));
        Ok(Self { endpoint, limits, name, tags, eager_limit, longest_unasked })
    }
}

impl Selection {
    /// `ob1`, if the parameters allow it.
    pub(crate) fn ob1(config: &Config, passed_over: Option<String>) -> Result<Self, Error> {
        let selection = Self { fabric: None, passed_over, overriding: None };
        config.allows_ob1.then_some(selection).ok_or(Error::NoComponent)
    }

    /// Like [`make_for`](Self::make_for), for a job on this host alone.
    pub fn make(config: &Config, size: u32) -> Result<Self, Error> {
        Self::make_for(config, size, Spread::OneHost)
    }

    /// Chooses for a rank of a job of `size`. It loads libfabric only for hardware, or if told to.
    pub fn make_for(config: &Config, size: u32, spread: Spread) -> Result<Self, Error> {
        let cm = &config.cm;
        let is_forced = cm.is_allowed && (cm.provider.is_some() || !config.allows_ob1);
        if !is_forced && !cm.outranks_ob1 {
            return Self::ob1(config, None);
        }
        let mut candidates: Vec<_> = match &cm.provider {
            Some(provider) => vec![Some(provider.as_str())],
            None => {
                providers::with_hardware(Path::new("/sys/class")).into_iter().map(Some).collect()
            }
        };
        if candidates.is_empty() && !is_forced {
            return Self::ob1(
                config,
                Some("no Omni-Path, EFA or Slingshot adapter is here".into()),
            );
        } else if candidates.is_empty() {
            candidates.push(None);
        }

        // Or the library under the old psm provider takes over the program's signals as it loads.
        suggest("IPATH_NO_BACKTRACE", "1");
        // Providers read their variables as libfabric starts, before one of them is chosen.
        let is_overridden = |threshold: &Threshold| {
            let (variable, limit) = threshold.variable.zip(cm.eager_limit)?;
            (!suggest(variable, &threshold.value_for(limit).to_string())).then_some(variable)
        };
        let overridden: Vec<_> =
            PROVIDERS.iter().filter_map(|known| is_overridden(&known.rendezvous)).collect();

        let mut causes = Vec::new();
        let (domain, spans_hosts) = (cm.domain.as_deref(), spread == Spread::Anywhere);
        for provider in candidates {
            match Fabric::open(config, Wanted { provider, domain, size, spans_hosts }) {
                Ok(fabric) => {
                    let known = fabric.limits.known();
                    let variable = known.and_then(|known| known.rendezvous.variable);
                    let overriding = variable.filter(|name| overridden.contains(name));
                    return Ok(Self { fabric: Some(fabric), passed_over: None, overriding });
                }
                Err(cause) => causes.push(match provider {
                    Some(name) => format!("provider `{}`: {cause}", name.escape_debug()),
                    None => cause,
                }),
            }
        }
        let causes = causes.join("; ");
        match is_forced {
            true => Err(Error::Fabric(format!(
                "pml cm cannot start: {causes}; choose pml_cm_provider and pml_cm_domain from \
                 what fi_info lists, or use pml ob1"
            ))),
            false => Self::ob1(config, Some(causes)),
        }
    }

    /// What all ranks must agree on, in words.
    pub fn label(&self) -> String {
        match &self.fabric {
            Some(Fabric {
                limits: Limits { provider, tag_bits, .. }, eager_limit, tags, ..
            }) => {
                let bits = tags.room().map_or(0, |_| *tag_bits);
                format!("pml cm over {provider} ({bits} tag bits, eager limit {eager_limit})")
            }
            None => "pml ob1".into(),
        }
    }

    /// Fails unless rank 0's [`label`](Self::label) is `own`.
    pub fn agree(rank: Rank, own: &str, first: &[u8]) -> Result<(), Error> {
        if own.as_bytes() == first {
            return Ok(());
        }
        Err(Error::Fabric(format!(
            "rank {rank} uses {own}, but rank 0 uses {}; give all ranks the same libfabric, pml, \
             pml_cm_provider and btl_eager_limit",
            String::from_utf8_lossy(first)
        )))
    }

    /// With `cm`, what peers need in order to reach this rank.
    pub fn address(&self) -> Option<&[u8]> {
        self.fabric.as_ref().map(|fabric| &fabric.name[..])
    }

    /// Why `cm` is not used although its priority is the highest.
    pub fn passed_over(&self) -> Option<&str> {
        self.passed_over.as_deref()
    }

    /// With `cm`, the provider matches in the contexts below this.
    pub fn contexts(&self) -> Option<u32> {
        Some(self.fabric.as_ref()?.tags.room()?.0)
    }

    /// With `cm`, facts about the provider.
    pub fn facts(&self) -> Vec<String> {
        let Some(Fabric { limits, tags, .. }) = &self.fabric else {
            return Vec::new();
        };
        let Limits { provider, domain, tag_bits, version: (major, minor), .. } = limits;
        let mut facts = vec![
            format!("provider {provider}, domain {domain}, libfabric {major}.{minor}"),
            match tags.room() {
                Some((_, end)) => format!("{tag_bits} tag bits: it matches tags below {end}"),
                None => "matching is in software, to avoid a bug of this provider's version".into(),
            },
        ];
        let variable = limits.known().and_then(|known| known.rendezvous.variable);
        facts.push(match variable.map(|name| (name, env::var(name))) {
            Some((name, Ok(value))) => format!("its threshold: {name}={value}"),
            Some((name, Err(_))) => {
                format!("its threshold: {name}, which btl_eager_limit would set")
            }
            None => "it has no threshold for btl_eager_limit to set".into(),
        });
        facts
    }

    /// With `cm`, what carries a message of each length.
    pub fn protocols(&self) -> Vec<(RangeInclusive<usize>, &'static str)> {
        self.fabric.as_ref().map_or(Vec::new(), |Fabric { limits, eager_limit, .. }| {
            providers::ranges(limits.known(), *eager_limit, Threshold::current)
        })
    }

    /// A sentence for each kind of setting that the user made and this choice leaves idle.
    pub fn notes(&self, registry: &Registry) -> Vec<String> {
        let mut notes = Vec::new();
        let mut note = |opening: String, is_idle: fn(&Parameter) -> bool| {
            let set = registry.parameters().filter(|set| set.is_set_by_name() && is_idle(set));
            let names: Vec<_> = set.map(|parameter| parameter.name.as_str()).collect();
            if !names.is_empty() {
                notes.push(format!("{opening}: {}", names.join(", ")));
            }
        };
        if self.fabric.is_none() {
            let why = self.passed_over().map_or(String::new(), |why| format!(" ({why})"));
            note(format!("pml cm is not in use{why}, so these have no effect"), |set| {
                set.name.starts_with("pml_cm_") && set.name != "pml_cm_priority"
            });
            return notes;
        }
        if !self.fabric.as_ref().is_some_and(|fabric| fabric.limits.is_over_tcp()) {
            note(
                "this provider reports a cut link by itself, so this has no effect".into(),
                |set| set.name == "pml_cm_link_timeout",
            );
        }
        note("pml cm carries the messages, so these have no effect on them".into(), |set| {
            set.name.starts_with("btl_") && set.name != "btl_eager_limit"
                || set.name == "pml_ob1_time_protocols"
        });
        notes.extend(self.overriding.map(|variable| {
            format!("{variable} is set, so btl_eager_limit does not move the provider's threshold")
        }));
        notes
    }
}
