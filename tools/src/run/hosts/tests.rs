use super::host::Host;
use super::hostfile::{self, parse_list};
use super::{file, rankfile};

fn slots(text: &str) -> Vec<(String, u32, Option<u32>)> {
    let entries = hostfile::merge(hostfile::parse(text).unwrap());
    entries.iter().map(|entry| (entry.host.to_string(), entry.slots(), entry.max_slots)).collect()
}

#[test]
fn hostfiles_are_read_as_people_save_them() {
    let text = "\u{feff}# rack 1\r\na slots = 2\tmax-slots=4 # fast\r\n\r\nme@b\rc:3\nme@b // again\n\
                2001:db8::2\n[2001:db8::3]:2\nd max_slots=5";
    let expected = [
        ("a", 2, Some(4)),
        ("me@b", 2, None),
        ("c", 3, None),
        ("2001:db8::2", 1, None),
        ("2001:db8::3", 2, None),
        ("d", 5, Some(5)),
    ];
    assert_eq!(slots(text), expected.map(|(host, slots, most)| (host.to_owned(), slots, most)));
}

#[test]
fn every_mistake_has_its_line() {
    let lines = |errors: file::LineErrors| errors.iter().map(|m| m.0).collect::<Vec<_>>();
    let text = "-oOption\na\nb;c\na slots=-1\na slot=2\na slots=3 max_slots=2\n-l@a\na:2 slots=2";
    assert_eq!(lines(hostfile::parse(text).unwrap_err()), [1, 3, 4, 5, 6, 7, 8]);
    let text = "rank 0=a slot=0\nrank 0=a\nrank x=a\nrank 1=+n0\nrank 2=a slot=2-1\na\nrank 3 = b";
    assert_eq!(lines(rankfile::parse(text, &[]).unwrap_err()), [2, 3, 4, 5, 6]);
    assert_eq!(hostfile::parse(&"?\n".repeat(5000)).unwrap_err().len(), 101);
}

#[test]
fn damaged_files_give_safe_hosts_or_mistakes() {
    let samples =
        ["me@a slots=2 max_slots=4\n[2001:db8::3]:2 # c", "rank 0=a slot=1:0-2,4\nrank 1=+n0"];
    let noise: Vec<char> = "-@:=+,;*$'\"[]#/ \t\r\n09an\u{feff}é".chars().collect();
    let listed = parse_list("z").unwrap();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for round in
        0..40 * std::env::var("IRONRAIL_TEST_SEEDS").map_or(1000, |text| text.parse().unwrap())
    {
        let mut text: Vec<char> = samples[round % 2].chars().collect();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..text.len());
            let new = noise[random.usize(..noise.len())];
            text.splice(at..at + random.usize(..2), [new].repeat(random.usize(..3)));
        }
        let text = String::from_iter(text);
        let hosts: Result<Vec<Host>, _> = match round % 2 {
            0 => hostfile::parse(&text).map(|all| all.into_iter().map(|e| e.host).collect()),
            _ => rankfile::parse(&text, &listed).map(|all| all.into_iter().map(|r| r.1).collect()),
        };
        for word in hosts.iter().flatten().map(Host::to_string) {
            let safe = |c: char| c.is_ascii_alphanumeric() || "._-:@".contains(c);
            assert!(!word.starts_with('-') && word.chars().all(safe), "{text:?}");
            accepted += 1;
        }
    }
    assert!(accepted > 1000);
}
