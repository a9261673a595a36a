use serde_json::Value;

use super::{Sources, stage};
use crate::audit;
use crate::collect::{self, Collected};
use crate::model::{
    ConfigChange, Controller, Fact, Failure, Finding, Manifest, Mode, RuleId, Secrets, Severity, StepName,
};
use crate::provider::{self, CONFIG_KEY, CcmSpec, KeyFate, Provider};

/// A product that may hold secrets, and notes on it that hold none.
pub struct Generated<T> {
    /// `None` when a finding blocks it.
    pub product: Option<T>,
    pub keys: Vec<KeyFate>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

/// The CCM's config, or else the CSI driver's.
pub fn cloud_conf(mut collected: Collected, for_csi: bool) -> Result<Generated<String>, Failure> {
    let provider = settle(&mut collected)?;
    let Collected { snapshot, spec, .. } = &mut collected;
    // While it is in use, the in-tree config is the one to convert. It alone has the settings for volumes.
    let has_in_tree = collect::is_in_tree(snapshot) && snapshot.cloud_config.value().is_some();
    let own = snapshot.ccm_config.take_if(|_| for_csi || has_in_tree || spec.config_change == ConfigChange::Replaced);
    if for_csi && own.is_some() && snapshot.cloud_config == Fact::Absent {
        snapshot.cloud_config =
            Fact::unknown("a CSI driver's config is made from the in-tree config, which nothing reads any more");
    }
    require_ccm_config(&collected)?;
    let ccm_spec = CcmSpec::new(provider, &collected.snapshot, &collected.spec)?;
    require_config(&ccm_spec)?;
    let is_switched = ccm_spec.deployed().is_some() || ccm_spec.inherited_flags().mode() == Mode::External;
    if is_switched && !for_csi && !ccm_spec.has_config() {
        return Err(Failure::new(
            "there is no cloud config to write: neither kube-controller-manager nor a CCM reads one",
        )
        .hint("to convert a file, name it with --cloud-config; `ccmctl generate manifests` has the CCM's variables"));
    }
    let text = if for_csi { CcmSpec::csi_config_text } else { CcmSpec::config_text };
    let hazards = hazards(&ccm_spec).filter(|finding| finding.rule == RuleId::ConfigCredentials).collect();
    let mut generated = finish(&ccm_spec, hazards, || text(&ccm_spec, &collected.secrets))?;
    match &ccm_spec.conversion.csi {
        Some(csi) if for_csi => generated.notes.extend([&csi.placement[..], &csi.notes].concat()),
        Some(_) if ccm_spec.deployed().is_some() => {}
        Some(_) => generated.notes.push("With --csi, this command writes the CSI driver's config.".into()),
        None => {}
    }
    if !ccm_spec.conversion.needs.env.is_empty() || !ccm_spec.conversion.needs.secret_files.is_empty() {
        generated.notes.push(
            "What was moved is not in this output. `ccmctl generate manifests` puts it in the CCM's Secret.".into(),
        );
    }
    if collected.snapshot.minor().is_none() {
        generated.notes.push(format!(
            "This is for the CCM of Kubernetes {}. Name another with --kubernetes-version.",
            ccm_spec.minor
        ));
    }
    if *ccm_spec.source_config() == Fact::Absent && ccm_spec.controller_manager().is_some() {
        generated.notes.push("kube-controller-manager has no cloud config.".into());
    }
    Ok(generated)
}

/// With no `stage`, those of the stage that is safe to apply now.
pub async fn manifests(sources: &Sources, stage: Option<StepName>) -> Result<Generated<Vec<Manifest>>, Failure> {
    let (mut collected, session) = sources.collect_for_ccm().await?;
    let (safe, reason) = stage::safe_now(&collected);
    let has_own_secret = sources.spec.choices.lasting.existing_secret.is_some();
    if let Some(session) = session.filter(|_| has_own_secret && sources.overrides.cloud_config.is_none()) {
        session.add_baseline(&mut collected).await?;
    }
    let mut generated = manifests_of(collected, stage, safe)?;
    if stage.is_none() {
        generated.notes.insert(0, format!("This is stage {safe}, as {reason}. Name another with --stage."));
    }
    Ok(generated)
}

pub fn manifests_of(
    mut collected: Collected,
    named: Option<StepName>,
    safe: StepName,
) -> Result<Generated<Vec<Manifest>>, Failure> {
    let provider = settle(&mut collected)?;
    let snapshot = &collected.snapshot;
    if snapshot.minor().is_none() {
        return Err(Failure::new("the cluster's version is not known, and the CCM's image depends on it")
            .hint("name it with --kubernetes-version"));
    }
    let has_own_secret = collected.spec.choices.lasting.existing_secret.is_some();
    // With a Secret of the operator's and a config, the CCM's variables are taken to be kube-controller-manager's.
    if !has_own_secret || (snapshot.ccm_config.is_some() && collected.spec.config_change != ConfigChange::Replaced) {
        require_ccm_config(&collected)?;
    }
    let ccm_spec = CcmSpec::new(provider, snapshot, &collected.spec)?;
    if !has_own_secret {
        require_config(&ccm_spec)
            .map_err(|failure| failure.hint("or name a Secret of your own with --existing-secret"))?;
    }
    check_controllers(&ccm_spec)?;
    let stage = named.unwrap_or(safe);
    let served = ccm_spec.controllers_after(stage);
    let too_early = ccm_spec.spec.controllers.iter().flatten().find(|chosen| !served.contains(chosen));
    if let Some(controller) = too_early.filter(|_| named.is_none()) {
        let name = controller.name();
        let failure = Failure::usage(format!(
            "--controllers names {name}, which the CCM lacks at {safe}, the stage that is safe to apply now"
        ));
        return Err(failure.hint(format!("pass --stage {safe}, or --stage finish for objects to apply at the end")));
    }
    let mut generated = finish(&ccm_spec, hazards(&ccm_spec).collect(), || {
        reveal(ccm_spec.manifests(stage)?, || ccm_spec.secret_values(&collected.secrets))
    })?;
    generated.findings.extend(ccm_spec.chosen_image_skew());
    audit::waive(&mut generated.findings, &ccm_spec.spec.waivers);
    let notes = &mut generated.notes;
    if !ccm_spec.has_config() && ccm_spec.inherited_flags().mode() == Mode::External && ccm_spec.deployed().is_none() {
        notes.push("No cloud config was found, so this CCM has none. Give it a config with --cloud-config.".into());
    }
    if ccm_spec.inherited_args().is_none() {
        notes.push(
            "kube-controller-manager's flags are not known, so the cluster's name is `kubernetes`, \
             routes are off and the API is reached through its Service. Add its manifest with \
             --from."
                .into(),
        );
    }
    if stage >= StepName::Handover
        && safe < StepName::Handover
        && provider.info().was_in_tree
        && ccm_spec.controller_manager().is_none_or(|_| ccm_spec.inherited_flags().is_in_tree())
    {
        notes.push(
            "Do not apply this while kube-controller-manager is in-tree: both would run the same \
             controllers. Begin with --stage start-ccm."
                .into(),
        );
    }
    let keys: Vec<_> = ccm_spec.secret_data().keys().cloned().collect();
    if has_own_secret && !keys.is_empty() {
        notes.push(format!(
            "Your Secret needs these keys: {}. `ccmctl generate cloud-conf` writes {CONFIG_KEY}.",
            keys.join(", ")
        ));
    }
    Ok(generated)
}

/// Puts the real values in a Secret.
pub(super) fn reveal(
    mut manifests: Vec<Manifest>,
    values: impl Fn() -> Result<Secrets, Failure>,
) -> Result<Vec<Manifest>, Failure> {
    for Manifest { content, .. } in &mut manifests {
        if let Some(Value::Object(data)) = content.get_mut("stringData") {
            let secrets = values()?;
            data.iter_mut().for_each(|(key, value)| *value = secrets.expose(key).into());
        }
    }
    Ok(manifests)
}

fn check_controllers(ccm_spec: &CcmSpec) -> Result<(), Failure> {
    let flags = ccm_spec.inherited_flags();
    for controller in ccm_spec.spec.controllers.iter().flatten().copied() {
        let obstacle = match controller {
            _ if !ccm_spec.profile.has(controller) => "this provider's CCM does not have it",
            Controller::Route if flags.get("cluster-cidr").is_none() => {
                "it needs kube-controller-manager's --cluster-cidr, which is not known"
            }
            Controller::NodeIpam if !flags.allocates_from_cloud() => {
                "only a CloudAllocator moves. Any other stays in kube-controller-manager, and two would \
                 hand out the same CIDRs"
            }
            _ => continue,
        };
        let failure = Failure::new(format!("the CCM cannot have {}: {obstacle}", controller.name()));
        return Err(
            failure.hint("leave it out of --controllers, or add kube-controller-manager's manifest with --from")
        );
    }
    Ok(())
}

/// Applies what the command line says of the cluster, and returns its provider.
pub(super) fn settle(collected: &mut Collected) -> Result<&'static dyn Provider, Failure> {
    collected.require_all_files()?;
    if let Some(minor) = collected.spec.kubernetes_version {
        collected.snapshot.version = Fact::known(minor.to_string(), "--kubernetes-version");
    }
    let known = format!("name one of {} with --provider", provider::names().join(", "));
    match collected.spec.provider.clone().or_else(|| provider::cloud_of(&collected.snapshot, &collected.spec)) {
        Some(cloud) => provider::named(&cloud).ok_or_else(|| {
            Failure::new(format!("ccmctl cannot generate for the provider {cloud}"))
                .hint(provider::advice(&cloud).unwrap_or(known))
        }),
        None => Err(Failure::new("cannot tell which cloud this is for").hint(known)),
    }
}

