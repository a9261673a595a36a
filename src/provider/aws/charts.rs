//! The charts of the CCM and of the EBS driver.

use serde_json::{Value, json};

use crate::flags::{self, Flags};

use crate::provider::chart::{CcmChart, Chart, DriverChart, Pod, RELEASE};

pub const CCM: CcmChart = Chart {
    name: "aws-cloud-controller-manager",
    repository: "https://kubernetes.github.io/cloud-provider-aws",
    version: "0.0.11",
    values: ccm,
    notes: &["The chart gives the CCM no liveness probe, and a wider role."],
};

pub const EBS: DriverChart = Chart {
    name: "aws-ebs-csi-driver",
    repository: "https://kubernetes-sigs.github.io/aws-ebs-csi-driver",
    version: "2.44.0",
    values: ebs,
    notes: &["The release must be called aws-ebs-csi-driver, as the selectors have its name."],
};

fn ccm(pod: &Pod, node_selector: &Value) -> Result<Value, String> {
    if !pod.container["command"].is_null() {
        return Err("it has a command, and the chart runs the image's own".into());
    } else if pod.spec["priorityClassName"] != "system-node-critical" {
        return Err("the chart's priority class is system-node-critical".into());
    }
    Ok(json!({
     "nameOverride": RELEASE,
     "image": pod.image()?,
     "imagePullSecrets": pod.list("imagePullSecrets"),
     "args": flags::edited(&pod.args()?, &pod.port_edits()),
     "env": pod.list("env"),
     "hostNetworking": pod.spec["hostNetwork"] == true,
     "dnsPolicy": pod.spec["dnsPolicy"],
     "nodeSelector": node_selector,
     "tolerations": pod.list("tolerations"),
     "resources": pod.container["resources"],
     "securityContext": pod.container["securityContext"],
     "podSecurityContext": pod.spec["securityContext"],
     "extraVolumes": pod.list("volumes"),
     "extraVolumeMounts": pod.list("volumeMounts"),
    }))
}

/// Those that the chart does not write itself.
fn further_args(pod: &Pod) -> Vec<Value> {
    let is_own =
        |arg: &str| ["--endpoint=", "--v=", "--k8s-tag-cluster-id="].iter().any(|start| arg.starts_with(start));
    pod.list("args").into_iter().skip(1).filter(|arg| !arg.as_str().is_some_and(is_own)).collect()
}

fn ebs(controller: &Pod, node: &Pod) -> Result<Value, String> {
    let image = controller.image()?;
    if !image["tag"].as_str().is_some_and(|tag| tag.starts_with("v1.44.")) || node.image()? != image {
        return Err("the chart's flags are those of v1.44, in the controller and on the Nodes".into());
    }
    let args: Vec<_> = controller.list("args").iter().filter_map(|arg| arg.as_str().map(String::from)).collect();
    let own_variables = ["CSI_NODE_NAME", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"];
    let mut env = controller.list_without("env", &own_variables);
    // The chart has a variable of that name, from a ConfigMap. The SDK reads this one.
    env.iter_mut()
        .filter(|one| one["name"] == "AWS_EC2_ENDPOINT")
        .for_each(|one| one["name"] = "AWS_ENDPOINT_URL_EC2".into());
    let pull_secrets: Vec<_> =
        controller.list("imagePullSecrets").iter().map(|secret| secret["name"].clone()).collect();
    Ok(json!({
     "image": image,
     "imagePullSecrets": pull_secrets,
     "awsAccessSecret": null,
     "controller": {
      "k8sTagClusterId": Flags::of(&args).get("k8s-tag-cluster-id"),
      "additionalArgs": further_args(controller),
      "env": env,
      "volumes": controller.list_without("volumes", &["socket-dir"]),
      "volumeMounts": controller.list_without("volumeMounts", &["socket-dir"]),
      "securityContext": {"runAsNonRoot": false, "runAsUser": 0},
      "affinity": {"nodeAffinity": controller.spec["affinity"]["nodeAffinity"]},
      "tolerations": controller.list("tolerations"),
     },
     "node": {
      "kubeletPath": node.find("volumes", "kubelet-dir")["hostPath"]["path"],
      "additionalArgs": further_args(node),
      "env": node.list_without("env", &own_variables[..1]),
      "hostNetwork": node.spec["hostNetwork"] == true,
      "affinity": node.spec["affinity"],
      "enableWindows": false,
     },
    }))
}
