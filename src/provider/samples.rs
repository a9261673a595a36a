//! An invented config and cluster for each cloud, and ways for tests to read a conversion.

use super::{Config, Conversion, Fate, Provider, Source, named};
use crate::audit::audit;
use crate::model::{BALANCER_FINALIZER, Fact, Finding, Minor, Severity, Snapshot, recorded};

/// Stands wherever a sample has a secret.
pub const PASSWORD: &str = "hunter2";

pub struct Sample {
    pub cloud: &'static str,
    pub minor: u16,
    pub config: &'static str,
    /// `N` stands for the machine's number.
    id: &'static str,
}

pub const SAMPLES: [Sample; 9] = [
    Sample { cloud: "aws", minor: 25, config: "[Global]\nZone = us-east-1a\n", id: "aws:///us-east-1a/i-N" },
    Sample {
        cloud: "openstack",
        minor: 25,
        config: "[Global]\nauth-url = https://keystone\npassword = \"hunter2\"\n[LoadBalancer]\nuse-octavia = true\nlb-provider = ovn\n",
        id: "openstack:///N",
    },
    Sample {
        cloud: "vsphere",
        minor: 28,
        config: "[Global]\nuser = k8s@corp\npassword = \"hunter2\"\n[VirtualCenter \"vc\"]\ndatacenters = a, b\n",
        id: "vsphere://42000000-0000-0000-0000-00000000000N",
    },
    Sample {
        cloud: "azure",
        minor: 25,
        config: r#"{"tenantId": "t", "subscriptionId": "s", "aadClientId": "c", "aadClientSecret": "hunter2", "resourceGroup": "g", "location": "us-east-1"}"#,
        id: "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/N",
    },
    Sample {
        cloud: "gce",
        minor: 28,
        config: "[global]\nproject-id = shop\ntoken-body = \"hunter2\"\nnode-tags = a\nnode-tags = b\n",
        id: "gce://shop/us-east1-b/N",
    },
    Sample {
        cloud: "cloudstack",
        minor: 15,
        config: "[Global]\napi-url = https://cloud\napi-key = key\nsecret-key = \"hunter2\"\n",
        id: "cloudstack:///N",
    },
    Sample {
        cloud: "ibm",
        minor: 28,
        config: "[provider]\naccountID = a\nclusterID = c\ncluster-default-provider = g2\nregion = us-east-1\ng2VpcName = v\n\
            g2ResourceGroupName = g\ng2VpcSubnetNames = s\napi-key = \"hunter2\"\n",
        id: "ibm://a///c/N",
    },
    Sample {
        cloud: "alibabacloud",
        minor: 28,
        config: r#"{"ACCESS_KEY_ID": "id", "ACCESS_KEY_SECRET": "hunter2", "Global": {"clusterID": "c"}}"#,
        id: "cn-hangzhou.i-N",
    },
    Sample {
        cloud: "digitalocean",
        minor: 28,
        config: r#"{"DO_ACCESS_TOKEN": "hunter2", "DO_CLUSTER_VPC_ID": "v"}"#,
        id: "digitalocean://N",
    },
];

pub fn sample(cloud: &str) -> &'static Sample {
    SAMPLES.iter().find(|sample| sample.cloud == cloud).unwrap()
}

