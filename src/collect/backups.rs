//! What a host remembers of ccmctl's edits.

use crate::cluster::objects;
use crate::flags::{self, CLOUD_CONFIG, Flags};
use crate::host::{HostError, Hosts, StoredBackup};
use crate::model::{Backup, Content, Host, HostRef};
use crate::syntax::yaml;

pub async fn add(hosts: &dyn Hosts, target: &HostRef, host: &mut Host) -> Result<(), HostError> {
    for stored in hosts.backups(target).await? {
        let StoredBackup { migration, path, component, kind, armed, reverted, original, edited } = stored;
        let current = hosts.read(target, &path).await?.unwrap_or_default();
        let holds = match () {
            () if current == original => Content::Original,
            () if current == edited => Content::Edited,
            () => Content::Foreign,
        };
        let [original, current] = [original, current].map(|bytes| flags::mask(&String::from_utf8_lossy(&bytes), kind));
        let mut backup = Backup {
            migration,
            path,
            component,
            kind,
            armed,
            reverted,
            holds,
            original,
            current,
            missing_config: None,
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
