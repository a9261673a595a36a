use crate::model::recorded::W1;
use crate::model::{Address, Component, Minor, Node, ZONE_LABELS, same_addresses};
use crate::provider::samples::*;

#[test]
fn the_config_is_kept_whole() {
    let text = "[global]\nnode-tags = a\nnode-tags = b\n; multizone = true\nlocal-zone = europe-west1-b\n";
    let conversion = convert("gce", 30, text);
    assert_eq!((conversion.config.text(), conversion.needs.region.as_deref()), (text, Some("europe-west1")));
}

#[test]
fn nodes_in_two_zones_need_multizone() {
    let hazards = |more: &'static str| {
        sample("gce").hazards_of(|s| {
            s.edit_node(W1).labels.extend(ZONE_LABELS.map(|key| (key.into(), "elsewhere".into())));
            s.cloud_config.edit().push_str(more);
        })
    };
    assert_each_says(&hazards(""), &["blocker config-scope", "multizone=true"]);
    assert_eq!(hazards("multizone\n"), [""; 0]);
}

#[test]
fn the_limit_of_its_allocator_is_named_where_that_takes_over() {
    let hazards =
        sample("gce").hazards_of(|s| s.add_flags(Component::ControllerManager, "--cidr-allocator-type=CloudAllocator"));
    assert_each_says(&hazards, &["warning routes", "several network cards"]);
}

#[test]
fn a_node_may_gain_an_ipv6_address_and_must_keep_its_first() {
    let addresses = |ips: &[&str]| ips.iter().map(|ip| Address::new(Address::INTERNAL_IP, ip)).collect::<Vec<_>>();
    let planned = sample("gce").provider().predict(&Node { addresses: addresses(&["10.0.0.2"]), ..Node::default() });
    let seen = [&["10.0.0.2"][..], &["10.0.0.2", "2001:db8::2"], &["2001:db8::2", "10.0.0.2"], &["10.0.0.3"]];
    assert_eq!(seen.map(|ips| same_addresses(&planned.addresses, &addresses(ips))), [true, true, false, false]);
}

#[test]
fn the_command_follows_the_image() {
    let has_command =
        |(tag, minor)| sample("gce").provider().command(&format!("a:5000/ccm{tag}"), Minor(minor)).is_some();
    let with = [(":v27.1.6", 28), (":v32.2.5@sha256:0", 32), ("", 27), (":v1", 26)];
    let without = [(":v28.2.1", 27), (":32.2.4", 27), ("", 28)];
    assert_eq!((with.map(has_command), without.map(has_command)), ([true; 4], [false; 3]));
}
