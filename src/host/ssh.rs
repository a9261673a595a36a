//! The system's ssh, so that ssh_config, jump hosts, agents and host key checks all apply.
//! It is run directly: the openssh crate always overrides the operator's `StrictHostKeyChecking`.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use async_trait::async_trait;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::session::Session;
use super::shell::Transport;
use super::{HostError, MOST_LOGINS, Result};
use crate::model::{HostRef, sha256};
use crate::syntax::redact::scrub;

/// No quotes inside, so that it means the same to any login shell.
const AS_ROOT: &str = "sh -c 'if [ $(id -u) = 0 ]; then exec sh -s; else exec sudo -n sh -s; fi'";
/// Longer than the 90 s for which systemd waits for a service to stop.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);
const SSH_OWN_FAILURE: i32 = 255;
/// Each is a process. There are enough for a wave of a tenth of 5,000 Nodes.
const MOST_CONNECTIONS: usize = 512;
/// Each is a process, and four open files here.
const MOST_SESSIONS: usize = 128;

#[derive(Clone, Debug, Default)]
pub struct SshOptions {
    pub config: Option<PathBuf>,
    pub user: Option<String>,
}

pub struct Ssh {
    options: SshOptions,
    /// Holds one shared connection's socket for each host.
    sockets: tempfile::TempDir,
    /// The addresses that have one, with the one used last at the back.
    connected: RefCell<VecDeque<String>>,
    /// The sessions that wait for their host's next script, by address, with the one used last at the back.
    idle: RefCell<VecDeque<(String, Session)>>,
    slots: Semaphore,
}

impl Ssh {
    pub fn new(options: SshOptions) -> io::Result<Self> {
        if let Some(config) = &options.config {
            std::fs::File::open(config)
                .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", config.display())))?;
        }
        // Not TMPDIR: a socket's path may have only about 100 bytes.
        let sockets = tempfile::Builder::new().prefix("ccmctl-").tempdir_in("/tmp")?;
        Ok(Self {
            options,
            sockets,
            connected: RefCell::default(),
            idle: RefCell::default(),
            slots: Semaphore::new(MOST_LOGINS),
        })
    }

    fn socket(&self, address: &str) -> PathBuf {
        self.sockets.path().join(&sha256(address.as_bytes())[..32])
    }

    /// Returns the address whose connection must make room.
    fn note_use(&self, address: &str) -> Option<String> {
        let mut connected = self.connected.borrow_mut();
        connected.retain(|other| other != address);
        connected.push_back(address.into());
        (connected.len() > MOST_CONNECTIONS).then(|| connected.pop_front()).flatten()
    }

    fn command(&self, host: &HostRef) -> Command {
        let mut command = Command::new("ssh");
        command.args(self.options.config.iter().flat_map(|config| ["-F".as_ref(), config.as_os_str()]));
        command.args(self.options.user.iter().flat_map(|user| ["-l", user]));
        let socket = format!("ControlPath={}", self.socket(&host.address).display());
        let options = [
            "BatchMode=yes",
            "ConnectTimeout=15",
            "ServerAliveInterval=5",
            "ControlMaster=auto",
            "ControlPersist=60",
            &socket,
        ];
        command.args(options.into_iter().flat_map(|option| ["-o", option]));
        // Its own process group keeps a Ctrl-C at the terminal from cutting a write short.
        command.args(["-T", "--", &host.address, AS_ROOT]).process_group(0);
        command
    }
}

/// `stop` lets a command that is under way finish. A connection that stays ends by itself after ControlPersist.
fn hang_up(socket: &Path, how: &str) -> std::process::Command {
    let mut command = std::process::Command::new("ssh");
    command.args(["-F", "/dev/null", "-O", how, "-S"]).arg(socket).arg("ccmctl");
    command
}

impl Drop for Ssh {
    fn drop(&mut self) {
        for socket in std::fs::read_dir(self.sockets.path()).into_iter().flatten().flatten() {
            _ = hang_up(&socket.path(), "exit").output();
        }
    }
}

#[async_trait(?Send)]
impl Transport for Ssh {
    async fn run(&self, host: &HostRef, script: &str) -> Result<Vec<u8>> {
        self.outcome(host, self.run_in_session(host, script)).await
    }

    /// A write has an ssh of its own, which finishes it even if this process is killed.
    async fn run_detached(&self, host: &HostRef, script: &str) -> Result<Vec<u8>> {
        self.outcome(host, run_with_input(&mut self.command(host), script)).await
    }
}

impl Ssh {
    fn take_idle(&self, address: &str) -> Option<Session> {
        let mut idle = self.idle.borrow_mut();
        let own = idle.iter().position(|(other, _)| other == address).and_then(|at| idle.remove(at));
        let busy = MOST_LOGINS - self.slots.available_permits();
        let surplus = (idle.len() + busy).saturating_sub(MOST_SESSIONS);
        idle.drain(..surplus);
        own.map(|(_, session)| session)
    }

    async fn run_in_session(&self, host: &HostRef, script: &str) -> io::Result<Output> {
        let mut earlier = self.take_idle(&host.address);
        if let Some(session) = &mut earlier
            && !session.is_alive().await
        {
            earlier = None;
        }
        // The folder's name is random.
        let mark = || sha256(self.sockets.path().as_os_str().as_encoded_bytes());
        let session = earlier.map_or_else(|| Session::start(&mut self.command(host), &mark()), Ok)?;
        let (output, session) = session.run(script).await?;
        self.idle.borrow_mut().extend(session.map(|session| (host.address.clone(), session)));
        Ok(output)
    }

    async fn outcome(&self, host: &HostRef, run: impl Future<Output = io::Result<Output>>) -> Result<Vec<u8>> {
        let _slot = self.slots.acquire().await;
        if let Some(idle) = self.note_use(&host.address) {
            _ = Command::from(hang_up(&self.socket(&idle), "stop")).output().await;
        }
        let output = tokio::time::timeout(COMMAND_TIMEOUT, run)
            .await
            .map_err(|_| HostError::Unreachable(format!("ssh gave no answer in {COMMAND_TIMEOUT:?}")))?
            .map_err(|error| HostError::Failed(format!("cannot run ssh: {error}")))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let cause = errors.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it printed no reason");
        // Without the address, one fault on many hosts reads as one message.
        let cause = scrub(&cause.trim().replace(&host.address, "HOST"));
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            None | Some(SSH_OWN_FAILURE) => Err(HostError::Unreachable(format!("the SSH login failed: {cause}"))),
            Some(_) if cause.contains("sudo") => {
                Err(HostError::Failed(format!("sudo must work without a password: {cause}")))
            }
            Some(_) => Err(HostError::Failed(cause)),
        }
    }
}

pub(super) async fn run_with_input(command: &mut Command, input: &str) -> io::Result<Output> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    let stdin = child.stdin.take();
    let feed = async move {
        if let Some(mut stdin) = stdin {
            // A failed login closes the pipe, and the exit status says why.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    tokio::join!(child.wait_with_output(), feed).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_connection_that_was_idle_longest_makes_room() {
        let ssh = Ssh::new(SshOptions::default()).unwrap();
        assert!((0..MOST_CONNECTIONS).chain([0]).all(|host| ssh.note_use(&host.to_string()).is_none()));
        assert_eq!(ssh.note_use("another").as_deref(), Some("1"));
    }
}
