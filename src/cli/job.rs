//! What the commands that run a plan share: show a plan, ask, run it, and say how it ended.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::FutureExt;
use tokio::time::Instant;

use super::interrupt::Interrupts;
use super::options::{Global, Pacing, duration};
use super::output;
use crate::audit::Audit;
use crate::execute::Limits;
use crate::host;
use crate::model::{Event, Exit, Failure, Format, MigrationSpec, Pause, Plan, Purpose, Severity};
use crate::report::progress::Progress;
use crate::report::{self, Page};
use crate::state::StateFolder;
use crate::workflow::{Access, HostAccess, Job, Operator, PlanContext, Proposal, Session};

/// A shorter timer would fire while a healthy component is still starting.
const SHORTEST_TIMER: Duration = Duration::from_secs(30);
const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(clap::Args)]
pub struct RunArgs {
    /// Show every step, diff, gate and undo, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Show only the plan's impact and its steps
    #[arg(long)]
    summary: bool,
    /// Start nothing that could not be finished, or fail and be undone, within this time from now
    #[arg(long, value_name = "DURATION", value_parser = window)]
    window: Option<Duration>,
    #[command(flatten)]
    pacing: Pacing,
    /// How long a host waits for an edit to be confirmed before it reverts it [default: 6m]
    #[arg(long, value_name = "DURATION", value_parser = timer)]
    revert_after: Option<Duration>,
    /// How long one Node's drain may take [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = span)]
    drain_timeout: Option<Duration>,
    /// How long a balancer in front of the API servers takes to use a restarted server again [default: 150s]
    #[arg(long, value_name = "DURATION", value_parser = span)]
    api_balancer_delay: Option<Duration>,
    /// Wait this long for a commit or a manual node, before exiting 6
    #[arg(long, value_name = "DURATION", value_parser = span, default_value = "0")]
    wait: Duration,
    /// Do not ask for confirmation; needed without a terminal
    #[arg(short, long)]
    yes: bool,
    /// With json: the plan for a dry run, or else one event a line. With markdown: a dry run for a change board
    #[arg(short, long, value_name = "FORMAT", default_value = "text", requires_if("markdown", "dry_run"))]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Output {
    Text,
    Json,
    Markdown,
}

fn span(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|time| *time <= LONGEST).ok_or_else(|| "expected at most 30 days".into())
}

fn window(text: &str) -> Result<Duration, String> {
    match text.parse::<u64>() {
        Ok(number) => Err(format!("give it a unit, such as {number}m for minutes")),
        Err(_) => span(text),
    }
}

fn timer(text: &str) -> Result<Duration, String> {
    Some(span(text)?).filter(|time| *time >= SHORTEST_TIMER).ok_or_else(|| "expected at least 30s".into())
}

/// One command's dealings with its operator.
pub struct Dialogue<'a> {
    pub purpose: Purpose,
    pub run: &'a RunArgs,
    pub global: &'a Global,
    pub interrupts: &'a Interrupts,
    pub access: Access,
    pub spec: MigrationSpec,
    pub check: Option<&'a str>,
}

