//! Starts the ranks of a job, here and through the daemons of other hosts.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use ironrail_rte::{JobId, Spawn, host_name, wire};
use rustix::process::Pid;

use super::Supervisor;
use crate::run::failure::Failure;
use crate::run::handle::Handle;
use crate::run::hosts::host::Host;
use crate::run::hosts::mapping::{self, Layout};
use crate::run::output::Output;
use crate::run::output::format::Origin;
use crate::run::placement::policy::Policy;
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
        let plans = layout.hosts.iter().enumerate().map(|(index, (host, local_ranks))| HostPlan {
            host: host.name().into(),
            index,
            input: self.options.input.0.filter(|&rank| first == 0 && layout.host_of[rank] == index),
            first,
            bystanders: self.processes_on(host),
            programs: programs.clone(),
            local_ranks: local_ranks.clone(),
            policy: policy.clone(),
            report_bindings,
            terminal: io::stdout().is_terminal(),
        });
        let plans: Vec<_> = plans.collect();
        (self.job_count, self.process_count) = (self.job_count + 1, first + size);
        let variables = programs.into_iter().map(|program| program.variables).collect();
        let mut job = RunningJob::new(self.job_count, layout, variables);
        let slots = self.hosts.iter().map(|entry| entry.slots() as usize);
        let running: usize = self.jobs.values().map(|job| job.running_ranks().count()).sum();
        job.server.universe =
            self.options.universe.map_or(slots.sum(), |size| size as usize).max(running + size);
        let started = match adopted {
            Some((socket, id)) => {
                job.id = id;
                self.sockets
                    .add(socket, first)
                    .map(|socket| job.server.connect(0, socket, 0))
                    .map_err(Failure::from)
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
        let local = self.local.len() + here.map_or(0, |here| plans[here].local_ranks.len());
        let hosts = self.remotes.len() + plans.len();
        let all = size + self.jobs.values().map(|job| job.running.len()).sum::<usize>();
        let for_files = if self.options.format.has_files() { 2 * all } else { 0 };
        // A daemon that calls back brings its host's sixth, and the port that it calls has four.
        spawn::raise_file_limit(4 * local + 6 * hosts + 4 + for_files, all)?;
        let keeper = self.keeper.clone();
        let spawner = here
            .map(|here| Spawner::new(&plans[here], &keeper, self.open_files, mask))
            .transpose()?;
        let mut routes = Vec::new();
        for (rank, &index) in job.layout.host_of.iter().enumerate() {
            let origin = Origin { job: job.number, rank, size, host: (index, &plans[index].host) };
            routes.push(Some(self.options.format.routes(origin)?));
        }
        let mut output = |rank: usize, streams| Output {
            job: job.number,
            rank,
            streams,
            routes: routes[rank].take().expect("a rank starts once"),
        };

        let links = self.link_hosts(&job.layout, plans)?;
        for (index, plan) in plans.iter().enumerate().filter(|&(index, _)| Some(index) != here) {
            let remote = &mut self.remotes[links[&job.layout.hosts[index].0]];
            remote.start_ranks(plan);
            for local in &plan.local_ranks {
                job.running[local.rank] = true;
                let (pmi, streams) = remote.next_rank()?;
                job.server.connect(
                    local.rank,
                    self.sockets.add(pmi, plan.first + local.rank)?,
                    local.program,
                );
                self.outputs.push(output(local.rank, streams));
            }
        }
        let Some((spawner, plan)) = spawner.zip(here.map(|here| &plans[here])) else {
            return Ok(());
        };
        for (index, local) in plan.local_ranks.iter().enumerate() {
            self.check_signals()?;
            if self.terminating.is_some() {
                return Err(Failure::interrupted(libc::SIGTERM));
            }
            let process = plan.first + local.rank;
            let input = || {
                Ok(if plan.input == Some(local.rank) { Stdio::inherit() } else { Stdio::null() })
            };
            let started = spawner.start(index, input)?;
            self.local.insert(started.pid, process);
            job.running[local.rank] = true;
            job.server.connect(local.rank, self.sockets.add(started.pmi, process)?, local.program);
            self.outputs.push(output(local.rank, started.output.map(Handle::from)));
            if job.number == 1 {
                self.table.add(
                    process,
                    &host_name(),
                    &self.programs[local.program],
                    started.pid.as_raw_nonzero().get() as u32,
                );
            }
        }
        Ok(())
    }

    /// Tells debuggers of a process that a daemon has started.
    pub(super) fn note_start(&mut self, process: usize, pid: u32) {
        if let Some(job) = self.jobs.get(&0).filter(|job| process < job.running.len()) {
            self.table.add(
                process,
                job.layout.host_name(process),
                &self.programs[job.server.program(process)],
                pid,
            );
        }
    }

    /// Starts the daemons that a job lacks, and gives each host's place among the links.
    fn link_hosts(
        &mut self,
        layout: &Layout,
        plans: &[HostPlan],
    ) -> Result<HashMap<Host, usize>, Failure> {
        let places = |remotes: &[Remote]| -> HashMap<_, _> {
            remotes
                .iter()
                .enumerate()
                .filter_map(|(index, remote)| Some((remote.served_host()?.clone(), index)))
                .collect()
        };
        let linked = places(&self.remotes);
        let hosts = layout
            .hosts
            .iter()
            .map(|host| &host.0)
            .filter(|host| !host.is_here() && !linked.contains_key(host));
        let input_host =
            plans.iter().find(|plan| plan.input.is_some()).map(|plan| &layout.hosts[plan.index].0);
        self.starter.start(hosts.cloned().collect(), |agent| {
            self.children.add_agent(Pid::from_child(&agent.child));
            self.remotes.extend(Remote::of(agent, input_host, self.config)?);
            Ok(())
        })?;
        Ok(places(&self.remotes))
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
            has_only_those: false,
            path: Default::default(),
            needs_directory: !program.directory.as_os_str().is_empty(),
            directory: program.directory,
        });
        let launch = Launch {
            layout,
            programs: programs.collect(),
            // The cores are shared out already.
            policy: Policy::unbound(),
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
