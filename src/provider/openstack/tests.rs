use crate::model::{Component, Snapshot};
use crate::provider::samples::*;
use crate::provider::{Fate, Source};

const LOGIN: &str = "[Global]\nauth-url = https://keystone\npassword = hunter2\n";
const REFERENCE: &str = "[Global]\nsecret-name=a\nsecret-namespace=b\nregion=north\n";

#[test]
fn defaults_that_change_are_written_out() {
    let off = convert("openstack", 25, &format!("{LOGIN}[LoadBalancer]\n"));
    assert_eq!(["enabled", "public-network-name"].map(|key| off.value(key).unwrap()), ["false", "public"]);

    let neutron = format!("{LOGIN}[LoadBalancer]\nsubnet-id=a\n");
    assert_eq!(
        ["use-octavia", "lb-provider"].map(|key| convert("openstack", 25, &neutron).value(key).unwrap()),
        ["false", ""]
    );
    assert_eq!(convert("openstack", 26, &neutron).faults(), ["blocker load-balancer c"]);
    let no_balancers = Source { load_balancers: Some(&[]), ..source(26, &neutron) };
    assert_eq!(convert_from("openstack", no_balancers).faults(), ["warning load-balancer c"]);
}

#[test]
fn a_key_that_a_running_ccms_config_lacks_has_the_ccms_default() {
    let text = format!("{LOGIN}[LoadBalancer]\nsubnet-id=a\n");
    for minor in [25, 26] {
        let own = convert_from("openstack", Source { is_of_ccm: true, ..source(minor, &text) });
        assert_eq!((own.value("use-octavia"), own.faults()), (None, vec![]));
    }
}

#[test]
fn storage_keys_move_to_the_csi_drivers_config() {
    let text = format!("{LOGIN}[BlockStorage]\nbs-version=v2\nignore-volume-az\n[Route]\nrouter-id=r\n");
    let conversion = convert("openstack", 25, &text);
    assert!(matches!(conversion.fate("ignore-volume-az"), Fate::Moved(_)));
    assert!(matches!(conversion.fate("bs-version"), Fate::Dropped(_)));
    assert!(!conversion.config.text().contains("BlockStorage") && conversion.needs.supports_routes);
    assert_eq!(conversion.csi.unwrap().config.text(), format!("{LOGIN}[BlockStorage]\nignore-volume-az\n"));
}

#[test]
fn a_password_is_kept_as_the_provider_read_it() {
    let conversion = convert("openstack", 25, &LOGIN.replace("hunter2", "hunter#2"));
    assert_eq!(conversion.value("password").unwrap(), "hunter");
    assert_eq!(conversion.faults(), ["warning config-truncated-value c:3"]);
    assert_eq!(convert("openstack", 25, &LOGIN.replace("hunter2", "\"hunter#2\"# why")).faults(), [""; 0]);
}

#[test]
fn credentials_come_from_the_secret_and_the_environment_or_it_blocks() {
    assert_eq!(convert("openstack", 25, REFERENCE).faults(), ["blocker config-credentials c:2"]);
    let env = [("OS_USERNAME", "me"), ("OS_REGION_NAME", "south")].into();
    let whole =
        convert_from("openstack", with_secret(&[("clouds.conf", LOGIN)], Source { env, ..source(25, REFERENCE) }));
    assert_eq!(["password", "username", "region"].map(|key| whole.value(key).unwrap()), [PASSWORD, "me", "north"]);
    assert_eq!((whole.faults(), whole.value("secret-name")), (vec![], None));
}

#[test]
fn an_adopted_balancer_leaks_and_from_1_27_an_internal_one_breaks() {
    let annotated = |minor: u16, key: &'static str| {
        sample("openstack").hazards_of(move |s| {
            *s.version.edit() = format!("v1.{minor}.0");
            s.load_balancers.edit()[0].annotations.insert(key.into(), "true".into());
        })
    };
    let internal = "service.beta.kubernetes.io/openstack-internal-load-balancer";
    assert_each_says(&annotated(26, internal), &["warning", "leaves it behind", "kube_service_lab_default_classic"]);
    assert_each_says(&annotated(27, internal), &["blocker", "every later sync"]);
    assert_each_says(&annotated(25, "loadbalancer.openstack.org/load-balancer-id"), &["blocker", "by ID"]);
    assert_each_says(&annotated(25, "loadbalancer.openstack.org/proxy-protocol"), &["warning", "take effect"]);
    assert_eq!(annotated(25, "loadbalancer.openstack.org/subnet-id"), [""; 0]);
}

