use crate::model::{Address, Component, FROM_THE_CLOUD, MigrationSpec};
use crate::provider::CcmSpec;
use crate::provider::samples::*;

#[test]
fn only_from_1_24_does_the_ccm_hide_the_addresses_beside_node_ip() {
    let of = |version: &str| {
        let mut snapshot = sample("aws").snapshot();
        *snapshot.version.edit() = version.into();
        snapshot.add_flags(Component::Kubelet, "--node-ip=192.0.2.1");
        snapshot.system_workloads.insert("aws-node".into());
        let options = MigrationSpec::default();
        let ccm_spec = CcmSpec::new(&super::Aws, &snapshot, &options).unwrap();
        let addresses = ccm_spec.predict(&snapshot.nodes.items()[0]).addresses;
        (addresses.iter().any(|found| found.address == FROM_THE_CLOUD), ccm_spec.provider.hazards(&ccm_spec).is_empty())
    };
    assert_eq!(["v1.23.17", "v1.24.1"].map(of), [(true, false), (false, true)]);
}

#[test]
fn the_file_is_kept_until_the_ccm_reads_it_otherwise() {
    let text = "# ours\n[global]\nzone=eu-west-1b\nDisableStrictZoneCheck\n[ServiceOverride \"a\"]\nService=elasticloadbalancing\nURL=https://vpce\n";
    assert_eq!(convert("aws", 26, text).config.text(), text);
    assert_eq!(convert("aws", 27, text).config.text(), text.replace("DisableStrictZoneCheck\n", ""));
    assert_eq!(convert("aws", 31, text).value("Service").unwrap(), "elasticloadbalancing");
    let sdk2 = convert("aws", 32, text);
    assert!(convert("aws", 31, sdk2.config.text()).config.entries().concat().contains(&"elasticloadbalancing".into()));
    let overrides: Vec<_> = sdk2.config.entries().into_iter().skip(1).map(|[.., value]| value).collect();
    assert_eq!(overrides, ["Elastic Load Balancing", "https://vpce", "Elastic Load Balancing v2", "https://vpce"]);
    assert_eq!(sdk2.needs.region.unwrap(), "eu-west-1");
}

#[test]
fn the_iam_actions_that_are_new_are_named_from_the_ccm_that_needs_them() {
    let fixes = |minor| convert("aws", minor, "").findings.into_iter().map(|finding| finding.fix).collect::<Vec<_>>();
    assert_eq!(fixes(25), [""; 0]);
    assert_each_says(&fixes(26), &["ec2:DescribeAvailabilityZones"]);
}

#[test]
fn the_names_of_services_follow_the_image() {
    let renames = |tag: &str| {
        let mut snapshot = sample("aws").snapshot();
        *snapshot.version.edit() = "v1.31.4".into();
        *snapshot.cloud_config.edit() = "[ServiceOverride \"a\"]\nService=ec2\n".into();
        let options = MigrationSpec { image: Some(format!("mirror/ccm:{tag}")), ..MigrationSpec::default() };
        CcmSpec::new(&super::Aws, &snapshot, &options).unwrap().conversion.value("Service").unwrap() == "EC2"
    };
    let tags = ["v1.28.11", "v1.31.8", "v1.31.9", "v1.34.0", "ours"];
    assert_eq!(tags.map(renames), [false, false, true, true, false]);
}

#[test]
fn the_config_must_list_the_primary_ip_family_first_and_1_21_has_no_such_list() {
    let blockers = |version: &str, [first, second]: [u8; 2]| {
        let mut hazards = sample("aws").hazards_of(|s| {
            *s.version.edit() = version.into();
            s.nodes.edit()[0].addresses.push(Address::new(Address::INTERNAL_IP, "2001:db8::9"));
            *s.cloud_config.edit() = format!("[Global]\nNodeIPFamilies=ipv{first}\nNodeIPFamilies=ipv{second}\n");
        });
        hazards.retain(|found| found.starts_with("blocker node-addresses"));
        hazards
    };
    assert_eq!(blockers("v1.25.3", [4, 6]), [""; 0]);
    assert_each_says(&blockers("v1.25.3", [6, 4]), &["2001:db8::9 would become its primary"]);
    assert_each_says(&blockers("v1.21.3", [4, 6]), &["would lose 2001:db8::9"]);
}
