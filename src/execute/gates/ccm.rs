use serde_json::Value;

use super::{Unmet, Verdict, WaitState, expect};
use crate::cluster::{self, Cluster, Query, api, objects};
use crate::execute::ccm_pods::{is_ccm, pods_of_workload};
use crate::flags::Flags;
use crate::host::Hosts;
use crate::model::{Ccm, Controller, HostRef, Kind, ObjectRef, Permission, Process};

/// Three renewal times show two renewals: a CCM that wins its Lease and then exits shows fewer.
const RENEWAL_TIMES: usize = 3;

pub async fn access_allowed(cluster: &dyn Cluster, user: &str, permissions: &[Permission]) -> Verdict {
    for permission in permissions {
        expect(cluster.is_allowed(Some(user), permission).await?, || format!("it may not {permission}"))?;
    }
    Ok(())
}

async fn ccm_pods(cluster: &dyn Cluster, workload: &Value) -> cluster::Result<Vec<(Ccm, Value)>> {
    let pods = pods_of_workload(cluster, workload).await?.into_iter();
    pods.filter_map(|pod| objects::ccm(Kind::Pod, &pod).map(|ccm| Some((ccm?, pod))).transpose()).collect()
}

pub async fn ccm_running(cluster: &dyn Cluster, workload: &ObjectRef, controllers: &[Controller]) -> Verdict {
    let live = cluster.require(workload).await?;
    let state: api::Workload = api::read(&live);
    expect(state.is_observed(), || "its rollout has not begun".into())?;
    let wanted = state.status.desired_number_scheduled.or(state.spec.replicas).unwrap_or_default();
    expect(wanted > 0, || "no Node fits its pods".into())?;

    let pods = ccm_pods(cluster, &live).await?;
    let (new, old): (Vec<_>, Vec<_>) = pods.iter().partition(|(ccm, pod)| {
        !api::read::<api::Object>(pod).metadata.is_deleted()
            && Flags::of(&ccm.args).ccm_controllers().iter().eq(controllers)
    });
    for (ccm, pod) in &new {
        let node = api::read::<api::Pod>(pod).spec.node_name.unwrap_or("no Node yet".into());
        objects::container_state(pod, &ccm.container)
            .map_err(|state| Unmet::NotYet(format!("its pod on {node} {state}")))?;
    }
    expect(old.is_empty() && new.len() as u64 == wanted, || {
        format!("{} of {wanted} pods run, and {} old pods are left", new.len(), old.len())
    })
}

pub async fn ccm_declared(cluster: &dyn Cluster, workload: &ObjectRef, controllers: &[Controller]) -> Verdict {
    let ccm = cluster.get(workload).await?.map(|live| objects::ccm(workload.kind, &live)).transpose()?.flatten();
    let has = ccm.map(|ccm| Flags::of(&ccm.args).ccm_controllers()).unwrap_or_default();
    expect(has.iter().eq(controllers), || format!("it has [{}]", Controller::list(has.clone())))
}

pub async fn ccm_released(
    cluster: &dyn Cluster,
    hosts: &dyn Hosts,
    workload: &ObjectRef,
    cloud: &str,
    targets: &[HostRef],
    controllers: &[Controller],
) -> Verdict {
    let has_one = |args: &[String]| controllers.iter().any(|one| Flags::of(args).ccm_controllers().contains(one));
    // First whatever could still start such a process.
    if let Some(live) = cluster.get(workload).await? {
        let template = objects::ccm(workload.kind, &live)?;
        expect(!template.is_some_and(|ccm| has_one(&ccm.args)), || format!("{workload} still has that controller"))?;
        expect(api::read::<api::Workload>(&live).is_observed(), || "its rollout has not begun".into())?;
    }
    // A pod that is ending counts too, unless its host can say more.

    let may_run_one = |pod: &Value| {
        let api::Pod { metadata, spec, .. } = api::read(pod);
        let is_seen = targets.iter().any(|host| spec.node_name.as_ref() == Some(&host.name));
        Ok(objects::ccm(Kind::Pod, pod)?.filter(|ccm| has_one(&ccm.args) && !(metadata.is_deleted() && is_seen)))
    };
    let pods = cluster.collect(&Query::all(Kind::Pod).within(workload.namespace.as_deref()), may_run_one).await?;
    expect(pods.is_empty(), || "an old pod is still there".into())?;
    let holds_one = |process: &Process| is_ccm(process, cloud) && has_one(&process.args);
    for host in targets {
        expect(!hosts.processes(host).await?.iter().any(holds_one), || {
            format!("a CCM process still runs on {}", host.name)
        })?;
    }
    Ok(())
}

/// Judged by change, not by the time in it, so that no two clocks are compared.
pub async fn lease_renewing(cluster: &dyn Cluster, lease: &ObjectRef, wait: &mut WaitState) -> Verdict {
    let lease = cluster.leader_lock(lease).await?;
    if lease.holder_identity != wait.lease_holder {
        wait.lease_renewals.clear();
        wait.lease_holder.clone_from(&lease.holder_identity);
    }
    wait.lease_renewals.insert(lease.renew_time.clone());
    let host = lease.holder_host().unwrap_or("no one");
    expect(wait.lease_renewals.len() >= RENEWAL_TIMES, || {
        format!("the Lease is held by {host}, and has not been renewed twice")
    })
}
