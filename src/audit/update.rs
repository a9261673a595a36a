//! What stands in the way of `ccmctl upgrade`.

use super::{Audit, Context, RULES, unknown};
use crate::flags;
use crate::model::{
    Controller, EditPhase, Fact, Failure, Finding, Kind, MigrationSpec, Minor, Node, REGION_LABELS, ROLE_LABELS,
    RuleId::{self, *},
    Severity, Snapshot, Taint,
};
use crate::provider::{self, CcmSpec};
use crate::strategy::{Strategy, Update};

/// About the release ahead.
const OF_RELEASE: [RuleId; 4] = [InTreeProvider, CsiDriverMissing, CsiMigration, KnownFault];
/// About the CCM, which must work before Kubernetes is upgraded.
const OF_CCM: [RuleId; 3] = [ControllerMissing, CcmPlacement, MixedState];
/// About the flags that it refuses, and the hosts on which they are edited.
const OF_HOSTS: [RuleId; 12] = [
    FatalFlag,
    RegistryCredentials,
    HostNotReady,
    NodeNotReady,
    PodAdmission,
    PodDevices,
    ShadowedFlags,
    StrayManifest,
    InstallerConfig,
    UnconfirmedEdit,
    OwnedObject,
    Unsupported,
];
/// About the Nodes that the CCM is to initialise.
const OF_NODES: [RuleId; 4] = [NodeNotReady, ProviderId, NodeAddresses, NodeLabels];

fn findings(context: &Context, ids: &[RuleId]) -> Vec<Finding> {
    RULES.iter().filter(|rule| ids.contains(&rule.id)).flat_map(|rule| rule.findings(context)).collect()
}

pub fn for_upgrade(update: &Update) -> Result<Audit, Failure> {
    let (snapshot, spec) = (update.new.snapshot, update.new.spec);
    let is_ahead = spec.upgrade > snapshot.control_plane_minor();
    let mut context = Context::new(snapshot, spec, None)?;
    context.of_provider.clear();
    let (mut found, mut unread) = (Vec::new(), (Vec::new(), Vec::new()));
    if spec.upgrade.is_some() {
        found = findings(&context, &OF_HOSTS);
        // A kubelet may stay behind the control plane for now, and the CCM must not.
        found
            .iter_mut()
            .filter(|one| !is_ahead && one.rule == FatalFlag && one.severity == Severity::Blocker)
            .for_each(|one| one.severity = Severity::Warning);
        found.retain(|one| one.rule != UnconfirmedEdit || one.subject.node.is_some() || is_ahead);
        let ordinary = MigrationSpec { upgrade: None, ..spec.clone() };
        if is_ahead {
            let context = Context::new(snapshot, &ordinary, None)?;
            found.extend(findings(&context, &OF_RELEASE));
            found.extend(findings(&context, &OF_CCM).into_iter().filter(|one| one.severity == Severity::Blocker));
            found.extend(lose_their_nodes(update).into_iter().filter(|_| spec.upgrade == Some(Minor(24))));
        }
        unread = unknown::list(&context);
    } else {
        let lists = [
            unknown::of("version", &snapshot.version),
            unknown::of("nodes", &snapshot.nodes),
            unknown::of("pods", &snapshot.pods),
            unknown::of("services", &snapshot.load_balancers),
            unknown::of("csidrivers", &snapshot.csi_drivers),
            unknown::of("csinodes", &snapshot.csi_nodes),
        ];
        unread.0.extend(lists.into_iter().flatten());
    }
    unread.0.extend(unknown::of("objects with the CCM's names", &snapshot.existing_objects));
    for finding in of_nodes(update, is_ahead)?.into_iter().chain(of_change(update)?) {
        // A known fault is named once.
        if found.iter().all(|other| !is_same(other, &finding)) {
            found.push(finding);
        }
    }
    Ok(Audit::new(&context, found, unread))
}

