//! A kubeadm cluster on in-tree AWS: two control-plane nodes, two workers and a load balancer.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::json;

use super::World;
use crate::host::fake::FakeHost;
use crate::installer::kubeadm;
use crate::model::{Component, Kind, MANAGED_BY, Machine, SYSTEM_NAMESPACE};

pub const CONTROL_PLANE: [&str; 2] = ["ip-1.ec2.internal", "ip-2.ec2.internal"];
pub const WORKERS: [&str; 2] = ["ip-3.ec2.internal", "ip-4.ec2.internal"];
/// Planted wherever a secret can be.
pub const SECRET: &str = "planted-secret";
pub const KUBELET_UNIT: &str = "/etc/systemd/system/kubelet.service";
pub const KUBELET_FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";

fn manifest(component: Component) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {component}\n  namespace: kube-system\nspec:\n  containers:\n  - name: {component}
    image: registry.example/{component}:v1.25.3
    command:\n    - {component}\n    - --cloud-config=/etc/cloud.conf\n    - --cloud-provider=aws\n    - --oidc-client-secret={SECRET}
    env:\n    - name: AWS_SECRET_ACCESS_KEY\n      value: {SECRET}\n"
    )
}

impl World {
    pub async fn new() -> Rc<Self> {
        let world = Self::default();
        world.began.set(Some(tokio::time::Instant::now()));
        let args = format!("  extraArgs:\n    cloud-provider: aws\n    oidc-client-secret: {SECRET}\n");
        let config = format!("apiServer:\n{args}controllerManager:\n{args}kind: ClusterConfiguration\n");
        world.cluster.put(&kubeadm::config_map(), &json!({"data": {kubeadm::CONFIG_KEY: config}}));
        world.cluster.put(&Kind::Namespace.named(SYSTEM_NAMESPACE), &json!({}));
        let service = json!({"spec": {"type": "LoadBalancer"}, "status": {"loadBalancer": {"ingress": [{"hostname": "old.elb"}]}}});
        world.cluster.put(&Kind::Service.within("default", "web"), &service);

        world.cluster.paths.borrow_mut().insert("/version".into(), r#"{"gitVersion": "v1.25.3"}"#.into());
        for (name, number) in CONTROL_PLANE.into_iter().chain(WORKERS).zip(1..) {
            world.add_node(name, number);
        }
        world.idle(10).await;
        world.cluster.put(
            &Kind::ServiceAccount.in_system("someone-elses"),
            &json!({"metadata": {"labels": {MANAGED_BY.0: MANAGED_BY.1}}}),
        );
        Rc::new(world)
    }

    pub fn add_node(&self, name: &str, number: u8) {
        let is_control_plane = CONTROL_PLANE.contains(&name);
        let addresses =
            [("InternalIP", format!("10.0.0.{number}")), ("Hostname", name.into()), ("InternalDNS", name.into())];
        self.cluster.put(
            &Kind::Node.named(name),
            &json!({
                "metadata": {"labels": {"node-role.kubernetes.io/control-plane": is_control_plane.then_some("")}},
                "spec": {"providerID": format!("aws:///eu-west-1a/i-{number}")},
                "status": {"addresses": addresses.map(|(kind, address)| json!({"type": kind, "address": address}))},
            }),
        );
        let pod = Kind::Pod.within("default", &format!("web-{number}"));
        self.cluster
            .put(&pod, &json!({"spec": {"nodeName": name, "restartPolicy": "Always"}, "status": {"phase": "Running"}}));
        let uid = self.object(&pod)["metadata"]["uid"].as_str().unwrap().to_string();

        // No --hostname-override, and a host name that is not the Node's: the dangerous case.
        let mut files = BTreeMap::from([
            (
                KUBELET_UNIT.into(),
                format!(
                    "[Service]\nEnvironment=ODD={SECRET}\nEnvironmentFile={KUBELET_FLAGS}\nExecStart=/bin/kubelet $ARGS\n"
                ),
            ),
            (
                KUBELET_FLAGS.into(),
                format!(
                    "ARGS=\"--cloud-provider=aws --pod-manifest-path=/etc/kubernetes/manifests\"\nOTHER={SECRET}\n"
                ),
            ),
            ("/etc/cloud.conf".into(), format!("[Global]\nZone = eu-west-1a # {SECRET}\n")),
        ]);
        if number == 4 {
            // Its name is stale, and is set in a second file.
            let unit = format!(
                "[Service]\nEnvironment=NAME=--hostname-override=stale\nEnvironmentFile={KUBELET_FLAGS}\nExecStart=/bin/kubelet $ARGS $NAME\n"
            );
            files.insert(KUBELET_UNIT.into(), unit);
        }
        files.extend(
            Component::CONTROL_PLANE
                .into_iter()
                .filter(|_| is_control_plane)
                .map(|one| (kubeadm::usual_path(one), manifest(one))),
        );
        let host = FakeHost {
            machine: Machine {
                hostname: format!("ip-{number}"),
                kubelet_unit: vec![KUBELET_UNIT.into()],
                ..Machine::default()
            },
            files,
            containers: [(uid, ["sandbox".into()].into())].into(),
            log: format!(
                "I1225 10:00:00.0 1 a.go:1] fine\nE1225 10:00:01.0 1 a.go:2] \"command failed\" key {SECRET} is wrong\n"
            ),
            restart_requested: true,
            ..FakeHost::default()
        };
        self.hosts.0.borrow_mut().insert(name.into(), host);
    }
}
