//! Takes ccmctl's edit back in a text that someone has changed since, such as `kubeadm upgrade`. Only what the edit
//! changed is touched.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::edit::word_edits;
use super::pod::{self, items};
use super::{CONTROLLERS, Flags, effective, extra_args, kubeadm};
use crate::model::{Component, FlagEdit, TextKind};
use crate::syntax::argv::WordEdit;
use crate::syntax::{SyntaxError, systemd, yaml};

/// Before ccmctl's edit, just after it, and now.
pub type Versions<T> = [T; 3];

pub struct Rebased {
    pub text: String,
    /// Flags that the edit changed, and someone has changed again. They get their old values too.
    pub conflicts: Vec<String>,
}

/// It works on masked and on real texts alike.
pub fn rebase(kind: TextKind, component: Component, texts: Versions<&str>) -> Result<Rebased, SyntaxError> {
    let mut conflicts = Vec::new();
    let text = match kind {
        TextKind::Manifest => manifest(component, texts, &mut conflicts)?,
        TextKind::KubeadmConfig => kubeadm_config(component, texts, &mut conflicts)?,
        // Only `upgrade` edits that file, and no rollback takes its edits back.
        TextKind::KubeletConfig => return Err(SyntaxError::unsafe_edit()),
        TextKind::EnvironmentFile | TextKind::Unit => unit_file(texts, &mut conflicts)?,
    };
    Ok(Rebased { text, conflicts })
}

fn documents([old, edited, now]: Versions<&str>) -> Result<Versions<Value>, SyntaxError> {
    Ok([yaml::document(old)?, yaml::document(edited)?, yaml::document(now)?])
}

fn manifest(component: Component, texts: Versions<&str>, conflicts: &mut Vec<String>) -> Result<String, SyntaxError> {
    let pods = documents(texts)?;
    let [old, edited, now] = pods.each_ref().map(|pod| pod::container_of(&pod["spec"], component));
    let containers = [old?, edited?, now?];
    let words = containers.map(|(_, container)| pod::command_line(container));
    let ((index, _), [old, edited, now]) = (containers[2], &pods);
    let mut wanted = now.clone();
    let at = format!("/spec/containers/{index}");
    yaml::apply(&mut wanted, &pod::command_line_edits(containers[2].1, &at, reversed_words(&words, conflicts))?)?;
    let container = &mut wanted["spec"]["containers"][index];
    restore_items(container, "volumeMounts", "mountPath", [containers[0].1, containers[1].1]);
    restore_items(&mut wanted["spec"], "volumes", "name", [&old["spec"], &edited["spec"]]);
    let [before, after] = [old, edited].map(|pod| &pod["metadata"]["annotations"]);
    let keys = [before, after].into_iter().filter_map(Value::as_object).flat_map(|annotations| annotations.keys());
    for key in keys.filter(|key| before[key] != after[key]) {
        json_patch::merge(&mut wanted, &json!({"metadata": {"annotations": {key: before[key]}}}));
        if wanted["metadata"]["annotations"] == json!({}) {
            extra_args::remove(&mut wanted["metadata"], "annotations");
        }
    }
    yaml::reconcile(texts[2], &wanted)
}

fn kubeadm_config(
    component: Component,
    texts: Versions<&str>,
    conflicts: &mut Vec<String>,
) -> Result<String, SyntaxError> {
    let (configs, name) = (documents(texts)?, kubeadm::section(component));
    let words = configs.each_ref().map(|config| extra_args::words(&config[name]["extraArgs"]));
    let [old, edited, mut wanted] = configs;
    let form = kubeadm::form(&wanted);
    extra_args::edit_section(&mut wanted, name, form, &reversed_flags(&words, conflicts));
    if let Some(section) = wanted.get_mut(name) {
        restore_items(section, "extraVolumes", "mountPath", [&old[name], &edited[name]]);
    }
    yaml::reconcile(texts[2], &wanted)
}

fn unit_file([old, edited, now]: Versions<&str>, conflicts: &mut Vec<String>) -> Result<String, SyntaxError> {
    let slots: BTreeSet<_> = [old, edited].into_iter().flat_map(systemd::flag_slots).map(|found| found.slot).collect();
    slots.iter().try_fold(now.to_string(), |now, slot| {
        let [old, edited] = [old, edited].map(|text| systemd::words(text, slot).unwrap_or_default());
        if old == edited {
            return Ok(now);
        }
        let edits = reversed_words(&[old, edited, systemd::words(&now, slot)?], conflicts);
        systemd::edit_words(&now, slot, &edits)
    })
}

/// Gives a list back the items that the edit took, and takes those that it added.
fn restore_items(holder: &mut Value, list: &str, key: &str, earlier: [&Value; 2]) {
    let [old, edited] = earlier.map(|holder| items(&holder[list]));
    let has = |list: &[Value], item: &Value| list.iter().any(|other| other[key] == item[key]);
    let mut now = items(&holder[list]).to_vec();
    now.retain(|item| has(old, item) || !has(edited, item));
    for (index, item) in old.iter().enumerate().filter(|(_, item)| !has(edited, item)) {
        if !has(&now, item) {
            now.insert(index.min(now.len()), item.clone());
        }
    }
    if now != items(&holder[list]) {
        json_patch::merge(holder, &json!({list: Some(now).filter(|now| !now.is_empty())}));
    }
}

