//! A driver's controller and node pods. On a host's network they open no port, so that two drivers can share it.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{
    DaemonSet, DaemonSetSpec, Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment,
};
use k8s_openapi::api::core::v1::*;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::driver::{CsiDriver, DriverWorkload, Release, Setup};
use super::sidecars::Sidecar;
use crate::flags::{self, Flags};
use crate::model::{Component, DRIVER_LABEL, Failure, HOSTNAME_LABEL, HostMount, Kind, MANAGED_BY, Manifest, sha256};
use crate::provider::api_address;
use crate::provider::ccm_spec::CcmSpec;
use crate::provider::manifests::{host_mounts, tolerations};
use crate::workload::{manifest, non_empty, pod};

const USUAL_ROOT: &str = "/var/lib/kubelet";
const SOCKET_ARG: &str = "--csi-address=/csi/csi.sock";
const CONTROLLER_LABEL: &str = "ccmctl/csi-controller";
const ROOT_LABEL: &str = "ccmctl/kubelet-root";

type Mounts = Vec<(VolumeMount, Volume)>;

pub struct Pods<'a> {
    pub driver: &'static CsiDriver,
    pub ccm_spec: &'a CcmSpec<'a>,
    pub release: &'static Release,
    pub setup: &'a Setup,
    /// The keys of the driver's Secret.
    pub variables: Vec<&'a str>,
    pub files: Vec<&'a str>,
}

