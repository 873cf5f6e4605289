//! The choice of ports, and parameters that disagree.

use super::*;

#[test]
#[ignore = "needs an RDMA device"]
fn ports_are_paired_by_subnet() {
    // The layout is the guest's.
    if device(0).as_deref() != Some("rxe_a0") {
        return;
    }
    let on = |rank, ports| Node::new(rank, &[("btl", "verbs"), ("btl_verbs_if_include", ports)]);
    let mut nodes = [on(0, "rxe_a0,rxe_a1"), on(1, "rxe_b1"), on(2, "rxe_b0,rxe_b1")];
    let mut rails = |from: usize, to: usize| {
        let address = nodes[to].transports.address();
        let transports = &mut nodes[from].transports;
        let rails = transports.connect(Rank(to as u32), &address).unwrap();
        let labels: Vec<_> =
            rails.iter().map(|&rail| transports.properties(rail).label()).collect();
        (rails, labels.join(", "))
    };
    assert_eq!(rails(0, 1).1, "verbs rxe_a1:1");
    assert_eq!(rails(2, 0).1, "verbs rxe_b0:1, verbs rxe_b1:1");
    for rail in rails(0, 2).0 {
        insist(&mut nodes, |t| t.try_send_bytes(rail, Kind(0), &[], &[]));
    }
    drive(&mut nodes, |nodes| nodes[2].record.frames.len() == 2);
    let error = on(3, "rxe_a0").transports.connect(Rank(1), &nodes[1].transports.address());
    assert!(matches!(error, Err(Error::Unreachable { .. })));

    let chosen = Node::new(0, &[("btl", "verbs"), ("btl_verbs_ipaddr_include", "10.0.1.0/24")]);
    let labels: Vec<_> = chosen.transports.modules().map(|module| module.label()).collect();
    assert_eq!(labels, ["verbs rxe_a1:1", "verbs rxe_b1:1"]);
}

#[test]
#[ignore = "needs an RDMA device"]
fn ports_are_found_unaided_and_wrong_choices_are_explained() {
    let open = |name, value: &str| suite::node::open(0, &[("btl", "verbs"), (name, value)]);
    let ports = |transports: &Transports| -> Vec<_> {
        transports.modules().map(|module| module.device.clone().unwrap()).collect()
    };
    let all = open("btl_verbs_if_exclude", "absent_0").unwrap();
    assert!(all.modules().all(|module| module.bandwidth >= 1000));
    let port = ports(&all).remove(0);
    let others = open("btl_verbs_if_exclude", &port).unwrap();
    assert_eq!(ports(&others), ports(&all)[1..]);
    assert!(
        others.passed_over().any(
            |(name, why)| format!("{name} {why}").contains(&port) && why.contains("if_exclude")
        )
    );
    let tuned = open(&*format!("btl_verbs_latency_{port}").leak(), "77").unwrap();
    assert!(
        tuned
            .modules()
            .all(|module| (module.latency == 77) == (module.device.as_ref() == Some(&port)))
    );

    let device = port.split(':').next().unwrap();
    for (name, value, wanted) in [
        ("btl_verbs_if_include", "absent_0", device),
        ("btl_verbs_if_include", &format!("{device}:99"), "the last port"),
        ("btl_verbs_gid_index", "255", "has no GID 255"),
    ] {
        let error = open(name, value).err().unwrap().to_string();
        assert!(error.contains(name) && error.contains(wanted), "{error}");
    }
}

#[test]
fn a_device_that_is_not_there_is_an_error_on_any_machine() {
    let error = suite::node::open(0, &[("btl_verbs_if_include", "absent_0")]).err().unwrap();
    assert!(matches!(&error, Error::Setup { cause, .. } if cause.contains("absent_0")), "{error}");
}

#[test]
fn parameters_that_disagree_are_refused() {
    let refused: [Parameters; 5] = [
        &[("btl_verbs_if_include", "a"), ("btl_verbs_if_exclude", "b")],
        &[("btl_verbs_receive_queues", "P,128,16,64")],
        &[("btl_verbs_ipaddr_include", "10.0.0.0/33")],
        &[("btl_verbs_cq_size", "100")],
        &[("btl_verbs_mtu", "1500")],
    ];
    for parameters in refused {
        let mut settings = Settings::new();
        for (name, value) in parameters {
            settings.set(name, value);
        }
        let mut registry = Registry::new(settings);
        Config::resolve(&mut registry);
        let error = registry.check().unwrap_err().to_string();
        assert!(error.contains(parameters[0].0), "{error}");
    }
}
