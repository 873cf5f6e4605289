//! The limits and speeds that every module has, and the parameters that set them.

use ironrail_mca::{Declaration, PerDevice, Scope};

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
            let known = FLAG_NAMES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name));
            flags |= known.ok_or("expected a list of send, put, get and atomics")?.1;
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
    /// Whether the user set [`latency`](Self::latency), which then outranks a measurement.
    pub latency_is_set: bool,
    /// In Mb/s. It sizes each rail's pieces of a large message.
    pub bandwidth: u32,
    /// Whether the user set the bandwidth.
    pub bandwidth_is_set: bool,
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
    /// How many such pieces are in flight from one peer on a rail.
    pub rdma_pipeline_depth: usize,
    /// Whether it reaches processes of other jobs. It names the sender of such a frame by the rank that
    /// [`introduce`](crate::Btl::introduce) or [`connect`](crate::Btl::connect) was given.
    pub reaches_other_jobs: bool,
}

impl Properties {
    /// Cautious defaults for a component that only sends frames. Change those that differ.
    pub fn new(component: &'static str) -> Self {
        Self {
            component,
            device: None,
            exclusivity: 0,
            latency: 100,
            latency_is_set: false,
            bandwidth_is_set: false,
            bandwidth: 1000,
            flags: Flags::empty(),
            eager_limit: 8192,
            rndv_eager_limit: 0,
            max_send_size: 8192,
            buffer_alignment: 1,
            rdma_pipeline_frag_size: 1 << 20,
            rdma_pipeline_depth: 4,
            reaches_other_jobs: false,
        }
    }

    /// The component and its device, for messages: `sm`, or `verbs mlx5_0:1`.
    pub fn label(&self) -> String {
        match &self.device {
            Some(device) => format!("{} {device}", self.component),
            None => self.component.to_owned(),
        }
    }

    /// Declares a parameter for each property, with `self` as the defaults, and applies the
    /// user's settings. These can take flags away but not add them.
    pub fn resolve(self, scope: &mut Scope<'_>) -> Self {
        DeviceProperties::declare(self, scope, false).component_wide()
    }

    /// Like [`resolve`](Self::resolve), for a component with a module on each device or port:
    /// every name also takes the suffixes `_<device>` and `_<device>:<port>`.
    pub(crate) fn resolve_per_device(self, scope: &mut Scope<'_>) -> DeviceProperties {
        DeviceProperties::declare(self, scope, true)
    }
}

/// What the user set for one property.
#[derive(Clone, Debug)]
enum Setting<T> {
    Whole(Option<T>),
    Each(PerDevice<T>),
}

impl<T: Clone> Setting<T> {
    fn read(declaration: Declaration<'_, T>, per_device: bool) -> Self {
        match per_device {
            true => Self::Each(declaration.get_each()),
            false => Self::Whole(declaration.get_set()),
        }
    }

    fn get(&self, device: &str, port: Option<u8>) -> Option<T> {
        match self {
            Self::Whole(value) => value.clone(),
            // Ports are numbered from 1.
            Self::Each(values) => values.get_set(device, port.unwrap_or(0)),
        }
    }
}

/// A component's properties, for each of its devices and ports.
#[derive(Clone, Debug)]
pub(crate) struct DeviceProperties {
    defaults: Properties,
    exclusivity: Setting<i64>,
    latency: Setting<i64>,
    bandwidth: Setting<i64>,
    flags: Setting<Flags>,
    eager_limit: Setting<usize>,
    rndv_eager_limit: Setting<usize>,
    max_send_size: Setting<usize>,
    buffer_alignment: Setting<usize>,
    rdma_pipeline_frag_size: Setting<usize>,
    rdma_pipeline_depth: Setting<usize>,
}

impl DeviceProperties {
    fn declare(defaults: Properties, scope: &mut Scope<'_>, per_device: bool) -> Self {
        let mut figure = |name, default: u32, help| {
            let declared = scope.int(name, default.into()).range(0..=u32::MAX.into());
            Setting::read(declared.level(5).help(help), per_device)
        };
        let exclusivity = figure(
            "exclusivity",
            defaults.exclusivity,
            "Precedence of this transport: of those that reach a peer, only the ones with the highest value are used",
        );
        let latency = figure(
            "latency",
            defaults.latency,
            "Latency in microseconds; small messages take the rail with the lowest",
        );
        let bandwidth = figure(
            "bandwidth",
            defaults.bandwidth,
            "Bandwidth in Mb/s, which sizes each rail's pieces of a large message (0: ask the device)",
        );
        let flags = scope
            .parsed("flags", &defaults.flags.text(), Flags::parse)
            .level(5)
            .help("Operations that may be used: send, put, get, atomics");
        let flags = Setting::read(flags.inherit(), per_device);

        let mut size = |name, default, range, level, help| {
            let declared = scope.size(name, default).range(range).level(level);
            Setting::read(declared.help(help).inherit(), per_device)
        };
        let all = Self {
            exclusivity,
            latency,
            bandwidth,
            flags,
            eager_limit: size(
                "eager_limit",
                defaults.eager_limit,
                0..=1 << 30,
                4,
                "Longest message, in bytes, that is sent without waiting for its receive",
            ),
            rndv_eager_limit: size(
                "rndv_eager_limit",
                defaults.rndv_eager_limit,
                0..=1 << 30,
                5,
                "Bytes of a message above the eager limit that are sent before its receive is posted, unless RDMA can start at once",
            ),
            max_send_size: size(
                "max_send_size",
                defaults.max_send_size,
                64..=4 << 20,
                5,
                "Largest payload of one copied fragment, in bytes",
            ),
            buffer_alignment: size(
                "buffer_alignment",
                defaults.buffer_alignment,
                1..=1 << 16,
                6,
                "Puts and gets begin and end on multiples of this power of two; the rest is copied",
            ),
            rdma_pipeline_frag_size: size(
                "rdma_pipeline_frag_size",
                defaults.rdma_pipeline_frag_size,
                1..=1 << 30,
                5,
                "Largest piece of a message that one put or get moves, in bytes",
            ),
            rdma_pipeline_depth: size(
                "rdma_pipeline_depth",
                defaults.rdma_pipeline_depth,
                1..=64,
                6,
                "How many pieces of long messages may be in flight from one peer on one rail",
            ),
            defaults,
        };
        let alignment = all.buffer_alignment.get("", None);
        if alignment.is_some_and(|bytes| !bytes.is_power_of_two()) {
            scope.reject("buffer_alignment", "expected a power of two");
        }
        all
    }

