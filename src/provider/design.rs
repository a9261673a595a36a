use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Conversion, Provider, Source, mask_config, rbac, workload};
use crate::flags::{CLOUD_ROUTES, Flags};
use crate::model::{
    Component, ControlPlanePod, Controller, Failure, Kind, MANAGED_BY, Manifest, Minor, Mode, Node, ObjectRef,
    Permission, ROLE_LABELS, SYSTEM_NAMESPACE, Secrets, Snapshot, StepName,
};
use crate::release;
use crate::syntax::redact::MASK;

/// The config's key, in the CCM's Secret and in [`Secrets`]. Environment variables go by their names.
pub const CONFIG_KEY: &str = "cloud.conf";
pub const SECURE_PORT: u16 = 10258;
/// What Go's HTTP client and TLS stack read, in either letter case.
const NETWORK_ENV: [&str; 5] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];

#[derive(Clone, Debug, Default)]
pub struct DesignOptions {
    pub image: Option<String>,
    /// A Secret that the operator keeps, instead of a generated one.
    pub existing_secret: Option<String>,
}

/// The CCM that suits one cluster. It inherits from kube-controller-manager whatever that gave its provider:
/// config, environment, files, flags and nodes.
pub struct Design<'a> {
    pub provider: &'static dyn Provider,
    pub snapshot: &'a Snapshot,
    pub options: &'a DesignOptions,
    pub minor: Minor,
    /// Of the masked config. Where that could not be read, of an empty one.
    pub conversion: Conversion,
}

fn base_name(provider: &dyn Provider) -> String {
    format!("{}-cloud-controller-manager", provider.name())
}

fn only_masked(name: &str) -> Failure {
    Failure::new(format!("the value of {name} is not known: a snapshot holds it only masked"))
        .hint("read the live cluster, or give the real file with --cloud-config")
        .hint("or, for manifests, name a Secret of your own with --existing-secret")
}

/// Every object that ccmctl may create for a provider.
pub fn object_names(provider: &dyn Provider) -> Vec<ObjectRef> {
    let name = base_name(provider);
    let namespaced = [Kind::ServiceAccount, Kind::Role, Kind::RoleBinding, Kind::Secret, Kind::DaemonSet]
        .map(|kind| kind.in_system(&name));
    let others = [Kind::ClusterRole.named(&name), Kind::ClusterRoleBinding.named(&name), rbac::reader_binding(&name)];
    namespaced.into_iter().chain(others).collect()
}

impl<'a> Design<'a> {
    /// With no known version, it is for the last minor that has the in-tree provider.
    pub fn new(
        provider: &'static dyn Provider,
        snapshot: &'a Snapshot,
        options: &'a DesignOptions,
    ) -> Result<Self, Failure> {
        let minor = snapshot.minor().unwrap_or(Minor(release::provider_stops_in(provider.name(), true).0 - 1));
        let mut design = Self { provider, snapshot, options, minor, conversion: Conversion::default() };
        let env = design.controller_manager().into_iter().flat_map(|pod| &pod.env).map(|name| (name.as_str(), MASK));
        design.conversion = design.convert(snapshot.cloud_config.value().map_or("", String::as_str), env.collect())?;
        if snapshot.cloud_config.unknown_reason().is_some() {
            design.conversion.findings.clear();
        }
        Ok(design)
    }

    fn convert(&self, text: &str, env: BTreeMap<&str, &str>) -> Result<Conversion, Failure> {
        let name = self.snapshot.cloud_config.origin().unwrap_or("cloud config");
        let load_balancers = self.snapshot.load_balancers.value().map(Vec::as_slice);
        self.provider.convert(&Source { text, name, env, minor: self.minor, load_balancers }).map_err(|error| {
            Failure::new(format!("{name}: {error}"))
                .hint("the in-tree provider would refuse this file too; correct that line")
        })
    }

    /// The CCM's real config, from the real config and environment in `sources`.
    pub fn config_text(&self, sources: &Secrets) -> Result<String, Failure> {
        let masked = self.snapshot.cloud_config.value().map_or("", String::as_str);
        let text = sources.expose(CONFIG_KEY).unwrap_or(masked);
        let env = self.env().into_iter().map(|name| (name, sources.expose(name).unwrap_or(MASK)));
        let config = self.convert(text, env.collect())?.config;
        match config.entries().iter().find(|entry| entry.value.as_ref().is_some_and(|value| value.contains(MASK))) {
            Some(entry) => Err(only_masked(&entry.key)),
            None => Ok(config.text().into()),
        }
    }

    /// The real values of the CCM's Secret.
    pub fn secret_values(&self, sources: &Secrets) -> Result<Secrets, Failure> {
        let mut values = Secrets::default();
        values.insert(CONFIG_KEY, self.config_text(sources)?);
        for name in self.env() {
            values.insert(name, sources.expose(name).ok_or_else(|| only_masked(name))?);
        }
        Ok(values)
    }

    pub fn name(&self) -> String {
        base_name(self.provider)
    }

    pub fn image(&self) -> Result<String, Failure> {
        self.options.image.clone().or_else(|| self.provider.image(self.minor)).ok_or_else(|| {
            Failure::new(format!("ccmctl knows no {} CCM image for Kubernetes {}", self.provider.name(), self.minor))
                .hint("name one with --image")
        })
    }

