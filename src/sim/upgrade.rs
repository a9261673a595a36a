//! The operator's part in `upgrade` and `eject`: the command line, the upgrade of Kubernetes, and `helm install`.

use std::rc::Rc;

use serde_json::{Value, json};

use super::csi_driver_tests::without_driver;
use super::fixture::{CONTROL_PLANE, KUBELET_FLAGS, SECRET, WORKERS};
use super::{Command, Extras, MIGRATE, World};
use crate::collect::{ConfigOverrides, Input};
use crate::installer::kubeadm;
use crate::model::{Component, Kind, MigrationSpec, Minor, Secrets};
use crate::provider::CONTAINER;
use crate::provider::chart::{RELEASE, chart_workload};
use crate::syntax::yaml;
use crate::workflow::{helm, upgrade::Request};

/// With this in its config, a CCM looks healthy and finds no machine.
pub const WRONG: &str = "wrong-secret";
pub const ROTATED: &str = "rotated-secret";
pub const UNPULLABLE: &str = "mirror/unpullable:latest";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Upgrade {
    To(u16),
    /// For a cloud whose images ccmctl does not know.
    ToWithImage(u16, &'static str),
    Image(&'static str),
    /// Of the driver's own container.
    DriverImage(&'static str),
    Credential(&'static str),
    Config(&'static str),
    PullSecret,
    /// With no flag.
    Resume,
}

pub fn to(minor: u16) -> Command {
    Command::Upgrade(Upgrade::To(minor))
}

impl World {
    pub async fn migrated(cloud: &'static str) -> Rc<Self> {
        let world = Self::on(cloud).await;
        world.allows.set(Some(if cloud == "cloudstack" { "load-balancer" } else { "node-deletion" }));
        world.finishes(MIGRATE).await;
        world
    }

    /// On 1.22, with a volume and with the driver that `migrate` has installed.
    pub async fn migrated_with_driver(cloud: &'static str) -> Rc<Self> {
        let world = without_driver(cloud).await;
        world.run_release(22).await;
        world.finishes(MIGRATE).await;
        world.choices.take();
        world
    }

    pub fn minor(&self) -> u16 {
        self.cluster.paths.borrow()["/version"].split('.').nth(1).unwrap().parse().unwrap()
    }

    pub(super) fn upgrade_request(&self, upgrade: Upgrade, extras: &Extras, spec: &mut MigrationSpec) -> Request {
        let mut request = Request { saved: extras.saved.clone(), ..Request::default() };
        spec.image = None;
        match upgrade {
            Upgrade::To(minor) => request.minor = Some(Minor(minor)),
            Upgrade::ToWithImage(minor, image) => {
                (request.minor, spec.image) = (Some(Minor(minor)), Some(image.into()))
            }
            Upgrade::Image(image) => spec.image = Some(image.into()),
            Upgrade::DriverImage(image) => {
                _ = spec.csi_images.insert(self.driver().controller.container.into(), image.into())
            }
            Upgrade::Credential(secret) if self.cloud().cloud == "aws" => {
                let mut env = Secrets::default();
                env.insert("AWS_SECRET_ACCESS_KEY", secret);
                request.overrides.env = Some(env);
            }
            Upgrade::Credential(secret) => {
                let config = Input {
                    name: "given".into(),
                    text: self.cloud_config().replace(SECRET, secret),
                    ..Input::default()
                };
                request.overrides = ConfigOverrides { cloud_config: Some(config), ..ConfigOverrides::default() };
            }
            Upgrade::Config(text) => {
                request.overrides.cloud_config =
                    Some(Input { name: "given".into(), text: text.into(), ..Input::default() })
            }
            Upgrade::PullSecret => spec.pull_secrets = vec!["login".into()],
            Upgrade::Resume => {}
        }
        request
    }

    pub async fn run_release(&self, minor: u16) {
        let version = format!("v1.{minor}.3");
        self.cluster.paths.borrow_mut().insert("/version".into(), json!({"gitVersion": version}).to_string());
        for name in CONTROL_PLANE.into_iter().chain(WORKERS) {
            self.cluster.put(&Kind::Node.named(name), &json!({"status": {"nodeInfo": {"kubeletVersion": version}}}));
            for text in self.hosts.host(name).files.values_mut() {
                if let Some(at) = text.find(":v1.") {
                    text.replace_range(at + 1..at + 1 + version.len(), &version);
                }
            }
        }
        self.idle(15).await;
    }

    /// Gives components of a new world a further flag, on the hosts and in `kubeadm-config`.
    pub async fn add_flag(&self, components: &[Component], name: &str, value: &str) {
        for component in components {
            if *component == Component::Kubelet {
                let nodes = [CONTROL_PLANE, WORKERS].concat();
                self.rewrite(&nodes, KUBELET_FLAGS, " --pod-manifest", &format!(" --{name}={value} --pod-manifest"))
                    .await;
                continue;
            }
            let (path, anchor) = (kubeadm::usual_path(*component), "    - --oidc");
            self.rewrite(&CONTROL_PLANE, &path, anchor, &format!("    - --{name}={value}\n{anchor}")).await;
            let section = if *component == Component::ApiServer { "apiServer" } else { "controllerManager" };
            let (stored, anchor) = (self.texts().1, format!("{section}:\n  extraArgs:\n"));
            let text = stored[kubeadm::CONFIG_KEY]
                .as_str()
                .unwrap()
                .replace(&anchor, &format!("{anchor}    {name}: {value}\n"));
            self.cluster.put(&kubeadm::config_map(), &json!({"data": {kubeadm::CONFIG_KEY: text}}));
        }
    }

    pub async fn helm_values(self: &Rc<Self>) -> Value {
        let text = helm::values(&self.session(), None).await.unwrap().product.unwrap();
        assert!(!text.contains(SECRET));
        yaml::document(&text).unwrap()
    }

    /// As the chart of the AWS CCM renders them.
    pub async fn helm_install(&self, values: &Value) {
        let (labels, image) = (json!({"k8s-app": RELEASE}), &values["image"]);
        let image = format!("{}:{}", image["repository"].as_str().unwrap(), image["tag"].as_str().unwrap());
        let container = json!({"name": CONTAINER, "image": image, "args": values["args"], "env": values["env"],
            "volumeMounts": values["extraVolumeMounts"]});
        let pod = json!({"serviceAccountName": RELEASE, "hostNetwork": values["hostNetworking"], "dnsPolicy": values["dnsPolicy"],
            "tolerations": values["tolerations"], "nodeSelector": values["nodeSelector"], "volumes": values["extraVolumes"],
            "containers": [container]});
        let metadata = json!({"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": RELEASE}});
        let spec =
            json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        self.cluster.put(&chart_workload(), &json!({"metadata": metadata, "spec": spec}));
        self.idle(10).await;
    }
}
