//! `generate csi-driver` and `generate permissions`.

use super::generate::{Generated, finish, require_ccm_config, require_config, reveal, settle};
use crate::collect::Collected;
use crate::model::{Failure, Manifest, RuleId, Snapshot};
use crate::provider::{self, CcmSpec, CsiDriver, DriverSpec, Provider};

/// Those that were named, else those that the cluster's volumes need, else the cloud's driver for disks.
fn chosen(
    provider: &dyn Provider,
    snapshot: &Snapshot,
    named: &[&'static CsiDriver],
) -> Result<Vec<&'static CsiDriver>, Failure> {
    let (cloud, all) = (provider.name(), provider.info().csi_drivers);
    if let Some(other) = named.iter().find(|driver| driver.plugin.cloud != cloud) {
        let failure = Failure::usage(format!("--driver names {}, and this cluster's provider is {cloud}", other.name));
        return Err(failure.hint("leave --driver out"));
    }
    let first = all.first().ok_or_else(|| {
        Failure::new(format!("ccmctl has no CSI driver for {cloud}, which never had an in-tree volume plugin"))
            .hint("install the driver from its own chart")
    })?;
    let mut drivers = if named.is_empty() { provider::drivers_in_use(provider, snapshot) } else { named.into() };
    drivers.sort_by_key(|driver| driver.name);
    drivers.dedup_by_key(|driver| driver.name);
    Ok(if drivers.is_empty() { vec![first] } else { drivers })
}

