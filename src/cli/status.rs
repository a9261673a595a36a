use anyhow::Result;

use super::options::{Global, TextOrJson};
use super::output;
use crate::model::Exit;
use crate::report;
use crate::state::StateFolder;
use crate::workflow::Session;
use crate::workflow::status::status;

/// Show the migration's step, its Nodes, who holds the lock, and what to run next. Changes nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl status -o json")]
pub struct Args {
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub async fn run(args: &Args, global: &Global) -> Result<Exit> {
    let session = Session::open(&global.access(false), &global.spec()).await?;
    let mut status = status(&session, &StateFolder(global.state_folder().unwrap_or_default())).await?;
    status.next_command = status.next.as_ref().map(|(subcommand, flags)| report::command::line(subcommand, flags));
    match args.output {
        TextOrJson::Text => output::show(&report::status::text(&status))?,
        TextOrJson::Json => output::emit_json(&status)?,
    }
    Ok(if status.unknown.is_empty() { Exit::Done } else { Exit::Unknown })
}
