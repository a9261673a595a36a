use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Content, EditPhase, RuleId, Subject};

pub const RULE: Rule = Rule {
    id: RuleId::UnconfirmedEdit,
    waivable: false,
    consequence: "The change may vanish, or be broken unnoticed.",
    reason: "A host reverts an edit by itself unless a run confirms it in time, so that a node heals when its \
        operator is cut off. Until then the edit is not proven, and may vanish at any moment.",
    procedure: Procedure {
        finds: "An edit that a host's timer will revert, or has reverted; a change to the CCM or a CSI driver that \
            no run has proven. Host edits need host access.",
        see: &[
            r#"ssh "$NODE" "systemctl list-timers 'ccmctl*'""#,
            r#"ssh "$NODE" "sudo journalctl -u 'ccmctl-revert*'""#,
            "ccmctl status",
        ],
        fix: "Run the command again that made the edit: it proves and confirms it. If a host has reverted an \
            edit, read that component's log first.",
        waiver: "The host's timer does not wait for a waiver.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for (node, host) in context.snapshot.hosts.iter().filter_map(|(node, host)| Some((node, host.value()?))) {
        for backup in &host.backups {
            let (subject, path) = (Subject::instance(backup.component, node), &backup.path);
            let command = if backup.phase == EditPhase::Upgrade {
                format!("upgrade --to {}", backup.migration)
            } else {
                "migrate".into()
            };
            let is_latest = host.backups.iter().all(|other| other.migration <= backup.migration);
            match backup.holds {
                Content::Foreign if backup.armed => findings.block(
                    subject,
                    format!("someone has changed {path} while its edit was unconfirmed"),
                    "see that the file is as you want it; the host's timer leaves it alone, and ends this finding",
                ),
                _ if backup.armed => findings.action(
                    subject,
                    format!("the edit of {path} is not confirmed, and the host's timer will revert it"),
                    format!("`ccmctl {command}` proves and confirms it"),
                ),
                Content::Original if backup.reverted && is_latest && context.migrating => findings.warn(
                    subject,
                    format!("the host reverted the edit of {path}, as no run confirmed it"),
                    format!("unless that run was cut off, find out why first: `ccmctl {command}` makes the edit again"),
                ),
                _ => {}
            }
        }
    }
    for workload in &context.snapshot.unproven_updates {
        let fix = "run the same `ccmctl upgrade` or `ccmctl eject` again; or `ccmctl upgrade` alone, which goes back to what was proven";
        findings.block(workload, "has an update that is not proven, and may lack a controller meanwhile", fix);
    }
    for ccm in context.snapshot.ccms.items().iter().filter(|ccm| ccm.unproven_since.is_some()) {
        findings.action(&ccm.workload, "its last change is not proven", "`ccmctl migrate` proves it");
    }
}
