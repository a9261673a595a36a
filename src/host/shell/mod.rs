use std::collections::BTreeMap;
use std::sync::LazyLock;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::Timestamp;
use regex::Regex;

use super::{Containers, HostError, Hosts, Result, Target};
use crate::model::{Component, Host, HostRef, Machine, Process};
use crate::syntax::redact::{pattern, scrub_args};

const FUNCTIONS: &str = include_str!("remote.sh");
/// These frame the answer: a login script may print before it, and a lost connection may cut it short.
const BEGIN: &str = "ccmctl-begin\n";
const END: &str = "\nccmctl-end\n";

/// Runs a script as root on a host, and returns its standard output.
#[async_trait(?Send)]
pub trait Transport {
    async fn run(&self, host: &HostRef, script: &str) -> Result<Vec<u8>>;
}

/// Hosts that are driven through the functions of `remote.sh`.
pub struct ShellHosts<T> {
    transport: T,
    backup_folder: String,
}

impl<T: Transport> ShellHosts<T> {
    pub fn new(transport: T) -> Self {
        Self { transport, backup_folder: Host::BACKUP_FOLDER.into() }
    }

    async fn call(&self, host: &HostRef, words: &[&str]) -> Result<String> {
        let call =
            shlex::try_join(words.iter().copied()).map_err(|_| HostError::Failed("a path holds a NUL".into()))?;
        // The braces make the shell read the whole call before it runs any of it.
        let script = format!("{FUNCTIONS}\n{{ printf '{BEGIN}'; {call}; printf '{END}'; }} </dev/null\n");
        let output = self.transport.run(host, &script).await?;
        let output = String::from_utf8_lossy(&output);
        let answer = output.split_once(BEGIN).and_then(|(_, rest)| rest.rsplit_once(END));
        answer.map(|(answer, _)| answer.into()).ok_or_else(|| HostError::Unreachable("its answer was cut short".into()))
    }

    /// `/var/lib/ccmctl/MIGRATION/etc/default/kubelet/` holds the backup of `/etc/default/kubelet`.
    fn backup_of(&self, file: Target) -> String {
        format!("{}/{}/{}", self.backup_folder, file.migration, file.path.trim_start_matches('/').replace("..", "__"))
    }
}

fn garbled(what: &str) -> HostError {
    HostError::Failed(format!("its answer for {what} could not be read"))
}

fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text.replace('\n', "")).ok()
}

#[async_trait(?Send)]
impl<T: Transport> Hosts for ShellHosts<T> {
    async fn machine(&self, host: &HostRef) -> Result<Machine> {
        let answer = self.call(host, &["machine"]).await?;
        let fields: BTreeMap<_, _> = answer.lines().filter_map(|line| line.split_once('=')).collect();
        let field = |name: &str| fields.get(name).copied().unwrap_or_default();
        let fragment = Some(field("FragmentPath").to_string()).filter(|path| !path.is_empty());
        let drop_ins = shlex::split(field("DropInPaths")).ok_or_else(|| garbled("the kubelet's drop-ins"))?;
        Ok(Machine {
            hostname: field("Hostname").into(),
            boot_id: field("BootID").into(),
            machine_id: field("MachineID").into(),
            kubelet_unit: fragment.into_iter().chain(drop_ins).collect(),
            needs_daemon_reload: field("NeedDaemonReload") == "yes",
            kubelet_replaced: field("Kubelet").ends_with("(deleted)"),
        })
    }

    async fn read(&self, host: &HostRef, path: &str) -> Result<Option<Vec<u8>>> {
        let answer = self.call(host, &["read_file", path]).await?;
        answer.strip_prefix('+').map(|content| decode(content).ok_or_else(|| garbled(path))).transpose()
    }

    async fn list(&self, host: &HostRef, folder: &str) -> Result<Vec<String>> {
        Ok(self.call(host, &["list_folder", folder]).await?.split_terminator('\0').map(String::from).collect())
    }

    async fn free_space(&self, host: &HostRef, path: &str) -> Result<u64> {
        let kilobytes = self.call(host, &["free_kilobytes", path]).await?.trim().parse::<u64>();
        kilobytes.map(|kilobytes| kilobytes.saturating_mul(1024)).map_err(|_| garbled("free space"))
    }

    async fn processes(&self, host: &HostRef) -> Result<Vec<Process>> {
        let process = |line: &str| {
            let (command_line, container) = line.split_once(' ')?;
            let command_line = String::from_utf8_lossy(&decode(command_line)?).into_owned();
            let words: Vec<_> = command_line.split_terminator('\0').map(String::from).collect();
            let (program, args) = words.split_first()?;
            let container_id = (!container.is_empty()).then(|| container.into());
            Some(Process { program: program.rsplit('/').next()?.into(), args: scrub_args(args), container_id })
        };
        Ok(self.call(host, &["processes"]).await?.lines().filter_map(process).collect())
    }

    async fn containers(&self, host: &HostRef) -> Result<Containers> {
        Ok(containers_in(&self.call(host, &["containers"]).await?))
    }

    async fn replace(&self, file: Target<'_>, expected: &[u8], content: &[u8]) -> Result<()> {
        let (backup, expected, content) = (self.backup_of(file), BASE64.encode(expected), BASE64.encode(content));
        self.call(file.host, &["replace_file", &self.backup_folder, &backup, file.path, &expected, &content])
            .await
            .map(drop)
    }

    async fn restore(&self, file: Target<'_>) -> Result<()> {
        self.call(file.host, &["restore_file", &self.backup_folder, &self.backup_of(file), file.path]).await.map(drop)
    }

    async fn restart_kubelet(&self, host: &HostRef) -> Result<Timestamp> {
        self.call(host, &["restart_kubelet"]).await?.trim().parse().map_err(|_| garbled("the time"))
    }

    async fn log(&self, host: &HostRef, component: Component) -> Result<String> {
        match component {
            Component::Kubelet => self.call(host, &["kubelet_log"]).await,
            _ => self.call(host, &["container_log", component.program()]).await,
        }
    }
}

/// Reads cgroup paths, which name pod and container with every runtime. The systemd driver writes `-` as `_`.
fn containers_in(cgroups: &str) -> Containers {
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"pod([0-9a-f_-]{32,36}).*?([0-9a-f]{64})"));
    let mut containers = Containers::new();
    // CRI-O's monitor outlives its container.
    for found in cgroups.lines().filter(|line| !line.contains("conmon")).filter_map(|line| PATH.captures(line)) {
        containers.entry(found[1].replace('_', "-")).or_default().insert(found[2].into());
    }
    containers
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
