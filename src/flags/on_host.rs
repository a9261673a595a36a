//! A running component's flags as its host's files have them.

use super::{Instance, kubelet, pod, rewrite, switchover};
use crate::model::{Component, ControlPlanePod, Fact, Place, Rewrite, Snapshot, TextEdit};
use crate::syntax::SyntaxError;

/// The file edits that take one component off the in-tree provider.
pub struct HostEdit {
    /// In the order in which to write them. None, if an earlier run wrote them all.
    pub files: Vec<(String, Rewrite)>,
    /// The arguments that the edited files give.
    pub args: Vec<String>,
}

fn manifest<'a>(
    snapshot: &'a Snapshot,
    instance: &Instance,
) -> Result<(&'a ControlPlanePod, &'a String, &'a String), SyntaxError> {
    let missing = || SyntaxError::new("no manifest in the kubelet's static pod folder defines it");
    let pod = snapshot.control_plane(instance.component).find(|pod| pod.node == instance.node).ok_or_else(missing)?;
    let path = snapshot.manifest_path(pod).ok_or_else(missing)?;
    match snapshot.host(instance.node).and_then(|host| host.files.get(path)) {
        Some(Fact::Known { value, .. }) => Ok((pod, path, value)),
        Some(Fact::Unknown { reason }) => Err(SyntaxError::new(format!("{path}: {reason}"))),
        _ => Err(missing()),
    }
}

/// `None` without a login to its host.
pub fn on_disk(snapshot: &Snapshot, instance: &Instance) -> Option<Result<Vec<String>, SyntaxError>> {
    let host = snapshot.host(instance.node)?;
    Some(match instance.component {
        Component::Kubelet => kubelet::args_on_disk(&host.machine.kubelet_unit, &host.files),
        _ => manifest(snapshot, instance).and_then(|(pod, _, text)| pod::manifest_args(text, &pod.container)),
    })
}

/// `None` without a login to its host.
pub fn host_edit(snapshot: &Snapshot, instance: &Instance) -> Option<Result<HostEdit, SyntaxError>> {
    let host = snapshot.host(instance.node)?;
    Some(on_disk(snapshot, instance)?.and_then(|on_disk| {
        let mut flags = switchover(instance.component, &on_disk, instance.node);
        // Someone wrote `external` to disk and has not restarted the kubelet yet. Its name still needs pinning.
        let pin = switchover(instance.component, instance.args, instance.node)
            .into_iter()
            .find(|edit| edit.name() == super::HOSTNAME_OVERRIDE);
        flags.extend(pin.filter(|pin| !flags.contains(pin)));
        let args = super::edited(&on_disk, &flags);
        let files = match instance.component {
            Component::Kubelet => kubelet::rewrites(&host.machine.kubelet_unit, &host.files, &flags)?,
            _ if flags.is_empty() => Vec::new(),
            _ => {
                let (pod, path, text) = manifest(snapshot, instance)?;
                let edits = vec![TextEdit { place: Place::Container { name: pod.container.clone() }, flags }];
                vec![(
                    path.clone(),
                    rewrite(text, edits).map_err(|error| SyntaxError::new(format!("{path}: {error}")))?,
                )]
            }
        };
        Ok(HostEdit { files, args })
    }))
}
