//! The feature gates of a KubeletConfiguration, in a host's file or in kubeadm's ConfigMap.

use std::collections::BTreeMap;

use super::extra_args;
use crate::model::{FlagEdit, KubeletConfig};
use crate::syntax::SyntaxError;
use crate::syntax::yaml::{self, Shown};

pub fn gates(text: &str) -> BTreeMap<String, bool> {
    KubeletConfig::of("", &yaml::document(text).unwrap_or_default()).gates
}

/// It only takes gates out.
pub(super) fn edit(text: &str, edits: &[FlagEdit]) -> Result<String, SyntaxError> {
    let mut config = yaml::document(text)?;
    for edit in edits {
        if let (FlagEdit::Gates { gates }, Some(set)) = (edit, config.get_mut("featureGates")) {
            gates.keys().for_each(|name| _ = extra_args::remove(set, name));
        }
    }
    if config["featureGates"].as_object().is_some_and(|gates| gates.is_empty()) {
        extra_args::remove(&mut config, "featureGates");
    }
    yaml::reconcile(text, &config)
}

/// `staticPodURLHeader` can hold a token, and nothing but the gates is needed.
pub(super) fn mask(text: &str) -> Result<String, SyntaxError> {
    yaml::mask(text, |path, _| match path.first().map(String::as_str) {
        Some("apiVersion" | "kind" | "featureGates") => Shown::All,
        _ => Shown::Nothing,
    })
}
