use crate::model::{
    Change, ConfigChange, Gate, Kind, Manifest, ObjectRef, Operation, PREFLIGHT, PendingUpdate, SYSTEM_NAMESPACE,
    Stage, Step, StepName, includes,
};
use crate::plan::builders::ccm::own_objects;
use crate::plan::planner::{Planned, Planner, RollbackPlanner};
use crate::provider::CcmSpec;

/// A running CCM keeps its objects as they are, whoever made them.
pub fn forward(planner: &mut Planner) -> Planned {
    if planner.snapshot.ccm().is_some() {
        return Ok(None);
    }
    let existing = |manifest: &Manifest| {
        let mut objects = planner.snapshot.existing_objects.items().iter();
        objects
            .find(|object| Kind::of(object).is_some_and(|kind| ObjectRef::of(kind, object) == manifest.object))
            .cloned()
    };
    let (mut changes, mut undo) = (Vec::new(), Vec::new());
    let mut manifests = planner.ccm_spec.manifests(StepName::Prepare)?;
    // All else is committed with the CCM, and a secret never is.
    manifests.retain(|manifest| !planner.is_ccm_delegated() || manifest.object.kind == Kind::Secret);
    // Its credentials may have been rotated since it was made.
    manifests.retain(|manifest| manifest.object.kind != Kind::Secret || !planner.ccm_spec.keeps_secret());
    if manifests.is_empty() {
        return Ok(None);
    }
    for manifest in manifests {
        let mut before = existing(&manifest);
        before.iter_mut().for_each(serde_json::Value::sort_all_objects);
        if before.is_none() {
            undo.insert(0, Change::DeleteObject { object: manifest.object.clone() });
        }
        // A snapshot has no Secret's data, so a Secret that is not kept is always written.
        if !before.as_ref().is_some_and(|live| includes(live, &manifest.content)) {
            changes.push(Change::PutObject { manifest, before });
        }
    }
    let gate = Gate::AccessAllowed { user: planner.ccm_spec.user(), permissions: planner.ccm_spec.permissions() };
    let stage = Stage::new(changes, (!planner.is_ccm_delegated()).then_some(gate));
    let operation = Operation { undo: vec![Stage::new(undo, [])], ..Operation::new("RBAC and config", [stage]) };
    let summary = "Create the CCM's account and config. The old cloud config is never touched";
    let notes = note_on_secret(&planner.ccm_spec).into_iter().collect();
    Ok(Step::of(StepName::Prepare, summary, vec![operation]).map(|step| Step { notes, ..step }))
}

/// What becomes of a Secret that an earlier run made. That run may have failed because of it.
fn note_on_secret(ccm_spec: &CcmSpec) -> Option<String> {
    let own = ccm_spec.deployed().filter(|_| ccm_spec.existing_secret().is_none())?;
    let secret = &own.source;
    let mut note = match ccm_spec.spec.config_change {
        ConfigChange::Kept => format!(
            "{secret} exists and is kept as it is, so the CCM does not get what has changed on the hosts since. \
             To replace its config, pass --cloud-config FILE; to change single keys, --set or --from-env."
        ),
        ConfigChange::Amended => {
            format!("--set and --from-env change the config in {secret}. Its other keys are kept.")
        }
        ConfigChange::Replaced => format!(
            "--cloud-config replaces the config in {secret}, with the credentials in it. Its variables are kept."
        ),
    };
    if ccm_spec.inherited_flags().is_in_tree() {
        note += &format!(
            " To have the whole Secret made again from the hosts, first run `kubectl -n {SYSTEM_NAMESPACE} delete secret {}`.",
            ccm_spec.name()
        );
    }
    Some(note)
}

pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let ours = own_objects(planner.rollback)
        .into_iter()
        .filter(|object| object.kind != Kind::DaemonSet || object.name.ends_with(PREFLIGHT));
    let mut changes: Vec<_> = ours.map(|object| Change::DeleteObject { object }).collect();
    changes.reverse();
    let is_marked = !planner.rollback.snapshot.unproven_updates.is_empty();
    changes.extend(is_marked.then(|| Change::DeleteObject { object: PendingUpdate::record() }));
    let operation = (!changes.is_empty()).then(|| Operation::new("RBAC and config", [Stage::new(changes, [])]));
    let summary = "Delete the objects that ccmctl created, and no others";
    Ok(Step::of(StepName::Prepare, summary, operation.into_iter().collect()))
}
