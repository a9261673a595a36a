//! What holds for every provider's config.

use proptest::prelude::*;
use serde_json::json;

use super::samples::*;
use super::*;
use crate::model::{Secrets, Severity};
use crate::syntax::gcfg::Document;
use crate::syntax::redact::pattern;

#[test]
fn every_provider_has_a_sample_that_it_recognises_and_converts() {
    assert_eq!(SAMPLES.map(|sample| sample.cloud).to_vec(), names());
    for sample in &SAMPLES {
        let config = Config::parse(sample.config).unwrap();
        assert_eq!(of_config(&config).map(Provider::name), Some(sample.cloud));
        assert!(!config.masked().contains(PASSWORD));
        assert!(pattern(sample.provider().info().id_pattern).is_match(&sample.provider_id(1)), "{}", sample.cloud);
        let [real, masked] = [sample.config, &config.masked()].map(|text| convert(sample.cloud, sample.minor, text));
        assert_eq!((&real.findings, &real.keys), (&masked.findings, &masked.keys));
        assert!(real.findings.iter().all(|finding| finding.severity != Severity::Blocker), "{:?}", real.findings);
    }
}

#[test]
fn a_config_that_could_be_of_several_clouds_is_of_none() {
    for text in ["[Global]\nregion=a", "[Global]\nzone=a\nfoo=b\nbar=c", ""] {
        assert!(of_config(&Config::parse(text).unwrap()).is_none(), "{text}");
    }
}

#[test]
fn an_unknown_key_is_reported_masked_and_left_out() {
    for sample in &SAMPLES {
        let text = match sample.config.strip_prefix('{') {
            Some(rest) => format!("{{\"odd\": \"hunter3\", {rest}"),
            None => format!("{}odd = hunter3\n", sample.config),
        };
        let conversion = convert(sample.cloud, sample.minor, &text);
        assert_eq!((conversion.fate("odd"), conversion.value("odd")), (&Fate::Unknown, None));
        assert!(conversion.faults().iter().any(|fault| fault.starts_with("warning config-unknown-key")));
        assert!(!Config::parse(&text).unwrap().masked().contains("hunter"));
    }
}

#[test]
fn a_login_in_a_url_is_masked() {
    for text in ["[Global]\nauth-url = https://me:hunter2@keystone", "resourceManagerEndpoint: https://me:hunter2@arm"]
    {
        assert!(!Config::parse(text).unwrap().masked().contains(PASSWORD));
    }
}

#[test]
fn a_value_of_the_wrong_type_is_refused_without_being_quoted() {
    for (cloud, text) in [
        ("gce", "[global]\nmultizone = hunter2"),
        ("vsphere", "[Global]\nport = hunter2"),
        ("azure", "useInstanceMetadata: hunter2"),
        ("azure", "aadClientSecret: 0x12"),
        ("azure", "[Global]\npassword = hunter2"),
        ("aws", "Zone: hunter2"),
    ] {
        let error = named(cloud).unwrap().convert(&source(25, text)).unwrap_err();
        assert!(!error.cause.contains(PASSWORD) && !error.cause.contains("12"), "{error}");
    }
}

#[test]
fn with_no_config_what_is_missing_is_named() {
    for (cloud, way) in [
        ("openstack", "OS_AUTH_URL with --from-env"),
        ("vsphere", "VSPHERE_PASSWORD with --from-env"),
        ("azure", "--set resourceGroup=VALUE"),
        ("cloudstack", "CLOUDSTACK_SECRET_KEY with --from-env"),
        ("ibm", "--set accountID=VALUE"),
        ("alibabacloud", "--set clusterID=VALUE"),
        ("digitalocean", "DO_ACCESS_TOKEN with --from-env"),
    ] {
        let findings = named(cloud).unwrap().convert(&source(25, "")).unwrap().findings;
        let blocker = findings.iter().find(|finding| finding.severity == Severity::Blocker).unwrap();
        assert!(blocker.fix.contains(way), "{blocker:?}");
    }
}

#[test]
fn a_setting_replaces_a_value_and_a_variable_only_fills_a_gap() {
    let mut env = Secrets::default();
    [("OS_AUTH_URL", "https://other"), ("OS_PASSWORD", PASSWORD)]
        .iter()
        .for_each(|(name, value)| env.insert(*name, *value));
    let old = Config::parse("[Global]\nauth-url = https://keystone\nregion = a\n").unwrap();
    let apply = |setting: &str| with_settings(&openstack::OpenStack, old.clone(), &[setting.parse().unwrap()], &env);
    let expected = "[Global]\nauth-url = https://keystone\nregion = \"b\"\npassword = \"hunter2\"\n";
    assert_eq!(apply("global.REGION=b").unwrap().text(), expected);
    assert!(apply("password=a").unwrap_err().message.contains("is a secret"));
    assert!(apply("Route.region=a").unwrap_err().message.contains("is not a key"));
}

