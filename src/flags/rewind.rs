//! A change that was made and never proven counts as not made. A resumed run then plans its whole unit again,
//! finds the change in place, and goes through the gates.

use super::backups::{original_args, original_file};
use super::{CONTROLLERS, Flags, edited, kubeadm_restore, pod, template};
use crate::model::{
    Backup, Component, Content, EditPhase, Fact, FlagEdit, Host, Migration, NEW_CCM, PendingUpdate, Snapshot,
};

pub fn rewind(snapshot: &mut Snapshot) {
    rewind_ccm(snapshot);
    let Snapshot { hosts, nodes: Fact::Known { value: nodes, .. }, pods: Fact::Known { value: pods, .. }, .. } =
        snapshot
    else {
        return;
    };
    for node in nodes {
        let Some(Fact::Known { value: host, .. }) = hosts.get_mut(&node.name) else { continue };
        if let Some(args) = rewind_files(host, Component::Kubelet) {
            node.kubelet_args = Fact::known(args, "the backup of an unconfirmed edit");
        }
    }
    for pod in &mut pods.control_plane {
        let Some(Fact::Known { value: host, .. }) = hosts.get_mut(&pod.node) else { continue };
        if let Some(args) = rewind_files(host, pod.component) {
            // Whether it comes up is for its gate to say.
            (pod.args, pod.ready) = (args, true);
        }
    }
}

/// `controller-manager` and `handover` stand or fall together. So where a run was cut off between the two, the
/// confirmed edits count as not made either, and a handover that fails now can give the controllers back.
pub fn rewind_controller_managers(snapshot: &mut Snapshot, migration: &Migration) {
    let component = Component::ControllerManager;
    let is_switch = |backup: &Backup| {
        backup.migration == migration.id
            && matches!(backup.phase, EditPhase::Halfway | EditPhase::Provider)
            && backup.is_in_effect()
    };
    let is_beyond = |backup: &Backup| backup.component != component || backup.missing_config.is_some();
    if snapshot.backups().any(|backup| is_switch(backup) && is_beyond(backup)) {
        return;
    }
    let Snapshot { hosts, pods: Fact::Known { value: pods, .. }, kubeadm_config, .. } = snapshot else { return };
    let managers = pods.control_plane.iter_mut().filter(|pod| pod.component == component);
    for pod in managers.filter(|pod| !Flags::of(&pod.args).is_in_tree()) {
        let Some(Fact::Known { value: host, .. }) = hosts.get_mut(&pod.node) else { continue };
        let backups: Vec<_> = host.backups.iter().filter(|backup| is_switch(backup)).collect();
        let args = original_args(host, &backups);
        if let Some(args) = args.ok().filter(|args| Flags::of(args).is_in_tree()) {
            host.files.extend(backups.into_iter().map(original_file));
            pod.args = args;
        }
    }
    let are_all_back =
        pods.control_plane.iter().all(|pod| pod.component != component || Flags::of(&pod.args).is_in_tree());
    if let (Fact::Known { value: config, .. }, Some(old), true) =
        (kubeadm_config, migration.baseline.kubeadm_config.value(), are_all_back)
        && let Some(latest) = kubeadm_restore::restored(config, old, component, false).first()
        && latest.phase != EditPhase::Storage
        && latest.is_as_edited(config)
        && let Ok(restored) = latest.applied_to(config)
    {
        *config = restored.text;
    }
}

/// Returns the component's old arguments, if it has an unconfirmed edit.
fn rewind_files(host: &mut Host, component: Component) -> Option<Vec<String>> {
    let armed: Vec<&Backup> =
        host.backups.iter().filter(|backup| backup.armed && backup.component == component).collect();
    if armed.is_empty() || armed.iter().any(|backup| backup.holds == Content::Foreign) {
        return None;
    }
    let args = original_args(host, &armed).ok()?;
    host.files.extend(armed.into_iter().map(original_file));
    Some(args)
}

fn rewind_ccm(snapshot: &mut Snapshot) {
    let Fact::Known { value: ccms, .. } = &mut snapshot.ccms else { return };
    ccms.retain(|ccm| !(ccm.managed && ccm.unproven_since.as_deref() == Some(NEW_CCM)));
    for ccm in ccms {
        let Some(before) = &ccm.unproven_since else { continue };
        if before == NEW_CCM {
            // Whether someone else's comes up is for its gate to say.
            ccm.ready_pods = ccm.ready_pods.max(1);
            continue;
        }
        let args = edited(&ccm.args, &[FlagEdit::set(CONTROLLERS, before)]);
        // A rollback may have taken it further back than that.
        if Flags::of(&args).ccm_controllers().is_subset(&Flags::of(&ccm.args).ccm_controllers()) {
            (ccm.args, ccm.ready_pods) = (args, ccm.ready_pods.max(1));
        }
    }
}

/// The CCM as it was before an update that is not proven. The operator's own changes stay, but for its controllers.
pub fn rewind_update(snapshot: &mut Snapshot, pending: &PendingUpdate) {
    let Snapshot { ccms: Fact::Known { value: ccms, .. }, workloads, .. } = snapshot else { return };
    for ccm in ccms {
        let marked = workloads.iter().find(|found| found.object == ccm.workload && found.has_pending_update);
        if let Some(workload) = marked {
            ccm.image = template::images(&workload.template).remove(&ccm.container).unwrap_or_default();
            ccm.args = pod::args(&workload.template["spec"], &ccm.container).unwrap_or_default();
        } else if let Some(controllers) = &pending.controllers {
            ccm.args = edited(&ccm.args, &[FlagEdit::set(CONTROLLERS, controllers)]);
        }
    }
}
