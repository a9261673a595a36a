use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::{Memory, Unmet, Verdict, expect, insist};
use crate::cluster::{self, Query, objects};
use crate::execute::unit::UnitRun;
use crate::flags::{self, Flags};
use crate::model::{Component, ControlPlanePod, HostFile, HostRef, Kind, Process, SYSTEM_NAMESPACE};
use crate::syntax::yaml;

/// Longer than the 15 s for which an API server that is gone stays in its Endpoints.
const STEADY: Duration = Duration::from_secs(20);

impl UnitRun<'_> {
    async fn pods_of(&self, component: Component) -> cluster::Result<Vec<(ControlPlanePod, Value)>> {
        let trim = |pod: &Value| {
            Ok(objects::control_plane_pod(pod)?
                .filter(|found| found.component == component)
                .map(|found| (found, pod.clone())))
        };
        self.executor.cluster.collect(&Query::all(Kind::Pod).within(Some(SYSTEM_NAMESPACE)), trim).await
    }

    async fn processes_of(&self, host: &HostRef, component: Component) -> Result<Vec<Process>, Unmet> {
        Ok(self
            .executor
            .hosts
            .processes(host)
            .await?
            .into_iter()
            .filter(|process| process.program == component.program())
            .collect())
    }

    pub(super) async fn component_ready(&self, component: Component, nodes: &[String]) -> Verdict {
        let pods = self.pods_of(component).await?;
        let is_ready = |node: &String| pods.iter().any(|(pod, _)| pod.node == *node && pod.ready);
        nodes.iter().try_for_each(|node| expect(is_ready(node), || format!("the one on {node} is not ready")))
    }

    /// The old mirror pod goes on showing Ready for seconds after its manifest has changed. So the host says
    /// which container runs the new flags, and the API server must call that very container ready.
    pub(super) async fn static_pod_running(&self, host: &HostRef, component: Component, args: &[String]) -> Verdict {
        let wanted = Flags::of(args);
        let processes = self.processes_of(host, component).await?;
        let differences: Vec<_> =
            processes.iter().flat_map(|process| Flags::of(&process.args).differences(&wanted)).collect();
        expect(differences.is_empty(), || format!("a process still differs in {}", differences.join(", ")))?;
        let [process] = processes.as_slice() else {
            return Err(Unmet::NotYet(format!("{} processes of it run", processes.len())));
        };

        let pods = self.pods_of(component).await?;
        let mirror =
            pods.iter().find(|(pod, _)| pod.node == host.name && Flags::of(&pod.args).differences(&wanted).is_empty());
        let (mirror, object) =
            mirror.ok_or_else(|| Unmet::NotYet("its mirror pod does not show the new flags".into()))?;
        let ready = objects::container_state(object, &mirror.container)
            .map_err(|state| Unmet::NotYet(format!("its container {state}")))?;
        expect(process.container_id.as_ref() == Some(&ready), || "its mirror pod still shows another container".into())
    }

    /// Nothing probes a unit. A component that cannot work exits, and systemd starts it again under another ID.
    pub(super) async fn service_running(
        &self,
        host: &HostRef,
        component: Component,
        args: &[String],
        memory: &mut Memory,
    ) -> Verdict {
        let processes = self.processes_of(host, component).await?;
        let [process] = processes.as_slice() else {
            return Err(Unmet::NotYet(format!("{} processes of it run", processes.len())));
        };
        let flags = Flags::of(&process.args);
        let differences = flags.differences(&Flags::of(args));
        expect(differences.is_empty(), || format!("it differs in {}", differences.join(", ")))?;
        let (_, since) = *memory
            .process
            .insert(memory.process.filter(|(id, _)| *id == process.id).unwrap_or((process.id, Instant::now())));
        expect(since.elapsed() >= STEADY, || "it has only just started".into())?;
        if component != Component::ApiServer {
            return Ok(());
        }
        let endpoints = self.executor.cluster.require(&Kind::Endpoints.within("default", "kubernetes")).await?;
        let mut listed =
            objects::items(&endpoints["subsets"]).iter().flat_map(|subset| objects::items(&subset["addresses"]));
        let own = flags.get("advertise-address").filter(|_| flags.get("endpoint-reconciler-type") != Some("none"));
        expect(own.is_none_or(|own| listed.any(|address| address["ip"] == own)), || {
            "it is not in the kubernetes Endpoints".into()
        })
    }

    pub(super) async fn no_in_tree_controller_manager(
        &self,
        manifests: &[HostFile],
        other_hosts: &[HostRef],
    ) -> Verdict {
        let component = Component::ControllerManager;
        for (pod, _) in self.pods_of(component).await? {
            expect(!Flags::of(&pod.args).is_in_tree(), || format!("the pod on {} is in-tree", pod.node))?;
        }
        for host in manifests.iter().map(|manifest| &manifest.host).chain(other_hosts) {
            let is_in_tree =
                self.processes_of(host, component).await?.iter().any(|process| Flags::of(&process.args).is_in_tree());
            expect(!is_in_tree, || format!("a process on {} is in-tree", host.name))?;
            let backups = self.executor.hosts.backups(host).await?;
            let is_armed = backups.iter().any(|backup| backup.armed && backup.component == component);
            insist(!is_armed, || format!("the edit on {} is not confirmed, so its timer could revert it", host.name))?;
        }
        for host in other_hosts {
            let machine = self.executor.hosts.machine(host).await?;
            if let unit @ [first, ..] = machine.unit(component) {
                let args =
                    flags::service::args_on_disk(component, unit, &self.executor.hosts.unit_files(host, unit).await?)?;
                insist(!Flags::of(&args).is_in_tree(), || format!("{first} on {} is in-tree", host.name))?;
            }
        }
        for HostFile { host, path } in manifests {
            let manifest = self
                .executor
                .hosts
                .read_text(host, path)
                .await?
                .ok_or_else(|| Unmet::Broken(format!("{path} is gone from {}", host.name)))?;
            let spec = &yaml::document(&manifest)?["spec"];
            for container in objects::items(&spec["containers"]) {
                let args = flags::pod::args(spec, &objects::text(&container["name"]))?;
                insist(!Flags::of(&args).is_in_tree(), || format!("{path} on {} is in-tree", host.name))?;
            }
        }
        Ok(())
    }
}
