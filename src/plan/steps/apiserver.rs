use crate::model::Component::ApiServer;
use crate::model::{EditPhase, Step, StepName};
use crate::plan::builders::component::{self, edit_kubeadm_config};
use crate::plan::builders::fast_path::FastPath;
use crate::plan::builders::restore;
use crate::plan::planner::{Planned, Planner, RollbackPlanner};

pub fn forward(planner: &mut Planner) -> Planned {
    let servers = planner.snapshot.control_plane(ApiServer).count();
    let pending = component::pending(planner, EditPhase::Provider, ApiServer);
    let mut operations = Vec::new();
    // The last static pod waits for its probe, by when the others have had theirs.
    let last = pending.iter().rposition(|pod| !pod.is_service);
    for (index, pod) in pending.iter().enumerate() {
        let asks_health = servers > 2 && Some(index) != last;
        let fast_path = FastPath { releases_leases: false, prompts_kubelet: servers > 2, asks_health };
        operations.push(component::switch(planner, EditPhase::Provider, pod, fast_path)?);
    }
    let outage = match servers {
        1 if !operations.is_empty() => ". It is the only one, so the API is down while it restarts",
        _ => ", one at a time",
    };
    operations.extend(edit_kubeadm_config(planner, EditPhase::Provider, ApiServer)?);
    Ok(Step::of(StepName::Apiserver, format!("Delete the API server's cloud flags{outage}"), operations))
}

pub fn reverse(planner: &mut RollbackPlanner) -> Planned {
    let config = restore::kubeadm_config(planner, EditPhase::Provider, ApiServer);
    let restored = restore::components(planner, EditPhase::Provider, ApiServer)?;
    let operations = restored.into_iter().map(|(_, operation)| operation).chain(config).collect();
    let summary = "Restore the API server's manifest, one at a time. The API is down while a sole one restarts";
    Ok(Step::of(StepName::Apiserver, summary, operations))
}
