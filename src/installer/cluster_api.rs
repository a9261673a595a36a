//! Cluster API. Its objects are in the management cluster, and a change of them replaces machines.

use serde_json::{Value, json};

use super::detection::node_has;
pub use super::templates::is_its;
use super::templates::{self, SUFFIX, Template};
use super::tree::{edit_at, items_at};
use super::{Handling, Installer, Rewriter, Rollout, kubeadm, user_data};
use crate::flags::extra_args::{self, Form};
use crate::flags::pod::items;
use crate::flags::{CLOUD_PROVIDER, Flags};
use crate::model::CredentialSetup;
use crate::syntax::{SyntaxError, line_mask, yaml};

pub const CLUSTER_API: Installer = Installer {
    id: "cluster-api",
    name: "Cluster API",
    handling: Handling::Handover(&Rollout {
        config: "the cluster's objects in the management cluster",
        sample: include_str!("samples/cluster-api.yaml"),
        control_plane: &[
            "kubectl --context MANAGEMENT apply -f CONTROL-PLANE-OBJECT",
            "clusterctl describe cluster NAME",
        ],
        workers: &["kubectl --context MANAGEMENT apply -f FILE", "clusterctl describe cluster NAME"],
        own_ccm: None,
        replaces_nodes: true,
        has_shell: true,
    }),
    upgrade: &[
        "kubectl --context \"${MANAGEMENT:?}\" apply -f \"${CONFIG_FILE:?}\"    # with that release in the control plane first, then in each MachineDeployment",
    ],
    recognises: |snapshot| {
        node_has(snapshot, "cluster.x-k8s.io/machine") || node_has(snapshot, "cluster.x-k8s.io/owner-kind")
    },
    rewrites,
};

/// Where an object has kubeadm's settings, and whether it is a template. A changed template rolls nothing, or is
/// refused, so it is copied under a new name.
pub fn settings_of(document: &Value) -> Option<(&'static str, bool)> {
    match document["kind"].as_str().filter(|_| is_its(document))? {
        "KubeadmControlPlane" => Some(("/spec/kubeadmConfigSpec", false)),
        "KubeadmConfig" => Some(("/spec", false)),
        "KubeadmConfigTemplate" => Some(("/spec/template/spec", true)),
        "KubeadmControlPlaneTemplate" => Some(("/spec/template/spec/kubeadmConfigSpec", true)),
        _ => None,
    }
}

fn rewrites(documents: &mut Vec<Value>, rewriter: &mut Rewriter) -> Result<bool, SyntaxError> {
    for document in documents.iter().filter(|document| is_its(document)) {
        rewriter.learn_version(&document["spec"]["version"]);
        rewriter.learn_version(&document["spec"]["template"]["spec"]["version"]);
    }
    let mut index = 0;
    while let Some(document) = documents.get(index) {
        let (mut new, settings) = (document.clone(), settings_of(document));
        index += 1;
        let Some((pointer, is_template)) = settings else { continue };
        if !document["metadata"]["labels"]["topology.cluster.x-k8s.io/owned"].is_null() {
            rewriter.note(
                "An object is generated from a ClusterClass, and was left alone. Rewrite the class and its templates.",
            );
            continue;
        }
        let is_v1beta2 = document["apiVersion"].as_str().is_some_and(|version| version.ends_with("/v1beta2"));
        let form = if is_v1beta2 { Form::Pairs } else { Form::Map };
        new.pointer_mut(pointer).into_iter().try_for_each(|settings| kubeadm_settings(settings, form, rewriter))?;
        let template =
            Template::defined_by(document).filter(|template| is_template && !template.name.ends_with(SUFFIX));
        let needs_copy = |template: &Template| new != *document || rewriter.goal.followed.contains(template);
        if let Some(template) = template.filter(|template| !rewriter.goal.is_targeted_patch && needs_copy(template)) {
            index += usize::from(add_copy(documents, index, new, template, rewriter));
        } else {
            documents[index - 1] = new;
        }
    }
    documents.iter().for_each(|document| note_missing_provider(document, rewriter));
    Ok(documents.iter().any(is_its))
}

/// Such machines may be outside the cloud, where no CCM would clear the taint. So only the operator can switch them.
fn note_missing_provider(document: &Value, rewriter: &mut Rewriter) {
    let Some(settings) = settings_of(document).and_then(|(pointer, _)| document.pointer(pointer)) else { return };
    let join = &settings["joinConfiguration"];
    let args = extra_args::words(&join["nodeRegistration"]["kubeletExtraArgs"]);
    if rewriter.goal.cloud.is_some() && join.is_object() && !Flags::of(&args).has(CLOUD_PROVIDER) {
        rewriter.note(format!(
            "{} gives its kubelets no provider, so the CCM will not initialise their Nodes. If they run in this cloud, \
             add cloud-provider: external to its kubeletExtraArgs.",
            line_mask::name(document["metadata"]["name"].as_str().unwrap_or("A template"))
        ));
    }
}

fn kubeadm_settings(settings: &mut Value, form: Form, rewriter: &mut Rewriter) -> Result<(), SyntaxError> {
    const NODES: [&str; 2] = ["initConfiguration", "joinConfiguration"];
    ["clusterConfiguration"].iter().chain(&NODES).for_each(|key| kubeadm::learn(&settings[key], rewriter));
    if let Some(config) = settings.get_mut("clusterConfiguration") {
        kubeadm::control_plane(config, form, rewriter);
    }
    for key in NODES {
        settings.get_mut(key).into_iter().for_each(|config| kubeadm::kubelet(config, form, rewriter));
    }
    user_data::files_and_commands(settings, "/files", &["/preKubeadmCommands", "/postKubeadmCommands"], rewriter)?;
    let Some(setup) = rewriter.goal.credentials.clone() else { return Ok(()) };
    if !items_at(settings, "/files").any(|file| file["path"] == CredentialSetup::CONFIG_PATH) {
        let file = json!({"path": CredentialSetup::CONFIG_PATH, "content": yaml::write(&setup.config)?});
        edit_at(settings, &["files"], |files| *files = items(files).iter().cloned().chain([file]).collect());
    }
    rewriter.note(format!("The machine image must have {}, or its kubelet does not start.", setup.program_path()));
    Ok(())
}

/// Puts the copy at `index`, unless the file has it, and points all that used the template at it.
fn add_copy(
    documents: &mut Vec<Value>,
    index: usize,
    mut copy: Value,
    template: Template,
    rewriter: &mut Rewriter,
) -> bool {
    let (kind, new) = (copy["kind"].clone(), Value::from(template.copy().name));
    let namespace = copy["metadata"]["namespace"].clone();
    let is_near = |document: &Value| {
        [&namespace, &Value::Null].contains(&&document["metadata"]["namespace"]) || namespace.is_null()
    };
    let followed = [template].into();
    documents.iter_mut().filter(|document| is_near(document)).for_each(|user| _ = templates::follow(user, &followed));
    rewriter.copied.extend(followed);
    let is_new =
        !documents.iter().any(|other| other["kind"] == kind && other["metadata"]["name"] == new && is_near(other));
    let of_the_server = json!({
        "uid": null, "resourceVersion": null, "generation": null, "creationTimestamp": null, "managedFields": null, "ownerReferences": null,
    });
    json_patch::merge(&mut copy["metadata"], &of_the_server);
    copy["metadata"]["name"] = new;
    if is_new {
        rewriter.note(format!(
            "Templates were copied under names that end in {SUFFIX}, so that machines roll. The old templates are the way back."
        ));
        documents.insert(index, copy);
    }
    is_new
}
