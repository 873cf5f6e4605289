//! The client against a strict server that, like Slurm's, reads each request once.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::{thread, time::Duration};

use proptest::prelude::*;

use super::*;

fn connect(longest_value: usize) -> Result<Pmi1, Error> {
    let (client, mut server) = UnixStream::pair().unwrap();
    client.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    thread::spawn(move || {
        let mut store = HashMap::new();
        let mut buffer = [0; REQUEST_LIMIT];
        while let Ok(length @ 1..) = server.read(&mut buffer) {
            let line = str::from_utf8(&buffer[..length]).unwrap().strip_suffix('\n').unwrap();
            let get = |name| field(line, name).unwrap().to_owned();
            let reply = match get("cmd").as_str() {
                "init" => "cmd=response_to_init rc=0".into(),
                "get_maxes" => format!("cmd=maxes vallen_max={longest_value} keylen_max=64"),
                "get_my_kvsname" => "cmd=my_kvsname kvsname=job".into(),
                "put" => {
                    assert!(get("key").len() < 64 && get("value").len() < longest_value);
                    store.insert(get("key"), get("value"));
                    "cmd=put_result".into()
                }
                "get" => match store.get(&get("key")) {
                    Some(value) => format!("cmd=get_result value={value}"),
                    None => "cmd=get_result rc=-1 value=unknown".into(),
                },
                _ => return,
            };
            writeln!(server, "{reply}").unwrap();
        }
    });
    Pmi1::greet(client, Rank(1), 2, false)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]
    #[test]
    fn any_value_comes_back(
        key in "[a-z =\n%]{0,12}",
        value in prop_oneof![Just(vec![]), prop::collection::vec(any::<u8>(), 0..2000)],
        limit in prop_oneof![Just(64usize), Just(1024), Just(1 << 20)],
    ) {
        let client = connect(limit).unwrap();
        client.put(&key, &value).unwrap();
        assert_eq!(client.get(Rank(1), &key).unwrap(), value);
        assert!(matches!(client.get(Rank(0), &key), Err(Error::Missing { .. })));
    }
}

#[test]
fn failures_are_errors() {
    assert!(matches!(connect(2), Err(Error::Protocol { .. })));
    let client = connect(1024).unwrap();
    assert!(matches!(client.put(&"k".repeat(64), b""), Err(Error::KeyTooLong(_))));
    // This server hangs up at a barrier.
    assert!(matches!(client.fence(), Err(Error::Connection(_))));
}
