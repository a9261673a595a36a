//! `ccmctl upgrade`.

use jiff::Timestamp;

use super::running_ccm::RunningCcm;
use super::saved::{require_current, require_same_cluster};
use super::{Job, PlanContext, Proposal, exit_of};
use crate::audit;
use crate::collect::{Collected, ConfigOverrides};
use crate::flags::{self, template};
use crate::model::{
    ConfigChange, Exit, Failure, Kind, Migration, MigrationSpec, Minor, Plan, Purpose, Severity, Snapshot, StepName,
};
use crate::plan;
use crate::provider::{self, CcmSpec, Config, Provider, SCRATCH_CONTAINER};
use crate::state::record;
use crate::strategy::{Side, Update};

#[derive(Default)]
pub struct Request {
    /// `--to`.
    pub minor: Option<Minor>,
    pub overrides: ConfigOverrides,
    /// Nothing may be done that is not in it.
    pub saved: Option<Plan>,
}

impl Request {
    fn has_config(&self) -> bool {
        self.overrides.cloud_config.is_some() || self.overrides.has_settings()
    }

    /// Those that `--from-env` reads, and that are set.
    fn variables<'a>(&self, update: &Update<'a>) -> Vec<&'a str> {
        let is_set = |name: &&str| {
            self.overrides.env.as_ref().and_then(|env| env.expose(name)).is_some_and(|value| !value.is_empty())
        };
        let own = update.new.snapshot.ccm_config.iter();
        own.flat_map(|own| provider::env_names(update.new.provider, own)).filter(is_set).collect()
    }
}

/// Plans what is left of an upgrade or an update, whoever did the rest.
pub async fn propose(context: &PlanContext<'_>, request: &Request) -> Result<Proposal, Failure> {
    context.when_settled(async || attempt(context, request).await).await
}

async fn attempt(context: &PlanContext<'_>, request: &Request) -> Result<Proposal, Failure> {
    if let Some(input) = request
        .overrides
        .cloud_config
        .as_ref()
        .filter(|input| Config::parse(&input.text).is_ok_and(|config| config.is_empty()))
    {
        return Err(Failure::new(format!("{} has no setting, and would replace the CCM's whole config", input.name))
            .hint("check that it is the right file"));
    }
    let (session, lease) = (context.session, context.lease().await?);
    let mut running = RunningCcm::read(session).await?;
    running.require_migrated(request.minor.is_some())?;
    let snapshot = &mut running.collected.snapshot;
    request.saved.iter().try_for_each(|saved| require_same_cluster(saved, snapshot))?;
    require_one_ccm(snapshot, running.pending.is_some())?;
    request.minor.iter().try_for_each(|minor| require_next_minor(snapshot, *minor))?;
    flags::rewind(snapshot);
    running.add_config(session).await?;
    let RunningCcm { collected: mut before, provider, pending, service_controller } = running;
    let has_migration = record::read(&*session.cluster).await?.is_some();

    let mut after = before.clone();
    after.begin_with(&request.overrides)?;
    after.apply_settings(&request.overrides)?;
    after.follow_reference(&*session.cluster).await;
    // Settings go into the CCM's own config, which then needs no more conversion than it did.
    if after.spec.config_change == ConfigChange::Amended {
        after.spec.config_change = ConfigChange::Kept;
    }
    (after.spec.upgrade, after.spec.target) = (request.minor, request.minor.map(Into::into));
    let asked = after.spec.clone();
    before.spec.pull_secrets.clear();
    before.spec.image = before.snapshot.ccm().map(|ccm| ccm.image.clone());
    after.spec.image = Some(image(provider, &before, &asked)?);
    let sides = [&before, &after].map(|Collected { snapshot, spec, secrets }| Side { snapshot, spec, secrets });
    let update = Update::new(provider, sides, pending.as_ref())?;
    require_effects(&update, &asked, request)?;

    for secret in asked.pull_secrets.iter().filter(|_| !update.is_delegated).map(|name| Kind::Secret.in_system(name)) {
        if session.cluster.get(&secret).await.map_err(|error| error.prevents("read the pull secret"))?.is_none() {
            return Err(Failure::blocked(format!("nothing was changed: {secret} does not exist"))
                .hint("create it, or correct --image-pull-secret"));
        }
    }
    let audit = audit::for_upgrade(&update)?;
    if let exit @ (Exit::Blocked | Exit::Unknown) = exit_of(&audit, Severity::Blocker) {
        return Ok(Proposal::Refused { audit: Box::new(audit), exit });
    }
    // Masking hides a new credential, so the names of its variables stand for it.
    let variables = request.variables(&update).into_iter().map(|name| format!("# from {name}\n"));
    let cloud_config = request
        .has_config()
        .then(|| update.new.source_config().value().cloned().into_iter().chain(variables).collect());
    let mut plan = Plan { spec: asked, cloud_config, ..plan::upgrade::plan(&update, &audit, has_migration)? }.with_id();
    plan.topology.service_controller = service_controller;
    if !context.dry_run && plan.steps.first().is_some_and(|step| step.name == StepName::CloudFlags) {
        session.require_hosts(&after, Purpose::Upgrade)?;
    }
    if let Some(saved) = &request.saved {
        require_same_config(saved, &plan)?;
        require_current(saved, &plan)?;
        plan.part_of = Some(saved.approved_id().into());
    }
    // The old values serve to scrub logs.
    let mut secrets = after.secrets.clone();
    before.secrets.expose_all().for_each(|(name, value)| secrets.insert(format!("old/{name}"), value));
    update.all().flat_map(|workloads| workloads.secret.values()).for_each(|(name, value)| secrets.insert(name, value));
    Ok(Proposal::Job(Box::new(Job {
        plan,
        nothing_to_do: "Nothing to do: the CCM and the CSI driver have this image and this config already.",
        migration: Some(Migration::begin(Timestamp::now(), &before.snapshot, &before.spec)),
        lease,
        secrets,
        ..Job::default()
    })))
}

