use std::sync::LazyLock;

use regex::Regex;
use similar::{Change, ChangeTag, TextDiff};

use super::edit::word_edits;
use super::manifest_mask::mask_manifest;
use super::{kubeadm, kubelet_config, pod};
use crate::model::{Place, Rewrite, TextEdit, TextKind};
use crate::syntax::redact::{MASK, pattern};
use crate::syntax::systemd::{self, Slot};
use crate::syntax::{SyntaxError, yaml};

/// Plans edits of a masked text.
pub fn rewrite(masked: &str, edits: Vec<TextEdit>) -> Result<Rewrite, SyntaxError> {
    let kind = match edits.first().map(|edit| &edit.place) {
        Some(Place::Container { .. }) => TextKind::Manifest,
        Some(Place::KubeadmArgs { .. }) => TextKind::KubeadmConfig,
        Some(Place::KubeletGates) => TextKind::KubeletConfig,
        Some(Place::FileVariable { .. }) => TextKind::EnvironmentFile,
        Some(Place::UnitVariable { .. } | Place::ExecStart) => TextKind::Unit,
        None => return Err(SyntaxError::new("there is nothing to edit")),
    };
    Ok(Rewrite { kind, before: masked.into(), after: apply(masked, &edits)?, edits })
}

/// Makes planned edits in the real text, and checks that the result is the one that the plan showed.
pub fn replay(real: &str, rewrite: &Rewrite) -> Result<String, SyntaxError> {
    let edited = apply(real, &rewrite.edits)?;
    (mask(&edited, rewrite.kind) == rewrite.after).then_some(edited).ok_or_else(SyntaxError::unsafe_edit)
}

/// Takes a replayed rewrite back, with no copy of the real original: the lines that it kept come from the
/// real text, and the others from the plan, where they must be unmasked.
pub fn unplay(real: &str, rewrite: &Rewrite) -> Result<String, SyntaxError> {
    let real_lines: Vec<_> = real.split_inclusive('\n').collect();
    let diff = TextDiff::from_lines(&rewrite.after, &rewrite.before);
    let line = |change: Change<&str>| match change.tag() {
        ChangeTag::Equal => real_lines.get(change.old_index()?).map(ToString::to_string),
        ChangeTag::Insert => Some(change.value().to_string()).filter(|line| !line.contains(MASK)),
        ChangeTag::Delete => Some(String::new()),
    };
    let restored: String =
        diff.iter_all_changes().map(line).collect::<Option<_>>().ok_or_else(SyntaxError::unsafe_edit)?;
    (mask(&restored, rewrite.kind) == rewrite.before).then_some(restored).ok_or_else(SyntaxError::unsafe_edit)
}

/// Whether a saved rewrite makes the same edits of the same text as a fresh one. An earlier release hid less, and
/// wrote a hidden value on one line, so the saved texts are masked again and the form of a mask does not count.
pub fn is_same_rewrite(saved: &Rewrite, fresh: &Rewrite) -> bool {
    static HIDDEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r#"(?:[|>][-+0-9]*\s[\s#]*)?["']?{MASK}(?:[\s\\]+{MASK})*["']?"#)));
    let is_same =
        |old: &str, new: &str| HIDDEN.replace_all(&mask(old, saved.kind), MASK) == HIDDEN.replace_all(new, MASK);
    saved == fresh
        || ((saved.kind, &saved.edits) == (fresh.kind, &fresh.edits)
            && is_same(&saved.before, &fresh.before)
            && is_same(&saved.after, &fresh.after))
}

/// A text that cannot be parsed cannot be masked, so none of it is shown.
pub fn mask(real: &str, kind: TextKind) -> String {
    let masked = match kind {
        TextKind::Manifest => mask_manifest(real),
        TextKind::KubeadmConfig => kubeadm::mask(real),
        TextKind::KubeletConfig => kubelet_config::mask(real),
        TextKind::EnvironmentFile => Ok(systemd::mask_env_file(real)),
        TextKind::Unit => Ok(systemd::mask_unit(real)),
    };
    masked.unwrap_or_else(|error| format!("(not shown, as it cannot be read: {error})\n"))
}

fn apply(text: &str, edits: &[TextEdit]) -> Result<String, SyntaxError> {
    edits.iter().try_fold(text.to_string(), |text, TextEdit { place, flags }| {
        let in_slot =
            |slot: Slot| systemd::edit_words(&text, &slot, &word_edits(&systemd::words(&text, &slot)?, flags));
        match place {
            Place::Container { name } => {
                let mut wanted = yaml::document(&text)?;
                pod::edit(&mut wanted, name, flags)?;
                yaml::reconcile(&text, &wanted)
            }
            Place::KubeadmArgs { component } => kubeadm::edit(&text, *component, flags),
            Place::KubeletGates => kubelet_config::edit(&text, flags),
            Place::FileVariable { name } => in_slot(Slot::FileVariable(name.clone())),
            Place::UnitVariable { name } => in_slot(Slot::UnitVariable(name.clone())),
            Place::ExecStart => in_slot(Slot::ExecStart),
        }
    })
}