impl Pods<'_> {
    pub fn deployment(&self) -> Result<Manifest, Failure> {
        let (driver, ccm_spec, workload) = (self.driver, self.ccm_spec, &self.driver.controller);
        let empty_dir = Volume { name: "socket-dir".into(), empty_dir: Some(Default::default()), ..Default::default() };
        let socket = pod::mount(empty_dir, "/csi");
        let mounts = [vec![socket.clone()], self.config_mounts(host_mounts(ccm_spec))].concat();
        let is_on_host = !self.setup.controller_on_pod_network;
        let api = if is_on_host { api_address::local(ccm_spec) } else { Vec::new() };
        let own = self.driver_container(workload, &self.setup.controller_args, &mounts)?;
        let env = [api.clone(), self.env(&self.setup.controller_env, true)].concat();
        let mut containers = vec![Container { env: non_empty(env), ..own }];
        if let Some((name, image_name, args)) = workload.companion {
            let (name, image) = (name.to_string(), Some(self.driver_image(name, Some(image_name))?));
            containers.push(Container { name, image, args: Some(strings(args)), ..containers[0].clone() });
        }
        for sidecar in driver.controller_sidecars() {
            let container =
                self.sidecar(sidecar, sidecar.name(), self.sidecar_args(sidecar), std::slice::from_ref(&socket));
            containers.push(Container { env: non_empty(api.clone()), ..container });
        }

        let own_label = [(CONTROLLER_LABEL.to_string(), driver.name.to_string())];
        let apart = PodAffinityTerm {
            label_selector: Some(LabelSelector {
                match_labels: Some(own_label.clone().into()),
                match_expressions: None,
            }),
            topology_key: HOSTNAME_LABEL.into(),
            ..Default::default()
        };
        let apart = PodAntiAffinity {
            required_during_scheduling_ignored_during_execution: Some(vec![apart]),
            ..Default::default()
        };
        // The drain of a sole control-plane Node needs it, to detach that Node's volumes.
        let cordon = pod::toleration(Some("node.kubernetes.io/unschedulable"));
        let spec = PodSpec {
            affinity: Some(Affinity { pod_anti_affinity: Some(apart), ..pod::affinity(&ccm_spec.role_labels()) }),
            tolerations: Some([tolerations(ccm_spec), vec![cordon]].concat()),
            priority_class_name: Some("system-cluster-critical".into()),
            containers,
            volumes: Some(mounts.into_iter().map(|(_, volume)| volume).collect()),
            ..Default::default()
        };
        // With a pod on each Node that fits, a further one could not be scheduled.
        let rolling_update = RollingUpdateDeployment {
            max_surge: Some(IntOrString::Int(0)),
            max_unavailable: Some(IntOrString::Int(1)),
        };
        let (selector, mut template) = self.template(workload, None, own_label.into(), spec);
        template.spec.iter_mut().for_each(|spec| spec.host_network = is_on_host.then_some(true));
        let spec = DeploymentSpec {
            replicas: Some(if ccm_spec.nodes().len() > 1 { 2 } else { 1 }),
            strategy: Some(DeploymentStrategy {
                type_: Some("RollingUpdate".into()),
                rolling_update: Some(rolling_update),
            }),
            selector,
            template,
            ..Default::default()
        };
        Ok(manifest(driver.controller(), Deployment { spec: Some(spec), ..Default::default() }))
    }

    fn sidecar_args(&self, sidecar: Sidecar) -> Vec<String> {
        let own = match sidecar {
            Sidecar::Provisioner => [&["--extra-create-metadata=true"], &self.setup.provisioner_args[..]].concat(),
            // Or it would watch every pod.
            Sidecar::Resizer => vec!["--handle-volume-inuse-error=false"],
            Sidecar::Attacher | Sidecar::Registrar => Vec::new(),
        };
        let timeout = format!("--timeout={}s", self.driver.timeout);
        strings(&[&[SOCKET_ARG, "--leader-election=true", &timeout], &own[..]].concat())
    }

    /// One for each kubelet root folder. The first is also for the Nodes that join later.
    pub fn daemon_sets(&self) -> Result<Vec<Manifest>, Failure> {
        let (usual, others) = self.roots();
        let by_name = |operator: &str, node: &&str| NodeSelectorRequirement {
            key: "metadata.name".into(),
            operator: operator.into(),
            values: Some(vec![node.to_string()]),
        };
        // A field takes one value only.
        let term = |fields| NodeSelectorTerm { match_fields: Some(fields), match_expressions: None };
        let but_others = non_empty(others.values().flatten().map(|node| by_name("NotIn", node)).collect());
        let mut manifests = vec![self.daemon_set(usual, None, Vec::from_iter(but_others.map(term)))?];
        for (root, nodes) in &others {
            let terms = nodes.iter().map(|node| term(vec![by_name("In", node)])).collect();
            manifests.push(self.daemon_set(root, Some(&sha256(root.as_bytes())[..8]), terms)?);
        }
        Ok(manifests)
    }

    /// The kubelet root folder that most Nodes have, and each other one with its Nodes.
    fn roots(&self) -> (&str, BTreeMap<&str, Vec<&str>>) {
        let snapshot = self.ccm_spec.snapshot;
        let is_linux = |node: &str| snapshot.node(node).is_none_or(|node| node.os != "windows");
        let [running, declared] = [flags::instances(snapshot), flags::declared(snapshot)].map(|mut instances| {
            instances.retain(|instance| instance.component == Component::Kubelet && is_linux(instance.node));
            instances
        });
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for kubelet in if running.is_empty() { declared } else { running } {
            nodes.entry(root_of(&kubelet.flags)).or_default().push(kubelet.node);
        }
        let commonest = nodes.iter().max_by_key(|(root, nodes)| (nodes.len(), **root == USUAL_ROOT));
        let usual = commonest.map_or(USUAL_ROOT, |(root, _)| root);
        nodes.retain(|root, nodes| {
            nodes.retain(|node| snapshot.node(node).is_some());
            *root != usual && !nodes.is_empty()
        });
        (usual, nodes)
    }

    pub fn notes(&self) -> Vec<String> {
        let ((usual, others), snapshot) = (self.roots(), self.ccm_spec.snapshot);
        let mut nodes = snapshot.nodes.items().iter();
        let is_guess = snapshot.nodes.value().is_none() || nodes.any(|node| node.kubelet_args.value().is_none());
        let guess =
            is_guess.then(|| format!("A kubelet whose flags were not read is taken to have the root folder {usual}."));
        let by_name = others.keys().map(|root| {
            format!(
                "The DaemonSet for the kubelet root folder {root} names its Nodes. Add any that joins with that folder."
            )
        });
        guess.into_iter().chain(by_name).collect()
    }

    fn daemon_set(&self, root: &str, suffix: Option<&str>, terms: Vec<NodeSelectorTerm>) -> Result<Manifest, Failure> {
        let (driver, workload) = (self.driver, &self.driver.node);
        let plugin_folder = format!("{root}/plugins/{}", driver.name);
        let socket = pod::mount(pod::host_volume("plugin-dir", &plugin_folder, "DirectoryOrCreate"), "/csi");
        let registry = pod::host_volume("registration-dir", &format!("{root}/plugins_registry"), "Directory");
        let registry = pod::mount(registry, "/registration");
        let mut kubelet = pod::mount(pod::host_volume("kubelet-dir", root, "Directory"), root);
        kubelet.0.mount_propagation = Some("Bidirectional".into());
        let mut mounts = vec![socket.clone(), kubelet];
        for folder in driver.host_folders {
            mounts.push(pod::mount(
                pod::host_volume(&format!("host{}", folder.replace('/', "-")), folder, "Directory"),
                folder,
            ));
        }
        if driver.node_needs_config {
            // A worker may lack the other files of a control-plane host.
            let named = &self.ccm_spec.conversion.needs.host_files;
            let mut from_host = host_mounts(self.ccm_spec);
            from_host.retain(|mount| {
                mount.path_type.as_deref() == Some("DirectoryOrCreate") || named.iter().any(|file| mount.holds(file))
            });
            mounts.extend(self.config_mounts(from_host));
        }

        let env = [api_address::of_cluster(self.ccm_spec), self.env(&self.setup.node_env, driver.node_needs_config)];
        let own = self.driver_container(workload, &self.setup.node_args, &mounts)?;
        let args = vec![SOCKET_ARG.into(), format!("--kubelet-registration-path={plugin_folder}/csi.sock")];
        let registrar = self.sidecar(Sidecar::Registrar, driver.registrar, args, &[socket, registry.clone()]);
        // Under SELinux, only a privileged registrar may use a privileged driver's socket.
        let privileged = SecurityContext { privileged: Some(true), run_as_user: Some(0), ..Default::default() };
        let containers = [Container { env: non_empty(env.concat()), ..own }, registrar]
            .map(|container| Container { security_context: Some(privileged.clone()), ..container });
        let spec = PodSpec {
            affinity: non_empty(terms).map(pod::node_affinity),
            node_selector: Some([("kubernetes.io/os".into(), "linux".into())].into()),
            tolerations: Some(vec![pod::toleration(None)]),
            priority_class_name: Some("system-node-critical".into()),
            containers: containers.into(),
            volumes: Some(mounts.into_iter().chain([registry]).map(|(_, volume)| volume).collect()),
            ..Default::default()
        };
        let (selector, template) = self.template(workload, suffix, BTreeMap::new(), spec);
        let name = suffix.map_or(workload.name.into(), |suffix| format!("{}-{suffix}", workload.name));
        let spec = Some(DaemonSetSpec { selector, template, ..Default::default() });
        Ok(manifest(Kind::DaemonSet.in_system(&name), DaemonSet { spec, ..Default::default() }))
    }

    /// With ccmctl's label, a drain leaves the pods where they are.
    fn template(
        &self,
        workload: &DriverWorkload,
        root: Option<&str>,
        mut labels: BTreeMap<String, String>,
        spec: PodSpec,
    ) -> (LabelSelector, PodTemplateSpec) {
        let owned = |(key, value): (&str, &str)| (key.to_string(), value.to_string());
        let selected = workload.selector.iter().copied().chain(root.map(|digest| (ROOT_LABEL, digest)));
        let selected: BTreeMap<_, _> = selected.map(owned).collect();
        labels.extend(selected.clone().into_iter().chain([MANAGED_BY, (DRIVER_LABEL, self.driver.name)].map(owned)));
        let template = pod::template(workload.account, &self.ccm_spec.spec.pull_secrets, labels, spec);
        (LabelSelector { match_labels: Some(selected), match_expressions: None }, template)
    }

    fn secret_name(&self) -> &str {
        self.ccm_spec.spec.csi_secret.as_deref().unwrap_or(self.driver.secret)
    }

    fn config_mounts(&self, from_host: Vec<HostMount>) -> Mounts {
        let secret = pod::secret_volume("config", self.secret_name(), self.files.iter().copied());
        let config = (!self.files.is_empty()).then(|| pod::read_only_mount(secret, Setup::FOLDER));
        config.into_iter().chain(pod::host_mounts(from_host)).collect()
    }

    fn env(&self, own: &[(&str, String)], has_secrets: bool) -> Vec<EnvVar> {
        let node = self.setup.node_name_variable.map(|name| pod::env_from_field(name, "spec.nodeName"));
        let secrets =
            self.variables.iter().filter(|_| has_secrets).map(|name| pod::env_from_secret(name, self.secret_name()));
        node.into_iter().chain(own.iter().map(|(name, value)| pod::env(name, value))).chain(secrets).collect()
    }

    fn driver_container(
        &self,
        workload: &DriverWorkload,
        args: &[String],
        mounts: &Mounts,
    ) -> Result<Container, Failure> {
        let args = [strings(workload.args), args.into()].concat();
        let mut container = container(workload.container, self.driver_image(workload.container, None)?, args, mounts);
        container.command = workload.command.map(|program| vec![program.into()]);
        // Some drivers write temporary files.
        container.security_context.iter_mut().for_each(|context| context.read_only_root_filesystem = None);
        Ok(container)
    }

    fn sidecar(&self, sidecar: Sidecar, name: &str, args: Vec<String>, mounts: &[(VolumeMount, Volume)]) -> Container {
        let spec = self.ccm_spec.spec;
        let usual = || spec.mirrored(&sidecar.default_image(self.ccm_spec.minor, self.setup.provisioner_tag));
        container(name, spec.csi_images.get(name).cloned().unwrap_or_else(usual), args, mounts)
    }

    fn driver_image(&self, container: &str, image_name: Option<&str>) -> Result<String, Failure> {
        let (spec, Release { tag, is_published, .. }) = (self.ccm_spec.spec, self.release);
        match spec.csi_images.get(container) {
            Some(chosen) => Ok(chosen.clone()),
            None if *is_published || spec.image_registry.is_some() => {
                Ok(spec.mirrored(&self.release.image(image_name)))
            }
            None => Err(Failure::new(format!("upstream has deleted the images of {} {tag}", self.driver.name))
                .hint(format!("name a copy with --csi-image {container}=REF, or a mirror with --image-registry"))),
        }
    }
}

fn root_of<'a>(kubelet: &Flags<'a>) -> &'a str {
    kubelet.get("root-dir").map(|root| root.trim_end_matches('/')).filter(|root| !root.is_empty()).unwrap_or(USUAL_ROOT)
}

/// All run as root, as they share the driver's socket.
fn container(name: &str, image: String, args: Vec<String>, mounts: &[(VolumeMount, Volume)]) -> Container {
    Container {
        args: Some(args),
        volume_mounts: Some(mounts.iter().map(|(mount, _)| mount.clone()).collect()),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..pod::container(name, image, ["10m", "40Mi"], Some(0))
    }
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}
