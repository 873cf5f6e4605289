//! Messages of unknown length, and serde's values.

use std::collections::BTreeMap;

use ironrail::{ANY, ErrorClass, Mpi, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Job {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    #[serde(flatten)]
    rest: BTreeMap<String, Setting>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Setting {
    Number(f64),
    Words(Vec<String>),
}

fn job() -> Job {
    let rest = [
        ("rate".into(), Setting::Number(0.1)),
        ("tags".into(), Setting::Words(vec!["é".into(); 50_000])),
    ];
    Job { name: "heat".into(), seed: None, rest: rest.into() }
}

#[ironrail::test(ranks = 3)]
fn values_are_sent_and_broadcast(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    if world.rank() == 0 {
        assert!(world.recv_value::<Job>(ANY, 0)?.0 == job());
        let error = world.recv_value::<Job>(ANY, 1).unwrap_err();
        assert!(error.to_string().starts_with("rank 2 sent no api::values::Job"), "{error}");
    } else if world.rank() == 2 {
        world.send_value(&job(), 0, 0).and(world.send_value("words", 0, 1))?;
    }
    let mut value = if world.rank() == 1 { job() } else { Job::default() };
    world.broadcast_value(&mut value, 1)?;
    assert!(value == job());
    Ok(())
}

#[ironrail::test]
fn a_root_that_cannot_serialize_fails_every_rank(mpi: &Mpi) {
    #[derive(Serialize, Deserialize)]
    enum Secret {
        #[serde(skip_serializing)]
        Kept,
    }
    assert_eq!(
        mpi.world().broadcast_value(&mut Secret::Kept, 0).unwrap_err().class(),
        ErrorClass::Type
    );
}

#[ironrail::test(ranks = 1)]
fn a_vector_takes_only_whole_values(mpi: &Mpi) -> Result<()> {
    mpi.world().send(&[0u8; 6], 0, 0)?;
    let error = mpi.world().recv_vec::<u32>(0, 0).unwrap_err();
    assert_eq!(error.to_string(), "the 6 bytes from rank 0 are not a whole number of u32");
    assert_eq!(mpi.counters()["pml_eager_bytes"], 6);
    Ok(())
}

#[ironrail::test(ranks = [1, 4])]
fn values_are_gathered_and_scattered(mpi: &Mpi) -> Result<()> {
    let world = mpi.world();
    let (rank, root) = (world.rank(), world.size() - 1);
    let all = Vec::from_iter((0..=root).map(|rank| "ab".repeat(rank as usize * 100_000)));
    let own = &all[rank as usize];
    assert_eq!(world.allgather_value(own)?, all);
    let gathered = world.gather_value(own, root)?;
    assert_eq!(gathered.as_ref(), (rank == root).then_some(&all));
    assert_eq!(&world.scatter_value(&gathered.unwrap_or_default(), root)?, own);
    Ok(())
}

#[ironrail::test(ranks = 3)]
fn a_bad_value_leaves_no_rank_waiting(mpi: &Mpi) -> Result<()> {
    use std::os::unix::ffi::OsStrExt;
    let world = mpi.world();
    // Serde refuses a path that is not UTF-8.
    let name: &[u8] = if world.rank() == 1 { b"\xff" } else { b"name" };
    let path = std::path::PathBuf::from(std::ffi::OsStr::from_bytes(name));
    assert_eq!(world.gather_value(&path, 0).is_err(), world.rank() < 2);
    assert!(world.allgather_value(&path).is_err());
    assert!(world.scatter_value(&[1, 2], 0).is_err());
    world.barrier()
}
