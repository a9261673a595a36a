//! Command lines as pflag reads them.

use std::borrow::Cow;
use std::ops::Range;

/// One use of a flag.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag<'a> {
    /// Without dashes, and with `_` read as `-`.
    pub name: Cow<'a, str>,
    /// `None` for a bare boolean.
    pub value: Option<&'a str>,
    /// One word for `--a=b`, two for `--a b`.
    pub words: Range<usize>,
}

/// `takes_value` tells whether a flag is known to need a value, or to be a boolean. Any other flag takes the
/// next word unless that looks like a flag: these programs refuse stray words, so it can be nothing else.
pub fn parse(words: &[String], takes_value: impl Fn(&str) -> Option<bool>) -> Vec<Flag<'_>> {
    let mut flags = Vec::with_capacity(words.len());
    let mut next = 0;
    while let Some(word) = words.get(next).filter(|word| *word != "--") {
        let start = next;
        next += 1;
        let Some(flag) = word.strip_prefix("--") else { continue };
        // By bytes: on short words, the search for a character took a tenth of a large plan's time.
        let equals = flag.bytes().position(|byte| byte == b'=');
        let (name, mut value) = equals.map_or((flag, None), |at| (&flag[..at], Some(&flag[at + 1..])));
        let name = if name.bytes().any(|byte| byte == b'_') {
            Cow::Owned(name.replace('_', "-"))
        } else {
            Cow::Borrowed(name)
        };
        if value.is_none()
            && let Some(following) = words.get(next)
            && takes_value(&name).unwrap_or(!following.starts_with('-'))
        {
            value = Some(following);
            next += 1;
        }
        flags.push(Flag { name, value, words: start..next });
    }
    flags
}

/// A change to a list of words. Indices are those of the list before any change.
#[derive(Clone, Debug, PartialEq)]
pub enum WordEdit {
    Replace(usize, String),
    Delete(usize),
    /// Inserts before the word at the index, or at the end.
    Insert(usize, String),
}

pub fn apply(words: &[String], edits: &[WordEdit]) -> Vec<String> {
    let mut result = Vec::new();
    for index in 0..=words.len() {
        let mut word = words.get(index);
        for edit in edits {
            match edit {
                WordEdit::Insert(at, new) if *at == index => result.push(new.clone()),
                WordEdit::Replace(at, new) if *at == index => word = Some(new),
                WordEdit::Delete(at) if *at == index => word = None,
                _ => {}
            }
        }
        result.extend(word.cloned());
    }
    result
}

fn base_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or_default()
}

