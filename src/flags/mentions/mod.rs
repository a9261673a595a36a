//! Finds where a text sets a provider, whatever its language. No reader knows every shape that a file can have.

mod outline;
mod program;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use self::outline::Outline;
pub use self::program::{Program, in_context};
use super::{CLOUD_PROVIDER, VOLUME_PLUGIN};
use crate::model::Component;
use crate::syntax::redact::pattern;
use crate::syntax::{comments, template};

/// How far from a setting's name its value, or a sign of what the line does, is looked for.
const NEARBY: usize = 400;

pub struct Mention {
    /// `cloud-provider`, or the flag that keeps a provider for volumes.
    pub flag: &'static str,
    /// Where the setting's name starts.
    pub offset: usize,
    /// `None` if something else fills it in.
    pub provider: Option<String>,
    /// `None` if nothing tells which program gets it.
    pub component: Option<Component>,
    /// For a flag with its dashes: its line, with those that continue it.
    pub command: Option<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `--cloud-provider`
    Flag,
    /// `cloud-provider`, in a list of flags.
    Key,
    /// `cloudProvider` or `cloud_provider`. Anything can have such a field.
    Field,
}

/// Leaves out comments, prose, labels, and the flags of other programs. `context` has the names around the text, such
/// as its path, with the nearest last.
pub fn find(text: &str, context: &str) -> Vec<Mention> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)cloud[-_]?provider(?:[-_]name)?|external-cloud-volume-plugin"));
    if !NAME.is_match(text) {
        return Vec::new();
    }
    let code = comments::blank(text);
    let search = Search { code: &code, outline: Outline::of(&code), context: in_context(context) };
    let mut mentions: Vec<_> = NAME.find_iter(&code).filter_map(|name| search.mention(name.range())).collect();
    mentions.reverse();
    mentions.dedup_by(|earlier, later| overrides(text, earlier, later));
    mentions.reverse();
    mentions
}

/// The last use on a command line counts, unless a template or the shell chooses between them.
fn overrides(text: &str, earlier: &Mention, later: &Mention) -> bool {
    let between = &text[earlier.offset..later.offset];
    earlier.command.is_some()
        && (earlier.flag, earlier.component, &earlier.command) == (later.flag, later.component, &later.command)
        && !between.contains([';', '&', '|', '{', '"', '\'', '<', ')'])
        && !template::has_placeholder(between)
}

struct Search<'a> {
    code: &'a str,
    outline: Outline<'a>,
    context: Option<Program>,
}

impl Search<'_> {
    fn mention(&self, name: Range<usize>) -> Option<Mention> {
        let (code, line) = (self.code, self.outline.line_at(name.start));
        let before = &code[code.ceil_char_boundary(name.start.saturating_sub(NEARBY).max(line.start))..name.start];
        let after = &code[name.end..code.floor_char_boundary(name.end + NEARBY)];
        let lead = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_./-".contains(c));
        let (prefix, written) = (&before[lead.len()..], code[name.clone()].to_lowercase());
        let form = match () {
            () if after.starts_with(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c)) => return None,
            () if prefix.ends_with("--") => Form::Flag,
            () if written.contains('-') && (prefix.is_empty() || prefix.ends_with('.')) => Form::Key,
            // The end of a JSON patch's path.
            () if written.contains('-') && prefix.starts_with('/') && prefix.ends_with('/') => Form::Key,
            () => Form::Field,
        };
        let is_rke2s = written.ends_with("name") && (form != Form::Field || prefix.eq_ignore_ascii_case("RKE2_"));
        if (written.ends_with("name") && !is_rke2s) || is_only_named(before, lead, form) || self.is_removed(name.start)
        {
            return None;
        }
        let provider = value_after(after, form).or_else(|| self.value_beside(lead, name.start))?;
        let component = match self.program(name.start, form, lead, prefix) {
            _ if is_rke2s => Some(Component::Kubelet),
            Some(Program::Component(component)) => Some(component),
            Some(Program::Other) => return None,
            None => None,
        };
        Some(Mention {
            flag: if written.starts_with("external") { VOLUME_PLUGIN } else { CLOUD_PROVIDER },
            offset: name.start,
            provider,
            component,
            command: (form == Form::Flag && !is_rke2s).then(|| self.outline.command_at(name.start)),
        })
    }

    /// By Ansible's `lineinfile`.
    fn is_removed(&self, offset: usize) -> bool {
        static ABSENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\bstate *[:=] *["']?absent"#));
        ABSENT.is_match(&self.code[self.outline.item_at(offset)])
    }

    /// As in `name: cloud-provider`, with `value: NAME` before or after it.
    fn value_beside(&self, lead: &str, offset: usize) -> Option<Option<String>> {
        static NAMES_IT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\b(?:name|path|key)\\?["']? *[:=] *\\?["']?$"#));
        static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\bvalue(From)?\\?["']? *[:=]"#));
        let item = NAMES_IT.is_match(lead).then(|| &self.code[self.outline.item_at(offset)])?;
        let found = VALUE.captures(item)?;
        if found.get(1).is_some() { Some(None) } else { value(&item[found.get_match().end()..]) }
    }

    fn program(&self, offset: usize, form: Form, lead: &str, prefix: &str) -> Option<Program> {
        static LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)label|\btags?\b|annotat|selector|taint"));
        static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)arg|flag|opt|param"));
        static INSTALLER: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"kubespray|ansible-playbook .*cluster\.ya?ml|kubernetes::$|class *\{ *["']kubernetes["']"#)
        });
        static WRITES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:echo|printf) "));
        let (outline, holder) = (&self.outline, self.outline.holder_at(offset));
        let last_words = lead.rsplit(' ').take(2).chain(lead.contains("kubectl").then_some(lead));
        let is_assigned =
            self.code[offset..].trim_start_matches(|c: char| c.is_alphabetic() || c == '-').starts_with('=');
        let is_label =
            LABEL.is_match(holder) || (is_assigned && last_words.into_iter().any(|word| LABEL.is_match(word)));
        let around = || outline.program_at(offset).or_else(|| program::named_by(prefix));
        match form {
            Form::Field => {
                let holder = if prefix.is_empty() { holder } else { prefix };
                let is_kubes = holder.to_lowercase().contains("kube") || holder.contains("APIServer");
                match program::named_by(holder) {
                    Some(Program::Component(_)) if !is_kubes => None,
                    // A module or a playbook may pass it on to every component.
                    None if INSTALLER.is_match(lead) || INSTALLER.is_match(holder) => None,
                    program => program.or(Some(Program::Other)),
                }
            }
            Form::Key if is_label => Some(Program::Other),
            Form::Key if ARGUMENTS.is_match(holder) || ARGUMENTS.is_match(prefix) => {
                program::named_by(prefix).or_else(around).or(self.context)
            }
            Form::Key if WRITES.is_match(lead) => around().or_else(|| outline.program_above(offset)),
            Form::Key => around().or(Some(Program::Other)),
            Form::Flag => {
                around().or(self.context).or_else(|| outline.rules_out_components(offset).then_some(Program::Other))
            }
        }
    }
}

