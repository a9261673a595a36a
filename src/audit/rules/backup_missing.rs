use std::collections::BTreeSet;

use super::{Check, Findings, Procedure, Rule};
use crate::flags::backups::Restoration;
use crate::flags::{self, Flags};
use crate::model::{Component, Host, RuleId};
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::BackupMissing,
    waivable: true,
    consequence: "It stays external after the rollback.",
    reason: "A rollback restores what the hosts' backups hold. A component that was switched by hand, or whose backup \
        is gone, stays external. For kube-controller-manager that cannot be waived: see rollback-unavailable.",
    procedure: Procedure {
        finds: "A kubelet or API server that was switched, and has no backup.",
        see: &[Procedure::BACKUPS, Procedure::KUBELET_FLAGS],
        fix: "Put that component's old cloud flags back by hand. An older copy of its file may be below \
            /var/lib/ccmctl.",
        waiver: "For an API server, or a worker that you replace afterwards. It stays as it is, and nothing keeps \
            an external kubelet's addresses.",
    },
    check: Check::Rollback(check),
};

fn check(rollback: &Rollback, findings: &mut Findings) {
    let was_in_tree = flags::instances(rollback.baseline).into_iter().filter(|old| old.flags.is_in_tree());
    let mut unrestored: BTreeSet<_> = was_in_tree.map(|old| (old.component, old.node)).collect();
    // If `migrate` edited a file again after someone had changed it, the backup is of that later state.
    let gives_provider_back = |found: &&Restoration| found.args.as_ref().is_ok_and(|args| Flags::of(args).is_in_tree());
    for found in rollback.restorations.iter().filter(gives_provider_back) {
        unrestored.remove(&(found.component, found.node));
    }
    for instance in flags::instances(rollback.snapshot).iter().filter(|now| !now.flags.is_in_tree()) {
        let is_old_node = rollback.snapshot.node(instance.node).is_some_and(|node| rollback.old_node(node).is_some());
        let is_seen = rollback.snapshot.host(instance.node).is_some() && !rollback.left_alone.contains(&instance.node);
        let is_host = is_old_node || rollback.snapshot.node(instance.node).is_none();
        if is_host
            && is_seen
            && instance.component != Component::ControllerManager
            && rollback.strategy.edits_host_of(instance)
            && rollback.covers(instance.component)
            && unrestored.contains(&(instance.component, instance.node))
        {
            findings.block(
                instance.subject(),
                "was in-tree when the migration began, and its host has no backup of that to restore",
                format!("{}; an older copy may be below {}", by_hand(instance.component), Host::BACKUP_FOLDER),
            );
        }
    }
}

/// How to do by hand what a rollback cannot do for a component.
pub fn by_hand(component: Component) -> &'static str {
    match component {
        Component::ControllerManager => {
            "give the CCM --controllers=cloud-node and see that its old processes have exited, and only then put the \
             old cloud flags back by hand"
        }
        _ => "put the old cloud flags back by hand",
    }
}