/// The spec's `image` is the driver's own here.
pub fn manifests(mut collected: Collected, named: &[&'static CsiDriver]) -> Result<Generated<Vec<Manifest>>, Failure> {
    let provider = settle(&mut collected)?;
    let drivers = chosen(provider, &collected.snapshot, named)?;
    let spec = &mut collected.spec;
    if drivers.len() > 1 && (spec.image.is_some() || spec.csi_secret.is_some()) {
        let failure = Failure::usage("--image and --existing-secret are for one driver, and this cluster needs two");
        return Err(failure.hint("run the command once for each, with --driver"));
    }
    provider::check_csi_images(spec, &drivers, false)?;
    if let Some(image) = spec.image.take() {
        for container in [drivers[0].controller.container, drivers[0].node.container] {
            spec.csi_images.entry(container.into()).or_insert(image.clone());
        }
    }
    let mut all = Generated { product: Some(Vec::new()), keys: Vec::new(), findings: Vec::new(), notes: Vec::new() };
    if named.is_empty() && !collected.snapshot.has_read_volumes() && drivers.len() < provider.info().csi_drivers.len() {
        let only = drivers[0].name;
        all.notes.push(format!("The cluster's volumes were not read, so this is only {only}. --driver names another."));
    }
    for driver in drivers {
        let one = of_driver(&collected, driver)?;
        all.product = all.product.zip(one.product).map(|(earlier, own)| [earlier, own].concat());
        all.findings.extend(one.findings.into_iter().filter(|new| !all.findings.contains(new)).collect::<Vec<_>>());
        all.notes.extend(one.notes.into_iter().filter(|new| !all.notes.contains(new)).collect::<Vec<_>>());
    }
    Ok(all)
}

fn of_driver(collected: &Collected, driver: &'static CsiDriver) -> Result<Generated<Vec<Manifest>>, Failure> {
    let Collected { snapshot, spec, secrets, .. } = collected;
    let mut driver_spec = DriverSpec::new(driver, snapshot, spec)?;
    if snapshot.cloud_config.value().is_none() && !driver_spec.ccm_spec.inherited_flags().is_in_tree() {
        require_ccm_config(collected)?;
    }
    // Flags and mounts follow from the config, so a Secret of the operator's does not make up for it.
    require_config(&driver_spec.ccm_spec)?;
    let of_config = [RuleId::ConfigCredentials, RuleId::ConfigTruncatedValue, RuleId::ConfigUnknownKey];
    driver_spec.ccm_spec.conversion.findings.retain(|finding| of_config.contains(&finding.rule));
    let mut generated = finish(&driver_spec.ccm_spec, driver_spec.findings(), || {
        reveal(driver_spec.manifests()?, || driver_spec.secret_values(secrets))
    })?;
    generated.keys.clear();
    generated.notes.extend(driver_spec.notes());
    let keys: Vec<_> = driver_spec.secret_data()?.into_keys().collect();
    if spec.csi_secret.is_some() {
        generated.notes.push(match keys.is_empty() {
            true => format!("{} needs no Secret in this cluster, so --existing-secret changes nothing.", driver.name),
            false => format!("Your Secret needs these keys: {}.", keys.join(", ")),
        });
    }
    if snapshot.csi_drivers.items().iter().any(|name| name == driver.name) {
        generated.notes.push(format!("This cluster has {} already. Do not apply a second copy.", driver.name));
    }
    Ok(generated)
}

pub fn storage_classes(
    mut collected: Collected,
    named: &[&'static CsiDriver],
) -> Result<Generated<Vec<Manifest>>, Failure> {
    let provider = settle(&mut collected)?;
    let snapshot = &collected.snapshot;
    let classes = snapshot.storage_classes.value().ok_or_else(|| {
        Failure::unknown("the cluster's StorageClasses are not known")
            .hint("read the live cluster, or give `kubectl get storageclasses -o yaml` with --from")
    })?;
    let of_driver = CcmSpec::new(provider, snapshot, &collected.spec).ok().and_then(|ccm_spec| ccm_spec.conversion.csi);
    let datastore_url = of_driver.and_then(|config| config.datastore_url);
    let (mut manifests, mut notes, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
    for driver in chosen(provider, snapshot, named)? {
        for class in classes.iter().filter(|class| class.plugin == driver.plugin.name) {
            let options = snapshot.class_options.get(&class.subject).ok_or_else(|| {
                Failure::unknown(format!("the reclaim policy and the other options of {} are not known", class.subject))
                    .hint("take a new snapshot, or read the live cluster")
            })?;
            match driver.native_class(class, options, snapshot.minor(), datastore_url.as_deref()) {
                Ok(manifest) => manifests.push(manifest),
                Err(reason) => left_out.push(format!("{} is left out: {reason}.", class.subject)),
            }
            let default = format!("{} stays the default class. To change that, move its annotation.", class.subject);
            notes.extend(options.is_default.then_some(default));
        }
    }
    if manifests.is_empty() {
        let failure = Failure::new("there is no in-tree StorageClass to write a native class for");
        return Err(left_out
            .into_iter()
            .fold(failure, Failure::hint)
            .hint("an in-tree class goes on working as it is"));
    }
    Ok(Generated {
        product: Some(manifests),
        keys: Vec::new(),
        findings: Vec::new(),
        notes: [left_out, notes].concat(),
    })
}

/// The product is empty if nothing is needed.
pub fn permissions(mut collected: Collected, named: &[&'static CsiDriver]) -> Result<Generated<String>, Failure> {
    let provider = settle(&mut collected)?;
    let (Collected { snapshot, spec, .. }, cloud) = (&collected, provider.name());
    if provider.info().csi_drivers.is_empty() {
        return Err(Failure::new(format!("ccmctl does not know what the CCM of {cloud} needs in the cloud"))
            .hint("see that CCM's own documentation"));
    }
    let minor = snapshot.minor().ok_or_else(|| {
        Failure::new("the cluster's version is not known, and the permissions depend on it")
            .hint("name it with --kubernetes-version")
    })?;

    let drivers = match named {
        [] if snapshot.has_read_volumes() => provider::drivers_in_use(provider, snapshot),
        [] => provider.info().csi_drivers.iter().collect(),
        _ => chosen(provider, snapshot, named)?,
    };
    let ccm_spec = CcmSpec::new(provider, snapshot, spec)?;
    let needed = provider.cloud_permissions(&ccm_spec, &drivers).map_err(|error| Failure::new(error.to_string()))?;
    let names: Vec<_> = ["the CCM"].into_iter().chain(drivers.iter().map(|driver| driver.name)).collect();
    let subject = format!("{} on Kubernetes {minor}", names.join(" and "));
    let mut notes = match needed.document {
        Some(_) => [vec![format!("This is for {subject}.")], needed.notes].concat(),
        None => vec![format!("Nothing beyond the in-tree provider's permissions is known to be needed for {subject}.")],
    };
    if let Some(reason) = ccm_spec.source_config().unknown_reason().filter(|_| needed.document.is_some()) {
        notes.push(format!("The cloud config was not read, so check the identity and the scope yourself: {reason}."));
    }
    Ok(Generated { product: Some(needed.document.unwrap_or_default()), keys: Vec::new(), findings: Vec::new(), notes })
}