pub(super) fn require_ccm_config(collected: &Collected) -> Result<(), Failure> {
    let own = collected.snapshot.ccm_config.as_ref();
    // What a snapshot lacks of it, a real config among the files makes up for.
    let is_made_up_for = collected.spec.config_change == ConfigChange::Replaced
        && collected.secrets.expose(&provider::deployed_key(CONFIG_KEY)).is_none();
    let Some(reason) = own.filter(|_| !is_made_up_for).and_then(|own| own.text.unknown_reason()) else {
        return Ok(());
    };
    Err(Failure::unknown(format!("the CCM's config is not known: {reason}"))
        .hint("read the live cluster with `get` on the CCM's Secret or ConfigMap, or for a host file with --host-access ssh")
        .hint("or give a copy with --cloud-config, and for manifests name a Secret with --existing-secret"))
}

pub(super) fn require_config(ccm_spec: &CcmSpec) -> Result<(), Failure> {
    let Some(reason) = ccm_spec.source_config().unknown_reason() else { return Ok(()) };
    let failure = Failure::unknown(format!("the cloud config is not known: {reason}"));
    Err(failure.hint("read it from the hosts with --host-access ssh, or give a copy with --cloud-config"))
}

/// The cloud's own blockers. Only those that strike as the CCM starts keep the objects from being written.
fn hazards(ccm_spec: &CcmSpec) -> impl Iterator<Item = Finding> {
    let hazards = if ccm_spec.snapshot.ccm().is_none() { ccm_spec.hazards() } else { Vec::new() };
    let blockers = hazards.into_iter().filter(|finding| finding.severity == Severity::Blocker);
    blockers.map(|finding| match finding.rule {
        RuleId::NodeAddresses | RuleId::ConfigCredentials | RuleId::Unsupported => finding,
        _ => Finding { severity: Severity::Warning, ..finding },
    })
}