impl Dialogue<'_> {
    fn limits(&self) -> Limits {
        let RunArgs { window, pacing, revert_after, drain_timeout, api_balancer_delay, wait, .. } = self.run;
        Limits {
            window_closes: window.map(|window| Instant::now() + window),
            revert_after: *revert_after,
            drain_timeout: *drain_timeout,
            api_balancer_delay: *api_balancer_delay,
            wait: *wait,
            ..pacing.limits()
        }
    }

    /// Prints the plan and returns its job, or prints why there is none.
    pub fn show(&self, proposal: Proposal) -> Result<Box<Job>> {
        if self.run.summary && self.run.output == Output::Json {
            return Err(Failure::usage("--summary would have no effect on -o json")
                .hint("leave one of them out")
                .into());
        }
        let mut job = match proposal {
            Proposal::Job(job) => job,
            Proposal::Refused { audit, exit } => {
                return Err(refuse(self.purpose, &audit, exit, self.run.output == Output::Json)?.into());
            }
        };
        if let HostAccess::Pod { image } = &self.access.hosts {
            job.plan.images.push(image.clone());
            job.plan.notes.push(format!(
                "Hosts are reached through privileged pods of {image}. While the API server or a node's \
                 kubelet is down, ccmctl cannot reach that host, and only the host's own timer can \
                 recover it."
            ));
        }
        let (plan, limits) = (&job.plan, self.limits());
        match self.run.output {
            Output::Json if self.run.dry_run => output::emit_json(&plan.labelled())?,
            Output::Json => output::emit(&(serde_json::to_string(&plan.labelled())? + "\n"))?,
            _ if plan.steps.is_empty() => output::show(&report::paragraph(job.nothing_to_do))?,
            Output::Text if self.run.summary => output::show(&report::plan::summary(plan, &limits))?,
            Output::Markdown if self.run.summary => output::emit(&report::markdown::summary(plan, &limits))?,
            Output::Text => output::show(&report::plan::text(plan, &limits))?,
            Output::Markdown => output::emit(&report::markdown::plan(plan, &limits))?,
        }

        Ok(job)
    }

    /// Plans on the live cluster and, unless it is a dry run, carries the plan out. Returns the plan too.
    pub async fn carry_out(
        &self,
        programs: BTreeMap<String, Vec<u8>>,
        propose: impl AsyncFn(&PlanContext) -> Result<Proposal, Failure>,
    ) -> Result<(Exit, Plan)> {
        let Self { run, global, interrupts, .. } = self;
        // A dry run can do without a journal.
        let journals = StateFolder(
            global.state_folder().or_else(|error| if run.dry_run { Ok(Default::default()) } else { Err(error) })?,
        );
        let progress = Progress::new(true, global.verbose);
        let events = |event: Event| match run.output {
            Output::Json if !matches!(event, Event::Notice { .. }) => {
                drop(serde_json::to_string(&event).map(|line| output::emit(&(line + "\n"))))
            }
            _ => progress.show(&event),
        };
        let check = || host::run_locally(self.check.unwrap_or_default()).boxed_local();
        let is_interrupted = || interrupts.is_requested.get();
        let operator = Operator {
            flags: global.invocation.to_record(),
            check: self.check.is_some().then_some(&check),
            programs,
            ..operator(&journals, &events, &is_interrupted, self.limits())
        };
        let session = Session::open(&self.access, &self.spec).await?;
        let context = PlanContext::new(&session, &operator, run.dry_run);
        loop {
            let job = self.show(propose(&context).await?)?;
            let done = if job.is_incomplete { Exit::Unknown } else { Exit::Done };
            if run.dry_run || job.plan.steps.is_empty() {
                return Ok((done, job.plan));
            }
            job.check_permissions(&session).await?;
            if !run.yes {
                confirm(&job.plan, &report::plan::recap(&job.plan, &self.limits())).await?;
            }
            let result = interrupts.deferred(job.run(&session, &operator)).await;
            progress.end();
            if let Err(stop) = result? {
                let again = global.invocation.again(self.purpose, job.has_ccm_after(&stop));
                output::note(&report::outcome::stop(&stop, &job.plan, &again));
                let is_waiting = matches!(stop.pause, Some(Pause::Waiting { .. }));
                return Ok((if is_waiting { Exit::Waiting } else { Exit::Stopped }, job.plan));
            } else if !job.is_rescue {
                output::note(&report::outcome::finished(&job.plan));
                return Ok((done, job.plan));
            }
        }
    }
}

pub fn refuse(purpose: Purpose, audit: &Audit, exit: Exit, as_json: bool) -> Result<Failure> {
    let mut page = Page::new();
    report::findings(&mut page, audit.at_least(Severity::Blocker));
    if exit == Exit::Unknown {
        report::unknowns(&mut page, &audit.unknown);
    }
    page.gap();
    match as_json {
        true => output::emit_json(audit)?,
        false => output::note(&page.finish()),
    }
    let what = if purpose == Purpose::Migrate { "migration" } else { purpose.command() };
    let failure = match exit {
        Exit::Blocked => Failure::new(format!("nothing was changed: the {what} is blocked"))
            .hint("clear each blocker; `ccmctl explain RULE` says how"),
        _ => Failure::new(format!("nothing was changed: not everything that the {what} needs could be read"))
            .hint("put that right, and try again")
            .hint("a worker that is dead can be left alone with --allow node-not-ready:NAME"),
    };
    Ok(failure.exit(exit))
}

pub fn operator<'a>(
    journals: &'a StateFolder,
    events: &'a dyn Fn(Event),
    is_interrupted: &'a dyn Fn() -> bool,
    limits: Limits,
) -> Operator<'a> {
    let (name, flags, programs) = (operator_name(), Vec::new(), BTreeMap::new());
    Operator { name, flags, journals, events, is_interrupted, check: None, limits, programs }
}

fn operator_name() -> String {
    let user = ["SUDO_USER", "USER", "LOGNAME"]
        .iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(|| "ccmctl".into());
    format!("{user}@{} (process {})", gethostname::gethostname().to_string_lossy(), std::process::id())
}

/// Typing the name makes the operator read it. `recap` comes just before the question.
pub async fn confirm(plan: &Plan, recap: &str) -> Result<()> {
    let context = plan.cluster.context.as_deref().unwrap_or_default();
    if !io::stdin().is_terminal() {
        let failure =
            Failure::new(format!("nothing was changed: there is no terminal on which to confirm changes to {context}"));
        return Err(failure.hint("pass --yes").into());
    }
    let server = plan.cluster.server.as_deref().unwrap_or_default();
    let warning = report::paragraph(&format!("This will change the cluster of the context {context}, at {server}."));
    output::note(&format!("\n{recap}{warning}"));
    output::note("Type the context's name to go ahead: ");
    // On a thread, so that a Ctrl-C is seen meanwhile.
    let (sender, answer) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next().transpose()));
    match answer.await?.context("cannot read the answer")?.is_some_and(|answer| answer.trim() == context) {
        true => Ok(()),
        false => Err(Failure::new("nothing was changed: that is not the context's name")
            .hint("run it again to go ahead")
            .into()),
    }
}
