//! What a new machine runs at its first boot: cloud-init, shell scripts, and MIME archives of both.

use std::io::{Read, Write};
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use regex::Regex;
use serde_json::Value;

use super::config::items_at;
use super::{Rewriter, kubeadm};
use crate::model::{Component, Scope};
use crate::syntax::redact::pattern;
use crate::syntax::{SyntaxError, text};

const NAME: &str = "user-data";
/// Far more than any cloud takes as user-data.
const LARGEST_FILE: u64 = 16 << 20;

static BOUNDARY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i)\A\s*(?:MIME-Version:.*\s+)?Content-Type: multipart/\w+;\s*boundary="?([^"\r\n]+)"#)
});

pub fn is_script_or_mime(file: &str) -> bool {
    file.starts_with("#!") || file.starts_with("#cloud-boothook") || BOUNDARY.is_match(file)
}

pub fn rewrite(file: &str, rewriter: &mut Rewriter) -> Result<String, SyntaxError> {
    let Some(boundary) = BOUNDARY.captures(file).map(|found| format!("\n--{}", &found[1])) else {
        return script(file, rewriter);
    };
    let blank_line = text::line_ending(file).repeat(2);
    let part = |part: &str| match part.split_once(&blank_line) {
        Some((headers, body)) if headers.contains("text/cloud-config") => {
            Ok([headers, &blank_line, &rewriter.documents(body)?].concat())
        }
        _ => script(part, rewriter),
    };
    Ok(file.split(&boundary).map(part).collect::<Result<Vec<_>, _>>()?.join(&boundary))
}

pub fn rewrite_cloud_config(document: &mut Value, rewriter: &mut Rewriter) -> Result<(), SyntaxError> {
    if ["write_files", "runcmd", "bootcmd"].iter().any(|key| document[key].is_array()) {
        files_and_commands(document, "/write_files", &["/bootcmd", "/runcmd"], rewriter)?;
        rewriter.installer = Some(NAME);
    }
    Ok(())
}

/// Rewrites the files and commands at these pointers, which Cluster API has in the same form.
pub fn files_and_commands(
    holder: &mut Value,
    files: &str,
    commands: &[&str],
    rewriter: &mut Rewriter,
) -> Result<(), SyntaxError> {
    for file in items_at(holder, files) {
        let encoding = file["encoding"].as_str().unwrap_or_default().to_string();
        let Some(Value::String(content)) = file.get_mut("content") else { continue };
        let Some(old) = decode(content, &encoding) else { continue };
        let new = if old.contains(kubeadm::GROUP) && !old.contains("<<") {
            rewriter.documents(&old)?
        } else {
            script(&old, rewriter)?
        };
        if new != old {
            *content = encode(&new, &encoding).ok_or_else(SyntaxError::unsafe_edit)?;
        }
    }
    for pointer in commands {
        for command in items_at(holder, pointer) {
            if let Value::String(command) = command {
                *command = script(command, rewriter)?;
            }
        }
    }
    Ok(())
}

/// `None` for a file that is not text.
fn decode(content: &str, encoding: &str) -> Option<String> {
    if !encoding.contains("64") {
        return Some(content.into());
    }
    let (bytes, mut text) = (BASE64.decode(content.replace(char::is_whitespace, "")).ok()?, String::new());
    match encoding.contains("gz") {
        true => GzDecoder::new(bytes.as_slice())
            .take(LARGEST_FILE)
            .read_to_string(&mut text)
            .ok()
            .filter(|size| (*size as u64) < LARGEST_FILE)
            .map(|_| text),
        false => String::from_utf8(bytes).ok(),
    }
}

fn encode(text: &str, encoding: &str) -> Option<String> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    match (encoding.contains("64"), encoding.contains("gz")) {
        (false, _) => Some(text.into()),
        (true, false) => Some(BASE64.encode(text)),
        (true, true) => {
            packer.write_all(text.as_bytes()).and_then(|()| packer.finish()).ok().map(|bytes| BASE64.encode(bytes))
        }
    }
}

/// Rewrites kubeadm's documents in here-documents, and the kubelet's flags in variables.
fn script(script: &str, rewriter: &mut Rewriter) -> Result<String, SyntaxError> {
    static HERE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"<<(-?) *\\?["']?([\w-]+)["']?"#));
    let (mut result, mut lines) = (String::new(), script.split_inclusive('\n').peekable());
    while let Some(line) = lines.next() {
        result += &kubelet_variable(line, rewriter);
        let Some(start) = HERE.captures(line).filter(|_| !line.trim_start().starts_with('#')) else { continue };
        // A shift and a here-string have no such line.
        if !lines.clone().any(|line| line.trim() == &start[2]) {
            continue;
        }
        let body: String = std::iter::from_fn(|| lines.next_if(|line| line.trim() != &start[2])).collect();
        if !body.contains(kubeadm::GROUP) {
            result += &self::script(&body, rewriter)?;
            continue;
        }
        // With `<<-` the shell drops leading tabs, which YAML would refuse.
        let tabs = if start[1].is_empty() { "" } else { &body[..body.len() - body.trim_start_matches('\t').len()] };
        let plain: String = body.split_inclusive('\n').map(|line| line.strip_prefix(tabs).unwrap_or(line)).collect();
        let lines_before = result.matches('\n').count();
        let new = rewriter
            .documents(&plain)
            .map_err(|error| SyntaxError { line: error.line.map(|line| line + lines_before), ..error })?;
        result
            .extend(new.split_inclusive('\n').flat_map(|line| [if line.trim().is_empty() { "" } else { tabs }, line]));
        rewriter.installer = Some(NAME);
    }
    Ok(result)
}

/// As in `KUBELET_EXTRA_ARGS=--cloud-provider=NAME`.
fn kubelet_variable(line: &str, rewriter: &mut Rewriter) -> String {
    static PROVIDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(KUBELET_\w+=.*--cloud-provider[= ])(\w+)"));
    static CONFIG: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#" +--cloud-config[= ][^\s"']+|--cloud-config[= ][^\s"']+ *"#));
    let Some(found) = PROVIDER.captures(line).filter(|_| !line.trim_start().starts_with('#')) else {
        return line.into();
    };
    rewriter.installer = Some(NAME);
    let words = line.split([' ', '"', '\'', '\r', '\n']).filter_map(|word| Some(word[word.find("--")?..].to_string()));
    let args: Vec<_> =
        words.filter(|word| word.contains('=')).chain([format!("--cloud-provider={}", &found[2])]).collect();
    rewriter.declare(Component::Kubelet, ("", &Value::Null), Scope::Template, &args);
    let is_in_tree = rewriter.learn_cloud(Some(&found[2]));
    let others = rewriter.edits(Component::Kubelet, &["--cloud-provider=external".into()]);
    for edit in others {
        rewriter.note(format!("Where a script sets the kubelet's flags, also {edit}."));
    }
    if is_in_tree { CONFIG.replace_all(&PROVIDER.replace(line, "${1}external"), "").into_owned() } else { line.into() }
}
