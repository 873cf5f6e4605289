use super::message::{Garbled, Message};
use crate::run::placement::policy::Policy;
use crate::run::spawn::{Executable, HostPlan, LocalRank};

fn samples() -> Vec<Message> {
    let program = Executable {
        command: vec!["p".into(), "".into(), "'$x'\n".into()],
        variables: [("A".into(), "b=c".into())].into(),
        directory: "/a b".into(),
        needs_directory: true,
        has_only_those: true,
        path: "/c:d".into(),
    };
    let plan = HostPlan {
        host: "a".into(),
        first: 2,
        bystanders: 1,
        index: 4,
        input: Some(3),
        programs: vec![program],
        local_ranks: vec![LocalRank {
            rank: 3,
            program: 0,
            cores: Some("1:0-2".parse().unwrap()),
            wrapper: vec!["gdb".into()],
        }],
        policy: Policy::parse(["numa:pe=2", "core", "fill", "0-3"].map(String::from)).unwrap(),
        report_bindings: true,
        terminal: false,
    };
    vec![
        Message::Heartbeat,
        Message::Data { channel: 1, bytes: vec![0, 255] },
        Message::Credit { channel: 2, bytes: 3 },
        Message::Close { channel: 4 },
        Message::Start { plan: plan.into(), heartbeat_seconds: 5 },
        Message::Exited { process: 6, status: 7 },
        Message::Failed { first: 1, status: 8, message: "why".into() },
        Message::Signal { process: 3, signal: 9 },
        Message::Finish,
        Message::Kill { aborted: vec![9, 10], grace_millis: 11 },
        Message::SignalAll { signal: 10 },
        Message::Started { process: 1, pid: 2 },
        Message::Done,
    ]
}

fn encode(message: &Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.append_to(&mut bytes);
    bytes
}

#[test]
fn a_message_is_taken_only_when_it_is_whole() {
    for message in samples() {
        let bytes = encode(&message);
        assert!((0..bytes.len()).all(|cut| Message::take(&mut &bytes[..cut]) == Ok(None)));
        assert_eq!(Message::take(&mut &bytes[..]), Ok(Some(message)));
    }
    assert_eq!(Message::take(&mut &[255; 4][..]), Err(Garbled));
}

#[test]
fn a_damaged_message_is_refused_or_well_formed() {
    let samples: Vec<_> = samples().iter().map(encode).collect();
    let mut random = fastrand::Rng::with_seed(2);
    for round in
        0..200 * std::env::var("IRONRAIL_TEST_SEEDS").map_or(1000, |text| text.parse().unwrap())
    {
        let mut bytes = samples[round % samples.len()].clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = [0, 1, 255, random.u8(..)][random.usize(..4)];
        }
        if let Ok(Some(message)) = Message::take(&mut &bytes[..]) {
            let again = encode(&message);
            assert!(again.len() <= bytes.len());
            assert_eq!(Message::take(&mut &again[..]), Ok(Some(message)));
        }
    }
}
