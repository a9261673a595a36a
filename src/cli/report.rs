use anyhow::Result;

use super::options::Global;
use super::output;
use crate::audit::audit;
use crate::collect::Collected;
use crate::model::{Exit, Failure, MigrationSpec};
use crate::report::record::{self, State};
use crate::state::StateFolder;
use crate::workflow::Session;

/// Write the record of the latest migration and the upgrades since, for a change ticket, as Markdown: who, when, each step's time, the diffs, before and after
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl report >ticket.md")]
pub struct Args {}

pub async fn run(global: &Global) -> Result<Exit> {
    let Collected { snapshot: now, spec, .. } =
        Session::open(&global.access(false), &global.spec()).await?.collect(None).await?;
    let folder = StateFolder(global.state_folder()?);
    let migration = folder.newest(&now.cluster)?;
    let title = if migration.is_some() { "Migration" } else { "Upgrade" };
    let mut upgrades = folder.upgrades(&now.cluster)?;
    upgrades.retain(|(start, _)| migration.as_ref().is_none_or(|(migration, _)| start.id > migration.id));
    let all = migration.into_iter().chain(upgrades).reduce(|(first, mut entries), (_, more)| {
        entries.extend(more);
        (first, entries)
    });
    let (migration, entries) = all.ok_or_else(|| {
        Failure::new("this machine has no journal of a migration of this cluster")
            .hint("run it where the migration ran, with the same --state-dir")
    })?;
    let old_spec = MigrationSpec { waivers: spec.waivers.clone(), ..migration.baseline.recorded.to_spec() };
    let before = State { snapshot: &migration.baseline, audit: &audit(&migration.baseline, &old_spec)? };
    let after = State { snapshot: &now, audit: &audit(&now, &spec)? };
    output::emit(&record::markdown(title, &migration, &entries, &before, &after))?;
    Ok(if after.audit.incomplete { Exit::Unknown } else { Exit::Done })
}
