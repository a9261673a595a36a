use super::*;
use crate::model::{Change, Port};
use crate::provider::samples::*;

fn balancer() -> LoadBalancer {
    LoadBalancer {
        uid: "01234567-89ab-cdef-0123-456789abcdef".into(),
        ports: vec![Port { port: 443, protocol: "TCP".into(), app_protocol: None }],
        source_ranges: vec!["192.0.2.0/24".into()],
        ..sample("cloudstack").snapshot().load_balancers.items()[0].clone()
    }
}

#[test]
fn an_endpoint_that_others_can_listen_to_is_reported() {
    let text = "[Global]\napi-url = http://cloud\napi-key = a\nsecret-key = hunter2==\nssl-no-verify = true\n";
    let conversion = convert("cloudstack", 15, text);
    assert_eq!(conversion.config.text(), text);
    assert_eq!(conversion.faults(), [2, 5, 3].map(|line| format!("warning config-credentials c:{line}")));
}

#[test]
fn the_address_is_pinned_once_and_the_firewall_reset_is_foreseen() {
    let takeover = balancers::take_over(&balancer());
    assert_eq!(takeover.changes, [Change::PinAddress { service: balancer().service, address: "192.0.2.1".into() }]);
    assert_eq!(takeover.effects[0].after, "only 192.0.2.0/24");
    let pinned = LoadBalancer { pinned_address: Some("192.0.2.1".into()), ..balancer() };
    assert_eq!(balancers::take_over(&pinned).changes, []);
}

#[test]
fn the_clash_names_each_rule_that_is_to_be_renamed() {
    let (clash, base) = (&balancers::hazards(&balancer())[0], "a0123456789abcdef0123456789abcde");
    assert!(clash.severity == Severity::Blocker && clash.fix.contains(&format!("{base}-443 to {base}-tcp-443")));
}

#[test]
fn an_api_server_that_prefers_host_names_would_reach_the_hypervisor() {
    let with = |kinds: &str| {
        let flag = format!("--kubelet-preferred-address-types={kinds}");
        sample("cloudstack").hazards_of(|s| {
            for pod in s.pods.edit().control_plane.iter_mut().filter(|pod| pod.component == Component::ApiServer) {
                pod.args.retain(|arg| !arg.contains("preferred-address"));
                pod.args.extend((!kinds.is_empty()).then(|| flag.clone()));
            }
        })
    };
    assert_each_says(&[with(""), with("Hostname,InternalIP")].concat(), &["blocker node-addresses", "hypervisor"]);
    assert_eq!((with("").len(), with("InternalIP,Hostname").len()), (3, 0));
}

#[test]
fn a_zone_in_the_config_leaves_the_labels_to_the_cloud() {
    let zone = |more: &str| {
        let (mut snapshot, options) = (sample("cloudstack").snapshot(), Default::default());
        snapshot.cloud_config.edit().push_str(more);
        let ccm_spec = CcmSpec::new(&CloudStack, &snapshot, &options).unwrap();
        ccm_spec.predict(&snapshot.nodes.items()[0]).labels[ZONE_LABELS[1]] == crate::model::FROM_THE_CLOUD
    };
    assert_eq!([zone(""), zone("zone = a\n")], [false, true]);
}
