use std::path::PathBuf;

use anyhow::Result;

use super::options::{Global, Inputs};
use super::{output, save};
use crate::model::{Exit, Format};
use crate::report::{self, Page};
use crate::workflow::migrate;

/// Save all that an audit and a plan need, with no secret in it. Changes nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl snapshot --host-access ssh --save prod.json")]
pub struct Args {
    /// The file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    save: PathBuf,
    #[command(flatten)]
    inputs: Inputs,
}

pub async fn run(args: &Args, global: &Global) -> Result<Exit> {
    let sources = args.inputs.sources(global.access(false), global.spec())?;
    let (mut collected, session) = sources.collect_for_plan().await?;
    collected.snapshot.recorded = collected.spec.to_record();
    let audited = migrate::audit(collected, session.is_none())?;
    let text = serde_json::to_string_pretty(&audited.collected.snapshot.labelled())? + "\n";
    save::file(&args.save, &text, args.inputs.paths())?;

    let mut page = Page::new();
    if args.save.as_os_str() != "-" {
        page.append(&report::paragraph(&format!("Saved {}.", args.save.display())));
    }
    report::unknowns(&mut page, &audited.audit.unknown);
    output::note(&page.finish());
    Ok(if audited.audit.incomplete { Exit::Unknown } else { Exit::Done })
}
