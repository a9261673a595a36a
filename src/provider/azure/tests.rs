use super::*;
use crate::model::recorded::CP1;
use crate::model::{Change, Component, Kind, MigrationSpec, Port, StepName};
use crate::provider::Fate;
use crate::provider::samples::*;

const IDENTITY: &str = "useManagedIdentityExtension: yes\nsubscriptionId: s\nresourceGroup: g\nlocation: West Europe\n";

#[test]
fn the_old_sku_and_vm_type_are_written_out() {
    let conversion = convert("azure", 28, IDENTITY);
    let written =
        ["loadBalancerSku", "vmType", "useManagedIdentityExtension"].map(|key| conversion.value(key).unwrap());
    assert_eq!(written, ["\"basic\"", "\"standard\"", "true"]);
    assert_eq!(conversion.faults(), ["warning config-changed-default c"]);
    assert_eq!(conversion.needs.region.unwrap(), "westeurope");
}

#[test]
fn a_config_that_says_it_all_keeps_its_text() {
    let text = format!("# ours\n{}LoadBalancerSKU: Standard\nvmType: vmss\n", IDENTITY.replace("yes", "true"));
    let conversion = convert("azure", 28, &text);
    assert_eq!((conversion.config.text(), conversion.faults()), (&*text, vec![]));
}

