//! YAML and JSON, one document at a time. One that cannot be parsed does not keep the others from being read.

use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

use super::{cloud_config, objects, read_document, read_snippets, read_text};
use crate::collect::files::part::Part;
use crate::collect::files::reader::Reader;
use crate::collect::input::LARGEST_CONFIG;
use crate::flags::spelling;
use crate::model::{Format, Kind, Snapshot};
use crate::release::VOLUME_PLUGINS;
use crate::syntax::redact::pattern;
use crate::syntax::template::{self, Hidden};
use crate::syntax::yaml::{self, Field, Layout, dump};
use crate::syntax::{SyntaxError, comments, shell, text};

/// Parsed, a document takes up to fifty times its size.
const LARGEST_DOCUMENT: usize = 16 << 20;
const CUT_SHORT: &str = "the list has no kind, so it was cut short; dump it again";

pub fn read(reader: &mut Reader, part: &Part) {
    // As a tree, a large snapshot would take too much memory.
    let may_be_snapshot = part.depth == 0 && part.text.lines().take(2).any(|line| line.contains(Snapshot::KIND));
    if may_be_snapshot && let Ok(snapshot) = Snapshot::open(part.text, "") {
        return reader.reading.snapshot = Some(Box::new(snapshot));
    }
    let documents = dump::json_stream(part.text).unwrap_or_else(|| yaml::split(part.text));
    let is_alone = documents.len() == 1;
    let mut is_known = false;
    for (lines_before, text) in documents {
        let part = &part.section(lines_before, text);
        is_known |= match (text.len() > LARGEST_CONFIG).then(|| dump::list(text)).flatten() {
            Some(list) => read_large_list(reader, part, list),
            None => read_one(reader, part, None),
        };
    }
    if !is_known && (is_alone || part.text.len() < LARGEST_CONFIG) {
        cloud_config::read(reader, part);
    }
}

fn parse(text: &str) -> Result<Value, SyntaxError> {
    if text.len() > LARGEST_DOCUMENT {
        return Err(SyntaxError::new(format!("a document may have at most {} MiB", LARGEST_DOCUMENT >> 20)));
    }
    Ok(yaml::optional_document(text, None)?.unwrap_or_default())
}

/// Returns whether a reader knew it. With `item_of`, the text is an item of a list of that kind.
fn read_one(reader: &mut Reader, part: &Part, item_of: Option<Option<Kind>>) -> bool {
    let (outer_minor, outer_template) = (reader.minor, reader.template.clone());
    let is_known = match parse(part.text) {
        Ok(value) => read_parsed(reader, part, value, item_of, None),
        Err(error) => {
            let hidden = template::hide(part.text);
            match (hidden.text != part.text).then(|| parse(&hidden.text)) {
                Some(Ok(value)) => read_parsed(reader, &part.section(0, &hidden.text), value, item_of, Some(&hidden)),
                template => {
                    note_unparsed(reader, part, &error, template.is_some());
                    read_text(reader, part);
                    false
                }
            }
        }
    };
    (reader.minor, reader.template) = (outer_minor, outer_template);
    is_known
}

fn read_parsed(
    reader: &mut Reader,
    part: &Part,
    mut value: Value,
    item_of: Option<Option<Kind>>,
    hidden: Option<&Hidden>,
) -> bool {
    if !value.is_object() && !value.is_array() {
        read_text(reader, part);
        return false;
    } else if value["kind"] == Snapshot::KIND {
        match Snapshot::open(&value.to_string(), &reader.input.name) {
            Ok(snapshot) => reader.reading.snapshot = (part.depth == 0).then(|| Box::new(snapshot)),
            Err(failure) => reader.fail(failure, true),
        }
        return true;
    } else if value["kind"].as_str().is_some_and(|kind| kind.starts_with("ccmctl ")) {
        // A saved plan quotes the lines that it changes.
        return true;
    }
    let (misspelt, layout) = (normalise(&mut value), Layout::of(part.text));
    let root = layout.field(&value);
    let root = root.items().into_iter().next().filter(|_| item_of.is_some()).unwrap_or(root);
    let is_known = read_object(reader, part, root, item_of.flatten(), hidden);
    if let Some(key) = misspelt.filter(|_| is_known) {
        let line = text::lines_with(part.text, key).first().map_or(1, |line| part.line_of(*line));
        let problem = format!("has {key} in another letter case, which its real reader passes over");
        reader.report_form(line, &problem, "spell it as shown");
    }
    read_snippets(reader, part, layout.snippets());
    is_known
}

