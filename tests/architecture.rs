//! Holds the source to the rules of docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module imports only from rows above its own.
const ROWS: [&[&str]; 7] = [
    &["model", "syntax"],
    &["release", "flags", "cluster", "host", "journal"],
    &["provider", "installer"],
    &["collect", "audit", "execute"],
    &["plan"],
    &["workflow", "report"],
    &["cli"],
];
const PURE: [&str; 8] = ["model", "syntax", "release", "flags", "provider", "installer", "audit", "plan"];

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// (module, path, code) of all that ships: no tests and no comments.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let source = |file: PathBuf| {
        let path = file.strip_prefix(&root).ok()?.to_str()?.to_string();
        let is_test =
            ["tests.rs", "fake.rs", "recorded.rs", "samples.rs", "simulation/"].iter().any(|mark| path.contains(mark));
        let text = fs::read_to_string(&file).ok().filter(|_| !is_test && path != "lib.rs" && path != "main.rs")?;
        let code = text.split("mod tests {").next()?.lines().filter(|line| !line.trim_start().starts_with("//"));
        Some((path.split(['/', '.']).next()?.into(), path, code.collect::<Vec<_>>().join("\n")))
    };
    let sources: Vec<_> = files_below(&root).into_iter().filter_map(source).collect();
    assert!(sources.len() > ROWS.len());
    sources
}

#[test]
fn imports_follow_the_rows() {
    let row = |module: &str| {
        ROWS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} is in no row"))
    };
    let import = Regex::new(r"crate::(\w+|\{)").unwrap();
    for (module, path, code) in sources() {
        for found in import.captures_iter(&code).filter(|found| found[1] != module) {
            let other = &found[1];
            assert!(row(other) < row(&module), "{path} imports {other}");
            assert!(!PURE.contains(&module.as_str()) || PURE.contains(&other), "{path} is pure, and {other} is not");
            assert!(module != "execute" || !["provider", "installer"].contains(&other), "{path} imports {other}");
        }
    }
}

#[test]
fn only_the_right_modules_do_io_print_or_name_a_cloud() {
    type MayDoIt = fn(&str) -> bool;
    let rules: [(&str, MayDoIt); 3] = [
        (r"\b(tokio|async|std::(fs|env|process|net)|stdin)\b", |module| !PURE.contains(&module)),
        (r"\b(e?print(ln)?!|(io|anstream)::std(out|err))", |module| ["cli", "report"].contains(&module)),
        (r#""(aws|openstack|vsphere|azure|gce|cloudstack|ibm|alibabacloud|digitalocean)""#, |module| {
            ["provider", "release"].contains(&module)
        }),
    ];
    for (pattern, may) in rules {
        let pattern = Regex::new(pattern).unwrap();
        for (_, path, code) in sources().iter().filter(|(module, ..)| !may(module)) {
            assert_eq!(pattern.find(code).map(|found| found.as_str()), None, "in {path}");
        }
    }
}
