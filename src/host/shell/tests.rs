//! The real scripts, run by the local shell on files in a temporary folder. systemctl only takes notes.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::Duration;

use proptest::prelude::*;
use tokio::process::Command;

use super::*;
use crate::host::fake::{FakeHost, FakeHosts};
use crate::host::ssh::run_with_input;
use crate::model::TextKind;

struct LocalShell(tempfile::TempDir);

impl LocalShell {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn shell(&self) -> Command {
        let mut shell = Command::new("sh");
        shell.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display())).current_dir(self.0.path());
        shell
    }
}

#[async_trait(?Send)]
impl Transport for LocalShell {
    async fn run(&self, _: &HostRef, script: &str) -> Result<Vec<u8>> {
        let output = run_with_input(self.shell().arg("-s"), script).await.unwrap();
        let error = || HostError::Failed(String::from_utf8_lossy(&output.stderr).into());
        if output.status.success() { Ok(output.stdout.clone()) } else { Err(error()) }
    }
}

const HOST: &HostRef = &HostRef { name: String::new(), address: String::new() };
const WRITER: Writer = Writer { migration: "m", epoch: Some(5), revert_after: Duration::from_secs(90) };

fn replace<'a>(path: &'a str, expected: &'a [u8], content: &'a [u8]) -> Write<'a> {
    Write::Replace { path, component: Component::Kubelet, kind: TextKind::EnvironmentFile, expected, content }
}

impl ShellHosts<LocalShell> {
    fn local() -> Self {
        let shell = LocalShell(tempfile::tempdir().unwrap());
        ["bin", "units"].iter().for_each(|folder| fs::create_dir(shell.path(folder)).unwrap());
        // Links, as a file that this process has just written cannot be run while another thread forks.
        // `systemctl VERB` then runs the script VERB.
        symlink("/bin/sh", shell.path("bin/systemctl")).unwrap();
        for verb in ["stop", "restart", "reset-failed", "daemon-reload"] {
            fs::write(shell.path(verb), format!("echo {verb} \"$@\" >>calls")).unwrap();
        }

        symlink("/bin/true", shell.path("bin/systemd-run")).unwrap();
        let [backup_folder, unit_folder] = ["backups", "units"].map(|name| shell.path(name).display().to_string());
        Self {
            plugin_folder: shell.path("plugins").display().to_string(),
            transport: shell,
            backup_folder,
            unit_folder,
        }
    }

    fn file(&self, name: &str, content: &[u8]) -> String {
        fs::write(self.transport.path(name), content).unwrap();
        self.transport.path(name).display().to_string()
    }

    /// As the timer that outlasts a reboot does. It is there only while an edit is unconfirmed.
    async fn fire_timer(&self) {
        let Ok(service) = fs::read_to_string(self.transport.path("units/ccmctl-revert.service")) else { return };
        let script = service.lines().find_map(|line| line.strip_prefix("ExecStart=/bin/sh ")).unwrap();
        assert!(self.transport.shell().arg(script).output().await.unwrap().status.success());
    }

    fn restarts(&self) -> usize {
        fs::read_to_string(self.transport.path("calls")).unwrap_or_default().matches("restart kubelet").count()
    }
}

