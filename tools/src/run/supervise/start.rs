//! Starts the ranks of a job, here and through the daemons of other hosts.

use std::io::{self, IsTerminal};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use ironrail_rte::{JobId, Spawn, wire};

use super::Supervisor;
use crate::run::binding::{BindTo, Policy};
use crate::run::failure::Failure;
use crate::run::hosts::host::Host;
use crate::run::hosts::mapping::{self, Layout};
use crate::run::output::Output;
use crate::run::remote::agent::Remote;
use crate::run::running_job::RunningJob;
use crate::run::spawn::{self, Executable, HostPlan, Spawner};

/// A job that is ready to start.
pub(in crate::run) struct Launch {
    pub(in crate::run) layout: Layout,
    pub(in crate::run) programs: Vec<Executable>,
    pub(in crate::run) policy: Policy,
    pub(in crate::run) report_bindings: bool,
    /// For a job whose one rank has started the launcher: its socket, and the id that it has taken.
    pub(in crate::run) adopted: Option<(UnixStream, JobId)>,
}

impl Supervisor<'_> {
    /// How many processes of the running jobs are on a host.
    fn processes_on(&self, host: &Host) -> usize {
        let on_host = |job: &RunningJob| {
            let ranks = job.layout.local_ranks(host).iter();
            ranks.filter(|local| job.running[local.rank]).count()
        };
        self.jobs.values().map(on_host).sum()
    }

    /// After a failure, the job's ranks that count as running are those that will be heard to exit.
    pub(super) fn start(&mut self, launch: Launch) -> Result<(), Failure> {
        let Launch { layout, programs, policy, report_bindings, adopted } = launch;
        let (first, size) = (self.process_count, layout.host_of.len());
        let plans = layout.hosts.iter().map(|(host, local_ranks)| HostPlan {
            host: host.name().into(),
            first,
            bystanders: self.processes_on(host),
            programs: programs.clone(),
            local_ranks: local_ranks.clone(),
            policy,
            report_bindings,
            terminal: io::stdout().is_terminal(),
        });
        let plans: Vec<_> = plans.collect();
        (self.job_count, self.process_count) = (self.job_count + 1, first + size);
        let variables = programs.into_iter().map(|program| program.variables).collect();
        let mut job = RunningJob::new(self.job_count, layout, variables);
        let slots = self.hosts.iter().map(|entry| entry.slots() as usize);
        let running: usize = self.jobs.values().map(|job| job.running_ranks().count()).sum();
        job.server.universe = slots.sum::<usize>().max(running + size);
        let started = match adopted {
            Some((socket, id)) => {
                job.id = id;
                job.server.connect(0, socket, 0);
                Ok(())
            }
            None => self.start_ranks(&mut job, &plans),
        };
        self.jobs.insert(first, job);
        started
    }

    fn start_ranks(&mut self, job: &mut RunningJob, plans: &[HostPlan]) -> Result<(), Failure> {
        job.running.fill(false);
        let here = job.layout.hosts.iter().position(|(host, _)| host.is_here());
        let (size, mask) = (job.running.len(), self.signals.original_mask());
        let remote_ranks = size - here.map_or(0, |here| plans[here].local_ranks.len());
        let earlier: usize = self.jobs.values().map(|job| job.running.len()).sum();
        spawn::raise_file_limit(3 * (earlier + size + remote_ranks + plans.len()), earlier + size)?;
        let spawner = here.map(|here| Spawner::new(&plans[here], self.open_files, mask));
        let spawner = spawner.transpose()?;
        for (index, plan) in plans.iter().enumerate().filter(|&(index, _)| Some(index) != here) {
            let has_input = plan.first + plan.local_ranks[0].rank == 0;
            let remote = self.remote(&job.layout.hosts[index].0, has_input)?;
            remote.start_ranks(plan);
            let mut outputs = Vec::new();
            for local in &plan.local_ranks {
                job.running[local.rank] = true;
                let (pmi, streams) = remote.next_rank()?;
                job.server.connect(local.rank, pmi, local.program);
                outputs.push(Output { job: job.number, rank: local.rank, streams });
            }
            self.outputs.extend(outputs);
        }
        let Some((spawner, plan)) = spawner.zip(here.map(|here| &plans[here])) else {
            return Ok(());
        };
        for (index, local) in plan.local_ranks.iter().enumerate() {
            self.check_signals()?;
            let process = plan.first + local.rank;
            let input = || Ok(if process == 0 { Stdio::inherit() } else { Stdio::null() });
            let started = spawner.start(index, input)?;
            self.local.insert(started.pid, process);
            job.running[local.rank] = true;
            job.server.connect(local.rank, started.pmi, local.program);
            self.outputs.push(Output {
                job: job.number,
                rank: local.rank,
                streams: started.output,
            });
        }
        Ok(())
    }

    /// The link to a host's daemon, which is started if there is none.
    fn remote(&mut self, host: &Host, has_input: bool) -> Result<&mut Remote, Failure> {
        let index = self.remotes.iter().position(|remote| remote.serves(host));
        if index.is_none() {
            let remote = Remote::start(host, has_input, self.config, self.signals.original_mask())?;
            self.children.add_agent(remote.agent);
            self.remotes.push(remote);
        }
        let index = index.unwrap_or(self.remotes.len() - 1);
        Ok(&mut self.remotes[index])
    }

    /// Starts the job that a process asks for. The answer goes out when that is in `MPI_Init`, or has failed.
    pub(super) fn spawn(&mut self, requester: usize, spawn: Spawn) -> Result<(), Failure> {
        let mapped = mapping::map_spawned(&spawn.programs, &self.hosts, |host| {
            self.processes_on(host) as u32
        });
        let (layout, counts) = match mapped {
            Ok(mapped) => mapped,
            Err(why) => return self.answer_spawn(requester, Err(why)),
        };
        let Some((parent, rank)) = self.locate(requester) else { return Ok(()) };
        let mut variables = parent.variables[parent.server.program(rank)].clone();
        variables.insert(wire::SIZE.into(), layout.host_of.len().to_string().into());
        variables.insert(wire::SPAWNED.into(), "1".into());
        let programs = spawn.programs.into_iter().map(|program| Executable {
            command: program.command,
            variables: variables.clone(),
            needs_directory: !program.directory.as_os_str().is_empty(),
            directory: program.directory,
        });
        let launch = Launch {
            layout,
            programs: programs.collect(),
            // The cores are shared out already.
            policy: Policy { bind_to: Some(BindTo::None), ..Policy::default() },
            report_bindings: false,
            adopted: None,
        };
        let first = self.process_count;
        let started = self.start(launch);
        let job = self.jobs.get_mut(&first).expect("it has just been added");
        (job.requester, job.server.parent_port) = (Some((requester, counts)), Some(spawn.port));
        started.or_else(|failure| match self.interrupted {
            true => Err(failure),
            false => self.fail_job(first, failure),
        })
    }

    pub(super) fn answer_spawn(
        &mut self,
        requester: usize,
        outcome: Result<Vec<u32>, String>,
    ) -> Result<(), Failure> {
        let fields = match outcome {
            Ok(counts) => {
                let counts: Vec<_> = counts.iter().map(u32::to_string).collect();
                format!("rc=0 counts={}", counts.join(","))
            }
            Err(why) => {
                let why: String = why.chars().take(400).collect();
                format!("rc=-1 why={}", wire::encode(why.as_bytes()))
            }
        };
        self.reply(requester, &format!("{} {fields}", wire::SPAWN_RESULT))
    }
}
