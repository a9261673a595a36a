use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;
use serde_json::Value;

use super::{Result, items, text, typed};
use crate::cluster::api::{self, Container, PodSpec, Term};
use crate::model::{
    CLOUD_LABELS, Ccm, Component, ControlPlanePod, HOSTNAME_LABEL, HostMount, Kind, KubeProxy, LabelUse, ObjectRef,
    Placement, SYSTEM_NAMESPACE, Selector, UNPROVEN, is_managed,
};
use crate::syntax::argv;
use crate::syntax::redact::scrub_args;

fn args(container: &core::Container, is_program: impl Fn(&str) -> bool) -> (Vec<String>, bool) {
    let words: Vec<_> = container.command.iter().chain(&container.args).flatten().cloned().collect();
    let (args, shell_wrapped) = argv::of_container(&words, is_program);
    (scrub_args(&args), shell_wrapped)
}

fn runs(container: &Container, program: &str) -> bool {
    container.name == program || container.program().rsplit('/').next() == Some(program)
}

/// The container of a kube-system pod that runs this program.
fn system_container(pod: &Value, program: &str) -> Result<Option<(core::PodSpec, core::Container)>> {
    if pod["metadata"]["namespace"].as_str().is_some_and(|namespace| namespace != SYSTEM_NAMESPACE) {
        return Ok(None);
    }
    let Some(index) = containers(Kind::Pod, pod).iter().position(|container| runs(container, program)) else {
        return Ok(None);
    };
    let mut spec = typed::<core::Pod>(pod, "Pod")?.spec.unwrap_or_default();
    let container = spec.containers.swap_remove(index);
    Ok(Some((spec, container)))
}

pub fn control_plane_pod(pod: &Value) -> Result<Option<ControlPlanePod>> {
    let is_static = pod["metadata"]["annotations"]["kubernetes.io/config.source"] == "file";
    // A scheduler that is not static is a second one, which says nothing of its Node.
    for component in Component::WITH_SCHEDULER.into_iter().filter(|one| is_static || *one != Component::Scheduler) {
        let Some((spec, container)) = system_container(pod, component.program())? else { continue };
        let (args, shell_wrapped) = args(&container, |program| program == component.program());
        let mount = |mount: &core::VolumeMount| {
            let source = spec.volumes.iter().flatten().find(|volume| volume.name == mount.name)?.host_path.as_ref()?;
            let sub_path = mount.sub_path.as_ref().map(|path| format!("/{path}"));
            Some(HostMount {
                host_path: format!("{}{}", source.path.trim_end_matches('/'), sub_path.as_deref().unwrap_or_default()),
                mount_path: mount.mount_path.trim_end_matches('/').into(),
                read_only: mount.read_only == Some(true),
                path_type: source.type_.clone().filter(|kind| !kind.is_empty() && sub_path.is_none()),
            })
        };
        return Ok(Some(ControlPlanePod {
            component,
            name: text(&pod["metadata"]["name"]),
            node: spec.node_name.clone().unwrap_or_else(|| "unscheduled".into()),
            image: container.image.clone().unwrap_or_default(),
            args,
            shell_wrapped,
            is_static,
            is_service: false,
            ready: container_state(pod, &container.name).is_ok(),
            host_ip: pod["status"]["hostIP"].as_str().map(String::from),
            env: container_env(pod, &container.name).into_keys().collect(),
            env_files: BTreeMap::new(),
            mounts: container.volume_mounts.iter().flatten().filter_map(mount).collect(),
            container: container.name,
        }));
    }
    Ok(None)
}

/// Variables with a literal value, unmasked.
pub fn container_env(pod: &Value, container: &str) -> BTreeMap<String, String> {
    let containers = api::read::<api::PodInputs>(&pod["spec"]).containers.into_iter();
    let variables = containers.filter(|found| found.name == container).flat_map(|found| found.env);
    variables.filter_map(|variable| Some((variable.name, variable.value?))).collect()
}

