use super::{Planned, Planner};
use crate::model::{Change, Gate, Kind, Manifest, ObjectRef, Stage, Step, StepName, Unit, includes};

/// A running CCM keeps its objects as they are, whoever made them.
pub fn step(planner: &mut Planner) -> Planned {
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
    let mut manifests = planner.design.manifests(StepName::Prepare)?;
    // All else is committed with the CCM, and a secret never is.
    manifests.retain(|manifest| !planner.is_ccm_delegated() || manifest.object.kind == Kind::Secret);
    if manifests.is_empty() {
        return Ok(None);
    }
    for manifest in manifests {
        let before = existing(&manifest);
        if before.is_none() {
            undo.insert(0, Change::DeleteObject { object: manifest.object.clone() });
        }
        // A snapshot has no Secret's data, so a Secret is always written again.
        if !before.as_ref().is_some_and(|live| includes(live, &manifest.content)) {
            changes.push(Change::PutObject { manifest, before });
        }
    }
    let gate = Gate::AccessAllowed { user: planner.design.user(), permissions: planner.design.permissions() };
    let unit = Unit {
        target: "RBAC and config".into(),
        stages: vec![Stage::new(changes, (!planner.is_ccm_delegated()).then_some(gate))],
        undo: vec![Stage::new(undo, [])],
        ..Unit::default()
    };
    Ok(Step::of(
        StepName::Prepare,
        "Create the CCM's account and config. The old cloud config is never touched",
        vec![unit],
    ))
}
