use std::collections::BTreeMap;
use std::sync::LazyLock;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::Timestamp;
use regex::Regex;

use super::{Containers, HostError, Hosts, Result, StoredBackup, Write, Writer};
use crate::model::{Component, CredentialSetup, Host, HostRef, Machine, Process, sha256};
use crate::syntax::redact::{pattern, scrub_args};

const READS: &str = include_str!("remote.sh");
const PLUGINS: &str = concat!(include_str!("remote.sh"), include_str!("plugin.sh"));
/// A program is sent in parts, each of which is quick even on a slow link.
const PART_BYTES: usize = 2 << 20;
const EDITS: &str = concat!(include_str!("remote.sh"), include_str!("edits.sh"));
/// These frame the answer: a login script may print before it, and a lost connection may cut it short.
const BEGIN: &str = "ccmctl-begin\n";
const END: &str = "\nccmctl-end\n";

/// Runs a script as root on a host, and returns its standard output.
#[async_trait(?Send)]
pub trait Transport {
    async fn run(&self, host: &HostRef, script: &str) -> Result<Vec<u8>>;

    /// For a script that may cut the way by which it came.
    async fn run_detached(&self, host: &HostRef, script: &str) -> Result<Vec<u8>> {
        self.run(host, script).await
    }
}

/// Hosts that are driven through the functions of `remote.sh` and `edits.sh`.
pub struct ShellHosts<T> {
    transport: T,
    backup_folder: String,
    unit_folder: String,
    plugin_folder: String,
}

impl<T: Transport> ShellHosts<T> {
    pub fn new(transport: T) -> Self {
        Self {
            transport,
            backup_folder: Host::BACKUP_FOLDER.into(),
            unit_folder: Host::UNIT_FOLDER.into(),
            plugin_folder: CredentialSetup::HOME.into(),
        }
    }

    async fn call(&self, host: &HostRef, words: &[&str]) -> Result<String> {
        answer(&self.transport.run(host, &script(READS, words)?).await?)
    }

    async fn call_to_write(&self, host: &HostRef, writer: Writer<'_>, words: &[&str]) -> Result<String> {
        let (root, units) = (self.backup_folder.as_str(), self.unit_folder.as_str());
        let revert = BASE64.encode(format!("{EDITS}\n{} \"$@\"\n", quoted(&["revert", root, units])?));
        let epoch = writer.epoch.map(|epoch| epoch.to_string()).unwrap_or_default();
        let seconds = writer.revert_after.as_secs().to_string();
        let words = [&["writing", root, units, &epoch, &seconds, &revert], words].concat();
        answer(&self.transport.run_detached(host, &script(EDITS, &words)?).await?)
    }

    async fn call_for_plugin(&self, host: &HostRef, words: &[&str]) -> Result<String> {
        answer(&self.transport.run(host, &script(PLUGINS, words)?).await?)
    }

    async fn install(&self, host: &HostRef, path: &str, content: &[u8]) -> Result<()> {
        let digest = sha256(content);
        if self.call_for_plugin(host, &["begin_install", &self.plugin_folder, path, &digest]).await? == "whole" {
            return Ok(());
        }
        for part in content.chunks(PART_BYTES) {
            self.call_for_plugin(host, &["add_part", path, &BASE64.encode(part)]).await?;
        }
        self.call_for_plugin(host, &["finish_install", path, &digest]).await.map(drop)
    }

    /// `/var/lib/ccmctl/MIGRATION/etc/default/kubelet/` holds the backup of `/etc/default/kubelet`.
    fn backup_of(&self, writer: Writer, path: &str) -> String {
        let below = format!("{}/{}", writer.migration, path.trim_start_matches('/'));
        format!("{}/{}", self.backup_folder, below.replace("..", "__"))
    }
}

fn quoted(words: &[&str]) -> Result<String> {
    shlex::try_join(words.iter().copied()).map_err(|_| HostError::Failed("a path holds a NUL".into()))
}

/// The braces make the shell read the whole call before it runs any of it.
fn script(functions: &str, call: &[&str]) -> Result<String> {
    Ok(format!("{functions}\n{{ printf '{BEGIN}'; {}; printf '{END}'; }} </dev/null\n", quoted(call)?))
}

fn answer(output: &[u8]) -> Result<String> {
    let output = String::from_utf8_lossy(output);
    let answer = output.split_once(BEGIN).and_then(|(_, rest)| rest.rsplit_once(END));
    answer.map(|(answer, _)| answer.into()).ok_or_else(|| HostError::Unreachable("its answer was cut short".into()))
}