/// After an `eject` that was cut off there are two, and ccmctl's own may be stopped.
fn require_one_ccm(snapshot: &Snapshot, is_pending: bool) -> Result<(), Failure> {
    let [first, second, ..] = snapshot.ccms.items() else { return Ok(()) };
    let failure =
        Failure::blocked(format!("nothing was changed: {} and {} are both CCMs", first.workload, second.workload));
    Err(failure.hint(if is_pending {
        "run `ccmctl eject` again"
    } else {
        "remove one; or if a chart is to take over, finish `ccmctl eject`"
    }))
}

fn require_next_minor(snapshot: &Snapshot, minor: Minor) -> Result<(), Failure> {
    let now = snapshot
        .control_plane_minor()
        .ok_or_else(|| Failure::unknown("the cluster's version is not known").hint("allow `get` on /version"))?;
    let next = Minor(now.0.saturating_add(1));
    match minor {
        _ if minor < now || snapshot.minor() > Some(minor) => {
            Err(Failure::usage(format!("--to {minor} is below the cluster's version"))
                .hint(format!("name {now} or {next}")))
        }
        _ if minor > next => {
            Err(Failure::usage(format!("--to {minor} skips a minor, as the control plane is at {now}"))
                .hint(format!("pass --to {next}; `ccmctl audit --target-version {minor}` lists the whole way")))
        }
        _ => Ok(()),
    }
}

fn image(
    provider: &'static dyn Provider,
    Collected { snapshot, spec, .. }: &Collected,
    asked: &MigrationSpec,
) -> Result<String, Failure> {
    let (ccm_spec, running) = (CcmSpec::new(provider, snapshot, spec)?, spec.image.clone().unwrap_or_default());
    let Some(minor) = asked.upgrade else { return Ok(asked.image.clone().unwrap_or(running)) };
    let now = snapshot.control_plane_minor().filter(|now| *now < minor);
    if let Some((now, own)) =
        now.zip(ccm_spec.minor_of_image(&running)).filter(|(now, own)| own < now && provider.image(*now).is_some())
    {
        let failure = Failure::blocked(format!(
            "nothing was changed: the CCM is the release for {own}, and would be more than one minor behind {minor}"
        ));
        return Err(failure.hint(format!("first run `ccmctl upgrade --to {now}`")));
    }
    asked.image.clone().map_or_else(|| ccm_spec.image_for(minor, &running), Ok)
}

