//! Collectives of the program's own.

use ironrail_coll::{Error, ScheduleBuilder};

use crate::case::Combiner;
use crate::job::{APART, Job, config};
use crate::memory::{BLANK, Memory};

#[test]
fn a_schedule_runs_again_and_again_within_a_team_and_between_sides() {
    let mut job = Job::new(6);
    for two_sided in [false, true] {
        let config = config(&[], APART);
        let mut teams = if two_sided { job.sides(&config, 3) } else { job.teams(&config) };
        let memories: Vec<_> = (0..6)
            .map(|at| [50, 100].map(|len| Memory::new(&vec![BLANK; len], at % 2 == 0)))
            .collect();
        // The member three places on gives its input, and that added to this one's.
        let prepare = |at: usize| {
            let mut builder = ScheduleBuilder::new(200, 400);
            let (input, output, theirs) = (builder.input(), builder.output(), builder.scratch(200));
            let peer = (at as u32 + 3) % if two_sided { 3 } else { 6 };
            for half in [0..120, 120..200] {
                builder.send(peer, input.slice(half.clone())).receive(peer, theirs.slice(half));
            }
            builder.end_round().copy(theirs, output.slice(0..200)).reduce(
                input,
                theirs,
                output.slice(200..400),
            );
            let [input, output] = memories[at].each_ref().map(Memory::buffer);
            let sum =
                Some([Combiner::Sum, Combiner::UserSum][at / 3].reduction(at.is_multiple_of(2)));
            let (schedule, executor) = (builder.build().unwrap(), &mut job.members[at].executor);
            // SAFETY: the memories outlive the runs.
            unsafe { executor.prepare_schedule(&mut teams[at], &schedule, input, output, sum) }
                .unwrap()
        };
        let prepared: Vec<_> = (0..6).map(prepare).collect();
        for round in 1..4 {
            let word = |at: usize| (at as u32 % 6 + 1) * round;
            let start = |at: usize| {
                memories[at][0].fill(&[word(at); 50]);
                let member = &mut job.members[at];
                // SAFETY: as above, and the last round is over.
                unsafe { member.executor.restart(&prepared[at], &mut member.pml) }.unwrap()
            };
            let runs: Vec<_> = (0..6).map(start).collect();
            job.settle();
            job.outcomes(&runs).into_iter().for_each(Result::unwrap);
            for (at, [_, output]) in memories.iter().enumerate() {
                assert_eq!(
                    output.words(),
                    [[word(at + 3); 50], [word(at) + word(at + 3); 50]].concat()
                );
            }
        }
    }
}

#[test]
fn bad_schedules_are_refused() {
    let mut job = Job::new(2);
    let mut teams = job.teams(&config(&[], APART));
    let (input, output) = (Memory::new(&[0; 4], false), Memory::new(&[0; 4], false));
    let mut attempt =
        |len, has_sum: bool, write: &dyn Fn(&mut ScheduleBuilder)| -> Result<(), Error> {
            let mut builder = ScheduleBuilder::new(len, 16);
            write(&mut builder);
            let (member, sum) =
                (&mut job.members[0], has_sum.then(|| Combiner::Sum.reduction(false)));
            // SAFETY: the memories outlive the job.
            unsafe {
                let (schedule, executor) = (builder.build()?, &mut member.executor);
                let prepared = executor.prepare_schedule(
                    &mut teams[0],
                    &schedule,
                    input.buffer(),
                    output.buffer(),
                    sum,
                )?;
                executor.restart(&prepared, &mut member.pml).map(drop)
            }
        };
    let mut refuse = |reason: &str, len, has_sum, write: &dyn Fn(&mut ScheduleBuilder)| {
        let error = attempt(len, has_sum, write).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    };
    let mut other = ScheduleBuilder::new(16, 16);
    let (i, o, foreign) = (other.input(), other.output(), other.scratch(16));
    refuse("outside", 16, true, &|it| _ = it.send(1, i.slice(8..17)));
    refuse("outside", 16, true, &|it| _ = it.receive(1, foreign));
    refuse("writes its input", 16, true, &|it| _ = it.receive(1, i));
    refuse("still receiving", 16, true, &|it| {
        _ = it.receive(1, o.slice(0..9)).send(1, o.slice(8..16))
    });
    refuse("still receiving", 16, true, &|it| _ = it.receive(1, o.slice(4..5)).receive(1, o));
    refuse("still sending", 16, true, &|it| _ = it.send(1, o.slice(15..16)).copy(i, o));
    refuse("different lengths", 16, true, &|it| _ = it.reduce(i, i.slice(0..8), o));
    refuse("partly overlaps", 16, true, &|it| _ = it.copy(o.slice(0..8), o.slice(7..15)));
    refuse("not written", 16, true, &|it| {
        let scratch = it.scratch(16);
        it.copy(i.slice(0..7), scratch.slice(0..7))
            .copy(i.slice(0..8), scratch.slice(8..16))
            .send(1, scratch);
    });
    refuse("no rank 2", 16, true, &|it| _ = it.send(2, i));
    refuse("built for", 12, true, &|_| {});
    refuse("needs a reduction", 16, false, &|it| _ = it.reduce(i, o, o));
    refuse("whole elements", 16, true, &|it| {
        _ = it.reduce(i.slice(2..6), o.slice(0..4), o.slice(0..4))
    });
    refuse("scratch memory", 16, true, &|it| _ = [it.scratch(usize::MAX), it.scratch(usize::MAX)]);
}
