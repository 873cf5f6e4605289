//! The ways in which ranks can be joined.

use std::{env, fs};

use ironrail_mca::{Kind, Registry, Settings};

pub(crate) struct Transport {
    pub(crate) name: &'static str,
    /// The component that must carry the messages, or with `cm` the one-sided operations.
    pub(crate) component: &'static str,
    parameters: &'static [(&'static str, &'static str)],
    /// Whether programs should do less work.
    pub(crate) slow: bool,
    /// What moves long, contiguous messages.
    pub(crate) protocol: &'static str,
    pub(crate) place: Place,
}

/// Where the ranks run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Here,
    /// Alternately in two network namespaces, which two links join.
    TwoHosts,
    /// Alternately as two users, who cannot share memory.
    TwoUsers,
    /// As a user other than root, under a small limit on locked memory.
    LittleLockedMemory,
}

const fn sm(name: &'static str, parameters: &'static [(&'static str, &'static str)]) -> Transport {
    Transport {
        name,
        component: "sm",
        parameters,
        slow: false,
        protocol: "get",
        place: Place::Here,
    }
}

const fn verbs(
    name: &'static str,
    protocol: &'static str,
    parameters: &'static [(&'static str, &'static str)],
) -> Transport {
    Transport { component: "verbs", slow: true, protocol, ..sm(name, parameters) }
}

const TINY: &[(&str, &str)] = &[
    ("btl_eager_limit", "400"),
    ("btl_rndv_eager_limit", "50"),
    ("btl_max_send_size", "250"),
    ("btl_buffer_alignment", "64"),
    ("btl_rdma_pipeline_frag_size", "20000"),
    ("btl_rdma_pipeline_depth", "3"),
    ("btl_sm_fbox_max", "2"),
    ("btl_sm_fbox_threshold", "3"),
    ("btl_sm_fbox_slots", "8"),
    ("btl_sm_fbox_size", "1024"),
    ("btl_sm_streaming_min", "100"),
    ("btl_sm_joint_copy_min", "5000"),
    ("btl_sm_joint_copy_chunk", "4096"),
];

const NO_BACKGROUND: (&str, &str) = ("mpi_background_progress", "0");

const TINY_BUDGETS: &[(&str, &str)] =
    &[("pml_ob1_eager_budget", "16384"), ("pml_ob1_unexpected_budget", "4k")];

const VERBS_GET: &[(&str, &str)] = &[
    ("btl_verbs_flags", "send,get"),
    ("mpi_leave_pinned", "1"),
    ("btl_verbs_receive_queues", "P,256,16:P,12288,16"),
    ("btl_verbs_cpc_include", "udcm"),
];

const VERBS_PUT: &[(&str, &str)] = &[
    ("btl_verbs_flags", "send,put"),
    ("btl_verbs_receive_queues", "S,256,64:S,12288,32"),
    ("btl_verbs_cpc_include", "rdmacm"),
];

const VERBS_COPY: &[(&str, &str)] = &[
    ("btl_verbs_flags", "send"),
    ("btl_verbs_use_eager_rdma", "true"),
    ("btl_verbs_eager_rdma_threshold", "1"),
];

const CM_TCP: &[(&str, &str)] =
    &[("pml", "cm"), ("pml_cm_provider", "tcp;ofi_rxm"), ("pml_cm_domain", "lo")];

/// Without `coll/sm`, so that collectives go through the provider.
const CM_SHM: &[(&str, &str)] = &[("pml", "cm"), ("pml_cm_provider", "shm"), ("coll", "^sm")];

pub(crate) static ALL: [Transport; 16] = [
    sm("sm", &[]),
    Transport {
        protocol: "copy",
        ..sm("sm_two_copies", &[("btl_sm_single_copy_mechanism", "none")])
    },
    Transport { slow: true, ..sm("sm_tiny", TINY) },
    Transport { protocol: "put", ..sm("sm_put_only", &[("btl_sm_flags", "send,put")]) },
    sm("sm_sleeping", &[NO_BACKGROUND, ("mpi_sleep_after", "0"), ("mpi_spin_time", "0")]),
    Transport { slow: true, ..sm("sm_tiny_budgets", TINY_BUDGETS) },
    Transport { slow: true, ..sm("sm_large_eager", &[("btl_eager_limit", "160000")]) },
    Transport { component: "tcp", ..sm("tcp", &[]) },
    Transport { component: "tcp", slow: true, place: Place::TwoHosts, ..sm("tcp_two_hosts", &[]) },
    Transport { component: "tcp", slow: true, protocol: "copy", ..sm("cm_tcp", CM_TCP) },
    Transport { slow: true, protocol: "copy", ..sm("cm_shm", CM_SHM) },
    verbs("verbs", "get", &[]),
    verbs("verbs_get", "get", VERBS_GET),
    verbs("verbs_put", "put", VERBS_PUT),
    verbs("verbs_copy", "copy", VERBS_COPY),
    Transport { place: Place::LittleLockedMemory, ..verbs("verbs_unprivileged", "get", &[]) },
];

