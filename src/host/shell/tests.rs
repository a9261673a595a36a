//! The real script, run by the local shell on files in a temporary folder.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::host::ssh::run_with_input;

struct LocalShell;

#[async_trait(?Send)]
impl Transport for LocalShell {
    async fn run(&self, _: &HostRef, script: &str) -> Result<Vec<u8>> {
        let output = run_with_input(tokio::process::Command::new("sh").arg("-s"), script).await.unwrap();
        let error = || HostError::Failed(String::from_utf8_lossy(&output.stderr).into());
        if output.status.success() { Ok(output.stdout.clone()) } else { Err(error()) }
    }
}

fn hosts(folder: &tempfile::TempDir) -> ShellHosts<LocalShell> {
    ShellHosts { transport: LocalShell, backup_folder: format!("{}/backups", folder.path().display()) }
}

#[tokio::test]
async fn an_edit_and_its_undo_keep_bytes_mode_and_symlink_whatever_the_name() {
    let (folder, host) = (tempfile::tempdir().unwrap(), HostRef::default());
    let real = folder.path().join("real");
    let link = folder.path().join("it's a \"$(touch pwned)\" `x`\nlink");
    let original = b"old\r\n\xff no final newline";
    fs::write(&real, original).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    let (hosts, file) = (hosts(&folder), Target { host: &host, migration: "m", path: link.to_str().unwrap() });

    assert_eq!(hosts.read(&host, file.path).await.unwrap().unwrap(), original);
    for _ in 0..2 {
        hosts.replace(file, original, b"new").await.unwrap();
        assert_eq!(fs::read(&real).unwrap(), b"new");
    }
    for _ in 0..2 {
        hosts.restore(file).await.unwrap();
        assert_eq!(fs::read(&real).unwrap(), original);
    }
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let mut listed = hosts.list(&host, folder.path().to_str().unwrap()).await.unwrap();
    listed.sort();
    assert_eq!(listed, [file.path, real.to_str().unwrap()]);
}

#[tokio::test]
async fn a_file_that_someone_else_changed_is_left_alone() {
    let (folder, host) = (tempfile::tempdir().unwrap(), HostRef::default());
    let path = folder.path().join("file");
    let (hosts, file) = (hosts(&folder), Target { host: &host, migration: "m", path: path.to_str().unwrap() });

    fs::write(&path, "theirs").unwrap();
    assert!(hosts.replace(file, b"old", b"new").await.unwrap_err().to_string().contains("changed after it was read"));
    hosts.replace(file, b"theirs", b"new").await.unwrap();
    fs::write(&path, "theirs again").unwrap();
    assert!(hosts.restore(file).await.unwrap_err().to_string().contains("changed after ccmctl edited it"));
    assert_eq!(fs::read(&path).unwrap(), b"theirs again");
}

#[tokio::test]
async fn an_empty_file_is_not_a_missing_one() {
    let (folder, host) = (tempfile::tempdir().unwrap(), HostRef::default());
    let (hosts, path) = (hosts(&folder), format!("{}/file", folder.path().display()));
    assert_eq!(hosts.read(&host, &path).await, Ok(None));
    assert!(hosts.free_space(&host, &format!("{path}/not/yet")).await.unwrap() > 0);
    fs::write(&path, "").unwrap();
    assert_eq!(hosts.read(&host, &path).await, Ok(Some(vec![])));
}

#[test]
fn finds_containers_under_both_cgroup_drivers() {
    let (uid, [a, b]) = ("01234567-89ab-cdef-0123-456789abcdef", ["a", "b"].map(|digit| digit.repeat(64)));
    let slice = format!("pod{}.slice", uid.replace('-', "_"));
    let cgroups =
        format!("pod{uid}/{a}\n{slice}/cri-containerd-{b}.scope\n{slice}/crio-conmon-{}.scope\n", "c".repeat(64));
    assert_eq!(containers_in(&cgroups), Containers::from([(uid.into(), [a, b].into())]));
}
