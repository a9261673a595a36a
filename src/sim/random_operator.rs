//! An operator who runs any command at any stop, on a cluster where anything may go wrong meanwhile.

use std::rc::Rc;

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::fault_injection_tests::{MISHAPS, pick};
use super::fixture::{CONTROL_PLANE, WORKERS};
use super::{Command, Extras, Faults, MIGRATE, Mishap, Outcome, ROLLBACK, World};
use crate::flags::Flags;
use crate::model::{Handover, Kind, StepName};

const STOPS: [StepName; 5] =
    [StepName::StartCcm, StepName::ProveNodes, StepName::Handover, StepName::Kubelets, StepName::Apiserver];

#[derive(Debug)]
pub struct Story {
    handover: Handover,
    faults: Faults,
    actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Run(Command),
    /// With a mishap at this write.
    RunInto(Command, usize, Mishap),
    /// A worker's machine dies so many seconds from now.
    Terminate(u64),
    Idle(u64),
    ExpireEvents,
    LoseLabel,
    ReplaceControlPlaneNode,
    DeleteCcm,
    LoseJournal,
    Repair,
}

fn command(random: &mut TestRng) -> Command {
    match random.random_range(0..12) {
        0..4 => MIGRATE,
        4..7 => Command::Migrate { until: Some(pick(random, &STOPS)) },
        7 | 8 => ROLLBACK,
        9 => Command::Rollback { to: Some(pick(random, &STOPS)) },
        10 => Command::Cleanup,
        _ => Command::Taint,
    }
}

impl Story {
    pub fn random(random: &mut TestRng) -> Self {
        let mut faults = Faults {
            service_warnings_are_dropped: random.random_bool(0.2),
            pod_events_are_dropped: random.random_bool(0.3),
            ..Faults::default()
        };
        match random.random_range(0..10) {
            0 | 1 => faults.ccm_cannot_sync = Some("web"),
            2 => faults.ccm_replaces_balancers = true,
            3 => faults.image_is_lost_at_the_handover = true,
            4 => faults.kubelet_kills_pods = true,
            5 => faults.kubelet_rejects_pod = Some(pick(random, &[WORKERS[1], CONTROL_PLANE[1]])),
            _ => {}
        }
        let handover = if random.random_bool(0.2) { Handover::LeaderMigration } else { Handover::Direct };
        let count = random.random_range(3..8);
        let action = |_| match random.random_range(0..21) {
            0..8 => Action::Run(command(random)),
            8..14 => Action::RunInto(command(random), random.random_range(0..50), pick(random, &MISHAPS)),
            14 => Action::Terminate(random.random_range(0..200)),
            15 => pick(random, &[Action::Idle(10), Action::Idle(400), Action::ExpireEvents]),
            16 => Action::LoseLabel,
            17 => Action::ReplaceControlPlaneNode,
            18 => Action::DeleteCcm,
            19 => Action::LoseJournal,
            _ => Action::Repair,
        };
        Self { handover, faults, actions: (0..count).map(action).collect() }
    }

    pub async fn play(&self) {
        let world = World::new().await;
        world.faults.replace(self.faults.clone());
        world.choices.borrow_mut().lasting.handover = Some(self.handover);
        for action in &self.actions {
            world.act(*action).await;
        }
        // Whatever has happened, a cluster that is put right can be migrated.
        world.act(Action::Repair).await;
        let mut outcomes = Vec::new();
        while !matches!(outcomes.last(), Some(Outcome::Done(_))) {
            assert!(outcomes.len() < 3, "it is stuck: {outcomes:#?}");
            world.idle(if outcomes.is_empty() { 0 } else { 60 }).await;
            // With nothing to delete it, a dead machine's Node is the operator's to let go.
            let is_stranded = world.is_dead(WORKERS[0]) && world.cluster.peek(&Kind::Node.named(WORKERS[0])).is_some();
            let allow = is_stranded.then_some("node-not-ready").into_iter().collect();
            outcomes.push(world.run_judged(MIGRATE, Extras { allow, ..Extras::default() }).await);
        }
    }
}

impl World {
    fn is_external(&self, node: &str, program: &str) -> bool {
        self.process(node, program).is_some_and(|process| !Flags::of(&process.args).is_in_tree())
    }

    async fn act(self: &Rc<Self>, action: Action) {
        let is_switched = CONTROL_PLANE.iter().all(|node| self.is_external(node, "kubelet"))
            && self.hosts.0.borrow().values().all(|host| host.revert_at.is_none());
        match action {
            Action::Run(command) => drop(self.run_judged(command, Extras::default()).await),
            Action::RunInto(command, at, mishap) => {
                self.writes.take();
                self.interfere(move |world, _| (world.writes.borrow().len() == at).then_some(mishap));
                self.run_judged(command, Extras::default()).await;
                self.await_connections().await;
            }
            Action::Terminate(seconds) => self.later(seconds, |world| world.terminate(WORKERS[0])),
            Action::Idle(seconds) => self.idle(seconds).await,
            Action::ExpireEvents => self.idle_for_hours().await,
            Action::LoseLabel => self.set_selected_label(WORKERS[1], false),
            Action::ReplaceControlPlaneNode if is_switched => self.replace_control_plane_node().await,
            Action::DeleteCcm if is_switched => {
                self.cluster.remove(&self.workload());
                self.idle(10).await;
            }
            Action::ReplaceControlPlaneNode | Action::DeleteCcm => {}
            Action::LoseJournal => drop(self.journals.take()),
            Action::Repair => {
                if self.faults.take().image_cannot_be_pulled {
                    // The kubelet tries the pull again.
                    CONTROL_PLANE.iter().for_each(|node| {
                        self.cluster.remove(&Kind::Pod.in_system(&format!("{}-{node}", super::behaviour::CCM)))
                    });
                }
                self.set_selected_label(WORKERS[1], true);
                self.idle(10).await;
            }
        }
    }
}
