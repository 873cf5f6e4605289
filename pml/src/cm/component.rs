//! Finds and opens a provider, and gives it Ironrail's settings.

use std::env;
use std::path::Path;
use std::time::Duration;

use ironrail_btl::Spread;
use ironrail_mca::{Parameter, Registry, Scope};

use super::endpoint::{Endpoint, Limits, Wanted};
use super::environment::suggest;
use super::providers::{self, PROVIDERS, Provider, Threshold};
use super::tags::{FEWEST_BITS, Tags};
use super::wire::HEADER;
use super::{Cm, NAME, Purpose};
use crate::{Component, Description, Job, Module, Refusal};

/// For a provider whose threshold is not known.
const EAGER_LIMIT: usize = 16384 - HEADER;
/// Below this, a provider would have no room left for the receives of a program.
const FEWEST_RECEIVES: usize = 64;

/// An open provider.
pub(super) struct Fabric {
    pub(super) endpoint: Endpoint<Purpose>,
    pub(super) limits: Limits,
    pub(super) name: Vec<u8>,
    pub(super) tags: Tags,
    pub(super) eager_limit: usize,
    /// The longest message that leaves before its match. Past the provider's own threshold it would
    /// stay there unfinished, and on `shm` hold up the end of every later send to any peer.
    pub(super) longest_unasked: usize,
    /// The provider's variable, if the user set it as well as `btl_eager_limit`.
    overriding: Option<&'static str>,
}

/// The parameters of `cm`.
#[derive(Default)]
pub(crate) struct CmComponent {
    provider: Option<String>,
    domain: Option<String>,
    /// `btl_eager_limit`, if the user set it.
    eager_limit: Option<usize>,
    link_timeout: Duration,
}

/// Whether libibverbs knows that registered memory survives a fork, as it does from Linux 5.13 and rdma-core 35.
fn is_fork_safe() -> bool {
    let query = ironrail_sys::Library::load().ok().and_then(|verbs| verbs.ibv_is_fork_initialized);
    // SAFETY: the call takes no arguments, and only reads a setting.
    query.is_some_and(|query| unsafe { query() } != ironrail_sys::IBV_FORK_DISABLED)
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
    fn open(config: &CmComponent, wanted: Wanted) -> Result<Self, String> {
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
        let eager_limit = config.eager_limit.or(own).unwrap_or(EAGER_LIMIT);
        let eager_limit = eager_limit.min(longest_message.saturating_sub(HEADER)).min(1 << 30);
        let (name, tags) = (endpoint.name()?, Tags::new(tag_bits, wanted.size));
        // This `shm` compares a new receive with unexpected messages under a mask that some earlier
        // receive left behind. That is harmless only if no receive ever has one.
        let has_stale_masks = limits.provider == "shm" && limits.version < (1, 20);
        let tags = if has_stale_masks { tags.blind() } else { tags };
        let longest_unasked = own.map_or(eager_limit, |own| own.min(eager_limit));
        Ok(Self { endpoint, limits, name, tags, eager_limit, longest_unasked, overriding: None })
    }

    pub(super) fn describe(&self) -> Description {
        let Self { limits, tags, eager_limit, .. } = self;
        let Limits { provider, domain, tag_bits, version: (major, minor), .. } = limits;
        let variable = limits.known().and_then(|known| known.rendezvous.variable);
        let mut facts = vec![
            format!("provider {provider}, domain {domain}, libfabric {major}.{minor}"),
            match tags.room() {
                Some((_, end)) => format!("{tag_bits} tag bits: it matches tags below {end}"),
                None => "matching is in software, to avoid a bug of this provider's version".into(),
            },
            match variable.map(|name| (name, env::var(name))) {
                Some((name, Ok(value))) => format!("its threshold: {name}={value}"),
                Some((name, Err(_))) => {
                    format!("its threshold: {name}, which btl_eager_limit would set")
                }
                None => "it has no threshold for btl_eager_limit to set".into(),
            },
        ];
        facts.splice(1..1, self.endpoint.reasons.iter().cloned());
        let bits = tags.room().map_or(0, |_| *tag_bits);
        Description {
            settings: format!("over {provider} ({bits} tag bits, eager limit {eager_limit})"),
            address: Some(self.name.clone()),
            contexts: tags.room().map(|room| room.0),
            facts,
            protocols: providers::ranges(limits.known(), *eager_limit, Threshold::current),
        }
    }

    pub(super) fn notes(&self, registry: &Registry) -> Vec<String> {
        let mut notes = Vec::new();
        let mut note = |opening: &str, is_idle: fn(&Parameter) -> bool| {
            let set = registry.parameters().filter(|set| set.is_set_by_name() && is_idle(set));
            let names: Vec<_> = set.map(|parameter| parameter.name.as_str()).collect();
            if !names.is_empty() {
                notes.push(format!("{opening}: {}", names.join(", ")));
            }
        };
        if !self.limits.is_over_tcp() {
            note("this provider reports a cut link by itself, so this has no effect", |set| {
                set.name == "pml_cm_link_timeout"
            });
        }
        note("pml cm carries the messages, so these have no effect on them", |set| {
            set.name.starts_with("btl_") && set.name != "btl_eager_limit"
        });
        notes.extend(self.overriding.map(|variable| {
            format!("{variable} is set, so btl_eager_limit does not move the provider's threshold")
        }));
        notes
    }
}