pub(super) fn finish<T>(
    ccm_spec: &CcmSpec,
    hazards: Vec<Finding>,
    product: impl FnOnce() -> Result<T, Failure>,
) -> Result<Generated<T>, Failure> {
    let mut findings = [ccm_spec.conversion.findings.clone(), hazards].concat();
    let snapshot = ccm_spec.snapshot;
    let unread = provider::referenced_secret(ccm_spec.provider, snapshot).zip(snapshot.config_secret.unknown_reason());
    let origin = ccm_spec.deployed().map(|own| match ccm_spec.spec.config_change {
        ConfigChange::Replaced => format!("The CCM's variables come from {}.", own.source),
        _ => format!("The config and the variables come from {}.", own.source),
    });
    let note = unread.filter(|_| !ccm_spec.keeps_secret()).map(|(secret, reason)| {
        format!("The in-tree provider also reads {secret}, if there is one. It was not read: {reason}.")
    });
    audit::waive(&mut findings, &ccm_spec.spec.waivers);
    findings.sort_by_key(|finding| finding.severity);
    let is_blocked = findings.iter().any(|finding| finding.reaches(Severity::Blocker));
    Ok(Generated {
        product: (!is_blocked).then(product).transpose()?,
        keys: if ccm_spec.is_verbatim { Vec::new() } else { ccm_spec.conversion.keys.clone() },
        findings,
        notes: origin.into_iter().chain(note).collect(),
    })
}
