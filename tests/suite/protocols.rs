//! Which protocol carries a message, and who waits for whom, on any one transport.

use crate::job::Job;
use crate::report::Report;
use crate::transport::Transport;

/// Long messages between all offsets take the transport's protocol, and RDMA begins aligned.
pub(crate) fn offsets(transport: &'static Transport) {
    // A step that is odd comes to every offset of the receiver.
    let step = if transport.slow { "63" } else { "1" };
    let job = || Job::c("offsets", 2).on(transport);
    let mut reports = vec![job().args(["64", step]).mca("btl_buffer_alignment", "64").report()];
    if transport.name == "sm" {
        reports.push(job().args(["4096", "4099"]).report());
    }
    for report in reports {
        for protocol in ["get", "put", "copy"] {
            // Shared memory copies where that is faster.
            let may_copy = protocol == "copy" && transport.component == "sm";
            let (is_due, ran) = (protocol == transport.protocol, report.bytes(protocol) > 0);
            assert!(ran == is_due || ran && may_copy, "{protocol}: {report:?}");
        }
        assert!(
            transport.protocol == "copy" || report.rails(1)[0].says("unaligned 0"),
            "{report:?}"
        );
    }
}

pub(crate) fn busy_receiver(
    transport: &'static Transport,
    case: &str,
    len: u32,
    count: u32,
) -> Job {
    Job::c("busy_receiver", 2).args([case.into(), len.to_string(), count.to_string()]).on(transport)
}

/// More is sent than rings, credits or a socket's buffers hold.
pub(crate) fn senders_do_not_wait(transport: &'static Transport) {
    let count = if transport.slow { 2000 } else { 30_000 };
    busy_receiver(transport, "in_turns", 1024, count).run().printed("");
}

pub(crate) fn eager_budget(transport: &'static Transport) {
    let count = if transport.slow { 2000 } else { 30_000 };
    let job = busy_receiver(transport, "until_one_waits", 1024, count)
        .mca("pml_ob1_eager_budget", "64k")
        .mca("pml_ob1_unexpected_budget", "64k")
        .run();
    assert!(job.status == Some(0) && job.err.is_empty(), "{job:?}");
    // Each message counts for a little more than its length.
    assert!(job.out.trim().parse::<u32>().unwrap() >= 48, "{job:?}");
}

pub(crate) fn unexpected_budget(transport: &'static Transport) {
    let job = busy_receiver(transport, "overtaken", 1024, 600);
    let report = job.mca("pml_ob1_unexpected_budget", "64k").report();
    assert!(report.bytes("copy") >= 300 * 1024, "the payloads did not stay behind: {report:?}");
}

pub(crate) fn eager_limit(transport: &'static Transport) {
    let limited = |job: Job| job.mca("btl_eager_limit", "160000").report();
    let within = limited(busy_receiver(transport, "in_turns", 160_000, 20));
    assert_eq!(within.bytes("eager"), 20 * 160_000, "{within:?}");
    let past = limited(Job::c("pingpong", 2).args(["160001", "1"]).on(transport));
    assert_eq!(past.bytes("eager"), 0, "{past:?}");
}

/// Messages that do not fit under the limit still arrive, and each rank says once how to lift it.
pub(crate) fn locked_memory(transport: &'static Transport) {
    let job = Job::c("pingpong", 2).args(["4194304", "2"]).on(transport).mca("mpi_report", "1");
    let report = Report::of(&job.run_with_advice());
    assert!(report.bytes("copy") > 0, "{report:?}");
    let is_advice = |note: &String| note.contains("ulimit -l");
    assert!(report.notes.len() == 2 && report.notes.iter().all(is_advice), "{report:?}");
}