impl Sample {
    pub fn provider(&self) -> &'static dyn Provider {
        named(self.cloud).unwrap()
    }

    pub fn provider_id(&self, number: u16) -> String {
        self.id.replace('N', &number.to_string())
    }

    /// The recorded cluster as it would be on this cloud, without its hosts.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = recorded::snapshot();
        let was_in_tree = self.provider().info().was_in_tree;
        let move_flags = |args: &mut Vec<String>| {
            args.retain(|arg| was_in_tree || !arg.starts_with("--cloud-"));
            args.iter_mut().for_each(|arg| *arg = arg.replace("provider=aws", &format!("provider={}", self.cloud)));
        };
        snapshot.hosts.clear();
        snapshot.pods.edit().control_plane.iter_mut().for_each(|pod| move_flags(&mut pod.args));
        for (node, number) in snapshot.nodes.edit().iter_mut().zip(1..) {
            move_flags(node.kubelet_args.edit());
            node.provider_id = Some(self.provider_id(number));
        }
        for balancer in snapshot.load_balancers.edit() {
            balancer.ingress = was_in_tree.then(|| "192.0.2.1".into()).into_iter().collect();
            balancer.finalizers = vec![BALANCER_FINALIZER.into()];
        }
        *snapshot.version.edit() = format!("v1.{}.0", self.minor);
        *snapshot.kubeadm_config.edit() = "kind: ClusterConfiguration\n".into();
        snapshot.cloud_config = Fact::known(Config::parse(self.config).unwrap().masked(), "c");
        snapshot.config_secret = Fact::Absent;
        snapshot.recorded.provider = (!was_in_tree).then(|| self.cloud.into());
        snapshot
    }

    /// The blockers and warnings of that cluster that an edit brings, each as `SEVERITY RULE: MESSAGE FIX`.
    pub fn hazards_of(&self, edit: impl Fn(&mut Snapshot)) -> Vec<String> {
        let findings = |snapshot: &Snapshot| audit(snapshot, &snapshot.spec()).unwrap().findings;
        let mut snapshot = self.snapshot();
        let before = findings(&snapshot);
        edit(&mut snapshot);
        let is_new = |found: &Finding| {
            [Severity::Blocker, Severity::Warning].contains(&found.severity) && !before.contains(found)
        };
        let text = |found: Finding| format!("{} {}: {} {}", found.severity, found.rule, found.message, found.fix);
        findings(&snapshot).into_iter().filter(is_new).map(text).collect()
    }
}

pub fn source(minor: u16, text: &str) -> Source<'_> {
    Source {
        text,
        name: "c",
        env: Default::default(),
        secret: Fact::Absent,
        minor: Minor(minor),
        release: Minor(minor).into(),
        is_of_ccm: false,
        cluster_uid: None,
        load_balancers: None,
    }
}

pub fn with_secret<'a>(data: &[(&str, &str)], source: Source<'a>) -> Source<'a> {
    let data = data.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    Source { secret: Fact::known(data, "secret"), ..source }
}

pub fn convert(cloud: &str, minor: u16, text: &str) -> Conversion {
    let release = super::names::default_release(named(cloud).unwrap(), Minor(minor));
    convert_from(cloud, Source { release, ..source(minor, text) })
}

/// Also checks what must hold of every conversion.
pub fn convert_from(cloud: &str, source: Source) -> Conversion {
    let provider = named(cloud).unwrap();
    let conversion = provider.convert(&source).unwrap();
    for [.., key, _] in Config::parse(source.text).unwrap().entries() {
        assert!(conversion.keys.iter().any(|known| known.key.ends_with(&key)), "{key} is not accounted for");
    }
    assert!(!format!("{:?}{:?}", conversion.findings, conversion.keys).contains("hunter"));
    let again = provider.convert(&Source { text: conversion.config.text(), ..source }).unwrap();
    assert_eq!(again.config.text(), conversion.config.text(), "converting twice must change nothing");
    conversion
}

impl Conversion {
    /// Its blockers and warnings, each as `SEVERITY RULE SUBJECT`.
    pub fn faults(&self) -> Vec<String> {
        let faults = self.findings.iter().filter(|finding| finding.severity != Severity::Info);
        faults.map(|finding| format!("{} {} {}", finding.severity, finding.rule, finding.subject)).collect()
    }

    /// The last value of a key, in whichever section. JSON and YAML values are given as JSON.
    pub fn value(&self, key: &str) -> Option<String> {
        self.config.entries().into_iter().rfind(|[_, _, name, _]| name == key).map(|[.., value]| value)
    }

    pub fn fate(&self, key: &str) -> &Fate {
        &self.keys.iter().find(|known| known.key.ends_with(key)).unwrap().fate
    }
}

/// Asserts that there is a finding, and that each has all these parts.
#[track_caller]
pub fn assert_each_says(findings: &[String], parts: &[&str]) {
    let says_all = |finding: &String| parts.iter().all(|part| finding.contains(part));
    assert!(!findings.is_empty() && findings.iter().all(says_all), "{findings:#?}");
}
