//! The CCM's objects.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{Container, HTTPGetAction, PodSpec, Probe, Secret, Toleration};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::ccm_spec::{CONFIG_KEY, CcmSpec, SECURE_PORT};
use super::{api_address, node_manager, rbac};
use crate::flags::CLOUD_CONFIG;
use crate::model::{Controller, Failure, HostMount, Kind, Manifest, Minor, StepName, UNINITIALIZED_TAINT};
use crate::workload::{self, manifest, non_empty, pod};

pub const CONTAINER: &str = "cloud-controller-manager";
pub const CONFIG_FOLDER: &str = "/etc/cloud-controller-manager";
const IPAM_FLAGS: [&str; 6] = [
    "allocate-node-cidrs",
    "cidr-allocator-type",
    "service-cluster-ip-range",
    "node-cidr-mask-size",
    "node-cidr-mask-size-ipv4",
    "node-cidr-mask-size-ipv6",
];

impl CcmSpec<'_> {
    /// The objects as they stand once a step is done, in the order in which to create them.
    pub fn manifests(&self, step: StepName) -> Result<Vec<Manifest>, Failure> {
        let mut manifests = rbac::manifests(&self.name(), &self.profile, self.minor);
        if let Some(data) = non_empty(self.secret_data()).filter(|_| self.existing_secret().is_none()) {
            let secret = Secret { type_: Some("Opaque".into()), string_data: Some(data), ..Default::default() };
            manifests.push(manifest(Kind::Secret.in_system(&self.name()), secret));
        }
        if step >= StepName::StartCcm {
            manifests.push(daemon_set(self, step)?);
        }
        if let Some(manager) = self.profile.node_manager.as_ref().filter(|_| self.has_node_manager_after(step)) {
            manifests.extend(node_manager::manifests(self, manager, step)?);
        }
        Ok(manifests)
    }

    /// Those of every workload that runs once a step is done.
    pub fn images(&self, step: StepName) -> Result<Vec<String>, Failure> {
        Ok(self.manifests(step)?.iter().flat_map(|manifest| workload::images(&manifest.content)).collect())
    }

    pub fn args(&self, step: StepName) -> Vec<String> {
        args(self, step)
    }
}

fn args(ccm_spec: &CcmSpec, step: StepName) -> Vec<String> {
    let (inherited, profile) = (ccm_spec.inherited_flags(), &ccm_spec.profile);
    let (routes, ipam) = (ccm_spec.gets(Controller::Route), ccm_spec.gets(Controller::NodeIpam));
    let mut controllers = ccm_spec.controllers_after(step);
    if step == StepName::Finish && ccm_spec.has_node_manager_after(step) && controllers.len() > 1 {
        controllers.remove(&Controller::CloudNode);
    }
    let controllers: Vec<_> = controllers.into_iter().map(|one| profile.name_of(one)).collect();

    let mut args = vec![format!("--cloud-provider={}", ccm_spec.cloud())];
    args.extend(ccm_spec.has_config().then(|| format!("--cloud-config={CONFIG_FOLDER}/{CONFIG_KEY}")));
    args.push(format!("--cluster-name={}", inherited.cluster_name()));
    args.push(format!("--controllers={}", controllers.join(",")));
    // Always written: a CCM's default is true, whatever --allocate-node-cidrs says.
    args.push(format!("--configure-cloud-routes={routes}"));
    // The libraries of 1.20 and older start no route controller without it. It allocates nothing by itself.
    args.extend((routes && !ipam && ccm_spec.minor <= Minor(20)).then(|| "--allocate-node-cidrs=true".into()));
    let carried = (routes || ipam).then_some("cluster-cidr").into_iter();
    let carried = carried.chain(IPAM_FLAGS.into_iter().filter(|_| ipam)).chain(profile.carried_flags.iter().copied());
    for name in carried.filter(|name| inherited.has(name)) {
        let family = match inherited.get("cluster-cidr") {
            _ if name != "node-cidr-mask-size" || !profile.needs_mask_family => "",
            Some(cidr) if cidr.contains(':') => "-ipv6",
            _ => "-ipv4",
        };
        args.push(format!("--{name}{family}={}", inherited.get(name).unwrap_or("true")));
    }
    let clears_mask = ipam && profile.has_default_mask && !inherited.has("node-cidr-mask-size");
    args.extend(clears_mask.then(|| "--node-cidr-mask-size=0".into()));
    let fixed = [&["--leader-elect=true"], profile.listen_args, profile.extra_args, &["--v=2"]].concat();
    args.extend(fixed.into_iter().map(String::from));
    args
}

