//! StorageClasses of the driver itself that make the volumes which an in-tree class makes today.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{TopologySelectorLabelRequirement, TopologySelectorTerm};
use k8s_openapi::api::storage::v1::StorageClass;

use super::driver::{CsiDriver, OLDEST_FOR_DRIVERS};
use crate::model::{ClassOptions, Kind, Manifest, Minor, REGION_LABELS, VolumeUse, ZONE_LABELS};
use crate::syntax::redact::MASK;
use crate::workload::{manifest, non_empty};

const NO_DATASTORE_URL: &str = "it uses the default datastore, so give its URL with --set migration-datastore-url=URL";

#[derive(Default)]
pub struct NativeParameters {
    pub parameters: BTreeMap<String, String>,
    zones: Vec<String>,
    /// Why no native class can say the same.
    obstacle: Option<String>,
}

impl CsiDriver {
    /// As csi-translation-lib has them, with the in-tree defaults written out.
    pub fn native_parameters(
        &self,
        in_tree: &BTreeMap<String, String>,
        datastore_url: Option<&str>,
    ) -> NativeParameters {
        let mut native = NativeParameters { obstacle: self.plugin.refusal(in_tree), ..Default::default() };
        for (key, value) in in_tree {
            let mut write = |key: &str, value: &str| drop(native.parameters.insert(key.into(), value.into()));
            match key.to_lowercase().as_str() {
                _ if value.contains(MASK) => {
                    native.obstacle = Some(format!("no in-tree plugin has the parameter {key}"))
                }
                "fstype" => write("csi.storage.k8s.io/fstype", value),
                "zone" | "zones" => native
                    .zones
                    .extend(value.split(',').map(str::trim).filter(|zone| !zone.is_empty()).map(String::from)),
                // In-tree, too few IOPS were raised to the least that the type allows.
                "iopspergb" => [(key.as_str(), value.as_str()), ("allowAutoIOPSPerGBIncrease", "true")]
                    .into_iter()
                    .for_each(|(key, value)| write(key, value)),
                "diskformat" => {}
                "datastore" => {
                    native.obstacle =
                        Some(format!("the driver needs datastoreurl, the URL of {value}, which only vCenter knows"));
                }
                _ => write(key, value),
            }
        }
        let has = |names: &[&str]| in_tree.keys().any(|key| names.contains(&key.to_lowercase().as_str()));
        // In-tree it goes to the default datastore, and the driver would pick any.
        if self.plugin.field == "vsphereVolume" && !has(&["datastore", "storagepolicyname"]) {
            match datastore_url {
                Some(url) => drop(native.parameters.insert("datastoreurl".into(), url.into())),
                None => native.obstacle = native.obstacle.or(Some(NO_DATASTORE_URL.into())),
            }
        }
        for (names, value) in self.class_defaults {
            if !has(names) {
                native.parameters.insert(names[0].into(), value.to_string());
            }
        }
        native
    }

    /// It is never the default class, as some releases refuse a claim while there are two.
    pub fn native_class(
        &self,
        class: &VolumeUse,
        options: &ClassOptions,
        minor: Option<Minor>,
        datastore_url: Option<&str>,
    ) -> Result<Manifest, String> {
        let NativeParameters { parameters, zones, obstacle } = self.native_parameters(&class.settings, datastore_url);
        obstacle.map_or(Ok(()), Err)?;
        if options.mount_options.iter().any(|option| option.contains(MASK)) {
            return Err("a mount option looks like a secret, which ccmctl does not keep".into());
        }
        if !zones.is_empty() && !options.allowed_topologies.is_empty() {
            return Err("it has both a zone and allowedTopologies, which the in-tree plugin refuses too".into());
        }
        let by_zone = non_empty(zones).map(|zones| BTreeMap::from([(ZONE_LABELS[0].to_string(), zones)]));
        let has_zones = by_zone.is_some() || !options.allowed_topologies.is_empty();
        let keys = match minor {
            _ if self.own_topology_from == OLDEST_FOR_DRIVERS || !has_zones => self.plugin.topology_keys,
            Some(minor) if minor >= self.own_topology_from => self.plugin.topology_keys,
            Some(_) => &[ZONE_LABELS[0], REGION_LABELS[0]],
            None => return Err("the driver's zone label depends on the release, so pass --kubernetes-version".into()),
        };
        let requirement = |(key, values): (&String, &Vec<String>)| {
            let own = [ZONE_LABELS, REGION_LABELS].iter().position(|twins| twins.contains(&key.as_str()));
            let key = own.and_then(|index| keys.get(index).copied()).unwrap_or(key);
            TopologySelectorLabelRequirement { key: key.into(), values: values.clone() }
        };
        let terms = options.allowed_topologies.iter().chain(&by_zone);
        let terms = terms
            .map(|term| TopologySelectorTerm { match_label_expressions: Some(term.iter().map(requirement).collect()) });
        let content = StorageClass {
            provisioner: self.name.into(),
            parameters: non_empty(parameters),
            reclaim_policy: options.reclaim_policy.clone(),
            volume_binding_mode: options.binding_mode.clone(),
            allow_volume_expansion: options.allows_expansion,
            mount_options: non_empty(options.mount_options.clone()),
            allowed_topologies: non_empty(terms.collect()),
            ..Default::default()
        };
        Ok(manifest(Kind::StorageClass.named(&format!("{}-csi", options.name)), content))
    }
}
