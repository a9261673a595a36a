//! What a host remembers of ccmctl's edits.

use crate::cluster::objects;
use crate::flags::{self, CLOUD_CONFIG, Flags};
use crate::host::{HostError, Hosts, StoredBackup};
use crate::model::{Backup, Content, EditPhase, Host, HostRef};
use crate::syntax::yaml;

pub async fn add(hosts: &dyn Hosts, target: &HostRef, host: &mut Host) -> Result<(), HostError> {
    let stored = hosts.backups(target).await?;
    for StoredBackup { migration: label, path, component, kind, armed, reverted, original, edited } in &stored {
        let (migration, phase) = EditPhase::of_label(label);
        let phases = || {
            let labelled = stored.iter().map(|other| (EditPhase::of_label(&other.migration), other));
            labelled
                .filter(|((its, _), other)| *its == migration && other.path == *path)
                .map(|((_, phase), other)| (phase, other))
        };
        let mut current = hosts.read(target, path).await?.unwrap_or_default();
        // With an earlier phase taken back, so is this one.
        if current != *edited && phases().any(|(its, other)| its < phase && other.original == current) {
            current = original.clone();
        }
        let holds = match () {
            () if current == *original => Content::Original,
            () if current == *edited => Content::Edited,
            () => Content::Foreign,
        };
        let mask = |bytes: &[u8]| flags::mask(&String::from_utf8_lossy(bytes), *kind);
        let mut backup = Backup {
            migration: migration.into(),
            phase,
            path: path.clone(),
            component: *component,
            kind: *kind,
            armed: *armed,
            reverted: *reverted,
            holds,
            original: mask(original),
            current: mask(&current),
            edited: (current != *edited).then(|| mask(edited)),
            missing_config: None,
            is_under_next: phases().any(|(its, other)| its > phase && other.original == *edited),
        };
        if let Some(config) = old_config(host, &backup).filter(|_| holds != Content::Original) {
            backup.missing_config = hosts.read(target, &config).await?.is_none().then_some(config);
        }
        host.backups.push(backup);
    }
    Ok(())
}

/// Where on the host the cloud config is that the original names.
fn old_config(host: &Host, backup: &Backup) -> Option<String> {
    let args = flags::backups::original_args(host, &[backup]).ok()?;
    let path = Flags::of(&args).get(CLOUD_CONFIG)?.to_string();
    let pod = yaml::document(&backup.original).ok().and_then(|pod| objects::control_plane_pod(&pod).ok()?);
    Some(pod.and_then(|pod| pod.host_path(&path)).unwrap_or(path))
}
