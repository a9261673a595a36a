//! Which line of which file a flag or a gate is on.

use super::on_host::{manifest, static_pod};
use super::{Flags, Instance, service};
use crate::model::{Component, Location, Snapshot};
use crate::syntax::systemd::Argument;
use crate::syntax::text::lines_with;

/// The flags, gates and admission plugins of a command line.
pub fn names(flags: &Flags) -> Vec<String> {
    let plugins =
        ["enable-admission-plugins", "disable-admission-plugins"].into_iter().flat_map(|name| flags.list(name));
    flags.names().into_iter().chain(plugins).map(String::from).chain(flags.feature_gates().into_keys()).collect()
}

/// The last use counts, in the files as on the command line.
pub fn among<'a>(arguments: &[Argument], name: &str, read: impl Fn(&str) -> Option<&'a str>) -> Option<Location> {
    let argument = arguments.iter().rfind(|argument| !lines_with(&argument.word, name).is_empty())?;
    Some(Location { file: argument.path.clone(), line: lines_with(read(&argument.path)?, name).pop() })
}

/// From the files that were given, or else from its host's.
pub fn of(snapshot: &Snapshot, instance: &Instance, name: &str) -> Option<Location> {
    if let Some(origins) = snapshot.origins.get(&*instance.subject()) {
        return origins.get(name).or(origins.get("")).cloned();
    }
    let host = snapshot.host(instance.node)?;
    if let Some(pod) = static_pod(snapshot, instance) {
        let (path, text) = manifest(host, pod).ok()?;
        return Some(Location { file: path.clone(), line: Some(lines_with(text, name).pop()?) });
    }
    let arguments = service::arguments(instance.component, host.machine.unit(instance.component), &host.files).ok()?;
    among(&arguments, name, |path| Some(host.files.get(path)?.value()?)).or_else(|| {
        let config = host.kubelet_config.as_ref().filter(|_| instance.component == Component::Kubelet)?;
        config.gates.contains_key(name).then(|| Location { file: config.path.clone(), line: None })
    })
}
