//! Jobs whose rails are cut: TCP between two namespaces, and verbs in the Soft-RoCE guest.

use crate::adapters;
use crate::command::Finished;
use crate::hosts::{self, on_two_hosts};
use crate::report::Report;
use crate::requirement::Requirement;
use crate::trial::{Trial, trial};

pub(crate) fn trials() -> Vec<Trial> {
    let on_tcp: [(&str, fn()); 4] = [
        ("random_cuts", || random_cuts(TCP)),
        ("a_rail_leaves_and_returns", || a_rail_leaves_and_returns(TCP)),
        ("a_rail_never_connects", || a_rail_never_connects(TCP)),
        ("no_path_is_left", no_path_is_left),
    ];
    let on_verbs: [(&str, fn()); 6] = [
        ("random_cuts", || random_cuts(VERBS)),
        ("a_rail_leaves_and_returns", || a_rail_leaves_and_returns(VERBS)),
        ("a_rail_never_connects", || a_rail_never_connects(VERBS)),
        ("tcp_takes_over", tcp_takes_over),
        ("the_only_port_goes_down_for_a_while", the_only_port_goes_down_for_a_while),
        ("two_connections_serve_eight_ranks", two_connections_serve_eight_ranks),
    ];
    let on_tcp = on_tcp
        .map(|(name, body)| hosts::trial(format!("failover::tcp::{name}"), body).mostly_waits());
    let on_verbs = on_verbs.map(|(name, body)| {
        trial(format!("failover::verbs::{name}"), body).needs_device().requires(Requirement::Guest)
    });
    on_tcp.into_iter().chain(on_verbs).collect()
}

/// Runs a script that has `job RANKS OPTIONS PROGRAM...`, with even ranks at one end of two rails and odd ones at the
/// other; `cut RAIL` and `mend RAIL`; and `carried RAIL`, which prints the bytes that have left one end.
type Network = fn(&str) -> Finished;

const TCP: Network = |text| {
    on_two_hosts(&format!(
        r#"job() {{ mpiexec -n $1 --mca btl self,tcp $2 on rank "$programs/$3" "${{@:4}}"; }}
        cut() {{ for end in 0 1; do on $end ip neighbour replace 10.0.$1.$((2 - end)) dev rail$1 lladdr 02:00:00:00:00:99; done; }}
        mend() {{ for end in 0 1; do on $end ip neighbour delete 10.0.$1.$((2 - end)) dev rail$1; done; }}
        carried() {{ on 0 awk "/rail$1/ {{ print \$10 }}" /proc/net/dev; }}
        {text}"#
    ))
};

const VERBS: Network = |text| {
    adapters::run(&format!(
        r#"job() {{
            mpiexec -n $1 --mca btl self,verbs $2 bash -c 'end=$(tr 01 ab <<<$((PMI_RANK % 2)))
                IRONRAIL_MCA_btl_verbs_if_include=${{rails//x/rxe_$end}} exec "$@"' - "$programs/$3" "${{@:4}}"
        }}
        cut() {{ printf 'qdisc add dev %s root netem loss 100%%\n' a$1 b$1 | tc -batch -; }}
        mend() {{ printf 'qdisc del dev %s root\n' a$1 b$1 | tc -force -batch -; }}
        carried() {{ cat /sys/class/net/a$1/statistics/tx_bytes; }}
        export rails=x0,x1 SUITE_SLOW=1
        undo="mend 0 2>/dev/null; mend 1 2>/dev/null"
        {text}"#
    ))
};

/// Waits until a rail carries messages, and not only signs of life.
const AWAIT_TRAFFIC: &str = r#"await_traffic() { local from=$(carried $1); until (($(carried $1) > from + 300000)); do sleep 0.05; done; }"#;

/// The job has ended well, and so many of its lines say that a rail was lost. It has said nothing else.
#[track_caller]
fn survived(job: &Finished, lines: std::ops::RangeInclusive<usize>) {
    let is_expected = job.err.lines().all(|line| line.contains("has lost its rail"));
    assert!(
        job.status == Some(0) && is_expected && lines.contains(&job.err.lines().count()),
        "{job:?}"
    );
}

/// Some cuts are too short to be noticed, and others end during the failover or after it.
fn random_cuts(network: Network) {
    match std::env::var_os("IRONRAIL_TEST_BRIEF") {
        Some(_) => cut_at_random(network, 1, 4),
        None => (1..=5).for_each(|seed| cut_at_random(network, seed, 10)),
    }
}