/// A line of `backups`.
fn stored_backup(line: &str) -> Option<StoredBackup> {
    let [migration, component, kind, armed, reverted, path, original, edited] = line.split(' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(StoredBackup {
        migration: migration.into(),
        path: String::from_utf8(decode(path)?).ok()?,
        component: serde_json::from_value(component.into()).ok()?,
        kind: serde_json::from_value(kind.into()).ok()?,
        armed: armed == "yes",
        reverted: reverted == "yes",
        original: decode(original)?,
        edited: decode(edited)?,
    })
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
        let answer = self.call(host, &["machine", &self.plugin_folder]).await?;
        let fields: BTreeMap<_, _> = answer.lines().filter_map(|line| line.split_once('=')).collect();
        let field = |name: &str| fields.get(name).copied().unwrap_or_default();
        let (mut services, mut needs_daemon_reload) = (BTreeMap::new(), false);
        for component in Component::WITH_SCHEDULER.into_iter().chain([Component::Kubelet]) {
            let property = |name: &str| field(&format!("{component}.{name}"));
            let drop_ins = shlex::split(property("DropInPaths")).ok_or_else(|| garbled("a unit's drop-ins"))?;
            if !property("FragmentPath").is_empty() && property("LoadState") != "masked" {
                services.insert(component, [vec![property("FragmentPath").to_string()], drop_ins].concat());
                needs_daemon_reload |= property("NeedDaemonReload") == "yes";
            }
        }
        Ok(Machine {
            hostname: field("Hostname").into(),
            boot_id: field("BootID").into(),
            machine_id: field("MachineID").into(),
            kubelet_unit: services.remove(&Component::Kubelet).unwrap_or_default(),
            services,
            needs_daemon_reload,
            kubelet_replaced: field("Kubelet").ends_with("(deleted)"),
            has_own_plugin: field("OwnPlugin") == "yes",
            timer_error: None,
        })
    }

    async fn try_timer(&self, host: &HostRef) -> Result<Option<String>> {
        Ok(self.call(host, &["try_timer"]).await?.lines().next().map(String::from))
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
            let [id, command_line, container] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
            let command_line = String::from_utf8_lossy(&decode(command_line)?).into_owned();
            let words: Vec<_> = command_line.split_terminator('\0').map(String::from).collect();
            let (program, args) = words.split_first()?;
            let container_id = (!container.is_empty()).then(|| container.into());
            Some(Process {
                id: id.parse().ok()?,
                program: program.rsplit('/').next()?.into(),
                args: scrub_args(args),
                container_id,
            })
        };
        Ok(self.call(host, &["processes"]).await?.lines().filter_map(process).collect())
    }

    async fn containers(&self, host: &HostRef) -> Result<Containers> {
        Ok(containers_in(&self.call(host, &["containers"]).await?))
    }

    async fn backups(&self, host: &HostRef) -> Result<Vec<StoredBackup>> {
        let answer = self.call(host, &["backups", &self.backup_folder]).await?;
        answer.lines().map(|line| stored_backup(line).ok_or_else(|| garbled("its backups"))).collect()
    }

    async fn write(&self, host: &HostRef, writer: Writer<'_>, write: Write<'_>) -> Result<()> {
        let backup = |path: &str| self.backup_of(writer, path);
        let (function, arguments) = match write {
            Write::Replace { path, component, kind, expected, content } => {
                let kind = serde_json::json!(kind);
                let about = format!("{} {component} {}", writer.migration, kind.as_str().unwrap_or_default());
                (
                    "replace_file",
                    vec![backup(path), path.into(), about, BASE64.encode(expected), BASE64.encode(content)],
                )
            }
            Write::Restore { path, expected, rebased } => (
                "restore_file",
                vec![backup(path), BASE64.encode(expected), BASE64.encode(rebased.unwrap_or_default())],
            ),
            Write::Redo { path } => ("redo_file", vec![backup(path)]),
            Write::Confirm { paths } => ("confirm_files", paths.iter().map(|path| backup(path)).collect()),
            Write::Install { path, content } => return self.install(host, path, content).await,
            Write::RemovePlugin => {
                return self.call_for_plugin(host, &["remove_plugin", &self.plugin_folder]).await.map(drop);
            }
            Write::RemoveBackups => ("remove_backups", Vec::new()),
        };
        let words: Vec<_> = [function].into_iter().chain(arguments.iter().map(String::as_str)).collect();
        self.call_to_write(host, writer, &words).await.map(drop)
    }

    async fn restart(&self, host: &HostRef, writer: Writer<'_>, component: Component) -> Result<Timestamp> {
        self.call_to_write(host, writer, &["restart_unit", component.program()])
            .await?
            .trim()
            .parse()
            .map_err(|_| garbled("the time"))
    }

    async fn environment(&self, host: &HostRef, process: u32) -> Result<BTreeMap<String, String>> {
        let text =
            String::from_utf8_lossy(&self.read(host, &format!("/proc/{process}/environ")).await?.unwrap_or_default())
                .into_owned();
        Ok(text
            .split('\0')
            .filter_map(|entry| entry.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect())
    }

    async fn try_plugin(&self, host: &HostRef, command: &[String], request: &str) -> Result<()> {
        let words: Vec<_> = ["try_plugin", request].into_iter().chain(command.iter().map(String::as_str)).collect();
        self.call_for_plugin(host, &words).await.map(drop)
    }

    async fn is_healthy(&self, host: &HostRef, url: &str) -> Result<bool> {
        Ok(self.call(host, &["health_status", url]).await? == "200")
    }

    async fn log(&self, host: &HostRef, component: Component) -> Result<String> {
        Ok(self.call(host, &["component_log", component.program()]).await?.lines().map(logged).collect())
    }
}

/// What a program wrote, from a line of Docker's JSON log, of a CRI runtime's log, or of the journal.
fn logged(line: &str) -> String {
    static CRI: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\S+ std(?:out|err) [FP] "));
    let json = serde_json::from_str::<serde_json::Value>(line).unwrap_or_default();
    json["log"].as_str().map_or_else(|| format!("{}\n", CRI.replace(line, "")), String::from)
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
