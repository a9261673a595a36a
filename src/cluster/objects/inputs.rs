//! Where a container's variables and files come from.

use crate::cluster::api::{ContainerInputs, Data, Mount, PodInputs};
use crate::model::{Kind, ObjectRef};

/// A Secret or a ConfigMap that a pod refers to.
pub struct DataRef {
    pub object: ObjectRef,
    pub is_optional: bool,
}

pub enum EnvSource {
    Literal { name: String, value: String },
    Key { name: String, from: DataRef, key: String },
    EveryKey { prefix: String, from: DataRef },
}

pub enum FileSource {
    Host(String),
    /// The file's path in the volume, and each of the volume's sources with its `items`, as (key, path).
    Volume(String, Vec<(DataRef, Vec<(String, String)>)>),
}

fn data_ref<'a>(
    secret: &'a Option<Data>,
    config_map: &'a Option<Data>,
    namespace: &str,
) -> Option<(DataRef, &'a Data)> {
    let (kind, source) =
        secret.as_ref().map(|data| (Kind::Secret, data)).or(config_map.as_ref().map(|data| (Kind::ConfigMap, data)))?;
    let name = source.secret_name.as_ref().or(source.name.as_ref())?;
    Some((DataRef { object: kind.within(namespace, name), is_optional: source.optional }, source))
}

/// The last of a name counts. What the downward API gives is left out.
pub fn env_sources(container: &ContainerInputs, namespace: &str) -> Vec<EnvSource> {
    let whole = container.env_from.iter().filter_map(|entry| {
        let (from, _) = data_ref(&entry.secret_ref, &entry.config_map_ref, namespace)?;
        Some(EnvSource::EveryKey { prefix: entry.prefix.clone(), from })
    });
    let single = container.env.iter().filter_map(|entry| {
        let (name, source) = (entry.name.clone(), &entry.value_from);
        match data_ref(&source.secret_key_ref, &source.config_map_key_ref, namespace) {
            Some((from, source)) => Some(EnvSource::Key { name, from, key: source.key.clone() }),
            None => Some(EnvSource::Literal { name, value: entry.value.clone()? }),
        }
    });
    whole.chain(single).collect()
}

/// `None` for a file in the image, or one that the pod writes itself.
pub fn file_source(pod: &PodInputs, container: &ContainerInputs, namespace: &str, path: &str) -> Option<FileSource> {
    let below = |mount: &Mount| {
        let rest = path.strip_prefix(mount.mount_path.as_ref()?.trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    };
    let mounts = container.volume_mounts.iter().filter_map(|mount| Some((mount, below(mount)?)));
    let (mount, rest) = mounts.min_by_key(|(_, rest)| rest.len())?;
    let volume = pod.volumes.iter().find(|volume| volume.name == mount.name)?;
    let inside = format!("{}{rest}", mount.sub_path).trim_start_matches('/').to_string();
    if let Some(root) = &volume.host_path.path {
        return Some(FileSource::Host(format!("{}/{inside}", root.trim_end_matches('/')).trim_end_matches('/').into()));
    }
    let sources = [volume].into_iter().chain(&volume.projected.sources).filter_map(|volume| {
        let (from, source) = data_ref(&volume.secret, &volume.config_map, namespace)?;
        Some((from, source.items.iter().map(|item| (item.key.clone(), item.path.clone())).collect()))
    });
    let sources: Vec<_> = sources.collect();
    (!sources.is_empty()).then_some(FileSource::Volume(inside, sources))
}
