use std::collections::BTreeMap;
use std::path::PathBuf;

use super::helper_pods::HelperPods;
use crate::cluster::{Cluster, Connection, KubeCluster};
use crate::collect::{self, Collected, ConfigOverrides, SshAddress};
use crate::execute::{Executor, Limits};
use crate::host::{Hosts, ShellHosts, Ssh, SshOptions, ThroughPods};
use crate::installer;
use crate::model::{
    CcmConfig, ClusterRef, Event, Fact, Failure, Migration, MigrationSpec, NEW_CCM, Operation, Plan, Purpose, Secrets,
    Step, StepName, Stop,
};
use crate::provider;
use crate::state::{MemoryJournal, Open, record};
use crate::strategy::{DriverWork, Strategy};

/// How to reach a cluster and its hosts.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub connection: Connection,
    pub ssh: SshOptions,
    pub ssh_address: SshAddress,
    pub hosts: HostAccess,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum HostAccess {
    #[default]
    None,
    Ssh,
    Pod {
        image: String,
    },
}

/// An open cluster.
pub struct Session {
    pub cluster: Box<dyn Cluster>,
    pub hosts: Box<dyn Hosts>,
    pub reference: ClusterRef,
    /// `None` when host access was not asked for. No login is made then.
    pub ssh_address: Option<SshAddress>,
    /// With `--host-access pod`, what this run's helper pods are labelled with.
    pub helpers: Option<String>,
    /// As the command line has it. `Collected` has it with what it inherits.
    pub spec: MigrationSpec,
}

impl Session {
    pub async fn open(access: &Access, spec: &MigrationSpec) -> Result<Self, Failure> {
        let (cluster, reference) = KubeCluster::open(&access.connection).await?;
        let (hosts, ssh_address, helpers): (Box<dyn Hosts>, _, _) = if let HostAccess::Pod { image } = &access.hosts {
            // The current context may be another by the time that the pods are deleted.
            let connection = Connection { context: reference.context.clone(), ..access.connection.clone() };
            let pods = HelperPods::new(cluster.clone(), &connection, image);
            let run = pods.run().to_string();
            (Box::new(ShellHosts::new(ThroughPods::new(pods, &run))), Some(SshAddress::Name), Some(run))
        } else {
            let ssh = Ssh::new(access.ssh.clone())
                .map_err(|error| Failure::new(format!("cannot set ssh up: {error}")).hint("check --ssh-config"))?;
            (Box::new(ShellHosts::new(ssh)), (access.hosts == HostAccess::Ssh).then_some(access.ssh_address), None)
        };
        Ok(Self { cluster: Box::new(cluster), hosts, reference, ssh_address, helpers, spec: spec.clone() })
    }

    /// With all that a plan needs.
    pub async fn collect_for_plan(&self, overrides: Option<&ConfigOverrides>) -> Result<Collected, Failure> {
        let mut collected = self.collect(overrides).await?;
        collect::add_existing_objects(&*self.cluster, &mut collected).await;
        // A CCM that was never proven is planned again.
        let is_new =
            collected.snapshot.ccm().is_none_or(|ccm| ccm.managed && ccm.unproven_since.as_deref() == Some(NEW_CCM));
        if let Some(overrides) = overrides.filter(|_| is_new) {
            self.add_left_secret(&mut collected, overrides).await?;
            let snapshot = &mut collected.snapshot;
            // A Secret that could not be read must not be written over.
            if let Some(reason) = snapshot.ccm_config.as_ref().and_then(|own| own.text.unknown_reason()) {
                snapshot.existing_objects = Fact::unknown(reason);
            }
        } else if let Some(overrides) = overrides
            .filter(|_| collected.snapshot.cloud_config == Fact::Absent && !collect::is_in_tree(&collected.snapshot))
            && Strategy::of(&collected.snapshot, &collected.spec)
                .driver_work()
                .iter()
                .any(|(_, work)| *work != DriverWork::Prove)
        {
            // With the in-tree provider gone, the driver's config is made from the CCM's.
            self.add_running_config(&mut collected, overrides).await?;
        }
        Ok(collected)
    }

    /// With the config of the CCM that runs, or else with the Secret that one has left.
    pub async fn add_ccm_config(&self, collected: &mut Collected, overrides: &ConfigOverrides) -> Result<(), Failure> {
        let snapshot = &collected.snapshot;
        if snapshot.ccms.items().iter().any(|ccm| !ccm.is_preflight()) {
            return self.add_running_config(collected, overrides).await;
        }
        let is_first = collect::may_be_in_tree(snapshot)
            || overrides.cloud_config.is_some()
            || collected.provider().is_some_and(|provider| !provider.info().was_in_tree);
        self.add_left_secret(collected, overrides).await?;
        // Before a migration, no access to Secrets is needed.
        collected.snapshot.ccm_config.take_if(|own| is_first && own.text.unknown_reason().is_some());
        self.add_running_config(collected, overrides).await
    }

    pub async fn add_running_config(
        &self,
        collected: &mut Collected,
        overrides: &ConfigOverrides,
    ) -> Result<(), Failure> {
        let snapshot = &mut collected.snapshot;
        if let Some(ccm) = snapshot.ccm().filter(|ccm| !ccm.is_preflight()).cloned() {
            let hosts = self.ssh_address.map(|_| &*self.hosts);
            return collected.add_running_config(&*self.cluster, hosts, &ccm, overrides).await;
        }
        let is_needed = !collect::may_be_in_tree(snapshot) && overrides.cloud_config.is_none();
        if let Some(reason) = snapshot.ccms.unknown_reason().filter(|_| is_needed) {
            let text = Fact::unknown(format!("cannot tell whether a CCM runs: {reason}"));
            snapshot.ccm_config.get_or_insert(CcmConfig { text, ..CcmConfig::default() });
        }
        Ok(())
    }

