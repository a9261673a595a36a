//! Fault schedules, drawn from a seed: a mishap at any write of any plan, and the stories of a random operator.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::Mishap::{self, *};
use super::random_operator::Story;
use super::upgrade_schedules::UpgradeSchedule;
use super::{Command, Extras, MIGRATE, Outcome, ROLLBACK, World};
use crate::model::{Plan, StepName};

pub(super) const MISHAPS: [Mishap; 13] = [
    Lost,
    Refused,
    Unanswered,
    FailedDuring,
    KilledBefore,
    KilledDuring,
    KilledAfter,
    KilledInGate,
    TimerBefore,
    TimerAfter,
    Outage,
    CutOff,
    Interrupted,
];
const PART_OF_THE_WAY: Command = Command::Rollback { to: Some(StepName::Kubelets) };
/// The first runs on a new world, and the others on a migrated one.
const COMMANDS: [Command; 4] = [MIGRATE, ROLLBACK, PART_OF_THE_WAY, Command::Cleanup];
/// From at once to well after the hosts' timers have fired, with one just before that.
pub(super) const PAUSES: [u64; 5] = [0, 0, 10, 340, 400];

pub(super) type State = BTreeMap<String, String>;

#[derive(Debug)]
struct Schedule {
    command: Command,
    at: usize,
    mishap: Mishap,
    pause: u64,
    /// What the operator does then.
    recovery: Command,
    /// They do it from another machine.
    has_no_journal: bool,
    follows_saved_plan: bool,
    /// Their first attempt meets with a mishap too.
    second: Option<(usize, Mishap)>,
}

/// What undisturbed runs do.
struct Reference {
    saved: Plan,
    writes: Vec<usize>,
    start: State,
    /// The end of each of `COMMANDS`.
    ends: Vec<State>,
}

async fn world_before(command: Command) -> Rc<World> {
    let world = World::new().await;
    if command != MIGRATE {
        world.finishes(MIGRATE).await;
    }
    world.writes.take();
    world
}

async fn reference() -> Reference {
    let new = World::new().await;
    let mut reference =
        Reference { saved: new.dry_run(MIGRATE).await, writes: Vec::new(), start: new.state(), ends: Vec::new() };
    for command in COMMANDS {
        let world = world_before(command).await;
        world.finishes(command).await;
        world.idle(5).await;
        reference.writes.push(world.writes.borrow().len());
        reference.ends.push(world.state());
    }
    assert_same(&reference.ends[1], &reference.start, "an undisturbed rollback");
    reference
}

#[track_caller]
pub(super) fn assert_same(seen: &State, expected: &State, context: &str) {
    let keys = seen.keys().chain(expected.keys()).filter(|key| seen.get(*key) != expected.get(*key));
    let differences: BTreeMap<_, _> = keys.map(|key| (key, (seen.get(key), expected.get(key)))).collect();
    assert!(differences.is_empty(), "{context}: (seen, expected) {differences:#?}");
}

