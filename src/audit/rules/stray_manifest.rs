use super::{Check, Context, Findings, Procedure, Rule};
use crate::model::{Component, RuleId, Subject};

pub const RULE: Rule = Rule {
    id: RuleId::StrayManifest,
    waivable: false,
    consequence: "An old copy can win at any restart.",
    reason: "The kubelet loads every file in its static pod folder whose name does not start with a dot, \
        whatever the extension. A backup left there can win over the edited manifest, now or at the next \
        reboot.",
    procedure: Procedure {
        finds: "Two files for one static pod, or one with no pod. Needs host access.",
        see: &[
            r#"ssh "$NODE" ls -la /etc/kubernetes/manifests"#,
            r#"kubectl -n kube-system get pods --field-selector "spec.nodeName=$NODE""#,
        ],
        fix: "Find the copy that matches the running pod. Move every other out of that folder. The kubelet then \
            stops that pod until it reads the folder again, so do one host at a time, in a window.",
        waiver: "An old copy could bring the in-tree provider back at any reboot.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    for (node, host) in &context.snapshot.hosts {
        let edits_scheduler = context.of(Component::Scheduler).any(|instance| context.edits(instance));
        for component in Component::CONTROL_PLANE.into_iter().chain(edits_scheduler.then_some(Component::Scheduler)) {
            let pod = context.snapshot.control_plane(component).find(|pod| pod.node == *node);
            let paths = host
                .value()
                .and_then(|host| host.static_pods.get(pod.map_or(component.program(), |pod| pod.static_name())));
            match (paths, pod) {
                (Some(paths), _) if paths.len() > 1 => findings.block(
                    Subject::instance(component, node),
                    format!("is defined by each of {}", paths.join(", ")),
                    "move the copies out of that folder",
                ),
                (Some(paths), None) if context.snapshot.pods.value().is_some() => findings.block(
                    Subject::instance(component, node),
                    format!("{} defines it, but no mirror pod shows it", paths.join(", ")),
                    "repair the pod, or move the file away",
                ),
                _ => {}
            }
        }
    }
}
