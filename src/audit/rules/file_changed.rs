use super::{Check, Findings, Rollback, Rule};
use crate::audit::rollback::by_hand;
use crate::installer::kubeadm;
use crate::model::Content;

pub const RULE: Rule = Rule {
    id: "file-changed",
    waivable: true,
    consequence: "Restoring it loses that change.",
    reason: "Restoring a backup takes back whatever else was changed in that file since. After a kubeadm upgrade that \
        includes the image's version. With a waiver the dry run shows what would be lost, and the host keeps a copy.",
    check: Check::Rollback(check),
};

fn check(rollback: &Rollback, findings: &mut Findings) {
    let fix = |by_hand: &str| format!("{by_hand}; or overwrite it with --allow file-changed:SUBJECT");
    for restoration in &rollback.restorations {
        for backup in restoration.files().filter(|backup| backup.holds == Content::Foreign) {
            findings.block(
                restoration.subject(),
                format!("someone has changed {} since ccmctl edited it", backup.path),
                fix(by_hand(restoration.component)),
            );
        }
    }
    for restored in rollback.stored.iter().filter(|restored| restored.overwrites) {
        findings.block(
            kubeadm::config_map(),
            format!("someone has changed its section for {} since ccmctl edited it", restored.component),
            fix("put the old cloud flags back in it by hand"),
        );
    }
}
