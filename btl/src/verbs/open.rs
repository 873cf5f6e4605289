//! Opens a module on each usable port.

use std::time::Instant;

use ironrail_rte::Rank;
use ironrail_verbs::{Atomics, CompletionChannel, CompletionQueue, ProtectionDomain};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Verbs;
use super::config::Config;
use super::connections::Connections;
use super::datagrams::Datagrams;
use super::port::{self, PassedOver, UsablePort};
use super::queues::Queue;
use super::routes::Routes;
use super::sizing::{Sharers, Sizing};
use super::wire::Address;
use crate::registration::SharedCache;
use crate::reports::Reports;
use crate::roster::Roster;
use crate::secret::secret;
use crate::{Error, Flags, Properties};

impl Verbs {
    /// Opens a module on each usable port, and says why the others have none.
    pub(crate) fn open(
        config: &Config,
        rank: Rank,
        passed_over: &mut PassedOver,
    ) -> Result<Vec<Self>, Error> {
        let (mut modules, mut reasons) = (Vec::new(), Vec::new());
        let ports = port::usable(config, rank, &mut reasons)?;
        let (devices, mut cache): (Vec<_>, _) =
            (ports.iter().map(|port| port.context.name().to_owned()).collect(), None);
        // SAFETY: the call takes no pointers.
        let ranks = config
            .local_size
            .unwrap_or_else(|| unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) } as u32);
        for (number, local) in ports.into_iter().enumerate() {
            let cache = cache.get_or_insert_with(|| SharedCache::new(config.leave_pinned));
            let mut properties = local.properties.clone();
            let on_device =
                ranks * devices.iter().filter(|name| *name == local.context.name()).count() as u32;
            let sharers =
                Sharers { ports: devices.len(), memory_limit: cache.lock().limit(), on_device };
            let queues = match config.queues.last() {
                Some(largest) => {
                    properties.max_send_size = properties.max_send_size.min(largest.size as usize);
                    config.queues.clone()
                }
                None => vec![sharers.standard_queue(
                    config,
                    local.context.limits(),
                    properties.max_send_size,
                )],
            };
            let label = properties.label();
            let sizing = Sizing::new(config, queues, local.context.limits(), &sharers)
                .map_err(|why| port::setup_error(format!("{}: {why}", local.name())))?;
            match Self::on_port(config, rank, number, local, properties, sizing, cache.clone()) {
                Ok(module) => modules.push(module),
                Err(why) => reasons.push((label, why.to_string())),
            }
        }
        if modules.is_empty() {
            let each: Vec<_> = reasons.iter().map(|(port, why)| format!("{port}: {why}")).collect();
            return Err(port::unusable(config, each.join("; ")));
        }
        passed_over.append(&mut reasons);
        Ok(modules)
    }

    fn on_port(
        config: &Config,
        rank: Rank,
        number: usize,
        local: UsablePort,
        mut properties: Properties,
        sizing: Sizing,
        cache: SharedCache,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let UsablePort { context, port, gid, .. } = &local;
        if context.limits().atomics == Atomics::None {
            properties.flags -= Flags::ATOMICS;
        }

        let domain = ProtectionDomain::new(context)?;
        let channel = CompletionChannel::new(context)?;
        let datagrams = Datagrams::new(&domain, &channel, (port.number, local.partition.0))?;
        let ip = local.ip_address();
        if config.use_rdma_cm && ip.is_none() {
            return Err(
                "rdmacm needs an IPoIB address on the port; set btl_verbs_cpc_include to udcm"
                    .into(),
            );
        }
        let limits = |queue: &Queue| [queue.size, queue.credits];
        let address = Address {
            gid: gid.gid.0,
            datagram_pair: datagrams.number(),
            ip: ip.unwrap_or_default(),
            max_send_size: properties.max_send_size as u32,
            max_transfer: port.max_message.min(config.qp_settings.max_transfer),
            queues: std::array::from_fn(|index| sizing.queues.get(index).map_or([0; 2], limits)),
            prefix: local.prefix,
            routed: local.routed.into(),
            lid: port.lid,
            mtu: port.mtu.min(config.mtu).bytes() as u16,
            network: Address::network_of(gid.kind),
            needs_global_route: port.needs_global_route.into(),
            reads_served: context.limits().reads_served.min(config.qp_settings.reads),
            flags: properties.flags.bits(),
            secret: u64::from_ne_bytes(secret()?),
            megabits: properties.bandwidth,
            partition_key: local.partition.1,
            distance: local.distance,
            ordinal: local.ordinal,
            most_rails: config.most_rails,
            is_named: (!config.include.is_empty()).into(),
        };
        let mut module = Self {
            datagrams,
            probes: Vec::new(),
            connections: Connections::new(sizing.connections),
            routes: Routes::new(config.qp_settings.service_level, config.use_rdma_cm),
            counters: None,
            ring_peers: Vec::new(),
            ring_policy: config.ring_policy,
            peers: Vec::new(),
            receive_buffers: Default::default(),
            send_resources: Vec::new(),
            completions: CompletionQueue::new(&channel, sizing.completions)?,
            cache,
            domain,
            local,
            shared_receive_buffers: Vec::new(),
            by_rank: FxHashMap::default(),
            by_pair: FxHashMap::default(),
            roster: Roster::new(rank),
            vacant: Vec::new(),
            aborted: Vec::new(),
            stalled: FxHashSet::default(),
            deferred_peers: Vec::new(),
            rdma_in_flight: 0,
            reports: Reports::default(),
            broken: None,
            down_since: None,
            is_address_in_doubt: false,
            opened_at: Instant::now(),
            patience: None,
            polls: 0,
            cq_drains: 0,
            last_health_check: Instant::now(),
            rank,
            address,
            properties: Properties { reaches_other_jobs: true, ..properties },
            number,
            sizing,
            qp_settings: config.qp_settings,
            relaxes_order: config.relaxes_order,
            connect_timeout: config.connect_timeout,
        };
        // A port that cannot pin its buffers must not be offered to peers.
        if module.sizing.is_tight() {
            module.make_shared_buffers()?;
        }
        module.arm_queues()?;
        Ok(module)
    }
}
