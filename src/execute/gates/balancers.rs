use std::time::Duration;

use serde_json::Value;

use super::{Memory, Unmet, Verdict, expect, insist};
use crate::cluster::objects::{self, text};
use crate::cluster::{self, Query};
use crate::execute::unit::{ChangeError, UnitRun};
use crate::model::{Gate, Kind, LoadBalancer};

const ROUTE_FAILURE: &str = "FailedToCreateRoute";
/// Routes that are in order give no event, so they are watched through two of the controller's 10 s rounds.
const ROUTE_ROUNDS: Duration = Duration::from_secs(20);

/// A repeated event is the same object with a higher count.
fn occurrence(event: &Value) -> String {
    format!("{}/{}", event["metadata"]["uid"], event["count"])
}

impl UnitRun<'_> {
    /// kube-controller-manager and the CCM write the same events, so only time tells them apart.
    async fn fresh_events(&self, fields: &str) -> cluster::Result<Vec<Value>> {
        let is_fresh = |event: &Value| !self.scope.marks.events.borrow().contains(&occurrence(event));
        self.executor
            .cluster
            .collect(&Query::all(Kind::Event).fields(fields), |event| Ok(is_fresh(event).then(|| event.clone())))
            .await
    }

    /// Once a step: in a rollback, any of its units may be the one that sets the controller going.
    pub(super) async fn mark_events(&self) -> Result<(), ChangeError> {
        let needs_them = |gate: &Gate| matches!(gate, Gate::LoadBalancersEnsured { .. } | Gate::RoutesHealthy { .. });
        let marks = self.scope.marks;
        if !marks.are_taken.get() && self.scope.step.gates().any(needs_them) {
            for fields in ["involvedObject.kind=Service".to_string(), format!("reason={ROUTE_FAILURE}")] {
                let events = self.fresh_events(&fields).await?;
                marks.events.borrow_mut().extend(events.iter().map(occurrence));
            }
        }
        marks.are_taken.set(true);
        Ok(())
    }

    /// Returns those that still exist: a Service that was deleted meanwhile has no address to keep.
    pub(super) async fn balancers_kept<'b>(&self, planned: &'b [LoadBalancer]) -> Result<Vec<&'b LoadBalancer>, Unmet> {
        let live = self.executor.cluster.collect(&Query::all(Kind::Service), objects::load_balancer).await?;
        let kept = |old: &'b LoadBalancer| {
            let new = live.iter().find(|new| new.uid == old.uid)?;
            let moved =
                || format!("{} moved from {} to {}", old.service, old.ingress.join(", "), new.ingress.join(", "));
            Some(insist(new.ingress == old.ingress, moved).map(|()| old))
        };
        planned.iter().filter_map(kept).collect()
    }

    pub(super) async fn balancers_ensured(&self, planned: &[LoadBalancer]) -> Verdict {
        // Events first: an address that is read after its "ensured" event is the CCM's.
        let events: Vec<_> =
            self.fresh_events("involvedObject.kind=Service").await?.iter().filter_map(objects::service_event).collect();
        for balancer in self.balancers_kept(planned).await? {
            let attempts: Vec<_> = events.iter().filter(|event| event.service_uid == balancer.uid).collect();
            expect(attempts.iter().any(|attempt| attempt.error.is_none()), || {
                match attempts.iter().max_by_key(|attempt| &attempt.time) {
                    Some(failed) => {
                        format!("{} failed: {}", balancer.service, failed.error.as_deref().unwrap_or_default())
                    }
                    None => format!("{} has not been ensured", balancer.service),
                }
            })?;
        }
        Ok(())
    }

    pub(super) async fn routes_healthy(&self, nodes: &[String], memory: &Memory) -> Verdict {
        let failures = self.fresh_events(&format!("reason={ROUTE_FAILURE}")).await?;
        if let Some(event) = failures.iter().find(|event| nodes.contains(&text(&event["involvedObject"]["name"]))) {
            return Err(Unmet::Broken(text(&event["message"])));
        }
        for node in self.nodes().await?.iter().filter(|node| nodes.contains(&node.name)) {
            insist(!node.network_unavailable, || format!("the network of {} is unavailable", node.name))?;
        }
        expect(memory.started.elapsed() >= ROUTE_ROUNDS, || "none has failed so far".into())
    }
}
