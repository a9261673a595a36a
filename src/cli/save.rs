//! Writes files whole or not at all, and loses no byte that ccmctl did not write.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::NamedTempFile;

use super::output;
use crate::model::{Failure, Format, Plan, Snapshot, sha256};
use crate::report;
use crate::syntax::{text, yaml};
use crate::workflow::installer::FileChange;

const SEAL: &str = "# Written by ccmctl, which replaces it as long as this checksum holds: ";

/// With a first line by which a later run knows that nobody has changed it.
pub fn sealed(yaml: &str) -> String {
    format!("{SEAL}{}\n{yaml}", &sha256(yaml.as_bytes())[..16])
}

/// A snapshot, a plan, or a sealed file.
pub fn is_own(content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    is_as_saved::<Snapshot>(&text)
        || is_as_saved::<Plan>(&text)
        || text.split_once('\n').is_some_and(|(_, rest)| sealed(rest) == text)
}

/// It has no field and no layout but ccmctl's own.
fn is_as_saved<T: Format>(text: &str) -> bool {
    let saved = T::open(text, "").ok().and_then(|value| serde_json::to_string_pretty(&value.labelled()).ok());
    saved.is_some_and(|saved| saved == text.trim_end())
}

/// With mode 0600, and never over one of `inputs`. `-` is standard output.
pub fn file<'a>(path: &Path, text: &str, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    if path == Path::new("-") {
        return output::emit(text);
    }
    refuse_input(path, inputs)?;
    let write = || -> io::Result<()> {
        // A device or a pipe, such as /dev/stdout, cannot be replaced.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return fs::write(path, text);
        }
        let target = path.canonicalize().unwrap_or(path.into());
        let new = staged(&target, text.as_bytes(), None)?;
        keep_unless_own(&target, text)?;
        Ok(new.persist(&target).map(drop)?)
    };
    write().map_err(|error| unwritable(path, &error))
}

/// In a folder that is an input, only ccmctl's own files may be replaced.
pub fn refuse_input<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<(), Failure> {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    let resolved_folder = folder_of(path).canonicalize().unwrap_or_default();
    let holds_it = |input: PathBuf| {
        let is_inside = target.starts_with(&input) || resolved_folder.starts_with(&input);
        input == target || (is_inside && !fs::read(&target).is_ok_and(|old| old.is_empty() || is_own(&old)))
    };
    match target.is_file() && inputs.into_iter().filter_map(|input| input.canonicalize().ok()).any(holds_it) {
        true => Err(Failure::new(format!("{} is an input, and is left as it is", path.display()))
            .hint("save under another name")),
        false => Ok(()),
    }
}

pub fn remove(path: &Path) -> Result<()> {
    keep_unless_own(path, "").and_then(|()| fs::remove_file(path)).map_err(|error| unwritable(path, &error))
}

fn keep_unless_own(target: &Path, new: &str) -> io::Result<()> {
    let old = match fs::read(target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        old => old?,
    };
    if !old.is_empty() && old != new.as_bytes() && !is_own(&old) {
        let (copy, _) = keep(target, &old, "replaced")?;
        output::note(&report::paragraph(&format!("What {} held is now in {}.", target.display(), copy.display())));
    }
    Ok(())
}

/// Rewrites all of the files or none, each with its owner and its mode. Returns where the old ones are kept: what leaves
/// an installer's config may be the only copy of a credential.
pub fn all(changes: &[FileChange]) -> Result<Vec<PathBuf>> {
    let (mut ready, mut copies) = (Vec::new(), Vec::new());
    let mut prepare = |change: &FileChange| -> io::Result<()> {
        let target = change.path.canonicalize()?;
        let (old, metadata) = (fs::read(&target)?, target.metadata()?);
        if text::decode(&old).ok().as_ref() != Some(&change.old.text) {
            return Err(io::Error::other("it has changed since it was read"));
        }
        let both = [staged(&target, change.new.as_bytes(), Some(&metadata))?, staged(&target, &old, Some(&metadata))?];
        copies.push(keep(&target, &old, "in-tree")?);
        ready.push((target, both));
        Ok(())
    };
    let mut outcome =
        changes.iter().try_for_each(|change| prepare(change).map_err(|error| unwritable(&change.path, &error)));
    let mut replaced = Vec::new();
    for (target, [new, old]) in ready {
        outcome =
            outcome.and_then(|()| new.persist(&target).map(drop).map_err(|error| unwritable(&target, &error.error)));
        replaced.extend(outcome.is_ok().then_some((target, old)));
    }
    if outcome.is_err() {
        replaced.into_iter().try_for_each(|(target, old)| old.persist(target).map(drop))?;
        copies.iter().filter(|(_, is_new)| *is_new).for_each(|(copy, _)| _ = fs::remove_file(copy));
    }
    outcome.map(|()| copies.into_iter().map(|(copy, _)| copy).collect())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Its name starts with a dot, so no kubelet loads it.
fn staged(target: &Path, content: &[u8], model: Option<&Metadata>) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder_of(target))?;
    file.write_all(content)?;
    if let Some(model) = model {
        fchown(file.as_file(), Some(model.uid()), Some(model.gid()))?;
        file.as_file().set_permissions(model.permissions())?;
    }
    file.as_file().sync_all().map(|()| file)
}

/// Saves `old` beside the file, under a name that is free or has just that. Also returns whether the copy is new.
fn keep(target: &Path, old: &[u8], extension: &str) -> io::Result<(PathBuf, bool)> {
    // A kubelet and Helm load every file of their folders that does not start with a dot.
    let text = text::decode_lossy(old).0;
    // A template cannot be parsed.
    let is_pod = text.lines().any(|line| line.trim_end() == "kind: Pod")
        || yaml::document(&text).is_ok_and(|pod| pod["kind"] == "Pod");
    let is_loaded = is_pod || folder_of(target).iter().any(|part| part == "manifests" || part == "templates");
    // Helm passes over such a file only directly in `templates`.
    let is_charts = |folder: &&Path| folder.ends_with("templates") && folder.with_file_name("Chart.yaml").exists();
    let folder = target.ancestors().find(is_charts).unwrap_or(folder_of(target));
    let name = target.strip_prefix(folder).unwrap_or(target).to_string_lossy().replace('/', "_");
    let name = format!("{}{name}", if is_loaded { "." } else { "" });
    let numbers = [String::new()].into_iter().chain((2..).map(|number| format!(".{number}")));
    let mut paths = numbers.map(|number| folder.join(format!("{name}{number}.{extension}")));
    let copy = paths.find(|path| path.symlink_metadata().is_err() || fs::read(path).is_ok_and(|kept| kept == old));
    let copy = copy.ok_or(io::ErrorKind::AlreadyExists)?;
    let is_new = !copy.exists();
    if is_new {
        staged(target, old, Some(&target.metadata()?))?.persist_noclobber(&copy)?;
    }
    Ok((copy, is_new))
}

fn unwritable(path: &Path, error: &io::Error) -> anyhow::Error {
    let cause = if error.kind() == io::ErrorKind::Other { error.to_string() } else { error.kind().to_string() };
    Failure::new(format!("cannot write {}: {cause}", path.display()))
        .hint("check the folder, its permissions and the file's owner")
        .into()
}
