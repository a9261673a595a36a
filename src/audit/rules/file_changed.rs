use super::{Check, Findings, Procedure, Rule};
use crate::installer::kubeadm;
use crate::model::{RuleId, Subject};
use crate::strategy::Rollback;

pub const RULE: Rule = Rule {
    id: RuleId::FileChanged,
    waivable: true,
    consequence: "The rollback loses that value.",
    reason: "A rollback takes back only ccmctl's own edits, in each file as it is now. A flag that ccmctl edited and \
        someone has changed again cannot keep both. With a waiver it gets its value from before the migration, and \
        the host keeps a copy of the file.",
    procedure: Procedure {
        finds: "A flag that ccmctl edited, in a file or in `kubeadm-config`, and that someone has changed again.",
        see: &[
            r#"ssh "$NODE" "sudo sh -c 'cd /var/lib/ccmctl/index && for b in *; do diff \$b/edited \$(cat \$b/path); done'""#,
        ],
        fix: "Find out who changed the flag, and why. Take that change back, or pass the waiver.",
        waiver: "If the flag may get its value from before the migration. The host keeps a copy of the file.",
    },
    check: Check::Rollback(check),
};

fn check(rollback: &Rollback, findings: &mut Findings) {
    let mut report = |subject: Subject, flag: &str, place: &str| {
        let fix = format!("take that change back, or overwrite it with --allow file-changed:{subject}");
        findings.block(subject, format!("someone has changed {flag} in {place} since ccmctl edited it"), fix);
    };
    for restoration in &rollback.restorations {
        restoration.conflicts.iter().for_each(|(flag, path)| report(restoration.subject(), flag, path));
    }
    for (component, restored) in rollback.stored_restorations() {
        for flag in restored.into_iter().flat_map(|restored| restored.conflicts) {
            report(kubeadm::config_map().into(), &flag, &format!("its section for {component}"));
        }
    }
}