/// The ID of a container that is running and ready, or else what keeps it from that.
pub fn container_state(pod: &Value, container: &str) -> std::result::Result<String, String> {
    let describe = |reason: &str, message: &str| format!("{reason} {message}").trim().to_string();
    let pod = api::read::<api::Pod>(pod).status;
    let Some(status) = pod.container_statuses.iter().find(|status| status.name == container) else {
        let cause = match pod.conditions.iter().find(|condition| condition.status == "False") {
            Some(unmet) => describe(&unmet.reason, &unmet.message),
            None => describe(&pod.reason.unwrap_or_default(), &pod.message),
        };
        return Err(describe("has not started", &cause));
    };
    match (&status.state.waiting, &status.state.terminated) {
        (Some(waiting), _) => Err(format!("is waiting: {}", describe(&waiting.reason, &waiting.message))),
        (_, Some(ended)) => Err(format!("has exited with status {}", ended.exit_code)),
        _ if !status.ready => Err("is not ready".into()),
        _ => Ok(status.id.as_deref().and_then(|id| id.rsplit('/').next()).unwrap_or_default().into()),
    }
}

pub fn kube_proxy(pod: &Value) -> Result<Option<KubeProxy>> {
    let Some((spec, container)) = system_container(pod, "kube-proxy")? else { return Ok(None) };
    let node = spec.node_name.unwrap_or_default();
    let (words, _) = args(&container, |program| program == "kube-proxy");
    let flag = argv::parse(&words, |_| None).into_iter().rfind(|flag| flag.name == "hostname-override");
    let mut name = flag.and_then(|flag| flag.value).map(String::from);
    for variable in container.env.iter().flatten() {
        let field = variable.value_from.as_ref().and_then(|source| source.field_ref.as_ref());
        if field.is_some_and(|field| field.field_path == "spec.nodeName") {
            name = name.map(|name| name.replace(&format!("$({})", variable.name), &node));
        }
    }
    Ok(Some(KubeProxy { node, hostname_override: name }))
}

fn is_ccm(name: &str) -> bool {
    name.contains("cloud-controller-manager") && !name.contains("operator")
}

fn runs_ccm(container: &Container) -> bool {
    [&container.name, &container.image, container.program()]
        .iter()
        .any(|name| is_ccm(name.rsplit('/').next().unwrap_or_default()))
}

/// Whether [`control_plane_pod`] or [`ccm`] may take it, which read far more of a pod than an audit otherwise does.
pub fn is_read_whole(pod: &Value) -> bool {
    let is_component =
        |container: &Container| Component::WITH_SCHEDULER.iter().any(|one| runs(container, one.program()));
    containers(Kind::Pod, pod).iter().any(|container| runs_ccm(container) || is_component(container))
}

/// The CCM that a DaemonSet, a Deployment or a pod runs. `--cloud-provider` does not tell: autoscalers have it too.
pub fn ccm(kind: Kind, object: &Value) -> Result<Option<Ccm>> {
    let Some(index) = containers(kind, object).iter().position(runs_ccm) else { return Ok(None) };
    let (spec, api::Workload { metadata, status, .. }) = (pod_spec(kind, object), api::read(object));
    let container: core::Container = typed(&spec["containers"][index], "a container of a CCM")?;
    let (args, shell_wrapped) = args(&container, is_ccm);
    let ready_pods = match kind {
        Kind::Pod => Some(container_state(object, &container.name).is_ok().into()),
        _ => status.number_ready.or(status.ready_replicas),
    };
    Ok(Some(Ccm {
        workload: ObjectRef::of(kind, object),
        uid: metadata.uid,
        container: container.name,
        image: container.image.unwrap_or_default(),
        args,
        shell_wrapped,
        owner: owner(&object["metadata"]).map(String::from),
        managed: is_managed(object),
        ready_pods: ready_pods.unwrap_or_default(),
        unproven_since: metadata.annotations.get(UNPROVEN).cloned(),
        placement: Some(placement(object, spec)),
    }))
}

fn containers(kind: Kind, object: &Value) -> Vec<Container> {
    api::read(&pod_spec(kind, object)["containers"])
}

