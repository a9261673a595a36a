//! One generator for every CSI driver. A driver itself is data, in its provider's folder.

mod classes;
mod driver;
mod driver_spec;
mod pods;
mod roles;
mod sidecars;
#[cfg(test)]
mod tests;

pub use self::driver::{CsiDriver, DriverConfig, DriverWorkload, OLDEST_FOR_DRIVERS, Release, Setup};
pub use self::driver_spec::DriverSpec;
pub use self::roles::{ATTACHER, DriverRole, LEASES, PROVISIONER, RESIZER};
use super::{PROVIDERS, Provider};
use crate::model::{Failure, MigrationSpec, Snapshot};

/// What `--csi-image` calls the container that writes and reads the scratch volume.
pub const SCRATCH_CONTAINER: &str = "scratch";

pub fn scratch_image(spec: &MigrationSpec) -> String {
    spec.csi_images.get(SCRATCH_CONTAINER).cloned().unwrap_or_else(|| spec.mirrored("docker.io/library/busybox:1.36.1"))
}

pub fn csi_drivers() -> impl Iterator<Item = &'static CsiDriver> {
    PROVIDERS.into_iter().flat_map(|provider| provider.info().csi_drivers)
}

pub fn csi_driver(name: &str) -> Option<&'static CsiDriver> {
    csi_drivers().find(|driver| driver.name == name)
}

/// Those that an in-tree volume or StorageClass of this cluster needs.
pub fn drivers_in_use(provider: &dyn Provider, snapshot: &Snapshot) -> Vec<&'static CsiDriver> {
    let is_used = |driver: &&CsiDriver| snapshot.uses_plugin(driver.plugin.name);
    provider.info().csi_drivers.iter().filter(is_used).collect()
}

/// A misspelt container would silently keep its default image.
pub fn check_csi_images(spec: &MigrationSpec, drivers: &[&CsiDriver], has_scratch: bool) -> Result<(), Failure> {
    let mut containers: Vec<_> = drivers.iter().flat_map(|driver| driver.containers()).collect();
    containers.extend((has_scratch && !drivers.is_empty()).then_some(SCRATCH_CONTAINER));
    containers.sort_unstable();
    containers.dedup();
    let Some(unknown) = spec.csi_images.keys().find(|name| !containers.contains(&name.as_str())) else { return Ok(()) };
    let hint = match containers.is_empty() {
        true => "pass --install-csi-driver too, or leave --csi-image out".into(),
        false => format!("the containers are {}", containers.join(", ")),
    };
    Err(Failure::usage(format!("--csi-image names {unknown}, and no such container would run")).hint(hint))
}
