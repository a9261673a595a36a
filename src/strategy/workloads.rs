//! What an update changes in the workloads that share one Secret: the CCM's, or those of one CSI driver.
//!
//! Each is generated twice, for before and for after, and only the difference goes into what runs. So whatever the
//! operator has added or tuned stays.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::flags::template;
use crate::model::{Failure, MigrationSpec, ObjectRef, Secrets, Snapshot, Workload};
use crate::provider::{self, Config};
use crate::syntax::redact::MASK;

/// The cluster with the config that its CCM has, or with the config that the command line asks for.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub snapshot: &'a Snapshot,
    /// Its `image` is the CCM's on this side.
    pub spec: &'a MigrationSpec,
    pub secrets: &'a Secrets,
}

pub struct Workloads {
    pub templates: Vec<TemplateChange>,
    pub secret: SecretChange,
}

/// Both are masked. `after` names the Secret by its lasting name.
pub struct TemplateChange {
    pub workload: ObjectRef,
    pub before: Value,
    pub after: Value,
    /// An earlier run has begun an update of it.
    pub is_marked: bool,
}

/// By key.
pub type Data = BTreeMap<String, String>;

pub struct SecretChange {
    pub object: ObjectRef,
    /// Both are masked, so a new password shows only in `changed`.
    pub before: Data,
    pub after: Data,
    pub changed: Vec<String>,
    /// An earlier run has proven the values in the second Secret, and has not moved the pods back to this one.
    pub is_next_proven: bool,
    pub has_next: bool,
    /// The real values of `after`.
    values: Secrets,
}

fn is_config(key: &str) -> bool {
    key.ends_with(".conf") || key.ends_with(".json")
}

fn is_same(key: &str, a: Option<&String>, b: Option<&String>) -> bool {
    a == b || a.zip(b).is_some_and(|(a, b)| is_config(key) && provider::say_the_same(a, b))
}

fn masked(data: &Data) -> Data {
    let mask =
        |key: &str, text: &str| Config::parse(text).ok().filter(|_| is_config(key)).map(|config| config.masked());
    data.iter().map(|(key, text)| (key.clone(), mask(key, text).unwrap_or(MASK.into()))).collect()
}

fn data_of(secret: &ObjectRef, secrets: &Secrets) -> Data {
    let prefix = Secrets::key_in(secret, "");
    secrets.expose_all().filter_map(|(name, value)| Some((name.strip_prefix(&prefix)?.into(), value.into()))).collect()
}

/// The real values of these keys.
pub(super) fn real(keys: Data, values: &Secrets) -> Data {
    keys.into_keys().filter_map(|key| Some((key.clone(), values.expose(&key)?.into()))).collect()
}

impl SecretChange {
    /// Makes the change from `old` to `new` in what the Secret holds. Where that is not ccmctl's, `old` stands for it.
    pub(super) fn of(
        object: ObjectRef,
        users: &[&Workload],
        secrets: &Secrets,
        [old, new]: [&Data; 2],
        is_own: bool,
    ) -> Result<Self, Failure> {
        let (next, mut values) = (object.next_secret(), Secrets::default());
        let is_next_proven = users.iter().any(|user| template::secrets(&user.template).contains(&next.name));
        let live = if is_own { data_of(if is_next_proven { &next } else { &object }, secrets) } else { old.clone() };
        let mut data = live.clone();
        for key in old.keys().chain(new.keys()).filter(|key| !is_same(key, old.get(*key), new.get(*key))) {
            let value = match (live.get(key), old.get(key), new.get(key)) {
                (Some(live), Some(old), Some(new)) if is_config(key) => {
                    Some(provider::merged(live, old, new).map_err(|error| {
                        Failure::new(format!("cannot make the change in {key} of {object}: {error}"))
                            .hint("make it there by hand first")
                    })?)
                }
                (.., new) => new.cloned(),
            };
            match value {
                Some(value) => data.insert(key.clone(), value),
                None => data.remove(key),
            };
        }
        let mut changed: Vec<_> = live
            .keys()
            .chain(data.keys())
            .filter(|key| !is_same(key, live.get(*key), data.get(*key)))
            .cloned()
            .collect();
        changed.sort();
        changed.dedup();
        if is_next_proven && !changed.is_empty() {
            let failure =
                Failure::blocked(format!("nothing was changed: an earlier update has left its config in {next}"));
            return Err(failure.hint("finish that update with `ccmctl upgrade`, and then run this again"));
        }
        for (key, value) in &data {
            [&object, &next].into_iter().for_each(|secret| values.insert(Secrets::key_in(secret, key), value));
        }
        let has_next = !data_of(&next, secrets).is_empty();
        Ok(Self { object, before: masked(&live), after: masked(&data), changed, is_next_proven, has_next, values })
    }

    /// The pods are proven with the second Secret, so that the lasting one stays as it is until then.
    pub fn uses_next(&self) -> bool {
        self.is_next_proven || !self.changed.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.expose_all()
    }
}

impl TemplateChange {
    /// `old` and `new` are generated pod templates.
    pub(super) fn of(live: &Workload, [old, new]: [&Value; 2], secret: &SecretChange) -> Self {
        let lasting = template::with_secret(&live.template, &secret.object.next_secret().name, &secret.object.name);
        // A variable that the operator has set in the template would hide its new value.
        let after = template::merge(&lasting, &template::without_variables(old, &secret.changed), new);
        Self { workload: live.object.clone(), before: live.template.clone(), after, is_marked: live.has_pending_update }
    }
}

impl Workloads {
    /// A template as it is while it is proven.
    pub fn staged(&self, change: &TemplateChange) -> Value {
        let (name, next) = (&self.secret.object.name, self.secret.object.next_secret().name);
        template::with_secret(&change.after, name, if self.secret.uses_next() { &next } else { name })
    }

    /// Those that have something new to prove.
    pub fn changed(&self) -> impl Iterator<Item = &TemplateChange> {
        self.templates.iter().filter(|change| self.staged(change) != change.before)
    }

    pub fn has_change(&self) -> bool {
        self.changed().next().is_some() || !self.secret.changed.is_empty()
    }

    /// An earlier run has left something to finish, or to take back.
    pub fn is_unfinished(&self) -> bool {
        self.secret.has_next || self.templates.iter().any(|change| change.is_marked)
    }
}
