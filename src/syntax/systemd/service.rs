use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Spanned, env_file, unit};
use crate::syntax::SyntaxError;
use crate::syntax::redact::pattern;

/// A part of a file that holds words of a command line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    ExecStart,
    UnitVariable(String),
    FileVariable(String),
}

/// A word of a service's command line, and where it is written.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub word: String,
    pub path: String,
    pub slot: Slot,
}

struct Source {
    value: Spanned,
    path: String,
    slot: Slot,
}

/// A unit with its drop-ins merged.
#[derive(Default)]
pub struct Service {
    exec_start: Option<Source>,
    environment: BTreeMap<String, Source>,
    /// With the `-` that makes one optional.
    environment_files: Vec<String>,
    /// Each is a name, or a whole assignment.
    unset: Vec<String>,
    pub pre_start_commands: Vec<String>,
}

impl Service {
    /// Takes (path, text) of the unit and its drop-ins, in the order in which systemd applies them.
    pub fn merge<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut service = Self::default();
        for (path, text) in files {
            for line in unit::directives(text) {
                let source = |value, slot| Source { value, path: path.into(), slot };
                match (line.key.as_str(), line.value.text.is_empty()) {
                    ("ExecStart", true) => service.exec_start = None,
                    ("ExecStart", false) => service.exec_start = Some(source(line.value, Slot::ExecStart)),
                    ("ExecStartPre", true) => service.pre_start_commands.clear(),
                    ("ExecStartPre", false) => service.pre_start_commands.push(line.value.text),
                    ("Environment", true) => service.environment.clear(),
                    ("Environment", false) => {
                        for set in line.assignments() {
                            service
                                .environment
                                .insert(set.name.clone(), source(set.value, Slot::UnitVariable(set.name)));
                        }
                    }
                    ("UnsetEnvironment", true) => service.unset.clear(),
                    ("UnsetEnvironment", false) => service.unset.extend(line.value.texts()),
                    ("EnvironmentFile", true) => service.environment_files.clear(),
                    ("EnvironmentFile", false) => service.environment_files.push(line.value.text),
                    _ => {}
                }
            }
        }
        service
    }

    pub fn environment_files(&self) -> impl Iterator<Item = &str> {
        self.environment_files.iter().map(|path| path.trim_start_matches('-'))
    }

    /// The words of each `Environment=` variable, whether or not they reach the command line.
    pub fn unit_variables(&self) -> Vec<Argument> {
        self.environment.values().flat_map(Source::arguments).collect()
    }

    /// The command line, program first. `read` gives an environment file's text, or `None` if there is none.
    /// Any such file beats any `Environment=`, whatever their order.
    pub fn command_line<'a>(&self, read: impl Fn(&str) -> Option<&'a str>) -> Result<Vec<Argument>, SyntaxError> {
        let mut of_files = BTreeMap::new();
        for entry in &self.environment_files {
            let path = entry.trim_start_matches('-');
            if path.contains(['*', '?', '[', '%']) {
                let cause = format!("EnvironmentFile={entry} is a pattern, which ccmctl does not expand");
                return Err(SyntaxError::new(cause));
            }
            let text = read(path).or(entry.starts_with('-').then_some(""));
            let text = text.ok_or_else(|| SyntaxError::new(format!("EnvironmentFile={path} is missing")))?;
            for set in env_file::assignments(text) {
                let slot = Slot::FileVariable(set.name.clone());
                of_files.insert(set.name, Source { value: set.value, path: path.into(), slot });
            }
        }
        let mut environment = BTreeMap::new();
        environment.extend(self.environment.iter().chain(&of_files).map(|(name, source)| (name.as_str(), source)));
        environment.retain(|name, source| {
            !self.unset.iter().any(|unset| unset == name || *unset == format!("{name}={}", source.value.text))
        });
        let exec_start = self.exec_start.as_ref().ok_or_else(|| SyntaxError::new("the unit has no ExecStart="))?;
        let mut words = exec_start.value.texts().into_iter();
        let first = words.next().unwrap_or_default();
        let program = first.trim_start_matches(['@', '-', ':', '+', '!']);
        let prefixes = &first[..first.len() - program.len()];
        let mut arguments = vec![exec_start.argument(program.into())];
        // After `@` comes the name that the program is to see as its own.
        for word in words.skip(prefixes.contains('@').into()) {
            match word.strip_prefix('$').filter(|name| !name.starts_with(['{', '$'])) {
                _ if prefixes.contains(':') => arguments.push(exec_start.argument(word)),
                Some(name) => arguments.extend(environment.get(name).into_iter().flat_map(|source| source.arguments())),
                None => arguments.push(exec_start.argument(expand(&word, &environment))),
            }
        }
        Ok(arguments)
    }
}

impl Source {
    fn arguments(&self) -> impl Iterator<Item = Argument> {
        self.value.texts().into_iter().map(|word| self.argument(word))
    }

    fn argument(&self, word: String) -> Argument {
        Argument { word, path: self.path.clone(), slot: self.slot.clone() }
    }
}

/// `${NAME}` stays inside its word, and `$$` is a dollar.
fn expand(word: &str, environment: &BTreeMap<&str, &Source>) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\$|\$\{(\w*)\}"));
    let value = |found: &Captures| match found.get(1) {
        Some(name) => environment.get(name.as_str()).map(|source| source.value.text.clone()).unwrap_or_default(),
        None => "$".into(),
    };
    VARIABLE.replace_all(word, value).into_owned()
}