/// The line speaks of the setting, or looks for it, and gives it to nothing.
fn is_only_named(before: &str, lead: &str, form: Form) -> bool {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(?:^|\s)(?:with|without|the|a|an|uses?|used|using|sets?|setting|pass(?:es|ed|ing)?|flag|option|removed?|",
            r"drop|is|was|and|or|by|to|of|has|have|had|for|from|when|running|needs?|add|change|replace|that)\s+[`'\x22]?$",
        ))
    });
    static SEARCH: LazyLock<Regex> = LazyLock::new(|| {
        let delimited = ["/", r"\|", "#", "@", "%"].map(|mark| format!("s{mark}[^{mark}]*")).join("|");
        let shapes = [
            r"\b[ef]?grep\b[^;|&()`]*$",
            r#"\bregexp?["']?[:=] *(?:'[^']*|"[^"]*|[^\s"']\S*)$"#,
            &format!(r#"\b(?:sed|perl)\b.*(?:["' ;](?:{delimited})| ["']/[^/]*)$"#),
            r#"(?:\*|=~ *)["']?-*$"#,
            r"^\s*(?:- +)?(?:when|that|until|failed_when|changed_when|description|msg) *[:=]",
        ];
        pattern(&shapes.join("|"))
    });
    // In a script, a backtick is followed by a command.
    lead.ends_with('`') || SEARCH.is_match(before) || (form != Form::Field && PROSE.is_match(lead))
}

fn value_after(rest: &str, form: Form) -> Option<Option<String>> {
    static ASSIGNED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:\\*["']\]?)?[ \t]*(?:=>?|:)(?:[ \t]*\r?\n[ \t]*- |[ \t]*\[\s*)?"#));
    static NEXT_WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:\\*["'])?(?:,\s*|\s*\n\s*- +|(?:\s|\\+\r?\n)+)"#));
    // As Chef writes a resource's property.
    if form == Form::Field && rest.starts_with(" '") {
        return value(rest);
    }
    let separator = ASSIGNED.find(rest).or_else(|| NEXT_WORD.find(rest).filter(|_| form == Form::Flag))?;
    // After `--cloud-provider=`, a space ends the word.
    let is_empty = form == Form::Flag && separator.as_str() == "=" && rest[1..].starts_with(char::is_whitespace);
    value(&rest[separator.end()..]).filter(|_| !is_empty)
}

/// `Some(None)` for a variable.
fn value(rest: &str) -> Option<Option<String>> {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"^[ \t]*(?:&[\w-]+ +)?(?:\\*["'])*(?:([A-Za-z][\w-]*)|[$%@`_*!]| *[+~] |\{[{%]|\{\w+\}|<[%\w])"#)
    });
    let name = VALUE.captures(rest)?.get(1).map(|name| template::literal_start(name.as_str()));
    let is_upper_case_mark = |name: &str| name.len() > 9 && !name.contains(char::is_lowercase);
    let name = name.filter(|name| !name.is_empty() && !template::is_variable(name) && !is_upper_case_mark(name));
    Some(name.map(String::from))
}
