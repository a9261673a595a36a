//! The snapshot that was recorded in the lab, and ways for tests to bend it.

use super::{Component, ControlPlanePod, Fact, Format, Host, Node, Snapshot};

/// Its kubelet has the right `--hostname-override`, as kubeadm writes it.
pub const CP1: &str = "ip-198-18-0-11.ec2.internal";
/// Its kubelet has none.
pub const W1: &str = "ip-198-18-0-21.ec2.internal";
/// Its kubelet has a stale one.
pub const W2: &str = "ip-198-18-0-22.ec2.internal";

pub fn snapshot() -> Snapshot {
    Snapshot::open(include_str!("../../testdata/aws-1.25.json"), "testdata").unwrap()
}

pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

impl<T> Fact<T> {
    pub fn edit(&mut self) -> &mut T {
        let Self::Known { value, .. } = self else { panic!("it is not known") };
        value
    }
}

/// Tests name rules as the operator does.
impl PartialEq<&str> for super::RuleId {
    fn eq(&self, id: &&str) -> bool {
        clap::ValueEnum::from_str(id, false) == Ok(*self)
    }
}

impl Snapshot {
    /// Tests keep what the operator asks in `recorded`, so that one edit can bend both.
    pub fn spec(&self) -> super::MigrationSpec {
        self.recorded.to_spec()
    }

    pub fn edit_node(&mut self, name: &str) -> &mut Node {
        self.nodes.edit().iter_mut().find(|node| node.name == name).unwrap()
    }

    pub fn edit_host(&mut self, name: &str) -> &mut Host {
        self.hosts.get_mut(name).unwrap().edit()
    }

    pub fn edit_pods(&mut self, component: Component) -> impl Iterator<Item = &mut ControlPlanePod> {
        self.pods.edit().control_plane.iter_mut().filter(move |pod| pod.component == component)
    }

    /// The hosts' files would no longer match, so they are forgotten.
    pub fn add_flags(&mut self, component: Component, flags: &str) {
        self.hosts.clear();
        self.edit_pods(component).for_each(|pod| pod.args.extend(words(flags)));
        let kubelets = self.nodes.edit().iter_mut().filter(|_| component == Component::Kubelet);
        kubelets.for_each(|node| node.kubelet_args.edit().extend(words(flags)));
    }

    /// A CCM that someone else deployed.
    pub fn add_ccm(&mut self, flags: &str) -> &mut super::Ccm {
        self.ccms.edit().push(super::Ccm {
            workload: super::Kind::Deployment.in_system("theirs"),
            uid: "their-uid".into(),
            container: "ccm".into(),
            image: "their-image".into(),
            args: words(&format!("--cloud-provider=aws --cluster-name=lab {flags}")),
            shell_wrapped: false,
            owner: None,
            managed: false,
            ready_pods: 1,
            unproven_since: None,
            placement: None,
        });
        self.ccms.edit().last_mut().unwrap()
    }
}
