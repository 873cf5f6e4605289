//! The choice of ports, and parameters that disagree.

use super::*;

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
