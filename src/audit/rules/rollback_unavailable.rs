use std::collections::{BTreeMap, BTreeSet};

use super::backup_missing::by_hand;
use super::host_not_ready::check_restart;
use super::{Check, Findings, Procedure, Rule};
use crate::flags::backups::Restoration;
use crate::flags::{self, Flags};
use crate::installer::kubeadm;
use crate::model::{Component, Controller, EditPhase, Kind, Minor, Mode, RuleId, StepName, Subject};
use crate::provider;
use crate::release::{self, DISABLE_PROVIDERS_GATE};
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::RollbackUnavailable,
    waivable: false,
    consequence: "A restored component would not start, or nothing would run the cloud controllers.",
    reason: "A component that gets its in-tree provider back does not start if its release has dropped that \
        provider, or if its cloud config is gone. A kubelet that restarts with another program or other \
        unit files can restart every container. The CCM may give its controllers up only if every \
        kube-controller-manager takes them back, as any of them can become the leader.",
    procedure: Procedure {
        finds: "A kube-controller-manager that would stay external, or not run a controller that it had; a release \
            without the in-tree provider; an old cloud config that is gone; a replaced kubelet binary or a \
            pending `daemon-reload`; a CCM that ccmctl cannot edit or remove.",
        see: &[
            "kubectl version",
            "kubectl -n kube-system get pods -l tier=control-plane -o yaml | grep -E '^    name: |--cloud-'",
            Procedure::BACKUPS,
        ],
        fix: "Put the old cloud config back on the host. Take a control-plane node that joined as external out \
            of the control plane. If the release no longer has the provider, there is no way back: repair the \
            CCM instead.",
        waiver: "The cluster would be worse off than it is now.",
    },
    check: Check::Rollback(check),
};

fn check(rollback: &Rollback, findings: &mut Findings) {
    let snapshot = rollback.snapshot;
    let kubelets = snapshot.nodes.items().iter().filter_map(|node| node.kubelet_version.parse::<Minor>().ok());
    let newest = kubelets.chain(snapshot.minor()).max();
    // One that still runs its provider is proof that it can.
    let running = flags::instances(snapshot).into_iter().filter(|now| now.flags.is_in_tree());
    let untouched: BTreeSet<_> = running.map(|now| (now.component, now.node)).collect();
    let switched =
        flags::instances(rollback.baseline).into_iter().filter(|old| !untouched.contains(&(old.component, old.node)));
    let ends = switched.filter_map(|instance| {
        let Mode::InTree(provider) = instance.flags.mode() else { return None };
        let node = rollback.baseline.node(instance.node).filter(|_| instance.component == Component::Kubelet);
        let mut gates = node.and_then(|node| node.kubelet_gates.value()).cloned().unwrap_or_default();
        gates.extend(instance.flags.feature_gates());
        let is_gate_off = gates.get(DISABLE_PROVIDERS_GATE) == Some(&false);
        Some((release::provider_stops_in(&provider, is_gate_off), provider))
    });
    if let Some(((end, provider), minor)) = ends.min().zip(newest).filter(|((end, _), minor)| minor >= end) {
        findings.block(
            format!("version/{minor}"),
            format!("the in-tree provider {provider} does not start from {end} on"),
            "there is no way back; `ccmctl cleanup` removes the backups",
        );
    }
    for restoration in &rollback.restorations {
        if let Some(host) = snapshot.host(restoration.node).filter(|_| restoration.is_unit()) {
            check_restart(&restoration.subject(), &host.machine, findings);
        }
        if let Err(error) = &restoration.args {
            findings.block(
                restoration.subject(),
                format!("its old flags cannot be worked out: {error}"),
                "restore it by hand",
            );
        }
        for path in restoration.files().filter_map(|backup| backup.missing_config.as_ref()) {
            findings.block(restoration.subject(), format!("its old cloud config {path} is gone"), "put that file back");
        }
    }
    for (component, restored) in rollback.stored_restorations() {
        if let Err(error) = restored {
            let message = format!("its section for {component} cannot be restored: {error}");
            findings.block(kubeadm::config_map(), message, "put the old cloud flags back in it by hand");
        }
    }
    check_controller_managers(rollback, findings);
    if rollback.was_halfway && rollback.to == Some(StepName::Storage) {
        let message = "the halfway state came before `storage` here, and cannot be taken back from under it";
        findings.block("--to storage", message, "go back --to handover, or --to prove-nodes");
    }
    check_gates(rollback, newest, findings);
    check_upgrade(rollback, findings);
    let Some(ccm) = snapshot.ccm().filter(|_| !rollback.strategy.is_ccm_delegated) else { return };
    let ours: Vec<_> = snapshot.created_since(rollback.baseline).collect();
    if rollback.undoes(StepName::StartCcm) && rollback.old_ccm().is_none() && !ours.contains(&ccm.workload) {
        findings.block(
            &ccm.workload,
            "came after the migration began, and ccmctl did not create it",
            "remove it, or go back only --to start-ccm",
        );
    }
    let must_lose = |controller| {
        rollback.has_gained(controller) && rollback.undoes(provider::gained_in(snapshot, rollback.spec, controller))
    };
    if Controller::ALL.into_iter().any(must_lose) {
        let obstacle = match &ccm.owner {
            Some(owner) => Some(format!("{owner} would undo an edit of its controllers; with --gitops you make it")),
            None => (ccm.shell_wrapped || ccm.workload.kind == Kind::Pod)
                .then(|| "ccmctl cannot edit its controllers".into()),
        };
        obstacle.into_iter().for_each(|obstacle| findings.block(&ccm.workload, obstacle, "remove that CCM first"));
    }
    let others = snapshot.ccms.items().iter().skip(1);
    for second in others.filter(|other| !other.is_preflight() && !Flags::of(&other.args).ccm_controllers().is_empty()) {
        findings.block(&second.workload, "is a second CCM", "remove all but one");
    }
}

