//! Keys in another letter case. Kubernetes and kubeadm pass over such a key, but its author meant the real one.

use std::sync::LazyLock;

use serde_json::Value;

/// The keys that ccmctl reads.
const KEYS: &str = "apiVersion kind items metadata name namespace uid labels annotations ownerReferences controller finalizers \
    spec status data providerID taints key value effect addresses address type conditions nodeInfo kubeletVersion operatingSystem \
    volumesInUse volumesAttached containers initContainers command args image env volumes volumeMounts nodeName nodeSelector \
    template tolerations hostNetwork dnsPolicy loadBalancer ingress ports provisioner drivers phase containerStatuses \
    clusterName kubernetesVersion networking podSubnet apiServer controllerManager scheduler extraArgs extraVolumes \
    nodeRegistration kubeletExtraArgs featureGates serverTLSBootstrap cloud-provider cloud-config feature-gates \
    hostname-override node-ip enable-admission-plugins configure-cloud-routes";
const KINDS: &str = "List Node Pod Service ConfigMap Secret DaemonSet Deployment StatefulSet CronJob PersistentVolume \
    StorageClass CSIDriver CSINode ClusterConfiguration InitConfiguration JoinConfiguration KubeletConfiguration Cluster \
    InstanceGroup KubeOneCluster KubeadmControlPlane KubeadmConfig KubeadmConfigTemplate MachineDeployment";
/// Below these, keys are the author's own, or kOps's.
const FREE: [&str; 10] = [
    "cloudConfig",
    "labels",
    "annotations",
    "data",
    "stringData",
    "nodeSelector",
    "selector",
    "matchLabels",
    "parameters",
    "featureGates",
];

/// Returns the right spelling of one key that it has changed.
pub fn normalise(value: &mut Value) -> Option<&'static str> {
    static KNOWN: LazyLock<Vec<&str>> = LazyLock::new(|| KEYS.split_whitespace().collect());
    match value {
        Value::Array(items) => items.iter_mut().fold(None, |found, item| normalise(item).or(found)),
        Value::Object(fields) => {
            let right = |key: &String| {
                Some((key.clone(), *KNOWN.iter().find(|known| known.eq_ignore_ascii_case(key) && *known != key)?))
            };
            let wrong: Vec<_> =
                fields.keys().filter_map(right).filter(|(_, known)| !fields.contains_key(*known)).collect();
            for (key, known) in &wrong {
                fields.shift_remove(key).into_iter().for_each(|value| _ = fields.insert(known.to_string(), value));
            }
            let written = fields.get("kind").and_then(Value::as_str);
            let is_meant = |kind: &&str| written.is_some_and(|its| its != *kind && its.eq_ignore_ascii_case(kind));
            let kind = fields.contains_key("apiVersion").then(|| KINDS.split_whitespace().find(is_meant)).flatten();
            fields.extend(kind.map(|kind| ("kind".into(), kind.into())));
            let below = fields.iter_mut().filter(|(key, _)| !FREE.contains(&key.as_str()));
            below.fold(wrong.first().map(|(_, known)| *known).or(kind), |found, (_, value)| found.or(normalise(value)))
        }
        _ => None,
    }
}
