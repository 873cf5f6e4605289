//! The variables that ranks start with, and the check of the parameters that follow from them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use ironrail_mca::Registry;
use ironrail_mca::launch::{self, Variables};
use ironrail_rte::{plm, wire};

use super::failure::Failure;
use super::job::Job;
use crate::diagnostics::print_message;

/// Declares the same parameters as a rank does. The launcher checks settings against these before
/// it starts anything, so that a bad value is one message for the job and not one for each rank.
fn declare_parameters(registry: &mut Registry) {
    ironrail_core::Config::resolve(registry);
}

/// The environment of each of the job's programs, and the launcher's own parameters.
pub(super) fn prepare(job: &Job, size: u32) -> Result<(Vec<Variables>, plm::Config), Failure> {
    let mut own: Variables = env::vars_os().collect();
    launch::hand_over(&mut own, &job.mca, &job.tune);
    let settings = launch::settings(&own)?;
    // A rank has these on top of what its host's launcher or daemon has.
    let mut common = own.clone();
    common.retain(|name, _| {
        name.as_bytes().starts_with(b"IRONRAIL_") || name == "PATH" || name == "LD_LIBRARY_PATH"
    });
    for variable in launch::exports(&settings) {
        export(&mut common, variable.as_ref());
    }
    common.insert(wire::SIZE.into(), size.to_string().into());
    common.remove(OsStr::new(launch::CHECKED));

    let mut warned = Vec::new();
    let mut environments = Vec::new();
    for program in &job.programs {
        let mut variables = common.clone();
        for variable in &program.exports {
            export(&mut variables, variable);
        }

        let whole = own.clone().into_iter().chain(variables.clone()).collect();
        let mut registry = Registry::new(launch::settings(&whole)?);
        declare_parameters(&mut registry);
        if !registry.may_need_outside_components() {
            for warning in registry.warnings() {
                if !warned.contains(&warning) {
                    print_message(format!("warning: {warning}"));
                    warned.push(warning);
                }
            }
            registry.check()?;
            variables.insert(launch::CHECKED.into(), "1".into());
        }
        environments.push(variables);
    }
    Ok((environments, plm::Config::resolve(&mut Registry::new(settings))))
}

/// Applies `NAME=VALUE`, or for a bare `NAME` the launcher's own value.
fn export(variables: &mut Variables, option: &OsStr) {
    let mut parts = option.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    let name = parts.next().unwrap_or_default();
    if let Some(value) = parts.next().map(OsString::from).or_else(|| env::var_os(name)) {
        variables.insert(name.into(), value);
    }
}
