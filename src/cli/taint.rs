use std::io::IsTerminal;

use anyhow::Result;

use super::interrupt::Interrupts;
use super::options::{Global, Pacing};
use super::{job, output};
use crate::execute::Limits;
use crate::model::{Exit, Failure, Operation, Purpose};
use crate::report;
use crate::report::progress::Progress;
use crate::state::StateFolder;
use crate::workflow::taint::{self, Selection};
use crate::workflow::{PlanContext, Proposal, Session};

/// Mark Nodes uninitialized, and wait for the CCM to initialise them. No running pod is disturbed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl taint -l pool=general --dry-run")]
pub struct TaintArgs {
    #[command(flatten)]
    nodes: Nodes,
    /// Show the change, and make none
    #[arg(long)]
    pub dry_run: bool,
    /// Taint even if no CCM is running. No new pod lands on the Node until one does
    #[arg(long)]
    force: bool,
    /// Do not ask for confirmation, as it does on a terminal for more than one Node
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    pacing: Pacing,
}

/// Remove the uninitialized taint, and leave every other one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl untaint --all")]
pub struct UntaintArgs {
    #[command(flatten)]
    nodes: Nodes,
    /// Show the change, and make none
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Nodes {
    /// Nodes, by name
    #[arg(value_name = "NODE")]
    names: Vec<String>,
    /// Nodes, by label
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    selector: Option<String>,
    /// Every Node
    #[arg(long)]
    all: bool,
}

impl Nodes {
    fn selection(&self) -> Selection {
        match &self.selector {
            _ if self.all => Selection::All,
            Some(selector) => Selection::Selector(selector.clone()),
            None => Selection::Names(self.names.clone()),
        }
    }
}

pub async fn taint(args: &TaintArgs, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    let selection = args.nodes.selection();
    let limits = (!args.dry_run).then(|| args.pacing.limits());
    let propose = async |context: &PlanContext| taint::propose_taint(context, &selection, args.force).await;
    show_or_run(Purpose::Taint, propose, limits, !args.yes, global, interrupts).await
}

pub async fn untaint(args: &UntaintArgs, global: &Global, interrupts: &Interrupts) -> Result<Exit> {
    let propose = async |context: &PlanContext| taint::propose_untaint(context, &args.nodes.selection()).await;
    show_or_run(Purpose::Untaint, propose, (!args.dry_run).then(Limits::default), false, global, interrupts).await
}

/// A dry run has no `limits`.
async fn show_or_run(
    purpose: Purpose,
    propose: impl AsyncFn(&PlanContext) -> Result<Proposal, Failure>,
    limits: Option<Limits>,
    may_ask: bool,
    global: &Global,
    interrupts: &Interrupts,
) -> Result<Exit> {
    let (session, progress) =
        (Session::open(&global.access(false), &global.spec()).await?, Progress::new(false, global.verbose));
    let (journals, dry_run) = (StateFolder(Default::default()), limits.is_none());
    let (events, is_interrupted) = (|event| progress.show(&event), || interrupts.is_requested.get());
    let operator = job::operator(&journals, &events, &is_interrupted, limits.unwrap_or_default());
    let job = match propose(&PlanContext::new(&session, &operator, dry_run)).await? {
        Proposal::Job(job) => job,
        Proposal::Refused { audit, exit } => return Err(job::refuse(purpose, &audit, exit, false)?.into()),
    };
    let Some(step) = job.plan.steps.first() else {
        return output::show(&report::paragraph(job.nothing_to_do)).map(|()| Exit::Done);
    };
    let asks =
        may_ask && step.operations.iter().filter_map(Operation::node).count() > 1 && std::io::stdin().is_terminal();
    if dry_run || asks {
        output::show(&report::plan::operations_text(&step.operations))?;
    }
    if dry_run {
        return Ok(Exit::Done);
    }
    job.check_permissions(&session).await?;
    if asks {
        job::confirm(&job.plan, &report::plan::recap(&job.plan.clone().with_id(), &operator.limits)).await?;
    }
    let result = interrupts.deferred(job.run(&session, &operator)).await;
    progress.end();
    let Err(stop) = result? else { return Ok(Exit::Done) };
    output::note(&report::outcome::stop(&stop, &job.plan, &global.invocation.again(purpose, false)));
    Ok(Exit::Stopped)
}
