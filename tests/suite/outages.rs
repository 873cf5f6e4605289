//! Jobs that must live through a network outage or a stopped rank, and end or get an error when a link is cut.

use crate::hosts::{self, on_two_hosts};
use crate::job::Job;
use crate::transport;
use crate::trial::{Trial, trial};

pub(crate) fn trials() -> Vec<Trial> {
    [
        hosts::trial("outages::short_outage", short_outage),
        hosts::trial("outages::idle_link_is_cut", idle_link_is_cut),
        trial("outages::lost_link_is_an_error", lost_link_is_an_error),
        trial("outages::stopped_ranks_on_tcp", stopped_ranks_on_tcp),
        hosts::trial("outages::stopped_ranks_in_containers", stopped_ranks_in_containers),
    ]
    .map(Trial::mostly_waits)
    .into()
}

/// Three jobs meet one outage: idle, sending, and not yet connected. The first two lose packets
/// without a word, and the third has no route. The retransmission after the one at 3 s is due at 6 s.
fn short_outage() {
    on_two_hosts(
        r#"job() {
            mpiexec -n 2 --mca btl_tcp_if_include $2 --mca btl_tcp_link_timeout 5 \
                --mca btl_tcp_connect_timeout 1 on rank "$programs/delayed" $3 \
                "touch $1; until [ -e $4 ]; do sleep 0.02; done" || touch failed
        }
        job idle rail0 1 over & job busy rail0 1 begun & job new rail1 0 begun &
        until [ -e idle -a -e busy -a -e new -o -e failed ]; do sleep 0.02; done
        on 0 ip neighbour replace 10.0.0.2 dev rail0 lladdr 02:00:00:00:00:99
        on 0 ip link set rail1 down
        touch begun
        sleep 3.6
        on 0 ip neighbour delete 10.0.0.2 dev rail0
        on 0 ip link set rail1 up
        sleep 1.5
        touch over
        wait
        test ! -e failed"#,
    )
    .printed("");
}

/// It is cut both ways, or the end that gives up first would reset the other's connection.
fn idle_link_is_cut() {
    on_two_hosts(
        r#"mpiexec -n 2 --mca btl_tcp_if_include rail0 --mca btl_tcp_link_timeout 1 \
            on rank "$programs/delayed" 1 \
            'while ss -Htni | grep -q unacked; do sleep 0.02; done
            on 0 ip neighbour replace 10.0.0.2 dev rail0 lladdr 02:00:00:00:00:99
            on 1 ip neighbour replace 10.0.0.1 dev rail0 lladdr 02:00:00:00:00:99; sleep 100'"#,
    )
    .failed(3, &["lost its link", "on tcp rail0", "btl_tcp_link_timeout"]);
}

fn lost_link_is_an_error() {
    let run = |job: Job| job.on(transport::named("tcp")).run();
    run(Job::c("lost_link", 2)).printed("");
    run(Job::rust("lost_link", 2)).printed("");
    let with_a_bystander = run(Job::c("lost_link", 3));
    assert_eq!(with_a_bystander.status, Some(42), "{with_a_bystander:?}");
    run(Job::c("lost_link", 2).args(["fatal"])).failed(3, &["MPI_Recv", "lost its link", "on tcp"]);
}

fn stopped_ranks_on_tcp() {
    let job = Job::c("stopped", 6).args(["4000"]).on(transport::named("tcp"));
    let mut job = job.mca("btl_tcp_connect_timeout", "1").mca("btl_tcp_link_timeout", "1").run();
    assert!(job.err.contains("rank 0 still waits for rank 1"), "{job:?}");
    job.drop_lines_with("still waits for rank");
    job.printed("");
}

/// A stopped rank cannot hand out its descriptors.
fn stopped_ranks_in_containers() {
    let job = Job::c("stopped", 6).args(["300"]).inside(&["unshare", "--map-root-user"]);
    job.on(transport::named("sm")).run().printed("");
}
