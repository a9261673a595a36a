//! The CCM's DaemonSet. It depends on nothing that waits for the CCM: no pod network, cluster DNS or Service IP.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::design::{CONFIG_KEY, Design, SECURE_PORT, manifest};
use crate::flags::{CLOUD_CONFIG, Flags};
use crate::model::{
    Component, ControlPlanePod, Controller, Failure, HostMount, Kind, Manifest, Minor, StepName, UNINITIALIZED_TAINT,
};
use crate::syntax::yaml;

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

pub fn args(design: &Design, step: StepName) -> Vec<String> {
    let (inherited, program) = (design.inherited_flags(), &design.program);
    let (routes, ipam) = (design.manages_routes(), design.gets(Controller::NodeIpam));
    let mut controllers = design.controllers_after(step);
    if step == StepName::Finish && design.has_node_manager_after(step) && controllers.len() > 1 {
        controllers.remove(&Controller::CloudNode);
    }
    let controllers: Vec<_> = controllers.into_iter().map(|one| program.name_of(one)).collect();

    let mut args = vec![format!("--cloud-provider={}", design.cloud())];
    args.extend(design.has_config().then(|| format!("--cloud-config={CONFIG_FOLDER}/{CONFIG_KEY}")));
    args.push(format!("--cluster-name={}", inherited.cluster_name()));
    args.push(format!("--controllers={}", controllers.join(",")));
    // Always written: a CCM's default is true, whatever --allocate-node-cidrs says.
    args.push(format!("--configure-cloud-routes={routes}"));
    // The libraries of 1.20 and older start no route controller without it. It allocates nothing by itself.
    args.extend((routes && !ipam && design.minor <= Minor(20)).then(|| "--allocate-node-cidrs=true".into()));
    let carried = (routes || ipam).then_some("cluster-cidr").into_iter();
    let carried = carried.chain(IPAM_FLAGS.into_iter().filter(|_| ipam)).chain(program.carried_flags.iter().copied());
    for name in carried.filter(|name| inherited.has(name)) {
        let family = match inherited.get("cluster-cidr") {
            _ if name != "node-cidr-mask-size" || !program.needs_mask_family => "",
            Some(cidr) if cidr.contains(':') => "-ipv6",
            _ => "-ipv4",
        };
        args.push(format!("--{name}{family}={}", inherited.get(name).unwrap_or("true")));
    }
    let clears_mask = ipam && program.has_default_mask && !inherited.has("node-cidr-mask-size");
    args.extend(clears_mask.then(|| "--node-cidr-mask-size=0".into()));
    let fixed = [&["--leader-elect=true"], program.listen_args, program.extra_args, &["--v=2"]].concat();
    args.extend(fixed.into_iter().map(String::from));
    args
}

fn non_empty(list: Vec<Value>) -> Option<Vec<Value>> {
    (!list.is_empty()).then_some(list)
}

pub fn security_context(user: Option<u32>) -> Value {
    let mut context =
        json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}});
    json_patch::merge(&mut context, &json!({"runAsUser": user}));
    context
}

/// What the CCM's DaemonSet and the node manager's have in common, around the rest of a pod's spec.
pub fn daemon_set_of(design: &Design, name: &str, rest: &Value) -> Value {
    let mut pod = json!({
        "serviceAccountName": name,
        "priorityClassName": "system-node-critical",
        "hostNetwork": true,
        "dnsPolicy": "Default",
    });
    let pull_secrets = design.options.pull_secrets.iter().map(|name| json!({"name": name})).collect();
    json_patch::merge(&mut pod, &json!({"imagePullSecrets": non_empty(pull_secrets)}));
    json_patch::merge(&mut pod, rest);
    let labels = json!({"app.kubernetes.io/name": name});
    json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}})
}

pub fn daemon_set(design: &Design, step: StepName) -> Result<Manifest, Failure> {
    let name = design.name();
    let secret = design.existing_secret().unwrap_or(&name);
    let from_secret = |name: &str| json!({"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": name}}});
    let mut env = api_address(design);
    env.extend(design.program.env.iter().map(|(name, value)| json!({"name": name, "value": value})));
    env.extend(design.secret_env().into_iter().map(|(name, _)| from_secret(name)));

    let config = design.has_config().then(|| {
        let files = [CONFIG_KEY].into_iter().chain(design.secret_files().into_keys());
        let items: Vec<_> = files.map(|key| json!({"key": key, "path": key})).collect();
        let volume = json!({"name": "config", "secret": {"secretName": secret, "items": items}});
        (volume, json!({"name": "config", "mountPath": CONFIG_FOLDER, "readOnly": true}))
    });
    let from_host = host_mounts(design);
    // kube-controller-manager read those files as root, and some images have another user.
    let user = (!from_host.is_empty()).then_some(0);
    let from_host = from_host.into_iter().zip(1..).map(|(mount, number)| {
        let name = format!("host-{number}");
        let volume =
            json!({"name": name, "hostPath": {"path": mount.host_path, "type": mount.path_type.unwrap_or_default()}});
        (volume, json!({"name": name, "mountPath": mount.mount_path, "readOnly": true}))
    });
    let (volumes, mounts): (Vec<_>, Vec<_>) = config.into_iter().chain(from_host).unzip();

    let mut container = json!({"name": CONTAINER, "image": design.image()?});

    // A merge patch leaves out what is null.
    json_patch::merge(
        &mut container,
        &json!({
            "command": design.provider.command(&design.image()?, design.minor).map(|command| [command]),
            "args": args(design, step),
            "env": non_empty(env),
            "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
            "securityContext": security_context(user),
            "livenessProbe": {
                "httpGet": {"host": "127.0.0.1", "port": SECURE_PORT, "scheme": design.program.health_scheme, "path": "/healthz"},
                "initialDelaySeconds": 30, "timeoutSeconds": 15, "failureThreshold": 8,
            },
            "volumeMounts": non_empty(mounts),
        }),
    );
    let role_terms: Vec<_> = design
        .role_labels()
        .iter()
        .map(|label| json!({"matchExpressions": [{"key": label, "operator": "Exists"}]}))
        .collect();
    let pod = json!({
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": role_terms}}},
        "tolerations": tolerations(design),
        "containers": [container],
        "volumes": non_empty(volumes),
    });
    Ok(manifest(Kind::DaemonSet.in_system(&name), daemon_set_of(design, &name, &pod)))
}

