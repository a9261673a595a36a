use std::collections::BTreeMap;

use super::{Check, Context, Findings, Procedure, Rule};

use crate::model::{CredentialSetup, Host, Machine, RuleId, Subject};

/// Files, backups and their temporary copies are a few kilobytes each.
const BYTES_NEEDED: u64 = 1 << 20;

pub const RULE: Rule = Rule {
    id: RuleId::HostNotReady,
    waivable: false,
    consequence: "The edit could fail half-way, or bring in other changes.",
    reason: "An edit needs flags that are written where ccmctl can change them and nothing else, and room on the \
        host for the new file and its backup.",
    procedure: Procedure {
        finds: "Flags that cannot be edited in place, or that two components take from one file; a full or \
            read-only disk; a systemd that cannot set the revert timer; a pending `daemon-reload`; a kubelet \
            binary that was replaced. Needs host access.",
        see: &[
            r#"ssh "$NODE" df -h /etc/kubernetes /var/lib"#,
            r#"ssh "$NODE" systemctl show kubelet -p NeedDaemonReload"#,
        ],
        fix: "Make room on the host, or run systemctl daemon-reload there. If the kubelet's binary was replaced, \
            drain the node and restart the kubelet. Write flags plainly that a script builds, or edit that \
            node yourself with --manual-nodes.",
        waiver: "The host could not take the edit back.",
    },
    check: Check::Cluster(check),
};

/// What a restart of the kubelet would bring in beside the edit.
pub(super) fn check_restart(subject: &Subject, machine: &Machine, findings: &mut Findings) {
    if machine.needs_daemon_reload {
        findings.block(
            subject.clone(),
            "systemd has not read its unit files since they changed, so its next flags are not known",
            "run `systemctl daemon-reload` there",
        );
    }
    if machine.kubelet_replaced {
        findings.block(
            subject.clone(),
            "its program was replaced on disk, and a kubelet of another version can restart every container",
            "drain the node and restart the kubelet first",
        );
    }
}

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, mut editors) = (context.snapshot, BTreeMap::new());
    for instance in context.instances.iter().filter(|instance| context.edits(instance)) {
        let Some(host) = snapshot.host(instance.node) else { continue };
        if !host.machine.unit(instance.component).is_empty() {
            check_restart(&instance.subject(), &host.machine, findings);
        }
        if let Some(error) = &host.machine.timer_error {
            let message = format!("its host cannot set the timer that would revert a failed edit: {error}");
            findings.block(instance.subject(), message, "make `systemd-run --on-active=60 true` work there");
        }
        let mut needs =
            BTreeMap::from([Host::BACKUP_FOLDER, Host::UNIT_FOLDER].map(|path| (path.to_string(), BYTES_NEEDED)));
        let plugin = context.strategy.credentials(instance).and(snapshot.node(instance.node));
        let plugin = plugin.and_then(|node| context.spec.choices.plugin_for(&node.architecture));
        needs.extend(plugin.map(|build| (CredentialSetup::HOME.into(), build.bytes + BYTES_NEEDED)));
        for phase in context.strategy.phases() {
            match context.strategy.host_edit(*phase, host, instance) {
                Ok(edit) => needs.extend(edit.files.into_iter().map(|(path, _)| (path, BYTES_NEEDED))),
                Err(error) => {
                    let fix = "write the cloud flags plainly, or make this edit by hand";
                    findings.block(instance.subject(), format!("its flags cannot be edited: {error}"), fix);
                    break;
                }
            }
        }
        for (path, bytes) in needs {
            if host.free_space.get(&path).is_some_and(|free| *free < bytes) {
                findings.block(
                    instance.subject(),
                    format!("the file system of {path} is full or read-only"),
                    "make room there",
                );
            }
            if host.files.contains_key(&path)
                && let Some(other) = editors.insert((instance.node, path.clone()), instance.component)
            {
                let message = format!("shares {path} with {other}, and their cloud flags change at different times");
                findings.block(instance.subject(), message, "give each a file of its own");
            }
        }
    }
}
