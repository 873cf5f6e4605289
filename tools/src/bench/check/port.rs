//! One port, opened as if it were a rank of its own. Any two can then be connected, whichever a job would pair.

use std::collections::{HashMap, VecDeque};

use ironrail_btl::{
    Access, Config, Error, Frame, Key, Kind, Local, Properties, Rail, Reach, Registration, Remote,
    Sink, Stage, Token, Transports,
};
use ironrail_mca::{Registry, Settings};
use ironrail_rte::Rank;

use crate::bench::error::Result;

/// The length of the memory that each port has for puts and gets.
pub(super) const REGION: usize = 1 << 20;

pub(super) struct Port {
    pub(super) label: String,
    pub(super) transports: Transports,
    pub(super) inbox: Inbox,
    /// Names the port's module, and carries nothing.
    module: Rail,
    /// Never freed, since a link that has failed may not let go of it.
    region: *mut u8,
    registration: Registration,
}

/// What a peer needs of a port.
pub(super) struct PortAddress {
    pub(super) id: Rank,
    pub(super) label: String,
    pub(super) region: Remote,
    transports: Vec<u8>,
    module: Vec<u8>,
}

/// What a port's polls have found.
#[derive(Default)]
pub(super) struct Inbox {
    pub(super) frames: VecDeque<(Rank, Kind, Vec<u8>)>,
    pub(super) completed: Vec<Token>,
    broken_links: HashMap<Rank, String>,
    pub(super) broken_port: Option<String>,
}

/// The text of an error, without the ports' ids, which would be taken for ranks.
fn cause(error: Error) -> String {
    match error {
        Error::Link { cause, .. }
        | Error::Device { cause, .. }
        | Error::Unreachable { cause, .. } => cause,
        other => other.to_string(),
    }
}

impl Inbox {
    /// Why the link to a port has broken, if it has.
    pub(super) fn failure(&self, peer: Rank) -> Option<&String> {
        self.broken_links.get(&peer).or(self.broken_port.as_ref())
    }
}

impl Sink for Inbox {
    fn frame(&mut self, frame: Frame<'_>) {
        self.frames.push_back((frame.from, frame.kind, frame.payload.into()));
    }

    fn completed(&mut self, token: Token, stage: Stage) {
        if stage == Stage::Remote {
            self.completed.push(token);
        }
    }

    fn failed(&mut self, error: Error) {
        match error {
            Error::Link { peer, cause, .. } => _ = self.broken_links.entry(peer).or_insert(cause),
            other => _ = self.broken_port.get_or_insert(cause(other)),
        }
    }
}

impl Port {
    /// Opens the port of one of a job's modules. Returns `None` if it reaches no other host.
    pub(super) fn open(settings: &Settings, of: &Properties, id: Rank) -> Result<Option<Self>> {
        let (mut settings, component) = (settings.clone(), of.component);
        settings
            .set("btl", component)
            .set(&format!("btl_{component}_if_include"), of.device.as_deref().unwrap_or_default())
            .set(&format!("btl_{component}_if_exclude"), "")
            .set(&format!("btl_{component}_flags"), "send,put,get");
        let mut config = Config::resolve(&mut Registry::new(settings));
        config.never_coalesce();
        let transports = Transports::open(&config, id)?;
        if !transports.modules().any(|module| module.label() == of.label()) {
            let reasons = transports.passed_over().filter(|(label, _)| *label == of.label());
            return Err(reasons.map(|(_, why)| why).collect::<String>().into());
        }
        Self::new(transports, of.label())
    }

    pub(super) fn new(mut transports: Transports, label: String) -> Result<Option<Self>> {
        let Some(&module) = transports.rails_to_identical_host().first() else { return Ok(None) };
        let region = vec![0u8; REGION].leak().as_mut_ptr();
        let access = Access::LOCAL_WRITE | Access::REMOTE_READ | Access::REMOTE_WRITE;
        // SAFETY: the memory is never freed.
        let registration = unsafe { transports.module(module).register(region, REGION, access) }?;
        Ok(Some(Self { label, transports, inbox: Inbox::default(), module, region, registration }))
    }

    pub(super) fn address(&mut self) -> PortAddress {
        PortAddress {
            id: self.transports.rank(),
            label: self.label.clone(),
            region: Remote { address: self.region as u64, key: self.registration.key },
            transports: self.transports.address(),
            module: self.transports.module(self.module).address(),
        }
    }

    /// What the addresses say of the way to another port of the same component.
    pub(super) fn reach(&mut self, peer: &PortAddress) -> Reach {
        self.transports.module(self.module).reach(peer.id, &peer.module)
    }

    pub(super) fn connect(&mut self, peer: &PortAddress) -> std::result::Result<Rail, String> {
        Ok(self.transports.connect(peer.id, &peer.transports).map_err(cause)?[0])
    }

    pub(super) fn poll(&mut self) -> bool {
        self.transports.poll(&mut self.inbox)
    }

    /// A part of the region, for a put or a get.
    pub(super) fn part(&self, offset: usize, len: usize) -> Local {
        assert!(offset + len <= REGION);
        Local { base: self.region.wrapping_add(offset), len, registration: self.registration }
    }

    /// # Safety
    /// No put or get of either end uses the region meanwhile.
    pub(super) unsafe fn region(&mut self) -> &mut [u8] {
        // SAFETY: the memory is never freed, and the caller vouches that it is ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.region, REGION) }
    }
}

impl PortAddress {
    pub(super) fn encode(all: &[Self]) -> Result<Vec<u8>> {
        let rows = all.iter().map(|Self { id, label, region, transports, module }| {
            (id.0, label, region.address, region.key.0, transports, module)
        });
        Ok(serde_json::to_vec(&rows.collect::<Vec<_>>())?)
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Vec<Self>> {
        let from_row = |(id, label, address, key, transports, module)| {
            let region = Remote { address, key: Key(key) };
            Self { id: Rank(id), label, region, transports, module }
        };
        Ok(serde_json::from_slice::<Vec<_>>(bytes)?.into_iter().map(from_row).collect())
    }
}