/// The upgrade to 1.24 gives the control plane the label and the taint `control-plane`, and takes the label `master`.
fn lose_their_nodes(update: &Update) -> Vec<Finding> {
    let [new, old, _] = ROLE_LABELS;
    let upgraded = |node: &Node| {
        let mut node = node.clone();
        if node.labels.remove(old).is_some() {
            node.labels.entry(new.into()).or_default();
        }
        let taint =
            node.taints.iter().find(|taint| taint.key == old).map(|taint| Taint { key: new.into(), ..taint.clone() });
        node.taints.extend(taint);
        node
    };
    let nodes = update.new.snapshot.nodes.items();
    let is_stranded = update
        .ccm
        .placement
        .as_ref()
        .is_some_and(|pods| nodes.iter().any(|node| pods.fits(node) && !pods.fits(&upgraded(node))));
    let of_drivers = update.all().skip(1).flat_map(|workloads| &workloads.templates).filter(|change| {
        let affinity = change.before["spec"]["affinity"].to_string();
        affinity.contains(old) && !affinity.contains(new)
    });
    let finding = |workload| Finding {
        consequence: "Its pods are evicted, or cannot start again, in the middle of the upgrade.".into(),
        ..Finding::new(
            CcmPlacement,
            Severity::Blocker,
            workload,
            format!("goes by {old}, which the upgrade to 1.24 replaces"),
        )
        .fix(format!("let its affinity and its tolerations take {new} too"))
    };
    is_stranded
        .then_some(&update.ccm.workload)
        .into_iter()
        .chain(of_drivers.map(|change| &change.workload))
        .map(finding)
        .collect()
}

/// The components that have, or may have, a setting that `upgrade --to` removes.
pub fn left_for_upgrade(snapshot: &Snapshot, spec: &MigrationSpec) -> Vec<String> {
    let strategy = Strategy::of(snapshot, spec);
    let is_kept = |name: &str| snapshot.node(name).is_none_or(|node| !snapshot.is_free_to_go(node, &spec.waivers));
    let pending = flags::instances(snapshot)
        .into_iter()
        .filter(|one| is_kept(one.node) && strategy.is_pending(EditPhase::Upgrade, one));
    let nodes = snapshot.nodes.items().iter().filter(|node| is_kept(&node.name));
    let kubelets = nodes.flat_map(|node| {
        [unknown::of(node.subject(), &node.kubelet_args), unknown::of(node.subject(), &node.kubelet_gates)]
    });
    let unread = kubelets.chain([unknown::of("nodes", &snapshot.nodes), unknown::of("pods", &snapshot.pods)]).flatten();
    pending
        .map(|one| format!("{} still has a setting that must go", one.subject()))
        .chain(unread.map(|one| format!("{}: {}", one.subject, one.reason)))
        .collect()
}

/// A known fault's message names the release, and ends with upstream's report.
fn is_same(a: &Finding, b: &Finding) -> bool {
    let essence = |finding: &Finding| match finding.message.rsplit_once(" (") {
        Some((_, report)) if finding.rule == KnownFault => report.to_string(),
        _ => finding.message.clone(),
    };
    (a.rule, &a.subject, essence(a)) == (b.rule, &b.subject, essence(b))
}

fn of_nodes(update: &Update, is_ahead: bool) -> Result<Vec<Finding>, Failure> {
    let (snapshot, spec) = (update.new.snapshot, update.new.spec);
    let nodes = update.nodes().into_iter().filter(|_| !is_ahead);
    // The waiver of a Node that is left alone has its finding too.
    let left_alone = snapshot.nodes.items().iter().filter(|node| snapshot.is_free_to_go(node, &spec.waivers));
    let ordinary = MigrationSpec { upgrade: None, ..spec.clone() };
    let mut context =
        Context::new(snapshot, &ordinary, Some(nodes.chain(left_alone).map(|node| node.name.clone()).collect()))?;
    context.of_provider.clear();
    let mut found = findings(&context, &OF_NODES);
    found.retain(|one| {
        one.subject.node.as_ref().and_then(|name| snapshot.node(name)).is_none_or(|node| context.is_at_stake(node))
    });
    Ok(found)
}

