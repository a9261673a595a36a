use super::{Check, Context, Findings, Procedure, Rule};
use crate::installer::Handling;
use crate::model::RuleId;

pub const RULE: Rule = Rule {
    id: RuleId::InstallerConfig,
    waivable: true,
    consequence: "The installer's next run takes the change back, or renames Nodes.",
    reason: "Kubespray and KubeOne write the hosts' flags again at their next run. Unless their own config has \
             changed too, that brings an in-tree kube-controller-manager back, beside the CCM. An installer that \
             restarts kubelets in place kills a node's containers, unless its config keeps the Node's name.",
    procedure: Procedure {
        finds: "A cluster of Kubespray or KubeOne, whose config must change with the hosts; one of RKE or Talos, \
            whose config must pin each Node's name.",
        see: &[r#"ccmctl generate installer --from "$FILE""#],
        fix: "For Kubespray and KubeOne, write the change with `ccmctl generate installer --from FILE --write`, \
            and do not roll it out. For RKE and Talos, pin each Node's present name in the config. Then pass \
            the waiver.",
        waiver: "Once the installer's config has that change, in every copy that anyone runs it from.",
    },
    check: Check::Cluster(check),
};

const CONFIRM: &str = "and confirm with --allow installer-config";

fn check(context: &Context, findings: &mut Findings) {
    let (snapshot, strategy) = (context.snapshot, &context.strategy);
    let Some(installer) = strategy.installer else { return };
    let (subject, name) = (format!("installer/{}", installer.id), installer.name);
    match installer.handling {
        Handling::ConfirmedHostEdits(config) if context.instances.iter().any(|instance| context.edits(instance)) => {
            let has_gates = context.spec.upgrade.is_none()
                && strategy
                    .plugins
                    .iter()
                    .any(|plugin| snapshot.oldest_minor().is_some_and(|minor| minor < plugin.on_by_default));
            let flags = [
                (has_gates, " --csi-migration"),
                (!context.spec.choices.credential_plugins.is_empty(), " --credential-provider"),
            ];
            let flags: String = flags.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)).collect();
            let release =
                context.spec.upgrade.map(|minor| format!(" --kubernetes-version {minor}")).unwrap_or_default();
            let fix = format!(
                "run `ccmctl generate installer --from FILE{flags}{release} --write`, do not roll that out yet, {CONFIRM}"
            );
            findings.block(
                subject,
                format!("the next run of {name} would undo the edits, unless {config} has changed too"),
                fix,
            );
        }
        Handling::Handover(rollout)
            if !installer.replaces_nodes(snapshot)
                && context.spec.upgrade.is_none()
                && context.pending_kubelets().next().is_some() =>
        {
            let message =
                format!("{name} restarts kubelets in place, and ccmctl cannot see which names it will give them");
            findings.block(subject, message, format!("pin each Node's present name in {}, {CONFIRM}", rollout.config));
        }
        _ => {}
    }
}
