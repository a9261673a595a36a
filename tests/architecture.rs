//! Holds the source to the rules of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// A module imports only from rows above its own.
const ROWS: [&[&str]; 8] = [
    &["model", "syntax"],
    &["release", "flags", "workload", "cluster", "host"],
    &["provider", "installer", "state"],
    &["strategy"],
    &["collect", "audit", "execute"],
    &["plan"],
    &["workflow", "report"],
    &["cli"],
];
const PURE: [&str; 10] =
    ["model", "syntax", "release", "flags", "workload", "provider", "installer", "strategy", "audit", "plan"];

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
            ["tests.rs", "fake.rs", "recorded.rs", "samples.rs", "sim/"].iter().any(|mark| path.contains(mark));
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
        (r"\b(tokio|std::(fs|env|process|net)|stdin)\b|\basync\s", |module| !PURE.contains(&module)),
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

/// The names below `crate`.
type Item = Vec<String>;

/// `a::{b, c::{d, self}}` gives `a::b`, `a::c::d` and `a::c::self`.
fn leaves(tree: &str) -> Vec<String> {
    let (mut prefixes, mut path, mut found) = (Vec::new(), String::new(), Vec::new());
    for c in tree.chars().chain([',']) {
        match c {
            '{' => prefixes.push(std::mem::take(&mut path).trim().to_string()),
            ',' | '}' => {
                let leaf = std::mem::take(&mut path);
                found.extend(leaf.split_whitespace().next().map(|leaf| prefixes.concat() + leaf));
                prefixes.truncate(prefixes.len() - usize::from(c == '}'));
            }
            _ => path.push(c),
        }
    }
    found
}

struct Modules(BTreeMap<Item, String>);

impl Modules {
    fn of<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let name =
            |path: &str| path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(String::from).collect();
        Self(files.map(|(path, code)| (name(path), code.into())).collect())
    }

    /// All that a module names by a path: in a `use`, or in its code.
    fn named_by(&self, module: &Item) -> Vec<Item> {
        static PATH: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(?m)^\s*(?:pub\S* )?use ([^;]+);|\b((?:crate|super)(?:::\w+)+)").ok());
        let found = PATH.iter().flat_map(|path| path.captures_iter(&self.0[module]));
        let paths = found.filter_map(|found| Some(leaves(found.get(1).or(found.get(2))?.as_str()))).flatten();
        let absolute = |path: String| {
            path.split("::").fold(module.clone(), |mut item, part| {
                match part {
                    "crate" => item.clear(),
                    "super" => _ = item.pop(),
                    "self" => {}
                    name => item.push(name.into()),
                }
                item
            })
        };
        paths.map(absolute).collect()
    }

    /// The module that defines an item, through any that passes it on.
    fn home(&self, item: &[String], named: &BTreeMap<&Item, Vec<Item>>) -> Option<Item> {
        let length = (1..=item.len()).rfind(|length| self.0.contains_key(&item[..*length]))?;
        let (module, Some(name)) = (item[..length].to_vec(), item.get(length)) else { return Some(item.into()) };
        let defines = |module: &[String]| {
            let definitions =
                ["struct", "enum", "fn", "const", "static", "type", "trait"].map(|word| format!("pub {word} {name}"));
            let is_whole = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            self.0.get(module).is_some_and(|code| {
                code.lines().any(|line| definitions.iter().any(|start| line.strip_prefix(start).is_some_and(is_whole)))
            })
        };
        let passed_on = named[&module].iter().find_map(|other| match other.split_last()? {
            (last, from) if last == "*" => defines(from).then(|| from.to_vec()),
            (last, from) if last == name && from != module && self.0.contains_key(from) => self.home(other, named),
            _ => None,
        });
        Some(passed_on.filter(|_| !defines(&module)).unwrap_or(module))
    }

    /// The modules that are on a cycle of imports. A parent and its children may import each other.
    fn entangled(&self) -> Vec<String> {
        let named: BTreeMap<_, _> = self.0.keys().map(|module| (module, self.named_by(module))).collect();
        let imports_of = |module: &Item| -> BTreeSet<Item> {
            let homes = named[module].iter().filter_map(|item| self.home(item, &named));
            homes.filter(|home| !home.starts_with(module) && !module.starts_with(home)).collect()
        };
        let mut left: BTreeMap<_, _> = self.0.keys().map(|module| (module.clone(), imports_of(module))).collect();
        loop {
            let is_end = |module: &Item| {
                !left[module].iter().any(|other| left.contains_key(other))
                    || !left.values().any(|all| all.contains(module))
            };
            let ends: Vec<_> = left.keys().filter(|module| is_end(module)).cloned().collect();
            if ends.is_empty() {
                return left.keys().map(|module| module.join("::")).collect();
            }
            left.retain(|module, _| !ends.contains(module));
        }
    }
}

#[test]
fn no_files_import_each_other() {
    let sources = sources();
    let modules = Modules::of(sources.iter().map(|(_, path, code)| (path.as_str(), code.as_str())));
    assert_eq!(modules.entangled(), [""; 0]);
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    let parent = "pub use one::*;\npub use two::Two;\npub struct Parent;";
    for back in [
        "use super::one::One;",
        "use super::{Parent, One};",
        "use crate::a::{self, one::{self}};",
        "fn f(_: super::One) {}",
    ] {
        let two = |code| [("a/mod.rs", parent), ("a/one.rs", "use super::Two;\npub struct One;"), ("a/two.rs", code)];
        assert_eq!(Modules::of(two(back).into_iter()).entangled(), ["a::one", "a::two"], "{back}");
        assert_eq!(Modules::of(two("use super::Parent;").into_iter()).entangled(), [""; 0]);
    }
}
