//! The parameters of the `verbs` component.

use std::time::Duration;

use ironrail_mca::{PerDevice, Registry, Scope};
use ironrail_verbs::Mtu;

use super::interface::Subnet;
use super::port_pattern::PortPattern;
use super::queues::Queue;
use crate::properties::DeviceProperties;
use crate::registration::LeavePinned;
use crate::{Flags, Properties};

const AUTO: &[(&str, Option<bool>)] =
    &[("auto", None), ("true", Some(true)), ("false", Some(false))];

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(super) properties: DeviceProperties,
    pub(super) include: Vec<PortPattern>,
    pub(super) exclude: Vec<PortPattern>,
    /// Negative where the module chooses.
    pub(super) gid_index: PerDevice<i64>,
    pub(super) subnets: Vec<Subnet>,
    pub(super) routed: PerDevice<Option<bool>>,
    /// Of partition 0 where the module chooses.
    pub(super) partition_key: PerDevice<i64>,
    /// Negative where the module chooses.
    pub(super) traffic_class: PerDevice<i64>,
    pub(super) most_rails: u8,
    pub(super) relaxes_order: bool,
    pub(crate) local_rank: Option<u32>,
    pub(crate) local_size: Option<u32>,
    /// `None` where the module chooses.
    pub(super) connections: Option<usize>,
    pub(super) mtu: Mtu,
    /// Empty where the module chooses.
    pub(super) queues: Vec<Queue>,
    /// 0 where the module chooses, as is `completions`.
    pub(super) send_buffers: u32,
    pub(super) completions: u32,
    pub(super) inline: u32,
    pub(super) qp_settings: QpSettings,
    pub(super) connect_timeout: Duration,
    pub(super) use_rdma_cm: bool,
    pub(super) ring_policy: EagerRdmaPolicy,
    pub(super) leave_pinned: LeavePinned,
}

/// When eager RDMA is used.
#[derive(Clone, Copy, Debug)]
pub(super) struct EagerRdmaPolicy {
    /// `None` leaves it to the device.
    pub(super) enabled: Option<bool>,
    pub(super) threshold: u32,
    pub(super) max_peers: u32,
}

/// The attributes of each queue pair, and other limits of a connection.
#[derive(Clone, Copy, Debug)]
pub(super) struct QpSettings {
    pub(super) timeout: u8,
    pub(super) retries: u8,
    pub(super) not_ready_delay: u8,
    pub(super) reads: u8,
    pub(super) service_level: u8,
    pub(super) max_transfer: u32,
    /// In seconds; 0 for never.
    pub(super) keepalive: u32,
}

impl Config {
    /// Whether the adapters can stay closed beside a transport of this exclusivity that reaches every rank. Those
    /// that the user has named are opened, so that a wrong name is an error.
    pub(crate) fn yields_to(&self, exclusivity: u32) -> bool {
        self.include.is_empty() && self.properties.highest_exclusivity() < exclusivity
    }

