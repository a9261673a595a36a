use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::{Unmet, Verdict, expect, insist};
use crate::cluster::objects::{self, items, text};
use crate::cluster::{self, Query};
use crate::execute::unit::{ChangeError, UnitRun};
use crate::flags::{self, Flags};
use crate::host::HostError;
use crate::model::{Component, FlagEdit, HostRef, Kind, ObjectRef};

const POD_LIST_DELAY: Duration = Duration::from_secs(5);

/// A pod that has no reason to stop by itself.
struct LastingPod {
    name: ObjectRef,
    /// The UID that the kubelet knows it by. A static pod's is not its mirror's.
    uid: String,
    is_running: bool,
    is_static: bool,
    /// Containers that are ready and have never restarted.
    steady: Vec<String>,
}

fn lasting(pod: &Value) -> Option<LastingPod> {
    let (metadata, status) = (&pod["metadata"], &pod["status"]);
    // A pod that the kubelet itself rejects has a reason.
    let ended_by_itself = pod["spec"]["restartPolicy"] != "Always" && status["reason"].is_null();
    let mirrored = metadata["annotations"]["kubernetes.io/config.mirror"].as_str();
    let uid = mirrored.or(metadata["uid"].as_str())?.into();
    let steady = items(&status["containerStatuses"]).iter().filter(|one| one["restartCount"] == 0);
    let steady = steady.filter_map(|one| objects::container_state(pod, one["name"].as_str()?).ok()).collect();
    let found = LastingPod {
        name: ObjectRef::of(Kind::Pod, pod),
        uid,
        is_running: status["phase"] == "Running",
        is_static: mirrored.is_some(),
        steady,
    };
    (metadata["deletionTimestamp"].is_null() && !ended_by_itself).then_some(found)
}

