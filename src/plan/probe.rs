//! The plans of `verify --probe`. Each has the CCM or the CSI driver do some work, and removes what it made for that.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::Planner;
use super::builders::scratch;
use super::steps::prove_nodes;
use super::taint::of_operations;
use crate::audit::verify::{BALANCER_PROBE, NODE_PROBE, VOLUME_PROBE};
use crate::model::{
    Change, Controller, Failure, Gate, Kind, LoadBalancer, MigrationSpec, Node, Operation, Plan, Purpose, Snapshot,
    Stage,
};
use crate::provider::{self, CcmSpec};
use crate::workload::manifest;

pub struct Probe {
    pub check: &'static str,
    pub attempt: Attempt,
}

pub enum Attempt {
    /// With what it does, for the operator.
    Run(Box<Plan>, String),
    NotNeeded(&'static str),
    Impossible(&'static str),
}

fn run(snapshot: &Snapshot, operation: Operation, announcement: String) -> Attempt {
    Attempt::Run(Box::new(of_operations(Purpose::Probe, snapshot, vec![operation])), announcement)
}

/// `may_taint` says whether the rules let the CCM initialise a Node.
pub fn probes(
    snapshot: &Snapshot,
    spec: &MigrationSpec,
    with_balancer: bool,
    may_taint: impl Fn(&Node) -> bool,
) -> Result<Vec<Probe>, Failure> {
    let ccm_spec = provider::of_cluster(snapshot, spec).map(|provider| CcmSpec::new(provider, snapshot, spec));
    let planner = ccm_spec.transpose()?.map(Planner::new);
    let attempt = |plan: &dyn Fn(&Planner) -> Attempt| {
        planner.as_ref().map_or(Attempt::Impossible("ccmctl does not know this cloud"), plan)
    };
    let mut probes = vec![
        Probe { check: NODE_PROBE, attempt: attempt(&|planner| node(planner, &may_taint)) },
        Probe { check: VOLUME_PROBE, attempt: attempt(&volume) },
    ];
    probes.extend(with_balancer.then(|| Probe { check: BALANCER_PROBE, attempt: attempt(&balancer) }));
    Ok(probes)
}

fn node(planner: &Planner, may_taint: impl Fn(&Node) -> bool) -> Attempt {
    // A providerID that the CCM sets could never be taken back.
    let fits = |node: &&&Node| node.ready && !node.is_uninitialized() && node.provider_id.is_some();
    let Some(node) = planner.nodes.iter().filter(fits).take(10).find(|node| may_taint(node)) else {
        return Attempt::Impossible("no Node can be tainted safely; `ccmctl taint --all --dry-run` says why");
    };
    let announcement =
        format!("taint {} until the CCM has initialised it. No running pod is disturbed", node.subject());
    run(planner.snapshot, prove_nodes::operation(planner, node, false), announcement)
}

fn volume(planner: &Planner) -> Attempt {
    let snapshot = planner.snapshot;
    if snapshot.persistent_volumes.value().is_none() || snapshot.storage_classes.value().is_none() {
        return Attempt::Impossible("the cluster's volumes could not be read");
    } else if snapshot.in_tree_volumes().next().is_none() && planner.strategy.plugins.is_empty() {
        return Attempt::NotNeeded("no in-tree volume is in use");
    }
    let plugins = &planner.strategy.plugins;
    let has_drivers = |node: &&&Node| {
        let drivers = snapshot.csi_node(&node.name).map_or(&[][..], |csi| &csi.drivers);
        node.ready
            && node.os != "windows"
            && plugins.iter().all(|plugin| drivers.iter().any(|name| name == plugin.csi_driver))
    };
    let Some(node) = planner.nodes.iter().find(has_drivers).filter(|_| !plugins.is_empty()) else {
        return Attempt::Impossible("no Node has the CSI driver");
    };
    let proofs: Vec<_> = plugins.iter().filter_map(|plugin| scratch::mount_on(planner, node, plugin)).collect();
    if proofs.is_empty() {
        return Attempt::Impossible("there is no in-tree StorageClass to make one like");
    }
    let names: Vec<_> = plugins.iter().flat_map(|plugin| scratch::names(plugin)).map(|name| name.to_string()).collect();
    let announcement =
        format!("create {}, and so a volume of 1 GiB on {}, and delete them again", names.join(", "), node.name);
    run(snapshot, scratch_operation("scratch volume", proofs, scratch::remove(plugins)), announcement)
}

fn balancer(planner: &Planner) -> Attempt {
    if !planner.ccm_spec.running_controllers().contains(&Controller::Service) {
        return Attempt::Impossible("the CCM does not run the service controller");
    }
    let service = Kind::Service.in_system("ccmctl-probe");
    // A cluster with private subnets alone can have no public balancer.
    let mut annotations = planner.snapshot.load_balancers.items().iter().flat_map(|balancer| &balancer.annotations);
    let is_internal = |(key, value): (&String, &String)| {
        (key.contains("-internal") && value != "false")
            || ["internal", "intranet"].contains(&value.to_lowercase().as_str())
    };
    let internal = planner.ccm_spec.provider.info().internal_annotation.filter(|_| annotations.any(is_internal));
    let internal: BTreeMap<_, _> = internal.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    let kind = if internal.is_empty() { "a public" } else { "an internal" };
    // With no selector it has no endpoints, so nothing is exposed.
    let content = {
        let ports = Some(vec![ServicePort { port: 80, protocol: Some("TCP".into()), ..Default::default() }]);
        let spec = Some(ServiceSpec { type_: Some("LoadBalancer".into()), ports, ..Default::default() });
        Service { metadata: ObjectMeta { annotations: Some(internal), ..Default::default() }, spec, status: None }
    };
    let create = Stage::new(
        [Change::PutObject { manifest: manifest(service.clone(), content), before: None }],
        [Gate::BalancerHasAddress { service: service.clone() }],
    );
    let announcement =
        format!("create {service}, and so {kind} load balancer that leads nowhere, and delete them again");
    let remove =
        Stage::new([Change::DeleteObject { object: service.clone() }], [Gate::ObjectsGone { objects: vec![service] }]);
    run(planner.snapshot, scratch_operation("scratch Service", vec![create], remove), announcement)
}

/// It begins with the removal too, as a probe that was killed leaves its objects.
fn scratch_operation(target: &str, proofs: Vec<Stage>, remove: Stage) -> Operation {
    let stages = [vec![remove.clone()], proofs, vec![remove.clone()]].concat();
    Operation { undo: vec![remove], ..Operation::new(target, stages) }
}

/// For balancers whose events have expired.
pub fn resync(snapshot: &Snapshot, services: Vec<LoadBalancer>) -> Attempt {
    let names: Vec<_> = services.iter().map(|balancer| balancer.service.to_string()).collect();
    let changes: Vec<_> =
        services.iter().map(|balancer| Change::ResyncBalancer { service: balancer.service.clone() }).collect();
    let stages = vec![Stage::new(changes, [Gate::LoadBalancersEnsured { services }])];
    let announcement = format!("have the CCM ensure {} again, as it does whenever it starts", names.join(", "));
    run(snapshot, Operation::new("load balancers", stages), announcement)
}