/// An upgrade can have turned CSI migration on by default, or locked it.
fn check_gates(rollback: &Rollback, newest: Option<Minor>, findings: &mut Findings) {
    const FIX: &str = "go back only --to storage";
    let restored = rollback.restorations.iter().filter(|found| found.phase == EditPhase::Storage);
    for plugin in &rollback.turned_on {
        let has_it_off = |args: &Vec<String>| Flags::of(args).feature_gates().get(plugin.gate) == Some(&false);
        let is_turned_off = restored.clone().any(|found| found.args.as_ref().is_ok_and(has_it_off));
        let mut managers = rollback.of(EditPhase::Storage, Component::ControllerManager);
        let stays_on = |found: &&Restoration| {
            found.component == Component::Kubelet && !rollback.turns_off(found.component, found.node).contains(plugin)
        };
        if let Some(minor) = newest.filter(|minor| is_turned_off && *minor >= plugin.locked) {
            findings.block(
                format!("version/{minor}"),
                format!("{} cannot be turned off from {} on", plugin.gate, plugin.locked),
                FIX,
            );
        } else if managers.any(|found| rollback.turns_off(found.component, found.node).contains(plugin))
            && let Some(kubelet) = restored.clone().find(stays_on)
        {
            findings.block(
                kubelet.subject(),
                format!("would keep {} on, and kube-controller-manager would have it off", plugin.gate),
                FIX,
            );
        }
    }
}

fn check_upgrade(rollback: &Rollback, findings: &mut Findings) {
    let snapshot = rollback.snapshot;
    for (node, host) in snapshot.hosts.iter().filter_map(|(node, host)| Some((node, host.value()?))) {
        for backup in host.backups.iter().filter(|backup| backup.armed && backup.phase == EditPhase::Upgrade) {
            let fix = format!(
                "finish it with `ccmctl upgrade --to {}`, or wait until the host's timer has reverted it",
                backup.migration
            );
            findings.block(
                Subject::instance(backup.component, node),
                format!("an edit of {} by `upgrade` is not confirmed", backup.path),
                fix,
            );
        }
    }
    for workload in snapshot.unproven_updates.iter().filter(|_| !rollback.undoes(StepName::StartCcm)) {
        findings.block(
            workload,
            "would be left with an update that is not proven",
            "run `ccmctl upgrade` first, or take everything back",
        );
    }
}

fn check_controller_managers(rollback: &Rollback, findings: &mut Findings) {
    let (snapshot, component) = (rollback.snapshot, Component::ControllerManager);
    if !rollback.covers(component) || rollback.strategy.rollout.is_some() {
        return;
    }
    let mut managers: BTreeMap<_, _> =
        snapshot.control_plane(component).map(|pod| (pod.node.as_str(), pod.args.clone())).collect();
    // One that has a manifest and no mirror pod yet can start at any moment.
    for (name, host) in snapshot.hosts.iter().filter_map(|(name, host)| Some((name, host.value()?))) {
        let manifest =
            host.static_pods.get(component.program()).and_then(|paths| host.files.get(paths.first()?)?.value());
        if let Some(args) = manifest.and_then(|manifest| flags::pod::component_args(manifest, component).ok()) {
            managers.entry(name).or_insert(args);
        }
    }
    // The earliest phase comes last.
    for found in rollback.restorations.iter().filter(|found| found.component == component) {
        managers.extend(found.args.clone().ok().map(|args| (found.node, args)));
    }
    let was_in_tree = rollback.baseline.control_plane(component).any(|pod| Flags::of(&pod.args).is_in_tree());
    let loses_one = Controller::ALL.into_iter().any(|one| one != Controller::CloudNode && rollback.has_gained(one));
    let old = rollback.baseline.control_plane(component).map(|pod| Flags::of(&pod.args).in_tree_controllers());
    let mut had = old.reduce(|all, one| &all & &one).unwrap_or_default();
    had.retain(|controller| rollback.has_gained(*controller));
    for (node, args) in managers {
        let mode = Flags::of(&args).mode();
        if (was_in_tree && !matches!(mode, Mode::InTree(_))) || (loses_one && mode == Mode::External) {
            findings.block(
                Subject::instance(component, node),
                "has no in-tree backup, so as the leader it would run no cloud controller",
                format!("take that node out of the control plane; or {}", by_hand(component)),
            );
        } else if let lost @ [_, ..] = Vec::from_iter(&had - &Flags::of(&args).in_tree_controllers()).as_slice() {
            findings.block(
                Subject::instance(component, node),
                format!("would not run {} again, as its flags have changed since", Controller::in_words(lost)),
                "take that change back",
            );
        }
    }
}
