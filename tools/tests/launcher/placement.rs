//! Which CPUs ranks get, on made-up machines.

use std::fs;

use crate::harness::{Finished, finish, run};
use crate::hosts::far;
use crate::machines::two_packages;

const WHOLE: &str = "0-31";
/// Package 0 keeps the cores 1, 2 and 3, the first with one thread, and package 1 keeps core 12.
const HOLES: &str = "1-3,12,18-19,28";

fn mapped(cpuset: &str, options: &str) -> Finished {
    let machine = two_packages(cpuset);
    fs::write(
        machine.path().join("ranks"),
        "rank 0=localhost slot=1:0,2\nrank 1=localhost slot=3\n",
    )
    .unwrap();
    finish(
        run(&format!("--do-not-launch {options} true"))
            .env("IRONRAIL_TOPOLOGY", machine.path())
            .current_dir(&machine),
    )
}

/// Each rank's CPUs, or `-`.
fn cpus(cpuset: &str, options: &str) -> String {
    let job = mapped(cpuset, options);
    assert_eq!((job.status, &*job.err), (Some(0), ""), "{options}");
    let places =
        job.out.lines().skip(1).map(|line| line.split_once("CPUs ").map_or("-", |parts| parts.1));
    places.collect::<Vec<_>>().join(" ")
}

#[test]
fn ranks_get_what_the_options_say() {
    for (options, places) in [
        ("-n 2", "0-7,16-23 8-15,24-31"),
        ("-n 3 --bind-to core", "0,16 1,17 2,18"),
        ("-n 3 -bind-to-core -bysocket", "0,16 8,24 1,17"),
        ("-n 3 --map-by package --bind-to core --rank-by fill", "0,16 1,17 8,24"),
        ("-n 4 --map-by ppr:2:package --bind-to core --rank-by socket", "0,16 8,24 1,17 9,25"),
        ("-n 3 --map-by numa", "0-1,16-17 2-3,18-19 4-5,20-21"),
        ("-n 2 --map-by core", "0,16 1,17"),
        ("-n 3 --map-by package", "0-7,16-23 8-15,24-31 0-7,16-23"),
        ("-n 2 --map-by ppr:2:package", "0-7,16-23 0-7,16-23"),
        ("-n 2 --map-by pe-list=2,3", "2-3,18-19 2-3,18-19"),
        ("-n 2 --map-by pe-list=2,3 --bind-to core", "2,18 3,19"),
        ("-n 2 --map-by l3cache --bind-to package", "0-7,16-23 0-7,16-23"),
        ("-n 3 --map-by core --bind-to numa", "0-1,16-17 0-1,16-17 2-3,18-19"),
        ("-n 2 --bind-to socket", "0-7,16-23 8-15,24-31"),
        ("-n 2 --bind-to l2cache", "0,16 1,17"),
        ("-n 3 --bind-to hwthread", "0 1 2"),
        ("-n 3 --map-by hwthread --bind-to hwthread", "0 16 1"),
        ("-n 2 --use-hwthread-cpus --map-by slot:PE=3", "0-1,16 2,17-18"),
        ("--map-by ppr:2:socket:PE=2", "0-1,16-17 2-3,18-19 8-9,24-25 10-11,26-27"),
        ("-npersocket 1", "0-7,16-23 8-15,24-31"),
        ("-n 2 --cpus-per-proc 3", "0-2,16-18 3-5,19-21"),
        ("-n 2 -bind-to core:2", "0-1,16-17 2-3,18-19"),
        ("-n 3 -bind-to user:5+7,1", "5,7 1 5,7"),
        ("--cpu-set 2,9 --bind-to core", "2,18 9,25"),
        ("-n 3 --cpu-list 2,9", "2,9,18,25 2,9,18,25 2,9,18,25"),
        ("-n 2 --map-by pe-list=4,6:ordered", "4,20 6,22"),
        ("-n 3 --cpu-set 0-1 --bind-to core:overload-allowed", "0,16 1,17 0,16"),
        ("-n 2 --map-by pe-list=9,2:ordered", "9,25 2,18"),
        ("-n 3 --map-by hwthread", "0 16 1"),
        ("-n 3 --map-by slot:PE=3", "0-2,16-18 3-5,19-21 8-10,24-26"),
        ("-n 2 --map-by slot:PE=2 --bind-to hwthread", "0,16 1,17"),
        ("--map-by slot:PE=2 -N 2", "0-1,16-17 2-3,18-19"),
        ("-np 0 --cpu-set 0 --use-hwthread-cpus -bind-to socket:1", "0"),
        ("-N 2 -n 1 true : -N 2 -n 1", "0-7,16-23 8-15,24-31"),
        ("-n 2 --bind-to none", "- -"),
        ("--rankfile ranks", "8,10,24,26 3,19"),
        ("--map-by rankfile:FILE=ranks", "8,10,24,26 3,19"),
        (
            "-n 2 --mca rmaps_base_mapping_policy socket --prtemca hwloc_default_binding_policy core",
            "0,16 8,24",
        ),
        ("-n 2 --mca rmaps_base_mapping_policy socket --map-by core --bind-to core", "0,16 1,17"),
    ] {
        assert_eq!(cpus(WHOLE, options), places, "{options}");
    }
    let ranks = |options| cpus(WHOLE, options).split(' ').count();
    assert_eq!(
        [ranks(""), ranks("--use-hwthread-cpus"), ranks("--map-by ppr:1:numa"), ranks("-N 3")],
        [16, 32, 8, 3]
    );
    assert_eq!(ranks("-n 20 --use-hwthread-cpus --bind-to core"), 20);
    assert_eq!(ranks("--map-by slot:PE=2 --bind-to hwthread"), 16);
    for options in ["-n 17", "-n 17 --map-by core"] {
        assert!(cpus(WHOLE, options).split(' ').all(|place| place == "-"));
    }
}

