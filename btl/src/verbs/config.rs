//! The parameters of the `verbs` component.

use std::time::Duration;

use ironrail_mca::{PerDevice, Scope};
use ironrail_verbs::Mtu;

use super::port::Pattern;
use super::wire::Label;
use crate::{Flags, MAX_HEADER, Properties};

/// Default pools shrink as fragments grow, to leave most of an 8 MiB locked-memory limit free.
const RECEIVE_BYTES: usize = 2400 << 10;
const SEND_BYTES: usize = 800 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(super) properties: Properties,
    pub(super) include: Vec<Pattern>,
    pub(super) exclude: Vec<Pattern>,
    /// Negative where the module chooses.
    pub(super) gid_index: PerDevice<i64>,
    pub(super) mtu: Mtu,
    pub(super) queues: Queues,
    pub(super) wire: Wire,
    pub(super) connect_timeout: Duration,
}

/// The sizes of buffers and queues.
#[derive(Clone, Copy, Debug)]
pub(super) struct Queues {
    pub(super) buffer_size: usize,
    pub(super) receive_buffers: u32,
    /// Used receive buffers are posted again once there are this many.
    pub(super) refill: u32,
    pub(super) credits: u32,
    pub(super) credit_window: u32,
    pub(super) send_buffers: u32,
    pub(super) send_depth: u32,
    pub(super) completions: u32,
    pub(super) inline: u32,
}

/// How a connection behaves on the network.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wire {
    pub(super) timeout: u8,
    pub(super) retries: u8,
    pub(super) not_ready_delay: u8,
    pub(super) reads: u8,
    pub(super) service_level: u8,
    pub(super) max_transfer: u32,
}

impl Config {
    pub(crate) fn resolve(scope: &mut Scope<'_>) -> Self {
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
        let properties = defaults.resolve(scope);
        let mut ports = |name, help| {
            scope
                .parsed(name, "", Pattern::list)
                .level(2)
                .help(help)
                .get()
        };
        let include = ports(
            "if_include",
            "Devices or ports to choose from, as in mlx5_0,mlx5_1:2",
        );
        let exclude = ports(
            "if_exclude",
            "Devices or ports to leave alone, as in mlx5_0,mlx5_1:2",
        );
        if !include.is_empty() && !exclude.is_empty() {
            scope.reject(
                "if_exclude",
                "set either it or btl_verbs_if_include, not both",
            );
        }
        let gid_index = scope
            .int("gid_index", -1)
            .range(-1..=255)
            .level(3)
            .help("Row of the port's GID table to use (-1: prefer RoCE v2 and a routable address)")
            .get_each();
        let mtu = scope
            .parsed("mtu", "4096", parse_mtu)
            .level(5)
            .help("Largest packet, in bytes; a link uses the smallest figure of its two ports")
            .get();
        let connect_timeout = scope
            .int("connect_timeout", 120)
            .range(1..=1 << 30)
            .level(3)
            .help("Seconds for which a peer that does not answer is asked to connect")
            .get();
        Self {
            queues: Queues::resolve(scope, properties.max_send_size),
            wire: Wire::resolve(scope),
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
        if (1..=5).contains(&number) {
            128u32 << number
        } else {
            number
        }
    };
    let mtu = text.parse().ok().map(bytes).and_then(Mtu::from_bytes);
    mtu.ok_or_else(|| "expected 256, 512, 1024, 2048 or 4096".into())
}

fn tunable(scope: &mut Scope<'_>, name: &str, default: u32, range: [u32; 2], help: &str) -> u32 {
    let range = range[0] as usize..=range[1] as usize;
    scope
        .size(name, default as usize)
        .range(range)
        .level(6)
        .help(help)
        .get() as u32
}

impl Queues {
    fn resolve(scope: &mut Scope<'_>, max_send_size: usize) -> Self {
        let buffer_size = (MAX_HEADER + max_send_size).next_multiple_of(64);
        let mut count = |name, default, range, help| tunable(scope, name, default, range, help);
        let receive_buffers = count(
            "srq_rd_max",
            (RECEIVE_BYTES / buffer_size).clamp(8, 192) as u32,
            [8, 1 << 20],
            "Receive buffers, which all peers share",
        );
        let credits = count(
            "rd_num",
            (receive_buffers / 2).min(Label::MAX_CREDITS),
            [1, Label::MAX_CREDITS],
            "Credits: frames that one peer may send before this rank takes any",
        );
        let credit_window = count(
            "rd_win",
            credits.div_ceil(2),
            [1, Label::MAX_CREDITS],
            "Credits that are returned in a message of their own when no frame carries them",
        );
        let queues = Self {
            buffer_size,
            receive_buffers,
            refill: (receive_buffers / 8).min(32),
            credits,
            credit_window,
            send_buffers: count(
                "free_list_max",
                (SEND_BYTES / buffer_size).clamp(4, 64) as u32,
                [4, 1 << 20],
                "Send buffers, which all peers share",
            ),
            send_depth: count(
                "srq_sd_max",
                128,
                [2, 1 << 16],
                "Sends, puts, gets and atomics that are outstanding to one peer",
            ),
            completions: count(
                "cq_size",
                (2 * receive_buffers).max(4096),
                [16, 1 << 22],
                "Completion entries: one for each receive buffer, the rest for requests to all peers",
            ),
            inline: count(
                "max_inline_data",
                188,
                [0, 1024],
                "Longest frame, in bytes, that is handed to the adapter with its request",
            ),
        };
        if credit_window > credits {
            scope.reject(
                "rd_win",
                &format!("expected at most btl_verbs_rd_num, which is {credits}"),
            );
        }
        // Each credit message returns a whole window, which bounds how many can be under way.
        let needed = credits + credits / credit_window + queues.refill;
        if needed > receive_buffers {
            let why = format!(
                "with btl_verbs_rd_win = {credit_window}, one peer needs {needed} receive buffers; \
                 raise btl_verbs_srq_rd_max from {receive_buffers}"
            );
            scope.reject("rd_num", &why);
        }
        if queues.completions < receive_buffers + 8 {
            let why = format!(
                "expected at least btl_verbs_srq_rd_max + 8 = {}",
                receive_buffers + 8
            );
            scope.reject("cq_size", &why);
        }
        queues
    }
}

impl Wire {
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
            service_level: figure("ib_service_level", 0, [0, 15], "Service level of all packets") as u8,
            max_transfer: figure(
                "max_rdma_size",
                1 << 30,
                [1, 1 << 30],
                "Most bytes in one RDMA request, if both ports allow as many; longer ones are split",
            ),
        }
    }
}