/// Only for the kinds that ccmctl reads: any other has its own spelling.
fn normalise(value: &mut Value) -> Option<&'static str> {
    static GROUPS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^(?:v1$|apps/|batch/|storage\.k8s|kubeadm\.|kubelet\.|kops|kubeone\.|(?:bootstrap\.|controlplane\.)?cluster\.x-k8s)",
        )
    });
    let version = value.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case("apiVersion"))?.1.as_str()?;
    GROUPS.is_match(version).then(|| spelling::normalise(value))?
}

/// The items of a raw API list, such as a NodeList, have no kind of their own.
fn read_object(reader: &mut Reader, part: &Part, object: Field, listed: Option<Kind>, hidden: Option<&Hidden>) -> bool {
    reader.reading.links.add(object.value);
    let kind = object.value["kind"].as_str();
    let is_list = kind.map_or(object.value["apiVersion"] == "v1", |kind| kind.ends_with("List"));
    if is_list && object.value["items"].is_array() {
        let Some(listed) = start_list(reader, part, kind.unwrap_or_default()) else { return true };
        let items = object.get("items").items().into_iter();
        return items.fold(listed.is_some(), |any, item| read_object(reader, part, item, listed, hidden) | any);
    }
    read_document(reader, part, object) || objects::read(reader, part, object, listed, hidden)
}

/// Returns the kind of its items, if it says one. `None` if it is not whole.
fn start_list(reader: &mut Reader, part: &Part, kind: &str) -> Option<Option<Kind>> {
    if kind.is_empty() {
        reader.fail(reader.input.invalid(&SyntaxError::new(CUT_SHORT)), true);
        return None;
    }
    let listed = Kind::of(&serde_json::json!({"kind": kind.strip_suffix("List")}));
    reader.reading.is_dump |= part.depth == 0;
    reader.reading.listed.extend(listed.filter(|_| part.depth == 0));
    Some(listed)
}

/// Nearly all items of a dump have no flag and no file in them, and need no more than their first line.
fn read_large_list(reader: &mut Reader, part: &Part, list: dump::List) -> bool {
    static HAS_FLAGS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i-u)cloud[-_]?(?:provider|volume)|kube-(?:apiserver|controller|scheduler)|kubeadm\.k8s|kubelet\.config|cluster\.x-k8s\.io/v"#,
        )
    });
    let Some(listed) = start_list(reader, part, &list.kind) else { return true };
    for batch in list.items.chunks(256) {
        let plain = |(_, text): &(usize, &str)| match (!HAS_FLAGS.is_match(text)).then(|| parse(text).ok())?? {
            Value::Array(mut one) => one.pop(),
            item => Some(item),
        };
        for ((lines_before, text), item) in batch.iter().zip(batch.par_iter().map(plain).collect::<Vec<_>>()) {
            let part = &part.section(*lines_before, text);
            match item {
                Some(item) => objects::read(reader, part, Layout::none().field(&item), listed, None),
                None => read_one(reader, part, Some(listed)),
            };
        }
    }
    true
}

/// The search finds flags in any text. What it cannot find is a volume, an object of a dump, or an installer's own
/// setting for the provider.
fn note_unparsed(reader: &mut Reader, part: &Part, error: &SyntaxError, is_template: bool) {
    static HIDES: LazyLock<Regex> = LazyLock::new(|| {
        let volumes =
            VOLUME_PLUGINS.iter().map(|plugin| format!(r#"^[\s-]*"?{}"?:|provisioner.*{}"#, plugin.field, plugin.name));
        pattern(&format!(
            r#"(?m){}|^\s*"?kind"?: *"?(?:KubeOneCluster|ccmctl snapshot)|^apiVersion: *kops|^\s*cloud_provider:"#,
            volumes.collect::<Vec<_>>().join("|")
        ))
    });
    static IS_CONFIG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?m)^[\s-]*cloud-provider:|^apiVersion: *kubeadm|^\s*"?providerID"?:|^items:|^ {0,4}"items": *\["#)
    });
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)(?:configRef|[rR]ef):\s*\n(?:.*\n){0,3}?\s*name: *(.+?)\s*$"));
    let code = comments::blank(part.text);
    NAME.captures_iter(&code).for_each(|found| reader.reading.links.add_unparsed_use(&found[1]));
    let is_schema = code.contains("CustomResourceDefinition") || code.contains("openAPIV3Schema");
    // What a here-document holds is read by itself.
    let may_hide = !is_schema
        && shell::here_documents(&code).is_empty()
        && (HIDES.is_match(&code) || (!is_template && part.depth == 0 && IS_CONFIG.is_match(&code)));
    let error = SyntaxError { line: error.line.map(|line| part.line_of(line)), ..error.clone() };
    if may_hide || part.depth == 0 {
        reader.fail(reader.input.invalid(&error), may_hide);
    }
}
