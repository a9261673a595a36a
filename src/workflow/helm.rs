//! `generate helm-values` and `ccmctl eject`.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::generate::Generated;
use super::running_ccm::RunningCcm;
use super::{Job, PlanContext, Proposal, Session, exit_of};
use crate::audit;
use crate::collect::Collected;
use crate::flags::template;
use crate::model::{
    CCM_ROLE_LABEL, Ccm, Exit, Fact, Failure, Finding, Kind, Migration, NEXT_SECRET, Node, ROLE_LABELS, RuleId,
    Severity, Snapshot, Unknown, Workload, is_managed,
};
use crate::plan;
use crate::provider::chart::{CcmChart, Chart, Pod, RELEASE, chart_workload};
use crate::provider::{self, CcmSpec, CsiDriver, Provider};
use crate::syntax::yaml;

const DRIVER_NOTES: [&str; 2] = [
    "The chart brings its own sidecars, which fit its flags. In a cluster with a mirror, add them to that and to \
     these values.",
    "ccmctl hands no driver over, and Helm refuses to install over its objects. With --take-ownership, a later `helm \
     uninstall` deletes the driver.",
];

fn inexpressible(subject: &dyn ToString, reason: &str) -> Failure {
    Failure::blocked(format!("no chart can express {}: {reason}", subject.to_string())).hint(
        "keep it with ccmctl, whose `upgrade` looks after it; or commit what `ccmctl generate` writes, and use \
         --gitops",
    )
}

fn chart_of(provider: &dyn Provider) -> Result<&'static CcmChart, Failure> {
    provider.info().chart.as_ref().map_err(|reason| inexpressible(&"this CCM", reason))
}

/// The CCM that ccmctl has deployed, and that no other tool has taken over.
fn own_ccm(snapshot: &Snapshot) -> Option<(&Ccm, &Workload)> {
    snapshot
        .ccms
        .items()
        .iter()
        .find_map(|ccm| Some((ccm, snapshot.workload(&ccm.workload).filter(|workload| workload.is_own)?)))
}

fn not_own() -> Failure {
    Failure::blocked("the CCM is not ccmctl's own: Helm, GitOps or an installer has it already")
        .hint("`ccmctl upgrade` asks you for each change of it, and proves that")
}

/// The charts have no affinity, so one label must pick the same Nodes. Null takes the chart's default out.
fn node_selector(snapshot: &Snapshot, ccm: &Ccm, pod: &Pod) -> Result<Value, String> {
    let (nodes, fits) =
        (snapshot.nodes.items(), |node: &Node| ccm.placement.as_ref().is_some_and(|pods| pods.fits(node)));
    let picks_them = |key: &'static str| {
        let value = nodes.iter().find(|node| fits(node))?.labels.get(key)?;
        let own = pod.spec["nodeSelector"].as_object().into_iter().flatten();
        let is_picked = |node: &Node| {
            node.labels.get(key) == Some(value)
                && own.clone().all(|(key, value)| node.labels.get(key).is_some_and(|its| value == its))
        };
        nodes.iter().all(|node| fits(node) == is_picked(node)).then_some((key, value))
    };
    let (key, value) = ROLE_LABELS
        .into_iter()
        .chain([CCM_ROLE_LABEL])
        .find_map(picks_them)
        .ok_or("no one role label picks the Nodes that it runs on, and the chart has no affinity")?;
    let mut selector = json!({ROLE_LABELS[0]: null});
    selector[key] = json!(value);
    pod.spec["nodeSelector"].as_object().into_iter().flatten().for_each(|(key, value)| selector[key] = value.clone());
    Ok(selector)
}