/// What a CCM with this image and config can get wrong, as if it were to take the cluster over.
fn hazards(ccm_spec: &CcmSpec) -> Result<Vec<Finding>, Failure> {
    let snapshot = Snapshot { ccms: Fact::known(Vec::new(), ""), ..ccm_spec.snapshot.clone() };
    let (spec, minor) = (MigrationSpec { upgrade: None, target: None, ..ccm_spec.spec.clone() }, ccm_spec.minor);
    let mut context = Context::new(&snapshot, &spec, Some(Default::default()))?;
    let fresh = CcmSpec {
        ccm_version: ccm_spec.ccm_version,
        ..CcmSpec::for_minor(ccm_spec.provider, &snapshot, &spec, minor, false)?
    };
    let mut found = [fresh.hazards(), fresh.config_findings(minor)].concat();
    found.extend(
        fresh
            .version_skew(ccm_spec.workload(), &fresh.image()?)
            .filter(|_| ccm_spec.spec.upgrade <= snapshot.control_plane_minor()),
    );
    (context.ccm_spec, context.of_provider) = (Some(fresh), Vec::new());
    Ok([found, findings(&context, &[KnownFault])].concat())
}

/// What is new with the update. The rest holds of the CCM that runs, too.
fn of_change(update: &Update) -> Result<Vec<Finding>, Failure> {
    let (snapshot, workload, ccm_spec) = (update.new.snapshot, &update.ccm.workload, &update.new);
    let mut found = Vec::new();
    if update.workloads.has_change() {
        let old = hazards(&update.old)?;
        found.extend(hazards(ccm_spec)?.into_iter().filter(|new| {
            new.severity != Severity::Action && !old.iter().any(|old| is_same(old, new) && old.severity <= new.severity)
        }));
    }
    let mut block = |rule, subject, message: String, fix: &str| {
        found.push(Finding::new(rule, Severity::Blocker, subject, message).fix(fix))
    };
    if let Some(region) = ccm_spec.conversion.needs.region.as_deref().filter(|_| update.has_new_config()) {
        for (node, other) in snapshot
            .nodes
            .items()
            .iter()
            .filter_map(|node| Some((node, node.twin_label(REGION_LABELS).filter(|other| *other != region)?)))
        {
            block(
                ConfigScope,
                node.subject(),
                format!("is in {other}, and the cloud config covers only {region}"),
                "correct the region in the config",
            );
        }
    }
    for key in provider::changed_scope(ccm_spec.provider, &update.old.conversion.config, &ccm_spec.conversion.config) {
        let message = format!(
            "{key} changes in its config, so it may no longer find this cluster's subnets, security groups and load balancers. No gate can see that"
        );
        block(
            ConfigScope,
            workload.into(),
            message,
            "keep the old value; or check the new one against the cloud, and waive this",
        );
    }
    let can_delete =
        ccm_spec.running_controllers().contains(&Controller::CloudNodeLifecycle) && ccm_spec.has_node_manager();
    if !update.workloads.secret.changed.is_empty()
        && (can_delete || (update.is_delegated && ccm_spec.profile.deletes_nodes_from_the_start))
    {
        let message = "can delete Nodes with the new config before it has been seen to find their machines".into();
        block(
            NodeDeletion,
            workload.into(),
            message,
            "check with the cloud's own tools that the new config can list every Node's machine, then pass --allow node-deletion",
        );
    }
    for (service, changes) in update.preparations() {
        if let Some(owner) = snapshot.owners.get(&service.to_string()) {
            let fix = format!(
                "make this change at its source: {}",
                Vec::from_iter(changes.iter().map(ToString::to_string)).join(", ")
            );
            block(OwnedObject, service.into(), format!("{owner} would undo an edit of it"), &fix);
        }
    }
    for driver in update.drivers.iter().filter(|driver| driver.is_own()) {
        let is_rolled =
            driver.workloads.iter().flat_map(|all| all.changed()).any(|change| change.workload.kind == Kind::DaemonSet);
        if let Some(node) = snapshot.nodes.items().iter().find(|node| is_rolled && !node.ready) {
            let message = format!("its rolling update would stop at {}, which is not Ready", node.name);
            block(Unsupported, driver.driver.plugin.driver().into(), message, "repair or delete that Node first");
        }
    }
    found.extend(update.drivers.iter().flat_map(|driver| driver.findings.clone()));
    for finding in &mut found {
        finding.consequence =
            RULES.iter().find(|rule| rule.id == finding.rule).map_or("", |rule| rule.consequence).into();
    }
    Ok(found)
}
