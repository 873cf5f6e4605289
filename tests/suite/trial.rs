//! A test, what it needs of the machine, and which tests may run at the same time.
//!
//! A job keeps several CPUs busy, so one ordinary test runs at a time. Tests that mostly wait for a
//! time-out run first, several at once.

use std::env;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use libtest_mimic::{Arguments, Completion};

use crate::requirement::Requirement;
use crate::transport::{Place, Transport};

const WAITING_AT_ONCE: usize = 4;

#[must_use]
pub(crate) struct Trial {
    pub(crate) name: String,
    body: Box<dyn FnOnce() + Send>,
    requirements: Vec<Requirement>,
    needs_device: bool,
    mostly_waits: bool,
}

/// A test that passes unless `body` panics.
pub(crate) fn trial(name: impl Into<String>, body: impl FnOnce() + Send + 'static) -> Trial {
    let (name, body) = (name.into(), Box::new(body));
    Trial { name, body, requirements: Vec::new(), needs_device: false, mostly_waits: false }
}

/// A test named `TRANSPORT::NAME`, which needs what its transport needs.
pub(crate) fn trial_on(
    transport: &'static Transport,
    name: &str,
    body: impl FnOnce(&'static Transport) + Send + 'static,
) -> Trial {
    let mut trial = trial(format!("{}::{name}", transport.name), move || body(transport));
    trial.needs_device = transport.needs_device();
    if transport.place == Place::TwoHosts { trial.requires(Requirement::TwoHosts) } else { trial }
}

impl Trial {
    /// Leaves the test to `scripts/test-verbs`, which runs the ignored tests where there is an RDMA device.
    pub(crate) fn needs_device(self) -> Self {
        Self { needs_device: true, ..self }
    }

    pub(crate) fn requires(mut self, requirement: Requirement) -> Self {
        self.requirements.push(requirement);
        self
    }

    /// Lets the test run beside others. It must use little CPU time, and not depend on getting it at once.
    pub(crate) fn mostly_waits(self) -> Self {
        Self { mostly_waits: true, ..self }
    }

    fn run(self) -> Completion {
        static CPUS: Mutex<()> = Mutex::new(());
        for requirement in self.requirements {
            if let Err(why) = requirement.check() {
                let is_excused =
                    requirement.is_optional() || env::var("CI").as_deref() != Ok("true");
                assert!(is_excused, "under CI=true this test must run, but {why}");
                return Completion::ignored_with(format!("NOT RUN: {why}"));
            }
        }
        let _cpus =
            (!self.mostly_waits).then(|| CPUS.lock().unwrap_or_else(PoisonError::into_inner));
        (self.body)();
        Completion::Completed
    }
}

pub(crate) fn run_all(mut arguments: Arguments, mut trials: Vec<Trial>) -> ExitCode {
    trials.sort_by_key(|trial| !trial.mostly_waits);
    arguments.test_threads.get_or_insert(WAITING_AT_ONCE);
    let convert = |trial: Trial| {
        let (name, needs_device) = (trial.name.clone(), trial.needs_device);
        libtest_mimic::Trial::ignorable_test(name, || Ok(trial.run()))
            .with_ignored_flag(needs_device)
    };
    libtest_mimic::run(&arguments, trials.into_iter().map(convert).collect()).exit_code()
}
