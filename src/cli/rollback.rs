use anyhow::Result;

use super::interrupt::Interrupts;
use super::job::{Dialogue, RunArgs};
use super::migration_args::Drain;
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
    pub run: RunArgs,
    /// Wait for the CCM's objects to be changed at their source, instead of patching them
    #[arg(long)]
    gitops: bool,
    #[command(flatten)]
    drain: Drain,
}

pub async fn run(args: &Args, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    let (run, access, mut spec) = (&args.run, global.access(true), global.spec());
    (spec.choices.losses, spec.choices.lasting.gitops) = (args.drain.losses(), args.gitops);
    let dialogue = Dialogue { purpose: Purpose::Rollback, run, global, interrupts, access, spec, check: None };
    Ok(dialogue.carry_out(Default::default(), async |context| rollback::propose(context, args.to).await).await?.0)
}
