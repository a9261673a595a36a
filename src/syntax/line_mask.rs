//! Masks a text in any language, for a diff. A script or an installer's config holds secrets under any name and with
//! none, so only names, public settings and a few fixed words show. Every line stays.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::redact::{MASK, is_public_flag, is_secret_name, pattern, scrub};
use super::{comments, template};

/// The settings that a rewrite changes. They show even in a block that is named like a secret.
const CHANGED: &str = r"cloud-provider(?:-name)?|cloud(?:-provider)?-config|(?:external_)?cloud_provider|cloudProvider|
    feature-gates|CSIMigration\w*";
/// Other keys whose values show, beside those that are named like a public flag.
const PUBLIC_KEYS: &str =
    "apiVersion|apiGroup|group|kind|name|namespace|path|hostPath|mountPath|pathType|readOnly|enabled|
    external|kubernetesVersion|kubernetes_version|kube_version|version|clusterName|cluster_name|role|type|controllers|
    disable|defaultCacheDuration|matchImages|extra_binds|op|v";
/// What shows wherever it stands as a word of its own.
const WORDS: &str = r"true|false|null|EOF|if|then|else|fi|for|do|done|echo|cat|tee|export|exec|sudo|systemctl|restart|
    kubeadm|join|init|servicelb|get-credentials|[A-Z]\w+=(?:true|false)|
    (?:(?:/usr|/local|/opt|/s?bin|/etc|/default|/sysconfig)*/)?(?:kubelet|kube-(?:apiserver|controller-manager|scheduler))";
const KEY: &str = r"[A-Za-z](?:[A-Za-z_./-]|k8s|v[0-9]|s3|ec2){0,62}";
/// A placeholder that is only a variable's name. Any other can have a secret as its default.
const NAMED: &str = r"\$\{[A-Za-z_]+\}|\$[A-Z_]+|\{\{ *[A-Za-z_.]+ *\}\}";

fn whole(source: &str) -> Regex {
    pattern(&format!("(?x)^(?:{source})$"))
}

pub fn lines(file: &str) -> Vec<String> {
    let mut masker = Masker::default();
    file.split_inclusive(['\n']).map(|line| masker.line(line.trim_end_matches(['\r', '\n']))).collect()
}

/// A name that has placeholders in it.
pub fn name(name: &str) -> String {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| whole(&format!(r"(?:[\w.:-]|{})+", NAMED.replace(' ', r"\x20"))));
    if PLAIN.is_match(name) { name.into() } else { MASK.into() }
}

pub fn text(file: &str) -> String {
    lines(file).join("\n")
}

#[derive(Default)]
struct Masker<'a> {
    /// The indent of a key that is named like a secret, while its value goes on.
    secret_indent: Option<usize>,
    /// The key of the list that the lines belong to.
    parent: &'a str,
    /// The last `name`, which says what the next `value` is.
    named: &'a str,
}

