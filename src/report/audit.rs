use anstyle::Style as Colour;
use tabled::builder::Builder;
use tabled::settings::{Padding, Style};

use super::inert::inert;
use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW, counted, grouped, some_of};
use super::{findings, unknowns};
use crate::audit::{Audit, FlagOrigin, UpgradeStep};
use crate::model::{Controller, Severity};

pub const COMPONENT_COLUMNS: [&str; 5] = ["Component", "State", "Version", "Count", "Where"];
const PLACES_SHOWN: usize = 8;
const GROUPS_SHOWN: usize = 12;

pub fn table(audit: &Audit) -> String {
    let mut page = Page::new();
    let (style, verdict) = verdict(audit);
    page.wrapped(0, style.bold(), &verdict);
    deadline(audit).iter().for_each(|deadline| page.wrapped(0, BOLD, deadline));
    page.gap();
    facts(audit).iter().for_each(|(label, value)| page.labelled(0, DIM, label, value));
    page.gap();
    page.list(DIM, "Groups", &group_lines(audit, GROUPS_SHOWN));
    page.gap();
    components(&mut page, audit);
    page.gap();
    page.list(DIM, "Flags", &flag_places(audit));
    findings(&mut page, &audit.findings);
    if !audit.upgrade.is_empty() {
        page.gap();
        page.line(0, BOLD, "The way there");
    }
    for step in &audit.upgrade {
        page.list(BOLD, &step.version.to_string(), &upgrade_lines(step));
        // Never wrapped, so that they can be copied.
        step.commands
            .iter()
            .for_each(|command| page.line(10, PLAIN, &format!("$ {}", super::command::completed(command))));
    }
    for waiver in &audit.unused_waivers {
        page.gap();
        page.labelled(0, YELLOW, "unused", &format!("--allow {waiver} matches no finding"));
    }
    unknowns(&mut page, &audit.unknown);
    page.gap();
    page.list(DIM, "Skipped", &skipped_lines(audit));
    page.trim();
    page.finish()
}

pub fn verdict(audit: &Audit) -> (Colour, String) {
    let (blockers, actions) = (audit.at_least(Severity::Blocker).count(), audit.at_least(Severity::Action).count());
    match () {
        () if blockers > 0
            && let Some((target, of_migration)) = audit.target.zip(audit.migration_blockers) =>
        {
            let (verb, findings) = (|count| if count > 1 { "block" } else { "blocks" }, counted(blockers, "finding"));
            let number = if of_migration == 0 { "None".into() } else { of_migration.to_string() };
            (
                RED,
                format!(
                    "Blocked: {findings} {} the upgrade to {target}. {number} {} `migrate`.",
                    verb(blockers),
                    verb(of_migration)
                ),
            )
        }
        () if blockers > 0 => (RED, format!("Blocked: {} to clear first.", counted(blockers, "finding"))),
        () if audit.incomplete => {
            (YELLOW, "Incomplete: no blocker was found, but not everything could be read.".into())
        }
        () if audit.has_unseen_component() || audit.cluster.nodes.is_none() => {
            (YELLOW, "No blocker in what could be seen, which is not the whole cluster.".into())
        }
        () if actions > 0 => (GREEN, "No blocker. See the plan with `ccmctl migrate --dry-run`.".into()),
        () if audit.cluster.stops_working_in.is_some() => {
            (YELLOW, "No blocker, and an in-tree provider is still in use.".into())
        }
        () => (GREEN, "Nothing to migrate: no component runs an in-tree provider.".into()),
    }
}

pub fn deadline(audit: &Audit) -> Option<String> {
    let which = if audit.groups.len() > 1 { "the first of these clusters" } else { "this cluster" };
    audit.cluster.stops_working_in.map(|minor| format!("As it is, {which} stops working in Kubernetes {minor}."))
}

/// Those that stop working come first.
pub fn group_lines(audit: &Audit, most: usize) -> Vec<String> {
    let mut groups: Vec<_> = audit.groups.iter().collect();
    groups.sort_by_key(|group| (group.cluster.stops_working_in.is_none(), group.cluster.stops_working_in));
    let mut lines = Vec::new();
    for (reason, groups) in grouped(groups.iter().take(most).map(|group| (&group.reason, group))) {
        lines.extend(groups.into_iter().map(|group| {
            let cluster = &group.cluster;
            let deadline = cluster.stops_working_in.map(|minor| format!("stops working in {minor}"));
            let facts =
                [cluster.provider.clone(), cluster.installer.map(String::from), cluster.version.clone(), deadline];
            let facts: Vec<_> =
                [counted(group.files.len(), "file")].into_iter().chain(facts.into_iter().flatten()).collect();
            format!("{}: {}", group.name, facts.join(", "))
        }));
        let how = if audit.groups.len() > 1 { "audited apart" } else { "audited together" };
        lines.push(format!("({how} because {reason})"));
    }
    lines.extend((groups.len() > most).then(|| format!("and {} more; see -o json", groups.len() - most)));
    lines
}