#[test]
fn a_trust_is_the_only_scope() {
    let conversion = convert("openstack", 25, &format!("{LOGIN}trust-id=t\ntenant-name=shop\ndomain-name=corp\n"));
    let values = ["tenant-name", "domain-name", "user-domain-name"].map(|key| conversion.value(key));
    assert_eq!(values, [None, None, Some("corp".into())]);
    assert!(!conversion.csi.unwrap().config.text().contains("tenant"));
}

#[test]
fn with_no_project_the_domain_is_the_users() {
    let keys = |more: &str| {
        let conversion = convert("openstack", 25, &format!("{LOGIN}domain-name=corp\n{more}"));
        ["domain-name", "user-domain-name"].map(|key| conversion.value(key).is_some())
    };
    assert_eq!([keys(""), keys("tenant-name=shop\n")], [[false, true], [true, false]]);
}

fn blockers(minor: u16, edit: impl Fn(&mut Snapshot)) -> Vec<String> {
    let mut hazards = sample("openstack").hazards_of(|s| {
        *s.version.edit() = format!("v1.{minor}.0");
        edit(s);
    });
    hazards.retain(|found| found.starts_with("blocker"));
    hazards
}

#[test]
fn a_monitor_of_local_traffic_moves_to_a_port_that_only_later_ccms_open() {
    let monitored = |s: &mut Snapshot| {
        s.load_balancers.edit()[0].local_traffic = true;
        s.cloud_config.edit().push_str("create-monitor\n");
    };
    assert_each_says(&blockers(25, monitored), &["healthCheckNodePort"]);
    assert_each_says(&blockers(26, monitored), &["healthCheckNodePort"]);
    let with_groups = |s: &mut Snapshot| {
        monitored(s);
        s.cloud_config.edit().push_str("manage-security-groups\n");
    };
    assert_each_says(&blockers(25, with_groups), &["healthCheckNodePort"]);
    assert_eq!([blockers(22, monitored), blockers(26, with_groups)].concat(), [""; 0]);
}

#[test]
fn with_balancers_off_the_services_of_others_are_kept_from_the_ccm() {
    let off = |s: &mut Snapshot| *s.cloud_config.edit() = LOGIN.into();
    assert_each_says(&blockers(25, off), &["add -service"]);
    let heeded = |s: &mut Snapshot| {
        off(s);
        s.add_flags(Component::ControllerManager, "--controllers=-service");
    };
    assert_eq!([blockers(25, heeded), blockers(27, off)].concat(), [""; 0]);
}

#[test]
fn keys_that_only_the_ccm_reads_are_named_and_block_if_they_move_a_balancer() {
    let text = format!("{LOGIN}[LoadBalancer]\nflavor-id = a\n[Networking]\ninternal-network-name = b\n");
    let conversion = convert("openstack", 25, &text);
    assert_eq!(conversion.faults(), ["warning config-changed-default c:5", "warning config-changed-default c:7"]);
    assert_eq!(conversion.value("enabled").unwrap(), "false");

    let with = |line: &'static str| blockers(25, move |s| s.cloud_config.edit().push_str(line));
    assert_each_says(&with("internal-lb = true\n"), &["become the private one"]);
    assert_each_says(&with("enabled = false\n"), &["LoadBalancer.enabled=true"]);
    assert_eq!(with("internal-lb = false\nenabled = true\n"), [""; 0]);
}

#[test]
fn a_secret_that_only_variables_name_blocks_until_the_config_names_it() {
    let with = |more: &'static str| {
        let found = blockers(25, |s| {
            let pods = s.pods.edit().control_plane.iter_mut();
            pods.for_each(|pod| pod.env.extend(["SECRET_NAME", "SECRET_NAMESPACE"].map(String::from)));
            s.cloud_config.edit().push_str(more);
        });
        found.iter().filter(|found| found.contains("SECRET_NAME")).count()
    };
    assert_eq!([with(""), with("[Global]\nsecret-name=a\nsecret-namespace=b\n")], [1, 0]);
}

#[test]
fn a_region_in_a_provider_id_needs_1_25() {
    let regional = |s: &mut Snapshot| s.nodes.edit()[0].provider_id = Some("openstack://north/a".into());
    assert_each_says(&blockers(24, regional), &["names a region"]);
    assert_eq!(blockers(25, regional), [""; 0]);
}
