//! What `upgrade`, `eject` and `generate helm-values` begin with: a migrated cluster, as it was last proven.

use super::Session;
use crate::collect::{self, Collected, ConfigOverrides};
use crate::flags::{self, Flags, VOLUME_PLUGIN};
use crate::model::{Component, EditPhase, Failure, PendingUpdate, ServiceController};
use crate::provider::{self, CcmSpec, Provider};
use crate::strategy::Strategy;

pub(super) struct RunningCcm {
    pub collected: Collected,
    pub provider: &'static dyn Provider,
    /// What an earlier run has left unproven.
    pub pending: Option<PendingUpdate>,
    /// As the cluster is now, with what is unproven.
    pub service_controller: ServiceController,
}

impl RunningCcm {
    pub async fn read(session: &Session) -> Result<Self, Failure> {
        let mut collected = session.collect(None).await?;
        let provider = require_ccm(&collected)?;
        collect::add_existing_objects(&*session.cluster, &mut collected).await;
        let pending = collect::add_workloads(&*session.cluster, &mut collected).await?;
        let snapshot = &mut collected.snapshot;
        let service_controller = flags::service_controller(snapshot);
        pending.iter().for_each(|pending| flags::rewind_update(snapshot, pending));
        // One that fails now counts too: an expired credential is a reason for an update. An address is the one that it
        // had before the update began.
        let addressed = snapshot.load_balancers.items().iter().filter(|balancer| !balancer.ingress.is_empty());
        let addresses = addressed.map(|balancer| (balancer.uid.clone(), balancer.ingress.clone()));
        snapshot.recorded_balancers =
            Some(addresses.chain(pending.iter().flat_map(|pending| pending.balancers.clone())).collect());
        Ok(Self { collected, provider, pending, service_controller })
    }

    pub async fn add_config(&mut self, session: &Session) -> Result<(), Failure> {
        session.add_running_config(&mut self.collected, &ConfigOverrides::default()).await?;
        let unread = self.collected.snapshot.ccm_config.as_ref().and_then(|own| own.text.unknown_reason());
        unread.map_or(Ok(()), |reason| {
            Err(Failure::unknown(format!("nothing was changed, as the CCM's config is not known: {reason}"))
                .hint("use a context that may read its Secret, or for a file on the hosts pass --host-access ssh"))
        })
    }

    /// A CCM that is in the middle of its migration is `migrate`'s to change. With `is_whole`, so is every component.
    pub fn require_migrated(&self, is_whole: bool) -> Result<(), Failure> {
        let Collected { snapshot, spec, .. } = &self.collected;
        let instances = flags::instances(snapshot);
        let is_let_go =
            |name: &str| snapshot.node(name).is_some_and(|node| snapshot.is_free_to_go(node, &spec.waivers));
        let in_tree = instances.iter().filter(|one| !is_let_go(one.node)).find(|one| match is_whole {
            true => one.flags.is_in_tree() || one.flags.has(VOLUME_PLUGIN),
            false => one.flags.is_in_tree() && one.component == Component::ControllerManager,
        });
        let is_unproven = snapshot.ccms.items().iter().any(|ccm| ccm.unproven_since.is_some() || ccm.is_preflight())
            || snapshot.backups().any(|backup| backup.armed && backup.phase != EditPhase::Upgrade);
        let is_own = snapshot.ccm().is_some_and(|ccm| ccm.managed);
        let is_stored = |component: &Component| {
            let args = snapshot.kubeadm_config.value().map(|config| flags::kubeadm::stored_args(config, *component));
            args.is_some_and(|args| Flags::of(&args).is_in_tree() || Flags::of(&args).has(VOLUME_PLUGIN))
        };
        let stored = Component::CONTROL_PLANE.into_iter().filter(|_| is_whole).find(is_stored);
        let problem = match in_tree {
            Some(instance) => format!("{} still has the in-tree provider", instance.subject()),
            None if let Some(component) = stored => format!(
                "kubeadm-config has the in-tree provider for {component}, and `kubeadm upgrade` would write it back"
            ),
            None if is_unproven => "the last run of `migrate` or `rollback` did not finish".into(),
            None if is_own && CcmSpec::new(self.provider, snapshot, spec)?.is_unfinished() => {
                "the CCM does not have all its controllers yet".into()
            }
            None => return Ok(()),
        };
        Err(Failure::blocked(format!("nothing was changed: {problem}"))
            .hint("finish the migration with `ccmctl migrate` first"))
    }
}

fn require_ccm(Collected { snapshot, spec, .. }: &Collected) -> Result<&'static dyn Provider, Failure> {
    if let Some(reason) =
        snapshot.ccms.unknown_reason().or(snapshot.nodes.unknown_reason()).or(snapshot.pods.unknown_reason())
    {
        return Err(Failure::unknown(format!("cannot read the CCM and the Nodes: {reason}"))
            .hint("`ccmctl audit` lists what cannot be read"));
    } else if let Some(vendor) = Strategy::of(snapshot, spec).installer.filter(|installer| installer.is_managed()) {
        return Err(Failure::blocked(format!("on {}, the vendor owns the control plane and its CCM", vendor.name))
            .hint("upgrade the vendor's way"));
    } else if snapshot.ccm().is_none() {
        return Err(Failure::blocked("this cluster has no CCM")
            .hint("`ccmctl audit` says whether it needs one, and `ccmctl migrate` deploys it"));
    }
    provider::of_cluster(snapshot, spec)
        .ok_or_else(|| Failure::blocked("ccmctl does not know this cluster's CCM").hint("follow that CCM's own guide"))
}
