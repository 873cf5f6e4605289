//! The variables that ranks start with, and the check of the parameters that follow from them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use ironrail_mca::Registry;
use ironrail_mca::launch::{self, Variables};
use ironrail_rte::plm;

use super::failure::Failure;
use super::job::{Inherited, Job};
use crate::abis::detection::STOP_OPEN_MPI;
use crate::diagnostics::print_warning;

/// How the names begin that are about one host, or one process of a batch job, and so stay there.
const HOST_BOUND: &str = "HOSTNAME HOST= DISPLAY= SSH_ XDG_RUNTIME_DIR TMPDIR= TMP= PWD= OLDPWD= _= SHLVL= SLURM SRUN_ \
                          PBS_MOM PBS_NODENUM PBS_TASKNUM PBS_VNODENUM LSF_PM_ SGE_JOB_SPOOL_DIR PMI_ PMIX_ \
                          CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK GPU_DEVICE_ORDINAL";

/// Those among them that describe the job. The step that starts the daemons has other values, or none.
const OF_THE_JOB: &str = "SLURM_CPUS_PER_TASK= SRUN_CPUS_PER_TASK= SLURM_TRES_PER_TASK= SLURM_NTASKS SLURM_NPROCS= \
                          SLURM_NNODES= SLURM_TASKS_PER_NODE= SLURM_NODELIST= SLURM_JOB_NODELIST= SLURM_JOB_NUM_NODES=";

fn is_among(starts: &str, name: &[u8]) -> bool {
    starts.split(' ').any(|start| [name, b"="].concat().starts_with(start.as_bytes()))
}

/// Declares the same parameters as a rank does. The launcher checks settings against these before
/// it starts anything, so that a bad value is one message for the job and not one for each rank.
fn declare_parameters(registry: &mut Registry) {
    ironrail_core::Config::resolve(registry);
}

/// The launcher's own variables, with the job's parameters added.
fn own_variables(job: &Job) -> Variables {
    let mut own: Variables = env::vars_os().collect();
    launch::hand_over(&mut own, &job.mca, &job.tune);
    own
}

/// The launcher's parameters. A bad value is reported by [`prepare`].
pub(super) fn config(job: &Job) -> Result<plm::Config, Failure> {
    Ok(plm::Config::resolve(&mut Registry::new(launch::settings(&own_variables(job))?)))
}

fn warn_of_open_mpis_variables(own: &Variables) {
    let names = own
        .iter()
        .filter(|(_, value)| *value != STOP_OPEN_MPI.1)
        .map(|(name, _)| name.to_string_lossy());
    let names: Vec<_> = names
        .filter(|name| name.starts_with("OMPI_MCA_") || name.starts_with("PRTE_MCA_"))
        .collect();
    if !names.is_empty() {
        print_warning(format_args!(
            "ignoring {}; Ironrail's parameters are set as IRONRAIL_MCA_name",
            names.join(", ")
        ));
    }
}

/// What each of the job's programs has on top of its host's variables. In an allocation, that is all of the launcher's.
pub(super) fn prepare(
    job: &Job,
    config: &plm::Config,
    is_allocated: bool,
) -> Result<Vec<Variables>, Failure> {
    let mut own = own_variables(job);
    own.remove(OsStr::new(launch::CHECKED));
    warn_of_open_mpis_variables(&own);
    let settings = launch::settings(&own)?;
    let (mut warned, mut environments) = (Vec::new(), Vec::new());
    for program in &job.programs {
        let is_passed =
            |name: &[u8]| match program.inherited.or(is_allocated.then_some(Inherited::All)) {
                _ if name.starts_with(b"IRONRAIL_") => true,
                Some(Inherited::None) => false,
                Some(Inherited::All) => !is_among(HOST_BOUND, name) || is_among(OF_THE_JOB, name),
                None => name == b"PATH" || name == b"LD_LIBRARY_PATH",
            };
        let mut variables = own.clone();
        variables.retain(|name, _| is_passed(name.as_bytes()));
        let of_parameters =
            launch::exports(&settings).iter().chain(&config.exports).map(OsStr::new);
        of_parameters
            .chain(program.exports.iter().map(OsString::as_os_str))
            .for_each(|option| export(&mut variables, option));
        for (name, folder) in [("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")] {
            let Some(prefix) = &job.supervision.prefix else { break };
            let (new, old) = (
                prefix.join(folder).into(),
                variables.remove(OsStr::new(name)).filter(|old| !old.is_empty()),
            );
            variables.insert(
                name.into(),
                [new].into_iter().chain(old).collect::<Vec<OsString>>().join(":".as_ref()),
            );
        }

        let whole = own.clone().into_iter().chain(variables.clone()).collect();
        let mut registry = Registry::new(launch::settings(&whole)?);
        declare_parameters(&mut registry);
        if !registry.may_need_outside_components() {
            for warning in registry.warnings() {
                if !warned.contains(&warning) {
                    print_warning(&warning);
                    warned.push(warning);
                }
            }
            registry.check()?;
            variables.insert(launch::CHECKED.into(), "1".into());
        }
        environments.push(variables);
    }
    Ok(environments)
}

/// Applies `NAME=VALUE`, or the launcher's own value for a bare `NAME`, or for all names that `START*` matches.
fn export(variables: &mut Variables, option: &OsStr) {
    let mut parts = option.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    let name = parts.next().unwrap_or_default();
    if let Some(value) = parts.next().map(OsString::from).or_else(|| env::var_os(name)) {
        variables.insert(name.into(), value);
    } else if let Some(start) = name.as_bytes().strip_suffix(b"*") {
        variables.extend(env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(start)));
    }
}