fn placement(object: &Value, spec: &Value) -> Placement {
    let tolerations = items(&spec["tolerations"]).iter().filter_map(|one| serde_json::from_value(one.clone()).ok());
    // A template's placeholder can stand for any term.
    let is_readable = core::NodeAffinity::deserialize(&spec["affinity"]["nodeAffinity"]).is_ok();
    let spec: PodSpec = api::read(spec);
    let labels =
        spec.node_selector.iter().flatten().map(|(key, value)| Selector::expression(key, "In", vec![value.0.clone()]));
    let of_term = |term: &Term| match Selector::all(
        term.match_expressions.iter().chain(&term.match_fields).map(api::Requirement::selector),
    ) {
        // To the scheduler, an empty term matches no Node.
        empty if empty.is_empty() => Selector::expression(Placement::NAME_FIELD, "DoesNotExist", Vec::new()),
        selector => selector,
    };
    let selectors = [vec![Selector::all(labels)], spec.terms().iter().filter(|_| is_readable).map(of_term).collect()];
    let account = spec.service_account_name.as_deref().or(spec.service_account.as_deref()).unwrap_or("default");
    Placement {
        account: format!("{}/{account}", object["metadata"]["namespace"].as_str().unwrap_or(SYSTEM_NAMESPACE)),
        host_network: spec.host_network,
        pull_secrets: spec.image_pull_secrets.into_iter().map(|secret| secret.name).collect(),
        dns_policy: spec.dns_policy,
        tolerations: tolerations.collect(),
        selectors: selectors.into_iter().filter(|list| !list.is_empty()).collect(),
        is_only_declared: object["status"].is_null() && object["metadata"]["uid"].is_null(),
    }
}

pub fn is_autoscaler(deployment: &Value) -> bool {
    let is_one =
        |container: &Container| ["cluster-autoscaler", "karpenter"].iter().any(|name| container.image.contains(name));
    api::read::<api::Workload>(deployment).spec.replicas != Some(0)
        && containers(Kind::Deployment, deployment).iter().any(is_one)
}

/// Its arguments, if this DaemonSet runs a node manager.
pub fn node_manager_args(daemon_set: &Value) -> Option<Vec<String>> {
    let is_one = |name: &str| name.contains("cloud-node-manager");
    let container =
        containers(Kind::DaemonSet, daemon_set).into_iter().find(|one| is_one(&one.name) || is_one(&one.image))?;
    let words = api::strings(&[container.command, container.args].concat());
    Some(scrub_args(&argv::of_container(&words, is_one).0))
}

/// The tool that would undo an edit of an object. By default Argo CD's only mark is a label that any chart has,
/// so those who have written its fields count too.
pub fn owner(metadata: &Value) -> Option<&'static str> {
    const OWNERS: [(&str, &[&str]); 3] = [
        ("Argo CD", &["argocd.argoproj.io/", "argocd-controller", "argocd-application-controller"]),
        ("Flux", &["toolkit.fluxcd.io/", "kustomize-controller"]),
        ("Helm", &["meta.helm.sh/"]),
    ];
    let keys = ["labels", "annotations"].iter().filter_map(|map| metadata[map].as_object()).flat_map(|map| map.keys());
    let managers = items(&metadata["managedFields"]).iter().filter_map(|entry| entry["manager"].as_str());
    let signs: Vec<_> = keys.map(String::as_str).chain(managers).collect();
    let has = |mark: &&str| signs.iter().any(|sign| sign.contains(mark));
    OWNERS.into_iter().find(|(_, marks)| marks.iter().any(has)).map(|(name, _)| name)
}

/// What a `nodeSelector` and required node selector terms ask of the labels that a migration can change.
pub fn selected_labels(subject: &str, selector: Option<&BTreeMap<String, api::Text>>, terms: &[Term]) -> Vec<LabelUse> {
    let plain = selector.into_iter().flatten().map(|(key, value)| (key.clone(), vec![value.0.clone()]));
    let expressions = terms
        .iter()
        .flat_map(|term| &term.match_expressions)
        .map(|found| (found.key.clone(), api::strings(&found.values)));
    (plain.chain(expressions))
        .filter(|(key, _)| key == HOSTNAME_LABEL || CLOUD_LABELS.as_flattened().contains(&key.as_str()))
        .map(|(key, values)| LabelUse { subject: subject.into(), key, values })
        .collect()
}

/// Null for a kind that has none.
pub fn pod_spec(kind: Kind, object: &Value) -> &Value {
    match kind {
        Kind::Pod => &object["spec"],
        Kind::CronJob => &object["spec"]["jobTemplate"]["spec"]["template"]["spec"],
        Kind::DaemonSet | Kind::Deployment | Kind::StatefulSet => &object["spec"]["template"]["spec"],
        _ => &Value::Null,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Node;

    #[test]
    fn a_term_can_name_its_node_and_an_empty_term_matches_none() {
        let fits = |term: Value| {
            let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
            placement(&Value::Null, &json!({"affinity": {"nodeAffinity": required}}))
                .fits(&Node { name: "a".into(), ..Node::default() })
        };
        let named = |name| json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]});
        assert_eq!([named("a"), named("gone"), json!({})].map(fits), [true, false, false]);
    }
}
