//! What `storage` and its rollback have in common.

use crate::model::{Change, Difference, DrainPod, EVICTED, Gate, Kind, MigrationSpec, Node, Snapshot, Stage};
use crate::release::VolumePlugin;
use crate::strategy::Strategy;

/// `on_csi` says which implementation has the volumes now. In-tree ones must be gone either way.
pub fn stage(spec: &MigrationSpec, node: &Node, plugins: &[&VolumePlugin], on_csi: bool) -> Stage {
    let (name, losses) = (|| node.name.clone(), spec.choices.losses);
    let prefixes =
        plugins.iter().flat_map(|plugin| plugin.volume_prefixes().into_iter().take(if on_csi { 2 } else { 1 }));
    Stage::new(
        [Change::Cordon { node: name() }, Change::Drain { node: name(), losses }],
        [Gate::VolumesDetached { node: name(), prefixes: prefixes.collect() }],
    )
}

pub fn uncordon(node: &Node) -> Stage {
    Stage::new([Change::Uncordon { node: node.name.clone() }], [])
}

/// It follows the uncordon, as this Node may be the only one that a pod fits.
pub fn await_replacements(node: &Node) -> Vec<Stage> {
    vec![Stage::new([], [Gate::PodsReplaced { node: node.name.clone() }]), forget_evictions(node)]
}

pub fn forget_evictions(node: &Node) -> Stage {
    let object = Kind::Node.named(&node.name);
    Stage::new([Change::Annotate { object, key: EVICTED.into(), before: None, value: None }], [])
}

/// The pods that are there now. A drain takes those that it finds.
pub fn evictions(snapshot: &Snapshot, node: &Node) -> Vec<Difference> {
    let pods = snapshot.drains.value().into_iter().flat_map(|drains| drains.on(&node.name));
    pods.filter_map(DrainPod::eviction).collect()
}

pub fn migration_is(is_on: bool, strategy: &Strategy, node: &Node, plugins: &[&VolumePlugin]) -> Gate {
    // The operator may have waived a Node that has no driver.
    let drivers =
        plugins.iter().map(|plugin| plugin.csi_driver).filter(|name| is_on && strategy.expects_driver(node, name));
    let drivers = drivers.map(String::from).collect();
    let plugins = plugins.iter().map(|plugin| plugin.name.into()).collect();
    Gate::CsiMigration { node: node.name.clone(), plugins, is_on, drivers }
}
