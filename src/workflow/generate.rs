use serde_json::Value;

use super::{Sources, stage};
use crate::audit::{self, Options};
use crate::collect::{self, Collected};
use crate::model::{ConfigChange, Controller, Exit, Fact, Failure, Finding, Manifest, Minor, Mode, Severity, StepName};
use crate::provider::{self, CONFIG_KEY, Design, KeyFate, Provider};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub minor: Option<Minor>,
    pub options: Options,
}

/// A product that may hold secrets, and notes on it that hold none.
pub struct Generated<T> {
    /// `None` when a finding blocks it.
    pub product: Option<T>,
    pub keys: Vec<KeyFate>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

/// The CCM's config, or else the CSI driver's.
pub fn cloud_conf(mut collected: Collected, request: &Request, for_csi: bool) -> Result<Generated<String>, Failure> {
    let provider = settle(&mut collected, request)?;
    let snapshot = &mut collected.snapshot;
    // While it is in use, the in-tree config is the one to convert. It alone has the settings for volumes.
    let has_in_tree = collect::is_in_tree(snapshot) && snapshot.cloud_config.value().is_some();
    let own = snapshot.ccm_config.take_if(|own| for_csi || has_in_tree || own.change == ConfigChange::Replaced);
    if for_csi && own.is_some() && snapshot.cloud_config == Fact::Absent {
        snapshot.cloud_config =
            Fact::unknown("a CSI driver's config is made from the in-tree config, which nothing reads any more");
    }
    require_ccm_config(&collected)?;
    let design = Design::new(provider, &collected.snapshot, &request.options.design)?;
    require_config(&design)?;
    let is_switched = design.deployed().is_some() || design.inherited_flags().mode() == Mode::External;
    if is_switched && !for_csi && !design.has_config() {
        return Err(Failure::new(
            "there is no cloud config to write: neither kube-controller-manager nor a CCM reads one",
        )
        .hint("to convert a file, name it with --cloud-config; `ccmctl generate manifests` has the CCM's variables"));
    }
    let text = if for_csi { Design::csi_config_text } else { Design::config_text };
    let hazards = hazards(&design).filter(|finding| finding.rule == "config-credentials").collect();
    let mut generated = finish(&design, request, hazards, || text(&design, &collected.secrets))?;
    match &design.conversion.csi {
        Some(csi) if for_csi => generated.notes.extend(csi.notes.iter().cloned()),
        Some(_) if design.deployed().is_some() => {}
        Some(_) => generated.notes.push("With --csi, this command writes the CSI driver's config.".into()),
        None => {}
    }
    if !design.conversion.needs.env.is_empty() || !design.conversion.needs.secret_files.is_empty() {
        generated.notes.push(
            "What was moved is not in this output. `ccmctl generate manifests` puts it in the CCM's Secret.".into(),
        );
    }
    if collected.snapshot.minor().is_none() {
        generated.notes.push(format!(
            "This is for the CCM of Kubernetes {}. Name another with --kubernetes-version.",
            design.minor
        ));
    }
    if *design.source_config() == Fact::Absent && design.controller_manager().is_some() {
        generated.notes.push("kube-controller-manager has no cloud config.".into());
    }
    Ok(generated)
}

/// With no `stage`, those of the stage that is safe to apply now.
pub async fn manifests(
    sources: &Sources,
    request: &Request,
    stage: Option<StepName>,
) -> Result<Generated<Vec<Manifest>>, Failure> {
    let (mut collected, session) = sources.collect_for_ccm().await?;
    let (safe, reason) = stage::safe_now(&collected.snapshot);
    let has_own_secret = request.options.design.existing_secret.is_some();
    if let Some(session) = session.filter(|_| has_own_secret && sources.given.cloud_config.is_none()) {
        session.add_baseline(&mut collected.snapshot).await?;
    }
    let mut generated = manifests_of(collected, request, stage, safe)?;
    if stage.is_none() {
        generated.notes.insert(0, format!("This is stage {safe}, as {reason}. Name another with --stage."));
    }
    Ok(generated)
}

pub(super) fn manifests_of(
    mut collected: Collected,
    request: &Request,
    named: Option<StepName>,
    safe: StepName,
) -> Result<Generated<Vec<Manifest>>, Failure> {
    let provider = settle(&mut collected, request)?;
    let snapshot = &collected.snapshot;
    if snapshot.minor().is_none() {
        return Err(Failure::new("the cluster's version is not known, and the CCM's image depends on it")
            .hint("name it with --kubernetes-version"));
    }
    let has_own_secret =
        request.options.design.existing_secret.is_some() || snapshot.choices.lasting.existing_secret.is_some();
    // With a Secret of the operator's and a config, the CCM's variables are taken to be kube-controller-manager's.
    if !has_own_secret || snapshot.ccm_config.as_ref().is_some_and(|own| own.change != ConfigChange::Replaced) {
        require_ccm_config(&collected)?;
    }
    let design = Design::new(provider, snapshot, &request.options.design)?;
    if !has_own_secret {
        require_config(&design)
            .map_err(|failure| failure.hint("or name a Secret of your own with --existing-secret"))?;
    }
    check_controllers(&design)?;
    let stage = named.unwrap_or(safe);
    let served = design.controllers_after(stage);
    let too_early = design.options.controllers.iter().flatten().find(|chosen| !served.contains(chosen));
    if let Some(controller) = too_early.filter(|_| named.is_none()) {
        let name = controller.name();
        let failure = Failure::new(format!(
            "--controllers names {name}, which the CCM lacks at {safe}, the stage that is safe to apply now"
        ));
        return Err(failure
            .exit(Exit::Usage)
            .hint(format!("pass --stage {safe}, or --stage finish for objects to apply at the end")));
    }
    let mut generated = finish(&design, request, hazards(&design).collect(), || {
        let mut manifests = design.manifests(stage)?;
        for Manifest { content, .. } in &mut manifests {
            if let Some(Value::Object(data)) = content.get_mut("stringData") {
                let secrets = design.secret_values(&collected.secrets)?;
                data.iter_mut().for_each(|(key, value)| *value = secrets.expose(key).into());
            }
        }
        Ok(manifests)
    })?;
    generated.findings.extend(design.chosen_image_skew());
    audit::waive(&mut generated.findings, &request.options.waivers);
    let notes = &mut generated.notes;
    if !design.has_config() && design.inherited_flags().mode() == Mode::External && design.deployed().is_none() {
        notes.push("No cloud config was found, so this CCM has none. Give it a config with --cloud-config.".into());
    }
    if design.inherited_args().is_none() {
        notes.push(
            "kube-controller-manager's flags are not known, so the cluster's name is `kubernetes`, \
             routes are off and the API is reached through its Service. Add its manifest with \
             --from."
                .into(),
        );
    }
    if stage >= StepName::Handover
        && safe < StepName::Handover
        && provider.was_in_tree()
        && design.controller_manager().is_none_or(|_| design.inherited_flags().is_in_tree())
    {
        notes.push(
            "Do not apply this while kube-controller-manager is in-tree: both would run the same \
             controllers. Begin with --stage start-ccm."
                .into(),
        );
    }
    let keys: Vec<_> = design.secret_data().keys().cloned().collect();
    if has_own_secret && !keys.is_empty() {
        notes.push(format!(
            "Your Secret needs these keys: {}. `ccmctl generate cloud-conf` writes {CONFIG_KEY}.",
            keys.join(", ")
        ));
    }
    Ok(generated)
}

fn check_controllers(design: &Design) -> Result<(), Failure> {
    let flags = design.inherited_flags();
    for controller in design.options.controllers.iter().flatten().copied() {
        let obstacle = match controller {
            _ if !design.program.has(controller) => "this provider's CCM does not have it",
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
pub(super) fn settle(collected: &mut Collected, request: &Request) -> Result<&'static dyn Provider, Failure> {
    collected.require_all_files()?;
    if let Some(minor) = request.minor {
        collected.snapshot.version = Fact::known(minor.to_string(), "--kubernetes-version");
    }
    let known = format!("name one of {} with --provider", provider::names().join(", "));
    match collected.snapshot.chosen_provider.clone().or_else(|| provider::cloud_of(&collected.snapshot)) {
        Some(cloud) => provider::named(&cloud).ok_or_else(|| {
            Failure::new(format!("ccmctl cannot generate for the provider {cloud}"))
                .hint(provider::advice(&cloud).unwrap_or(known))
        }),
        None => Err(Failure::new("cannot tell which cloud this is for").hint(known)),
    }
}

fn require_ccm_config(collected: &Collected) -> Result<(), Failure> {
    let own = collected.snapshot.ccm_config.as_ref();
    // What a snapshot lacks of it, a real config among the files makes up for.
    let is_made_up_for = |change| {
        change == ConfigChange::Replaced && collected.secrets.expose(&provider::deployed_key(CONFIG_KEY)).is_none()
    };
    let Some(reason) = own.filter(|own| !is_made_up_for(own.change)).and_then(|own| own.text.unknown_reason()) else {
        return Ok(());
    };
    Err(Failure::new(format!("the CCM's config is not known: {reason}"))
        .exit(Exit::Unknown)
        .hint("read the live cluster with `get` on the CCM's Secret or ConfigMap, or for a host file with --host-access ssh")
        .hint("or give a copy with --cloud-config, and for manifests name a Secret with --existing-secret"))
}

fn require_config(design: &Design) -> Result<(), Failure> {
    let Some(reason) = design.source_config().unknown_reason() else { return Ok(()) };
    let failure = Failure::new(format!("the cloud config is not known: {reason}"));
    Err(failure
        .exit(Exit::Unknown)
        .hint("read it from the hosts with --host-access ssh, or give a copy with --cloud-config"))
}

/// The cloud's own blockers. Only those that strike as the CCM starts keep the objects from being written.
fn hazards(design: &Design) -> impl Iterator<Item = Finding> {
    let hazards = if design.snapshot.ccm().is_none() { design.hazards() } else { Vec::new() };
    let blockers = hazards.into_iter().filter(|finding| finding.severity == Severity::Blocker);
    blockers.map(|finding| match finding.rule.as_str() {
        "node-addresses" | "config-credentials" | "unsupported" => finding,
        _ => Finding { severity: Severity::Warning, ..finding },
    })
}

fn finish<T>(
    design: &Design,
    request: &Request,
    hazards: Vec<Finding>,
    product: impl FnOnce() -> Result<T, Failure>,
) -> Result<Generated<T>, Failure> {
    let mut findings = [design.conversion.findings.clone(), hazards].concat();
    let snapshot = design.snapshot;
    let unread = provider::referenced_secret(design.provider, snapshot).zip(snapshot.config_secret.unknown_reason());
    let origin = design.deployed().map(|own| match own.change {
        ConfigChange::Replaced => format!("The CCM's variables are those of {}.", own.source),
        _ => format!("The config and the variables are those of {}.", own.source),
    });
    let note = unread.filter(|_| !design.keeps_secret()).map(|(secret, reason)| {
        format!("The in-tree provider also reads {secret}, if there is one. It was not read: {reason}.")
    });
    audit::waive(&mut findings, &request.options.waivers);
    findings.sort_by_key(|finding| finding.severity);
    let is_blocked = findings.iter().any(|finding| finding.reaches(Severity::Blocker));
    Ok(Generated {
        product: (!is_blocked).then(product).transpose()?,
        keys: if design.is_verbatim { Vec::new() } else { design.conversion.keys.clone() },
        findings,
        notes: origin.into_iter().chain(note).collect(),
    })
}
