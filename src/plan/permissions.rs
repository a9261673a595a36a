use std::collections::BTreeSet;

use crate::model::{Change, Gate, Kind, ObjectRef, Permission, Plan, SYSTEM_NAMESPACE};
use crate::release::VolumePlugin;

/// What running a plan, and undoing it, asks of the operator's account beyond what an audit reads.
pub fn permissions(plan: &Plan) -> BTreeSet<Permission> {
    let on = |verbs: &[&str], object: &ObjectRef| -> Vec<_> {
        verbs.iter().map(|verb| Permission::on(verb, object.kind, object.namespace.as_deref())).collect()
    };
    let of_change = |change: &Change| -> Vec<_> {
        match change {
            Change::PutObject { manifest, .. } => on(&["get", "create", "patch"], &manifest.object),
            Change::DeleteObject { object } => on(&["get", "delete"], object),
            Change::EditArgs { workload: object, .. }
            | Change::RollOut { workload: object, .. }
            | Change::SaveTemplate { workload: object, .. }
            | Change::RestoreTemplate { workload: object }
            | Change::Disown { object }
            | Change::EditConfigMap { object, .. }
            | Change::RestoreConfigMap { object, .. }
            | Change::ReleaseLease { lease: object, .. }
            | Change::PromptKubelet { mirror: object, .. }
            | Change::Annotate { object, .. }
            | Change::ResyncBalancer { service: object }
            | Change::PinAddress { service: object, .. }
            | Change::RemoveFinalizer { object, .. } => on(&["get", "patch"], object),
            Change::RestoreNetwork { .. } => {
                vec![Permission { resource: "nodes/status".into(), ..Permission::on("patch", Kind::Node, None) }]
            }
            Change::Drain { .. } => vec![
                Permission { resource: "pods/eviction".into(), ..Permission::on("create", Kind::Pod, None) },
                Permission::on("list", Kind::PodDisruptionBudget, None),
            ],
            Change::DeregisterDriver { .. } => [Kind::PersistentVolume, Kind::CSINode, Kind::Node]
                .iter()
                .flat_map(|kind| on(&["get", "patch"], &kind.named("")))
                .collect(),
            Change::RestartPods { workload } | Change::ReplacePods { workload } => {
                on(&["delete"], &ObjectRef { kind: Kind::Pod, ..workload.clone() })
            }
            Change::Taint { node }
            | Change::Untaint { node }
            | Change::UnmarkProven { node }
            | Change::Cordon { node }
            | Change::Uncordon { node }
            | Change::SetLabels { node, .. } => on(&["get", "patch"], &Kind::Node.named(node)),
            _ => Vec::new(),
        }
    };
    let of_gate = |gate: &Gate| -> Vec<_> {
        match gate {
            Gate::AccessAllowed { .. } => on(&["create"], &Kind::SubjectAccessReview.named("")),
            Gate::LeaseRenewing { lease } => on(&["get"], lease),
            Gate::CsiMigration { node, .. } => on(&["get"], &Kind::CSINode.named(node)),
            Gate::VolumesRegistered { plugin } => {
                let registration = VolumePlugin::named(plugin).and_then(|plugin| plugin.registration.as_ref());
                Vec::from_iter(registration.map(|registration| Permission {
                    group: registration.group.into(),
                    resource: registration.resource.into(),
                    ..Permission::on("list", Kind::PersistentVolume, None)
                }))
            }
            Gate::DriverUnused { .. } => on(&["list"], &Kind::VolumeAttachment.named("")),
            Gate::AddressesHeld { .. } => on(&["watch"], &Kind::Node.named("")),
            Gate::KubeletRunning { .. } => on(&["get"], &Kind::Lease.within("kube-node-lease", "")),
            Gate::StaticPodRunning { .. } => on(&["list"], &Kind::Pod.within(SYSTEM_NAMESPACE, "")),
            Gate::PodsSurvived { .. }
            | Gate::ScratchPodSucceeded { .. }
            | Gate::LoadBalancersKept { .. }
            | Gate::LoadBalancersEnsured { .. }
            | Gate::RoutesHealthy { .. } => on(&["list"], &Kind::Event.named("")),
            _ => Vec::new(),
        }
    };
    let stages = plan
        .operations()
        .flat_map(|operation| operation.stages.iter().chain(&operation.afterwards).chain(&operation.undo));
    let changes = stages.flat_map(|stage| &stage.changes).flat_map(of_change);
    // The cluster lock, and the copy of the baseline.
    let own = [Kind::Lease, Kind::ConfigMap]
        .map(|kind| on(&["get", "list", "create", "patch", "delete"], &kind.in_system("")));
    changes
        .chain(plan.operations().flat_map(|operation| operation.gates()).flat_map(of_gate))
        .chain(own[..if plan.purpose.is_recorded() { 2 } else { 1 }].concat())
        .collect()
}
