//! The charts of the CCM and of the Cinder driver.

use serde_json::{Value, json};

use crate::flags::{self, CLOUD_PROVIDER, CONTROLLERS, Flags};
use crate::model::FlagEdit;
use crate::provider::chart::{CcmChart, Chart, DriverChart, Pod, RELEASE};

const REPOSITORY: &str = "https://kubernetes.github.io/cloud-provider-openstack";
pub const PROGRAM: &str = "/bin/openstack-cloud-controller-manager";

pub const CCM: CcmChart = Chart {
    name: "openstack-cloud-controller-manager",
    repository: REPOSITORY,
    version: "2.31.4",
    values: ccm,
    notes: &["The chart has no securityContext for the container, and its role may read every Secret."],
};

pub const CINDER: DriverChart = Chart {
    name: "openstack-cinder-csi",
    repository: REPOSITORY,
    version: "2.31.8",
    values: cinder,
    notes: &["The release must be called cinder-csi, as the selectors have its name."],
};

fn ccm(pod: &Pod, node_selector: &Value) -> Result<Value, String> {
    if pod.container["command"] != json!([PROGRAM]) || pod.spec["hostNetwork"] != true {
        return Err(format!("the chart runs {PROGRAM}, on the host's network"));
    }
    let args = pod.args()?;
    let flags = Flags::of(&args);
    // They follow the chart's own flags, and the last --cloud-config counts.
    let of_chart = [CLOUD_PROVIDER, CONTROLLERS, "cluster-name"].map(FlagEdit::remove);
    let further = flags::edited(&args, &[&of_chart[..], &pod.port_edits()].concat());
    Ok(json!({
     "nameOverride": RELEASE,
     "image": pod.image()?,
     "imagePullSecrets": pod.list("imagePullSecrets"),
     "cluster": {"name": json!(flags.cluster_name()).to_string()},
     "enabledControllers": flags.controller_items(),
     "controllerExtraArgs": further.iter().map(|arg| format!("- {arg}\n")).collect::<String>(),
     "secret": {"enabled": false, "create": false},
     "extraEnv": pod.list("env"),
     "dnsPolicy": pod.spec["dnsPolicy"],
     "priorityClassName": pod.spec["priorityClassName"],
     "nodeSelector": node_selector,
     "tolerations": pod.list("tolerations"),
     "resources": pod.container["resources"],
     "podSecurityContext": {"runAsUser": pod.container["securityContext"]["runAsUser"]},
     "extraVolumes": pod.list("volumes"),
     "extraVolumeMounts": pod.list("volumeMounts"),
    }))
}

fn cinder(controller: &Pod, node: &Pod) -> Result<Value, String> {
    let [args, node_args] = [controller.args()?, node.args()?];
    let is_of_chart =
        |arg: &&String| ["--endpoint=", "--cloud-config=", "--cluster="].iter().any(|start| arg.starts_with(start));
    if let Some(arg) = args.iter().chain(&node_args).find(|arg| !is_of_chart(arg)) {
        return Err(format!(
            "the chart gives the controller and the Nodes the same further flags, and only one needs {arg}"
        ));
    } else if node.image()? != controller.image()? {
        return Err("the controller and the Nodes have different images".into());
    }
    let own_volumes = ["config", "socket-dir", "plugin-dir", "kubelet-dir", "host-dev", "registration-dir"];
    // One file, as a host's file cannot be mounted inside a Secret's folder.
    let config = json!({"name": "cloud-config", "mountPath": "/etc/kubernetes/cloud.conf", "subPath": "cloud.conf", "readOnly": true});
    // The chart has one list for both, and a worker may lack the other files of a control-plane host.
    let mounts = [vec![config], node.list_without("volumeMounts", &own_volumes)].concat();
    Ok(json!({
     "clusterID": Flags::of(&args).get("cluster"),
     "secret": {"enabled": true, "create": false, "hostMount": false, "name": controller.find("volumes", "config")["secret"]["secretName"]},
     "storageClass": {"enabled": false},
     "imagePullSecrets": controller.list("imagePullSecrets"),
     "priorityClassName": node.spec["priorityClassName"],
     "csi": {"plugin": {
      "image": controller.image()?,
      "extraEnv": controller.list_without("env", &["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"]),
      "volumes": node.list_without("volumes", &own_volumes),
      "volumeMounts": mounts,
      "nodePlugin": {
       "kubeletDir": node.find("volumes", "kubelet-dir")["hostPath"]["path"],
       "dnsPolicy": node.spec["dnsPolicy"],
       "nodeSelector": node.spec["nodeSelector"],
      },
      "controllerPlugin": {
       "affinity": {"nodeAffinity": controller.spec["affinity"]["nodeAffinity"]},
       "tolerations": controller.list("tolerations"),
      },
     }},
    }))
}
