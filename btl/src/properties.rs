//! The figures that every module has, and the parameters that set them.

use ironrail_mca::Scope;

bitflags::bitflags! {
    /// The operations of a module besides sending frames.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// It writes a peer's memory.
        const PUT = 2;
        /// It reads a peer's memory.
        const GET = 4;
        /// It updates a peer's words.
        const ATOMICS = 8;
    }
}

const FLAG_NAMES: [(&str, Flags); 4] = [
    ("send", Flags::empty()),
    ("put", Flags::PUT),
    ("get", Flags::GET),
    ("atomics", Flags::ATOMICS),
];

impl Flags {
    fn parse(text: &str) -> Result<Self, String> {
        let mut flags = Self::empty();
        for word in text.split([',', ' ']).filter(|word| !word.is_empty()) {
            let known = FLAG_NAMES
                .iter()
                .find(|(name, _)| word.eq_ignore_ascii_case(name));
            flags |= known
                .ok_or("expected a list of send, put, get and atomics")?
                .1;
        }
        Ok(flags)
    }

    fn text(self) -> String {
        let held = FLAG_NAMES.iter().filter(|(_, flag)| self.contains(*flag));
        held.map(|(name, _)| *name).collect::<Vec<_>>().join(",")
    }
}

/// A module's name, limits and speed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// The component. Only modules of one component reach each other.
    pub component: &'static str,
    /// The device and port, if the component has such things.
    pub device: Option<String>,
    /// Of the modules that reach a peer, only those with the highest figure are used.
    pub exclusivity: u32,
    /// In microseconds. Small messages take the rail with the lowest.
    pub latency: u32,
    /// In Mb/s. It sizes each rail's pieces of a large message.
    pub bandwidth: u32,
    /// The operations that may be used.
    pub flags: Flags,
    /// The longest message that is sent without waiting for its receive.
    pub eager_limit: usize,
    /// How much of a longer message goes ahead of the match when it cannot use put or get.
    pub rndv_eager_limit: usize,
    /// The largest payload of one frame.
    pub max_send_size: usize,
    /// Puts and gets of a message begin and end on multiples of this power of two.
    pub buffer_alignment: usize,
    /// The largest piece of a message that one put or get moves.
    pub rdma_pipeline_frag_size: usize,
    /// How many such pieces of one message are in flight on a rail.
    pub rdma_pipeline_depth: usize,
}

impl Properties {
    /// Cautious figures for a component that only sends frames. Change those that differ.
    pub fn new(component: &'static str) -> Self {
        Self {
            component,
            device: None,
            exclusivity: 0,
            latency: 100,
            bandwidth: 1000,
            flags: Flags::empty(),
            eager_limit: 8192,
            rndv_eager_limit: 0,
            max_send_size: 8192,
            buffer_alignment: 1,
            rdma_pipeline_frag_size: 1 << 20,
            rdma_pipeline_depth: 4,
        }
    }

    /// The component and its device, for messages: `sm`, or `verbs mlx5_0:1`.
    pub fn label(&self) -> String {
        match &self.device {
            Some(device) => format!("{} {device}", self.component),
            None => self.component.to_owned(),
        }
    }

    /// Declares a parameter for each figure, with `self` as the defaults, and applies the
    /// user's settings. These can take flags away but not add them.
    pub fn resolve(mut self, scope: &mut Scope<'_>) -> Self {
        let mut figure = |name, default: u32, least, help| {
            let declared = scope
                .int(name, default.into())
                .range(least..=u32::MAX.into());
            declared.level(5).help(help).get() as u32
        };
        self.exclusivity = figure(
            "exclusivity",
            self.exclusivity,
            0,
            "Of the transports that reach a peer, only those with the highest figure are used",
        );
        self.latency = figure(
            "latency",
            self.latency,
            0,
            "Latency in microseconds; small messages take the rail with the lowest",
        );
        self.bandwidth = figure(
            "bandwidth",
            self.bandwidth,
            0,
            "Bandwidth in Mb/s, which sizes each rail's pieces of a large message (0: ask the device)",
        );
        self.flags &= scope
            .parsed("flags", &self.flags.text(), Flags::parse)
            .level(5)
            .help("Operations that may be used: send, put, get, atomics")
            .inherit()
            .get();

        let mut size = |name, default, range, level, help| {
            scope
                .size(name, default)
                .range(range)
                .level(level)
                .help(help)
                .inherit()
                .get()
        };
        self.eager_limit = size(
            "eager_limit",
            self.eager_limit,
            0..=1 << 30,
            4,
            "Longest message, in bytes, that is sent without waiting for its receive",
        );
        self.rndv_eager_limit = size(
            "rndv_eager_limit",
            self.rndv_eager_limit,
            0..=1 << 30,
            5,
            "Bytes of a longer message that go ahead of the match when it cannot use put or get",
        );
        self.max_send_size = size(
            "max_send_size",
            self.max_send_size,
            64..=4 << 20,
            5,
            "Largest payload of one copied fragment, in bytes",
        );
        self.buffer_alignment = size(
            "buffer_alignment",
            self.buffer_alignment,
            1..=1 << 16,
            6,
            "Puts and gets begin and end on multiples of this power of two; the rest is copied",
        );
        self.rdma_pipeline_frag_size = size(
            "rdma_pipeline_frag_size",
            self.rdma_pipeline_frag_size,
            1..=1 << 30,
            5,
            "Largest piece of a message that one put or get moves, in bytes",
        );
        self.rdma_pipeline_depth = size(
            "rdma_pipeline_depth",
            self.rdma_pipeline_depth,
            1..=64,
            6,
            "Pieces of one message that are in flight on a rail",
        );
        if !self.buffer_alignment.is_power_of_two() {
            scope.reject("buffer_alignment", "expected a power of two");
        }
        self
    }
}
