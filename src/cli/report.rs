use anyhow::Result;

use super::options::Global;
use super::output;
use crate::audit::audit;
use crate::collect::Collected;
use crate::model::{Exit, Failure, MigrationSpec};
use crate::report::record::{self, State};
use crate::state::StateFolder;
use crate::workflow::Session;

/// Write the latest migration's record for a change ticket, as Markdown: who, when, each step's time, the diffs, before and after
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl report >ticket.md")]
pub struct Args {}

pub async fn run(global: &Global) -> Result<Exit> {
    let Collected { snapshot: now, spec, .. } =
        Session::open(&global.access(false), &global.spec()).await?.collect(None).await?;
    let (migration, entries) = StateFolder(global.state_folder()?).newest(&now.cluster)?.ok_or_else(|| {
        Failure::new("this machine has no journal of a migration of this cluster")
            .hint("run it where the migration ran, with the same --state-dir")
    })?;
    let old_spec = MigrationSpec { waivers: spec.waivers.clone(), ..migration.baseline.recorded.to_spec() };
    let before = State { snapshot: &migration.baseline, audit: &audit(&migration.baseline, &old_spec)? };
    let after = State { snapshot: &now, audit: &audit(&now, &spec)? };
    output::emit(&record::markdown(&migration, &entries, &before, &after))?;
    Ok(if after.audit.incomplete { Exit::Unknown } else { Exit::Done })
}
