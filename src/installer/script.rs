//! Shell scripts, and any other text with a command line in it. Only whole flags change, and a command with a flag
//! whose end is not certain stays as it is.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Rewriter;
use super::rewriter::USER_DATA;
use crate::flags::{self, CLOUD_CONFIG, CLOUD_PROVIDER, HOSTNAME_OVERRIDE, mentions};
use crate::model::{Component, FlagEdit};
use crate::syntax::redact::pattern;
use crate::syntax::shell::{self, FlagWord};
use crate::syntax::{SyntaxError, comments, template, text};

pub fn rewrite(script: &str, rewriter: &mut Rewriter) -> Result<String, SyntaxError> {
    let (mut result, mut done) = (String::new(), 0);
    for document in shell::here_documents(script) {
        result += &commands(&script[done..document.body.start], rewriter);
        let old = document.text(script);
        let new = rewriter.embedded(&old)?;
        result += &if new == old { script[document.body.clone()].into() } else { document.written(&new) };
        rewriter.installer = rewriter.installer.map(|name| if new == old { name } else { USER_DATA });
        done = document.body.end;
    }
    result += &commands(&script[done..], rewriter);
    if result != script && comments::blank(&result).contains("--cloud-config") {
        rewriter.note(
            "A --cloud-config stays, as it is not beside a provider's flag. If a component gets it, remove it by hand.",
        );
    }
    Ok(result)
}

fn commands(script: &str, rewriter: &mut Rewriter) -> String {
    let mut spans: Vec<_> = mentions::find(script, "").into_iter().filter_map(|mention| mention.command).collect();
    spans.dedup();
    text::splice(script, spans.into_iter().map(|span| (span.clone(), command(&script[span], rewriter))).collect())
}

/// The command itself must name the program: a list of flags in some other language has its own grammar.
fn command(old: &str, rewriter: &mut Rewriter) -> String {
    const MOST_PROVIDERS: usize = 8;
    let providers = |text: &str| {
        let mut found = mentions::find(text, "");
        found.retain(|one| one.flag == CLOUD_PROVIDER && one.command.is_some() && one.provider.is_some());
        found
    };
    let mut new = old.to_string();
    for index in (0..providers(old).len().min(MOST_PROVIDERS)).rev() {
        let found = providers(&new).get(index).and_then(|one| Some((one.component?, one.offset)));
        let Some((component, offset)) = found else { continue };
        rewriter.installer.get_or_insert(USER_DATA);
        let edited = edit(&new, component, offset, rewriter);
        new = edited.filter(|edited| shell::outline(edited) == shell::outline(old)).unwrap_or(new);
    }
    new
}

/// The flags that stand together with the one at `offset`.
fn neighbours(code: &str, offset: usize) -> Vec<FlagWord> {
    static PARTS_THEM: LazyLock<Regex> = LazyLock::new(|| pattern(r#";|&&|\|| >|[\s"'][A-Za-z_]+\+?=["'(]?$"#));
    static QUOTED_VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^--[\w-]+[= ](?:"[^"]*"|'[^']*')"#));
    let (mut run, mut end) = (Vec::<FlagWord>::new(), 0);
    for word in shell::flag_words(code) {
        if PARTS_THEM.is_match(&QUOTED_VALUE.replace(&template::hide(&code[end..word.start]).text, " ")) {
            match word.start > offset {
                true => break,
                false => run.clear(),
            }
        }
        end = word.value.as_ref().map_or(word.start, |value| value.end);
        run.push(word);
    }
    run
}

fn edit(command: &str, component: Component, offset: usize, rewriter: &mut Rewriter) -> Option<String> {
    let code = comments::blank(command);
    // It may belong with the provider, whatever seems to part them.
    shell::flag_words(&code).iter().all(|word| word.name != CLOUD_CONFIG || word.value.is_some()).then_some(())?;
    // As in `grep -q FLAG FILE || echo FLAG >>FILE`, whose two must stay the same.
    let is_searched_for =
        code.contains("grep") && code.matches(CLOUD_PROVIDER).count() > mentions::find(command, "").len();
    (!is_searched_for).then_some(())?;
    let words = neighbours(&code, offset);
    let provider = words.iter().find(|word| word.start + 2 == offset)?;
    let value_of = |word: &FlagWord| Some(code[word.value.clone()?].trim_matches(['\\', '"', '\'']));
    let args: Vec<_> = words.iter().map(|word| format!("--{}={}", word.name, value_of(word).unwrap_or("$?"))).collect();
    let mut edits = rewriter.edits(component, &args);
    let name = rewriter.goal.node_name.as_ref().filter(|_| component == Component::Kubelet);
    edits.extend(flags::effective(&args, name.map(|name| FlagEdit::set(HOSTNAME_OVERRIDE, name))));
    let (changes, additions): (Vec<_>, Vec<_>) =
        edits.into_iter().partition(|edit| words.iter().any(|word| word.name == edit.name()));

    let mut new = command.to_string();
    for (word, arg) in words.iter().zip(&args).rev() {
        if word.start == provider.start {
            add(&mut new, word.start..word.value.as_ref()?.end, &additions, rewriter);
        }
        let Some(change) = changes.iter().find(|edit| edit.name() == word.name) else { continue };
        let (span, old) = (word.value.clone()?, value_of(word)?);
        match flags::edited(std::slice::from_ref(arg), std::slice::from_ref(change)).pop() {
            None => new.replace_range(shell::removal(&new, word.start..span.end)?, ""),
            Some(_) if old.is_empty() || old.contains(['"', '\'']) => return None,
            Some(arg) => new.replace_range(span.clone(), &code[span].replacen(old, arg.split_once('=')?.1, 1)),
        }
    }
    Some(new)
}

/// New flags go after the provider, if that is one word among several.
fn add(command: &mut String, provider: Range<usize>, additions: &[FlagEdit], rewriter: &mut Rewriter) {
    if command[..provider.start].ends_with(char::is_whitespace) || command[provider.end..].starts_with(" --") {
        let words: String = flags::edited(&[], additions).iter().map(|flag| format!(" {flag}")).collect();
        command.insert_str(provider.end, &words);
    } else {
        additions.iter().for_each(|edit| rewriter.note(format!("Where a script sets the provider, also {edit}.")));
    }
}
