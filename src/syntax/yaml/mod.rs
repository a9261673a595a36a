//! YAML and JSON: reading, writing, and editing in place.

pub mod dump;
mod layout;
mod limits;
mod located;
mod mask;
mod reconcile;
mod stream;
#[cfg(test)]
mod tests;
mod tree;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::located::{Field, Layout, Snippet};
pub use self::mask::{Shown, mask};
pub use self::reconcile::reconcile;
pub use self::stream::{rewrite, split};
use super::SyntaxError;

/// Reads every document, with anchors and merge keys resolved. Empty documents are left out.
pub fn documents(text: &str) -> Result<Vec<Value>, SyntaxError> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with(['{', '[']) {
        // Several kubectl outputs in one file are a JSON stream, which is not YAML.
        if let Ok(values) = serde_json::Deserializer::from_str(text).into_iter().collect() {
            return Ok(values);
        }
    }
    limits::check(text)?;
    let mut documents = Vec::new();
    for document in serde_yaml::Deserializer::from_str(text) {
        let mut value = serde_yaml::Value::deserialize(document).map_err(without_content)?;
        value.apply_merge().map_err(without_content)?;
        let value =
            serde_json::to_value(value).map_err(|_| SyntaxError::new("a mapping has a key that is not text"))?;
        documents.extend((!value.is_null()).then_some(value));
    }
    Ok(documents)
}

pub fn document(text: &str) -> Result<Value, SyntaxError> {
    let [document] = documents(text)?.try_into().map_err(|_| SyntaxError::new("expected one YAML document"))?;
    Ok(document)
}

/// Of a text that `split` has cut out. If it has several, that is reported on `line`.
pub fn optional_document(text: &str, line: Option<usize>) -> Result<Option<Value>, SyntaxError> {
    let mut documents = documents(text)?;
    match documents.len() {
        0 | 1 => Ok(documents.pop()),
        _ => Err(SyntaxError { line, cause: "its documents are not separated by ---".into() }),
    }
}

/// The parser's own message can quote a value.
fn without_content(error: serde_yaml::Error) -> SyntaxError {
    let message = error.to_string();
    let cause = match message.split(" at line").next().filter(|cause| !cause.contains(['"', '`'])) {
        _ if message.contains("duplicate entry") => "a key appears twice",
        Some(cause) => cause,
        None => "a value has the wrong form",
    };
    SyntaxError { line: error.location().map(|at| at.line()), cause: format!("not valid YAML or JSON: {cause}") }
}

/// serde_yaml would leave `no` and `on` unquoted, which Kubernetes reads as booleans.
pub fn write(value: &impl Serialize) -> Result<String, SyntaxError> {
    let options = serde_saphyr::ser_options! { compact_list_indent: true, min_fold_chars: usize::MAX, folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).map_err(|error| SyntaxError::new(error.to_string()))
}

/// A change at a JSON pointer.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Replaces a scalar, or adds a key to a mapping.
    Set(String, String),
    /// Inserts into a sequence, before the index that ends the pointer.
    Insert(String, Value),
    Remove(String),
}

impl Edit {
    /// The parent's pointer, and the key or index in it.
    fn place(&self) -> Option<(&str, String)> {
        let (Self::Set(pointer, _) | Self::Insert(pointer, _) | Self::Remove(pointer)) = self;
        pointer.rsplit_once('/').map(|(parent, last)| (parent, last.replace("~1", "/").replace("~0", "~")))
    }
}

/// Makes the edits one after the other.
pub fn edit(text: &str, edits: &[Edit]) -> Result<String, SyntaxError> {
    let mut wanted = document(text)?;
    apply(&mut wanted, edits)?;
    reconcile(text, &wanted)
}

/// The same in a parsed document.
pub fn apply(document: &mut Value, edits: &[Edit]) -> Result<(), SyntaxError> {
    edits.iter().try_for_each(|edit| edit_value(document, edit)).ok_or_else(SyntaxError::unsafe_edit)
}

fn edit_value(document: &mut Value, edit: &Edit) -> Option<()> {
    let (parent, last) = edit.place()?;
    let index = last.parse::<usize>().ok();
    match (document.pointer_mut(parent)?, edit) {
        (Value::Object(map), Edit::Set(_, value)) => drop(map.insert(last, value.as_str().into())),
        (Value::Object(map), Edit::Remove(_)) => drop(map.shift_remove(&last)?),
        (Value::Array(items), Edit::Set(_, value)) => *items.get_mut(index?)? = value.as_str().into(),
        (Value::Array(items), Edit::Remove(_)) => drop(items.remove(index.filter(|at| *at < items.len())?)),
        (Value::Array(items), Edit::Insert(_, value)) => {
            items.insert(index.filter(|at| *at <= items.len())?, value.clone())
        }
        _ => return None,
    }
    Some(())
}
