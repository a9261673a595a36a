//! The man pages and docs/cli.md are made from the clap definition. `UPDATE=1 cargo test` writes them.

use std::collections::BTreeMap;
use std::fs;

use clap::{Arg, Command, CommandFactory};

use super::Cli;

fn with_subcommands(command: Command) -> Vec<Command> {
    let below =
        command.get_subcommands().filter(|below| below.get_name() != "help").cloned().flat_map(with_subcommands);
    [command.clone()].into_iter().chain(below).collect()
}

fn commands() -> Vec<Command> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    with_subcommands(root)
}

fn row(arg: &Arg) -> String {
    let values: Vec<_> = arg.get_possible_values().iter().map(|value| value.get_name().to_string()).collect();
    let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    if arg.get_action().takes_values() {
        help.extend(
            (!values.is_empty() && !arg.is_hide_possible_values_set())
                .then(|| format!(" [one of: {}]", values.join(", "))),
        );
        help.extend(arg.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())));
    }
    format!("| `{}{arg}` | {help} |\n", arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default())
        .replace("N|N", "N\\|N")
}

fn reference(command: &Command) -> String {
    let (name, is_root) = (command.get_bin_name().unwrap_or("ccmctl"), command.get_name() == "ccmctl");
    let own = command.get_arguments().filter(|arg| arg.is_global_set() == is_root && arg.get_id() != "help");
    let rows: String = own.map(row).collect();
    let table = if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") };
    format!(
        "\n## {name}\n\n{}.\n{table}\n```\n{}\n```\n",
        command.get_about().unwrap(),
        command.get_after_help().unwrap()
    )
}

#[test]
fn every_subcommand_has_an_example_that_parses() {
    for command in &commands()[1..] {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples: Vec<_> =
            help.lines().filter_map(|line| line.split_once("ccmctl ")?.1.split(['|', '>', ')']).next()).collect();
        assert!(help.starts_with("Example") && !examples.is_empty(), "{}", command.get_name());
        for example in examples {
            let words = shlex::split(&format!("ccmctl {example}")).unwrap();
            assert_eq!(
                Cli::command().try_get_matches_from(words).err().map(|error| error.to_string()),
                None,
                "{example}"
            );
        }
    }
}

#[test]
fn the_man_pages_and_the_reference_are_current() {
    let head = "# Command-line reference\n\nThe arguments of `ccmctl` itself apply to every command. `man/` has the same as man pages.\n";
    let mut files = BTreeMap::from([(
        "docs/cli.md".to_string(),
        head.to_string() + &commands().iter().map(reference).collect::<String>(),
    )]);
    for command in commands() {
        let (page, mut text) = (clap_mangen::Man::new(command), Vec::new());
        page.render(&mut text).unwrap();
        files.insert(format!("man/{}", page.get_filename()), String::from_utf8(text).unwrap());
    }
    for (path, text) in &files {
        if std::env::var_os("UPDATE").is_some() {
            fs::write(path, text).unwrap();
        }
        assert!(
            fs::read_to_string(path).is_ok_and(|found| found == *text),
            "{path} is out of date; run `UPDATE=1 cargo test`"
        );
    }
    assert_eq!(fs::read_dir("man").unwrap().count(), files.len() - 1, "man/ has a page for no command");
}
