//! `settings.tsv`, which says what each minor refuses.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use crate::model::{Component, Minor};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SettingKind {
    Provider,
    Flag,
    Gate,
    Plugin,
}

pub struct Setting {
    pub is_about_clouds: bool,
    pub since: Minor,
    /// With the one value that a gate takes from then on.
    locked: Option<(When, bool)>,
    gone: Option<When>,
}

/// The two differ where no binary of the minors between could be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct When {
    pub certain: Minor,
    pub earliest: Minor,
}

/// Kind, program and name.
type Key = (SettingKind, &'static str, &'static str);

fn lines() -> impl Iterator<Item = &'static str> {
    include_str!("settings.tsv").lines().filter(|line| !line.starts_with('#'))
}

fn row(line: &'static str) -> Option<(Key, Setting)> {
    let [topic, kind, program, name, since, locked, gone] = line.split('\t').collect::<Vec<_>>()[..] else {
        return None;
    };
    let kinds = [
        ("provider", SettingKind::Provider),
        ("flag", SettingKind::Flag),
        ("gate", SettingKind::Gate),
        ("plugin", SettingKind::Plugin),
    ];
    let (_, kind) = kinds.into_iter().find(|(word, _)| *word == kind)?;
    let when = |text: &str| {
        let (earliest, certain) = text.split_once('-').unwrap_or((text, text));
        Some(When { earliest: Minor(earliest.parse().ok()?), certain: Minor(certain.parse().ok()?) })
    };
    let locked = match locked.split_once('=') {
        Some((from, value)) => Some((when(from)?, value.parse().ok()?)),
        None => None,
    };
    let gone = if gone == "-" { None } else { Some(when(gone)?) };
    Some((
        (kind, program, name),
        Setting { is_about_clouds: topic == "cloud", since: Minor(since.parse().ok()?), locked, gone },
    ))
}

impl Setting {
    pub fn find(kind: SettingKind, component: Component, name: &str) -> Option<&'static Self> {
        static TABLE: LazyLock<BTreeMap<&str, Vec<(Key, Setting)>>> = LazyLock::new(|| {
            let mut table = BTreeMap::<_, Vec<_>>::new();
            lines().filter_map(row).for_each(|row| table.entry(row.0.2).or_default().push(row));
            table
        });
        let mut rows = TABLE.get(name)?.iter();
        rows.find(|((its, program, _), _)| *its == kind && ["*", component.program()].contains(program))
            .map(|(_, setting)| setting)
    }

    /// `value` is a gate's.
    pub fn fatal_from(&self, value: Option<bool>) -> Option<When> {
        self.locked.filter(|(_, only)| value.is_some_and(|value| value != *only)).map(|(when, _)| when).or(self.gone)
    }
}

/// The gates about clouds that no component of this minor lets you turn off.
pub fn settled_gates(minor: Minor) -> impl Iterator<Item = &'static str> {
    let is_settled = move |setting: &Setting| setting.fatal_from(Some(false)).is_some_and(|when| minor >= when.certain);
    let rows = lines().filter(|line| line.starts_with("cloud\tgate\t*")).filter_map(row);
    rows.filter(move |(_, setting)| is_settled(setting)).map(|((.., name), _)| name)
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.earliest == self.certain {
            true => write!(f, "{}", self.certain),
            false => write!(f, "some release between {} and {}", self.earliest, self.certain),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::release::VOLUME_PLUGINS;

    #[test]
    fn every_row_can_be_read_and_the_volume_plugins_agree_with_theirs() {
        assert_eq!(lines().find(|line| row(line).is_none()), None);
        for plugin in &VOLUME_PLUGINS {
            let gate = Setting::find(SettingKind::Gate, Component::Kubelet, plugin.gate).unwrap();
            assert_eq!(gate.fatal_from(Some(false)).unwrap().certain, plugin.locked, "{}", plugin.gate);
        }
    }
}
