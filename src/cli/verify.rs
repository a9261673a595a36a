use anyhow::Result;

use super::options::{Global, TextOrJson};
use super::output;
use crate::audit::verify::Outcome;
use crate::journal::StateFolder;
use crate::model::Exit;
use crate::report;
use crate::workflow::Session;
use crate::workflow::verify::verify;

/// Check that the cluster is migrated, its CCM works, and its Nodes and load balancers are those it had. Changes nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl verify --host-access ssh")]
pub struct Args {
    /// Do not compare with the cluster as it was before the migration: for when Nodes have been replaced since
    #[arg(long)]
    no_baseline: bool,
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub async fn run(args: &Args, global: &Global) -> Result<Exit> {
    let session = Session::open(&global.access(false)).await?;
    let journals = StateFolder(global.state_folder().unwrap_or_default());
    let checks = verify(&session, &global.audit_options(), (!args.no_baseline).then_some(&journals)).await?;
    match args.output {
        TextOrJson::Text => output::show(&report::outcome::checks(&checks))?,
        TextOrJson::Json => output::emit_json(&serde_json::json!({"schemaVersion": 1, "checks": checks}))?,
    }
    let any = |outcome| checks.iter().any(|check| check.outcome == outcome);
    Ok(match (any(Outcome::Failed), any(Outcome::Unknown)) {
        (true, _) => Exit::Blocked,
        (false, true) => Exit::Unknown,
        (false, false) => Exit::Done,
    })
}
