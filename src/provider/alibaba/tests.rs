use crate::model::recorded::W1;
use crate::provider::Source;
use crate::provider::samples::*;

#[test]
fn the_key_goes_to_the_environment_and_the_cluster_gets_an_id_of_its_own() {
    let text = r#"{"ACCESS_KEY_ID": "id", "ACCESS_KEY_SECRET": "hunter2"}"#;
    let conversion = convert_from("alibabacloud", Source { cluster_uid: Some("uid"), ..source(28, text) });
    assert_eq!(conversion.config.entries(), [["Global", "", "clusterID", "\"uid\""]]);
    assert_eq!(conversion.needs.env["ACCESS_KEY_SECRET"], PASSWORD);
}

#[test]
fn a_provider_id_must_be_set_first() {
    let hazards = sample("alibabacloud").hazards_of(|s| s.edit_node(W1).provider_id = None);
    assert_each_says(&hazards, &["blocker provider-id", "set spec.providerID"]);
}

#[test]
fn nodes_that_the_ccm_would_skip_or_strip_are_named() {
    let with_flag = |flag: &'static str| {
        sample("alibabacloud").hazards_of(|s| s.edit_node(W1).kubelet_args.edit().push(flag.into())).join("\n")
    };
    assert!(with_flag("--node-ip=10.0.0.1,2001:db8::1").contains("blocker node-addresses: the CCM skips"));
    assert!(with_flag("--node-ip=10.0.0.1").contains("warning node-addresses: with --node-ip"));
    let label = ("service.alibabacloud.com/exclude-node".to_string(), String::new());
    let excluded = sample("alibabacloud").hazards_of(|s| s.edit_node(W1).labels.extend([label.clone()]));
    assert_each_says(&excluded, &["blocker provider-id", "taint would stay"]);
}
