//! The parser beside Go's own, which `tests/gcfg` wraps.

use std::io::{Seek, Write};
use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::*;

const FILES: usize = 25_000;

/// Lines that are mostly right, so that a fault is often the only one of its file.
fn files() -> impl Strategy<Value = String> {
    let header = r#"[ \t]?\[ ?(global|GLOBAL|other|sub|Sub ?"([a b.;#\]é\r]|\\\\|\\"){1,3}") ?\]( ?[;#]c)?"#;
    let value = r#"([ab=é' \t\r\[\]]|\\"|\\\r?\n|"([a #;\t\r]|\\[\\"nt]){0,3}"){0,5}([;#].{0,2})?"#;
    let entry = (r"[ \t]?(k|K|a-b|A-B|list|é1)[ \t]?=", value).prop_map(|(key, value)| key + &value);
    let switch = r#"(on|list)|on ?= ?("?(true|False|YES|no|On|off|1|0)"?|t|2|)( ;c)?"#;
    let line = prop_oneof![2 => header, 6 => entry, 2 => switch, 1 => "[ \t]{0,2}([;#].{0,4})?"];
    let lines = prop::collection::vec((line, "\n|\n|\r\n"), 0..6);
    let slip = prop::option::weighted(
        0.5,
        (any::<prop::sample::Index>(), r#"[\\"\[\]=#; \n\r\x00_.1-]|[²Ⅷ٣\u{a0}\u{feff}\u{c}]|"#, 0..2usize),
    );
    ("\\[global\\]\n|\\[sub \"a\"\\]\n|\\[global\\]\r\n|", lines, slip, any::<bool>()).prop_map(
        |(first, lines, slip, is_ended)| {
            let text = lines.into_iter().fold(first, |text, (line, end)| text + &line + &end);
            let mut chars: Vec<_> = (if is_ended { &text } else { text.trim_end_matches('\n') }).chars().collect();
            if let Some((at, new, removed)) = slip {
                let at = at.index(chars.len() + 1);
                chars.splice(at..(at + removed).min(chars.len()), new.chars());
            }
            chars.into_iter().collect()
        },
    )
}

/// What gcfg would put into the Go program's struct.
fn read(text: &str) -> Option<Value> {
    let document = Document::parse(text).ok()?;
    let section = |name: &str, subsection: Option<&str>| {
        let mut fields = json!({"Text": "", "Dashed": "", "Switch": false, "List": null});
        for entry in document.entries().iter().filter(|entry| entry.subsection.as_deref() == subsection) {
            let mut list = fields["List"].as_array().cloned().unwrap_or_default();
            list.push(json!(entry.value));
            match ["k", "a-b", "on", "list"].iter().position(|key| entry.is(name, key)) {
                Some(0) => fields["Text"] = entry.value.clone()?.into(),
                Some(1) => fields["Dashed"] = entry.value.clone()?.into(),
                Some(2) => fields["Switch"] = entry.as_bool()?.into(),
                Some(_) => fields["List"] = json!(entry.value.as_ref().map(|_| list)),
                None => {}
            }
        }
        Some(fields)
    };
    let mut subsections = json!({});
    for header in document.headers.iter().filter(|header| header.section.eq_ignore_ascii_case("sub")) {
        subsections[header.subsection.as_deref().unwrap_or_default()] = section("sub", header.subsection.as_deref())?;
    }
    Some(json!({"Global": section("global", None)?, "Sub": subsections}))
}

#[test]
#[ignore = "needs Go"]
fn agrees_with_gos_gcfg() {
    let (mut runner, strategy) = (TestRunner::deterministic(), files());
    let files: Vec<_> = (0..FILES).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(files.iter().map(|text| format!("{}\n", json!(text))).collect::<String>().as_bytes()).unwrap();
    input.rewind().unwrap();
    let output = Command::new("go").args(["run", "."]).current_dir("tests/gcfg").stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let answers = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Option<Value>>();
    let answers: Vec<_> = answers.map(Result::unwrap).collect();

    let (accepted, distinct) = (answers.iter().flatten().count(), BTreeSet::from_iter(&files).len());
    println!("{FILES} files, {distinct} distinct; gcfg accepts {accepted}");
    assert!(answers.len() == FILES && accepted >= 10_000 && FILES - accepted >= 10_000);
    let mut differences: Vec<_> = files.iter().zip(&answers).filter(|(text, answer)| read(text) != **answer).collect();
    differences.sort_by_key(|(text, _)| text.len());
    for (text, answer) in differences.iter().take(20) {
        println!("{text:?}\n  gcfg: {}\n  ours: {}", json!(answer), json!(read(text)));
    }
    assert_eq!(differences.len(), 0);
}
