use std::io::{self, IsTerminal};

use anyhow::{Context, Result};

use super::options::{Global, Inputs, Pacing, TextOrJson};
use super::output;
use crate::audit::Options;
use crate::model::{Event, Exit, Failure, Format, Plan, Severity, StepName};
use crate::provider::DesignOptions;
use crate::report::progress::Progress;
use crate::report::{self, Page};
use crate::workflow::Audited;
use crate::workflow::migrate::{self, Run};

/// Move the cluster to an external CCM, step by step, proving each. It plans only what is left
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ccmctl migrate --dry-run --host-access ssh\n  ccmctl migrate --ssh-user ubuntu")]
#[command(mut_arg("from", |from| from.requires("dry_run")))]
pub struct Args {
    /// Show every step, diff, gate and undo, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    inputs: Inputs,
    /// Stop after this step
    #[arg(long, value_name = "STEP")]
    until: Option<StepName>,
    /// The CCM's image [default: the provider's newest for the cluster's minor]
    #[arg(long, value_name = "REF")]
    image: Option<String>,
    #[command(flatten)]
    pacing: Pacing,
    /// Do not ask for confirmation; needed without a terminal
    #[arg(short, long)]
    yes: bool,
    /// With json: the plan for a dry run, or else one event a line
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub async fn run(args: &Args, global: &Global) -> Result<Exit> {
    let access = global.access(!args.dry_run);
    if !args.dry_run && !access.read_hosts {
        return Err(Failure::new("a migration edits files on the hosts, so it needs host access")
            .hint("use --host-access ssh, or --dry-run")
            .into());
    }
    let options = Options {
        design: DesignOptions { image: args.image.clone(), existing_secret: None },
        ..global.audit_options()
    };
    let (collected, session) = args.inputs.sources(access).collect_for_plan().await?;
    let audited = migrate::audit(collected, &options, session.is_none())?;
    let exit = audited.exit(Severity::Blocker);
    if exit == Exit::Blocked || (exit == Exit::Unknown && !args.dry_run) {
        return refuse(&audited, exit, args.output);
    }
    let plan = migrate::plan(&audited, &options, args.until)?;
    if plan.steps.is_empty() && (exit == Exit::Unknown || (audited.from_files && audited.audit.has_unseen_component()))
    {
        return refuse(&audited, Exit::Unknown, args.output);
    }
    match args.output {
        TextOrJson::Json if args.dry_run => output::emit_json(&plan.labelled())?,
        TextOrJson::Json => output::emit(&(serde_json::to_string(&plan.labelled())? + "\n"))?,
        TextOrJson::Text if plan.steps.is_empty() => output::show(&report::paragraph(nothing_to_do(&audited, args)))?,
        TextOrJson::Text => output::show(&report::plan::text(&plan))?,
    }
    let Some(session) = session.filter(|_| !args.dry_run && !plan.steps.is_empty()) else { return Ok(exit) };

    let state_folder = global.state_folder()?;
    migrate::check_permissions(&session, &plan).await?;
    if !args.yes {
        confirm(&plan)?;
    }
    let progress = Progress::new(true, global.verbose);
    let events = |event: Event| match args.output {
        TextOrJson::Text => progress.show(&event),
        TextOrJson::Json => drop(serde_json::to_string(&event).map(|line| output::emit(&(line + "\n")))),
    };
    let run = Run {
        session: &session,
        collected: &audited.collected,
        options: &options,
        limits: args.pacing.limits(),
        events: &events,
    };
    let result = run.execute(&plan, &state_folder).await?;
    drop(progress);
    output::note(
        &result
            .as_ref()
            .map_or_else(|stop| report::outcome::stop(stop, "migrate"), |()| report::outcome::finished(&plan)),
    );
    Ok(if result.is_ok() { Exit::Done } else { Exit::Stopped })
}

fn nothing_to_do(audited: &Audited, args: &Args) -> &'static str {
    match (&audited.audit.cluster.provider, args.until) {
        (None, _) => "Nothing to do: this cluster has no cloud provider.",
        (_, Some(_)) => "Nothing to do up to that step.",
        (_, None) => "Nothing to do: this cluster is migrated.",
    }
}

fn refuse(audited: &Audited, exit: Exit, format: TextOrJson) -> Result<Exit> {
    let mut page = Page::new();
    report::findings(&mut page, audited.audit.at_least(Severity::Blocker));
    if exit == Exit::Unknown {
        report::unknowns(&mut page, &audited.audit.unknown);
    }
    page.gap();
    match format {
        TextOrJson::Text => output::note(&page.finish()),
        TextOrJson::Json => output::emit_json(&audited.audit)?,
    }
    let failure = match exit {
        Exit::Blocked => Failure::new("nothing was changed: the migration is blocked")
            .hint("clear each blocker; `ccmctl explain RULE` gives its reason"),
        _ => Failure::new("nothing was changed: not everything that a migration needs could be read")
            .hint("put that right, and try again"),
    };
    Err(failure.exit(exit).into())
}

/// Typing the name makes the operator read it.
fn confirm(plan: &Plan) -> Result<()> {
    let context = plan.cluster.context.as_deref().unwrap_or_default();
    if !io::stdin().is_terminal() {
        return Err(Failure::new(format!(
            "nothing was changed: there is no terminal on which to confirm the migration of {context}"
        ))
        .hint("pass --yes")
        .into());
    }
    let server = plan.cluster.server.as_deref().unwrap_or_default();
    output::note(&format!(
        "\n{}",
        report::paragraph(&format!("This will change the cluster of the context {context}, at {server}."))
    ));
    output::note("Type the context's name to go ahead: ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    match answer.trim() == context {
        true => Ok(()),
        false => Err(Failure::new("nothing was changed: that is not the context's name")
            .hint("run it again to go ahead")
            .into()),
    }
}
