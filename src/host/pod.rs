//! A host, reached from inside a privileged pod on it.

use std::cell::Cell;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::shell::Transport;
use super::{HostError, MOST_LOGINS, Result};
use crate::model::HostRef;
use crate::syntax::redact::scrub;

/// Longer than the 90 s for which systemd waits for a service to stop.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);
const JOBS: &str = "/run/ccmctl";
/// These frame the exit status. The stream's own status is 0 even when it dies half-way.
const STATUS: &str = "\nccmctl-status ";
const OVER: &str = "\nccmctl-over";
/// What `job.sh` exits with for a job that has left no trace.
const JOB_IS_LOST: &str = "the host has no record of the command";

/// Runs a command in a pod that is privileged and shares the Node's process IDs.
#[async_trait(?Send)]
pub trait PodExec {
    async fn exec(&self, node: &str, command: &[String], input: &str) -> Result<Vec<u8>>;
}

pub struct ThroughPods<E> {
    pods: E,
    /// Tells this run's jobs from those of another.
    run: String,
    jobs: Cell<u64>,
    streams: Semaphore,
}

impl<E> ThroughPods<E> {
    pub fn new(pods: E, run: &str) -> Self {
        Self { pods, run: run.into(), jobs: Cell::new(0), streams: Semaphore::new(MOST_LOGINS) }
    }
}

/// Standard input cannot be closed, so the script's length is given.
fn command(script: &str) -> Vec<String> {
    let shell = format!(
        "export PATH=/usr/local/bin:/usr/bin:/bin; {{ errors=$(head -c {} | sh -s 2>&1 >&3); status=$?; }} 3>&1; \
         printf '{STATUS}%s %s{OVER}' $status \"$errors\"",
        script.len()
    );
    ["nsenter", "-t", "1", "-m", "-u", "-i", "-n", "-p", "--", "/bin/sh", "-c", &shell].map(String::from).into()
}

fn outcome(output: &[u8]) -> Result<Vec<u8>> {
    let output = String::from_utf8_lossy(output);
    let framed = output.strip_suffix(OVER).and_then(|output| output.rsplit_once(STATUS));
    let (output, ending) =
        framed.ok_or_else(|| HostError::Unreachable("the helper pod's answer was cut short".into()))?;
    match ending.split_once(' ') {
        Some(("0", _)) => Ok(output.into()),
        _ => Err(HostError::Failed(scrub(
            ending.split_once(' ').and_then(|(_, errors)| errors.lines().last()).unwrap_or("it printed no reason"),
        ))),
    }
}

#[async_trait(?Send)]
impl<E: PodExec> Transport for ThroughPods<E> {
    async fn run(&self, host: &HostRef, script: &str) -> Result<Vec<u8>> {
        let _stream = self.streams.acquire().await;
        let output = timeout(COMMAND_TIMEOUT, self.pods.exec(&host.name, &command(script), script)).await;
        outcome(
            &output.map_err(|_| {
                HostError::Unreachable(format!("the helper pod gave no answer in {COMMAND_TIMEOUT:?}"))
            })??,
        )
    }

    /// The stream runs through the kubelet and the API server, and a write may restart either. So systemd runs the
    /// script, and its result is fetched, as often as it takes.
    async fn run_detached(&self, host: &HostRef, script: &str) -> Result<Vec<u8>> {
        let job = format!("{JOBS}/{}-{}", self.run, self.jobs.replace(self.jobs.get() + 1));
        let fetch = format!("fetch {job} '{JOB_IS_LOST}'");
        let start = format!("start {job} {}; {fetch}", BASE64.encode(script));
        let (began, mut call) = (Instant::now(), &start);
        loop {
            match self.run(host, &format!("{}\n{{ {call}; }} </dev/null\n", include_str!("shell/job.sh"))).await {
                Err(HostError::Unreachable(_)) if began.elapsed() < COMMAND_TIMEOUT => call = &fetch,
                Err(HostError::Failed(cause)) if cause == JOB_IS_LOST => return Err(HostError::Unreachable(cause)),
                result => return result,
            }
            sleep(Duration::from_millis(500)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::ssh::run_with_input;

    /// The wrapper's real output, without nsenter.
    async fn output_of(script: &str) -> Vec<u8> {
        let mut shell = tokio::process::Command::new("sh");
        run_with_input(shell.args(&command(script)[10..]), script).await.unwrap().stdout
    }

    #[tokio::test]
    async fn a_stream_that_ends_early_is_never_taken_for_success() {
        let whole = output_of("echo out; echo noise >&2").await;
        assert_eq!(outcome(&whole), Ok(b"out\n".into()));
        for length in 0..whole.len() {
            assert!(matches!(outcome(&whole[..length]), Err(HostError::Unreachable(_))));
        }
        assert_eq!(outcome(&output_of("echo why >&2; exit 3").await), Err(HostError::Failed("why".into())));
    }
}