fn ccm_values(snapshot: &Snapshot, chart: &CcmChart, (ccm, workload): (&Ccm, &Workload)) -> Result<Value, Failure> {
    if template::secrets(&workload.template).iter().any(|name| name.ends_with(NEXT_SECRET)) {
        return Err(Failure::blocked("an earlier update of the CCM is not finished").hint("run `ccmctl upgrade` first"));
    }
    let values = Pod::of(workload, &ccm.container, &[])
        .and_then(|pod| (chart.values)(&pod, &node_selector(snapshot, ccm, &pod)?));
    values.map_err(|reason| inexpressible(&ccm.workload, &reason))
}

fn generated<F>(
    chart: &Chart<F>,
    values: &Value,
    findings: Vec<Finding>,
    notes: &[&str],
) -> Result<Generated<String>, Failure> {
    let text = yaml::write(values).map_err(|error| Failure::new(error.to_string()))?;
    let is_blocked = findings.iter().any(|finding| finding.reaches(Severity::Blocker));
    let origin = format!(
        "These are for version {} of the chart {}, from {}. They hold no secret.",
        chart.version, chart.name, chart.repository
    );
    let notes = [origin].into_iter().chain(chart.notes.iter().chain(notes).map(ToString::to_string)).collect();
    Ok(Generated { product: (!is_blocked).then_some(text), keys: Vec::new(), findings, notes })
}

/// Of the CCM, or else of this driver.
pub async fn values(session: &Session, driver: Option<&'static CsiDriver>) -> Result<Generated<String>, Failure> {
    let running = RunningCcm::read(session).await?;
    let snapshot = &running.collected.snapshot;
    if let Some(driver) = driver {
        return driver_values(&running.collected, driver);
    }
    running.require_migrated(false)?;
    let chart = chart_of(running.provider)?;
    let values = ccm_values(snapshot, chart, own_ccm(snapshot).ok_or_else(not_own)?)?;
    generated(chart, &values, Vec::new(), &["`ccmctl eject` gives the Helm command, and hands the CCM over."])
}

fn driver_values(
    Collected { snapshot, spec, .. }: &Collected,
    driver: &'static CsiDriver,
) -> Result<Generated<String>, Failure> {
    let chart = driver.chart.as_ref().map_err(|reason| inexpressible(&driver.name, reason))?;
    let own = snapshot.installed_for(driver.name).filter_map(|object| snapshot.workload(object));
    let (nodes, controllers): (Vec<_>, Vec<_>) = own.partition(|workload| workload.object.kind == Kind::DaemonSet);
    let (controller, node) = match (controllers.as_slice(), nodes.as_slice()) {
        ([controller], [node]) if !controller.has_pending_update && !node.has_pending_update => (controller, node),
        ([_], [_]) => {
            return Err(Failure::blocked(format!("an earlier update of {} is not finished", driver.name))
                .hint("run `ccmctl upgrade` first"));
        }
        ([_], [_, _, ..]) => return Err(inexpressible(&driver.name, "its Nodes have several kubelet root folders")),
        _ => {
            return Err(Failure::blocked(format!("ccmctl has not installed {} in this cluster", driver.name))
                .hint("leave --driver out for the CCM's values"));
        }
    };
    let pods = Pod::of(controller, driver.controller.container, &driver.containers())
        .and_then(|controller| Ok((controller, Pod::of(node, driver.node.container, &driver.containers())?)));
    let (values, controller) = pods
        .and_then(|(controller, node)| Ok(((chart.values)(&controller, &node)?, controller)))
        .map_err(|reason| inexpressible(&driver.name, &reason))?;
    let has_login = !template::secrets(&json!([controller.container["env"]])).is_empty()
        || matches!(driver.config, provider::DriverConfig::Own(_));
    let message = "logs in as its host, and the chart cannot put its controller on the host's network";
    let finding = Finding::new(RuleId::CcmPlacement, Severity::Blocker, driver.controller(), message).fix(
        "see that a pod can reach the instance metadata, or give the controller an identity of its own; then waive \
         this",
    );
    let mut findings = Vec::from_iter((!has_login && controller.spec["hostNetwork"] == true).then_some(finding));
    audit::waive(&mut findings, &spec.waivers);
    generated(chart, &values, findings, &DRIVER_NOTES)
}

