use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::job::PlannedBalancers;
use super::saved::{require_current, require_same_cluster};
use super::{Audited, Job, PlanContext, Proposal, Session, effects, require_safe_state};
use crate::collect::{self, Collected, ConfigOverrides};
use crate::flags::{self, Flags};
use crate::model::{
    Ccm, Change, Checkpoint, Controller, Exit, Failure, Gate, Kind, Migration, MigrationSpec, Operation, Plan, Purpose,
    RuleId, Secrets, Severity, Snapshot, StepName, Unknown,
};
use crate::plan::{self, Extent};
use crate::provider::{self, CcmSpec, DriverSpec};
use crate::state::{Open, record};
use crate::strategy::Strategy;

#[derive(Default)]
pub struct Request {
    pub until: Option<StepName>,
    pub overrides: ConfigOverrides,
    /// Nothing may be done that is not in it.
    pub saved: Option<Plan>,
}

impl Request {
    /// A saved plan brings its own spec and last step.
    pub fn following(mut self, saved: Plan, name: &str, spec: &mut MigrationSpec) -> Result<Self, Failure> {
        saved.require_exact(name)?;
        *spec = MigrationSpec { provider: spec.provider.take().or(saved.spec.provider.clone()), ..saved.spec.clone() };
        self.until = self.until.into_iter().chain(saved.limit).min();
        Ok(Self { saved: Some(saved), ..self })
    }
}

/// Audits for a migration, which also depends on the names that it would take being free.
pub fn audit(collected: Collected, from_files: bool) -> Result<Audited, Failure> {
    let mut audited = Audited::new(collected, from_files)?;
    let snapshot = &audited.collected.snapshot;
    if let Some(reason) = snapshot.existing_objects.unknown_reason() {
        audited.audit.unknown.push(Unknown { subject: "objects with the CCM's names".into(), reason: reason.into() });
        audited.audit.incomplete |= !from_files;
    }
    Ok(audited)
}

/// A dry run, from files.
pub fn from_files(files: &[PathBuf], request: &Request, spec: &MigrationSpec) -> Result<Proposal, Failure> {
    let collected = collect::from_files(files, &request.overrides, spec)?;
    collected.require_all_files()?;
    propose(collected, request, None, true, true).map(|(proposal, _)| proposal)
}

/// Plans what is left, whoever did the rest.
pub async fn live(context: &PlanContext<'_>, request: &Request) -> Result<Proposal, Failure> {
    let session = context.session;
    let attempt = async || {
        let lease = context.lease().await?;
        let mut collected = session.collect_for_plan(Some(&request.overrides)).await?;
        if !context.dry_run {
            session.require_hosts(&collected, Purpose::Migrate)?;
        }
        let open = match record::find(&*session.cluster, &collected.snapshot, context.operator.journals).await {
            // The dry run of a new migration asks for no more permissions than it needs.
            Err(failure) if context.dry_run && failure.exit == Exit::Unknown && collected.snapshot.ccm().is_none() => {
                None
            }
            found => found?,
        };
        open.iter().for_each(|open| record::recall_balancers(&mut collected.snapshot, &open.migration));
        if let Some(open) = open.as_ref().filter(|open| extent(None, Some(open)).owes_finish) {
            require_living_nodes(session, &collected, &open.migration.baseline).await?;
        }
        let (mut proposal, Collected { snapshot, secrets, spec }) =
            propose(collected, request, open.as_ref(), false, context.dry_run)?;
        if let Proposal::Job(job) = &mut proposal
            && !context.dry_run
            && !job.plan.steps.is_empty()
        {
            job.migration = Some(migration(open, &snapshot, &spec)?);
            job.secrets = real_values(&job.plan, &snapshot, &secrets, &spec)?;
            job.lease = lease;
            let balancers = snapshot.balancers_to_prove(&spec.waivers);
            let to_prove: BTreeMap<_, _> = balancers.map(|balancer| (balancer.uid, balancer.ingress)).collect();
            let addressed = snapshot.load_balancers.items().iter().filter(|balancer| !balancer.ingress.is_empty());
            let seen = addressed.map(|balancer| &balancer.uid).chain(to_prove.keys()).cloned().collect();
            job.balancers = PlannedBalancers { to_prove, seen, provider: provider::of_cluster(&snapshot, &spec) };
        }
        Ok(proposal)
    };
    context.when_settled(attempt).await
}

