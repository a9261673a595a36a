use super::{Check, Context, Findings, Rule};
use crate::flags;
use crate::model::{Host, Machine};

/// Files, backups and their temporary copies are a few kilobytes each.
const BYTES_NEEDED: u64 = 1 << 20;

pub const RULE: Rule = Rule {
    id: "host-not-ready",
    waivable: false,
    reason: "An edit needs flags that are written where ccmctl can change them and nothing else, and room on the \
        host for the new file and its backup.",
    check: Check::Cluster(check),
};

/// What a restart of the kubelet would bring in beside the edit.
pub(super) fn check_restart(subject: &str, machine: &Machine, findings: &mut Findings) {
    if machine.needs_daemon_reload {
        findings.block(
            subject,
            "systemd has not read its unit files since they changed, so its next flags are not known",
            "run `systemctl daemon-reload` there",
        );
    }
    if machine.kubelet_replaced {
        findings.block(
            subject,
            "its program was replaced on disk, and a kubelet of another version can restart every container",
            "drain the node and restart the kubelet first",
        );
    }
}

fn check(context: &Context, findings: &mut Findings) {
    for (kubelet, host) in context.pending_kubelets().filter_map(|(kubelet, _, host)| Some((kubelet, host?))) {
        check_restart(&kubelet.subject(), &host.machine, findings);
    }
    for instance in context.pending() {
        let Some((host, planned)) =
            context.snapshot.host(instance.node).zip(flags::host_edit(context.snapshot, instance))
        else {
            continue;
        };
        match planned {
            Err(error) => findings.block(
                instance.subject(),
                format!("its flags cannot be edited: {error}"),
                "write the cloud flags plainly, or make this edit by hand",
            ),
            Ok(edit) => {
                for path in
                    edit.files.iter().map(|(path, _)| path.as_str()).chain([Host::BACKUP_FOLDER, Host::UNIT_FOLDER])
                {
                    if host.free_space.get(path).is_some_and(|free| *free < BYTES_NEEDED) {
                        findings.block(
                            instance.subject(),
                            format!("the file system of {path} is full or read-only"),
                            "make room there",
                        );
                    }
                }
            }
        }
    }
}
