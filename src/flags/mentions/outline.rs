//! A text's commands and blocks, told from continued lines and from indentation.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::NEARBY;
use super::program::{self, Program};
use crate::syntax::redact::pattern;
use crate::syntax::{template, text};

struct Line<'a> {
    start: usize,
    text: &'a str,
    /// The nearest line above that is indented less.
    parent: usize,
    /// The first line of its command, and where that command ends.
    command: usize,
    command_end: usize,
    /// What a `name`, an `image` or a `command` directly below it names.
    identity: Option<Program>,
}

pub(super) struct Outline<'a> {
    code: &'a str,
    /// The first is empty, and stands for the whole text. Blank lines and a template's statements are left out.
    lines: Vec<Line<'a>>,
    /// By offset.
    programs: Vec<(usize, Program)>,
    /// Whether the text names a component, and whether another program.
    named: OnceCell<(bool, bool)>,
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("- ") || line.trim() == "-"
}

fn is_flag(line: &str) -> bool {
    line.trim_start().trim_start_matches(['"', '\'']).strip_prefix("--").is_some_and(|name| !name.starts_with('-'))
}

impl<'a> Outline<'a> {
    pub fn of(code: &'a str) -> Self {
        let root = Line { start: 0, text: "", parent: 0, command: 0, command_end: 0, identity: None };
        let mut outline = Self { code, lines: vec![root], programs: Vec::new(), named: OnceCell::new() };
        let (mut open, mut is_continued) = (Vec::<(usize, usize)>::new(), false);
        for (start, text) in text::lines_at(code).filter(|(_, line)| !line.trim().is_empty()) {
            let text = text.trim_end();
            // A statement can have the flag on its own line.
            if template::is_statement(text) && !text.contains("cloud-provider") {
                continue;
            }
            // A list need not be indented below its key.
            let (index, depth) =
                (outline.lines.len(), 2 * (text.len() - text.trim_start().len()) + usize::from(is_item(text)));
            while open.pop_if(|(_, other)| *other >= depth).is_some() {}
            let parent = open.last().map_or(0, |(index, _)| *index);
            let goes_on = index > 1 && (is_continued || is_flag(text));
            let command = if goes_on { outline.lines[index - 1].command } else { index };
            outline.lines.push(Line { start, text, parent, command, command_end: 0, identity: None });
            outline.lines[command].command_end = start + text.len();
            open.push((index, depth));
            is_continued = text.ends_with('\\');
            let known = outline.programs.len();
            outline.programs.extend(program::in_line(text).map(|(at, program)| (start + at, program)));
            if let Some((_, program)) = outline.programs.get(known) {
                outline.identify(index, *program);
            }
        }
        outline
    }

    fn identify(&mut self, index: usize, program: Program) {
        static NAMES: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?i)^\s*(?:- +)?["']?(?:name|image|repository|command|args|entrypoint|path|dest|ExecStart)["']?\s*[:=]"#,
            )
        });
        static BARE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s*(?:- +)?["']?[\w./-]+["']?,?$"#));
        let Line { text, parent, .. } = self.lines[index];
        let blocks = match () {
            // A word of a `command` stands for the container too.
            () if BARE.is_match(text) && NAMES.is_match(self.lines[parent].text) => {
                [parent, if is_item(self.lines[parent].text) { parent } else { self.lines[parent].parent }]
            }
            // A section of Bottlerocket's settings.
            () if text.starts_with('[') && text.ends_with(']') => [0; 2],
            () if NAMES.is_match(text) => [if is_item(text) { index } else { parent }; 2],
            () => return,
        };
        for block in blocks {
            let identity = &mut self.lines[block].identity;
            *identity = identity.filter(|_| program != Program::Other).or(Some(program));
        }
    }

    fn index_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.start <= offset) - 1
    }

    pub fn line_at(&self, offset: usize) -> Range<usize> {
        let line = &self.lines[self.index_at(offset)];
        line.start..(line.start + line.text.len()).max(offset)
    }

    pub fn command_at(&self, offset: usize) -> Range<usize> {
        let first = &self.lines[self.lines[self.index_at(offset)].command];
        first.start..first.command_end.max(offset)
    }

    fn programs_in(&self, range: Range<usize>) -> &[(usize, Program)] {
        let index = |offset| self.programs.partition_point(|(at, _)| *at < offset);
        &self.programs[index(range.start)..index(range.end)]
    }

    /// The nearest one that its command names, or else that a block around it does.
    pub fn program_at(&self, offset: usize) -> Option<Program> {
        let command = self.command_at(offset);
        let own = self.programs_in(command.start..offset).last().or(self.programs_in(offset..command.end).first());
        let mut block = self.lines[self.index_at(offset)].command;
        let mut found = own.map(|(_, program)| *program).or(self.lines[block].identity);
        while found.is_none() && block > 0 {
            block = self.lines[block].parent;
            let line = &self.lines[block];
            let named = self.programs_in(line.start..line.start + line.text.len()).last().map(|(_, program)| *program);
            found = if line.identity == Some(Program::Other) { line.identity } else { named.or(line.identity) };
        }
        found
    }

    /// For a file that a script writes line by line.
    pub fn program_above(&self, offset: usize) -> Option<Program> {
        self.programs_in(offset.saturating_sub(NEARBY)..offset).last().map(|(_, program)| *program)
    }

    /// No component is named anywhere, and either a CCM or the autoscaler is, or the flag follows a command's name.
    pub fn rules_out_components(&self, offset: usize) -> bool {
        static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:- +)?(?:\w+: +)?[\w./][\w./-]*\s+[^=\s]"));
        let (has_component, has_other) = *self.named.get_or_init(|| {
            let has_other =
                ["cloud-controller-manager", "cluster-autoscaler"].iter().any(|name| self.code.contains(name));
            (self.programs.iter().any(|(_, program)| *program != Program::Other), has_other)
        });
        !has_component && (has_other || COMMAND.is_match(&self.code[self.command_at(offset).start..offset]))
    }

    /// The key of the mapping or the list that a setting is in.
    pub fn holder_at(&self, offset: usize) -> &'a str {
        static OPENING: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"([\w.-]+)\\?["']? *[:=]? *(?:[\[{][^\[\]{}]*)+$"#));
        let line = &self.lines[self.index_at(offset)];
        let before = &self.code[self.code.ceil_char_boundary(offset.saturating_sub(NEARBY).max(line.start))..offset];
        let parent = self.lines[line.parent].text;
        let on_own_line = OPENING.captures(before).and_then(|found| found.get(1));
        on_own_line.map_or(&parent[..parent.floor_char_boundary(NEARBY)], |key| key.as_str())
    }

    /// The mapping that a setting is in: between its braces, or the lines of its item of a list.
    pub fn item_at(&self, offset: usize) -> Range<usize> {
        let (code, index) = (self.code, self.index_at(offset));
        let near = code.ceil_char_boundary(offset.saturating_sub(NEARBY))..code.floor_char_boundary(offset + NEARBY);
        let line = &self.lines[index];
        let start = match code[line.start.max(near.start)..offset].rfind('{') {
            Some(brace) => line.start.max(near.start) + brace,
            None if is_item(line.text) => line.start,
            None => self.lines[line.parent].start,
        };
        let ends_it = |line: &&Line| is_item(line.text) || line.text.trim_start().starts_with('}');
        let next =
            self.lines[index + 1..].iter().take(3).find(ends_it).map_or(near.end, |line| line.start.min(near.end));
        let brace = code[offset..next].find('}').map(|length| offset + length + 1);
        start.max(near.start)..brace.unwrap_or(next)
    }
}
