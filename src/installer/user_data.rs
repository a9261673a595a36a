//! Files inside a config: cloud-init's, Butane's, a ConfigMap's, and the parts of a MIME archive.

use serde_json::Value;

use super::rewriter::USER_DATA;
use super::tree::items_at;
use super::{Rewriter, script};
use crate::syntax::{SyntaxError, encoded, kind, text};

pub fn rewrite_mime(file: &str, rewriter: &mut Rewriter) -> Result<String, SyntaxError> {
    let bodies = kind::mime_bodies(file).into_iter().map(|body| Ok((body.clone(), rewriter.embedded(&file[body])?)));
    Ok(text::splice(file, bodies.collect::<Result<_, SyntaxError>>()?))
}

pub fn rewrite_files_in(document: &mut Value, rewriter: &mut Rewriter) -> Result<(), SyntaxError> {
    if ["write_files", "runcmd", "bootcmd"].iter().any(|key| document[key].is_array()) {
        files_and_commands(document, "/write_files", &["/bootcmd", "/runcmd"], rewriter)?;
        rewriter.installer = Some(USER_DATA);
    }
    strings(document, rewriter)
}

/// Any string of several lines may be a file.
fn strings(value: &mut Value, rewriter: &mut Rewriter) -> Result<(), SyntaxError> {
    match value {
        Value::String(text) if text.contains('\n') => *text = rewriter.embedded(text)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| strings(item, rewriter))?,
        Value::Object(fields) => {
            let is_done = |key: &str| ["metadata", "status", "write_files", "runcmd", "bootcmd"].contains(&key);
            fields.iter_mut().filter(|(key, _)| !is_done(key)).try_for_each(|(_, field)| strings(field, rewriter))?
        }
        _ => {}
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
        let Some(old) = encoded::decode(content, &encoding) else { continue };
        let new = rewriter.embedded(&old)?;
        if new != old {
            let is_encoded = *content != old;
            *content = encoded::encode(&new, &encoding).ok_or_else(SyntaxError::unsafe_edit)?;
            rewriter.decoded.extend(is_encoded.then_some([old, new]));
        }
    }
    for pointer in commands {
        for command in items_at(holder, pointer) {
            let command = match command {
                // As in `[sh, -c, SCRIPT]`.
                Value::Array(words) if words.len() == 3 && words[1] == "-c" => &mut words[2],
                command => command,
            };
            if let Value::String(command) = command {
                *command = script::rewrite(command, rewriter)?;
            }
        }
    }
    Ok(())
}
