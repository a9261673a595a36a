use tabled::builder::Builder;
use tabled::settings::{Padding, Style};

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW, counted, inert};
use super::{findings, unknowns};
use crate::audit::{Audit, RULES};
use crate::model::{Controller, Severity};

pub fn table(audit: &Audit) -> String {
    let mut page = Page::new();
    verdict(&mut page, audit);
    page.gap();
    let cluster = &audit.cluster;
    let place = cluster
        .server
        .as_ref()
        .map(|server| format!("{} ({server})", cluster.context.as_deref().unwrap_or("no context")));
    let ccm = cluster
        .ccm
        .as_ref()
        .map(|ccm| format!("{} runs {}", ccm.workload, Controller::list(ccm.controllers.iter().copied())));
    let known = |value: Option<&str>| Some(value.unwrap_or("not known").to_string());
    let provider = cluster.provider.as_deref().or((!audit.incomplete).then_some("none found"));
    for (label, value) in [
        ("Cluster", place),
        ("Version", known(cluster.version.as_deref())),
        ("Provider", known(provider)),
        ("Installer", known(cluster.installer)),
        ("CCM", ccm),
    ] {
        value.iter().for_each(|value| page.labelled(0, DIM, label, value));
    }
    page.gap();
    components(&mut page, audit);
    findings(&mut page, &audit.findings);
    unknowns(&mut page, &audit.unknown);
    page.finish()
}

fn verdict(page: &mut Page, audit: &Audit) {
    let (blockers, actions) = (audit.at_least(Severity::Blocker).count(), audit.at_least(Severity::Action).count());
    let (style, verdict) = match () {
        () if blockers > 0 => (RED, format!("Blocked: {} to clear first.", counted(blockers, "finding"))),
        () if audit.incomplete => {
            (YELLOW, "Incomplete: no blocker was found, but not everything could be read.".into())
        }
        () if audit.has_unseen_component() => {
            (YELLOW, "No blocker in what could be seen, which is not every component.".into())
        }
        () if actions > 0 => (GREEN, "No blocker. See the plan with `ccmctl migrate --dry-run`.".into()),
        () => (GREEN, "Nothing to migrate: no component runs an in-tree provider.".into()),
    };
    page.wrapped(0, style.bold(), &verdict);
    if let Some(minor) = audit.cluster.stops_working_in {
        page.wrapped(0, BOLD, &format!("As it is, this cluster stops working in Kubernetes {minor}."));
    }
}

fn components(page: &mut Page, audit: &Audit) {
    let table = |with_nodes: bool| {
        let mut builder = Builder::new();
        let columns = if with_nodes { 5 } else { 4 };
        builder.push_record(["COMPONENT", "STATE", "VERSION", "COUNT", "NODES"].into_iter().take(columns));
        for group in &audit.components {
            let state =
                group.provider.as_ref().map_or(group.state.into(), |provider| format!("{} ({provider})", group.state));
            let nodes =
                group.nodes.first().map(|first| format!("{first}{}", if group.nodes.len() > 1 { ", ..." } else { "" }));
            let count = if group.nodes.is_empty() { "?".into() } else { group.nodes.len().to_string() };
            let cells = [
                group.component.to_string(),
                state,
                group.version.clone().unwrap_or_default(),
                count,
                nodes.unwrap_or_default(),
            ];
            builder.push_record(cells.iter().take(columns).map(|cell| inert(cell)));
        }
        builder.build().with(Style::empty()).with(Padding::new(0, 2, 0, 0)).to_string()
    };
    let wide = table(true);
    let text = if wide.lines().all(|line| line.trim_end().len() <= page.width()) { wide } else { table(false) };
    for (index, line) in text.lines().enumerate() {
        page.line(0, if index == 0 { DIM } else { PLAIN }, line.trim_end());
    }
}

/// One rule, or all of them.
pub fn explanation(id: Option<&str>) -> String {
    let mut page = Page::new();
    for rule in RULES.iter().filter(|rule| id.is_none_or(|id| id == rule.id)) {
        page.gap();
        page.line(0, BOLD, rule.id);
        page.wrapped(2, PLAIN, rule.reason);
        if !rule.waivable {
            page.wrapped(2, PLAIN, "It cannot be waived.");
        }
    }
    page.finish()
}