impl CmComponent {
    pub(crate) fn new(registry: &Registry) -> Self {
        let general = registry.parameters().find(|parameter| parameter.name == "btl_eager_limit");
        Self {
            eager_limit: general.and_then(|set| ironrail_mca::parse_size(&set.value)),
            ..Self::default()
        }
    }
}

impl Component for CmComponent {
    fn name(&self) -> &'static str {
        NAME
    }

    fn description(&self) -> &'static str {
        "Matching by a libfabric provider: Omni-Path, EFA, Slingshot"
    }

    fn priority(&self) -> i64 {
        25
    }

    fn resolve(&mut self, scope: &mut Scope<'_>) {
        let help = "Seconds without an acknowledgement after which a link of a provider over TCP counts as cut";
        let seconds = scope.int("link_timeout", 25).range(1..=30_000).level(3).help(help).get();
        self.link_timeout = Duration::from_secs(seconds.unsigned_abs());
        let mut name = |name, help| {
            Some(scope.text(name, "").level(2).help(help).get()).filter(|text| !text.is_empty())
        };
        self.provider =
            name("provider", "The libfabric provider, such as psm2 or shm; naming one forces cm");
        self.domain = name(
            "domain",
            "The provider's adapter or interface; empty for the fastest and nearest",
        );
    }

    fn is_forced(&self) -> bool {
        self.provider.is_some()
    }

    /// It loads libfabric only for hardware, or if told to.
    fn open(&self, job: Job) -> Result<Box<dyn Module>, Refusal> {
        let unavailable = |why: &str| Refusal::Unavailable(why.into());
        let spread =
            job.spread.ok_or_else(|| unavailable("the peers would not get its address"))?;
        let is_forced = self.is_forced() || job.is_only_choice;
        let mut candidates: Vec<_> = match &self.provider {
            Some(provider) => vec![Some(provider.as_str())],
            None => {
                providers::with_hardware(Path::new("/sys/class")).into_iter().map(Some).collect()
            }
        };
        if candidates.is_empty() && !is_forced {
            return Err(unavailable("no Omni-Path, EFA or Slingshot adapter is here"));
        } else if candidates.is_empty() {
            candidates.push(None);
        }

        // Or the library under the old psm provider takes over the program's signals as it loads.
        suggest("IPATH_NO_BACKTRACE", "1");
        // Or psm2 aborts when a peer has not answered in 5 s.
        suggest("FI_PSM2_CONN_TIMEOUT", "120");
        // Or efa aborts the process when it forks. Where that is safe anyway, the setting only costs huge pages.
        if candidates.iter().flatten().any(|name| name.eq_ignore_ascii_case("efa"))
            && !is_fork_safe()
        {
            suggest("FI_EFA_FORK_SAFE", "1");
        }
        // `ofi_rxm` sizes its completion queue for 1024 peers otherwise, which is more than some devices allow.
        if job.size < 1024 {
            suggest("FI_UNIVERSE_SIZE", &job.size.max(16).to_string());
        }
        // Jobs with the same key share an adapter's contexts, and take each other's packets.
        if job.id.0 != 0 {
            let (high, low) = (job.id.0 >> 32, job.id.0 as u32);
            let key =
                format!("{high:08x}-{:04x}-{:04x}-0000-0000{high:08x}", low >> 16, low as u16);
            ["FI_PSM2_UUID", "FI_PSM3_UUID", "FI_OPX_UUID"]
                .iter()
                .for_each(|name| _ = suggest(name, &key));
        }
        // Providers read their variables as libfabric starts, before one of them is chosen.
        let is_overridden = |threshold: &Threshold| {
            let (variable, limit) = threshold.variable.zip(self.eager_limit)?;
            (!suggest(variable, &threshold.value_for(limit).to_string())).then_some(variable)
        };
        let overridden: Vec<_> =
            PROVIDERS.iter().filter_map(|known| is_overridden(&known.rendezvous)).collect();

        let mut causes = Vec::new();
        let (domain, spans_hosts) = (self.domain.as_deref(), spread == Spread::Anywhere);
        for provider in candidates {
            let Job { size, local_rank, .. } = job;
            match Fabric::open(self, Wanted { provider, domain, size, local_rank, spans_hosts }) {
                Ok(mut fabric) => {
                    let variable =
                        fabric.limits.known().and_then(|known| known.rendezvous.variable);
                    fabric.overriding = variable.filter(|name| overridden.contains(name));
                    return Ok(Box::new(Cm::new(fabric, job.rank, self.link_timeout)));
                }
                Err(cause) => causes.push(match provider {
                    Some(name) => format!("provider `{}`: {cause}", name.escape_debug()),
                    None => cause,
                }),
            }
        }
        let causes = causes.join("; ");
        Err(match is_forced {
            true => Refusal::Failed(format!(
                "pml cm cannot start: {causes}; choose pml_cm_provider and pml_cm_domain from \
                 what fi_info lists, or use pml ob1"
            )),
            false => Refusal::Unavailable(causes),
        })
    }
}