    async fn add_left_secret(&self, collected: &mut Collected, overrides: &ConfigOverrides) -> Result<(), Failure> {
        collected.add_left_secret(&*self.cluster, overrides).await?;
        let Collected { snapshot, spec, .. } = collected;
        let has_source = snapshot.ccm_config.is_some()
            || overrides.cloud_config.is_some()
            || collect::may_be_in_tree(snapshot)
            || snapshot.cloud_config.origin().is_some_and(|origin| origin.starts_with('/'));
        if !has_source
            && provider::of_cluster(snapshot, spec).is_some_and(|provider| provider.info().was_in_tree)
            && let Ok(Some(open)) = record::read(&*self.cluster).await
            && let Some(path) = open.migration.baseline.cloud_config.origin()
        {
            snapshot.cloud_config =
                Fact::unknown(format!("the CCM's Secret is gone; give a copy of {path} with --cloud-config"));
        }
        Ok(())
    }

    pub async fn collect(&self, overrides: Option<&ConfigOverrides>) -> Result<Collected, Failure> {
        let mut collected = collect::from_cluster(&*self.cluster, self.reference.clone()).await?;
        collect::add_record(&*self.cluster, &self.spec, &mut collected).await?;
        overrides.iter().try_for_each(|overrides| collected.begin_with(overrides))?;
        if let Some(address) = self.ssh_address {
            collect::add_hosts(&*self.hosts, address, &mut collected).await;
            collect::check_leader(&mut collected.snapshot, &*self.cluster).await;
        }
        overrides.iter().try_for_each(|overrides| collected.apply_settings(overrides))?;
        collected.follow_reference(&*self.cluster).await;
        Ok(collected)
    }

    /// What a CCM inherits is gone from kube-controller-manager half-way through a migration. Its record has that,
    /// but for the secrets, and so stands in for a Secret that may not be read.
    pub async fn add_baseline(&self, Collected { snapshot, spec, .. }: &mut Collected) -> Result<(), Failure> {
        if let Some(Open { migration: Migration { baseline, .. }, .. }) = record::read(&*self.cluster).await? {
            (snapshot.pods, spec.provider) = (baseline.pods, baseline.recorded.provider);
            snapshot.cloud_config.update(baseline.cloud_config);
            snapshot.config_secret.update(baseline.config_secret);
            snapshot.ccm_config.take_if(|own| own.text.unknown_reason().is_some());
        }
        Ok(())
    }

    /// Only an installer's rollout can do without.
    pub(super) fn require_hosts(&self, collected: &Collected, purpose: Purpose) -> Result<(), Failure> {
        if self.ssh_address.is_some() || installer::rollout(&collected.snapshot, &collected.spec).is_some() {
            return Ok(());
        }
        let failure =
            Failure::new(format!("`ccmctl {}` works on the hosts' files, so it needs host access", purpose.command()));
        Err(failure.hint("use --host-access ssh or --host-access pod"))
    }

    /// Runs operations that are no part of a migration, and so need no journal.
    pub async fn run_operations(
        &self,
        operations: Vec<Operation>,
        limits: Limits,
        events: &dyn Fn(Event),
    ) -> Result<(), Stop> {
        let plan =
            Plan { steps: Step::of(StepName::ProveNodes, "", operations).into_iter().collect(), ..Plan::default() };
        let (journal, secrets) = (&MemoryJournal::default(), &Secrets::default());
        Executor {
            cluster: &*self.cluster,
            hosts: &*self.hosts,
            has_own_logins: self.helpers.is_none(),
            journal,
            supervisor: None,
            events,
            secrets,
            programs: &BTreeMap::new(),
            migration: String::new(),
            limits,
        }
        .run(&plan)
        .await
    }
}

/// Where facts come from: files if any are given, or else the live cluster.
pub struct Sources {
    pub files: Vec<PathBuf>,
    pub overrides: ConfigOverrides,
    pub access: Access,
    pub spec: MigrationSpec,
}

impl Sources {
    pub async fn collect(&self) -> Result<(Collected, Option<Session>), Failure> {
        if !self.files.is_empty() {
            return Ok((collect::from_files(&self.files, &self.overrides, &self.spec)?, None));
        }
        let session = Session::open(&self.access, &self.spec).await?;
        Ok((session.collect(Some(&self.overrides)).await?, Some(session)))
    }

    /// With no kubeconfig at all, a provider's name or config is enough to generate from.
    pub async fn collect_for_generate(&self) -> Result<(Collected, Option<Session>), Failure> {
        let names_cloud = self.spec.provider.is_some() || self.overrides.cloud_config.is_some();
        if self.files.is_empty() && names_cloud && !self.access.connection.is_configured() {
            return Ok((collect::from_nothing(&self.overrides, &self.spec)?, None));
        }
        self.collect().await
    }

    /// The same, with the config that the cluster holds for its CCM.
    pub async fn collect_for_ccm(&self) -> Result<(Collected, Option<Session>), Failure> {
        let (mut collected, session) = self.collect_for_generate().await?;
        if let Some(session) = &session {
            session.add_ccm_config(&mut collected, &self.overrides).await?;
        }
        Ok((collected, session))
    }

    /// With all that a plan needs.
    pub async fn collect_for_plan(&self) -> Result<(Collected, Option<Session>), Failure> {
        let (mut collected, session) = self.collect().await?;
        if let Some(session) = &session {
            collect::add_existing_objects(&*session.cluster, &mut collected).await;
            session.add_ccm_config(&mut collected, &self.overrides).await?;
        }
        Ok((collected, session))
    }
}
