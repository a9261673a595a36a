use anyhow::Result;
use clap::builder::PossibleValuesParser;

use super::output;
use crate::audit::RULES;
use crate::model::Exit;
use crate::report;

/// Give the reason for an audit rule, or for all of them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ccmctl explain node-rename")]
pub struct Args {
    /// The rule's ID
    #[arg(value_parser = PossibleValuesParser::new(RULES.iter().map(|rule| rule.id)), hide_possible_values = true)]
    rule: Option<String>,
}

pub fn run(args: &Args) -> Result<Exit> {
    output::show(&report::audit::explanation(args.rule.as_deref())).map(|()| Exit::Done)
}
