//! `docs/parameters.md`, and parameter files in the forms that people write.

use std::fmt::Write;
use std::{env, fs};

use ironrail_mca::{Registry, Settings};
use tempfile::TempDir;

use crate::harness::{Finished, IRONRAIL, finish, ironrail, run};

const OPENING: &str = "# Parameters

Made from the declarations by `IRONRAIL_UPDATE=1 cargo test -p ironrail-tools`; do not edit.
[Setting parameters](settings.md) says how to set them. Levels 1 to 3 are for users, 4 to 6 for
tuners and 7 to 9 for developers. A name marked \\* also exists as `NAME_DEVICE` and `NAME_DEVICE:PORT`.
[Transports](transports.md#terms) explains words such as rail, frame and eager.
";

#[test]
fn the_page_of_parameters_is_current() {
    let mut registry = Registry::new(Settings::new());
    ironrail_core::Config::resolve(&mut registry);
    let mut parameters: Vec<_> = registry.parameters().collect();
    parameters.sort_by_key(|parameter| (&parameter.framework, &parameter.component));
    let mut page = String::from(OPENING);
    for group in parameters.chunk_by(|one, other| {
        (&one.framework, &one.component) == (&other.framework, &other.component)
    }) {
        let title = format!("{} {}", group[0].framework, group[0].component);
        write!(
            page,
            "\n## {}\n\n| name | default | level | effect |\n|---|---|---|---|\n",
            title.trim()
        )
        .unwrap();
        for parameter in group {
            assert!(!parameter.help.is_empty(), "{} has no help", parameter.name);
            let choices = Some(parameter.choices.join(", ")).filter(|list| !list.is_empty());
            let help = parameter.help.replace('|', "\\|")
                + &choices.map_or(String::new(), |list| format!(". One of: {list}"));
            let mark = if parameter.per_device { "\\*" } else { "" };
            writeln!(
                page,
                "| `{}`{mark} | {} | {} | {help} |",
                parameter.name, parameter.default, parameter.level
            )
            .unwrap();
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/parameters.md");
    if env::var_os("IRONRAIL_UPDATE").is_some() {
        fs::write(path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "run IRONRAIL_UPDATE=1 cargo test -p ironrail-tools"
    );
}

/// The parsable listing, and a short job, with a file of this text.
fn with_file(text: &str) -> (Finished, Finished) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("site.conf");
    fs::write(&file, text).unwrap();
    let listing = finish(ironrail("info --all --parsable --tune").arg(&file));
    (listing, finish(run("-n 2 --tune").arg(&file).args([IRONRAIL, "bench", "--max-size", "1"])))
}

#[test]
fn a_file_from_another_system_reads_like_a_clean_one() {
    let text = "\u{feff}// ours\r\nbtl = \"self, vader\"\r\nbtl_vader_eager_limit\t=\t32K  # was 4k\r\n/* no */ mpi_leave_pinned = FALSE\r\n";
    let (listing, job) = with_file(text);
    for fact in
        ["btl_sm_eager_limit:value:32768\n", "site.conf:3)\n", "mpi_leave_pinned:value:false\n"]
    {
        assert!(listing.out.contains(fact), "{fact}: {listing:?}");
    }
    assert!(job.status == Some(0) && job.err.is_empty() && job.out.contains("over sm"), "{job:?}");
}

#[test]
fn names_of_another_mpi_are_no_mistakes() {
    let (_, job) = with_file(
        "mtl = ^psm2\npml = ^ucx\nosc = ^ucx,pt2pt\ncoll = ^hcoll\nopal_cuda_verbose = 0\nbtl = ^ofi\n",
    );
    assert!(
        job.status == Some(0) && job.err.lines().count() == 1 && !job.err.contains("did you mean"),
        "{job:?}"
    );
}

#[test]
fn all_mistakes_are_given_once_with_their_lines() {
    let (_, job) = with_file(
        "\nbtl_sm_eager_limt = 1k\nbtl_tcp_eager_limit = lots\nbtl = self,^tcp\nbtl_verbs_receive_queues = P,128,4,64\n",
    );
    job.failed_in(
        4,
        1,
        &[
            "site.conf:2: ",
            "did you mean btl_sm_eager_limit?",
            "site.conf:3: ",
            "site.conf:4: ",
            "site.conf:5: ",
        ],
    );
}

#[test]
fn settings_of_a_component_that_is_left_out_say_so() {
    let (_, job) = with_file(
        "coll = ^sm\ncoll_sm_max_bytes = 1k\nosc_rdma_priority = -1\nosc_rdma_zero_copy_min = 1\n",
    );
    assert!(job.status == Some(0) && job.err.lines().count() == 2, "{job:?}");
    assert!(
        job.err.contains("coll sm is not in use")
            && job.err.contains("no effect: osc_rdma_zero_copy_min\n"),
        "{job:?}"
    );
}

#[test]
fn settings_for_a_device_are_listed_and_say_when_it_is_not_in_use() {
    let (listing, job) = with_file(
        "btl = self,tcp\nbtl_tcp_latency_lo = 0x10\nbtl_tcp_latency_l0 = 7\nbtl_openib_latency_mlx4_0:1 = 2\n",
    );
    for fact in [
        ":btl_tcp_latency_lo:value:16\n",
        "site.conf:2)\n",
        ":\"btl_verbs_latency_mlx4_0:1\":value:2\n",
    ] {
        assert!(listing.out.contains(fact), "{fact}: {listing:?}");
    }
    assert!(job.status == Some(0) && job.err.lines().count() == 2, "{job:?}");
    for note in [
        "only lo at rank 0, so these have no effect there: btl_tcp_latency_l0\n",
        "no effect: btl_verbs_latency_mlx4_0:1\n",
    ] {
        assert!(job.err.contains(note), "{note}: {job:?}");
    }
}

#[test]
fn a_misspelt_exclusion_gives_a_warning() {
    let (_, job) = with_file("btl = ^uct,tpc\ncoll = ^ml\npml = ^v\n");
    job.failed(0, &["site.conf:1: there is no btl component tpc to leave out; did you mean tcp?"]);
}

#[test]
fn files_may_be_joined_by_commas() {
    let folder = TempDir::new().unwrap();
    for (name, value) in [("a", 1), ("b", 2), ("b,a", 3)] {
        fs::write(folder.path().join(name), format!("mpi_spin_time = {value}")).unwrap();
    }
    for (option, value) in [("a,b", 2), ("b,a", 3)] {
        let info = finish(ironrail("info --tune").arg(option).current_dir(folder.path()));
        assert!(info.out.contains(&format!("mpi_spin_time = {value} ")), "{info:?}");
    }
}

/// `IRONRAIL_TEST_SEEDS` sets how many files are tried.
#[test]
fn any_file_is_read_or_refused() {
    let mut registry = Registry::new(Settings::new());
    ironrail_core::Config::resolve(&mut registry);
    let names: Vec<_> = registry.parameters().map(|parameter| parameter.name.as_str()).collect();
    let pieces = "0|1|-1|7|64k|16g|0x|0xffffffffffffffff|^|,|:|P|S|sm|auto|~/|10.0.0.0/8|/|/*|*/|#|\"|'| |\r|\n|=|--mca |-x |\0|\u{feff}|é";
    let (pieces, folder): (Vec<_>, _) = (pieces.split('|').collect(), TempDir::new().unwrap());
    let (file, mut variables) = (folder.path().join("any.conf"), Default::default());
    ironrail_mca::launch::hand_over(&mut variables, &[], std::slice::from_ref(&file));
    let is_accepted = |&seed: &u64| {
        let (mut random, mut text) = (fastrand::Rng::with_seed(seed), String::new());
        for _ in 0..random.usize(1..4) {
            text += &format!("\n{} = ", names[random.usize(..names.len())]);
            text.extend((0..1 << random.u8(..4)).map(|_| pieces[random.usize(..pieces.len())]));
        }
        fs::write(&file, text).unwrap();
        let mut registry = Registry::new(ironrail_mca::launch::settings(&variables).unwrap());
        ironrail_core::Config::resolve(&mut registry);
        registry
            .check()
            .inspect_err(|error| assert!(error.to_string().contains("any.conf:"), "{error}"))
            .is_ok()
    };
    let seeds = env::var("IRONRAIL_TEST_SEEDS").map_or(1000, |text| text.parse().unwrap());
    assert!((1..seeds as usize).contains(&(0..seeds).filter(is_accepted).count()));
}
