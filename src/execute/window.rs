//! How long things take, and so what still fits into a maintenance window.

use std::time::Duration;

use tokio::time::Instant;

use super::changes::fast_path::longest_delay;
use super::pace::Queue;
use super::{Limits, restarts};
use crate::model::{Change, Gate, Operation, OperationId, Pause, Stage, Step};

fn change(change: &Change) -> Duration {
    Duration::from_secs(match change {
        // Pods have 30 s to end, by default.
        Change::Drain { .. } => 45,
        Change::InstallPlugin { .. } => 20,
        _ => 1,
    })
}

fn typical(stages: &[Stage]) -> Duration {
    let of = |stage: &Stage| {
        let gates = stage.gates.iter().map(Gate::typical);
        match stage.changes.is_empty() {
            // All that they wait for is under way already.
            true => gates.max().unwrap_or_default(),
            false => stage.changes.iter().map(change).chain(gates).sum(),
        }
    };
    stages.iter().map(of).sum()
}

/// How long an operation takes when all goes well.
pub fn estimate_operation(operation: &Operation) -> Duration {
    operation.preconditions.iter().map(Gate::typical).sum::<Duration>()
        + typical(&operation.stages)
        + typical(&operation.afterwards)
}

/// How long a step takes when all goes well.
pub fn estimate(step: &Step, limits: &Limits) -> Duration {
    waves(step, limits).filter_map(|wave| wave.into_iter().map(estimate_operation).max()).sum::<Duration>()
        + pod_watch(step)
}

/// Once for the canary, and once at the end.
fn pod_watch(step: &Step) -> Duration {
    restarts::TYPICAL * step.operations.iter().filter_map(restarts::gate).take(2).count() as u32
}

/// The operations that run together, in turn.
pub fn waves<'a>(step: &'a Step, limits: &Limits) -> impl Iterator<Item = Vec<&'a Operation>> {
    let mut queue = Queue::new(&step.operations, limits.max_unavailable);
    std::iter::from_fn(move || queue.next_with(None))
}

/// An operation fails by waiting a gate's deadline out.
fn failure(operation: &Operation, wave: usize, limits: &Limits) -> Duration {
    let gates = operation.stages.iter().flat_map(|stage| &stage.gates);
    let drain =
        operation.changes().any(|change| matches!(change, Change::Drain { .. })).then(|| limits.drain_timeout());
    let deadline = gates.map(|gate| limits.deadline(gate, wave)).chain(drain).max().unwrap_or_default();
    deadline.saturating_add(operation.changes().map(longest_delay).sum())
}

fn admits(before: OperationId, needed: Duration, limits: &Limits) -> Result<(), Pause> {
    let left = limits.window_closes.map(|closes| closes.saturating_duration_since(Instant::now()));
    left.filter(|left| *left < needed).map_or(Ok(()), |left| {
        Err(Pause::WindowClosing { before, seconds_needed: needed.as_secs(), seconds_left: left.as_secs() })
    })
}

/// What the first of these steps needs: time to reach the next safe stop, or to fail just short of it and undo.
fn needed_by_step(steps: &[Step], limits: &Limits) -> Duration {
    let Some(first) = steps.first() else { return Duration::ZERO };
    if first.name.may_be_left_half_done() {
        return needed_by_wave(first, &first.operations.iter().take(1).collect::<Vec<_>>(), limits);
    }
    let together =
        steps.iter().take_while(|step| step.name.is_all_or_nothing() || step.name.is_uninterruptible()).count();
    let steps = &steps[..together.max(1)];
    let operations = || steps.iter().flat_map(|step| &step.operations);
    let undo = operations().map(|operation| typical(&operation.undo));
    let undo = if together > 0 { undo.sum() } else { undo.max().unwrap_or_default() };
    let failure = operations().map(|operation| failure(operation, 1, limits)).max().unwrap_or_default();
    failure.saturating_add(steps.iter().map(|step| estimate(step, limits)).sum::<Duration>() + undo)
}

/// The same for a wave of a step that may be left half done. Any other step was admitted as a whole.
fn needed_by_wave(step: &Step, wave: &[&Operation], limits: &Limits) -> Duration {
    let of = |operation: &&Operation| {
        failure(operation, wave.len(), limits).saturating_add(estimate_operation(operation) + typical(&operation.undo))
    };
    wave.iter().filter(|_| step.name.may_be_left_half_done()).map(of).max().unwrap_or_default()
}

pub fn admits_step(steps: &[Step], limits: &Limits) -> Result<(), Pause> {
    let Some(first) = steps.first() else { return Ok(()) };
    admits(first.id_of(first.operations.first()), needed_by_step(steps, limits), limits)
}

pub fn admits_wave(step: &Step, wave: &[&Operation], limits: &Limits) -> Result<(), Pause> {
    admits(step.id_of(wave.first().copied()), needed_by_wave(step, wave, limits), limits)
}

/// The shortest window that admits every step and wave, if each takes its estimate.
pub fn least_window(steps: &[Step], limits: &Limits) -> Duration {
    let (mut elapsed, mut least) = (Duration::ZERO, Duration::ZERO);
    for (index, step) in steps.iter().enumerate() {
        least = least.max(elapsed.saturating_add(needed_by_step(&steps[index..], limits)));
        elapsed += pod_watch(step);
        for wave in waves(step, limits) {
            least = least.max(elapsed.saturating_add(needed_by_wave(step, &wave, limits)));
            elapsed += wave.into_iter().map(estimate_operation).max().unwrap_or_default();
        }
    }
    least
}