fn propose(
    mut collected: Collected,
    request: &Request,
    open: Option<&Open>,
    from_files: bool,
    dry_run: bool,
) -> Result<(Proposal, Collected), Failure> {
    if request.until.is_some_and(|step| step < StepName::ControllerManager) {
        require_safe_state(&collected.snapshot, &collected.spec)?;
    }
    let service_controller = flags::service_controller(&collected.snapshot);
    flags::rewind(&mut collected.snapshot);
    if let Some(open) = open.filter(|_| awaits_direct_handover(&collected)) {
        flags::rewind_controller_managers(&mut collected.snapshot, &open.migration);
    }
    if let Some(saved) = &request.saved {
        require_same_cluster(saved, &collected.snapshot)?;
        keep_approved_balancers(saved, &mut collected.snapshot);
    }
    let strategy = Strategy::of(&collected.snapshot, &collected.spec);
    if let Some(vendor) = strategy.installer.filter(|installer| installer.is_managed()) {
        let failure = Failure::blocked(format!(
            "nothing was changed: on {}, the vendor owns the control plane and its CCM",
            vendor.name
        ));
        return Err(failure.hint("upgrade the vendor's way; if that is not what runs this cluster, pass --installer"));
    }
    // Where the operator is asked to run the same command again, those flags have had their effect.
    let uses_config_once = request.saved.is_none() && strategy.rollout.is_none() && !strategy.is_ccm_delegated;
    if uses_config_once {
        effects::of_ccm_flags(&collected, &request.overrides)?;
    }
    if request.saved.is_none() {
        effects::of_choices(&collected, open)?;
        effects::of_driver_flags(&collected, open)?;
    }
    let mut audited = audit(collected, from_files)?;
    // The plan puts that right.
    let missing: Vec<_> =
        audited.audit.findings.extract_if(.., |finding| finding.rule == RuleId::ControllerMissing).collect();
    let exit = audited.exit(Severity::Blocker);
    let Audited { collected, mut audit, .. } = audited;
    if exit == Exit::Done && open.is_none() && request.saved.is_none() && !collected.snapshot.hosts.is_empty() {
        effects::of_waivers(&audit)?;
    }
    let needs_all = !dry_run || request.saved.is_some();
    if exit == Exit::Blocked || (exit == Exit::Unknown && needs_all) {
        return Ok((Proposal::Refused { audit: Box::new(audit), exit }, collected));
    }
    let mut plan = plan::plan(&collected.snapshot, &collected.spec, &audit, extent(request.until, open))?;
    plan.topology.service_controller = service_controller;
    if plan.steps.is_empty() && (exit == Exit::Unknown || (from_files && audit.has_unseen_component())) {
        return Ok((Proposal::Refused { audit: Box::new(audit), exit: Exit::Unknown }, collected));
    }
    if plan.steps.is_empty() && request.until.is_none() && missing.iter().any(|finding| !finding.waived) {
        audit.findings.splice(0..0, missing);
        return Ok((Proposal::Refused { audit: Box::new(audit), exit: Exit::Blocked }, collected));
    }
    if let Some(saved) = &request.saved {
        require_current(saved, &plan)?;
        plan.part_of = Some(saved.approved_id().into());
    }
    let nothing_to_do = match (&audit.cluster.provider, request.until) {
        (None, _) => {
            "Nothing to do: this cluster has no cloud provider. To give it a CCM, name the cloud with --provider."
        }
        (_, Some(_)) => "Nothing to do up to that step.",
        (_, None) if plan.spec.choices.keep_in_tree_volumes => "Nothing to do: this cluster is in the halfway state.",
        (_, None) => "Nothing to do: this cluster is migrated.",
    };
    let job = Job { plan, nothing_to_do, uses_config_once, is_incomplete: exit == Exit::Unknown, ..Job::default() };
    Ok((Proposal::Job(Box::new(job)), collected))
}

/// ccmctl is to give a running CCM all that kube-controller-manager had, and can take that back.
fn awaits_direct_handover(Collected { snapshot, spec, .. }: &Collected) -> bool {
    let strategy = Strategy::of(snapshot, spec);
    let has_none = |ccm: &Ccm| Flags::of(&ccm.args).ccm_controllers().iter().all(|one| *one == Controller::CloudNode);
    snapshot.ccm().is_some_and(has_none)
        && strategy.rollout.is_none()
        && !strategy.is_ccm_delegated
        && !spec.choices.has_leader_migration()
}

