//! Names that Ironrail does not declare: Open MPI's aliases, its other frameworks, and
//! misspellings.

const BTL_ALIASES: [(&str, &str); 2] = [("vader", "sm"), ("openib", "verbs")];

/// The launcher's parameters, each with its names in Open MPI 4 and 5.
const LAUNCHER_ALIASES: [(&str, &[&str]); 11] = [
    ("plm_bind_to", &["hwloc_base_binding_policy", "hwloc_default_binding_policy"]),
    ("plm_cpu_set", &["hwloc_base_cpu_list", "hwloc_base_cpu_set", "hwloc_default_cpu_list"]),
    ("plm_default_hostfile", &["orte_default_hostfile", "prte_default_hostfile"]),
    ("plm_export", &["mca_base_env_list"]),
    ("plm_launcher", &["plm"]),
    ("plm_map_by", &["rmaps_base_mapping_policy", "rmaps_default_mapping_policy"]),
    ("plm_rank_by", &["rmaps_base_ranking_policy", "rmaps_default_ranking_policy"]),
    ("plm_report_bindings", &["hwloc_base_report_bindings"]),
    ("plm_rsh_agent", &["plm_ssh_agent", "orte_rsh_agent"]),
    ("plm_rsh_args", &["plm_ssh_args"]),
    ("plm_use_hwthread_cpus", &["hwloc_base_use_hwthreads_as_cpus"]),
];

/// Open MPI's frameworks and project prefixes, each with those of its components that people set.
const OPEN_MPI: &[(&str, &[&str])] = &[
    ("btl", &["ofi", "portals4", "smcuda", "tcp", "uct", "ugni", "usnic"]),
    ("pml", &["cm", "monitoring", "ucx", "v", "yalla"]),
    ("plm", &["alps", "base", "lsf", "pals", "slurm", "ssh", "tm"]),
    ("io", &["base", "ompio", "romio314", "romio321", "romio341", "romio343"]),
    ("osc", &["monitoring", "portals4", "pt2pt", "rdma", "sm", "ucx"]),
    (
        "coll",
        &[
            "adapt",
            "basic",
            "cuda",
            "fca",
            "han",
            "hcoll",
            "inter",
            "libnbc",
            "ml",
            "monitoring",
            "sm",
            "sync",
            "tuned",
            "ucc",
        ],
    ),
];
const OPEN_MPI_ONLY: &[&str] = &[
    "accelerator",
    "bml",
    "ess",
    "fbtl",
    "fcoll",
    "fs",
    "hwloc",
    "memory",
    "mpool",
    "mtl",
    "ompi",
    "oob",
    "op",
    "opal",
    "orte",
    "oshmem",
    "part",
    "pmix",
    "prte",
    "ras",
    "rcache",
    "rmaps",
    "routed",
    "sharedfp",
    "shmem",
    "smsc",
    "spml",
    "topo",
    "vprotocol",
];

/// Ironrail's name for a component, given that name or Open MPI's alias for it.
pub fn component<'a>(framework: &str, name: &'a str) -> &'a str {
    let alias = BTL_ALIASES.iter().find(|(alias, _)| framework == "btl" && *alias == name);
    alias.map_or(name, |(_, ours)| ours)
}

/// The same for a component that a list asks for. Ours stands in for any of Open MPI's for files, but is not left out
/// with one of them.
pub(crate) fn included<'a>(framework: &str, name: &'a str) -> &'a str {
    let is_for_files = framework == "io" && (name == "ompio" || name.starts_with("romio"));
    if is_for_files { "posix" } else { component(framework, name) }
}

/// Open MPI's other name for one of our components.
pub(crate) fn alias(framework: &str, name: &str) -> Option<&'static str> {
    BTL_ALIASES.iter().find(|(_, ours)| framework == "btl" && *ours == name).map(|pair| pair.0)
}

/// Our name for a parameter.
pub(crate) fn canonical(name: &str) -> String {
    if let Some((ours, _)) = LAUNCHER_ALIASES.iter().find(|row| row.1.contains(&name)) {
        return (*ours).into();
    }
    match name.splitn(3, '_').collect::<Vec<_>>()[..] {
        [framework, middle, rest] => format!("{framework}_{}_{rest}", component(framework, middle)),
        _ => name.to_owned(),
    }
}

/// Whether `name` belongs to a framework or component of Open MPI for which `have` is false.
/// `have` takes a framework and a component, which is empty for the framework itself.
pub(crate) fn is_foreign(name: &str, have: impl Fn(&str, &str) -> bool) -> bool {
    let mut parts = name.split('_');
    let (framework, component) = (parts.next().unwrap_or(""), parts.next().unwrap_or(""));
    match OPEN_MPI.iter().find(|(known, _)| *known == framework) {
        Some((_, components)) if components.contains(&component) => !have(framework, component),
        Some(_) => !have(framework, ""),
        None => OPEN_MPI_ONLY.contains(&framework) && !have(framework, ""),
    }
}

/// Whether `word` is `real`, but for a typing error.
pub(crate) fn is_typo(word: &str, real: &str) -> bool {
    word.len().abs_diff(real.len()) <= 2
        && strsim::osa_distance(word, real) <= real.len().div_ceil(4).min(2)
}

/// The real name that `name` is most likely a misspelling of.
pub(crate) fn nearest<'a>(name: &str, real: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_ascii_lowercase();
    let tolerance = (name.len() / 3).max(1);
    real.filter(|real| real.len().abs_diff(name.len()) <= tolerance)
        .map(|real| (strsim::osa_distance(&name, real), real))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, real)| real)
}