#[test]
fn ranks_stay_inside_a_cpuset_with_holes() {
    for (options, places) in [
        ("", "1 2,18 3,19 12,28"),
        ("-n 4 --map-by package --bind-to core", "1 12,28 2,18 3,19"),
        ("--map-by ppr:1:numa", "1 2-3,18-19 12,28"),
        ("-n 2 --map-by slot:PE=2", "1-2,18 3,12,19,28"),
        ("-n 7 --bind-to hwthread", "1 2 3 12 18 19 28"),
        ("-n 1 --cpu-set 3", "12,28"),
    ] {
        assert_eq!(cpus(HOLES, options), places, "{options}");
    }
}

#[test]
fn a_request_that_cannot_be_met_is_an_error() {
    for (cpuset, options, part) in [
        (WHOLE, "-n 17 --bind-to core", "16 cores"),
        (WHOLE, "-n 6 --map-by slot:PE=3", "overlap"),
        (WHOLE, "-n 33 --bind-to hwthread", "32 hardware threads"),
        (WHOLE, "--map-by ppr:1:numa:PE=3", "overlap"),
        (HOLES, "--map-by ppr:2:package --bind-to core", "overlap"),
        (HOLES, "-n 1 --cpu-set 4", "core 4"),
        (HOLES, "-n 1 --bind-to user:0", "CPU 0"),
    ] {
        mapped(cpuset, options).failed(1, &[part]);
    }
    mapped(WHOLE, "-npernode 2 -npersocket 1").failed(2, &["only one"]);
    let job = mapped(WHOLE, "--rankfile ranks --bind-to core");
    assert!(
        job.out.ends_with("CPUs 3,19\n") && job.err.contains("--bind-to applies only"),
        "{job:?}"
    );
    mapped(WHOLE, "-n 5 --map-by ppr:2:package").failed(2, &["4 of 5"]);
    mapped(WHOLE, "-n 17 --nooversubscribe").failed(2, &["16 of 17"]);
}

#[test]
fn the_map_is_drawn() {
    let job = mapped(HOLES, "-n 2 --map-by package --bind-to core");
    assert!(
        job.out
            .ends_with("  rank 0    [B/../..][..] CPUs 1\n  rank 1    [./../..][BB] CPUs 12,28\n"),
        "{job:?}"
    );
}

#[test]
fn ranks_are_numbered_across_hosts_as_asked() {
    let machine = two_packages(WHOLE);
    for (options, places) in [
        ("-H a:2,b:2 --rank-by node", "0a 1b 2a 3b"),
        ("-H a:2,b:2 --map-by node --rank-by slot", "0a 1a 2b 3b"),
        ("-H a:8,b:8 -n 6 --map-by package:span", "0a 1a 2b 3b 4a 5a"),
        ("-H a:4,b:4 --map-by package --rank-by span", "0a 1a 2b 3b 4a 5a 6b 7b"),
        ("-H a:2,b:1 --map-by slot:PE=2", "0a 1a 2b"),
        ("-H a:16,b:16 --map-by slot:PE=8", "0a 1a 2b 3b"),
        ("-H a:16,b:16 -N 2 --map-by socket:PE=2", "0a 1a 2b 3b"),
        ("-H a,b --map-by ppr:1:package", "0a 1a 2b 3b"),
        ("-hosts a,b -ppn 2 -n 6", "0a 1a 2b 3b 4a 5a"),
        ("-H localhost,a -nolocal", "0a"),
        ("-H a,b --pernode", "0a 1b"),
        ("-H a:*,b:auto --map-by slot:PE=8", "0a 1a 2b 3b"),
    ] {
        let job = finish(
            far(options, "echo $PMI_RANK$WHERE")
                .env("IRONRAIL_TOPOLOGY", machine.path())
                .env("MACHINE", machine.path()),
        );
        assert_eq!(job.lines().join(" "), places, "{options}");
    }
}
