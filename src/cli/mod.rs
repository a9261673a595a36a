//! The command line. One file a subcommand: its arguments and one function.

mod audit;
mod cleanup;
mod completions;
mod eject;
mod explain;
mod generate;
mod interrupt;
mod invocation;
mod job;
mod migrate;
mod migration_args;
mod options;
mod output;
#[cfg(test)]
mod reference_tests;
mod report;
mod rollback;
mod save;
mod saved_plan;
mod snapshot;
mod status;
mod taint;
mod upgrade;
mod values;
mod verify;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::interrupt::Interrupts;
use self::invocation::Invocation;
use self::options::Global;
use crate::model::{Exit, Failure};
use crate::report::{command, outcome, paragraph};

/// Moves a live Kubernetes cluster from an in-tree cloud provider to an external cloud-controller-manager (CCM)
#[derive(Parser)]
#[command(version, max_term_width = 110, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

const EXIT_CODES: &str = "Exit codes:
  0  done, or no blocker
  1  bad input, or the cluster cannot be reached
  2  usage
  3  a blocker, or verify failed
  4  no blocker, but something that was asked for could not be read
  5  the run stopped part-way: resume it, or roll back
  6  the run waits for you: do what it asks, and run it again";

#[derive(Subcommand)]
enum Command {
    Audit(audit::Args),
    Snapshot(snapshot::Args),
    #[command(subcommand, after_help = "Example:\n  ccmctl generate manifests --host-access ssh --save ccm/")]
    Generate(generate::Command),
    Migrate(Box<migrate::Args>),
    Status(status::Args),
    Verify(verify::Args),
    Report(report::Args),
    Rollback(rollback::Args),
    Cleanup(cleanup::Args),
    Upgrade(Box<upgrade::Args>),
    Eject(eject::Args),
    Taint(taint::TaintArgs),
    Untaint(taint::UntaintArgs),
    Explain(explain::Args),
    Completions(completions::Args),
}

/// Runs ccmctl with the process's arguments, and returns its exit code.
pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    cli.global.invocation = Invocation::of(&Cli::command(), &matches);
    command::set_global_flags(cli.global.invocation.global.clone());
    output::set_color(cli.global.color);
    // macOS starts a process with 256, and the bounds on connections and logins allow about twice that.
    _ = rlimit::increase_nofile_limit(1024);
    // Each thread costs memory, and few parts of a plan keep more than four busy.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
    _ = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global();
    let exit = run(&cli).unwrap_or_else(|error| {
        let failure = error.downcast::<Failure>().unwrap_or_else(|error| Failure::new(format!("{error:#}")));
        output::note(&outcome::failure(&failure));
        failure.exit
    });
    ExitCode::from(exit as u8)
}

fn run(Cli { command, global }: &Cli) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
    let interrupts = &Interrupts::default();
    let work = async {
        match command {
            Command::Audit(args) => audit::run(args, global).await,
            Command::Snapshot(args) => snapshot::run(args, global).await,
            Command::Generate(command) => generate::run(command, global).await,
            Command::Migrate(args) => migrate::run(args, global, interrupts).await,
            Command::Rollback(args) => rollback::run(args, global, interrupts).await,
            Command::Cleanup(args) => cleanup::run(args, global, interrupts).await,
            Command::Upgrade(args) => upgrade::run(args, global, interrupts).await,
            Command::Eject(args) => eject::run(args, global, interrupts).await,
            Command::Status(args) => status::run(args, global).await,
            Command::Verify(args) => verify::run(args, global, interrupts).await,
            Command::Report(_) => report::run(global).await,
            Command::Taint(args) => taint::taint(args, global, interrupts).await,
            Command::Untaint(args) => taint::untaint(args, global, interrupts).await,
            Command::Explain(args) => explain::run(args),
            Command::Completions(args) => completions::run(args),
        }
    };
    if global.uses_pods() {
        output::note(&paragraph(
            "To reach the hosts, ccmctl creates a privileged pod on each Node, in kube-system, and removes them again.",
        ));
    }
    // Other commands have nothing to tidy up, so a signal may simply end them.
    let catches_signals = match command {
        Command::Migrate(args) => !args.run.dry_run,
        Command::Upgrade(args) => !args.run.dry_run,
        Command::Eject(args) => !args.run.dry_run,
        Command::Rollback(rollback::Args { run, .. }) | Command::Cleanup(cleanup::Args { run }) => !run.dry_run,
        Command::Taint(taint::TaintArgs { dry_run, .. }) | Command::Untaint(taint::UntaintArgs { dry_run, .. }) => {
            !dry_run
        }
        Command::Verify(args) => args.probes(),
        _ => false,
    };
    let result = runtime.block_on(async {
        tokio::select! {
            biased;
            failure = interrupts.fatal(), if catches_signals || global.uses_pods() => Err(failure.into()),
            result = work => result,
        }
    });
    // A name lookup that hangs must not hold the exit up.
    runtime.shutdown_background();
    result
}