impl UnitRun<'_> {
    /// The last check before a restart that no undo could make good.
    pub(super) async fn kubelet_configured(&self, host: &HostRef, args: &[String]) -> Verdict {
        let machine = self.executor.hosts.machine(host).await?;
        insist(!machine.needs_daemon_reload, || "systemd has not read the unit files since they changed".into())?;
        let files = self.executor.hosts.unit_files(host, &machine.kubelet_unit).await?;
        let on_disk = flags::service::args_on_disk(Component::Kubelet, &machine.kubelet_unit, &files)?;
        let flags = Flags::of(&on_disk);
        let name = flags.external_node_name(Some(&machine.hostname)).unwrap_or_default();
        insist(flags.is_in_tree() || name == host.name, || format!("the kubelet would call itself {name}"))?;
        let differences = flags.differences(&Flags::of(args));
        insist(differences.is_empty(), || format!("they differ in {}", differences.join(", ")))
    }

    /// A Node goes on showing Ready for 40 s after its kubelet is lost. Both times here are from the host's clock.
    pub(super) async fn kubelet_running(&self, host: &HostRef, args: &[String]) -> Verdict {
        let restarted = self.marks.borrow().restarted.ok_or_else(|| Unmet::Broken("it was not restarted".into()))?;
        let processes = self.executor.hosts.processes(host).await?;
        let kubelet = processes
            .iter()
            .find(|process| process.is_kubelet())
            .ok_or_else(|| Unmet::NotYet("no kubelet runs".into()))?;
        let differences = Flags::of(&kubelet.args).differences(&Flags::of(args));
        expect(differences.is_empty(), || format!("it differs in {}", differences.join(", ")))?;

        let cluster = self.executor.cluster;
        let lease = cluster.require(&Kind::Lease.within("kube-node-lease", &host.name)).await?;
        let renewed = text(&lease["spec"]["renewTime"]).parse::<Timestamp>();
        expect(renewed.is_ok_and(|renewed| renewed > restarted), || "it has not renewed its Lease".into())?;
        let node = cluster.require(&Kind::Node.named(&host.name)).await?;
        let is_fresh =
            objects::heartbeat(&node).is_some_and(|heartbeat| heartbeat.as_second() >= restarted.as_second());
        expect(is_fresh && objects::node(&node)?.ready, || "it has not reported Ready".into())?;
        match processes
            .iter()
            .any(|process| Component::WITH_SCHEDULER.iter().any(|one| one.program() == process.program))
        {
            true => self.kubelet_has_its_list(host).await,
            false => Ok(()),
        }
    }

    /// A kubelet reports Ready up to a second before the API server has sent it its pods. If a manifest changes in
    /// that time it does not stop the old static pod, and 1.22 never does later.
    async fn kubelet_has_its_list(&self, host: &HostRef) -> Verdict {
        let pods: Vec<_> = self.lasting_pods(&host.name).await?.into_iter().filter(|pod| !pod.is_static).collect();
        if !self.kubelet_knows(host, &pods).await? {
            tokio::time::sleep(POD_LIST_DELAY).await;
        }
        Ok(())
    }

    /// False if that shows nothing: no such pod runs, or the kubelet may not be asked.
    async fn kubelet_knows(&self, host: &HostRef, pods: &[LastingPod]) -> Result<bool, Unmet> {
        let known: Value = match self.executor.cluster.read_kubelet(&host.name, "pods").await {
            Err(error) if error.is(403) => return Ok(false),
            answer => serde_json::from_str(&answer?).unwrap_or_default(),
        };
        for pod in pods.iter().filter(|pod| pod.is_running) {
            let is_known = items(&known["items"]).iter().any(|known| known["metadata"]["uid"] == pod.uid);
            expect(is_known, || format!("the kubelet does not know {}", pod.name))?;
        }
        Ok(pods.iter().any(|pod| pod.is_running))
    }

    pub(super) async fn kubelet_reports(&self, node: &str, edits: &[FlagEdit]) -> Verdict {
        let answer = self.executor.cluster.read_kubelet(node, "debug/pprof/cmdline").await?;
        let args =
            objects::kubelet_args(&answer).ok_or_else(|| Unmet::NotYet("its answer could not be read".into()))?;
        let missing = flags::effective(&args, edits.iter().cloned());
        missing.first().map_or(Ok(()), |edit| Err(Unmet::NotYet(format!("you have yet to {edit}"))))
    }

    pub(super) async fn plugin_answers(&self, host: &HostRef, command: &[String], request: &str) -> Verdict {
        match self.executor.hosts.try_plugin(host, command, request).await {
            Err(HostError::Failed(cause)) => Err(Unmet::Broken(cause)),
            result => Ok(result?),
        }
    }

    async fn lasting_pods(&self, node: &str) -> cluster::Result<Vec<LastingPod>> {
        self.executor
            .cluster
            .collect(&Query::all(Kind::Pod).fields(format!("spec.nodeName={node}")), |pod| Ok(lasting(pod)))
            .await
    }

    pub(super) async fn mark_containers(&self, host: &HostRef) -> Result<(), ChangeError> {
        let pods = self.lasting_pods(&host.name).await?;
        let containers = self.executor.hosts.containers(host).await?;
        if containers.is_empty() && pods.iter().any(|pod| pod.is_running) {
            return Err(ChangeError::Transient(
                "no process on the host belongs to a pod, so their survival could not be proven".into(),
            ));
        }
        let on_host: BTreeSet<_> = containers.values().flatten().collect();
        let steady = pods.into_iter().flat_map(|pod| pod.steady).filter(|id| on_host.contains(id)).collect();
        let mut marks = self.marks.borrow_mut();
        (marks.steady_containers, marks.containers) = (steady, containers);
        Ok(())
    }

    /// A pod keeps its sandbox if any of its old containers still runs: the sandbox is one of them.
    pub(super) async fn pods_survived(&self, host: &HostRef) -> Verdict {
        let before = self.marks.borrow().containers.clone();
        let pods: Vec<_> =
            self.lasting_pods(&host.name).await?.into_iter().filter(|pod| before.contains_key(&pod.uid)).collect();
        // A kubelet kills the pods that it does not know, a moment after it has learnt its list.
        self.kubelet_knows(host, &pods).await?;
        let now = self.executor.hosts.containers(host).await?;
        let marks = self.marks.borrow();
        for pod in pods {
            let (before, now) = (&before[&pod.uid], now.get(&pod.uid).cloned().unwrap_or_default());
            insist(!now.is_disjoint(before), || format!("{} lost its sandbox", pod.name))?;
            insist(before.difference(&now).all(|id| !marks.steady_containers.contains(id)), || {
                format!("a container of {} was stopped", pod.name)
            })?;
        }
        Ok(())
    }
}
