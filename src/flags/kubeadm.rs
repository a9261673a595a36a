//! Flags in kubeadm's ClusterConfiguration: `extraArgs` is a map up to v1beta3, and a list from v1beta4.

use serde_json::Value;

use super::Flags;
use super::extra_args::{self, Form};
use super::pod::mask_env;
use crate::model::{Component, FlagEdit};
use crate::syntax::SyntaxError;
use crate::syntax::redact::{MASK, is_public_flag, scrub};
use crate::syntax::yaml::{self, Edit};

/// Those of a ClusterConfiguration, from v1beta1 to v1beta4.
const FIELDS: &str = "apiVersion kind metadata name clusterName kubernetesVersion controlPlaneEndpoint certificatesDir \
    imageRepository imageTag useHyperKubeImage encryptionAlgorithm certificateValidityPeriod caCertificateValidityPeriod \
    networking serviceSubnet podSubnet dnsDomain dns type disabled proxy etcd local external dataDir serverCertSANs \
    peerCertSANs endpoints httpEndpoints caFile certFile keyFile apiServer controllerManager scheduler certSANs \
    timeoutForControlPlane extraEnvs value valueFrom fieldRef fieldPath extraVolumes hostPath mountPath readOnly pathType";

pub fn section(component: Component) -> &'static str {
    match component {
        Component::ApiServer => "apiServer",
        Component::ControllerManager => "controllerManager",
        Component::Kubelet => "nodeRegistration",
        Component::Scheduler => "scheduler",
    }
}

/// The form of `extraArgs` in a document of kubeadm's.
pub fn form(config: &Value) -> Form {
    let version = config["apiVersion"].as_str().and_then(|version| version.rsplit('/').next());
    if matches!(version, Some("v1beta4" | "v1")) { Form::Pairs } else { Form::Map }
}

/// The flags that kubeadm would add to a component.
pub fn args(config: &str, component: Component) -> Result<Vec<String>, SyntaxError> {
    Ok(extra_args::words(&yaml::document(config)?[section(component)]["extraArgs"]))
}

/// The command line that `extraArgs` give, as they stand in front of kubeadm's own defaults.
pub fn with_defaults(mut words: Vec<String>) -> Vec<String> {
    const DEFAULTS: [(&str, &str); 2] =
        [("allocate-node-cidrs", "true"), ("controllers", "*,bootstrapsigner,tokencleaner")];
    let flags = Flags::of(&words);
    let missing: Vec<_> = DEFAULTS.iter().filter(|(name, _)| !flags.has(name)).collect();
    words.extend(missing.iter().map(|(name, value)| format!("--{name}={value}")));
    words
}

/// The command line that a stored config gives a component, as far as a migration looks at it.
pub fn stored_args(config: &str, component: Component) -> Vec<String> {
    with_defaults(args(config, component).unwrap_or_default())
}

pub(super) fn edit(text: &str, component: Component, flags: &[FlagEdit]) -> Result<String, SyntaxError> {
    let mut config = yaml::document(text)?;
    let form = form(&config);
    extra_args::edit_section(&mut config, section(component), form, flags);
    yaml::reconcile(text, &config)
}

/// Pointers to the values of flags that are not known to be public.
fn secret_values(config: &Value, at: &str) -> Vec<String> {
    let is_secret =
        |name: &str, value: &Value| !is_public_flag(name) && !value.is_boolean() && value != "true" && value != "false";
    match config.pointer(at) {
        Some(Value::Object(map)) => {
            map.iter().filter(|(name, value)| is_secret(name, value)).map(|(name, _)| format!("{at}/{name}")).collect()
        }
        Some(Value::Array(items)) => (items.iter().enumerate())
            .filter(|(_, item)| is_secret(item["name"].as_str().unwrap_or_default(), &item["value"]))
            .map(|(index, _)| format!("{at}/{index}/value"))
            .collect(),
        _ => Vec::new(),
    }
}

pub fn mask(config: &str) -> Result<String, SyntaxError> {
    let document = yaml::document(config)?;
    let mut edits = Vec::new();
    for section in ["apiServer", "controllerManager", "scheduler", "etcd/local"] {
        let secrets = secret_values(&document, &format!("/{section}/extraArgs"));
        edits.extend(secrets.into_iter().map(|at| Edit::Set(at, MASK.into())));
        let env = format!("/{section}/extraEnvs");
        edits.extend(document.pointer(&env).into_iter().flat_map(|list| mask_env(list, &env)));
    }
    // A comment can hold anything, and so can a field that kubeadm does not have.
    let shown = |path: &[String], _: &str| {
        let is_known =
            |key: &String| FIELDS.split_whitespace().any(|field| field == key) || key.parse::<usize>().is_ok();
        let own_keys = path.iter().take_while(|key| !["extraArgs", "featureGates"].contains(&key.as_str()));
        if own_keys.into_iter().all(is_known) { yaml::Shown::All } else { yaml::Shown::Nothing }
    };
    Ok(scrub(&yaml::mask(&yaml::edit(config, &edits)?, shown)?))
}
