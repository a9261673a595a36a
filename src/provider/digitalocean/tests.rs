use crate::model::recorded::W1;
use crate::model::{Address, Controller, Minor};
use crate::provider::samples::*;

#[test]
fn a_provider_id_must_be_set_first_for_the_ccm_that_cannot_find_a_name() {
    let hazards = |minor: u16| {
        sample("digitalocean").hazards_of(|s| {
            *s.version.edit() = format!("v1.{minor}.0");
            s.edit_node(W1).provider_id = None;
        })
    };
    assert_each_says(&hazards(32), &["blocker provider-id"]);
    assert_eq!([hazards(31), hazards(33)].concat(), [""; 0]);
}

#[test]
fn a_balancer_of_another_controller_blocks_an_adoption() {
    let hazards = sample("digitalocean").hazards_of(|s| s.load_balancers.edit()[0].ingress = vec!["192.0.2.1".into()]);
    assert_each_says(&hazards, &["blocker load-balancer", "some other controller"]);
}

#[test]
fn from_1_28_its_controllers_have_only_their_new_names() {
    let name = |minor| sample("digitalocean").provider().profile(Minor(minor)).name_of(Controller::CloudNode);
    assert_eq!([name(27), name(28)], ["cloud-node", "cloud-node-controller"]);
}

#[test]
fn a_public_primary_address_would_change() {
    let hazards = |ip| {
        sample("digitalocean").hazards_of(|s| s.edit_node(W1).addresses = vec![Address::new(Address::INTERNAL_IP, ip)])
    };
    assert_each_says(&hazards("203.0.113.7"), &["blocker node-addresses", "--node-ip"]);
    assert_eq!(hazards("10.114.0.2"), [""; 0]);
}

#[test]
fn a_kubelet_with_no_provider_is_not_asked_for_an_annotation_that_it_would_delete() {
    let hazards = sample("digitalocean").hazards_of(|s| {
        let node = s.edit_node(W1);
        node.annotations.clear();
        node.kubelet_args.edit().push("--node-ip=10.114.0.2".into());
    });
    assert_each_says(&hazards, &["warning node-addresses", "primary private address"]);
}

#[test]
fn from_1_33_the_plan_names_the_new_default_type() {
    let (provider, snapshot) = (sample("digitalocean").provider(), sample("digitalocean").snapshot());
    let effects =
        |minor| format!("{:?}", provider.take_over(&snapshot.load_balancers.items()[0], Minor(minor)).effects);
    assert_eq!([32, 33].map(|minor| effects(minor).contains("REGIONAL_NETWORK")), [false, true]);
}