pub(super) fn extent(until: Option<StepName>, open: Option<&Open>) -> Extent {
    Extent {
        until,
        owes_finish: open.is_some_and(|open| !open.checkpoint.as_ref().is_some_and(Checkpoint::has_finished_migration)),
    }
}

/// A load balancer that the saved plan proves stays in its gate, also if it has begun to fail since.
fn keep_approved_balancers(saved: &Plan, snapshot: &mut Snapshot) {
    for gate in saved.operations().flat_map(Operation::gates) {
        let Gate::LoadBalancersEnsured { services } = gate else { continue };
        for old in services {
            if snapshot.load_balancers.items().iter().any(|now| now.uid == old.uid && !now.is_healthy()) {
                snapshot
                    .recorded_balancers
                    .get_or_insert_default()
                    .entry(old.uid.clone())
                    .or_insert(old.ingress.clone());
            }
        }
    }
}

/// The run that saw a Node go has stopped. A later one must not plan as if that Node had never been there.
async fn require_living_nodes(
    session: &Session,
    Collected { snapshot, spec, .. }: &Collected,
    baseline: &Snapshot,
) -> Result<(), Failure> {
    let can_tell =
        session.helpers.is_none() && snapshot.nodes.value().is_some() && Strategy::of(snapshot, spec).rollout.is_none();
    let Some(address) = session.ssh_address.filter(|_| can_tell) else { return Ok(()) };
    let details = collect::lost_nodes(&*session.hosts, address, snapshot, baseline).await;
    if details.is_empty() {
        return Ok(());
    }
    let message = "nothing was changed: these Nodes were deleted during the migration, and their kubelets still run";
    Err(Failure { details, ..Failure::new(message) }
        .exit(Exit::Blocked)
        .hint("find out what deleted them; then restart each kubelet, so that it registers again, or stop it for good"))
}

/// The one that the cluster is in, or else a new one.
fn migration(open: Option<Open>, snapshot: &Snapshot, spec: &MigrationSpec) -> Result<Migration, Failure> {
    if snapshot.cluster.uid.is_none() {
        let failure = Failure::unknown("cannot read the kube-system namespace, whose UID names the journal");
        return Err(failure.hint("allow `get` on namespaces"));
    }

    let migration = open.map_or_else(|| Migration::begin(Timestamp::now(), snapshot, spec), |open| open.migration);
    for (node, host) in snapshot.hosts.iter().filter_map(|(node, host)| Some((node, host.value()?))) {
        if host.backups.iter().any(|backup| backup.armed && backup.migration != migration.id) {
            let failure = Failure::blocked(format!(
                "nothing was changed: {node} has an unconfirmed edit from a migration of which there is no record"
            ));
            return Err(failure.hint("wait until the host's timer has reverted it"));
        }
    }
    Ok(migration)
}

/// Where no Secret is written, the values serve only to scrub logs.
fn real_values(plan: &Plan, snapshot: &Snapshot, secrets: &Secrets, spec: &MigrationSpec) -> Result<Secrets, Failure> {
    let mut written = plan
        .changes()
        .filter_map(|change| match change {
            Change::PutObject { manifest, .. } if manifest.object.kind == Kind::Secret => Some(&manifest.object),
            _ => None,
        })
        .collect::<Vec<_>>();
    let Some(provider) = provider::of_cluster(snapshot, spec).filter(|_| !written.is_empty()) else {
        return Ok(secrets.clone());
    };
    if let Some(reason) = snapshot.cloud_config.unknown_reason() {
        let failure = Failure::unknown(format!("nothing was changed, as the cloud config is not known: {reason}"));
        return Err(failure.hint("give a copy with --cloud-config"));
    }
    let mut drivers = Strategy::of(snapshot, spec).drivers;
    drivers.retain(|driver| written.contains(&&driver.secret()));
    written.retain(|secret| drivers.iter().all(|driver| driver.secret() != **secret));
    let mut values = match written.is_empty() {
        true => secrets.clone(),
        false => CcmSpec::new(provider, snapshot, spec)?.secret_values(secrets)?,
    };
    for driver in drivers {
        for (key, value) in DriverSpec::new(driver, snapshot, spec)?.secret_values(secrets)?.expose_all() {
            values.insert(Secrets::key_in(&driver.secret(), key), value);
        }
    }
    Ok(values)
}