#[tokio::test]
async fn an_edit_and_its_undo_keep_bytes_mode_and_symlink_whatever_the_name() {
    let (hosts, original) = (ShellHosts::local(), b"old\r\n\xff no final newline");
    let (real, link) =
        (hosts.file("real", original), hosts.transport.path("it's a \"$(touch pwned)\" `touch pwned`\nlink"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    let path = link.to_str().unwrap();
    assert_eq!(hosts.read(HOST, path).await.unwrap().unwrap(), original);
    let restore = Write::Restore { path, expected: b"new", rebased: None };
    for (write, content) in
        [(replace(path, original, b"new"), &b"new"[..]), (restore, original), (Write::Redo { path }, b"new")]
    {
        for _ in 0..2 {
            hosts.write(HOST, WRITER, write).await.unwrap();
            assert_eq!(fs::read(&real).unwrap(), content);
        }
    }
    hosts.fire_timer().await;
    assert_eq!((fs::read(&real).unwrap(), fs::metadata(&real).unwrap().mode() & 0o777), (original.into(), 0o640));
    assert!(link.is_symlink() && !hosts.transport.path("pwned").exists());
    assert_eq!(hosts.backups(HOST).await.unwrap()[0].path, path);
    assert!(hosts.list(HOST, hosts.transport.0.path().to_str().unwrap()).await.unwrap().contains(&path.into()));
    assert_eq!(fs::metadata(&hosts.backup_folder).unwrap().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn of_confirm_and_revert_the_first_wins() {
    for confirms_first in [true, false] {
        let hosts = ShellHosts::local();
        let paths = [hosts.file("name", b"old"), hosts.file("provider", b"old")];
        for path in &paths {
            hosts.write(HOST, WRITER, replace(path, b"old", b"new")).await.unwrap();
        }
        let timer = hosts.transport.path("units/timers.target.wants/ccmctl-revert.timer");
        assert!(fs::read_to_string(&timer).unwrap().contains("OnActiveSec=90\n"));
        let script = format!("{}/revert.sh", hosts.backup_folder);
        // A timer that a later write has replaced does nothing.
        assert!(hosts.transport.shell().args([&script, "an-earlier-timer"]).status().await.unwrap().success());
        let confirm = async || hosts.write(HOST, WRITER, Write::Confirm { paths: &paths }).await;
        if confirms_first {
            confirm().await.unwrap();
        }
        assert!(hosts.transport.shell().arg(&script).output().await.unwrap().status.success());
        assert_eq!((confirm().await.is_ok(), hosts.restarts()), (confirms_first, usize::from(!confirms_first)));
        assert!(
            paths.iter().all(|path| fs::read(path).unwrap() == if confirms_first { b"new" } else { b"old" })
                && !timer.is_symlink()
        );
    }
}

#[tokio::test]
async fn someone_elses_change_is_kept_and_a_newer_layout_is_refused() {
    let hosts = ShellHosts::local();
    let path = hosts.file("file", b"old");
    hosts.write(HOST, WRITER, replace(&path, b"old", b"new")).await.unwrap();
    hosts.file("file", b"theirs");
    let restore =
        async |rebased| hosts.write(HOST, WRITER, Write::Restore { path: &path, expected: b"theirs", rebased }).await;
    assert!(restore(None).await.unwrap_err().to_string().contains("changed after ccmctl edited it"));
    restore(Some(b"old and theirs")).await.unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old and theirs");
    hosts.write(HOST, WRITER, Write::Redo { path: &path }).await.unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"theirs");
    let mut kept = fs::read_dir(hosts.backup_of(WRITER, &path)).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(
        fs::read(kept.find(|file| file.to_str().unwrap().contains("overwritten.")).unwrap()).unwrap(),
        b"theirs"
    );
    hosts.file("backups/format", b"2\n");
    assert!(hosts.backups(HOST).await.unwrap_err().to_string().contains("format version 2"));
    assert!(hosts.write(HOST, WRITER, Write::RemoveBackups).await.is_err());
}

#[tokio::test]
async fn a_backup_folder_of_version_1_opens() {
    let backup_folder = format!("{}/testdata/formats/backups-1", env!("CARGO_MANIFEST_DIR"));
    let backups = ShellHosts { backup_folder, ..ShellHosts::local() }.backups(HOST).await.unwrap();
    let [backup] = backups.as_slice() else { panic!("{backups:?}") };
    assert_eq!(
        (backup.path.as_str(), backup.component, backup.armed),
        ("/var/lib/kubelet/kubeadm-flags.env", Component::Kubelet, false)
    );
    assert!(
        String::from_utf8_lossy(&backup.original).contains("=aws")
            && String::from_utf8_lossy(&backup.edited).contains("=external")
    );
}

#[tokio::test]
async fn an_empty_file_is_not_a_missing_one() {
    let hosts = ShellHosts::local();
    let path = hosts.transport.path("file").display().to_string();
    assert_eq!(hosts.read(HOST, &path).await, Ok(None));
    assert!(hosts.free_space(HOST, &format!("{path}/not/yet")).await.unwrap() > 0);
    hosts.file("file", b"");
    assert_eq!(hosts.read(HOST, &path).await, Ok(Some(vec![])));
}

/// Each move is (what, which file, whether a later run begins with it).
async fn script_and_fake_agree_on(moves: Vec<(u8, usize, bool)>) {
    let (real, fake) = (ShellHosts::local(), FakeHosts::default());
    let paths = [real.file("a", b"old"), real.file("b", b"old")];
    let files = paths.iter().map(|path| (path.clone(), "old".into())).collect();
    fake.0.borrow_mut().insert(String::new(), FakeHost { files, ..FakeHost::default() });
    let (mut epoch, mut restarts) = (5, 0);
    // Until its first edit a host has nowhere to keep an epoch.
    for (what, file, is_later) in [(0, 0, false)].into_iter().chain(moves) {
        epoch += u64::from(is_later);
        let (path, now) = (paths[file].as_str(), fs::read(&paths[file]).unwrap());
        let writer = Writer { epoch: Some(if what == 8 { 1 } else { epoch }), ..WRITER };
        let write = match what {
            0 | 1 | 8 => replace(path, b"old", b"new"),
            2 | 3 => Write::Restore { path, expected: &now, rebased: (what == 3).then_some(b"old") },
            4 => Write::Redo { path },
            5 => Write::Confirm { paths: &paths[..file] },
            6 => {
                real.fire_timer().await;
                fake.host("").fire_timer();
                restarts += usize::from(fake.host("").restarts_requested.remove(&Component::Kubelet));
                continue;
            }
            _ => {
                fs::write(path, "theirs").unwrap();
                fake.host("").files.insert(path.into(), "theirs".into());
                continue;
            }
        };
        let results = [real.write(HOST, writer, write).await, fake.write(HOST, writer, write).await];
        assert_eq!(results[0].is_ok(), results[1].is_ok(), "{write:?}: {results:?}");
    }
    assert_eq!((real.backups(HOST).await, real.restarts()), (fake.backups(HOST).await, restarts));
    for path in &paths {
        assert_eq!(real.read(HOST, path).await, fake.read(HOST, path).await);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, failure_persistence: None, ..ProptestConfig::default() })]

    /// What the simulation proves of the fake holds for the script too.
    #[test]
    fn the_script_and_its_fake_agree(moves in prop::collection::vec((0..9u8, 0..2usize, prop::bool::weighted(0.2)), 1..12)) {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(script_and_fake_agree_on(moves));
    }
}

#[test]
fn finds_containers_under_both_cgroup_drivers() {
    let (uid, [a, b]) = ("01234567-89ab-cdef-0123-456789abcdef", ["a", "b"].map(|digit| digit.repeat(64)));
    let slice = format!("pod{}.slice", uid.replace('-', "_"));
    let cgroups =
        format!("pod{uid}/{a}\n{slice}/cri-containerd-{b}.scope\n{slice}/crio-conmon-{}.scope\n", "c".repeat(64));
    assert_eq!(containers_in(&cgroups), Containers::from([(uid.into(), [a, b].into())]));
}

#[test]
fn reads_the_log_of_each_runtime() {
    let said = r#"E0101 main.go:1] "bad flag" in a b c"#;
    let docker = serde_json::json!({"log": format!("{said}\n"), "stream": "stderr", "time": "2022-01-01T00:00:00Z"});
    for line in [docker.to_string(), format!("2022-01-01T00:00:00.1+00:00 stderr F {said}"), said.into()] {
        assert_eq!(logged(&line), format!("{said}\n"));
    }
}
