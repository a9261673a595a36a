//! Cordons and evictions, as kubectl makes them.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::unit::{ChangeError, UnitRun};
use crate::cluster::Query;
use crate::cluster::objects::{self, BudgetReach, text};
use crate::model::{CORDONED, Drains, Kind, Losses, Purpose};

/// Between two rounds of evictions that a budget has refused.
const BACK_OFF: Duration = Duration::from_secs(3);
const OBSTACLES_SHOWN: usize = 3;

impl UnitRun<'_> {
    /// The mark and the cordon are one write, so neither is ever left without the other.
    pub(super) async fn set_cordon(&self, node: &str, wanted: bool) -> Result<(), ChangeError> {
        let object = Kind::Node.named(node);
        let live = self.executor.cluster.require(&object).await?;
        let is_ours = !live["metadata"]["annotations"][CORDONED].is_null();
        if if wanted { live["spec"]["unschedulable"] == true } else { !is_ours } {
            return Ok(());
        }
        let patch = json!({"metadata": {"annotations": {CORDONED: wanted.then_some("true")}}, "spec": {"unschedulable": wanted.then_some(true)}});
        self.patch_as_of(&object, &live, patch).await
    }

    /// One round. It evicts nothing while any pod is beyond hope, and is tried again until none is left.
    pub(super) async fn drain(&self, node: &str, losses: Losses) -> Result<(), ChangeError> {
        let cluster = self.executor.cluster;
        // Pods that cannot run may be the reason for a rollback, so that does not wait for them.
        if self.scope.purpose == Purpose::Migrate && self.marks.borrow().draining.is_none() {
            self.record_evictions(node).await?;
        }
        let budgets =
            cluster.collect(&Query::all(Kind::PodDisruptionBudget), |budget| Ok(Some(BudgetReach::of(budget)))).await?;
        let leaving = |pod: &Value| {
            let (metadata, resident) =
                (&pod["metadata"], objects::resident(pod, &budgets).filter(|resident| !resident.stays));
            Ok(resident.map(|resident| (resident, text(&metadata["uid"]), metadata["deletionTimestamp"].is_null())))
        };
        let mut pods = cluster.collect(&Query::pods_on(node), leaving).await?;
        // A pod that tolerates the cordon comes straight back, and kubectl does not wait for that one either.
        let first = self
            .marks
            .borrow_mut()
            .draining
            .get_or_insert_with(|| pods.iter().map(|(_, uid, _)| uid.clone()).collect())
            .clone();
        pods.retain(|(_, uid, _)| first.contains(uid));
        let drains = Drains { residents: Vec::new(), budgets: budgets.into_iter().map(|reach| reach.budget).collect() };
        for (resident, ..) in pods.iter().filter(|(.., is_untouched)| *is_untouched) {
            if let Some((loss, flag)) = resident.loss(losses) {
                return Err(ChangeError::Refused(format!("{} {loss}; {flag} allows that", resident.pod)));
            } else if let Some(impasse) = drains.impasse(resident) {
                return Err(ChangeError::Refused(format!("{} cannot be evicted: {impasse}", resident.pod)));
            }
        }
        let (mut held, mut ending) = (Vec::new(), Vec::new());
        for (resident, uid, is_untouched) in &pods {
            let evicted = if *is_untouched { cluster.evict(&resident.pod, uid).await } else { Ok(()) };
            match (evicted, resident.budgets.first()) {
                (Err(error), Some(budget)) if error.is(429) => {
                    held.push(format!("{budget} does not let {} go", resident.pod))
                }
                (Err(error), _) if !error.is(404) && !error.is(409) => return Err(error.into()),
                _ => ending.push(format!("{} has not ended", resident.pod)),
            }
        }
        if !held.is_empty() {
            sleep(BACK_OFF).await;
        }
        let obstacles: Vec<_> = held.into_iter().chain(ending).take(OBSTACLES_SHOWN).collect();
        if !obstacles.is_empty() {
            return Err(ChangeError::Transient(obstacles.join("; ")));
        }
        self.marks.borrow_mut().draining = None;
        Ok(())
    }
}