/// By key alone, as values and effects vary. A DaemonSet tolerates the other `node.kubernetes.io` taints by itself.
fn tolerations(design: &Design) -> Vec<Value> {
    let taints = design.nodes().into_iter().flat_map(|node| &node.taints).map(|taint| taint.key.as_str());
    let lasting =
        taints.filter(|key| !key.starts_with("node.kubernetes.io/") && !key.starts_with("node.cloudprovider."));
    // RKE taints a control-plane node that has etcd too.
    let unseen = design.snapshot.nodes.value().is_none().then_some("node-role.kubernetes.io/etcd");
    let keys: BTreeSet<_> = lasting
        .chain(unseen)
        .chain(design.role_labels())
        .chain([UNINITIALIZED_TAINT, "node.kubernetes.io/not-ready"])
        .collect();
    keys.into_iter().map(|key| json!({"key": key, "operator": "Exists"})).collect()
}

fn secure_port(pod: &ControlPlanePod) -> String {
    Flags::of(&pod.args).get("secure-port").unwrap_or("6443").into()
}

/// The API server on the pod's own host, where each has one.
fn api_address(design: &Design) -> Vec<Value> {
    let is_local = |pod: &&ControlPlanePod| {
        pod.host_ip.is_some() && Flags::of(&pod.args).get("advertise-address") == pod.host_ip.as_deref()
    };
    let servers = || design.snapshot.control_plane(Component::ApiServer);
    let local_port = |node: &str| servers().filter(is_local).find(|pod| pod.node == node).map(secure_port);
    let local_ports: BTreeSet<_> = design.nodes().iter().map(|node| local_port(&node.name)).collect();
    match (local_ports.first(), local_ports.len()) {
        (Some(Some(port)), 1) => {
            api_variables(&json!({"valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}), port)
        }
        _ => cluster_api_address(design),
    }
}

/// The cluster's endpoint; else an API server's address; else nothing, which means the Service IP.
pub fn cluster_api_address(design: &Design) -> Vec<Value> {
    let mut servers = design.snapshot.control_plane(Component::ApiServer);
    let first_server =
        || servers.find_map(|pod| Some((Flags::of(&pod.args).get("advertise-address")?.to_string(), secure_port(pod))));
    let address = control_plane_endpoint(design).or_else(first_server);
    address.map(|(host, port)| api_variables(&json!({"value": host}), &port)).unwrap_or_default()
}

fn api_variables(host: &Value, port: &str) -> Vec<Value> {
    let mut host_variable = json!({"name": "KUBERNETES_SERVICE_HOST"});
    json_patch::merge(&mut host_variable, host);
    vec![host_variable, json!({"name": "KUBERNETES_SERVICE_PORT", "value": port})]
}

fn control_plane_endpoint(design: &Design) -> Option<(String, String)> {
    let config = yaml::document(design.snapshot.kubeadm_config.value()?).ok()?;
    let endpoint = config["controlPlaneEndpoint"].as_str().filter(|endpoint| !endpoint.is_empty())?;
    let with_port = endpoint.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let (host, port) = with_port.unwrap_or((endpoint, "6443"));
    Some((host.trim_matches(['[', ']']).into(), port.into()))
}

/// The files that the config or a variable names, and what kube-controller-manager mounts for its provider's SDK: CA bundles
/// and credential files. Those are its read-only mounts that none of its flags explains, so never the cluster's keys.
fn host_mounts(design: &Design) -> Vec<HostMount> {
    let (pod, flags) = (design.controller_manager(), design.inherited_flags());
    // The config's own folder can hold a credentials file too.
    let explains = |mount: &HostMount, value: &str| {
        if Some(value) == flags.get(CLOUD_CONFIG) { mount.mount_path == value } else { mount.holds(value) }
    };
    let is_for_sdk = |mount: &&HostMount| mount.read_only && !flags.values().any(|value| explains(mount, value));
    let mut mounts: Vec<_> = pod.into_iter().flat_map(|pod| &pod.mounts).filter(is_for_sdk).cloned().collect();
    let of_config = design.conversion.needs.host_files.iter().map(|file| (file, "File"));
    // A variable may name a folder, or a file that its SDK does without.
    let variables = pod.into_iter().flat_map(|pod| &pod.env_files);
    let passed_on = variables.filter(|(name, _)| design.secret_env().iter().any(|(own, _)| own == name));
    for (file, path_type) in of_config.chain(passed_on.map(|(_, path)| (path, ""))) {
        if !mounts.iter().any(|mount| mount.holds(file)) {
            let host_path = pod.and_then(|pod| pod.host_path(file)).unwrap_or(file.clone());
            mounts.push(HostMount {
                host_path,
                mount_path: file.clone(),
                read_only: true,
                path_type: Some(path_type.into()),
            });
        }
    }
    mounts
}