fn cut_at_random(network: Network, seed: u32, cuts: u32) {
    let job = network(&format!(
        r#"{AWAIT_TRAFFIC}
        job 8 "--mca btl_failover_delay 250 --mca btl_verbs_max_connections 2" random_mix {seed}000 10 1 100000 until_over &
        await_traffic 0; RANDOM={seed}
        for ((round = 0; round < {cuts}; round++)); do
            rail=$((RANDOM % 2)); cut $rail; sleep $((round == 0 ? 4 : RANDOM % 3)).$((RANDOM % 10)); mend $rail; sleep 0.$((RANDOM % 10))
        done
        touch over; wait $!"#
    ));
    let err =
        job.err.lines().filter(|line| !line.contains("no effect")).collect::<Vec<_>>().join("\n");
    survived(&Finished { err, ..job }, 1..=4);
}

/// Traffic goes on over the second rail, and comes back to the first, which then carries all of it.
fn a_rail_leaves_and_returns(network: Network) {
    let job = network(&format!(
        r#"{AWAIT_TRAFFIC}
        job 2 "" shuttle &
        await_traffic 0; cut 0; until [ -e moved ] && sleep 0.5 && rm moved && sleep 0.5 && [ -e moved ]; do sleep 0.05; done
        await_traffic 1; mend 0; await_traffic 0
        touch over; wait $!"#
    ));
    survived(&job, 1..=1);
}

fn a_rail_never_connects(network: Network) {
    let job = network(
        r#"cut 0; job 2 "--mca mpi_report 1" shuttle 2>err &
        until grep -qs 'has lost its rail' err; do sleep 0.05; done
        touch over; wait $!; grep -c 'has lost its rail' err; grep -v 'has lost its rail' err >&2"#,
    );
    assert_eq!(job.out, "1\n", "{job:?}");
    let report = Report::of(&Finished { out: String::new(), ..job });
    let [dead, alive] = report.rails(1)[..] else { panic!("{report:?}") };
    assert!(
        dead.bytes("get") == 0 && dead.messages("eager") == 0 && alive.bytes("get") > 0,
        "{report:?}"
    );
}

fn no_path_is_left() {
    let options = "--mca btl_tcp_link_timeout 1 --mca btl_failover_timeout 2";
    let text = format!(
        r#"job 2 "{options}" shuttle & until [ -e moved ]; do sleep 0.05; done; cut 0; cut 1; wait $!"#
    );
    TCP(&text).failed(3, &["lost its link", "no other path works"]);
}

/// Between two ranks of the guest, TCP is loopback.
fn tcp_takes_over() {
    let job = VERBS(&format!(
        r#"{AWAIT_TRAFFIC}
        rails=x0 job 2 "--mca btl self,verbs,tcp" shuttle &
        await_traffic 0; cut 0; until [ -e moved ] && sleep 0.5 && rm moved && sleep 0.5 && [ -e moved ]; do sleep 0.05; done
        mend 0; await_traffic 0
        touch over; wait $!"#
    ));
    survived(&job, 1..=1);
}

/// The port loses its address meanwhile, and Soft-RoCE ends its queue pairs.
fn the_only_port_goes_down_for_a_while() {
    let mut job = VERBS(
        r#"veth c0 d0; ip address add 10.6.0.1/24 dev c0; ip address add 10.6.0.2/24 dev d0
        for end in "c0 1 d0 2" "d0 2 c0 1"; do set -- $end; sysctl -qw net.ipv4.conf.$1.accept_local=1; done
        ports c0 d0
        first=${verbs}_if_include=rxe_c0 second=${verbs}_if_include=rxe_d0
        pair "" shuttle &
        until [ -e moved ]; do sleep 0.05; done
        ip link set c0 down; sleep 2; rm moved; ip link set c0 up
        until [ -e moved ]; do sleep 0.05; done
        touch over; wait $!"#,
    );
    job.drop_lines_with("is up again");
    survived(&job, 0..=1);
}

/// The pass-through library refuses a rank more queue pairs than it is told to keep, or than the device has for it.
fn two_connections_serve_eight_ranks() {
    VERBS(
        r#"export LD_PRELOAD=$programs/pass_through.so rails=x0 ADAPTER_STRICT=1
        ADAPTER_MOST_PAIRS=3 job 8 "--mca btl_verbs_max_connections 2" random_mix 3 30 1 50000
        ADAPTER_MOST_PAIRS=3 ADAPTER_MAX_QP=16 job 5 "" flood
        ADAPTER_MOST_PAIRS=3 ADAPTER_STRICT= job 5 "" flood"#,
    )
    .printed("");
}