    /// The workload that runs the CCM now, or the one that will.
    pub fn workload(&self) -> ObjectRef {
        self.snapshot.ccm().map_or_else(|| Kind::DaemonSet.in_system(&self.name()), |ccm| ccm.workload.clone())
    }

    pub fn user(&self) -> String {
        format!("system:serviceaccount:{SYSTEM_NAMESPACE}:{}", self.name())
    }

    pub fn permissions(&self) -> Vec<Permission> {
        rbac::permissions(self.minor)
    }

    /// The one to inherit from: an in-tree one, while any is left.
    pub fn controller_manager(&self) -> Option<&'a ControlPlanePod> {
        self.snapshot.control_plane(Component::ControllerManager).min_by_key(|pod| !Flags::of(&pod.args).is_in_tree())
    }

    pub fn inherited_flags(&self) -> Flags {
        Flags::of(self.controller_manager().map_or(&[], |pod| &pod.args))
    }

    pub(super) fn env(&self) -> Vec<&'a str> {
        let is_needed = |name: &&str| {
            name.starts_with(self.provider.env_prefix()) || NETWORK_ENV.contains(&name.to_uppercase().as_str())
        };
        self.controller_manager().into_iter().flat_map(|pod| &pod.env).map(String::as_str).filter(is_needed).collect()
    }

    pub fn has_config(&self) -> bool {
        !self.conversion.config.entries().is_empty() || self.snapshot.cloud_config.unknown_reason().is_some()
    }

    /// Role labels that the control plane's Nodes have.
    pub(super) fn role_labels(&self) -> Vec<&'static str> {
        let in_use = |label: &&str| self.snapshot.nodes.items().iter().any(|node| node.labels.contains_key(*label));
        match self.snapshot.nodes.value() {
            Some(_) if ROLE_LABELS.iter().any(in_use) => ROLE_LABELS.into_iter().filter(in_use).collect(),
            _ => ROLE_LABELS.into(),
        }
    }

    /// The Nodes that the generated workload runs on.
    pub fn nodes(&self) -> Vec<&'a Node> {
        self.snapshot.nodes.items().iter().filter(|node| node.has_control_plane_role()).collect()
    }

    /// Whether the CCM is to manage routes: only if kube-controller-manager did, and no CCM declines to.
    pub fn manages_routes(&self) -> bool {
        let flags = self.inherited_flags();
        let declined = self.snapshot.ccm().is_some_and(|ccm| Flags::of(&ccm.args).switch(CLOUD_ROUTES) == Some(false));
        let had_them =
            flags.wants_routes() && flags.mode() != Mode::NoProvider && !self.is_turned_off(Controller::Route);
        had_them && self.conversion.supports_routes && !declined
    }

    /// The operator has turned it off in kube-controller-manager, so something else may be doing its work.
    pub fn is_turned_off(&self, controller: Controller) -> bool {
        controller != Controller::CloudNode
            && self.inherited_flags().selected_controllers().all(|selected| selected != controller)
    }

    /// The controllers that the CCM has once a step is done.
    pub fn controllers_after(&self, step: StepName) -> BTreeSet<Controller> {
        let runs = |controller: &Controller| {
            step >= controller.gained_in() && (*controller != Controller::Route || self.manages_routes())
        };
        Controller::ALL.into_iter().filter(|controller| runs(controller) && !self.is_turned_off(*controller)).collect()
    }

    /// The controllers that the cluster's CCM has now.
    pub fn running_controllers(&self) -> BTreeSet<Controller> {
        self.snapshot.ccm().map(|ccm| Flags::of(&ccm.args).ccm_controllers()).unwrap_or_default()
    }

    pub fn args(&self, step: StepName) -> Vec<String> {
        workload::args(self, step)
    }

    /// The objects as they stand once a step is done, in the order in which to create them.
    pub fn manifests(&self, step: StepName) -> Result<Vec<Manifest>, Failure> {
        let mut manifests = rbac::manifests(&self.name(), self.minor);
        manifests.extend(self.secret());
        if step >= StepName::StartCcm {
            manifests.push(workload::daemon_set(self, step)?);
        }
        Ok(manifests)
    }

    fn secret(&self) -> Option<Manifest> {
        let config = match self.snapshot.cloud_config.unknown_reason() {
            Some(_) => "(the converted cloud config, which was not seen)".into(),
            None => mask_config(&self.conversion.config),
        };
        let config = self.has_config().then(|| (CONFIG_KEY.to_string(), config.into()));
        let data: serde_json::Map<_, _> =
            config.into_iter().chain(self.env().into_iter().map(|name| (name.into(), MASK.into()))).collect();
        let is_needed = !data.is_empty() && self.options.existing_secret.is_none();
        is_needed.then(|| manifest(Kind::Secret.in_system(&self.name()), json!({"type": "Opaque", "stringData": data})))
    }
}

/// Puts kind, name and ccmctl's label in front of an object's other fields.
pub(super) fn manifest(object: ObjectRef, fields: Value) -> Manifest {
    let (group, _) = object.kind.resource();
    let mut content = json!({
        "apiVersion": format!("{group}/v1").trim_start_matches('/'),
        "kind": object.kind,
        "metadata": {"name": object.name},
    });
    if let Some(namespace) = &object.namespace {
        content["metadata"]["namespace"] = namespace.as_str().into();
    }
    content["metadata"]["labels"] = json!({MANAGED_BY.0: MANAGED_BY.1});
    json_patch::merge(&mut content, &fields);
    Manifest { object, content }
}
