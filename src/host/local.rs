//! The operator's own command, on the operator's own machine.

use std::time::Duration;

use tokio::process::Command;

use super::ssh::run_with_input;

const TIMEOUT: Duration = Duration::from_secs(60);

/// On a failure, says how it ended, with the last line that it printed.
pub async fn run_locally(command: &str) -> Result<(), String> {
    let mut shell = Command::new("sh");
    // Its own process group keeps a Ctrl-C, which asks for a clean stop, from failing it.
    shell.args(["-c", command]).process_group(0);
    let output = tokio::time::timeout(TIMEOUT, run_with_input(&mut shell, ""))
        .await
        .map_err(|_| format!("it did not end in {TIMEOUT:?}"))?
        .map_err(|error| format!("it could not be run: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    let printed = String::from_utf8_lossy(&[output.stdout, b"\n".into(), output.stderr].concat()).into_owned();
    let last_line = printed.lines().rfind(|line| !line.trim().is_empty());
    Err(format!("it ended with {}{}", output.status, last_line.map(|line| format!(": {line}")).unwrap_or_default()))
}
