//! What `upgrade` has to change in a CSI driver.

use std::collections::BTreeMap;

use super::has_driver;
use super::workloads::{SecretChange, Side, TemplateChange, Workloads, real};
use crate::flags::template;
use crate::model::{Creator, Failure, Finding, Kind, Manifest, MigrationSpec, Minor, RuleId, Severity, Workload};
use crate::provider::{self, CcmSpec, CsiDriver, DriverSpec, OLDEST_FOR_DRIVERS, Provider};

pub struct DriverUpdate {
    pub driver: &'static CsiDriver,
    /// `None` for a driver that ccmctl has not generated. That is only proven.
    pub workloads: Option<Workloads>,
    /// The operator has committed what `generate csi-driver` wrote, and changes it there.
    pub is_delegated: bool,
    /// Its ConfigMap, with only the switches that the new release adds.
    pub switches: Option<Manifest>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

impl DriverUpdate {
    /// Of each of the provider's drivers that runs. `has_new_config` is about the CCM's.
    pub(super) fn all(
        provider: &'static dyn Provider,
        sides: [Side; 2],
        now: Minor,
        has_new_config: bool,
    ) -> Result<Vec<Self>, Failure> {
        let snapshot = sides[1].snapshot;
        let running = provider.info().csi_drivers.iter().filter(|driver| has_driver(snapshot, driver.plugin));
        let update = |driver: &'static CsiDriver| {
            let mut update = Self {
                driver,
                workloads: None,
                is_delegated: false,
                switches: None,
                findings: Vec::new(),
                notes: Vec::new(),
            };
            let is_generated = |workload: &&Workload| {
                let mut objects = snapshot.csi_objects.iter();
                objects.any(|found| {
                    found.object == workload.object && found.driver == driver.name && found.creator != Creator::Other
                })
            };
            let live: Vec<_> = snapshot.workloads.iter().filter(is_generated).collect();
            if live.is_empty() || now < OLDEST_FOR_DRIVERS {
                let release = driver.release(now).filter(|_| sides[1].spec.upgrade.is_some());
                update.notes.extend(release.map(|release| {
                    format!(
                        "ccmctl did not install {}, and leaves it as it is. For {now} it would install {}.",
                        driver.name, release.tag
                    )
                }));
            } else {
                update.work_out(provider, sides, now, &live, has_new_config)?;
            }
            Ok(update)
        };
        running.map(update).collect()
    }

    pub fn is_own(&self) -> bool {
        self.workloads.is_some() && !self.is_delegated
    }

    fn work_out(
        &mut self,
        provider: &'static dyn Provider,
        sides: [Side; 2],
        now: Minor,
        live: &[&Workload],
        has_new_config: bool,
    ) -> Result<(), Failure> {
        let (driver, [before, after]) = (self.driver, sides);
        let own_secrets = [driver.secret().name, driver.secret().next_secret().name];
        self.is_delegated = live
            .iter()
            .any(|one| !one.is_own || template::secrets(&one.template).iter().any(|name| !own_secrets.contains(name)));
        let running: BTreeMap<_, _> = live.iter().flat_map(|one| template::images(&one.template)).collect();
        // The newest minor that the running release is for. A driver may have stayed behind through several upgrades.
        let tag = running.get(driver.controller.container).and_then(|image| image.rsplit(':').next());
        let mut earlier = (OLDEST_FOR_DRIVERS.0..now.0).rev().map(Minor).filter(|_| after.spec.upgrade.is_some());
        let last = earlier.clone().next().unwrap_or(now);
        let from = earlier.find(|minor| driver.release(*minor).map(|release| release.tag) == tag).unwrap_or(last);

        // Images are chosen below. With a registry, a release that upstream has deleted can still be generated.
        let specs = sides.map(|side| MigrationSpec {
            csi_images: BTreeMap::new(),
            image_registry: Some("unused".into()),
            ..side.spec.clone()
        });
        let old = DriverSpec::beside(driver, CcmSpec::for_minor(provider, before.snapshot, &specs[0], from, false)?)?;
        let new = DriverSpec::beside(driver, CcmSpec::for_minor(provider, after.snapshot, &specs[1], now, false)?)?;
        self.findings.extend(new.findings().into_iter().filter(|finding| !old.findings().contains(finding)));

        let data = [(&old, before), (&new, after)]
            .map(|(spec, side)| Ok::<_, Failure>(real(spec.secret_data()?, &spec.secret_values(side.secrets)?)));
        let [old_data, new_data] = match data {
            [Ok(old), Ok(new)] => [old, new],
            _ => {
                let message =
                    "its config cannot be made from the CCM's, so it would keep its old settings and credentials";
                let fix = format!("change {} yourself and restart the driver, and then waive this", driver.secret());
                let finding =
                    Finding::new(RuleId::ConfigCredentials, Severity::Blocker, driver.plugin.driver(), message)
                        .fix(fix);
                self.findings.extend(has_new_config.then_some(finding));
                Default::default()
            }
        };
        let secret =
            SecretChange::of(driver.secret(), live, before.secrets, [&old_data, &new_data], !self.is_delegated)?;

        let (known, wanted, objects) = (
            Vec::from_iter(old.default_images().into_values()),
            new.default_images(),
            [old.workloads()?, new.workloads()?],
        );
        let switches = objects.each_ref().map(|list| list.iter().find(|one| one.object.kind == Kind::ConfigMap));
        self.switches = switches[1].cloned().and_then(|mut new| {
            let added = new.content["data"].as_object_mut()?;
            added.retain(|name, _| switches[0].is_none_or(|old| old.content["data"][name].is_null()));
            (!added.is_empty()).then_some(new)
        });
        let mut templates = Vec::new();
        for workload in live {
            let mut images = template::images(&workload.template);
            // A DaemonSet for another kubelet root folder changes as the usual one does.
            let [old, new] = objects.each_ref().map(|list| {
                let generated = list.iter().find(|one| one.object.kind == workload.object.kind);
                generated
                    .map(|one| template::with_images(&one.content["spec"]["template"], &images))
                    .unwrap_or_default()
            });
            let mut change = TemplateChange::of(workload, [&old, &new], &secret);
            for (container, image) in &mut images {
                match (after.spec.csi_images.get(container), wanted.get(container).filter(|_| after.spec.upgrade.is_some())) {
     (Some(chosen), _) => image.clone_from(chosen),
     (None, Some(wanted)) => match provider::successor(image, wanted, &known, after.spec) {
      Some(next) => *image = next,
      None => self.notes.push(format!(
       "{container} of {} keeps {image}, which is no image that ccmctl knows. For {now} upstream has {wanted}; name yours with --csi-image.", workload.object
      )),
     },
     (None, None) => {}
    }
            }
            change.after = template::with_images(&change.after, &images);
            templates.push(change);
        }
        self.workloads = Some(Workloads { templates, secret });
        Ok(())
    }
}
