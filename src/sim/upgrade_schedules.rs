//! Fault schedules of `upgrade` and `eject`: a mishap at any write, and then the same command or a bare `upgrade`.

use std::rc::Rc;
use std::sync::OnceLock;

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::fault_injection_tests::{MISHAPS, PAUSES, State, assert_same, in_simulated_time, pick};
use super::upgrade::{ROTATED, UNPULLABLE, Upgrade, WRONG, to};
use super::{Command, Mishap, Outcome, World};
use crate::model::{Component, Controller, Pause};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scenario {
    BeforeKubernetes,
    AfterKubernetes,
    Rotation,
    WrongCredential,
    UnpullableImage,
    Eject,
}

use Scenario::*;

const SCENARIOS: [Scenario; 6] = [BeforeKubernetes, AfterKubernetes, Rotation, WrongCredential, UnpullableImage, Eject];

/// What an undisturbed run does.
struct Reference {
    writes: usize,
    start: State,
    end: State,
}

impl Scenario {
    fn command(self) -> Command {
        match self {
            BeforeKubernetes => to(26),
            AfterKubernetes => to(23),
            Rotation => Command::Upgrade(Upgrade::Credential(ROTATED)),
            WrongCredential => Command::Upgrade(Upgrade::Credential(WRONG)),
            UnpullableImage => Command::Upgrade(Upgrade::Image(UNPULLABLE)),
            Eject => Command::Eject,
        }
    }

    async fn world(self) -> Rc<World> {
        let world = match self {
            AfterKubernetes | Rotation => World::migrated_with_driver("aws").await,
            _ => World::migrated("aws").await,
        };
        match self {
            BeforeKubernetes => {
                let all = [Component::ApiServer, Component::ControllerManager, Component::Kubelet];
                world.add_flag(&all, "feature-gates", "CSIMigrationOpenStack=true").await;
            }
            AfterKubernetes => world.run_release(23).await,
            Eject => world.helm_install(&world.helm_values().await).await,
            _ => {}
        }
        world.writes.take();
        world
    }

    /// Whether a run has ended as an undisturbed one does.
    fn has_ended(self, outcome: &Outcome) -> bool {
        match (self, outcome) {
            (BeforeKubernetes, Outcome::Stopped(stop)) => matches!(stop.pause, Some(Pause::Waiting { .. })),
            (WrongCredential | UnpullableImage, Outcome::Stopped(stop)) => {
                !stop.failed.is_empty() && stop.undo_failed.is_empty()
            }
            (AfterKubernetes | Rotation | Eject, Outcome::Done(_)) => true,
            _ => false,
        }
    }

    fn reference(self) -> &'static Reference {
        static ALL: [OnceLock<Reference>; SCENARIOS.len()] = [const { OnceLock::new() }; SCENARIOS.len()];
        ALL[self as usize].get_or_init(|| {
            in_simulated_time(async {
                let world = self.world().await;
                let (start, outcome) = (world.state(), world.run(self.command()).await);
                assert!(self.has_ended(&outcome), "{self:?}: {outcome:#?}");
                let writes = world.writes.take().len();
                world.idle(10).await;
                assert_eq!(world.state() == start, matches!(self, WrongCredential | UnpullableImage), "{self:?}");
                Reference { writes, start, end: world.state() }
            })
        })
    }
}

#[derive(Debug)]
pub struct UpgradeSchedule {
    scenario: Scenario,
    at: usize,
    mishap: Mishap,
    pause: u64,
    /// The operator goes on from another machine.
    has_no_journal: bool,
    /// They first try `upgrade` with no flag.
    resumes: bool,
}

impl UpgradeSchedule {
    pub fn random(random: &mut TestRng) -> Self {
        let scenario = pick(random, &SCENARIOS);
        Self {
            scenario,
            at: random.random_range(0..scenario.reference().writes),
            mishap: pick(random, &MISHAPS),
            pause: pick(random, &PAUSES),
            has_no_journal: random.random_bool(0.3),
            resumes: random.random_bool(0.5),
        }
    }

    pub fn play(&self) {
        let reference = self.scenario.reference();
        in_simulated_time(self.play_against(reference));
    }

    async fn play_against(&self, reference: &Reference) {
        let Self { scenario, at, mishap, .. } = *self;
        let world = scenario.world().await;
        world.interfere(move |world, _| (world.writes.borrow().len() == at).then_some(mishap));
        let first = world.run(scenario.command()).await;
        assert!(scenario.has_ended(&first) || !matches!(first, Outcome::Done(_)), "it passed");
        world.await_connections().await;
        world.idle(self.pause).await;
        if self.has_no_journal {
            world.journals.take();
        }
        if self.resumes && !matches!(scenario, BeforeKubernetes | Eject) {
            // With nothing to finish it is a usage error.
            let outcome = world.run(Command::Upgrade(Upgrade::Resume)).await;
            assert!(
                matches!(&outcome, Outcome::Done(_)) || format!("{outcome:?}").contains("nothing to change"),
                "{outcome:#?}"
            );
            world.idle(10).await;
            assert!(world.owner(Controller::CloudNodeLifecycle).is_some(), "a bare upgrade has left a controller off");
            if reference.start == reference.end {
                assert_same(&world.state(), &reference.start, "after a bare upgrade");
            }
        }
        let fired = world.timers_fired.get();
        let mut outcome = world.run(scenario.command()).await;
        // A timer that was left running may fire in the middle of this run. That alone excuses it.
        if world.timers_fired.get() > fired {
            outcome = world.run(scenario.command()).await;
        }
        assert!(scenario.has_ended(&outcome), "{outcome:#?}");
        world.idle(10).await;
        assert_same(&world.state(), &reference.end, "after the recovery");
    }
}

#[test]
fn every_write_of_every_scenario_is_survived() {
    const STRIDE: usize = 7;
    for scenario in SCENARIOS {
        for at in 0..scenario.reference().writes {
            for (number, mishap) in MISHAPS.into_iter().enumerate().skip(at % STRIDE).step_by(STRIDE) {
                let pause = PAUSES[(at + number) % PAUSES.len()];
                let schedule = UpgradeSchedule {
                    scenario,
                    at,
                    mishap,
                    pause,
                    has_no_journal: at % 2 == 0,
                    resumes: number % 2 == 0,
                };
                println!("{schedule:?}");
                schedule.play();
            }
        }
    }
}
