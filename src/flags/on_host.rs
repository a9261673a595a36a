//! A running component's flags as its host's files have them.

use super::{HOSTNAME_OVERRIDE, Instance, pod, rewrite, service};
use crate::model::{Component, ControlPlanePod, Fact, FlagEdit, Host, Place, Rewrite, Snapshot, TextEdit};
use crate::syntax::SyntaxError;

/// The file edits that change one component's flags.
pub struct HostEdit {
    /// In the order in which to write them. None, if an earlier run wrote them all.
    pub files: Vec<(String, Rewrite)>,
    /// The arguments that the edited files give.
    pub args: Vec<String>,
}

/// `None` for a component that systemd runs.
pub(super) fn static_pod<'a>(snapshot: &'a Snapshot, instance: &Instance) -> Option<&'a ControlPlanePod> {
    let mut pods = snapshot.control_plane(instance.component).filter(|_| instance.component != Component::Kubelet);
    pods.find(|pod| pod.node == instance.node && !pod.is_service)
}

/// Its path and its text.
pub(super) fn manifest<'a>(host: &'a Host, pod: &ControlPlanePod) -> Result<(&'a String, &'a String), SyntaxError> {
    let missing = || SyntaxError::new("no manifest in the kubelet's static pod folder defines it");
    let path = host.static_pods.get(pod.static_name()).and_then(|paths| paths.first()).ok_or_else(missing)?;
    match host.files.get(path) {
        Some(Fact::Known { value, .. }) => Ok((path, value)),
        Some(Fact::Unknown { reason }) => Err(SyntaxError::new(format!("{path}: {reason}"))),
        _ => Err(missing()),
    }
}

pub fn on_disk(snapshot: &Snapshot, host: &Host, instance: &Instance) -> Result<Vec<String>, SyntaxError> {
    match static_pod(snapshot, instance) {
        Some(pod) => pod::manifest_args(manifest(host, pod)?.1, &pod.container),
        None => service::args_on_disk(instance.component, host.machine.unit(instance.component), &host.files),
    }
}

/// `edits_of` says what a command line needs.
pub fn host_edit(
    snapshot: &Snapshot,
    host: &Host,
    instance: &Instance,
    edits_of: impl Fn(&[String]) -> Vec<FlagEdit>,
) -> Result<HostEdit, SyntaxError> {
    let on_disk = on_disk(snapshot, host, instance)?;
    let mut flags = edits_of(&on_disk);
    // Someone wrote `external` to disk and has not restarted the kubelet yet. Its name still needs pinning.
    let pin = edits_of(instance.args).into_iter().find(|edit| edit.name() == HOSTNAME_OVERRIDE);
    flags.extend(pin.filter(|pin| !flags.contains(pin)));
    let args = super::edited(&on_disk, &flags);
    let files = match static_pod(snapshot, instance) {
        _ if flags.is_empty() => Vec::new(),
        None => service::rewrites(instance.component, host.machine.unit(instance.component), &host.files, &flags)?,
        Some(pod) => {
            let (path, text) = manifest(host, pod)?;
            let edits = vec![TextEdit { place: Place::Container { name: pod.container.clone() }, flags }];
            vec![(path.clone(), rewrite(text, edits).map_err(|error| SyntaxError::new(format!("{path}: {error}")))?)]
        }
    };
    Ok(HostEdit { files, args })
}