fn daemon_set(ccm_spec: &CcmSpec, step: StepName) -> Result<Manifest, Failure> {
    let (name, image) = (ccm_spec.name(), ccm_spec.image()?);
    let secret = ccm_spec.existing_secret().unwrap_or(&name);
    let mut env = api_address::local(ccm_spec);
    env.extend(ccm_spec.profile.env.iter().map(|(name, value)| pod::env(name, value)));
    env.extend(ccm_spec.secret_env().into_iter().map(|(name, _)| pod::env_from_secret(name, secret)));

    let files = [CONFIG_KEY].into_iter().chain(ccm_spec.secret_files().into_keys());
    let config =
        ccm_spec.has_config().then(|| pod::read_only_mount(pod::secret_volume("config", secret, files), CONFIG_FOLDER));
    let from_host = host_mounts(ccm_spec);
    // kube-controller-manager read those files as root, and some images have another user.
    let user = (!from_host.is_empty()).then_some(0);
    let (mounts, volumes): (Vec<_>, Vec<_>) = config.into_iter().chain(pod::host_mounts(from_host)).unzip();

    let health = HTTPGetAction {
        host: Some("127.0.0.1".into()),
        port: IntOrString::Int(SECURE_PORT.into()),
        scheme: Some(ccm_spec.profile.health_scheme.into()),
        path: Some("/healthz".into()),
        http_headers: None,
    };
    let container = Container {
        command: ccm_spec.provider.command(&image, ccm_spec.minor).map(|command| vec![command.into()]),
        args: Some(args(ccm_spec, step)),
        env: non_empty(env),
        volume_mounts: non_empty(mounts),
        liveness_probe: Some(Probe {
            http_get: Some(health),
            initial_delay_seconds: Some(30),
            timeout_seconds: Some(15),
            failure_threshold: Some(8),
            ..Default::default()
        }),
        ..pod::container(CONTAINER, image, ["100m", "64Mi"], user)
    };
    let spec = PodSpec {
        affinity: Some(pod::affinity(&ccm_spec.role_labels())),
        tolerations: Some(tolerations(ccm_spec)),
        containers: vec![container],
        volumes: non_empty(volumes),
        ..Default::default()
    };
    Ok(pod::daemon_set(&name, &ccm_spec.spec.pull_secrets, spec))
}

/// By key alone, as values and effects vary. A DaemonSet tolerates the other `node.kubernetes.io` taints by itself.
pub fn tolerations(ccm_spec: &CcmSpec) -> Vec<Toleration> {
    let taints = ccm_spec.nodes().into_iter().flat_map(|node| &node.taints).map(|taint| taint.key.as_str());
    let lasting =
        taints.filter(|key| !key.starts_with("node.kubernetes.io/") && !key.starts_with("node.cloudprovider."));
    // RKE taints a control-plane node that has etcd too.
    let unseen = ccm_spec.snapshot.nodes.value().is_none().then_some("node-role.kubernetes.io/etcd");
    let keys: BTreeSet<_> = lasting
        .chain(unseen)
        .chain(ccm_spec.role_labels())
        .chain([UNINITIALIZED_TAINT, "node.kubernetes.io/not-ready"])
        .collect();
    keys.into_iter().map(|key| pod::toleration(Some(key))).collect()
}

/// The files that the config or a variable names, and what kube-controller-manager mounts for its provider's SDK: CA bundles
/// and credential files. Those are its read-only mounts that none of its flags explains, so never the cluster's keys.
pub fn host_mounts(ccm_spec: &CcmSpec) -> Vec<HostMount> {
    let (pod, flags) = (ccm_spec.controller_manager(), ccm_spec.inherited_flags());
    // The config's own folder can hold a credentials file too.
    let explains = |mount: &HostMount, value: &str| {
        if Some(value) == flags.get(CLOUD_CONFIG) { mount.mount_path == value } else { mount.holds(value) }
    };
    let is_for_sdk = |mount: &&HostMount| mount.read_only && !flags.values().any(|value| explains(mount, value));
    let mut mounts: Vec<_> = pod.into_iter().flat_map(|pod| &pod.mounts).filter(is_for_sdk).cloned().collect();
    let of_config = ccm_spec.conversion.needs.host_files.iter().map(|file| (file, "File"));
    // A variable may name a folder, or a file that its SDK does without.
    let variables = pod.into_iter().flat_map(|pod| &pod.env_files);
    let passed_on = variables.filter(|(name, _)| ccm_spec.secret_env().iter().any(|(own, _)| own == name));
    for (file, path_type) in of_config.chain(passed_on.map(|(_, path)| (path, ""))) {
        if !mounts.iter().any(|mount| mount.holds(file)) {
            let host_path = pod.and_then(|pod| pod.host_path(file)).unwrap_or(file.clone());
            let path_type = Some(path_type.into());
            mounts.push(HostMount { host_path, mount_path: file.clone(), read_only: true, path_type });
        }
    }
    mounts
}
