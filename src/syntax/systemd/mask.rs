//! Units and environment files show flags and known settings. All else is hidden, and every line stays.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Assignment, Spanned, env_file, unit};
use crate::syntax::redact::{MASK, masked_comment, pattern, scrub};
use crate::syntax::{line_mask, text};

type Replacement = (Range<usize>, String);

static PUBLIC_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)^(?: ExecStart | EnvironmentFile | UnsetEnvironment | Description | Documentation | After | Before | Wants
        | Requires | BindsTo | PartOf | Conflicts | WantedBy | RequiredBy | Alias | Type | User | Group | Slice | Delegate
        | WorkingDirectory | Restart | TasksMax | OOMScoreAdjust | StandardOutput | StandardError | SyslogIdentifier
        | (?: StartLimit | Limit | Kill | CPU | Memory | ConditionPath )\w+ | \w+(?: Sec | Accounting ) )$",
    )
});
static WRAPPER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\S*\b(?:(?:ba|da|a)?sh|docker|podman|rkt|ctr)\s"));
static VARIABLE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\u{feff}?(?:export\s+)?[\w.-]+$"));

pub fn mask_unit(file: &str) -> String {
    let mut hidden = Vec::new();
    for (line, in_service) in unit::lines(file) {
        match line.text.split_once('=').map(|(key, _)| (key.trim(), unit::value_of(&line, key))) {
            Some(("Environment", value)) if in_service => hidden.extend(of_environment(file, &value)),
            // A wrapper can do anything around the program.
            Some(("ExecStart", value)) if WRAPPER.is_match(&value.text) => {
                hidden.push((value.whole(), line_mask::text(&file[value.whole()])))
            }
            Some(("ExecStart", value)) => hidden.extend(of_command(file, &value)),
            Some((key, value)) if PUBLIC_DIRECTIVE.is_match(key) || value.text.is_empty() => {}
            Some(("ExecStartPre", value)) => hidden.push(replacement(file, value.whole(), &with_paths(&value.text))),
            Some((key, value)) if VARIABLE_NAME.is_match(key) => hidden.push(replacement(file, value.whole(), MASK)),
            _ => hidden.push(replacement(file, line.whole(), MASK)),
        }
    }
    let is_in_hidden = |comment: &Range<usize>| hidden.iter().any(|(range, _)| range.contains(&comment.start));
    let comments = unit::comments(file).into_iter().filter(|comment| !is_in_hidden(comment));
    let comments: Vec<_> = comments.filter_map(|comment| masked_comment(file, comment)).collect();
    scrub(&text::splice(file, [hidden, comments].concat()))
}

pub fn mask_env_file(file: &str) -> String {
    let hide = |line: env_file::Line| match line {
        env_file::Line::Comment(range) => masked_comment(file, range),
        env_file::Line::Assignment(found) if VARIABLE_NAME.is_match(&found.name) => of_assignment(file, &found),
        env_file::Line::Assignment(Assignment { written: range, .. }) | env_file::Line::Stray(range) => {
            Some(replacement(file, range, MASK))
        }
    };
    scrub(&text::splice(file, env_file::lines(file).into_iter().filter_map(hide).collect()))
}

/// As in `env NAME=value PROGRAM`.
fn of_command(file: &str, value: &Spanned) -> Vec<Replacement> {
    let is_flag = |raw: &str| raw.trim_start_matches(['"', '\'']).starts_with("--");
    let words = value.words().into_iter().take_while(|word| !is_flag(&file[word.raw.clone()]));
    let assignments = words.filter_map(|word| unit::assignment(&word)).filter(|set| !set.name.starts_with(['-', '/']));
    assignments.filter_map(|found| of_assignment(file, &found)).collect()
}

fn of_environment(file: &str, value: &Spanned) -> Vec<Replacement> {
    let mut hidden = Vec::new();
    for word in value.words() {
        // systemd gives the rest of the line up.
        if word.is_malformed {
            hidden.push(replacement(file, word.raw.start..value.whole().end, MASK));
            break;
        }
        hidden.extend(match unit::assignment(&word) {
            Some(found) => of_assignment(file, &found),
            None => Some(replacement(file, word.raw, MASK)),
        });
    }
    hidden
}

/// A variable that holds no flags may hold anything, so its value is masked, unless its name says that it is a public
/// part of the kubelet's command line.
fn of_assignment(file: &str, found: &Assignment) -> Option<Replacement> {
    static FLAGS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:--[a-z][a-z0-9_.-]*|-[a-z])(?:[=\s\\]|$)"));
    static PUBLIC: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:KUBELET|NODE)_\w*(?:ARGS|OPTS|OPTIONS|FLAGS|NAME|IPS?|ADDRESS|PORT|LABELS|TAINTS|VERSION|IMAGE|DIR|PATH|FILE|CONFIG|PROVIDER)$",
        )
    });
    let value = found.value.text.trim_start().trim_start_matches(['"', '\'']);
    if value.is_empty() || FLAGS.is_match(value) || PUBLIC.is_match(&found.name) {
        return None;
    }
    let start = found.value.whole().start;
    let open_quote = file[found.written.start..start].chars().fold(None, |open, c| match open {
        None => matches!(c, '"' | '\'').then_some(c),
        Some(quote) => (c != quote).then_some(quote),
    });
    let (range, mut masked) = replacement(file, start..found.written.end, MASK);
    masked.extend(open_quote);
    Some((range, masked))
}

/// The files that a command names tell whether it may write the kubelet's flags anew.
fn with_paths(command: &str) -> String {
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:-[A-Za-z]|[-+@!]*)(/[a-z0-9_.-]+(?:/[\w.@-]*)*)$"));
    let words = command.split(|c: char| c.is_whitespace() || "=<>'\"();|&}\\".contains(c));
    let paths = words.filter_map(|word| Some(PATH.captures(word)?.get(1)?.as_str()));
    [MASK].into_iter().chain(paths).collect::<Vec<_>>().join(" ")
}

/// `new`, continued over as many lines as the range has.
fn replacement(file: &str, range: Range<usize>, new: &str) -> Replacement {
    let more = format!("\\\n{MASK}").repeat(file[range.clone()].matches('\n').count());
    (range, format!("{new}{more}"))
}