    pub(crate) fn resolve(registry: &mut Registry) -> Self {
        let leave_pinned = LeavePinned::resolve(&mut registry.scope("mpi", ""));
        let scope = &mut registry.scope("btl", "verbs");
        let defaults = Properties {
            exclusivity: 1024,
            latency: 4,
            bandwidth: 0,
            flags: Flags::all(),
            eager_limit: 12 << 10,
            rndv_eager_limit: 12 << 10,
            max_send_size: 12 << 10,
            buffer_alignment: 64,
            ..Properties::new("verbs")
        };
        let properties = defaults.resolve_per_device(scope);
        let mut ports =
            |name, help| scope.parsed(name, "", PortPattern::list).level(2).help(help).get();
        let include = ports("if_include", "Devices or ports to use, as in mlx5_0,mlx5_1:2");
        let exclude = ports("if_exclude", "Devices or ports to leave alone, as in mlx5_0,mlx5_1:2");
        if !include.is_empty() && !exclude.is_empty() {
            scope.reject("if_exclude", "set either it or btl_verbs_if_include, not both");
        }
        let gid_index = scope
            .int("gid_index", -1)
            .range(-1..=255)
            .level(3)
            .help("Row of the port's GID table to use (-1: prefer RoCE v2 and a routable address)")
            .get_each();
        let partition_key = scope
            .int("pkey", 0)
            .range(0..=0xffff)
            .level(3)
            .help("InfiniBand partition, as in 0x8001; the top bit is ignored (0: the first of which the port is a full member)")
            .get_each();
        let traffic_class = scope
            .int("traffic_class", -1)
            .range(-1..=255)
            .level(3)
            .help("Traffic class of all packets, which is four times the DSCP plus 2 for ECN (-1: the port's own, or else 106 on RoCE)")
            .get_each();
        let most_rails = scope
            .int("max_rails", 2)
            .range(1..=8)
            .level(3)
            .help("Most ports that carry the traffic to one peer; if it is not set, all that btl_verbs_if_include names")
            .get_set();
        let connections = scope
            .int("max_connections", 0)
            .range(0..=1 << 20)
            .level(3)
            .help("Most peers to which a rank holds queue pairs on one port; idle ones make way for others (0: what the device, the locked-memory limit and the ranks on the host allow)")
            .get();
        if connections == 1 {
            scope.reject("max_connections", "expected 0, or at least 2");
        }
        let relaxes_order = scope
            .choice("relaxed_ordering", None, AUTO)
            .level(5)
            .help("Let the adapter reorder its accesses to the buffers of long messages; auto: on AMD processors, where that is faster")
            .get();
        let mtu = scope
            .parsed("mtu", "4096", parse_mtu)
            .level(5)
            .help("Largest packet, in bytes; a link uses the smallest figure of its two ports")
            .get();
        let connect_timeout = scope
            .int("connect_timeout", 120)
            .range(1..=1 << 30)
            .level(3)
            .help("Seconds for which a peer is asked to connect while neither it nor its host answers")
            .get();
        let subnets = scope
            .parsed("ipaddr_include", "", Subnet::list)
            .level(3)
            .help("Subnets that a RoCE port's address must be in, as in 10.1.0.0/16; empty for any")
            .get();
        let routed = scope.choice("routed", None, AUTO).level(4)
.help("Whether a RoCE v2 port reaches other subnets; auto: if its interface has a gateway").get_each();
        let queues = scope.parsed("receive_queues", "", Queue::list).level(4)
.help("Receive buffers by rising size, colon-separated: P,size,count[,low[,window[,reserve]]] \
 for each peer, S,size,count[,low[,max_pending_sends]] shared; empty for \
 S,<max_send_size>,192,168,96, which grows with the connections").get();
        let send_buffers = tunable(
            scope,
            "free_list_max",
            0,
            [0, 1 << 20],
            "Send buffers for each receive queue, which all peers share (0: by their size, and more while slow peers hold them)",
        );
        if (1..4).contains(&send_buffers) {
            scope.reject("free_list_max", "expected 0, or at least 4");
        }
        let completions = tunable(
            scope,
            "cq_size",
            0,
            [0, 1 << 22],
            "Completion entries, for receive buffers and requests (0: enough for all connections)",
        );
        let least = match queues.is_empty() {
            true => Queue::least_completions(&[Queue::standard(0, 0)]),
            false => Queue::least_completions(&queues),
        };
        if (1..least).contains(&completions) {
            let why = format!("expected 0, or at least {least} for btl_verbs_receive_queues");
            scope.reject("cq_size", &why);
        }
        let use_rdma_cm = scope.choice("cpc_include", false, &[("udcm", false), ("oob", false), ("rdmacm", true)]).level(4)
.help("How the path to a peer is found: from its address (udcm, or oob), or by asking the fabric through rdma_cm, which needs an IP address").get();
        let ring_policy = EagerRdmaPolicy {
enabled: scope.choice("use_eager_rdma", None, AUTO).level(5)
.help("Write small frames into rings that the receiver polls; auto: if the device places data in order; elsewhere true adds a checksum").get(),
threshold: tunable(scope, "eager_rdma_threshold", 16, [1, 1 << 30], "Small frames from a peer, since this rank last slept, after which it uses its ring"),
max_peers: tunable(scope, "max_eager_rdma", 16, [0, 1 << 16], "Peers that may have a ring on one port"),
};
        Self {
            partition_key,
            traffic_class,
            most_rails: most_rails.unwrap_or(if include.is_empty() { 2 } else { 8 }) as u8,
            relaxes_order: relaxes_order
                .unwrap_or_else(|| ironrail_datatype::amd_family().is_some()),
            local_rank: None,
            local_size: None,
            connections: (connections > 0).then_some(connections as usize),
            use_rdma_cm,
            ring_policy,
            subnets,
            routed,
            queues,
            send_buffers,
            completions,
            leave_pinned,
            inline: tunable(
                scope,
                "max_inline_data",
                188,
                [0, 1024],
                "Longest frame, in bytes, that is handed to the adapter with its request",
            ),
            qp_settings: QpSettings::resolve(scope),
            connect_timeout: Duration::from_secs(connect_timeout as u64),
            properties,
            include,
            exclude,
            gid_index,
            mtu,
        }
    }
}

