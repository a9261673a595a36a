use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, output};
use crate::model::Exit;

/// Write a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(ccmctl completions bash)")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "ccmctl", &mut script);
    output::emit(&String::from_utf8(script)?).map(|()| Exit::Done)
}