/// A flag that the edit removed comes back in its old form and place.
fn reversed_words(words: &Versions<Vec<String>>, conflicts: &mut Vec<String>) -> Vec<WordEdit> {
    let [old, _, now] = words.each_ref().map(|words| Flags::of(words));
    let (present, removed): (Vec<_>, Vec<_>) =
        reversed_flags(words, conflicts).into_iter().partition(|edit| now.has(edit.name()));
    let mut edits = word_edits(&words[2], &present);
    let mut place = now.0.first().map_or(words[2].len(), |first| first.words.start);
    for flag in &old.0 {
        if let Some(neighbour) = now.uses(&flag.name).last() {
            place = neighbour.words.end;
        } else if removed.iter().any(|edit| edit.name() == flag.name) {
            edits.extend(words[0][flag.words.clone()].iter().map(|word| WordEdit::Insert(place, word.clone())));
        }
    }
    edits
}

fn reversed_flags(words: &Versions<Vec<String>>, conflicts: &mut Vec<String>) -> Vec<FlagEdit> {
    let flags = words.each_ref().map(|words| Flags::of(words));
    let mut edits = Vec::new();
    for name in flags[0].names().union(&flags[1].names()) {
        let [old, edited, now] =
            flags.each_ref().map(|flags| flags.uses(name).last().map(|flag| flag.value.unwrap_or("true")));
        let [old_items, edited_items, mut now_items] = flags.each_ref().map(|flags| flags.list(name));
        if old_items == edited_items && old == edited {
            continue;
        } else if *name == "feature-gates" {
            let [old, edited] = [&flags[0], &flags[1]].map(Flags::feature_gates);
            let changed = old.keys().chain(edited.keys()).filter(|gate| old.get(*gate) != edited.get(*gate));
            let gates: BTreeMap<_, _> = changed.map(|gate| (gate.clone(), old.get(gate).copied())).collect();
            edits.push(FlagEdit::Gates { gates });
        } else if [CONTROLLERS, "enable-admission-plugins"].contains(name) && now != edited && now.is_some() {
            now_items.retain(|item| old_items.contains(item) || !edited_items.contains(item));
            let lost = old_items.iter().filter(|item| !edited_items.contains(item) && !now_items.contains(item));
            edits.push(FlagEdit::set(name, &[now_items.clone(), lost.copied().collect()].concat().join(",")));
        } else {
            conflicts.extend((now != old && now != edited).then(|| format!("--{name}")));
            edits.push(old.map_or(FlagEdit::remove(name), |old| FlagEdit::set(name, old)));
        }
    }
    effective(&words[2], edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_keeps_its_new_image_and_flags_and_gets_its_mount_back() {
        let pod = |tag: &str, flags: &str, has_config: bool| {
            let flags: String = flags.split(' ').map(|flag| format!("    - {flag}\n")).collect();
            let [mount, volume] = [
                "    - mountPath: /cloud.conf\n      name: cloud\n",
                "  - name: cloud\n    hostPath:\n      path: /cloud.conf\n",
            ]
            .map(|text| if has_config { text } else { "" });
            format!(
                "spec:\n  containers:\n  - name: kube-apiserver\n    image: a:{tag}\n    command:\n    - kube-apiserver\n{flags}    \
                 volumeMounts:\n    - mountPath: /certs\n      name: certs\n{mount}  volumes:\n  - name: certs\n{volume}"
            )
        };
        let old =
            "--a=1 --cloud-config=/cloud.conf --cloud-provider=aws --enable-admission-plugins=A,PersistentVolumeLabel";
        let texts = [
            pod("v1", old, true),
            pod("v1", "--a=1 --enable-admission-plugins=A", false),
            pod("v2", "--a=2 --enable-admission-plugins=B --new=1", false),
        ];
        let rebased = rebase(TextKind::Manifest, Component::ApiServer, texts.each_ref().map(String::as_str)).unwrap();
        let wanted = "--a=2 --cloud-config=/cloud.conf --cloud-provider=aws --enable-admission-plugins=B,PersistentVolumeLabel --new=1";
        assert_eq!((rebased.text.replace('"', ""), rebased.conflicts), (pod("v2", wanted, true), vec![]));
    }

    #[test]
    fn only_a_flag_that_both_changed_is_a_conflict() {
        let old = "ARGS=\"--cloud-config /c --v=2 --cloud-provider=aws --feature-gates=A=true\"\n";
        let edited = "ARGS=\"--v=2 --cloud-provider=external --hostname-override=a --feature-gates=A=true,B=true\"\n";
        for (name, conflicts) in [("a", vec![]), ("b", vec!["--hostname-override"])] {
            let change = |text: &str| format!("# note\n{}", text.replace("v=2", "v=4").replace("A=true", "A=false"));
            let now = change(edited).replace("override=a", &format!("override={name}"));
            let rebased = rebase(TextKind::EnvironmentFile, Component::Kubelet, [old, edited, &now]).unwrap();
            assert_eq!(rebased.text, change(old));
            assert_eq!(rebased.conflicts, conflicts);
        }
    }
}
