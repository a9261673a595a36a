//! A CCM's roles during an update. Rules that the operator has added stay.

use serde_json::{Value, json};

use crate::flags::pod::items;
use crate::model::{Change, Kind, Manifest, ObjectRef};
use crate::strategy::Update;

/// What the roles allow.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// What either release needs.
    Both,
    /// The same, but not to delete a Node: some CCMs have no controller for that which could be left out.
    BothWithoutDeletion,
    New,
}

fn without_deletion(mut rule: Value) -> Value {
    if rule["resources"] == json!(["nodes"]) {
        rule["verbs"] = items(&rule["verbs"]).iter().filter(|verb| *verb != "delete").cloned().collect();
    }
    rule
}

fn live<'a>(update: &Update<'a>, object: &ObjectRef) -> Option<&'a Value> {
    let mut objects = update.new.snapshot.existing_objects.items().iter();
    objects.find(|found| Kind::of(found).is_some_and(|kind| ObjectRef::of(kind, found) == *object))
}

fn with_access(update: &Update, new: &Manifest, access: Access) -> Option<Manifest> {
    let old = update.objects[0]
        .iter()
        .find(|old| old.object == new.object)
        .map_or(&[][..], |old| items(&old.content["rules"]));
    let (wanted, mut role) = (items(&new.content["rules"]), new.clone());
    // An earlier run may have been cut off with the deletion withheld.
    let whole =
        |rule: &Value| wanted.iter().find(|own| without_deletion(Value::clone(own)) == *rule).unwrap_or(rule).clone();
    let mut rules: Vec<_> = items(live(update, &new.object)?.get("rules")?).iter().map(whole).collect();
    rules
        .extend(wanted.iter().filter(|rule| !old.contains(rule) && !rules.contains(rule)).cloned().collect::<Vec<_>>());
    rules.retain(|rule| access != Access::New || wanted.contains(rule) || !old.contains(rule));
    role.content["rules"] = rules
        .into_iter()
        .map(|rule| if access == Access::BothWithoutDeletion { without_deletion(rule) } else { rule })
        .collect();
    role.content.sort_all_objects();
    Some(role)
}

/// Takes the roles from one state to another. `None` is the state that they are in now.
pub fn change(update: &Update, from: Option<Access>, to: Access) -> Vec<Change> {
    let put = |new: &Manifest| {
        let mut before = from
            .map_or_else(|| live(update, &new.object).cloned(), |from| Some(with_access(update, new, from)?.content))?;
        before.sort_all_objects();
        let manifest = with_access(update, new, to).filter(|role| role.content["rules"] != before["rules"])?;
        Some(Change::PutObject { manifest, before: Some(before) })
    };
    update.objects[1].iter().filter_map(put).collect()
}

/// The objects that only the new release has, such as a node manager.
pub fn new_objects<'a>(update: &'a Update) -> impl DoubleEndedIterator<Item = &'a Manifest> {
    update.objects[1].iter().filter(|new| update.objects[0].iter().all(|old| old.object != new.object))
}