pub fn skipped_lines(audit: &Audit) -> Vec<String> {
    let by_reason = grouped(audit.skipped.iter().map(|skipped| (skipped.reason, &skipped.file)));
    by_reason.into_iter().map(|(reason, files)| format!("{}: passed over, as {reason}", some_of(&files))).collect()
}

pub fn facts(audit: &Audit) -> Vec<(&'static str, String)> {
    if audit.groups.len() > 1 {
        return vec![("Clusters", audit.groups.len().to_string())];
    }
    let cluster = &audit.cluster;
    let context = cluster.context.as_deref().unwrap_or("no context");
    let place = cluster.server.as_ref().map(|server| format!("{context} ({server})"));
    let ccm = cluster
        .ccm
        .as_ref()
        .map(|ccm| format!("{} runs {}", ccm.workload, Controller::list(ccm.controllers.iter().copied())));
    let known = |value: Option<&str>| Some(value.unwrap_or("not known").to_string());
    let provider = cluster.provider.as_deref().or((!audit.incomplete).then_some("none found"));
    let facts = [
        ("Cluster", place),
        ("Version", known(cluster.version.as_deref())),
        ("Provider", known(provider)),
        ("Installer", known(cluster.installer)),
        ("CCM", ccm),
    ];
    facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

pub fn component_rows(audit: &Audit) -> impl Iterator<Item = [String; 5]> {
    audit.components.iter().map(|group| {
        let state =
            group.provider.as_ref().map_or(group.state.into(), |provider| format!("{} ({provider})", group.state));
        let nodes =
            group.nodes.first().map(|first| format!("{first}{}", if group.nodes.len() > 1 { ", ..." } else { "" }));
        let count = if group.nodes.is_empty() { "?".into() } else { group.nodes.len().to_string() };
        let version = group.version.clone().unwrap_or_default();
        [group.component.to_string(), state, version, count, nodes.unwrap_or_default()]
    })
}

/// One line for each file that sets cloud flags.
pub fn flag_places(audit: &Audit) -> Vec<String> {
    let files = grouped(audit.flags.iter().map(|origin| ((origin.component, &origin.location.file), origin)));
    let more = (files.len() > PLACES_SHOWN).then(|| format!("and {} more; see -o json", files.len() - PLACES_SHOWN));
    let line = |((component, file), origins): (_, Vec<&FlagOrigin>)| {
        let flags = origins.iter().map(|origin| {
            let line = origin.location.line.map(|line| format!(" (line {line})")).unwrap_or_default();
            format!("--{}{line}", origin.flag)
        });
        format!("{component}, in {file}: {}", some_of(&flags.collect::<Vec<_>>()))
    };
    files.into_iter().take(PLACES_SHOWN).map(line).chain(more).collect()
}

pub fn upgrade_lines(step: &UpgradeStep) -> Vec<String> {
    let image = format!("CCM: {}", step.ccm_image.as_deref().unwrap_or("no image is known"));
    let fatal = (!step.fatal.is_empty())
        .then(|| format!("Fatal from here: {}", Vec::from_iter(step.fatal.iter().cloned()).join(", ")));
    let changes = step.ccm_changes.iter().take(PLACES_SHOWN).map(|change| format!("Changes: {change}"));
    let more = (step.ccm_changes.len() > PLACES_SHOWN).then(|| "and more; see -o json".into());
    let rollback = step.ends_rollback.then(|| "Rollback ends: the in-tree provider does not start from here".into());
    [image].into_iter().chain(fatal).chain(changes).chain(more).chain(rollback).collect()
}

/// With as many columns as fit.
fn components(page: &mut Page, audit: &Audit) {
    let table = |columns: &[usize]| {
        let mut builder = Builder::new();
        for row in [COMPONENT_COLUMNS.map(str::to_uppercase)].into_iter().chain(component_rows(audit)) {
            builder.push_record(columns.iter().map(|column| inert(&row[*column])));
        }
        builder.build().with(Style::empty()).with(Padding::new(0, 2, 0, 0)).to_string()
    };
    let fits = |text: &String| text.lines().all(|line| line.trim_end().chars().count() <= page.width());
    let text = [&[0, 1, 2, 3, 4][..], &[0, 1, 2, 3], &[0, 1, 3]]
        .into_iter()
        .map(table)
        .find(fits)
        .unwrap_or_else(|| table(&[0, 1]));
    for (index, line) in text.lines().enumerate() {
        page.line(0, if index == 0 { DIM } else { PLAIN }, line.trim_end());
    }
}
