//! What exit 0 must mean. It looks at the simulated world, and never at what ccmctl said.

use std::rc::Rc;

use super::{Command, Extras, Outcome, World};
use crate::flags::Flags;
use crate::model::{Controller, Kind};

/// Long enough for a Lease to pass on, and for a slow container to stop.
const SETTLING: u64 = 25;

impl World {
    /// Runs a command, and holds its success to the invariants.
    pub async fn run_judged(self: &Rc<Self>, command: Command, extras: Extras) -> Outcome {
        let (lost, had_backups) = (self.pods_lost.get(), self.has_backups());
        let outcome = self.run_with(command, extras).await;
        if matches!(outcome, Outcome::Done(_)) {
            self.interference.take();
            self.idle(SETTLING).await;
            assert_eq!(self.pods_lost.get(), lost, "{command:?} succeeded, and a kubelet that it restarted lost a pod");
            // With no backup and no record, these two have nothing to say of the cluster.
            let is_idle = !had_backups && matches!(command, Command::Cleanup | Command::Rollback { .. });
            if !is_idle {
                self.assert_is_safe(command);
            }
        }
        outcome
    }

    fn has_backups(&self) -> bool {
        self.hosts.0.borrow().iter().any(|(name, host)| !host.backups.is_empty() && !self.is_dead(name))
    }

    fn assert_is_safe(&self, command: Command) {
        for controller in [Controller::Service, Controller::CloudNodeLifecycle] {
            assert!(self.owner(controller).is_some(), "{command:?} succeeded, and nothing runs {}", controller.name());
        }
        assert!(self.balancers_sync(), "{command:?} succeeded, and a load balancer fails to sync");
        assert_eq!(self.address_of_web(), "old.elb", "{command:?} succeeded, and a load balancer has moved");
        let hosts = self.hosts.0.borrow();
        let live: Vec<_> = hosts.iter().filter(|(name, _)| !self.is_dead(name)).collect();
        for (name, _) in &live {
            assert!(
                self.cluster.peek(&Kind::Node.named(name)).is_some(),
                "{command:?} succeeded, and {name} lost its Node"
            );
        }
        let components =
            live.iter().flat_map(|(_, host)| &host.processes).filter(|process| process.program.starts_with("kube"));
        let in_tree: Vec<_> = components.map(|process| Flags::of(&process.args).is_in_tree()).collect();
        match command {
            Command::Migrate { until: None } => assert!(!in_tree.contains(&true), "migrated, with a component in-tree"),
            Command::Cleanup => assert!(in_tree.iter().all(|one| *one == in_tree[0]), "cleaned up half-way"),
            _ => {}
        }
    }
}
