//! YAML and JSON: reading, writing, and editing in place.

use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use yaml_edit::{YamlFile, YamlNode};

use super::{SyntaxError, text};

/// Reads every document, with anchors and merge keys resolved. Empty documents are left out.
pub fn documents(text: &str) -> Result<Vec<Value>, SyntaxError> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with(['{', '[']) {
        // Several kubectl outputs in one file are a JSON stream, which is not YAML.
        if let Ok(values) = serde_json::Deserializer::from_str(text).into_iter().collect() {
            return Ok(values);
        }
    }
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

/// Makes the edits one after the other. After each, a second parser must see exactly that change.
pub fn edit(text: &str, edits: &[Edit]) -> Result<String, SyntaxError> {
    let (mut text, mut expected) = (text.to_string(), document(text)?);
    for edit in edits {
        edit_value(&mut expected, edit).ok_or_else(SyntaxError::unsafe_edit)?;
        let edited = edit_text(&text, edit).filter(|edited| document(edited).is_ok_and(|value| value == expected));
        text = edited.ok_or_else(SyntaxError::unsafe_edit)?;
    }
    Ok(text)
}

/// Makes an edit in a parsed document.
pub fn edit_value(document: &mut Value, edit: &Edit) -> Option<()> {
    let (parent, last) = edit.place()?;
    let last = last.as_str();
    let index = last.parse::<usize>().ok();
    match (document.pointer_mut(parent)?, edit) {
        (Value::Object(map), Edit::Set(_, value)) => drop(map.insert(last.into(), value.as_str().into())),
        (Value::Object(map), Edit::Remove(_)) => drop(map.shift_remove(last)?),
        (Value::Array(items), Edit::Set(_, value)) => *items.get_mut(index?)? = value.as_str().into(),
        (Value::Array(items), Edit::Remove(_)) => drop(items.remove(index.filter(|at| *at < items.len())?)),
        (Value::Array(items), Edit::Insert(_, value)) => {
            items.insert(index.filter(|at| *at <= items.len())?, value.clone())
        }
        _ => return None,
    }
    Some(())
}

fn edit_text(text: &str, edit: &Edit) -> Option<String> {
    let (parent, last) = edit.place()?;
    let last = last.as_str();
    let file = YamlFile::from_str(text).ok()?;
    let root = YamlNode::Mapping(file.document()?.as_mapping()?);
    let child = |node: &YamlNode, step: &str| node.get(step).or_else(|| node.get_item(step.parse().ok()?));
    let parent = parent.split('/').skip(1).try_fold(root, |node, step| child(&node, step))?;
    match (edit, child(&parent, last)) {
        (Edit::Set(_, value), Some(old)) if !span(&old).is_empty() => {
            let old = span(&old);
            let old = old.start..old.start + text[old].trim_end().len();
            return Some(text::splice(text, vec![(old.clone(), scalar_like(&text[old], value))]));
        }
        (Edit::Set(_, value), _) => parent.as_mapping()?.set(last, value.as_str()),
        (Edit::Insert(_, Value::String(value)), _) => {
            let (items, index) = (parent.as_sequence()?, last.parse().ok()?);
            items.insert(index, value.as_str());
            // The library quotes as it likes; write the new item as its neighbour is written.
            let text = file.to_string();
            let neighbour = items.get(if index == 0 { 1 } else { index - 1 }).map_or("", |node| &text[span(&node)]);
            return Some(text::splice(&text, vec![(span(&items.get(index)?), scalar_like(neighbour, value))]));
        }
        (Edit::Insert(_, value), _) => {
            let item = YamlFile::from_str(&write(value).ok()?).ok()?.document()?.as_mapping()?;
            parent.as_sequence()?.insert(last.parse().ok()?, item);
        }
        (Edit::Remove(_), _) => match &parent {
            YamlNode::Mapping(mapping) => drop(mapping.remove(last)?),
            _ => drop(parent.as_sequence()?.remove(last.parse().ok()?)?),
        },
    }
    Some(file.to_string())
}

fn span(node: &YamlNode) -> Range<usize> {
    let position = node.byte_range();
    position.start as usize..position.end as usize
}

/// Writes a string in the quoting style of `model`, where that style can hold it.
fn scalar_like(model: &str, value: &str) -> String {
    let is_word = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c));
    // Not a number, and none of YAML 1.1's booleans and nulls, which have at most five letters.
    let is_plain = is_word && value.len() > 5 && (value.starts_with("--") || value.starts_with(char::is_alphabetic));
    let was_plain_list =
        model.contains(',') && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=,".contains(c));
    match model.chars().next() {
        Some('\'') if !value.contains(['\'', '\n']) => format!("'{value}'"),
        Some('"') => Value::from(value).to_string(),
        _ if is_plain || (was_plain_list && value.len() > 5) => value.into(),
        _ => Value::from(value).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edits() -> [Edit; 3] {
        [
            Edit::Set("/c/1".into(), "--b=new".into()),
            Edit::Remove("/c/0".into()),
            Edit::Insert("/c/1".into(), "--z=added".into()),
        ]
    }

    #[test]
    fn edits_keep_comments_quoting_and_line_ends() {
        for (before, after) in [
            (
                "# é\nc:\n- --a\n- --b=old  # why\n- --c=kept\nd: 1\n",
                "# é\nc:\n- --b=new  # why\n- --z=added\n- --c=kept\nd: 1\n",
            ),
            ("c:\r\n  - '--a'\r\n  - '--b=old'\r\nd: 1\r\n", "c:\r\n  - '--b=new'\r\n  - '--z=added'\r\nd: 1\r\n"),
            (r#"{"c": ["--a", "--b=old"], "d": 1}"#, r#"{"c": ["--b=new", "--z=added"], "d": 1}"#),
        ] {
            assert_eq!(edit(before, &edits()).unwrap(), after);
        }
    }

    #[test]
    fn refuses_an_edit_that_an_alias_would_spread() {
        assert_eq!(edit("c: &c\n- --a\n- --b\nd: *c\n", &edits()), Err(SyntaxError::unsafe_edit()));
    }

    #[test]
    fn writes_strings_that_yaml_1_1_reads_as_strings() {
        let long = format!("--flag={}", "word ".repeat(40));
        let value = serde_json::json!({"a": ["on", "no", "0644"], "b": long.trim()});
        let text = write(&value).unwrap();
        assert!(text.starts_with("a:\n- \"on\"\n- \"no\"\n- \"0644\"\n"), "{text}");
        assert_eq!((document(&text).unwrap(), text.lines().count()), (value, 5));
    }

    #[test]
    fn an_error_names_the_line_and_not_the_value() {
        for text in ["a: 1\nb: [hunter2\n", "a: 1\nb: !!int hunter2\n", "hunter2: 1\nhunter2: 2\n"] {
            let error = documents(text).unwrap_err();
            assert!(error.line.is_some() && !error.cause.contains("hunter2"), "{error}");
        }
    }
}
