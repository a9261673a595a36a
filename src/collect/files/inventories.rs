//! The files of a Kubespray inventory are read as one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::readers::kubespray::has_sign;
use super::reading::{File, Gap, Source};
use super::walk;
use crate::collect::Input;
use crate::installer::kubespray::KUBESPRAY;

const NO_SIGN: &str =
    "it sets cloud_provider, and nothing shows that Kubespray reads it; if it does, pass --installer kubespray";

/// The folder that has the inventory's `group_vars`, or else the file's own.
pub fn root_of(file: &Path) -> &Path {
    let variables = file.ancestors().find(|folder| folder.ends_with("group_vars") || folder.ends_with("host_vars"));
    variables.unwrap_or(file).parent().unwrap_or(Path::new(""))
}

/// The group that a file of `group_vars` is for.
fn group_of(file: &Path) -> Option<String> {
    let group = file.iter().skip_while(|part| *part != "group_vars").nth(1)?;
    Some(Path::new(group).file_stem()?.to_string_lossy().replace('-', "_"))
}

pub fn settle(files: &mut [File]) {
    let mut inventories = BTreeMap::<PathBuf, Vec<_>>::new();
    for file in files.iter_mut().filter(|file| file.reading.kubespray.is_inventory) {
        inventories.entry(root_of(&file.path).into()).or_default().push(file);
    }
    for (root, mut files) in inventories {
        if !files.iter().any(|file| file.reading.kubespray.has_sign) && !shows_kubespray(&root, &files) {
            files.into_iter().for_each(disown);
            continue;
        }
        let is_provider = |file: &File| file.reading.declared.iter().any(|one| one.has_provider());
        // Every host is in k8s_cluster, whose variables beat those of `all`.
        let is_overridden =
            files.iter().any(|file| is_provider(file) && group_of(&file.path).as_deref() == Some("k8s_cluster"));
        let has_shared_variables = files.iter().any(|file| group_of(&file.path).is_some());
        let minor = files.iter().filter_map(|file| file.reading.minor).min().filter(|_| has_shared_variables);
        for file in &mut files {
            let (is_for_all, reading) = (group_of(&file.path).as_deref() == Some("all"), &mut file.reading);
            if is_overridden && is_for_all {
                reading.declared.retain(|one| one.source != Source::Variable);
                reading.cloud.take_if(|_| !reading.declared.iter().any(|one| one.has_provider()));
            }
            reading.installer = Some(KUBESPRAY.id);
            reading.declared.iter_mut().for_each(|one| one.minor = one.minor.or(minor));
            let cluster = if has_shared_variables { root.display().to_string() } else { file.name.clone() };
            reading.identity.insert("cluster".into(), cluster);
            reading.kubespray.root = has_shared_variables.then(|| root.clone());
        }
    }
}

/// The files beside them count, also those that were not given.
fn shows_kubespray(root: &Path, files: &[&mut File]) -> bool {
    if files.iter().all(|file| file.path == Path::new("-")) {
        return false;
    }
    let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
    let is_inventory = |path: &PathBuf| {
        walk::has_extension(path, "ini") || path.file_stem().is_some_and(|name| name == "hosts" || name == "inventory")
    };
    // A file that merely lies beside an inventory is no part of it.
    let is_inside =
        files.iter().any(|file| file.path.parent() != Some(root) && file.path.parent() != Some(Path::new("")));
    let entries = root.read_dir().into_iter().flatten().flatten();
    let beside = entries.map(|entry| entry.path()).filter(|path| is_inside && is_inventory(path));
    let mut paths = walk::below(&root.join("group_vars")).files.into_iter().chain(beside).filter(|path| path.is_file());
    paths.any(|path| {
        group_of(&path).as_deref() == Some("k8s_cluster")
            || Input::read_config(&path).is_ok_and(|input| has_sign(&input.text))
    })
}

fn disown(file: &mut File) {
    let reading = &mut file.reading;
    let variables: Vec<_> = reading.declared.extract_if(.., |one| one.source == Source::Variable).collect();
    let lines: Vec<_> = variables.iter().filter_map(|one| one.location()?.line).collect();
    reading.gaps.retain(|gap| gap.line.is_none_or(|line| !lines.contains(&line)));
    if let Some(in_tree) = variables.iter().find(|one| one.in_tree_provider().is_some() || file.is_named) {
        let line = in_tree.location().and_then(|location| location.line);
        reading.gaps.push(Gap { line, reason: NO_SIGN.into(), may_hide: false, template: None });
    }
    reading.cloud.take_if(|_| reading.declared.is_empty());
    reading.kubespray.is_inventory = false;
}
