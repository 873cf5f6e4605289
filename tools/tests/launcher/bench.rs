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
        let figures: Vec<f64> = row.split_whitespace().map(|word| word.parse().unwrap()).collect();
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
    finish(&mut ironrail("bench --mca btl nope")).failed(2, &["`nope`", "rank 0"]);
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
    assert!(rows.len() == 5 && rows[4].contains("every 100ms"), "{rows:?}");
    let is_time = |word: &str| word.parse::<f64>().unwrap() > 0.0;
    assert!(rows.iter().all(|row| row.split_whitespace().rev().take(2).all(is_time)), "{rows:?}");
}