/// `reference` is the chart's, where that is not upstream's repository.
pub async fn eject(context: &PlanContext<'_>, reference: Option<&str>) -> Result<Proposal, Failure> {
    let (session, lease) = (context.session, context.lease().await?);
    let mut running = RunningCcm::read(session).await?;
    let (chart, snapshot) = (chart_of(running.provider)?, &mut running.collected.snapshot);
    let own = own_ccm(snapshot).map(|(ccm, _)| ccm.workload.clone());
    let has_chart = snapshot.ccms.items().iter().any(|ccm| ccm.workload == chart_workload());
    if let Some(other) =
        snapshot.ccms.items().iter().find(|ccm| Some(&ccm.workload) != own.as_ref() && ccm.workload != chart_workload())
    {
        let second = Failure::blocked(format!(
            "nothing was changed: {} is a second CCM, and not the one that the values describe",
            other.workload
        ));
        return Err(if own.is_none() {
            not_own()
        } else {
            second.hint(format!("remove it, and install the chart with nameOverride={RELEASE}"))
        });
    } else if !has_chart && !snapshot.unproven_updates.is_empty() {
        return Err(Failure::blocked("nothing was changed: an earlier update is not finished")
            .hint("run `ccmctl upgrade` first"));
    }
    if let Fact::Known { value: ccms, .. } = &mut snapshot.ccms {
        ccms.sort_by_key(|ccm| ccm.workload == chart_workload());
    }
    running.require_migrated(false)?;
    let RunningCcm { collected: Collected { snapshot, spec, secrets }, provider, service_controller, .. } = running;
    let own = own_ccm(&snapshot);
    own.map(|own| ccm_values(&snapshot, chart, own)).transpose()?;
    let account = format!("kube-system/{}", provider::account(provider).name);
    let uses_our_account = |ccm: &Ccm| {
        ccm.workload == chart_workload() && ccm.placement.as_ref().is_some_and(|pods| pods.account == account)
    };
    if snapshot.ccms.items().iter().any(uses_our_account) && snapshot.existing_objects.items().iter().any(is_managed) {
        let failure = Failure::blocked(format!(
            "nothing was changed: the chart's CCM runs as {account}, which is ccmctl's to delete"
        ));
        return Err(failure.hint("give `helm upgrade` the output of `ccmctl generate helm-values`"));
    }
    let node = snapshot
        .nodes
        .items()
        .iter()
        .min_by_key(|node| (!node.ready, node.provider_id.is_none(), snapshot.is_control_plane(node)));
    let node = node.ok_or_else(|| {
        Failure::blocked("there is no Node for the chart's CCM to initialise").hint("join a Node first")
    })?;
    let mut audit = audit::for_taint(&snapshot, &spec, &[node])?;
    for (subject, reason) in [
        ("services", snapshot.load_balancers.unknown_reason()),
        ("objects with the CCM's names", snapshot.existing_objects.unknown_reason()),
    ] {
        audit.unknown.extend(reason.map(|reason| Unknown { subject: subject.into(), reason: reason.into() }));
        audit.incomplete |= reason.is_some();
    }
    if let exit @ (Exit::Blocked | Exit::Unknown) = exit_of(&audit, Severity::Blocker) {
        return Ok(Proposal::Refused { audit: Box::new(audit), exit });
    }
    let mut plan = plan::eject::plan(CcmSpec::new(provider, &snapshot, &spec)?, own, (chart, reference), node, &audit);
    plan.topology.service_controller = service_controller;
    Ok(Proposal::Job(Box::new(Job {
        plan,
        nothing_to_do: "Nothing to do: the chart has the CCM, and none of ccmctl's objects is left.",
        migration: Some(Migration::begin(Timestamp::now(), &snapshot, &spec)),
        lease,
        secrets,
        ..Job::default()
    })))
}