impl<'a> Masker<'a> {
    fn line(&mut self, line: &'a str) -> String {
        static LEAD: LazyLock<Regex> =
            LazyLock::new(|| pattern(&format!(r#"^\s*(?:-(?: +|$))*(?:["']?({KEY})["']?:(?: +|$))?"#)));
        static BARE: LazyLock<Regex> =
            LazyLock::new(|| whole(r"---|[|>][+-]?|[&*][A-Za-z_-]+|\[(?:Unit|Service|Install)\]"));
        if let Some(at) = comments::start_in(line) {
            return format!("{}# ...", self.line(&line[..at]));
        }
        let indent = line.len() - line.trim_start().len();
        self.secret_indent = self.secret_indent.filter(|depth| indent > *depth || line.trim().is_empty());
        let lead = LEAD.captures(line).filter(|_| self.secret_indent.is_none());
        let key = lead.as_ref().and_then(|lead| lead.get(1));
        let value_start = lead.as_ref().map_or(indent, |lead| lead[0].len());
        let value = line[value_start..].trim_end();
        if let Some(key) = key {
            self.parent = key.as_str();
            self.secret_indent = (is_secret_name(key.as_str()) && !value.is_empty()).then_some(key.start());
        }
        let is_secret = self.secret_indent.is_some();
        let is_item = key.is_none() && line[..value_start].contains('-');
        let mut shown = self.settings(line, is_secret);
        shown.push(0..value_start);
        if (BARE.is_match(value) && (key.is_some() || !is_secret)) || (is_item && is_public(self.parent, value)) {
            shown.push(value_start..line.len());
        } else if !is_secret {
            shown.extend(names(line, value_start, key.is_none()));
        }
        hide_all_but(line, shown)
    }

    /// Each public flag or key, with its value.
    fn settings(&mut self, line: &'a str, is_secret: bool) -> Vec<Range<usize>> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(--)?([A-Za-z][\w-]*)(\\?["']?: +|":|=| +)?"#));
        static VALUE: LazyLock<Regex> = LazyLock::new(|| {
            let word = format!(r"(?:[\w./@*+~:=-]|,[\w-]|{NAMED})+");
            pattern(&format!(r#"^(?:\[(?:["']?{word}["']?,? ?)*\]|\\?["']?{word})"#))
        });
        static IS_CHANGED: LazyLock<Regex> = LazyLock::new(|| whole(CHANGED));
        let (mut shown, mut at) = (Vec::new(), 0);
        while let Some(found) = NAME.captures_at(line, at) {
            let (span, is_flag) = (found.get_match().range(), found.get(1).is_some());
            let (name, separator) = (found.get(2).map_or("", |name| name.as_str()), found.get(3).map(|it| it.as_str()));
            at = span.end;
            let meant = if name == "value" { std::mem::take(&mut self.named) } else { name };
            let is_setting =
                is_flag || separator.is_some_and(|it| it.contains(':') || (it == "=" && name.contains('-')));
            let starts_word = !line[..span.start]
                .ends_with(|c: char| if is_flag { c.is_alphanumeric() } else { !" \t\"'{[(,=".contains(c) });
            if !is_setting || !starts_word || (is_secret && !IS_CHANGED.is_match(meant)) {
                continue;
            }
            let value = separator.and_then(|_| VALUE.find(&line[at..])).map_or("", |value| value.as_str());
            let is_whole = !line[at + value.len()..].starts_with(|c: char| !" \t\"'\\,}];>)|&".contains(c));
            self.named = if name == "name" { value.trim_start_matches(['"', '\'']) } else { self.named };
            if is_whole && !value.starts_with("--") && (!is_flag || is_public_flag(name)) && is_public(meant, value) {
                at += value.len();
                shown.push(span.start..at);
            } else if is_flag && is_public_flag(name) {
                shown.push(span);
            }
        }
        shown
    }
}

fn is_public(key: &str, value: &str) -> bool {
    static IS_LISTED: LazyLock<Regex> = LazyLock::new(|| whole(&format!("{CHANGED}|{PUBLIC_KEYS}")));
    // Under these names stands either a path or the config itself.
    let is_content =
        key.ends_with("config") && !value.trim_start_matches(['\\', '"', '\'']).starts_with(['/', '$', '{']);
    let is_flat = value.starts_with('[') || template::has_placeholder(value) || !value.contains([' ', '{']);
    (IS_LISTED.is_match(key) || (key.contains('-') && is_public_flag(key)))
        && !value.is_empty()
        && is_flat
        && !is_content
        && scrub(value) == value
}

/// The keys of flow mappings, the names of variables, and the fixed words.
fn names(line: &str, from: usize, is_command: bool) -> Vec<Range<usize>> {
    static FLOW: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r#"(?:^|[{{,] *)("{KEY}": *|{KEY}: )|"(?:[^"\\]|\\.)*"|'[^']*'"#)));
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:^|[\s"'])((?:Environment="?)?[A-Z]+(?:_[A-Z]+)+=|Exec[A-Z][A-Za-z]+=|Environment(?:File)?=)(?:[^=]|$)"#,
        )
    });
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:^ExecStart=|[\s"',;>\[]|^)([^\s"',;>}]+)"#));
    static IS_FIXED: LazyLock<Regex> = LazyLock::new(|| whole(WORDS));
    let value = &line[from..];
    let is_flow = value.starts_with(['{', '[']) && !value.starts_with("{{");
    let in_value = |pattern: &'static Regex| pattern.captures_iter(value).filter_map(|found| found.get(1));
    let is_fixed = |word: &regex::Match| {
        IS_FIXED.is_match(word.as_str()) || IS_FIXED.is_match(word.as_str().trim_end_matches(']'))
    };
    let words = in_value(&WORD).filter(is_fixed);
    let words = words.filter(|word| is_flow || is_command || word.as_str() == value.trim().trim_matches(['"', '\'']));
    let found = in_value(&FLOW).filter(|_| is_flow).chain(in_value(&VARIABLE)).chain(words);
    found.map(|found| from + found.start()..from + found.end()).collect()
}

fn hide_all_but(line: &str, mut shown: Vec<Range<usize>>) -> String {
    const OPENING: [char; 8] = [' ', '\t', '"', '\'', '{', '[', ',', ';'];
    const CLOSING: [char; 9] = [' ', '\t', '"', '\'', '}', ']', ',', '\\', '{'];
    shown.push(line.len()..line.len());
    shown.sort_by_key(|range| range.start);
    let (mut masked, mut done) = (String::new(), 0);
    for range in shown {
        let gap = &line[done..range.start.max(done)];
        let hidden = gap.trim_start_matches(OPENING).trim_end_matches(CLOSING);
        let is_operator = hidden.len() <= 2 && hidden.chars().all(|c| "=:>|&;()".contains(c));
        masked += &if is_operator { gap.into() } else { gap.replacen(hidden, MASK, 1) };
        masked += &line[range.start.max(done)..range.end.max(done)];
        done = done.max(range.end);
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_show_and_all_else_is_hidden() {
        for (file, masked) in [
            ("  cloud-provider: external # why", "  cloud-provider: external # ..."),
            ("- name: a\n  value: b", "- name: a\n  value: REDACTED"),
            ("- name: node-ip\n  value: 10.0.0.1", "- name: node-ip\n  value: 10.0.0.1"),
            ("x: {pin: hunter2, cloud-provider: gce, v: \"2\"}", "x: {pin: REDACTED, cloud-provider: gce, v: \"2\"}"),
            ("gates: [\"A=true\", \"CSIMigrationAWS=true\"]", "gates: [\"REDACTED\", \"CSIMigrationAWS=true\"]"),
            ("vsphere_pw: hun*ter2", "vsphere_pw: REDACTED"),
            ("adminPassword: >-\n  hunter:\n  - true", "adminPassword: >-\n  REDACTED\n  REDACTED"),
            ("matchImages:\n- '*.gcr.io'", "matchImages:\n- '*.gcr.io'"),
            ("cloud-config: aHVudGVyMg==\ncloud-config: /a", "cloud-config: REDACTED\ncloud-config: /a"),
            ("cloud-provider-config: \"[Global]\\npw = hunter2\"", "cloud-provider-config: \"[REDACTED\""),
            ("[Service]\nKUBELET_ARGS=\nAB_CD==", "[Service]\nKUBELET_ARGS=\nREDACTED"),
            ("name: ${NAME:-hunter2}", "name: REDACTED}"),
            ("docker login -u bob -p hunter2 && kubelet --v=2", "REDACTED kubelet --v=2"),
            (
                "echo KUBELET_ARGS=--cloud-provider=aws >/etc/default/kubelet && kubeadm join --certificate-key=hunter2",
                "echo KUBELET_ARGS=--cloud-provider=aws >/etc/default/kubelet && kubeadm join REDACTED",
            ),
        ] {
            assert_eq!(text(file), masked);
        }
    }
}