/// Takes bytes, or the codes 1 to 5 that Open MPI's files use.
fn parse_mtu(text: &str) -> Result<Mtu, String> {
    let bytes = |number: u32| {
        if (1..=5).contains(&number) { 128u32 << number } else { number }
    };
    let mtu = text.parse().ok().map(bytes).and_then(Mtu::from_bytes);
    mtu.ok_or_else(|| "expected 256, 512, 1024, 2048 or 4096".into())
}

fn tunable(scope: &mut Scope<'_>, name: &str, default: u32, range: [u32; 2], help: &str) -> u32 {
    let range = range[0] as usize..=range[1] as usize;
    scope.size(name, default as usize).range(range).level(6).help(help).get() as u32
}

impl QpSettings {
    /// How long an adapter goes on resending a packet.
    pub(super) fn patience(&self) -> Duration {
        Duration::from_nanos(4096 << self.timeout) * (u32::from(self.retries) + 1)
    }

    fn resolve(scope: &mut Scope<'_>) -> Self {
        let mut figure = |name, default, range, help| tunable(scope, name, default, range, help);
        Self {
            timeout: figure(
                "ib_timeout",
                20,
                [1, 31],
                "An unacknowledged packet is resent after 4.096 microseconds times 2 to this power",
            ) as u8,
            retries: figure(
                "ib_retry_count",
                6,
                [0, 7],
                "Resends before a link fails; 7 counts as 6, because some devices take it as for ever",
            )
            .min(6) as u8,
            not_ready_delay: figure(
                "ib_min_rnr_timer",
                12,
                [0, 31],
                "InfiniBand's code for how long a peer waits when no receive buffer is free (12: 0.64 ms)",
            ) as u8,
            reads: figure(
                "ib_max_rdma_dst_ops",
                16,
                [1, 255],
                "Gets and atomics on the wire at once for one link, if both devices allow as many",
            ) as u8,
            service_level: figure("ib_service_level", 0, [0, 15], "Service level of all packets; with rdmacm the fabric chooses instead") as u8,
            keepalive: figure(
                "keepalive",
                2,
                [0, 1 << 20],
                "Seconds of silence after which a peer's adapter is asked for a sign of life (0: never)",
            ),
            max_transfer: figure(
                "max_rdma_size",
                1 << 30,
                [1, 1 << 30],
                "Most bytes in one RDMA request, if both ports allow as many; longer ones are split",
            ),
        }
    }
}
