use anyhow::Result;

use super::interrupt::Interrupts;
use super::job::{Dialogue, RunArgs};
use super::options::Global;
use crate::model::{Exit, Purpose};
use crate::workflow::cleanup;

/// Remove the backups from the hosts, and the migration's record from the cluster. There is no rollback after it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl cleanup --dry-run")]
pub struct Args {
    #[command(flatten)]
    pub run: RunArgs,
}

pub async fn run(args: &Args, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    let (run, access, spec) = (&args.run, global.access(true), global.spec());
    let dialogue = Dialogue { purpose: Purpose::Cleanup, run, global, interrupts, access, spec, check: None };
    Ok(dialogue.carry_out(Default::default(), async |context| cleanup::propose(context).await).await?.0)
}