/// Which word is the script of `sh -c '...'`.
pub fn script_index(words: &[String]) -> Option<usize> {
    words.first().filter(|word| ["sh", "bash", "ash", "dash"].contains(&base_name(word)))?;
    let option =
        words.iter().position(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c'))?;
    Some(option + 1).filter(|script| *script < words.len())
}

/// Where the program is that a wrapper such as `env -i` starts.
pub fn program_index(words: &[String], is_program: impl Fn(&str) -> bool) -> Option<usize> {
    words
        .iter()
        .take_while(|word| !word.starts_with("--"))
        .position(|word| !word.contains('=') && is_program(base_name(word)))
}

/// The arguments of a container's program, and whether they were inside `sh -c '...'`.
/// `is_program` picks the program out of the shell string.
pub fn of_container(words: &[String], is_program: impl Fn(&str) -> bool) -> (Vec<String>, bool) {
    let Some((script, rest)) = script_index(words).and_then(|at| words[at..].split_first()) else {
        let own = &words[program_index(words, is_program).unwrap_or(0)..];
        return (own.iter().skip_while(|word| !word.starts_with('-')).cloned().collect(), false);
    };
    // shlex makes an empty word of a line continuation.
    let script = &script.replace("\\\n", "");
    let script_words = shlex::split(script).unwrap_or_else(|| script.split_whitespace().map(String::from).collect());
    let is_operator =
        |word: &str| word.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['>', '<', '|', '&', ';']);
    let args = script_words
        .into_iter()
        .skip_while(|word| word.starts_with('-') || !is_program(base_name(word)))
        .skip(1)
        .take_while(|word| !is_operator(word))
        .scan(false, |has_ended, word| {
            let is_beyond = std::mem::replace(has_ended, word.ends_with(';'));
            (!is_beyond).then(|| word.trim_end_matches(';').to_string())
        })
        .flat_map(|word| if word == "$@" { rest.iter().skip(1).cloned().collect() } else { vec![word] });
    (args.collect(), true)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    fn read(line: &str) -> Vec<String> {
        let known = |name: &str| [("provider", true), ("routes", false)].iter().find(|k| k.0 == name).map(|k| k.1);
        parse(&words(line), known).iter().map(|flag| format!("{}={:?}", flag.name, flag.value)).collect()
    }

    #[test]
    fn follows_pflag() {
        assert_eq!(read("--a_b=c_d=e"), [r#"a-b=Some("c_d=e")"#]);
        assert_eq!(read("--a b --c --d="), [r#"a=Some("b")"#, "c=None", r#"d=Some("")"#]);
        assert_eq!(read("--provider --other"), [r#"provider=Some("--other")"#]);
        assert_eq!(read("--routes false"), ["routes=None"]);
        assert_eq!(read("-v 2 -- --a=b"), [""; 0]);
    }

    #[test]
    fn finds_flags_inside_a_shell_string() {
        let command = words("/bin/sh -c 'mkfifo /p; exec /bin/kcm --a=1 --b \"x y\" 1>>/log 2>&1'");
        assert_eq!(of_container(&command, |name| name == "kcm"), (words("--a=1 --b 'x y'"), true));
        let passed_on = words("bash -ec 'exec kcm --a \"$@\"' -- --b=2");
        assert_eq!(of_container(&passed_on, |name| name == "kcm"), (words("--a --b=2"), true));
        assert_eq!(of_container(&words("sh -c 'kcm --a=1; b --c'"), |name| name == "kcm"), (words("--a=1"), true));
        assert_eq!(of_container(&words("hyperkube kcm --a=1"), |name| name == "kcm"), (words("--a=1"), false));
    }

    /// A name, a value, and whether they are one word.
    fn any_flags() -> impl Strategy<Value = Vec<(String, Option<String>, bool)>> {
        prop::collection::vec(("[a-c](-[a-c])?", prop::option::of("[a=, é'\"][a=, é-]{0,3}"), any::<bool>()), 1..6)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn flags_come_back_in_every_form_and_deleting_one_keeps_the_others(flags in any_flags(), index in 0usize..6) {
            let written = flags.iter().flat_map(|(name, value, is_joined)| match (value, is_joined) {
                (Some(value), true) => vec![format!("--{name}={value}")],
                _ => [format!("--{}", name.replace('-', "_"))].into_iter().chain(value.clone()).collect(),
            });
            let line: Vec<_> = written.collect();
            let read = |line: &[String]| parse(line, |_| None).into_iter().map(|flag| (flag.name.into_owned(), flag.value.map(String::from))).collect::<Vec<_>>();
            let mut meant: Vec<_> = flags.into_iter().map(|(name, value, _)| (name, value)).collect();
            prop_assert_eq!(&read(&line), &meant);

            let script = format!("exec /bin/k {} 2>&1", shlex::try_join(line.iter().map(String::as_str)).unwrap());
            prop_assert_eq!(&of_container(&["sh".into(), "-c".into(), script], |name| name == "k").0, &line);

            let gone = index % meant.len();
            let edits: Vec<_> = parse(&line, |_| None)[gone].words.clone().map(WordEdit::Delete).collect();
            meant.remove(gone);
            prop_assert_eq!(read(&apply(&line, &edits)), meant);
        }
    }
}
