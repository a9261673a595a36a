use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW, grouped, some_of};
use crate::model::{Finding, Severity, Unknown};

/// More findings than this, that differ only in names and addresses, are shown as one.
const VARIANTS_SHOWN: usize = 3;

/// Findings that read as one.
pub struct Group<'a> {
    pub first: &'a Finding,
    pub subjects: Vec<String>,
    /// Of the first, where the others differ from it.
    pub message: String,
}

/// A Node's name or address has a digit in it, or is its subject's.
fn shape(finding: &Finding, text: &str) -> String {
    let (kind, name) = finding.subject.split_once('/').unwrap_or_default();
    let is_own = |word: &&str| kind == "node" && (word.contains(|c: char| c.is_ascii_digit()) || word.contains(name));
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

pub fn groups<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Group<'a>> {
    let keyed = findings.into_iter().map(|found| {
        ((found.severity, found.waived, &found.rule, shape(found, &found.message), shape(found, &found.fix)), found)
    });
    let group = |same_kind: Vec<&'a Finding>, are_same: bool| {
        let first = *same_kind.first()?;
        let message = if are_same {
            first.message.clone()
        } else {
            format!("the first of {}: {}", same_kind.len(), first.message)
        };
        // Hosts have the same files, so a place stands for those that follow.
        let is_said = |index: usize| index > 0 && same_kind[index - 1].location == same_kind[index].location;
        let subjects = same_kind
            .iter()
            .enumerate()
            .map(|(index, found)| if is_said(index) { found.subject.to_string() } else { subject(found) });
        Some(Group { first, subjects: subjects.collect(), message })
    };
    let mut groups = Vec::new();
    for (_, same_kind) in grouped(keyed) {
        let variants = grouped(same_kind.iter().map(|found| ((&found.message, &found.fix), *found)));
        match variants.len() > VARIANTS_SHOWN {
            true => groups.extend(group(same_kind.clone(), false)),
            false => groups.extend(variants.into_iter().filter_map(|(_, same)| group(same, true))),
        }
    }
    groups
}

pub fn findings<'a>(page: &mut Page, findings: impl IntoIterator<Item = &'a Finding>) {
    for Group { first, subjects, message } in groups(findings) {
        let (style, label) = match first.severity {
            _ if first.waived => (DIM, "waived".into()),
            severity @ Severity::Blocker => (RED.bold(), severity.to_string()),
            severity @ Severity::Action => (CYAN, severity.to_string()),
            severity @ Severity::Warning => (YELLOW, severity.to_string()),
            severity @ Severity::Info => (DIM, severity.to_string()),
        };
        page.gap();
        page.hanging(0, style, &format!("{label:<10}"), BOLD, &format!("{}: {}", first.rule, some_of(&subjects)));
        page.wrapped(10, PLAIN, &message);
        if first.severity < Severity::Info && !first.consequence.is_empty() {
            page.hanging(10, DIM, "risk: ", PLAIN, &first.consequence);
        }
        page.hanging(10, DIM, "fix: ", PLAIN, &first.fix);
    }
}

/// One cause is one message, however many things it hides.
pub fn unknowns(page: &mut Page, unknown: &[Unknown]) {
    for (reason, subjects) in grouped(unknown.iter().map(|unknown| (&unknown.reason, &unknown.subject))) {
        page.gap();
        page.hanging(0, YELLOW, "unknown   ", BOLD, &some_of(&subjects));
        page.wrapped(10, PLAIN, reason);
    }
}
