use crate::model::recorded::W1;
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
