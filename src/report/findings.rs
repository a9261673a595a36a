use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW, grouped, listed};
use crate::model::{Finding, Severity, Unknown};

const VARIANTS_SHOWN: usize = 5;

/// Findings that differ only in their subject, and in its names and addresses.
pub struct Group<'a> {
    pub first: &'a Finding,
    pub count: usize,
    pub variants: Vec<Variant<'a>>,
    /// How many findings are in no variant.
    pub more: usize,
    /// Where it is the same for all.
    pub fix: Option<&'a str>,
}

/// Findings of a group that read the same word for word.
pub struct Variant<'a> {
    pub subjects: Vec<String>,
    pub message: &'a str,
    /// Where the group has none for all.
    pub fix: Option<&'a str>,
}

/// A text without the subject's name. Any other name or address of a Node has a digit in it.
fn shape(finding: &Finding, text: &str) -> String {
    let (kind, name) = finding.subject.split_once('/').unwrap_or_default();
    let is_own = |word: &&str| {
        (!name.is_empty() && word.contains(name)) || (kind == "node" && word.contains(|c: char| c.is_ascii_digit()))
    };
    text.split(' ').filter(|word| !is_own(word)).collect()
}

/// With its place in a file, unless it says that already.
fn subject(finding: &Finding) -> String {
    match (&finding.location, finding.subject.split_once('/')) {
        (Some(location), _) if finding.subject.starts_with(&location.file) => location.to_string(),
        (Some(location), Some((kind, place))) if place.starts_with(&location.file) => format!("{kind} in {location}"),
        (Some(location), _) => format!("{} ({location})", finding.subject),
        (None, _) => finding.subject.to_string(),
    }
}

/// Hosts have the same files, so a place stands for those that follow.
fn subjects(findings: &[&Finding]) -> Vec<String> {
    let is_said = |index: usize| index > 0 && findings[index - 1].location == findings[index].location;
    let shown =
        |(index, found): (usize, &&Finding)| if is_said(index) { found.subject.to_string() } else { subject(found) };
    findings.iter().enumerate().map(shown).collect()
}

pub fn groups<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Group<'a>> {
    let keyed = findings.into_iter().map(|found| {
        ((found.severity, found.waived, &found.rule, shape(found, &found.message), shape(found, &found.fix)), found)
    });
    let group = |(_, alike): (_, Vec<&'a Finding>)| {
        let first = alike[0];
        let fix = alike.iter().all(|found| found.fix == first.fix).then_some(first.fix.as_str());
        let variants = grouped(alike.iter().map(|found| ((&found.message, &found.fix), *found)));
        let variant = |((message, own), same): ((&'a String, &'a String), Vec<_>)| Variant {
            subjects: subjects(&same),
            message,
            fix: fix.is_none().then_some(own),
        };
        let variants: Vec<_> = variants.into_iter().take(VARIANTS_SHOWN).map(variant).collect();
        let more = alike.len() - variants.iter().map(|variant| variant.subjects.len()).sum::<usize>();
        Group { first, count: alike.len(), variants, more, fix }
    };
    grouped(keyed).into_iter().map(group).collect()
}

pub fn findings<'a>(page: &mut Page, findings: impl IntoIterator<Item = &'a Finding>) {
    for Group { first, count, variants, more, fix } in groups(findings) {
        let (style, label) = match first.severity {
            _ if first.waived => (DIM, "waived".into()),
            severity @ Severity::Blocker => (RED.bold(), severity.to_string()),
            severity @ Severity::Action => (CYAN, severity.to_string()),
            severity @ Severity::Warning => (YELLOW, severity.to_string()),
            severity @ Severity::Info => (DIM, severity.to_string()),
        };
        page.gap();
        let (about, indent) = if count == 1 { (subject(first), 10) } else { (format!("{count} subjects"), 12) };
        page.hanging(0, style, &format!("{label:<10}"), BOLD, &format!("{}: {about}", first.rule));
        for variant in variants {
            listed(&variant.subjects).iter().filter(|_| count > 1).for_each(|line| page.wrapped(10, BOLD, line));
            page.wrapped(indent, PLAIN, variant.message);
            variant.fix.iter().for_each(|fix| page.hanging(indent, DIM, "fix: ", PLAIN, fix));
        }
        if more > 0 {
            page.wrapped(10, BOLD, &format!("and {more} more; see -o json"));
        }
        if first.severity < Severity::Info && !first.consequence.is_empty() {
            page.hanging(10, DIM, "risk: ", PLAIN, &first.consequence);
        }
        fix.iter().for_each(|fix| page.hanging(10, DIM, "fix: ", PLAIN, fix));
    }
}

/// One cause is one message, however many things it hides.
pub fn unknowns(page: &mut Page, unknown: &[Unknown]) {
    for (reason, subjects) in grouped(unknown.iter().map(|unknown| (&unknown.reason, &unknown.subject))) {
        page.gap();
        for (index, line) in listed(&subjects).iter().enumerate() {
            page.hanging(0, YELLOW, if index == 0 { "unknown   " } else { "          " }, BOLD, line);
        }
        page.wrapped(if subjects.len() > 1 { 12 } else { 10 }, PLAIN, reason);
    }
}
