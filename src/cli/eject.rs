use anyhow::Result;

use super::interrupt::Interrupts;
use super::job::{Dialogue, RunArgs};
use super::options::Global;
use crate::model::{Exit, Purpose};
use crate::workflow::helm;

/// Hand the CCM to upstream's Helm chart: print the Helm command, wait, prove the chart's CCM, and remove ccmctl's own
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl eject --wait 10m")]
pub struct Args {
    #[command(flatten)]
    pub run: RunArgs,
    /// Your copy of the chart, as `helm install` takes it [default: upstream's repository]
    #[arg(long, value_name = "REF")]
    chart: Option<String>,
    /// Your own health check, for `sh -c`. It must succeed before the first change and at every gate
    #[arg(long, value_name = "COMMAND")]
    check_cmd: Option<String>,
}

pub async fn run(args: &Args, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    let (run, access, spec, check) = (&args.run, global.access(false), global.spec(), args.check_cmd.as_deref());
    let dialogue = Dialogue { purpose: Purpose::Eject, run, global, interrupts, access, spec, check };
    Ok(dialogue
        .carry_out(Default::default(), async |context| helm::eject(context, args.chart.as_deref()).await)
        .await?
        .0)
}