pub(super) fn pick<T: Copy>(random: &mut TestRng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

/// A stride that is prime takes the numbers through every mishap at every write before any comes again.
fn schedule(reference: &Reference, number: u64, random: &mut TestRng) -> Schedule {
    let points = COMMANDS
        .into_iter()
        .zip(&reference.writes)
        .flat_map(|(command, writes)| (0..*writes).map(move |at| (command, at)));
    let points: Vec<_> = points.flat_map(|(command, at)| MISHAPS.map(|mishap| (command, at, mishap))).collect();
    let (command, at, mishap) = points[number as usize * 7919 % points.len()];
    let recovery = match command {
        Command::Cleanup => command,
        _ if random.random_bool(0.5) => command,
        MIGRATE => ROLLBACK,
        _ => MIGRATE,
    };
    Schedule {
        command,
        at,
        mishap,
        pause: pick(random, &PAUSES),
        recovery,
        has_no_journal: random.random_bool(0.3),
        follows_saved_plan: command == MIGRATE && random.random_bool(0.5),
        second: random.random_bool(0.3).then(|| (random.random_range(0..20), pick(random, &MISHAPS))),
    }
}

impl World {
    /// Runs a command with a mishap at one of its writes, and waits until cluster and hosts can be reached again.
    pub(super) async fn run_into(self: &Rc<Self>, command: Command, extras: Extras, (at, mishap): (usize, Mishap)) {
        self.writes.take();
        self.interfere(move |world, _| (world.writes.borrow().len() == at).then_some(mishap));
        let outcome = self.run_with(command, extras).await;
        if [Lost, Unanswered].contains(&mishap) && self.timers_fired.get() == 0 {
            outcome.plan();
        }
        self.await_connections().await;
    }

    pub(super) async fn await_connections(&self) {
        self.interference.take();
        self.idle(
            self.api_is_down_until.get().max(self.hosts_are_cut_off_until.get()).saturating_sub(self.now()).max(1),
        )
        .await;
    }
}

async fn play(schedule: &Schedule, reference: &Reference) {
    let world = world_before(schedule.command).await;
    let extras = Extras { saved: schedule.follows_saved_plan.then(|| reference.saved.clone()), ..Extras::default() };
    world.run_into(schedule.command, extras.clone(), (schedule.at, schedule.mishap)).await;
    world.idle(schedule.pause).await;
    if schedule.has_no_journal {
        world.journals.take();
    }
    if let Some(second) = schedule.second {
        world.run_into(schedule.recovery, extras.clone(), second).await;
    }
    let fired = world.timers_fired.get();
    let mut outcome = world.run_with(schedule.recovery, extras.clone()).await;
    // A timer that was left running may fire in the middle of this run. That alone excuses it.
    if !matches!(outcome, Outcome::Done(_)) && world.timers_fired.get() > fired {
        outcome = world.run_with(schedule.recovery, extras).await;
    }
    outcome.plan();
    world.idle(5).await;
    let end = COMMANDS.iter().position(|command| *command == schedule.recovery).unwrap();
    assert_same(&world.state(), &reference.ends[end], "after the recovery");
    if schedule.recovery == Command::Cleanup {
        assert!(world.hosts.0.borrow().values().all(|host| host.backups.is_empty()));
        assert_eq!(world.finishes(ROLLBACK).await.steps, []);
    } else if schedule.recovery == MIGRATE && schedule.command == MIGRATE {
        world.finishes(ROLLBACK).await;
        assert_same(&world.state(), &reference.start, "after rolling the resumed migration back");
    }
}

pub(super) fn in_simulated_time<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(work)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Says which it was, if it fails.
fn passes(reference: &Reference, seed: u64, number: u64) -> bool {
    let mut random =
        TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(), number.to_le_bytes()].repeat(2).concat());
    let attempt = |what: &dyn std::fmt::Debug, play: &dyn Fn()| {
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(play));
        result.inspect_err(|_| println!("in SEED={seed} FIRST={number} SCHEDULES=1: {what:?}\n")).is_ok()
    };
    if number % 8 == 7 {
        let schedule = UpgradeSchedule::random(&mut random);
        attempt(&schedule, &|| schedule.play())
    } else if number.is_multiple_of(2) {
        let schedule = schedule(reference, number / 2, &mut random);
        attempt(&schedule, &|| in_simulated_time(play(&schedule, reference)))
    } else {
        let story = Story::random(&mut random);
        attempt(&story, &|| in_simulated_time(story.play()))
    }
}

/// docs/lab.md has its settings.
#[test]
fn seeded_schedules_keep_the_invariants() {
    const MOST_FAILURES: u64 = 20;
    let (seed, first, count) = (setting("SEED", 1), setting("FIRST", 0), setting("SCHEDULES", 120));
    let ends = Instant::now() + Duration::from_secs(60 * setting("MINUTES", 60 * 24 * 365));
    let reference = in_simulated_time(reference());
    let [next, played, failures] = [first, 0, 0].map(AtomicU64::new);
    let work = || {
        while Instant::now() < ends && failures.load(Relaxed) < MOST_FAILURES {
            let number = next.fetch_add(1, Relaxed);
            if number >= first + count {
                return;
            }
            failures.fetch_add(u64::from(!passes(&reference, seed, number)), Relaxed);
            played.fetch_add(1, Relaxed);
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let [played, failures] = [played, failures].map(AtomicU64::into_inner);
    println!("{played} schedules of seed {seed}, of which {failures} failed");
    assert!(played > 0 && failures == 0);
}

/// Each write of `command` meets every `stride`th mishap, starting from another each time. The recoveries take turns,
/// and `check` is told which it was.
pub(super) async fn play_sample(
    command: Command,
    stride: usize,
    prepared: impl AsyncFn() -> Rc<World>,
    recoveries: [Command; 2],
    check: impl Fn(&World, usize),
) {
    let undisturbed = prepared().await;
    undisturbed.finishes(command).await;
    let writes = undisturbed.writes.take();
    let mishaps_at = |at: usize| MISHAPS.into_iter().skip(at % stride).step_by(stride).map(move |mishap| (at, mishap));
    for (number, (at, mishap)) in (0..writes.len()).flat_map(mishaps_at).enumerate() {
        let (world, next) = (prepared().await, recoveries[number % 2]);
        println!("{command:?}: {mishap:?} at {} ({at}), then {next:?}", writes[at]);
        world.run_into(command, Extras::default(), (at, mishap)).await;
        world.idle(PAUSES[number % PAUSES.len()]).await;
        let fired = world.timers_fired.get();
        let outcome = world.run(next).await;
        if world.timers_fired.get() > fired { world.run(next).await } else { outcome }.plan();
        check(&world, number % 2);
    }
}
