use std::time::Duration;

use anyhow::Result;

use super::interrupt::Interrupts;
use super::options::{Global, TextOrJson, duration};
use super::{job, output};
use crate::audit::verify::Outcome;
use crate::execute::Limits;
use crate::model::Exit;
use crate::report;
use crate::report::progress::Progress;
use crate::state::StateFolder;
use crate::workflow::verify::verify;
use crate::workflow::{PlanContext, Session};

/// Check that the cluster is migrated, its CCM works, and its Nodes and load balancers are those it had. Without a probe it changes nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ccmctl verify --host-access ssh\n  ccmctl verify --probe --probe-load-balancer")]
#[command(group(clap::ArgGroup::new("probes").multiple(true)))]
pub struct Args {
    /// Do not compare with the cluster as it was before the migration: for when Nodes have been replaced since
    #[arg(long)]
    no_baseline: bool,
    /// Also have the CCM initialise one Node and sync the balancers that have no recent event, and mount a scratch volume
    #[arg(long, group = "probes")]
    probe: bool,
    /// As --probe, and also create a load balancer in the cloud, and delete it again
    #[arg(long, group = "probes")]
    probe_load_balancer: bool,
    /// Wait this long for each probe [default: each probe's own, 2 to 5 minutes]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "probes")]
    gate_timeout: Option<Duration>,
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

impl Args {
    pub fn probes(&self) -> bool {
        self.probe || self.probe_load_balancer
    }
}

pub async fn run(args: &Args, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    let session = Session::open(&global.access(false), &global.spec()).await?;
    let journals = StateFolder(global.state_folder().unwrap_or_default());

    let mut verified = verify(&session, (!args.no_baseline).then_some(&journals)).await?;
    let mut is_whole = true;
    if args.probes() {
        let progress = Progress::new(false, global.verbose);
        let (events, is_interrupted) = (|event| progress.show(&event), || interrupts.is_requested.get());
        let limits = Limits { gate_timeout: args.gate_timeout, ..Limits::default() };
        let operator = job::operator(&journals, &events, &is_interrupted, limits);
        let context = PlanContext::new(&session, &operator, false);
        let result = interrupts.deferred(verified.probe(&context, args.probe_load_balancer)).await;
        progress.end();
        is_whole = result?;
    }
    let checks = verified.checks;
    match args.output {
        TextOrJson::Text => output::show(&report::outcome::checks(&checks))?,
        TextOrJson::Json => output::emit_json(&serde_json::json!({"schemaVersion": 1, "checks": checks}))?,
    }
    let any = |outcome| checks.iter().any(|check| check.outcome == outcome);
    Ok(match (any(Outcome::Failed), any(Outcome::Unknown)) {
        _ if !is_whole => Exit::Stopped,
        (true, _) => Exit::Blocked,
        (false, true) => Exit::Unknown,
        (false, false) => Exit::Done,
    })
}
