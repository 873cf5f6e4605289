//! `ironrail info`.

use std::{fs, io};

use tempfile::TempDir;

use crate::harness::{finish, ironrail};

fn listing(options: &str) -> String {
    let info = finish(&mut ironrail(&format!("info {options}")));
    assert_eq!((info.status, info.err.as_str()), (Some(0), ""));
    info.out
}

/// The line that starts with these words, and the next.
fn entry<'a>(listing: &'a str, start: &str) -> Option<(&'a str, &'a str)> {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut lines = listing.lines().map(str::trim);
    lines.find(|line| words(line).starts_with(start)).zip(lines.next())
}

#[test]
fn components_say_whether_they_open() {
    let usual = listing("");
    for component in ["rte pmi1 ", "btl self ", "pml ob1 ", "coll nbc "] {
        assert!(entry(&usual, component).is_some(), "{usual}");
    }
    assert_eq!(entry(&usual, "btl sm ").unwrap().1, "available as sm");
    let without = listing("--mca btl ^sm");
    assert_eq!(
        entry(&without, "btl sm ").unwrap().1,
        "not available: left out by the btl parameter"
    );
}

#[test]
fn levels_and_components_choose_the_parameters() {
    let names = ["btl =", "btl_sm_eager_limit =", "btl_self_eager_limit =", "pml_ob1_priority ="];
    for (options, expected) in [
        ("", [true, false, false, false]),
        ("--mca pml_ob1_priority 3", [true, false, false, true]),
        ("--level 4", [true, true, true, false]),
        ("--all", [true; 4]),
        ("--param btl sm", [true, true, false, false]),
        ("--param btl all", [true, true, true, false]),
        ("--param btl all --level 2", [true, false, false, false]),
    ] {
        let text = listing(options);
        assert_eq!(names.map(|name| entry(&text, name).is_some()), expected, "{options}");
    }
}

#[test]
fn a_value_names_its_source() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("site.conf"), "\nmpi_spin_time = 7\nmpi_sleep_after = 7").unwrap();
    let mut command = ironrail("info --tune site.conf --mca mpi_sleep_after 8");
    let text = finish(command.env("IRONRAIL_MCA_pml_ob1_priority", "9").current_dir(&folder)).out;
    for (start, source, help) in [
        ("mpi_spin_time = 7 (int, level 5", "site.conf:2", "spins"),
        ("mpi_sleep_after = 8 (int, level 5", "command line", "sleeps"),
        ("pml_ob1_priority = 9 (int, level 8", "environment", "priority"),
        ("mca_base_strict = false (bool, level 2", "default", "misspelt"),
    ] {
        let (line, next) = entry(&text, start).expect(&text);
        assert!(line.contains(source) && next.contains(help), "{line}\n{next}");
    }
}

#[test]
fn bad_input_is_one_line() {
    for (options, parts) in [
        ("--param nope all", ["`nope`", "btl"]),
        ("--param btl ob1", ["`ob1`", "sm"]),
        ("--mca btl nope", ["`nope`", "sm"]),
        ("--mca mpi_spin_time soon", ["soon", "mpi_spin_time"]),
        ("--tune no-such.conf", ["no-such.conf", "No such file"]),
    ] {
        finish(&mut ironrail(&format!("info {options}"))).failed(1, &parts);
    }
}

#[test]
fn a_reader_may_leave_early() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let info = ironrail("info --all").stdout(writer).output().unwrap();
    assert!(info.status.success() && info.stderr.is_empty(), "{info:?}");
}

#[test]
fn the_parsable_form_is_open_mpis() {
    let all = listing("--parsable --param btl sm --mca btl_vader_eager_limit 4k");
    let fields: Vec<_> = all
        .lines()
        .filter_map(|line| line.strip_prefix("mca:btl:sm:param:btl_sm_eager_limit:"))
        .filter(|field| !field.starts_with("help:"))
        .collect();
    let expected = [
        "value:4096",
        "source:command line",
        "status:writeable",
        "level:4",
        "deprecated:no",
        "type:size_t",
        "synonym:name:btl_vader_eager_limit",
    ];
    assert_eq!(fields, expected);
    assert!(all.contains(":btl_sm_single_copy_mechanism:enumerator:value:1:none\n"));

    let flags = listing("--parsable --type bool");
    let types: Vec<_> = flags.lines().filter(|line| line.contains(":type:")).collect();
    assert!(!types.is_empty() && types.iter().all(|line| line.ends_with(":bool")), "{flags}");
}

#[test]
fn json_has_each_value_with_its_source() {
    let all: serde_json::Value =
        serde_json::from_str(&listing("--json --all --mca btl_tcp_if_include a\"b")).unwrap();
    let found = all["parameters"]
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["name"] == "btl_tcp_if_include")
        .unwrap();
    assert!(
        found["value"] == "a\"b" && found["source"] == "command line" && found["line"].is_null()
    );
    assert_eq!(listing("--version"), format!("Ironrail {}\n", all["version"].as_str().unwrap()));
    assert!(listing("--config").contains(all["config"]["built_for"].as_str().unwrap()));
}

#[test]
fn devices_and_checks_come_with_fixes() {
    let usual = listing("--devices");
    assert!(
        entry(&usual, "lo loopback,").is_some() && usual.contains("cross-memory attach: "),
        "{usual}"
    );
    let cramped = listing("--devices --mca btl_sm_backing_directory /no/such/folder");
    assert!(entry(&cramped, "note shared memory:").unwrap().1.starts_with("fix: "), "{cramped}");
}

#[test]
fn the_explanation_follows_the_settings() {
    let here = |options: &str| {
        listing(&format!("--explain {options}")).split("\n\n").nth(2).unwrap().to_owned()
    };
    let usual = here("--mca btl_eager_limit 20000");
    for part in [
        "rail sm:",
        "12289 to 20000 bytes: eager",
        "20001 bytes and more: get",
        "not verbs: sm reaches every rank",
        "not tcp lo: sm reaches every rank",
    ] {
        assert!(usual.contains(part), "{part}: {usual}");
    }
    assert!(!here("--mca btl_verbs_exclusivity_mlx5_0 70000").contains("not verbs: sm reaches"));
    assert!(here("--mca btl_sm_single_copy_mechanism none").contains("and more: copy"));
    let tcp = here("--mca btl self,tcp --mca btl_tcp_flags send,put");
    assert!(
        tcp.contains("rail tcp lo:")
            && tcp.contains("and more: put")
            && tcp.contains("not sm: left out"),
        "{tcp}"
    );
    assert!(here("--mca btl self").contains("would fail"));
    let ranked = listing("--explain --mca coll_nbc_priority 60 --mca osc ^sm");
    assert!(
        ranked.contains("self (75), nbc (60), sm (50)")
            && ranked.contains("rdma (50), not sm (left out"),
        "{ranked}"
    );
}

#[test]
fn options_combine_as_in_scripts_for_ompi_info() {
    let version = format!("ompi:version:full:{}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(listing("--version --parsable"), version);
    let config = listing("--parsable --config");
    assert!(config.contains("\nconfig:user_file:") && !config.contains("\nmca:"), "{config}");
    assert_eq!(listing("--param btl openib --parsable"), listing("--param btl verbs --parsable"));
    finish(&mut ironrail("info --json --devices")).failed(2, &["--json", "--devices"]);
}
