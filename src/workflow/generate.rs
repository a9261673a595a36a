use serde_json::Value;

use crate::audit::{self, Options};
use crate::collect::Collected;
use crate::model::{Exit, Fact, Failure, Finding, Manifest, Minor, Severity, StepName};
use crate::provider::{self, CONFIG_KEY, Design, KeyFate, Provider};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub provider: Option<String>,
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

pub fn cloud_conf(mut collected: Collected, request: &Request) -> Result<Generated<String>, Failure> {
    let provider = settle(&mut collected, request)?;
    require_config(&collected)?;
    let design = Design::new(provider, &collected.snapshot, &request.options.design)?;
    let mut generated = finish(&design, request, || design.config_text(&collected.secrets))?;
    if collected.snapshot.minor().is_none() {
        generated.notes.push(format!(
            "This is for the CCM of Kubernetes {}. Name another with --kubernetes-version.",
            design.minor
        ));
    }
    if collected.snapshot.cloud_config == Fact::Absent {
        generated.notes.push("kube-controller-manager has no cloud config.".into());
    }
    Ok(generated)
}

pub fn manifests(
    mut collected: Collected,
    request: &Request,
    stage: StepName,
) -> Result<Generated<Vec<Manifest>>, Failure> {
    let provider = settle(&mut collected, request)?;
    let snapshot = &collected.snapshot;
    if snapshot.minor().is_none() {
        return Err(Failure::new("the cluster's version is not known, and the CCM's image depends on it")
            .hint("name it with --kubernetes-version"));
    }
    let has_own_secret = request.options.design.existing_secret.is_some();
    if !has_own_secret {
        require_config(&collected)
            .map_err(|failure| failure.hint("or name a Secret of your own with --existing-secret"))?;
    }
    let design = Design::new(provider, snapshot, &request.options.design)?;
    let mut generated = finish(&design, request, || {
        let mut manifests = design.manifests(stage)?;
        for Manifest { content, .. } in &mut manifests {
            if let Some(Value::Object(data)) = content.get_mut("stringData") {
                let secrets = design.secret_values(&collected.secrets)?;
                data.iter_mut().for_each(|(key, value)| *value = secrets.expose(key).into());
            }
        }
        Ok(manifests)
    })?;
    let notes = &mut generated.notes;
    if design.controller_manager().is_none() {
        notes.push("kube-controller-manager's flags are not known, so the cluster's name is `kubernetes`, routes are off and the API is reached through its Service. Add its manifest with --from.".into());
    }
    if stage >= StepName::Handover && design.controller_manager().is_none_or(|_| design.inherited_flags().is_in_tree())
    {
        notes.push("Do not apply this while kube-controller-manager is in-tree: both would run the same controllers. Begin with --stage start-ccm.".into());
    }
    if has_own_secret && design.has_config() {
        notes.push(format!("Your Secret needs the key {CONFIG_KEY}, from `ccmctl generate cloud-conf`."));
    }
    Ok(generated)
}

/// Applies what the command line says of the cluster, and returns its provider.
fn settle(collected: &mut Collected, request: &Request) -> Result<&'static dyn Provider, Failure> {
    if let Some(minor) = request.minor {
        collected.snapshot.version = Fact::known(minor.to_string(), "--kubernetes-version");
    }
    let known = format!("name one of {} with --provider", provider::names().join(", "));
    match request.provider.clone().or_else(|| provider::cloud_of(&collected.snapshot)) {
        Some(cloud) => provider::named(&cloud)
            .ok_or_else(|| Failure::new(format!("ccmctl cannot generate for the provider {cloud}")).hint(known)),
        None => Err(Failure::new("cannot tell which cloud this is for").hint(known)),
    }
}

fn require_config(collected: &Collected) -> Result<(), Failure> {
    let Some(reason) = collected.snapshot.cloud_config.unknown_reason() else { return Ok(()) };
    let failure = Failure::new(format!("the cloud config is not known: {reason}"));
    Err(failure
        .exit(Exit::Unknown)
        .hint("read it from the hosts with --host-access ssh, or give a copy with --cloud-config"))
}

fn finish<T>(
    design: &Design,
    request: &Request,
    product: impl FnOnce() -> Result<T, Failure>,
) -> Result<Generated<T>, Failure> {
    let mut findings = design.conversion.findings.clone();
    audit::waive(&mut findings, &request.options.waivers);
    findings.sort_by_key(|finding| finding.severity);
    let is_blocked = findings.iter().any(|finding| finding.reaches(Severity::Blocker));
    Ok(Generated {
        product: (!is_blocked).then(product).transpose()?,
        keys: design.conversion.keys.clone(),
        findings,
        notes: Vec::new(),
    })
}
