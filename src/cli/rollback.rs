use anyhow::Result;

use super::interrupt::Interrupts;
use super::job::{Conduct, Dialogue};
use super::options::Global;
use crate::model::{Exit, Purpose, StepName};
use crate::workflow::rollback;

/// Take a migration back, finished or not, step by step, proving each. Run it again to resume it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ccmctl rollback --dry-run\n  ccmctl rollback --to prove-nodes --ssh-user ubuntu")]
pub struct Args {
    /// Keep this step and those before it [default: take everything back]
    #[arg(long, value_name = "STEP")]
    to: Option<StepName>,
    #[command(flatten)]
    pub conduct: Conduct,
}

pub async fn run(args: &Args, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    let (conduct, access, options) = (&args.conduct, global.access(true), global.audit_options());
    let dialogue = Dialogue { purpose: Purpose::Rollback, conduct, global, interrupts, access, check: None };
    Ok(dialogue.carry_out(async |approach| rollback::propose(approach, &options, args.to).await).await?.0)
}
