use std::path::PathBuf;

use super::helper_pods::HelperPods;
use crate::cluster::{Cluster, Connection, KubeCluster};
use crate::collect::{self, Collected, Given, SshAddress};
use crate::execute::{Executor, Limits};
use crate::host::{Hosts, ShellHosts, Ssh, SshOptions, ThroughPods};
use crate::journal::MemoryJournal;
use crate::model::{ClusterRef, Event, Failure, Plan, Secrets, Step, StepName, Stop, Unit};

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
}

impl Session {
    pub async fn open(access: &Access) -> Result<Self, Failure> {
        let (cluster, reference) = KubeCluster::open(&access.connection).await?;
        if let HostAccess::Pod { image } = &access.hosts {
            let pods = HelperPods::new(cluster.clone(), &access.connection, image);
            let run = pods.run().to_string();
            let hosts = Box::new(ShellHosts::new(ThroughPods::new(pods, &run)));
            return Ok(Self {
                cluster: Box::new(cluster),
                hosts,
                reference,
                ssh_address: Some(SshAddress::Name),
                helpers: Some(run),
            });
        }
        let ssh = Ssh::new(access.ssh.clone())
            .map_err(|error| Failure::new(format!("cannot set ssh up: {error}")).hint("check --ssh-config"))?;
        let ssh_address = (access.hosts == HostAccess::Ssh).then_some(access.ssh_address);
        Ok(Self {
            cluster: Box::new(cluster),
            hosts: Box::new(ShellHosts::new(ssh)),
            reference,
            ssh_address,
            helpers: None,
        })
    }

    /// With all that a plan needs.
    pub async fn collect_for_plan(&self, given: Option<&Given>) -> Result<Collected, Failure> {
        let mut collected = self.collect(given).await?;
        collect::add_existing_objects(&*self.cluster, &mut collected.snapshot).await;
        Ok(collected)
    }

    pub async fn collect(&self, given: Option<&Given>) -> Result<Collected, Failure> {
        let mut collected = collect::from_cluster(&*self.cluster, self.reference.clone()).await?;
        given.iter().try_for_each(|given| collected.begin_with(given))?;
        if let Some(address) = self.ssh_address {
            collect::add_hosts(&*self.hosts, address, &mut collected).await;
        }
        given.iter().try_for_each(|given| collected.apply_settings(given))?;
        collected.follow_reference(&*self.cluster).await;
        Ok(collected)
    }

    /// Runs units that are no part of a migration, and so need no journal.
    pub async fn run_units(&self, units: Vec<Unit>, limits: Limits, events: &dyn Fn(Event)) -> Result<(), Stop> {
        let plan = Plan { steps: Step::of(StepName::ProveNodes, "", units).into_iter().collect(), ..Plan::default() };
        let (journal, secrets) = (&MemoryJournal::default(), &Secrets::default());
        Executor {
            cluster: &*self.cluster,
            hosts: &*self.hosts,
            journal,
            supervisor: None,
            events,
            secrets,
            migration: "",
            limits,
        }
        .run(&plan)
        .await
    }
}

/// Where facts come from: files if any are given, or else the live cluster.
pub struct Sources {
    pub files: Vec<PathBuf>,
    pub given: Given,
    pub access: Access,
}

impl Sources {
    pub async fn collect(&self) -> Result<(Collected, Option<Session>), Failure> {
        if !self.files.is_empty() {
            return Ok((collect::from_files(&self.files, &self.given)?, None));
        }
        let session = Session::open(&self.access).await?;
        Ok((session.collect(Some(&self.given)).await?, Some(session)))
    }

    /// With no kubeconfig at all, a provider's name or config is enough to generate from.
    pub async fn collect_for_generate(&self) -> Result<Collected, Failure> {
        let names_cloud = self.given.provider.is_some() || self.given.cloud_config.is_some();
        if self.files.is_empty() && names_cloud && !self.access.connection.is_configured() {
            return collect::from_nothing(&self.given);
        }
        Ok(self.collect().await?.0)
    }

    /// With all that a plan needs.
    pub async fn collect_for_plan(&self) -> Result<(Collected, Option<Session>), Failure> {
        let (mut collected, session) = self.collect().await?;
        if let Some(session) = &session {
            collect::add_existing_objects(&*session.cluster, &mut collected.snapshot).await;
        }
        Ok((collected, session))
    }
}
