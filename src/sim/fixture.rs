//! A kubeadm cluster on one of the clouds: two control-plane nodes, two workers and a load balancer.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::json;

use super::World;
use super::clouds::ALLOCATOR;
use super::kubelets::{pod_on, pod_status};
use crate::host::fake::FakeHost;
use crate::installer::kubeadm;
use crate::model::{BALANCER_FINALIZER, Component, Kind, MANAGED_BY, Machine, SYSTEM_NAMESPACE};

pub const CONTROL_PLANE: [&str; 2] = ["ip-1.ec2.internal", "ip-2.ec2.internal"];
pub const WORKERS: [&str; 2] = ["ip-3.ec2.internal", "ip-4.ec2.internal"];
/// Planted wherever a secret can be.
pub const SECRET: &str = "planted-secret";
pub const KUBELET_UNIT: &str = "/etc/systemd/system/kubelet.service";
pub const KUBELET_FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";

impl World {
    pub async fn new() -> Rc<Self> {
        Self::on("aws").await
    }

    /// A component's flags for its provider, each as `form` writes it.
    fn cloud_flags(&self, component: Component, form: fn(&str, &str) -> String) -> String {
        let provider = (!self.is_adoption()).then_some(("cloud-provider", self.cloud().cloud));
        let allocates = component == Component::ControllerManager && self.cloud().cloud == "gce";
        let needs_ips = component == Component::ApiServer && self.cloud().cloud == "cloudstack";
        provider
            .into_iter()
            .chain(needs_ips.then_some(("kubelet-preferred-address-types", "InternalIP")))
            .chain(ALLOCATOR.into_iter().filter(|_| allocates))
            .map(|(name, value)| form(name, value))
            .collect()
    }

    fn manifest(&self, component: Component) -> String {
        let config = if self.is_adoption() { "" } else { "    - --cloud-config=/etc/cloud.conf\n" };
        let flags = self.cloud_flags(component, |name, value| format!("    - --{name}={value}\n"));
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {component}\n  namespace: kube-system\nspec:\n  hostNetwork: true\n  containers:\n  - name: {component}
    livenessProbe: {{httpGet: {{port: 1, path: /{component}}}}}
    image: registry.example/{component}:v1.{}.3
    command:\n    - {component}\n{config}{flags}    - --oidc-client-secret={SECRET}
    env:\n    - name: AWS_SECRET_ACCESS_KEY\n      value: {SECRET}\n", self.cloud().minor
        )
    }

    pub async fn on(cloud: &'static str) -> Rc<Self> {
        let world = Self { cloud: Some(cloud), ..Self::default() };
        world.began.set(Some(tokio::time::Instant::now()));
        let [server, manager] = [Component::ApiServer, Component::ControllerManager].map(|component| {
            let flags = world.cloud_flags(component, |name, value| {
                format!(
                    "    {name}: {}\n",
                    if value.parse::<bool>().is_ok() { format!("{value:?}") } else { value.into() }
                )
            });
            format!("  extraArgs:\n{flags}    oidc-client-secret: {SECRET}\n")
        });
        let config = format!("apiServer:\n{server}controllerManager:\n{manager}kind: ClusterConfiguration\n");
        world.cluster.put(&kubeadm::config_map(), &json!({"data": {kubeadm::CONFIG_KEY: config}}));
        world.cluster.put(&Kind::Namespace.named(SYSTEM_NAMESPACE), &json!({}));
        let service = json!({
            "metadata": {"finalizers": (cloud == "openstack").then_some([BALANCER_FINALIZER])},
            "spec": {"type": "LoadBalancer", "ports": [{"port": 80, "appProtocol": "http"}]},
            "status": {"loadBalancer": {"ingress": (!world.is_adoption()).then(|| json!([{"hostname": "old.elb"}]))}},
        });
        if cloud != "vsphere" {
            world.cluster.put(&Kind::Service.within("default", "web"), &service);
        }
        let version = json!({"gitVersion": format!("v1.{}.3", world.cloud().minor)});
        world.cluster.paths.borrow_mut().insert("/version".into(), version.to_string());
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

    pub fn add_node(&self, name: &str, number: u16) {
        let is_control_plane = CONTROL_PLANE.contains(&name);
        let addresses =
            [("InternalIP", format!("10.0.0.{number}")), ("Hostname", name.into()), ("InternalDNS", name.into())];
        self.cluster.put(
            &Kind::Node.named(name),
            &json!({
                "metadata": {"labels": {
                    "kubernetes.io/os": "linux",
                    "node-role.kubernetes.io/control-plane": is_control_plane.then_some(""),
                }},
                "spec": {"providerID": (self.cloud().cloud != "digitalocean").then(|| self.cloud().provider_id(number))},
                "status": {"addresses": addresses.map(|(kind, address)| json!({"type": kind, "address": address}))},
            }),
        );
        let pod = pod_on(name);
        self.cluster
            .put(&pod, &json!({"spec": {"nodeName": name, "restartPolicy": "Always"}, "status": pod_status("web", 0)}));
        let uid = self.object(&pod)["metadata"]["uid"].as_str().unwrap().to_string();

        // No --hostname-override, and a host name that is not the Node's: the dangerous case.
        let flag = match self.is_adoption() {
            true => format!("--hostname-override={name}"),
            false => format!("--cloud-provider={}", self.cloud().cloud),
        };
        let mut files = BTreeMap::from([
            (
                KUBELET_UNIT.into(),
                format!(
                    "[Service]\nEnvironment=ODD={SECRET}\nEnvironmentFile={KUBELET_FLAGS}\nExecStart=/bin/kubelet $ARGS\n"
                ),
            ),
            (
                KUBELET_FLAGS.into(),
                format!("ARGS=\"{flag} --pod-manifest-path=/etc/kubernetes/manifests\"\nOTHER={SECRET}\n"),
            ),
            ("/etc/cloud.conf".into(), self.cloud_config()),
        ]);
        if number == 4 && !self.is_adoption() {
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
                .map(|one| (kubeadm::usual_path(one), self.manifest(one))),
        );
        let host = FakeHost {
            machine: Machine {
                hostname: format!("ip-{number}"),
                kubelet_unit: vec![KUBELET_UNIT.into()],
                ..Machine::default()
            },
            files,
            containers: [(uid, ["sandbox".into(), "web".into()].into())].into(),
            log: format!(
                "I1225 10:00:00.0 1 a.go:1] fine\nE1225 10:00:01.0 1 a.go:2] \"command failed\" key {SECRET} is wrong\n"
            ),
            restarts_requested: [Component::Kubelet].into(),
            ..FakeHost::default()
        };
        self.hosts.0.borrow_mut().insert(name.into(), host);
    }
}
