//! Makes a text mean another value, with as few changes as it takes.
//!
//! It mends the first difference, parses again, and goes on. So an anchor is edited before its aliases are looked at,
//! and an alias is written out only if it must differ from its anchor.

use serde_json::{Map, Value};

use super::layout::{self, Members, Splice};
use super::tree::{self, Node, Shape};
use crate::syntax::SyntaxError;

const MERGE: &str = "<<";
/// Far more than any edit takes. It ends a walk that makes no progress.
const MOST_STEPS: usize = 300;

/// The result is read by a second parser, which must see exactly `wanted`.
pub fn reconcile(text: &str, wanted: &Value) -> Result<String, SyntaxError> {
    let body = text.trim_start_matches('\u{feff}');
    let (mark, mut text) = (&text[..text.len() - body.len()], body.to_string());
    let mut now = super::document(&text)?;
    // A step that misses its aim can double the text each time.
    let longest = 4 * (text.len() + format!("{wanted:#}").len());
    for _ in 0..MOST_STEPS {
        if now == *wanted {
            return Ok(format!("{mark}{text}"));
        }
        let root = tree::parse(&text).filter(|_| text.len() <= longest).ok_or_else(SyntaxError::unsafe_edit)?;
        let step = Walk { text: &text, root: &root }.step(&root, None, &now, wanted);
        let (range, new) =
            step.filter(|(range, _)| text.get(range.clone()).is_some()).ok_or_else(SyntaxError::unsafe_edit)?;
        text.replace_range(range, &new);
        now = super::document(&text).map_err(|_| SyntaxError::unsafe_edit())?;
    }
    Err(SyntaxError::unsafe_edit())
}

struct Walk<'a> {
    text: &'a str,
    root: &'a Node,
}

impl Walk<'_> {
    fn step(&self, node: &Node, key: Option<&Node>, now: &Value, wanted: &Value) -> Option<Splice> {
        match (&node.shape, now, wanted) {
            (Shape::Map { is_flow, entries }, Value::Object(now), Value::Object(wanted))
                if !wanted.is_empty() && (!entries.is_empty() || key.is_none()) =>
            {
                self.in_map(node, entries, *is_flow, now, wanted)
            }
            (Shape::List { items, .. }, Value::Array(now), Value::Array(wanted)) if !wanted.is_empty() => {
                self.in_list(node, items, now, wanted)
            }
            // An alias of a scalar that stays follows it, and is mended in its turn.
            (Shape::Scalar { .. }, ..) if wanted.is_string() => layout::replace(self.text, node, key, wanted),
            _ => self.free(node, now).or_else(|| layout::replace(self.text, node, key, wanted)),
        }
    }

    fn in_map(
        &self,
        node: &Node,
        entries: &[(Node, Node)],
        is_flow: bool,
        now: &Map<String, Value>,
        wanted: &Map<String, Value>,
    ) -> Option<Splice> {
        let members = Members::of(self.text, node)?;
        let place = |name: &str| entries.iter().position(|(key, _)| key.text() == Some(name));
        for (index, (key, value)) in entries.iter().enumerate().filter(|(_, (key, _))| key.text() != Some(MERGE)) {
            let name = key.text()?;
            match (now.get(name)?, wanted.get(name)) {
                (old, Some(new)) if old != new => return self.step(value, (!is_flow).then_some(key), old, new),
                (old, None) if entries.len() > 1 => return self.free(value, old).or_else(|| members.remove(index)),
                _ => {}
            }
        }
        // A key that a merge brings in can be overridden. To be rid of it, the merge must go.
        let merge = place(MERGE).filter(|_| now.keys().any(|name| !wanted.contains_key(name)));
        let mut index = 0;
        for (name, value) in wanted {
            match place(name) {
                Some(at) => index = index.max(at + 1),
                None if merge.is_none() && now.get(name) == Some(value) => {}
                None => return members.insert(index.max(place(MERGE).map_or(0, |at| at + 1)), Some(name), value),
            }
        }
        members.remove(merge?)
    }

    fn in_list(&self, node: &Node, items: &[Node], now: &[Value], wanted: &[Value]) -> Option<Splice> {
        let members = Members::of(self.text, node)?;
        let at = now.iter().zip(wanted).take_while(|(old, new)| old == new).count();
        let remove = || self.free(items.get(at)?, &now[at]).or_else(|| members.remove(at));
        let (Some(old), Some(new)) = (now.get(at), wanted.get(at)) else {
            return wanted.get(at).map_or_else(remove, |new| members.insert(at, None, new));
        };
        let is_among = |item: &Value, others: &[Value]| others.iter().any(|other| is_akin(item, other));
        match (is_among(old, &wanted[at..]), is_among(new, &now[at..])) {
            _ if is_akin(old, new) && !now[at..].contains(new) && !wanted[at..].contains(old) => {
                self.step(items.get(at)?, None, old, new)
            }
            (true, false) => members.insert(at, None, new),
            (false, true) => remove(),
            _ if now.len() > wanted.len() => remove(),
            _ if now.len() < wanted.len() => members.insert(at, None, new),
            _ => self.step(items.get(at)?, None, old, new),
        }
    }

    /// Before a node goes, each alias of an anchor in it is written out.
    fn free(&self, node: &Node, value: &Value) -> Option<Splice> {
        let is_its_alias = |other: &&Node| matches!(other.shape, Shape::Alias(anchor) if Some(anchor) == node.anchor);
        let alias = node.anchor.and_then(|_| self.root.walk().into_iter().find(is_its_alias));
        if let Some(alias) = alias {
            return Some((alias.span.clone(), layout::inline("", value, true)));
        }
        match &node.shape {
            Shape::Map { entries, .. } => {
                entries.iter().find_map(|(key, below)| self.free(below, value.get(key.text()?)?))
            }
            Shape::List { items, .. } => {
                items.iter().enumerate().find_map(|(at, item)| self.free(item, value.get(at)?))
            }
            _ => None,
        }
    }
}

/// Whether one item is the other, edited: the same flag, or an object of the same name.
fn is_akin(a: &Value, b: &Value) -> bool {
    let identity = |item: &Value| match item {
        Value::String(text) => text.split('=').next().map(Value::from),
        _ => ["name", "path", "metadata"].iter().find_map(|key| item.get(key)).cloned(),
    };
    a == b || identity(a).is_some_and(|identity_of_a| Some(identity_of_a) == identity(b))
}
