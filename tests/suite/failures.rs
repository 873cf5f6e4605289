//! Bad input, and jobs that end badly.

use crate::command::{Finished, limited, script};
use crate::installation;
use crate::job::Job;
use crate::requirement::Requirement;
use crate::transport::{Transport, named};
use crate::trial::{Trial, trial};

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        trial("failures::mistakes_return_their_class", || Job::c("mistakes", 2).run().printed("")),
        trial("failures::mistakes_are_fatal_by_default", mistakes_are_fatal_by_default),
        trial("failures::leniency", || Job::c("leniency", 2).run().printed("")),
        trial("failures::many_objects", || Job::c("many_objects", 2).passes_on(named("sm"))),
        trial("failures::captured_value_calls_mpi", || {
            Job::rust("captured_value_calls_mpi", 2).run().printed("")
        }),
        trial("failures::first_buffered_sends_leave", || {
            Job::c("first_contact", 2).mca("mpi_background_progress", "0").run().printed("")
        }),
        trial("failures::unknown_component", unknown_component),
        trial("failures::unreachable_peer", unreachable_peer),
        trial("failures::abort_without_a_launcher", abort_without_a_launcher),
        trial("failures::panicking_rank", panicking_rank),
        trial("failures::rank_that_returns_an_error", rank_that_returns_an_error),
        trial("failures::nothing_is_left_in_dev_shm", nothing_is_left_in_dev_shm)
            .requires(Requirement::OwnMounts),
        trial("failures::full_backing_directory", full_backing_directory)
            .requires(Requirement::OwnMounts),
    ]
}

/// However one rank ends, the ranks that wait for it end too, and the job says why.
pub(crate) fn endings(transport: &'static Transport) {
    let end = |way| {
        let mut job = Job::c("endings", 2).args([way]).on(transport).run();
        // The other rank may notice before the launcher ends it.
        job.drop_lines_with("rank 0 lost its link to rank 1");
        job
    };
    let aborted = end("abort");
    aborted.failed(2, &["rank 1", "42"]);
    assert_eq!((aborted.status, aborted.out.as_str()), (Some(42), "last words\n"));
    end("mistake").failed(2, &["rank 1", "MPI_Send", "no rank 2"]);
    end("leave").failed(1, &["rank 1", "inalize"]);
    let killed = end("kill");
    assert!(killed.status == Some(128 + 9) && killed.err.contains("rank 1"), "{killed:?}");
}

fn alone(program: &str) -> std::process::Command {
    limited(installation::get().programs.join(program))
}

fn mistakes_are_fatal_by_default() {
    for number in 0.. {
        let finished = Finished::of(alone("mistakes").arg(number.to_string()));
        let Some((function, _)) = finished.out.split_once('(') else {
            assert!(number > 0);
            return finished.printed("");
        };
        finished.failed(1, &[function]);
    }
}

fn unknown_component() {
    // A program may bring components of its own, so rank 0 says this, and then the launcher its status.
    Job::c("environment", 4).mca("btl", "self,warp").run().failed(2, &["`warp`", "sm"]);
    Finished::of(alone("environment").env("IRONRAIL_MCA_btl", "self,warp"))
        .failed(1, &["`warp`", "sm"]);
}

fn unreachable_peer() {
    // Each rank may find out for itself before the launcher ends it.
    Job::c("environment", 2).mca("btl", "self").run().failed(3, &["cannot reach rank", "btl"]);
}

fn abort_without_a_launcher() {
    assert_eq!(Finished::of(alone("endings").arg("abort")).status, Some(42));
}

fn panicking_rank() {
    let job = Job::rust("panic", 3).run();
    assert!(job.status == Some(101) && job.err.contains("rank 1 gives up"), "{job:?}");
    let job = Job::rust("panic_in_captured_value", 2).run();
    assert!(job.status == Some(134) && job.err.contains("the value objects"), "{job:?}");
}

fn rank_that_returns_an_error() {
    let job = Job::rust("early_error", 3).run();
    assert!(job.status == Some(101) && job.err.contains("there is no rank 99"), "{job:?}");
}

const OWN_MOUNTS: &[&str] = &["unshare", "--map-root-user", "--mount", "bash"];

fn nothing_is_left_in_dev_shm() {
    let text = r#"mount -t tmpfs none /dev/shm
        for folder in "" /dev/shm; do
            export IRONRAIL_MCA_btl_sm_backing_directory=$folder
            mpiexec -n 3 "$programs/environment"
            mpiexec -n 3 "$programs/endings" kill 2>/dev/null || echo $?
        done
        ls -A /dev/shm; echo $(df --output=used /dev/shm)"#;
    script(OWN_MOUNTS, text).printed("3\n137\n3\n137\nUsed 0\n");
}

fn full_backing_directory() {
    let with_room = |kib: u32| {
        let text = format!(
            r#"mkdir small; mount -t tmpfs -o size={kib}k none small
            SUITE_SLOW=1 mpiexec -n 2 --mca btl self,sm --mca btl_sm_backing_directory small "$programs/flood""#
        );
        script(OWN_MOUNTS, &text)
    };
    // The first size that is enough to start leaves no room for the rings that are made later.
    for kib in (4..1 << 16).step_by(128) {
        let job = with_room(kib);
        if job.status == Some(0) && kib > 4 {
            return job.printed("");
        }
        job.failed(3, &["No space left", "btl_sm_backing_directory"]);
    }
    panic!("no size was enough");
}
