//! `ironrail bench`: the shape of its table, never the figures.

use crate::harness::{Finished, IRONRAIL, finish, ironrail, run};

fn assert_table(job: &Finished, title: &str, sizes: &[f64]) {
    assert_eq!((job.status, job.err.as_str()), (Some(0), ""));
    let parts: Vec<&str> = job.out.split("\n\n").collect();
    assert_eq!(parts[0], title);
    let (heading, rows) = parts[1].split_once('\n').unwrap();
    assert!(["latency", "bandwidth", "messages/s"].iter().all(|name| heading.contains(name)));
    assert_eq!(rows.lines().count(), sizes.len(), "{rows}");
    for (row, &expected) in rows.lines().zip(sizes) {
        let figures: Vec<f64> =
            row.split_whitespace().take(4).map(|word| word.parse().unwrap()).collect();
        let [size, latency, bandwidth, rate] = figures[..] else { panic!("{row}") };
        assert_eq!((size, row.len()), (expected, heading.len()));
        assert!(latency > 0.0 && rate > 0.0, "{row}");
        assert!((bandwidth - size * rate / 1e6).abs() < 0.001 + size * 1e-7, "{row}");
    }
}

#[test]
fn it_starts_its_own_ranks() {
    let sizes: Vec<f64> = (0..=22).map(|power| f64::from(1 << power)).collect();
    assert_table(&finish(&mut ironrail("bench")), "Ranks 0 and 1 of 2, over sm", &sizes);
}

#[test]
fn under_a_launcher_it_takes_the_first_rank_and_the_last() {
    let job = finish(run("-n 3").args([IRONRAIL, "bench", "--max-size", "5"]));
    assert_table(&job, "Ranks 0 and 2 of 3, over sm", &[1.0, 2.0, 4.0, 5.0]);

    let alone = finish(run("-n 1").args([IRONRAIL, "bench"]));
    assert!(alone.status == Some(1) && alone.err.contains("needs two ranks"), "{alone:?}");
}

#[test]
fn parameters_reach_the_ranks() {
    finish(&mut ironrail("bench --mca btl slef")).failed(1, &["`slef`"]);
    // It might be a component of the program's own, so rank 0 is the one to refuse it.
    let unknown = finish(run("-n 8").args([IRONRAIL, "bench", "--mca", "btl", "nope"]));
    assert_eq!(
        (unknown.status, unknown.err.matches("`nope`").count()),
        (Some(1), 1),
        "{unknown:?}"
    );
    finish(&mut ironrail("bench --tune no-such.conf")).failed(1, &["no-such.conf"]);
    let apart = finish(&mut ironrail("bench --mca btl self"));
    assert_eq!((apart.status, apart.out.as_str()), (Some(1), ""));
    assert_eq!(apart.err.matches("cannot reach rank").count(), 1, "{apart:?}");
}

#[test]
fn the_one_sided_mode_has_a_row_for_each_kind_of_target() {
    let job = finish(&mut ironrail("bench --one-sided"));
    assert_eq!((job.status, job.err.as_str()), (Some(0), ""));
    let rows: Vec<_> = job.out.split("\n\n").nth(1).unwrap().lines().skip(1).collect();
    assert!(rows.len() == 5 && rows[4].trim_start().starts_with("100000 "), "{rows:?}");
    let is_time = |word: &str| word.parse::<f64>().unwrap() > 0.0;
    assert!(rows.iter().all(|row| row.split_whitespace().rev().take(2).all(is_time)), "{rows:?}");
}

#[test]
fn file_patterns_get_a_row_each_and_leave_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let job = finish(ironrail("bench --max-size 10000 --format csv --io").arg(folder.path()));
    let rows: Vec<Vec<_>> = job.out.lines().skip(1).map(|row| row.split(',').collect()).collect();
    let patterns = rows.iter().map(|row| row[0]);
    assert!(patterns.eq(["plain", "blocks", "subarray", "records", "shared"]), "{job:?}");
    assert!(rows.iter().all(|row| row.len() == 5 && row[1].parse::<u32>().unwrap() > 18_000));
    assert_eq!((job.status, folder.path().read_dir().unwrap().count()), (Some(0), 0));
}

#[test]
fn collectives_and_overlap_come_as_csv_and_json() {
    let job = finish(run("-n 3").args([
        IRONRAIL,
        "bench",
        "--collectives",
        "--max-size=20",
        "--format=csv",
    ]));
    let lines: Vec<Vec<_>> = job.out.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        lines[0],
        ["bytes", "barrier_us", "bcast_us", "allreduce_us", "alltoall_us"],
        "{job:?}"
    );
    assert_eq!((job.status, lines.len(), lines[2][0]), (Some(0), 3, "16"));
    assert!(lines[1..].concat().iter().all(|cell| cell.parse::<f64>().unwrap() > 0.0));

    let job = finish(&mut ironrail("bench --overlap --max-size 16 --format json --progress"));
    assert_eq!(job.err, "ironrail: measured 1 of 2\nironrail: measured 2 of 2\n");
    let report: serde_json::Value = serde_json::from_str(&job.out).unwrap();
    assert!(
        report["rows"][1]["bytes"] == 16 && report["rows"][1]["exposed_us"].as_f64() > Some(0.0),
        "{report}"
    );
}

#[test]
fn the_plot_marks_where_the_protocol_changes() {
    let folder = tempfile::TempDir::new().unwrap();
    let options =
        "bench --max-size 1k --mca btl_eager_limit 100 --mca btl_flags send --format csv --svg";
    let job = finish(ironrail(options).arg("my plot.svg").current_dir(&folder));
    let protocols: Vec<_> =
        job.out.lines().skip(1).filter_map(|line| line.rsplit(',').next()).collect();
    assert_eq!(protocols, [["eager"; 7].as_slice(), &["rendezvous"; 4]].concat(), "{job:?}");
    let plot = std::fs::read_to_string(folder.path().join("my plot.svg")).unwrap();
    assert!(plot.contains("<polyline") && plot.matches("rendezvous").count() == 1, "{plot}");

    let refused = finish(ironrail(options).arg("no/such.svg").current_dir(&folder));
    assert!(
        refused.out.is_empty() && refused.err.contains("cannot write no/such.svg"),
        "{refused:?}"
    );
}
