use super::{Check, Context, Findings, Procedure, Rule};
use crate::flags::Flags;
use crate::model::{
    Address, CLOUD_LABELS, Component, Minor, Node, RuleId, Severity, Snapshot, Subject, Version, primary_addresses,
};
use crate::release::LAST_KNOWN;
use crate::release::faults::{Affected, Condition, KNOWN_FAULTS, KnownFault, Program};

pub const RULE: Rule = Rule {
    id: RuleId::KnownFault,
    waivable: true,
    consequence: "That release breaks something that this cluster uses.",
    reason: "Some releases of Kubernetes and of the CCMs have faults that strike only certain clusters. ccmctl checks \
        the releases that run, the CCM that it would deploy, and each release on the way to --target-version. Name the \
        target's patch, as in 1.29.3, to have that patch checked.",
    procedure: Procedure {
        finds: "A fault of an upstream release that strikes this cluster: in the Kubernetes or CCM that runs, in \
            the CCM to be deployed, or on the way to `--target-version`.",
        see: &["kubectl version", "kubectl get nodes"],
        fix: "Read upstream's report, which the finding names. Use the patch that mends it, and say so with \
            --target-version or --image. Or make the change to the cluster that the finding gives.",
        waiver: "If your build has the fix, or the report shows that your cluster is not affected.",
    },
    check: Check::Cluster(check),
};

fn check(context: &Context, findings: &mut Findings) {
    let running = running(context.snapshot);
    for fault in KNOWN_FAULTS {
        let hits = releases(context, fault.program, &running).into_iter().filter_map(|(version, is_new)| {
            let affected = fault.affects(version)?;
            // A finding that no change to the cluster can clear blocks only if it is certain.
            let can_block = is_new && (affected.is_certain || fault.workaround.is_some());
            Some((if can_block { fault.severity } else { Severity::Warning }, version, affected))
        });
        let Some((severity, version, affected)) = hits.min_by_key(|(severity, ..)| *severity) else { continue };
        let program = if matches!(fault.program, Program::Ccm(_)) { "the CCM" } else { "Kubernetes" };
        let some = if affected.is_certain { "" } else { "some patches of " };
        for (subject, detail) in subjects(context, &fault.condition) {
            let message = format!("in {some}{program} {version}, {}{detail} ({})", fault.effect, fault.report);
            findings.add(severity, subject, message, fix(fault, program, &affected));
        }
    }
}

fn fix(fault: &KnownFault, program: &str, affected: &Affected) -> String {
    let proof = if affected.is_certain || matches!(fault.program, Program::Ccm(_)) {
        ""
    } else {
        ", and say so with --target-version or a waiver"
    };
    let upgrade = affected.mended_in.map(|version| format!("use {program} {version} or later{proof}"));
    upgrade.into_iter().chain(fault.workaround.map(String::from)).collect::<Vec<_>>().join("; or ")
}

/// Those of a program that the cluster has or will have, each with whether its faults are yet to come.
fn releases(context: &Context, program: Program, running: &[Version]) -> Vec<(Version, bool)> {
    let (snapshot, spec) = (context.snapshot, context.spec);
    let first_new = snapshot.minor().map(|now| Minor(now.0.saturating_add(1))).or(spec.target_minor());
    let way = first_new.zip(spec.target_minor()).into_iter();
    let way = way.flat_map(|(first, target)| first.0..=target.min(LAST_KNOWN[0]).0).map(Minor);
    match program {
        Program::Ccm(cloud) => {
            let is_its = |name| cloud.is_none_or(|cloud| cloud == name);
            let ccm_spec = context.ccm_spec.as_ref().filter(|ccm_spec| is_its(ccm_spec.provider.name()));
            let Some(ccm_spec) = ccm_spec.filter(|_| context.migrating || snapshot.ccm().is_some()) else {
                return Vec::new();
            };
            let of_minor = |minor: Minor| {
                let image = ccm_spec.provider.image(minor);
                image.and_then(|image| ccm_spec.version_of_image(&image)).unwrap_or(minor.into())
            };
            let later = way.map(|minor| (of_minor(minor), true));
            [(ccm_spec.ccm_version, context.migrating)].into_iter().chain(later).collect()
        }
        _ => {
            let target = spec.target.filter(|target| target.patch.is_some());
            let later = way.filter(|minor| target.is_none_or(|target| target.minor != *minor)).map(Version::from);
            let is_new = program == Program::CsiMigration && context.migrating && !context.strategy.is_halfway;
            let later = later.chain(target).map(|version| (version, true));
            running.iter().map(|version| (*version, is_new)).chain(later).collect()
        }
    }
}

