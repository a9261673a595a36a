//! The update of a CCM that Helm, GitOps or an installer owns. The operator makes each change, and ccmctl proves it.
//! A ConfigMap stands in for the mark on the workload.

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

use super::update_ccm::{self, node_controllers, safe_controllers};
use crate::flags::{CONTROLLERS, Flags, template};
use crate::model::{
    Change, FlagEdit, Gate, Operation, PENDING_UPDATE, POD_TEMPLATE_SUFFIX, PendingUpdate, ShownEdit, Stage, Step,
    StepName, Task,
};
use crate::plan::builders::{delegation, roles};
use crate::plan::planner::Planner;
use crate::strategy::{SecretChange, TemplateChange, Update};
use crate::syntax::yaml;
use crate::workload::manifest;

pub fn shown(change: &TemplateChange, after: &Value) -> Option<ShownEdit> {
    let [before, after] = [&change.before, after].map(|template| yaml::write(template).unwrap_or_default());
    (before != after).then(|| ShownEdit { name: format!("{}{POD_TEMPLATE_SUFFIX}", change.workload), before, after })
}

/// The diffs of a config, and what they hide.
pub fn shown_config(secret: &SecretChange) -> (Vec<ShownEdit>, Option<String>) {
    let edit = |key: &String| {
        let [before, after] = [&secret.before, &secret.after]
            .map(|data| data.get(key).map(|text| format!("{}\n", text.trim_end())).unwrap_or_default());
        (before != after).then(|| ShownEdit { name: key.clone(), before, after })
    };
    let keys = (!secret.changed.is_empty())
        .then(|| format!("These get new values, of which secrets are masked here: {}.", secret.changed.join(", ")));
    (secret.changed.iter().filter_map(edit).collect(), keys)
}

/// A gate can wait only for images. After any other change the run ends, and the next one reads what was committed.
pub fn images_declared<'a>(changes: impl IntoIterator<Item = &'a TemplateChange>) -> Vec<Gate> {
    let gate = |change: &TemplateChange| {
        let images = template::images(&change.after);
        (template::with_images(&change.before, &images) == change.after)
            .then(|| Gate::ImagesDeclared { workload: change.workload.clone(), images })
    };
    changes.into_iter().map(gate).collect::<Option<_>>().unwrap_or_default()
}

fn source(update: &Update) -> String {
    update.ccm.owner.as_ref().map_or("at its source".into(), |owner| format!("where {owner} takes it from"))
}

/// Its `--controllers`, where a new config is to be proven without some of them.
fn withheld(update: &Update) -> Option<String> {
    update.has_new_config().then(|| Flags::of(&update.ccm.args).controller_items().join(","))
}

fn mark(planner: &Planner, update: &Update) -> Operation {
    let pending = PendingUpdate {
        template: Value::Null,
        controllers: withheld(update),
        balancers: update_ccm::balancers(planner),
    };
    let metadata = ObjectMeta {
        annotations: Some([(PENDING_UPDATE.into(), json!(pending).to_string())].into()),
        ..Default::default()
    };
    let put = Change::PutObject {
        manifest: manifest(PendingUpdate::record(), ConfigMap { metadata, ..Default::default() }),
        before: None,
    };
    // Once the operator has been asked, the mark stays until their change is proven.
    Operation::new(PendingUpdate::record(), [Stage::new([put], [])])
}

/// With a new config the run ends here: only the next run can read what was committed.
fn ask(update: &Update) -> Task {
    let workloads = &update.workloads;
    let limited = update
        .has_new_config()
        .then(|| FlagEdit::set(CONTROLLERS, &node_controllers(update).unwrap_or_else(|| safe_controllers(update))));
    let of_template = |change: &TemplateChange| {
        let edits =
            limited.as_slice().iter().filter(|_| change.workload == update.ccm.workload).cloned().collect::<Vec<_>>();
        shown(change, &template::with_flags(&change.after, &update.ccm.container, &edits))
    };
    let (configs, keys) = shown_config(&workloads.secret);
    let objects = roles::new_objects(update)
        .filter_map(|new| delegation::shown(&Change::PutObject { manifest: new.clone(), before: None }));
    let permissions = update_ccm::access(update).and_then(|gate| match gate {
        Gate::AccessAllowed { permissions, .. } => Some(format!(
            "Its role must also allow: {}.",
            Vec::from_iter(permissions.iter().map(ToString::to_string)).join(", ")
        )),
        _ => None,
    });
    let caution = limited.as_ref().map(|_| "Change --controllers in the same commit, or first. With a wrong config, cloud-node-lifecycle deletes every Node that is not Ready. The next run asks you to give the controllers back.".into());
    Task {
        what: format!("Make this change in the CCM {}, and have it rolled out", source(update)),
        edits: workloads.templates.iter().filter_map(of_template).chain(configs).chain(objects).collect(),
        commands: Vec::new(),
        cautions: [keys, permissions, caution].into_iter().flatten().collect(),
        done_when: images_declared(workloads.templates.iter().filter(|_| workloads.secret.changed.is_empty())),
    }
}

fn give_back(update: &Update, list: &str) -> Task {
    let (workload, controllers) =
        (update.ccm.workload.clone(), Flags::of(&update.ccm.args).ccm_controllers().into_iter().collect());
    Task {
        what: format!(
            "The new config finds every Node's machine. Set the CCM's --controllers={list} again {}, and have it rolled out",
            source(update)
        ),
        done_when: vec![Gate::CcmDeclared { workload, controllers }],
        ..Task::default()
    }
}

pub fn forward(planner: &Planner, update: &Update) -> Option<Step> {
    let (workloads, workload) = (&update.workloads, &update.ccm.workload);
    let mut operations = update.proves_ccm().then(|| update_ccm::preparations(update))?;
    operations.extend(workloads.has_change().then(|| mark(planner, update)));
    let running = |changes: Option<Change>| {
        let rolled_out = workloads
            .templates
            .iter()
            .map(|change| Gate::RolledOut { workload: change.workload.clone(), driver: None });
        Stage::new(
            changes,
            update_ccm::access(update).into_iter().chain(rolled_out).chain([update_ccm::lease_renewing(update)]),
        )
    };
    // Pods read a Secret only as they start, and a change of the Secret alone restarts none.
    let restart = update.has_new_config().then(|| Change::RestartPods { workload: workload.clone() });
    operations.push(Operation {
        task: workloads.has_change().then(|| ask(update)),
        irreversible: Vec::from_iter(
            workloads
                .has_change()
                .then(|| "your own change, by this run; take it back yourself, and run `ccmctl upgrade`".into()),
        ),
        ..Operation::new(workload, [running(restart)])
    });
    operations.extend(update_ccm::node_proofs(planner, update));
    operations.extend(withheld(update).map(|list| Operation {
        task: Some(give_back(update, &list)),
        ..Operation::new(format!("{workload} (controllers)"), [running(None)])
    }));
    operations.push(update_ccm::resync(planner));
    let unmark = Stage::new([Change::DeleteObject { object: PendingUpdate::record() }], []);
    operations.extend(
        (workloads.has_change() || update.pending.is_some()).then(|| Operation::new("record of the update", [unmark])),
    );
    Step::of(
        StepName::UpdateCcm,
        "The CCM is not ccmctl's to change. Wait for your change, and prove the Nodes and every load balancer",
        operations,
    )
}