#[test]
fn only_a_cloud_that_was_in_tree_and_is_known_gets_no_advice() {
    assert_eq!((advice("aws"), advice("spotinst"), named("spotinst").unwrap().name()), (None, None, "aws"));
    for (cloud, says) in [
        ("ovirt", "no CCM to move to"),
        ("photon", "no CCM to move to"),
        ("hcloud", "hetznercloud/"),
        ("alicloud", "vendor's own build"),
        ("k3s", "nothing to move"),
        ("nimbus", "ask the vendor"),
    ] {
        assert!(advice(cloud).unwrap().contains(says), "{cloud}");
    }
}

/// Every text value that a conversion hands on: to the CCM, by whichever way, and then to the CSI driver.
fn handed_on(conversion: Conversion) -> Vec<Vec<String>> {
    let read = |text: &str| -> Vec<String> {
        let config = Config::parse(text).unwrap();
        let plain =
            |value: String| config.ini().map_or_else(|| serde_json::from_str(&value).ok(), |_| Some(value.clone()));
        config.entries().into_iter().filter_map(|[.., value]| plain(value)).collect()
    };
    let beside = conversion.needs.env.into_values().chain(conversion.needs.secret_files.into_values());
    let to_ccm = read(conversion.config.text()).into_iter().chain(beside).collect();
    [to_ccm].into_iter().chain(conversion.csi.map(|csi| read(csi.config.text()))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 500, ..Default::default() })]

    #[test]
    fn any_password_survives_conversion(password in r#"[^\r\x00]{1,12}|[ \t\n"'\\#;:=$*&!|>%@`{\[~a1-]{1,6}|no|On|null|~|0o7|1e3|1_0|<<"#) {
        for sample in SAMPLES.iter().filter(|sample| sample.config.contains(PASSWORD)) {
            let written = if sample.config.starts_with('{') {
                Config::json([("k".into(), json!(password))].into_iter().collect()).text().trim_matches(['{', '}', '\n', ' ']).replacen("\"k\": ", "", 1)
            } else {
                let mut document = Document::default();
                document.set("s", None, "k", &password).unwrap();
                document.text().trim().replacen("[s]\nk = ", "", 1)
            };
            let text = sample.config.replace("\"hunter2\"", &written);
            // IBM's CCM trims the file that it reads its key from.
            let expected = if sample.cloud == "ibm" { password.trim() } else { &password };
            for values in handed_on(sample.provider().convert(&source(sample.minor, &text)).unwrap()) {
                prop_assert!(values.iter().any(|value| value == expected), "{}: {values:?}", sample.cloud);
            }
        }
    }
}

#[test]
fn the_loss_of_an_ip_family_blocks_until_the_config_keeps_it() {
    use crate::model::{Address, recorded::W1};
    let gate = r#"{"Global": {"clusterID": "c", "featureGates": "IPv6DualStack=true"}}"#;
    let no_ipv6 = format!("{}[Networking]\nipv6-support-disabled\n", super::samples::sample("openstack").config);
    for (cloud, config, fix) in [
        ("aws", None, Some("NodeIPFamilies")),
        ("aws", Some("[Global]\nNodeIPFamilies = ipv4\nNodeIPFamilies = ipv6\n"), None),
        ("alibabacloud", None, Some("IPv6DualStack=true")),
        ("alibabacloud", Some(gate), None),
        ("openstack", None, None),
        ("openstack", Some(&*no_ipv6), Some("ipv6-support-disabled=false")),
        ("digitalocean", None, Some("no setting")),
        ("ibm", None, Some("no setting")),
    ] {
        let mut hazards = super::samples::sample(cloud).hazards_of(|s| {
            let node = s.edit_node(W1);
            node.addresses.push(Address::new(Address::INTERNAL_IP, "2001:db8::9"));
            config.into_iter().for_each(|text| *s.cloud_config.edit() = text.into());
        });
        hazards.retain(|found| found.starts_with("blocker node-addresses: would lose 2001:db8::9"));
        assert_eq!(hazards.len(), usize::from(fix.is_some()), "{cloud} {config:?}");
        assert!(hazards.concat().contains(fix.unwrap_or_default()), "{hazards:?}");
    }
}
