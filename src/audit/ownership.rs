//! Who runs each cloud controller.

use super::Context;
use crate::flags::{self, CONTROLLERS, Flags};
use crate::model::{
    Ccm, Component, Controller, ControllerOwner, Failure, FlagEdit, MigrationSpec, Mode, NEW_CCM, Owner, RuleId,
    Snapshot, StepName,
};

/// The controllers that this cluster needs. None for a cloud that ccmctl does not know, or that a vendor runs.
pub(super) fn owners(context: &Context) -> Vec<ControllerOwner> {
    let snapshot = context.snapshot;
    let Some(ccm_spec) = context.ccm_spec.as_ref().filter(|_| !context.strategy.is_managed()) else {
        return Vec::new();
    };
    let managers: Vec<_> = context.of(Component::ControllerManager).collect();
    let is_known = !managers.is_empty() && snapshot.ccms.value().is_some() && snapshot.nodes.value().is_some();
    let running = snapshot.ccms.items().iter().filter(|ccm| ccm.is_running());
    let running: Vec<_> =
        running.map(|ccm| (Flags::of(&ccm.args), flags::served_controllers(snapshot, &ccm.args))).collect();
    let has_external_kubelet = context.of(Component::Kubelet).any(|kubelet| kubelet.flags.mode() == Mode::External);
    let owner = |controller: Controller| {
        let ccm = running.iter().find(|(_, has)| has.contains(&controller)).map(|(flags, _)| flags);
        let in_tree: Vec<_> =
            managers.iter().filter(|one| one.flags.in_tree_controllers().contains(&controller)).collect();
        let is_under_lease = |manager, ccm| ccm_spec.under_migration_lease(manager, ccm).contains(&controller);
        match ccm {
            _ if !is_known => Owner::Unknown,
            Some(ccm) if in_tree.iter().any(|manager| !is_under_lease(&manager.flags, ccm)) => Owner::Both,
            Some(ccm) if managers.iter().any(|one| one.flags.starves(ccm) && is_under_lease(&one.flags, ccm)) => {
                Owner::Nothing
            }
            Some(_) if in_tree.len() < managers.len() => Owner::Ccm,
            // Any of them can become the leader.
            _ if in_tree.len() == managers.len() => Owner::ControllerManager,
            _ if controller == Controller::CloudNode
                && !has_external_kubelet
                && ccm_spec.provider.info().was_in_tree =>
            {
                Owner::Kubelets
            }
            _ => Owner::Nothing,
        }
    };
    let needed = ccm_spec.controllers_after(StepName::Finish).into_iter();
    needed.map(|controller| ControllerOwner { controller, owner: owner(controller) }).collect()
}

/// Those that something has given up, and nothing has taken. A cluster that never had a provider lacks none.
pub(super) fn missing(context: &Context) -> Vec<Controller> {
    let has_given_up = |component| context.of(component).any(|instance| instance.flags.mode() == Mode::External);
    let is_owed = |controller: Controller| {
        has_given_up(Component::Kubelet) && !context.of(Component::ControllerManager).any(|one| one.flags.is_in_tree())
            || has_given_up(if controller == Controller::CloudNode {
                Component::Kubelet
            } else {
                Component::ControllerManager
            })
    };
    let unowned = owners(context).into_iter().filter(|found| found.owner == Owner::Nothing);
    unowned.map(|found| found.controller).filter(|controller| is_owed(*controller)).collect()
}

pub fn controller_owners(snapshot: &Snapshot, spec: &MigrationSpec) -> Result<Vec<ControllerOwner>, Failure> {
    Ok(owners(&Context::new(snapshot, spec, None)?))
}

/// Why the cluster must not be left as it is, if it must not. The snapshot must not be rewound.
pub fn unsafe_state(snapshot: &Snapshot, spec: &MigrationSpec) -> Result<Option<String>, Failure> {
    let context = Context::new(snapshot, spec, None)?;
    let mut missing = missing(&context);
    let has_gap = context.ccm_spec.as_ref().is_some_and(|ccm_spec| ccm_spec.has_lifecycle_gap());
    missing.retain(|controller| !has_gap || *controller != Controller::CloudNodeLifecycle);
    let mut backups = snapshot.backups();
    let is_switching = backups.any(|backup| backup.armed && backup.switches_controller_manager());
    Ok(match () {
        () if spec.waivers.iter().any(|waiver| waiver.rule == RuleId::ControllerMissing) => None,
        () if !missing.is_empty() => Some(format!("nothing runs {}", Controller::in_words(&missing))),
        () if is_switching || snapshot.ccms.items().iter().any(is_in_handover) => {
            Some("the handover is not finished".into())
        }
        () => None,
    })
}

/// It has been given controllers of kube-controller-manager's, and has not been proven with them.
fn is_in_handover(ccm: &Ccm) -> bool {
    ccm.unproven_since.as_ref().filter(|since| *since != NEW_CCM).is_some_and(|since| {
        let before = flags::edited(&ccm.args, &[FlagEdit::set(CONTROLLERS, since)]);
        let gained = &Flags::of(&ccm.args).ccm_controllers() - &Flags::of(&before).ccm_controllers();
        gained.iter().any(|controller| *controller != Controller::CloudNode)
    })
}