/// Two hosts whose own ranks share memory.
pub(crate) static MIXED: Transport =
    Transport { component: "sm,tcp", place: Place::TwoHosts, ..sm("mixed", &[]) };

/// Ranks share memory with those of their parity, and reach the others over verbs.
pub(crate) static MIXED_VERBS: Transport =
    Transport { component: "sm,verbs", place: Place::TwoUsers, ..verbs("mixed_verbs", "get", &[]) };

pub(crate) fn named(name: &str) -> &'static Transport {
    ALL.iter().chain([&MIXED, &MIXED_VERBS]).find(|transport| transport.name == name).unwrap()
}

impl Transport {
    pub(crate) fn needs_device(&self) -> bool {
        self.component.ends_with("verbs")
    }

    /// The libfabric provider that carries the messages, if one does.
    pub(crate) fn provider(&self) -> Option<&'static str> {
        self.setting("pml_cm_provider")
    }

    /// Whether this is a component with its default settings. C jobs on these use the release build, if
    /// that is being tested.
    pub(crate) fn is_plain(&self) -> bool {
        self.name == self.component
    }

    fn setting(&self, parameter: &str) -> Option<&'static str> {
        self.parameters.iter().find(|(name, _)| *name == parameter).map(|set| set.1)
    }

    /// The eager limit, or some length above it, if it is less than that of `sm` and `tcp`.
    pub(crate) fn eager_limit(&self) -> Option<&'static str> {
        let is_low = self.component == "verbs" || self.provider().is_some();
        self.setting("btl_eager_limit").or(is_low.then_some("65536"))
    }

    pub(crate) fn eager_budget(&self) -> Option<&'static str> {
        self.setting("pml_ob1_eager_budget")
    }

    pub(crate) fn has_background_progress(&self) -> bool {
        !self.parameters.contains(&NO_BACKGROUND)
    }

    /// The launcher's options. A parameter that no longer exists is an error.
    pub(crate) fn options(&self) -> Vec<String> {
        let btl = format!("self,{}", self.component);
        let fixed = [("btl", btl.as_str()), ("mca_base_strict", "1")];
        let all = fixed.iter().chain(self.parameters);
        all.flat_map(|&(name, value)| ["--mca", name, value]).map(String::from).collect()
    }

    /// The values of the component's size parameters: wherever it changes protocol is among them.
    pub(crate) fn limits(&self) -> Vec<String> {
        let mut settings = Settings::new();
        for (name, value) in self.parameters {
            settings.set(name, value);
        }
        let mut registry = Registry::new(settings);
        ironrail_core::Config::resolve(&mut registry);
        let mut limits: Vec<usize> = registry
            .parameters()
            .filter(|parameter| {
                parameter.component == self.component && parameter.kind == Kind::Size
            })
            .map(|parameter| ironrail_mca::parse_size(&parameter.value).unwrap())
            .collect();
        if self.provider().is_some() {
            // The eager limits of `shm` and `ofi_rxm`, and the longest piece that is packed.
            limits = vec![4064, 16352, 1 << 20];
        }
        limits.sort_unstable();
        limits.dedup();
        limits.iter().map(usize::to_string).collect()
    }

    /// The rail that `IRONRAIL_TEST_VERBS_DEVICES` names, if this transport uses one.
    pub(crate) fn rail(&self) -> Option<Rail> {
        let devices =
            env::var("IRONRAIL_TEST_VERBS_DEVICES").ok().filter(|_| self.needs_device())?;
        Some(Rail(devices.split(',').map(String::from).collect()))
    }
}

/// Devices that ranks take in turn.
pub(crate) struct Rail(Vec<String>);

impl Rail {
    pub(crate) fn device(&self, rank: u32) -> &str {
        &self.0[rank as usize % self.0.len()]
    }

    /// What has left the first end of a Soft-RoCE rail. A device that talks to itself adds nothing.
    pub(crate) fn bytes_sent(&self) -> Option<u64> {
        let interface = self.0[0].strip_prefix("rxe_").filter(|_| self.0.len() > 1)?;
        let counter = format!("/sys/class/net/{interface}/statistics/tx_bytes");
        Some(fs::read_to_string(counter).unwrap().trim().parse().unwrap())
    }
}
