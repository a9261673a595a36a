//! What a rollback has to do, and what stands in its way.

use super::{Audit, Context, Options, RULES, unknown};
use crate::flags::backups::{Restoration, restorations};
use crate::flags::{self, Flags};
use crate::model::{Ccm, Component, Controller, Failure, Migration, Node, Snapshot, StepName, Unknown, Waiver};

/// A migration, as far as a rollback takes it back.
pub struct Rollback<'a> {
    pub snapshot: &'a Snapshot,
    pub baseline: &'a Snapshot,
    /// The last step to keep.
    pub to: Option<StepName>,
    pub restorations: Vec<Restoration<'a>>,
    /// Workers that are not Ready, and that the operator has given up.
    pub left_alone: Vec<&'a str>,
}

fn step_of(component: Component) -> StepName {
    match component {
        Component::ApiServer => StepName::Apiserver,
        Component::ControllerManager => StepName::ControllerManager,
        Component::Kubelet => StepName::Kubelets,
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

impl<'a> Rollback<'a> {
    pub fn new(snapshot: &'a Snapshot, migration: &'a Migration, to: Option<StepName>, waivers: &[Waiver]) -> Self {
        let left_alone = snapshot.nodes.items().iter().filter(|node| snapshot.is_free_to_go(node, waivers));
        let left_alone: Vec<_> = left_alone.map(|node| node.name.as_str()).collect();
        let mut restorations = restorations(snapshot, &migration.id);
        restorations.retain(|found| step_of(found.component).is_after(to) && !left_alone.contains(&found.node));
        Self { snapshot, baseline: &migration.baseline, to, restorations, left_alone }
    }

    pub fn undoes(&self, step: StepName) -> bool {
        step.is_after(self.to)
    }

    pub fn covers(&self, component: Component) -> bool {
        self.undoes(step_of(component))
    }

    /// The Node as it was, unless this is another one of that name.
    pub fn old_node(&self, node: &Node) -> Option<&'a Node> {
        self.baseline.node(&node.name).filter(|old| old.uid == node.uid)
    }

    /// The running CCM as it was, if it was there before the migration.
    pub fn old_ccm(&self) -> Option<&'a Ccm> {
        self.baseline.ccm().filter(|old| self.snapshot.ccm().is_some_and(|ccm| ccm.uid == old.uid))
    }

    /// Whether the CCM has gained this controller since the baseline.
    pub fn has_gained(&self, controller: Controller) -> bool {
        let has =
            |ccm: Option<&Ccm>| ccm.is_some_and(|ccm| Flags::of(&ccm.args).ccm_controllers().contains(&controller));
        has(self.snapshot.ccm()) && !has(self.old_ccm())
    }

    pub fn kubeadm_config(&self, current: &str, component: Component) -> Option<flags::kubeadm::Restored> {
        flags::kubeadm::restored(current, self.baseline.kubeadm_config.value()?, component)
            .filter(|_| self.covers(component))
    }
}

pub fn for_rollback(rollback: &Rollback, options: &Options) -> Result<Audit, Failure> {
    let snapshot = rollback.snapshot;
    let context = Context::new(snapshot, options)?;
    let findings = RULES.iter().flat_map(|rule| rule.rollback_findings(rollback)).collect();
    let lists = [
        unknown::of("version", &snapshot.version),
        unknown::of("nodes", &snapshot.nodes),
        unknown::of("pods", &snapshot.pods),
        unknown::of("cloud-controller-manager", &snapshot.ccms),
        unknown::of("services", &snapshot.load_balancers),
        unknown::of("kubeadm-config", &snapshot.kubeadm_config),
        unknown::of("objects with the CCM's names", &snapshot.existing_objects),
    ];
    let (mut asked, mut unasked): (Vec<Unknown>, _) = (lists.into_iter().flatten().collect(), Vec::new());
    for node in snapshot.nodes.items() {
        let host = snapshot.hosts.get(&node.name).and_then(|host| unknown::of(format!("host/{}", node.name), host));
        // A worker that is in-tree has nothing to restore, and a new one has no backup.
        let is_in_tree = node.kubelet_args.value().is_some_and(|args| Flags::of(args).is_in_tree());
        let is_untouched =
            is_in_tree || !rollback.covers(Component::Kubelet) || (rollback.old_node(node).is_none() && !node.ready);
        match rollback.left_alone.contains(&node.name.as_str()) || (is_untouched && !snapshot.is_control_plane(node)) {
            true => unasked.extend(host),
            false => asked.extend(host),
        }
    }
    Ok(Audit::new(&context, findings, (asked, unasked)))
}
