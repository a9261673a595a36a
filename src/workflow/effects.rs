//! A flag of `migrate` that would do nothing is an error: the operator believes that it does.

use crate::audit::Audit;
use crate::collect::{Collected, ConfigOverrides};
use crate::flags;
use crate::model::{Component, CredentialSetup, Failure};
use crate::provider::{self, CcmSpec, SCRATCH_CONTAINER};
use crate::state::Open;
use crate::strategy::{DriverWork, Strategy};

/// A CCM that is running keeps its config and its image.
pub fn of_ccm_flags(Collected { snapshot, spec, .. }: &Collected, overrides: &ConfigOverrides) -> Result<(), Failure> {
    let Some((ccm, provider)) = snapshot.ccm().zip(provider::of_cluster(snapshot, spec)) else { return Ok(()) };

    let is_other_image = CcmSpec::new(provider, snapshot, spec)?.image().is_ok_and(|image| image != ccm.image);
    let pull_secrets = ccm.placement.as_ref().map_or(&[][..], |pods| &pods.pull_secrets);
    // They are for the CSI driver then.
    if Strategy::of(snapshot, spec).driver_work().iter().any(|(_, work)| *work != DriverWork::Prove)
        && (spec.image.is_none() || !is_other_image)
    {
        return Ok(());
    }
    let flags = [
        ("--cloud-config", overrides.cloud_config.is_some(), "config"),
        ("--set", !overrides.settings.is_empty(), "config"),
        ("--from-env", overrides.env.is_some(), "config"),
        ("--image", spec.image.is_some() && is_other_image, "image"),
        ("--image-registry", spec.image_registry.is_some() && is_other_image, "image"),
        ("--image-pull-secret", spec.pull_secrets.iter().any(|name| !pull_secrets.contains(name)), "pull secrets"),
    ];
    flags.into_iter().find(|(_, is_idle, _)| *is_idle).map_or(Ok(()), |(flag, _, what)| {
        Err(Failure::new(format!("{flag} would have no effect: {} is running, and keeps its {what}", ccm.workload))
            .hint("leave the flag out; once the migration is done, `ccmctl upgrade` takes it")
            .hint("or take that CCM away with `ccmctl rollback`"))
    })
}

pub fn of_choices(Collected { snapshot, spec, .. }: &Collected, open: Option<&Open>) -> Result<(), Failure> {
    let (choices, nodes) = (&spec.choices, snapshot.nodes.items());
    let earlier = open.and_then(|open| open.migration.baseline.recorded.choices.lasting.manual_nodes.as_ref());
    if let Some(selector) = choices.lasting.manual_nodes.as_ref().filter(|selector| Some(*selector) != earlier)
        && !nodes.is_empty()
        && !nodes.iter().any(|node| selector.matches(|key| node.labels.get(key).map(String::as_str)))
    {
        let failure = Failure::usage("--manual-nodes matches no Node, so ccmctl would edit every kubelet itself");
        return Err(failure.hint("see `kubectl get nodes --show-labels`"));
    }
    let (strategy, instances) = (Strategy::of(snapshot, spec), flags::instances(snapshot));
    let mut kubelets = instances.iter().filter(|instance| instance.component == Component::Kubelet).peekable();
    let is_done =
        |kubelet: &flags::Instance| !kubelet.flags.is_in_tree() && !kubelet.flags.has(CredentialSetup::CONFIG_FLAG);
    if !choices.credential_plugins.is_empty()
        && kubelets.peek().is_some()
        && strategy.login.is_some()
        && kubelets.all(is_done)
        && snapshot.ccm().is_some()
    {
        let failure = Failure::new(
            "--credential-plugin would have no effect: it is installed as a kubelet is switched, and all are",
        );
        return Err(failure.hint("leave the flag out, and give it to `ccmctl upgrade --to`"));
    }
    Ok(())
}

pub fn of_driver_flags(Collected { snapshot, spec, .. }: &Collected, open: Option<&Open>) -> Result<(), Failure> {
    let strategy = Strategy::of(snapshot, spec);
    let (drivers, is_seen) = (&strategy.drivers, snapshot.has_read_volumes());
    if spec.choices.lasting.install_csi_driver && drivers.is_empty() && is_seen && open.is_none() {
        let failure = Failure::usage(
            "--install-csi-driver would have no effect: this cluster has no in-tree volume or StorageClass of its cloud",
        );
        return Err(
            failure.hint("leave the flag out; `ccmctl generate csi-driver --driver NAME` writes a driver all the same")
        );
    }
    provider::check_csi_images(spec, drivers, true)?;
    // The same command must run again after the step.
    let is_running = |image: &String| snapshot.csi_objects.iter().any(|found| found.images.contains(image));
    let unused =
        spec.csi_images.iter().find(|(container, image)| *container != SCRATCH_CONTAINER && !is_running(image));
    match unused.filter(|_| strategy.driver_work().iter().all(|(_, work)| *work == DriverWork::Prove)) {
        Some((container, _)) => {
            Err(Failure::usage(format!("--csi-image {container} would have no effect, as the CSI driver is installed"))
                .hint("leave the flag out, and give it to `ccmctl upgrade`"))
        }
        None => Ok(()),
    }
}

/// Only for a new migration, with all in sight. Later a waiver may have done its work.
pub fn of_waivers(audit: &Audit) -> Result<(), Failure> {
    audit.unused_waivers.iter().find(|waiver| waiver.subject.is_some()).map_or(Ok(()), |waiver| {
        Err(Failure::usage(format!("--allow {waiver} matches no finding"))
            .hint("leave it out, or give the subject as `ccmctl audit` shows it"))
    })
}
