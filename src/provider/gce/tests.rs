use crate::model::recorded::W1;
use crate::model::{Component, ZONE_LABELS};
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
