//! What `upgrade` has to change in a running CCM and its CSI drivers, and who changes it.

use serde_json::Value;

use super::driver_update::DriverUpdate;
use super::workloads::{Data, SecretChange, Side, TemplateChange, Workloads, real};
use crate::flags::{CLOUD_CONFIG, Flags, template};
use crate::model::{
    Ccm, Change, ConfigChange, Failure, Kind, LoadBalancer, Manifest, Minor, Node, ObjectRef, PendingUpdate, StepName,
    Workload,
};
use crate::provider::{self, CONFIG_FOLDER, CONFIG_KEY, CcmSpec, Provider};

pub struct Update<'a> {
    pub ccm: &'a Ccm,
    pub old: CcmSpec<'a>,
    pub new: CcmSpec<'a>,
    /// The CCM's first, then its node manager's.
    pub workloads: Workloads,
    /// Its accounts, roles and bindings, and a node manager that it needs from now on: before and after.
    pub objects: [Vec<Manifest>; 2],
    /// The operator, and not ccmctl, changes the CCM.
    pub is_delegated: bool,
    /// What an earlier run has left unproven.
    pub pending: Option<&'a PendingUpdate>,
    pub drivers: Vec<DriverUpdate>,
}

impl<'a> Side<'a> {
    fn ccm_spec(self, provider: &'static dyn Provider, otherwise: Minor) -> Result<CcmSpec<'a>, Failure> {
        let of_cluster = CcmSpec::new(provider, self.snapshot, self.spec)?;
        let release =
            self.spec.image.as_ref().and_then(|image| of_cluster.version_of_image(image)).unwrap_or(otherwise.into());
        Ok(CcmSpec {
            ccm_version: release,
            ..CcmSpec::for_minor(provider, self.snapshot, self.spec, release.minor, false)?
        })
    }

    fn data(self, ccm_spec: &CcmSpec) -> Result<Data, Failure> {
        Ok(real(ccm_spec.secret_data(), &ccm_spec.secret_values(self.secrets)?))
    }
}

fn template_of(manifest: &Manifest) -> &Value {
    &manifest.content["spec"]["template"]
}

/// With the name of the running container.
fn for_container(generated: &Manifest, name: &str) -> Value {
    let mut template = template_of(generated).clone();
    template["spec"]["containers"][0]["name"] = name.into();
    template
}

impl<'a> Update<'a> {
    pub fn new(
        provider: &'static dyn Provider,
        [before, after]: [Side<'a>; 2],
        pending: Option<&'a PendingUpdate>,
    ) -> Result<Self, Failure> {
        let (snapshot, spec) = (after.snapshot, after.spec);
        let running = snapshot.ccm().and_then(|ccm| Some((ccm, snapshot.workload(&ccm.workload)?)));
        let (ccm, live) = running.ok_or_else(|| {
            Failure::blocked("nothing was changed: the CCM is no DaemonSet and no Deployment")
                .hint("change it by hand, and run `ccmctl verify --probe`")
        })?;
        let now = spec
            .upgrade
            .or(snapshot.minor())
            .ok_or_else(|| Failure::unknown("the cluster's version is not known").hint("allow `get` on /version"))?;
        let has_moved = spec.upgrade.is_some() && before.spec.image != spec.image;
        let (old, new) =
            (before.ccm_spec(provider, Minor(now.0 - u16::from(has_moved)))?, after.ccm_spec(provider, now)?);

        let (old_data, mut new_data) = (before.data(&old)?, after.data(&new)?);
        let (secret, own_path) = (provider::secret(provider), format!("{CONFIG_FOLDER}/{CONFIG_KEY}"));
        let has_own_secret = template::secrets(&live.template)
            .iter()
            .all(|name| [&secret.name, &secret.next_secret().name].contains(&name))
            && Flags::of(&ccm.args).get(CLOUD_CONFIG).is_none_or(|path| path == own_path)
            && spec.choices.lasting.existing_secret.is_none();
        let is_own = live.has_pending_update || (live.is_own && !ccm.shell_wrapped && pending.is_none());
        // The operator commits the file as they wrote it, and not as ccmctl would convert it.
        let given = after
            .secrets
            .expose(CONFIG_KEY)
            .filter(|_| spec.config_change == ConfigChange::Replaced && !(is_own && has_own_secret));
        if let Some((given, running)) = given.zip(old_data.get(CONFIG_KEY))
            && provider::say_the_same(given, running)
        {
            new_data.insert(CONFIG_KEY.into(), running.clone());
        }
        let secret =
            SecretChange::of(secret, &[live], before.secrets, [&old_data, &new_data], is_own && has_own_secret)?;
        let is_delegated = !is_own || (!has_own_secret && !secret.changed.is_empty());

        let stage = if snapshot.node_managers.is_empty() { StepName::Lifecycle } else { StepName::Finish };
        let mut objects = [old.manifests(stage)?, new.manifests(stage)?];
        let generated = objects
            .each_ref()
            .map(|list| list.iter().filter(|one| one.object.kind == Kind::DaemonSet).collect::<Vec<_>>());
        let managers = snapshot.node_managers.iter().filter_map(|object| snapshot.workload(object));
        let pairs = generated[0].iter().zip(&generated[1]);
        let change = |(live, (old, new)): (&Workload, (&&Manifest, &&Manifest))| {
            let first = template::containers(&live.template).first().and_then(|first| first["name"].as_str());
            let name = if live.object == ccm.workload { &ccm.container } else { first.unwrap_or_default() };
            let mut change = TemplateChange::of(live, [&for_container(old, name), &for_container(new, name)], &secret);
            if is_delegated {
                // Their variables come from wherever the operator keeps them.
                change.after = template::merge(&live.template, &for_container(old, name), &for_container(new, name));
            }
            change
        };
        let templates = [live]
            .into_iter()
            .chain(managers.filter(|manager| manager.is_own || is_delegated))
            .zip(pairs)
            .map(change)
            .collect();
        let is_running = |one: &Manifest| {
            one.object.kind == Kind::DaemonSet && (one.object.name == new.name() || !snapshot.node_managers.is_empty())
        };
        objects.iter_mut().for_each(|list| list.retain(|one| one.object.kind != Kind::Secret && !is_running(one)));

        let drivers = DriverUpdate::all(provider, [before, after], now, !secret.changed.is_empty())?;
        Ok(Self { ccm, old, new, workloads: Workloads { templates, secret }, objects, is_delegated, pending, drivers })
    }

    /// The config is new in this run, or is one that the operator has committed and that is not proven yet.
    pub fn has_new_config(&self) -> bool {
        !self.workloads.secret.changed.is_empty() || self.pending.is_some_and(|pending| pending.controllers.is_some())
    }

    /// Whether the CCM is to be proven.
    pub fn proves_ccm(&self) -> bool {
        self.workloads.has_change() || self.new.spec.upgrade.is_some() || (self.is_delegated && self.pending.is_some())
    }

    /// Those that the CCM must initialise. A new config must find every machine before it may delete a Node.
    pub fn nodes(&self) -> Vec<&'a Node> {
        let (snapshot, spec) = (self.new.snapshot, self.new.spec);
        let mut nodes: Vec<_> = snapshot.nodes.items().iter().filter(|_| self.proves_ccm()).collect();
        nodes.sort_by_cached_key(|node| (!node.ready, node.provider_id.is_none(), snapshot.is_control_plane(node)));
        nodes.retain(|node| !snapshot.is_free_to_go(node, &spec.waivers));
        // A node manager never reads that config.
        nodes.truncate(if self.has_new_config() && !self.new.has_node_manager() { usize::MAX } else { 1 });
        nodes
    }

    /// What each Service needs before the new release syncs it, and did not need before.
    pub fn preparations(&self) -> Vec<(&'a ObjectRef, Vec<Change>)> {
        let provider = self.new.provider;
        let balancers = self.new.snapshot.load_balancers.items().iter().filter(|balancer| provider.manages(balancer));
        let of_balancer = |balancer: &'a LoadBalancer| {
            let [old, mut new] =
                [self.old.minor, self.new.minor].map(|minor| provider.take_over(balancer, minor).changes);
            new.retain(|change| !old.contains(change));
            (!new.is_empty()).then_some((&balancer.service, new))
        };
        balancers.filter_map(of_balancer).collect()
    }

    /// The CCM's, and those of each driver that ccmctl has generated.
    pub fn all(&self) -> impl Iterator<Item = &Workloads> {
        [&self.workloads].into_iter().chain(self.drivers.iter().filter_map(|driver| driver.workloads.as_ref()))
    }

    pub fn has_change(&self) -> bool {
        self.all().any(Workloads::has_change)
    }
}
