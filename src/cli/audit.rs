use anyhow::Result;

use super::migration_args::MigrationArgs;
use super::options::{Global, Inputs};
use super::output;
use super::values::target_version;
use crate::audit::Audit;
use crate::collect;
use crate::model::{Exit, Failure, MigrationSpec, Severity, Version};
use crate::report;
use crate::syntax::yaml;
use crate::workflow::{Audited, Sources, exit_of, files};

/// Show who runs an in-tree provider, and what stands in the way of a migration. Changes nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl audit --target-version 1.27")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Count whatever is fatal in this Kubernetes release as a blocker. With a patch, its known faults count too
    #[arg(long, value_name = "X.Y[.Z]", value_parser = target_version)]
    target_version: Option<Version>,
    /// Exit 3 on a finding of this severity or worse
    #[arg(long, value_name = "SEVERITY", default_value = "blocker")]
    fail_on: Severity,
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Output,
    /// Print the least ClusterRole that an audit needs, and do nothing else
    #[arg(long)]
    print_rbac: bool,
    #[command(flatten)]
    migration: MigrationArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Table,
    Json,
    Yaml,
    Markdown,
    Sarif,
}

pub async fn run(args: &Args, global: &Global) -> Result<Exit> {
    if args.print_rbac {
        output::note(&report::paragraph("nodes/proxy is a strong grant. With host access, leave it out."));
        return output::emit(&yaml::write(&collect::least_role())?).map(|()| Exit::Done);
    }
    report::command::set_dry_run_flags(global.invocation.dry_run());
    let mut spec = MigrationSpec { target: args.target_version, ..global.spec() };
    args.migration.add_to(&mut spec)?;
    let sources = args.inputs.sources(global.access(false), spec)?;
    let audit = if sources.files.is_empty() { live(&sources).await? } else { files::audit(&sources)? };
    match args.output {
        Output::Table => output::show(&report::audit::table(&audit))?,
        Output::Json => output::emit_json(&audit)?,
        Output::Markdown => output::emit(&report::markdown::audit(&audit))?,
        Output::Sarif => output::emit_json(&report::sarif::log(&audit))?,
        Output::Yaml => output::emit(&yaml::write(&audit)?)?,
    }
    Ok(exit_of(&audit, args.fail_on))
}

async fn live(sources: &Sources) -> Result<Audit, Failure> {
    let (mut collected, session) = sources.collect().await?;
    if let Some(session) = session.filter(|_| sources.spec.target.is_some()) {
        session.add_running_config(&mut collected, &sources.overrides).await?;
    }
    files::require_later_target(&collected.snapshot, sources.spec.target_minor())?;
    Ok(Audited::new(collected, false)?.audit)
}
