use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW, grouped, some_of};
use crate::model::{Finding, Severity, Unknown};

/// Findings that say the same of several subjects are shown once.
pub fn findings<'a>(page: &mut Page, findings: impl IntoIterator<Item = &'a Finding>) {
    let keyed = findings
        .into_iter()
        .map(|found| ((found.severity, found.waived, &found.rule, &found.message, &found.fix), &found.subject));
    for ((severity, waived, rule, message, fix), subjects) in grouped(keyed) {
        let (style, label) = match severity {
            _ if waived => (DIM, "waived".into()),
            Severity::Blocker => (RED.bold(), severity.to_string()),
            Severity::Action => (CYAN, severity.to_string()),
            Severity::Warning => (YELLOW, severity.to_string()),
            Severity::Info => (DIM, severity.to_string()),
        };
        page.gap();
        page.hanging(0, style, &format!("{label:<10}"), BOLD, &format!("{rule}: {}", some_of(&subjects)));
        page.wrapped(10, PLAIN, message);
        page.hanging(10, DIM, "fix: ", PLAIN, fix);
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