/// The operator believes that each flag does something.
fn require_effects(update: &Update, asked: &MigrationSpec, request: &Request) -> Result<(), Failure> {
    let snapshot = update.new.snapshot;
    if let Some((env, own)) = request.overrides.env.as_ref().zip(snapshot.ccm_config.as_ref()) {
        let names: Vec<_> = provider::env_names(update.new.provider, own).collect();
        let prefixes = update.new.provider.info().env_prefixes;
        let mut tokens = prefixes.iter().map(|prefix| format!("{prefix}SESSION_TOKEN"));
        if let Some(token) = tokens
            .find(|name| env.expose(name).is_some_and(|value| !value.is_empty()) && !names.contains(&name.as_str()))
        {
            return Err(Failure::usage(format!(
                "{token} is set, so these credentials expire, and the CCM has no such variable"
            ))
            .hint("export a lasting key, and unset the token"));
        } else if request.variables(update).is_empty() {
            let failure = Failure::usage("--from-env would have no effect: none of the variables that it reads is set");
            return Err(failure.hint(match names.is_empty() {
                true => "this CCM logs in with no variable; leave the flag out".into(),
                false => format!("export one of {}", names.join(", ")),
            }));
        }
    }
    let of_drivers =
        update.drivers.iter().filter_map(|driver| driver.workloads.as_ref()).flat_map(|workloads| &workloads.templates);
    let mut containers: Vec<_> = of_drivers.flat_map(|change| template::images(&change.before).into_keys()).collect();
    containers.extend((!update.drivers.is_empty()).then(|| SCRATCH_CONTAINER.into()));
    if let Some(unknown) = asked.csi_images.keys().find(|name| !containers.contains(name)) {
        let failure = Failure::usage(format!(
            "--csi-image names {unknown}, and no CSI driver that ccmctl has generated has such a container"
        ));
        return Err(failure.hint(if containers.is_empty() {
            "leave the flag out".into()
        } else {
            format!("the containers are {}", containers.join(", "))
        }));
    }
    let images = template::images(&update.workloads.templates[0].after);
    if let Some(registry) = asked
        .image_registry
        .as_ref()
        .filter(|registry| update.drivers.is_empty() && !images.values().any(|image| image.starts_with(*registry)))
    {
        return Err(Failure::usage(format!(
            "--image-registry would have no effect: the CCM needs no new image from {registry}"
        ))
        .hint("name the image with --image"));
    }
    let has_images = asked.image.is_some()
        || !asked.pull_secrets.is_empty()
        || asked.csi_images.keys().any(|name| name != SCRATCH_CONTAINER);
    let is_unfinished = update.pending.is_some() || update.all().any(|workloads| workloads.is_unfinished());
    if request.minor.is_none() && !has_images && !request.has_config() && !is_unfinished && request.saved.is_none() {
        let failure = Failure::usage("there is nothing to change, and no earlier update to finish");
        return Err(failure.hint("pass --to, --image, --csi-image, --cloud-config, --set or --from-env"));
    }
    Ok(())
}

/// A saved plan holds no secret, so the flags that make the config must be given again.
fn require_same_config(saved: &Plan, fresh: &Plan) -> Result<(), Failure> {
    match saved.cloud_config == fresh.cloud_config {
        true => Ok(()),
        false => Err(Failure::blocked(format!("nothing was changed: plan {} was made for another config", saved.id))
            .hint("give the same --cloud-config, --set and --from-env flags as when it was saved")),
    }
}
