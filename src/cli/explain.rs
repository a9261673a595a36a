use anyhow::Result;

use super::output;
use crate::model::{Exit, RuleId};
use crate::report;

/// Give the reason for an audit rule, or for all of them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl explain node-rename")]
pub struct Args {
    /// The rule's ID
    #[arg(hide_possible_values = true)]
    rule: Option<RuleId>,
}

pub fn run(args: &Args) -> Result<Exit> {
    output::show(&report::audit::explanation(args.rule)).map(|()| Exit::Done)
}
