use anyhow::Result;

use super::output;
use crate::model::{Exit, RuleId};
use crate::report;

/// Say what an audit rule means, how to see and fix its findings, and when a waiver is safe
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl explain node-rename")]
pub struct Args {
    /// The rule's ID [default: list every rule with its reason]
    #[arg(hide_possible_values = true)]
    rule: Option<RuleId>,
}

pub fn run(args: &Args) -> Result<Exit> {
    output::show(&report::rules::explanation(args.rule)).map(|()| Exit::Done)
}
