//! A solver that loses a rank, replaces it and goes on. Start it with `mpiexec --with-ft ulfm`.
//!
//! Heat spreads along a ring, of which each rank has a stretch. Every so many steps, each rank saves its stretch and
//! gives the next rank a copy. After a death the survivors go back to what they saved, and spawn a replacement, which
//! gets its part from its neighbours. Two neighbours must not die together, and no rank during a repair.

use std::f64::consts::TAU;
use std::{env, process};

use ironrail::collective::{InPlace, op::Max};
use ironrail::{Communicator, Mpi, OwnedCommunicator, Program, Result};

const STRETCH: usize = 64;
const STEPS: u32 = 1000;
const STEPS_PER_SAVE: u32 = 100;
const FATAL_STEP: u32 = 550;

struct Saved {
    step: u32,
    own: Vec<f64>,
    /// The stretch of the rank before.
    copy: Vec<f64>,
}

/// The ranks before and after one.
fn neighbours(team: &Communicator, rank: u32) -> (u32, u32) {
    ((rank + team.size() - 1) % team.size(), (rank + 1) % team.size())
}

/// The exact solution: a sine wave keeps its shape, and shrinks by the same factor in each step.
fn exact(team: &Communicator, rank: u32, step: u32) -> Vec<f64> {
    let angle = TAU / (STRETCH as f64 * f64::from(team.size()));
    let (height, first) = ((0.5 + 0.5 * angle.cos()).powi(step as i32), rank as usize * STRETCH);
    (first..first + STRETCH).map(|point| height * (angle * point as f64).sin()).collect()
}

fn advance(team: &Communicator, saved: &Saved, is_doomed: bool) -> Result<Saved> {
    let ((before, after), end) = (neighbours(team, team.rank()), saved.step + STEPS_PER_SAVE);
    let (mut own, mut copy) = (saved.own.clone(), vec![0.0; STRETCH]);
    for step in saved.step..end {
        if is_doomed && step == FATAL_STEP {
            process::exit(1);
        }
        let (mut left, mut right) = ([0.0], [0.0]);
        team.sendrecv(&own[STRETCH - 1..], after, 0, &mut left, before, 0)?;
        team.sendrecv(&own[..1], before, 1, &mut right, after, 1)?;
        let wide = [&left[..], &own, &right].concat();
        own = wide.windows(3).map(|it| 0.25 * (it[0] + it[2]) + 0.5 * it[1]).collect();
    }
    team.sendrecv(&own, after, 2, &mut copy, before, 2)?;
    Ok(Saved { step: end, own, copy })
}

/// Makes one team of the survivors and the replacements, in which each has the rank that it asks for.
fn regroup<'mpi>(both: OwnedCommunicator<'mpi>, rank: u32) -> Result<OwnedCommunicator<'mpi>> {
    Ok(both.merge(false)?.split(0, rank as i32)?.expect("all give a colour"))
}

fn repair<'mpi>(team: &Communicator<'mpi>, saved: &Saved) -> Result<OwnedCommunicator<'mpi>> {
    let survivors = team.shrink()?;
    let mut alive = vec![0u32; survivors.size() as usize];
    survivors.allgather(&[team.rank()], &mut alive)?;
    let dead: Vec<_> = (0..team.size()).filter(|rank| !alive.contains(rank)).collect();
    if survivors.rank() == 0 {
        println!("replacing ranks {dead:?}, from step {}", saved.step);
    }
    let program = env::current_exe().expect("this program has a path");
    let replacements = dead.iter().map(|rank| Program::new(&program, 1).args([rank.to_string()]));
    let team = regroup(survivors.spawn(replacements)?, team.rank())?;
    let (before, after) = neighbours(&team, team.rank());
    if dead.contains(&before) {
        team.send(&[saved.step], before, 3)?;
        team.send(&saved.copy, before, 4)?;
    }
    if dead.contains(&after) {
        team.send(&saved.own, after, 5)?;
    }
    Ok(team)
}

fn restore(team: &Communicator) -> Result<Saved> {
    let (before, after) = neighbours(team, team.rank());
    let (step, own) = (team.recv_vec(after, 3)?.0[0], team.recv_vec(after, 4)?.0);
    Ok(Saved { step, own, copy: team.recv_vec(before, 5)?.0 })
}

fn solve(mpi: &Mpi) -> Result<()> {
    let parent = mpi.parent();
    let is_doomed = parent.is_none() && mpi.world().rank() == 1;
    let (mut team, mut saved);
    if let Some(parent) = parent {
        let rank = env::args().nth(1).and_then(|word| word.parse().ok());
        team = regroup(parent, rank.expect("a replacement is told its rank"))?;
        saved = restore(&team)?;
    } else {
        team = mpi.world().duplicate()?;
        let (rank, before) = (team.rank(), neighbours(&team, team.rank()).0);
        saved = Saved { step: 0, own: exact(&team, rank, 0), copy: exact(&team, before, 0) };
    }
    while saved.step < STEPS {
        // The revocation frees the ranks that are waiting for this one.
        let next = advance(&team, &saved, is_doomed).inspect_err(|_| _ = team.revoke());
        match team.agree(next.is_ok()) {
            Ok(true) => saved = next?,
            _ => team = repair(&team, &saved)?,
        }
    }

    let differences = saved.own.iter().zip(exact(&team, team.rank(), STEPS));
    let mut error = [differences.map(|(got, want)| (got - want).abs()).fold(0.0, f64::max)];
    team.allreduce(InPlace, &mut error, Max)?;
    assert!(error[0] < 1e-12, "the error is {:e}", error[0]);
    if team.rank() == 0 {
        println!("{} ranks have the right answer after {STEPS} steps", team.size());
    }
    Ok(())
}

pub(crate) fn main() -> Result<()> {
    ironrail::run(solve)
}