    /// The properties of a module on `device`, whose link runs at `detected_mbps`. That is its
    /// bandwidth unless the user set one above 0.
    pub(crate) fn get(&self, device: &str, port: Option<u8>, detected_mbps: u32) -> Properties {
        let set = self.bandwidth.get(device, port).filter(|&mbps| mbps > 0);
        Properties {
            device: Some(match port {
                Some(port) => format!("{device}:{port}"),
                None => device.to_owned(),
            }),
            bandwidth: set.map_or(detected_mbps, |mbps| mbps as u32),
            ..self.apply(device, port)
        }
    }

    /// The properties of a device that no setting names.
    pub(crate) fn component_wide(&self) -> Properties {
        self.apply("", None)
    }

    /// No device has a higher one.
    pub(crate) fn highest_exclusivity(&self) -> u32 {
        let usual = self.component_wide().exclusivity;
        let Setting::Each(each) = &self.exclusivity else { return usual };
        each.set_values().fold(usual, |highest, &value| highest.max(value as u32))
    }

    fn apply(&self, device: &str, port: Option<u8>) -> Properties {
        let base = &self.defaults;
        let figure = |setting: &Setting<i64>| setting.get(device, port).map(|value| value as u32);
        let bandwidth = figure(&self.bandwidth).filter(|&mbps| mbps > 0);
        let size = |setting: &Setting<usize>, default| setting.get(device, port).unwrap_or(default);
        Properties {
            exclusivity: figure(&self.exclusivity).unwrap_or(base.exclusivity),
            latency: figure(&self.latency).unwrap_or(base.latency),
            latency_is_set: figure(&self.latency).is_some(),
            bandwidth_is_set: bandwidth.is_some(),
            bandwidth: bandwidth.unwrap_or(base.bandwidth),
            flags: base.flags & self.flags.get(device, port).unwrap_or(base.flags),
            eager_limit: size(&self.eager_limit, base.eager_limit),
            rndv_eager_limit: size(&self.rndv_eager_limit, base.rndv_eager_limit),
            max_send_size: size(&self.max_send_size, base.max_send_size),
            // Only the component's own value was checked; one device's is rounded up.
            buffer_alignment: size(&self.buffer_alignment, base.buffer_alignment)
                .next_power_of_two(),
            rdma_pipeline_frag_size: size(
                &self.rdma_pipeline_frag_size,
                base.rdma_pipeline_frag_size,
            ),
            rdma_pipeline_depth: size(&self.rdma_pipeline_depth, base.rdma_pipeline_depth),
            ..base.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use ironrail_mca::{Registry, Settings};

    use super::*;

    #[test]
    fn a_bandwidth_of_0_leaves_the_components_own() {
        let mut settings = Settings::new();
        settings.set("btl_x_bandwidth", "0");
        let resolved = Properties::new("x").resolve(&mut Registry::new(settings).scope("btl", "x"));
        assert_eq!(resolved.bandwidth, Properties::new("x").bandwidth);
    }

    #[test]
    fn a_port_outranks_its_device_which_outranks_the_component() {
        let mut settings = Settings::new();
        settings.set("btl_eager_limit", "100");
        settings.set("btl_x_eager_limit_a", "200");
        settings.set("btl_x_eager_limit_a:2", "300");
        settings.set("btl_x_latency_a:2", "7");
        settings.set("btl_x_bandwidth_b", "5");
        let mut registry = Registry::new(settings);
        let all = Properties::new("x").resolve_per_device(&mut registry.scope("btl", "x"));
        assert_eq!(registry.warnings(), [""; 0]);
        for (device, port, wanted) in [
            ("a", Some(1), ("x a:1", 200, false, 40)),
            ("a", Some(2), ("x a:2", 300, true, 40)),
            ("b", None, ("x b", 100, false, 5)),
        ] {
            let got = all.get(device, port, 40);
            assert_eq!((&*got.label(), got.eager_limit, got.latency_is_set, got.bandwidth), wanted);
        }
    }
}