#[test]
fn the_secret_is_laid_over_the_file_as_its_type_says() {
    let secret = [("cloud-config", r#"{"resourceGroup": "other", "vmType": "vmss"}"#)];
    let of_type = |kind: &str| {
        let text = format!("{IDENTITY}cloudConfigType: {kind}\n");
        let conversion = convert_from("azure", with_secret(&secret, source(25, &text)));
        (conversion.value("resourceGroup").unwrap(), conversion.value("location").is_some())
    };
    let expected = [("\"other\"", true), ("\"g\"", true), ("\"other\"", false)].map(|(group, has)| (group.into(), has));
    assert_eq!(["merge", "file", "secret"].map(of_type), expected);
    let only_secret = convert("azure", 25, &format!("{IDENTITY}cloudConfigType: secret\n"));
    assert_eq!(only_secret.faults()[0], "blocker config-credentials c");
}

#[test]
fn keys_that_later_ccms_do_not_read_are_renamed_or_refused() {
    let text = format!(
        "{IDENTITY}loadBalancerSku: standard\nenableMultipleStandardLoadBalancers: true\navailabilitySetNodesCacheTTLInSeconds: 5\n"
    );
    assert_eq!(convert("azure", 27, &text).faults(), [""; 0]);
    let later = convert("azure", 29, &text);
    assert_eq!(later.faults(), ["blocker load-balancer c"]);
    assert!(matches!(later.fate("availabilitySetNodesCacheTTLInSeconds"), Fate::Renamed(_)));
    assert_eq!(later.value("nonVmssUniformNodesCacheTTLInSeconds").unwrap(), "5");
}

#[test]
fn a_port_is_probed_as_before() {
    let pins = |minor: u16, app_protocol: Option<&str>, edit: fn(&mut LoadBalancer)| -> Vec<String> {
        let mut balancer = sample("azure").snapshot().load_balancers.items()[0].clone();
        balancer.ports = vec![Port { port: 80, protocol: "TCP".into(), app_protocol: app_protocol.map(String::from) }];
        edit(&mut balancer);
        let pin = |change: Change| match change {
            Change::Annotate { key, value, .. } => {
                format!("{}={}", key.replace(probes::PORT_PREFIX, ""), value.unwrap())
            }
            other => panic!("{other}"),
        };
        Azure.take_over(&balancer, Minor(minor)).changes.into_iter().map(pin).collect()
    };
    assert_eq!(pins(24, Some("http"), |_| {}), ["80_health-probe_protocol=tcp"]);
    let probed_by_http: fn(&mut LoadBalancer) = |balancer| {
        balancer
            .annotations
            .insert("service.beta.kubernetes.io/azure-load-balancer-health-probe-protocol".into(), "http".into());
    };
    assert_eq!(pins(24, None, probed_by_http), ["80_health-probe_request-path=/healthz"]);
    assert_eq!(
        pins(23, None, probed_by_http),
        ["service.beta.kubernetes.io/azure-load-balancer-health-probe-request-path=/healthz"]
    );
    let untouched = [
        pins(23, Some("http"), |_| {}),
        pins(24, None, |_| {}),
        pins(24, Some("http"), |one| one.local_traffic = true),
    ];
    assert_eq!(untouched.concat(), [""; 0]);
}

#[test]
fn the_gates_let_a_waived_loss_of_an_ip_family_through_and_no_other() {
    let passes = |version: &str| {
        let (mut snapshot, options) = (sample("azure").snapshot(), MigrationSpec::default());
        *snapshot.version.edit() = version.into();
        let without = snapshot.edit_node(CP1).addresses.clone();
        snapshot.edit_node(CP1).addresses.push(Address::new(Address::INTERNAL_IP, "2001:db8::1"));
        let planned = CcmSpec::new(&Azure, &snapshot, &options).unwrap().predict(snapshot.node(CP1).unwrap());
        crate::model::same_addresses(&planned.addresses, &without)
    };
    assert_eq!(["v1.26.9", "v1.27.3"].map(passes), [true, false]);
}

#[test]
fn a_node_manager_would_hide_bad_credentials() {
    let hazards = sample("azure").hazards_of(|s| _ = s.node_managers.insert(Kind::DaemonSet.in_system("theirs")));
    assert_each_says(&hazards[..1], &["blocker unsupported", "no credentials"]);
    assert_each_says(&hazards[1..], &["blocker node-deletion"]);
}

#[test]
fn from_1_27_the_node_manager_starts_with_the_ccm_and_waits_for_no_route() {
    let mut snapshot = sample("azure").snapshot();
    *snapshot.version.edit() = "v1.27.0".into();
    snapshot.add_flags(Component::ControllerManager, "--configure-cloud-routes");
    let options = Default::default();
    let ccm_spec = CcmSpec::new(&Azure, &snapshot, &options).unwrap();
    assert!(ccm_spec.images(StepName::StartCcm).unwrap()[1].ends_with("azure-cloud-node-manager:v1.27.21"));
    let of_manager = |step| {
        let manifests =
            ccm_spec.manifests(step).unwrap().into_iter().filter(|one| one.object.name.contains("node-manager"));
        let texts: Vec<_> = manifests.map(|one| one.content.to_string()).collect();
        (texts.len(), texts.concat().contains("--wait-routes"))
    };
    assert_eq!(
        [StepName::Prepare, StepName::StartCcm, StepName::Finish].map(of_manager),
        [(3, false), (4, false), (4, true)]
    );
}

#[test]
fn a_ccm_beside_its_node_manager_is_never_left_with_no_controller() {
    let mut snapshot = sample("azure").snapshot();
    *snapshot.version.edit() = "v1.27.0".into();
    let options = MigrationSpec { controllers: Some([Controller::CloudNode].into()), ..Default::default() };
    let args = CcmSpec::new(&Azure, &snapshot, &options).unwrap().args(StepName::Finish);
    assert!(args.contains(&"--controllers=cloud-node".into()));
}

#[test]
fn from_1_27_there_must_be_exactly_one_node_manager() {
    let blockers = |has_ccm: bool, managers: &[&str]| {
        let mut hazards = sample("azure").hazards_of(|s| {
            *s.version.edit() = "v1.27.0".into();
            s.node_managers = managers.iter().map(|name| Kind::DaemonSet.in_system(name)).collect();
            if has_ccm {
                s.add_ccm("--cloud-provider=azure --cluster-name=lab --controllers=cloud-node");
            }
        });
        hazards.retain(|found| found.starts_with("blocker unsupported"));
        hazards
    };
    assert_each_says(&blockers(true, &[]), &["has no node manager"]);
    assert_each_says(&blockers(false, &["theirs"]), &["would run beside"]);
    assert_eq!([blockers(true, &["theirs"]), blockers(false, &["azure-cloud-node-manager"])].concat(), [""; 0]);
}

#[test]
fn only_a_standard_pool_excludes_new_control_plane_nodes() {
    let hazards = |more: &'static str| {
        sample("azure").hazards_of(|s| {
            *s.cloud_config.edit() =
                format!("{IDENTITY}loadBalancerSku: Standard\n{more}").replace("West Europe", "us-east-1");
            s.edit_node(CP1).labels.remove("node.kubernetes.io/exclude-from-external-load-balancers");
        })
    };
    assert_each_says(&hazards(""), &["warning load-balancer", "adds no control-plane Node"]);
    assert_eq!(hazards("excludeMasterFromStandardLB: false"), [""; 0]);
    let by_address = hazards("excludeMasterFromStandardLB: false\nloadBalancerBackendPoolConfigurationType: nodeIP");
    assert_each_says(&by_address, &["out of a nodeIP pool"]);
}

#[test]
fn a_node_that_is_no_azure_machine_blocks() {
    let label = ("kubernetes.azure.com/managed".to_string(), "false".to_string());
    let hazards = sample("azure").hazards_of(|s| s.edit_node(CP1).labels.extend([label.clone()]));
    assert_each_says(&hazards, &["blocker provider-id"]);
}

#[test]
fn before_1_24_a_path_lets_app_protocol_change_the_probe() {
    let blockers = |minor: u16, app_protocol: &str, setting: &str, value: &str| {
        let hazards = sample("azure").hazards_of(|s| {
            *s.version.edit() = format!("v1.{minor}.0");
            let balancer = &mut s.load_balancers.edit()[0];
            balancer.ports = vec![Port { port: 80, protocol: "TCP".into(), app_protocol: Some(app_protocol.into()) }];
            let key = format!("service.beta.kubernetes.io/azure-load-balancer-health-probe-{setting}");
            balancer.annotations.insert(key, value.into());
        });
        hazards.iter().filter(|found| found.starts_with("blocker load-balancer") && found.contains("port 80")).count()
    };
    assert_eq!([blockers(23, "http", "request-path", "/a"), blockers(23, "tcp", "protocol", "http")], [1, 1]);
    let harmless = [(24, "request-path", "/a"), (23, "protocol", "http"), (23, "interval", "5")]
        .map(|(minor, setting, value)| blockers(minor, "http", setting, value));
    assert_eq!(harmless, [0; 3]);
}

#[test]
fn the_allocator_of_1_21_loses_its_default_mask() {
    let clears = |version: &str, more: &str| {
        let (mut snapshot, options) = (sample("azure").snapshot(), MigrationSpec::default());
        *snapshot.version.edit() = version.into();
        snapshot.add_flags(Component::ControllerManager, "--cidr-allocator-type=CloudAllocator");
        snapshot.add_flags(Component::ControllerManager, more);
        let args = CcmSpec::new(&Azure, &snapshot, &options).unwrap().args(StepName::Handover);
        args.contains(&"--node-cidr-mask-size=0".into())
    };
    let (family, plain) = ("--node-cidr-mask-size-ipv4=25", "--node-cidr-mask-size=25");
    assert_eq!([clears("v1.21.2", family), clears("v1.21.2", plain), clears("v1.22.2", family)], [true, false, false]);
}

#[test]
fn the_node_manager_reports_every_address_and_ipv4_first() {
    let (mut snapshot, options) = (sample("azure").snapshot(), MigrationSpec::default());
    *snapshot.version.edit() = "v1.27.3".into();
    let node = snapshot.edit_node(CP1);
    let pin = format!("--node-ip={}", node.internal_ip().unwrap());
    node.kubelet_args.edit().push(pin);
    let with_ipv6 = [&node.addresses[..], &[Address::new(Address::INTERNAL_IP, "2001:db8::1")]].concat();
    let planned = CcmSpec::new(&Azure, &snapshot, &options).unwrap().predict(snapshot.node(CP1).unwrap());
    assert!(crate::model::same_addresses(&planned.addresses, &with_ipv6));

    snapshot.edit_node(CP1).addresses = vec![Address::new(Address::INTERNAL_IP, "2001:db8::1")];
    let hazards = CcmSpec::new(&Azure, &snapshot, &options).unwrap().hazards();
    assert_eq!(hazards.iter().filter(|found| found.message.contains("IPv4 address first")).count(), 1);
}

#[test]
fn an_image_that_needs_a_node_manager_is_refused_on_a_cluster_that_gets_none() {
    let is_refused = |tag: &str| {
        let snapshot = sample("azure").snapshot();
        let options = MigrationSpec { image: Some(format!("mirror/{IMAGE}:{tag}")), ..Default::default() };
        CcmSpec::new(&Azure, &snapshot, &options).unwrap().hazards().iter().any(|found| found.rule == "unsupported")
    };
    assert_eq!(["v1.26.22", "v1.27.0"].map(is_refused), [false, true]);
}

#[test]
fn from_1_32_rate_limits_have_no_effect() {
    let text = format!("{IDENTITY}loadBalancerSku: standard\ncloudProviderRateLimit: true\n");
    assert_eq!([31, 32].map(|minor| convert("azure", minor, &text).faults().len()), [0, 1]);
}