/// Of the control plane and the kubelets. Files may tell no more than the minor.
fn running(snapshot: &Snapshot) -> Vec<Version> {
    let pods = Component::CONTROL_PLANE.into_iter().flat_map(|component| snapshot.control_plane(component));
    let kubelets = snapshot.nodes.items().iter().map(|node| node.kubelet_version.as_str());
    let texts = snapshot.version.value().map(String::as_str).into_iter().chain(pods.filter_map(|pod| pod.tag()));
    let mut versions: Vec<Version> = texts.chain(kubelets).filter_map(|text| text.parse().ok()).collect();
    versions.dedup();
    let has_patch = versions.iter().any(|version| version.patch.is_some());
    versions.retain(|version| version.patch.is_some() || !has_patch);
    versions
}

/// Each with what else there is to say of it.
fn subjects(context: &Context, condition: &Condition) -> Vec<(Subject, String)> {
    let snapshot = context.snapshot;
    let ccms = snapshot.ccms.items().iter();
    let subjects: Vec<_> = match condition {
        Condition::Volumes(plugin, applies) => {
            let volumes = snapshot.in_tree_volumes().filter(|volume| volume.plugin == *plugin && applies(volume));
            volumes.map(|volume| Subject::from(&volume.subject)).collect()
        }
        Condition::Admission(name, plugins) => {
            let is_used = snapshot.volume_uses().any(|volume| plugins.contains(&volume.plugin.as_str()));
            let servers = context.all().filter(|one| is_used && one.component == Component::ApiServer);
            servers
                .filter(|one| one.flags.list("enable-admission-plugins").contains(name))
                .map(|one| one.subject())
                .collect()
        }
        Condition::Balancers(applies) => {
            let balancers = snapshot.load_balancers.items().iter().filter(|balancer| applies(balancer));
            let managed =
                balancers.filter(|balancer| context.provider().is_some_and(|provider| provider.manages(balancer)));
            managed.map(|balancer| Subject::from(&balancer.service)).collect()
        }
        Condition::Nodes(applies) | Condition::SecondFamily(applies) => {
            let is_of_kind = |node: &Node| matches!(condition, Condition::Nodes(_)) || node.is_dual_stack();
            let has_manager = context.ccm_spec.as_ref().is_some_and(|ccm_spec| ccm_spec.has_node_manager());
            let nodes = snapshot.nodes.items().iter().filter(|_| !has_manager);
            let nodes = nodes.filter(|node| is_of_kind(node) && applies(node));
            return nodes.map(|node| (node.subject(), first_addresses(node))).collect();
        }
        Condition::BetaLabelsWithout(flag) => {
            let lacks_it = snapshot.node_manager_args.values().any(|args| Flags::of(args).switch(flag) != Some(true));
            let uses = snapshot
                .label_uses()
                .filter(|found| lacks_it && CLOUD_LABELS.iter().any(|[beta, _]| found.key == *beta));
            return uses.map(|found| (Subject::from(&found.subject), format!(", {}", found.key))).collect();
        }
        Condition::CcmFlag(start) => {
            let has_it = |args| Flags::of(args).names().iter().any(|name| name.starts_with(start));
            ccms.filter(|ccm| has_it(&ccm.args)).map(|ccm| Subject::from(&ccm.workload)).collect()
        }
        Condition::CcmOnPodNetwork => {
            let on_pod_network = ccms.filter(|ccm| ccm.placement.as_ref().is_some_and(|pods| !pods.host_network));
            on_pod_network
                .filter(|_| snapshot.node_managers.is_empty())
                .map(|ccm| Subject::from(&ccm.workload))
                .collect()
        }
    };
    subjects.into_iter().map(|subject| (subject, String::new())).collect()
}

fn first_addresses(node: &Node) -> String {
    let addresses: Vec<_> = primary_addresses(&node.addresses).into_iter().flatten().collect();
    format!("; it has {} {}", Address::INTERNAL_IP, addresses.join(" and "))
}
