//! `ccmctl explain`, and docs/rules.md from the same text.

use super::page::{BOLD, CYAN, DIM, PLAIN, Page};
use crate::audit::{Procedure, RULES, Rule};
use crate::model::RuleId;

/// A paragraph, and any commands below it.
struct Part {
    label: &'static str,
    text: String,
    commands: &'static [&'static str],
}

fn parts(rule: &Rule) -> [Part; 6] {
    let Procedure { finds, see, fix, waiver } = rule.procedure;
    let checked = match rule.is_checked_by() {
        (true, true) => " Both audit and rollback check this.",
        (false, _) => " Only rollback checks this.",
        (true, false) => "",
    };
    let is_used = |(name, _): &&(&str, &str)| see.iter().any(|command| command.contains(&format!("${name}")));
    let variables = Procedure::VARIABLES.iter().filter(is_used).map(|(name, meaning)| format!("{name} to {meaning}"));
    let see_text = match variables.collect::<Vec<_>>().join(", ") {
        variables if variables.is_empty() => "Run:".into(),
        variables => format!("Set {variables}, and run:"),
    };
    let waiver = match rule.waivable {
        true => format!("--allow {}[:SUBJECT]. When is that safe? {waiver}", rule.id),
        false => format!("It cannot be waived. {waiver}"),
    };
    let part = |label, text| Part { label, text, commands: &[] };
    [
        part("Finds", format!("{finds}{checked}")),
        part("Why", rule.reason.into()),
        part("Risk", rule.consequence.into()),
        Part { label: "See it", text: see_text, commands: see },
        part("Fix", fix.into()),
        part("Waiver", waiver),
    ]
}

/// One rule's procedure, or every rule's reason.
pub fn explanation(id: Option<RuleId>) -> String {
    let mut page = Page::new();
    for rule in RULES.iter().filter(|rule| id.is_none_or(|id| id == rule.id)) {
        page.gap();
        page.line(0, BOLD, &rule.id.to_string());
        if id.is_none() {
            page.wrapped(2, PLAIN, rule.reason);
            continue;
        }
        for Part { label, text, commands } in parts(rule) {
            page.gap();
            page.labelled(0, CYAN, label, &text);
            // Never wrapped, so that they can be copied.
            commands
                .iter()
                .for_each(|command| page.line(10, BOLD, &format!("$ {}", super::command::completed(command))));
        }
    }
    if id.is_none() {
        page.gap();
        page.wrapped(
            0,
            DIM,
            "`ccmctl explain RULE` says how to see a finding, how to fix it, and when a waiver is safe.",
        );
    }
    page.finish()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const PAGE: &str = "docs/rules.md";
    const MARK: &str = "<!-- The rest is made from src/audit/rules by `UPDATE=1 cargo test`. -->\n";

    fn section(rule: &Rule) -> String {
        let part = |Part { label, text, commands }| {
            let lines: String = commands.iter().map(|command| format!("  {command}\n")).collect();
            let block = if lines.is_empty() { lines } else { format!("\n  ```sh\n{lines}  ```\n\n") };
            format!("- **{label}:** {}\n{block}", text.replace('\\', "\\\\"))
        };
        format!("\n## {}\n\n{}", rule.id, parts(rule).map(part).concat())
    }

    #[test]
    fn the_page_of_rules_is_current() {
        let found = fs::read_to_string(PAGE).unwrap();
        let mut rules = Vec::from_iter(RULES);
        rules.sort_by_key(|rule| rule.id.to_string());
        let page =
            format!("{}{MARK}{}", found.split_once(MARK).unwrap().0, String::from_iter(rules.into_iter().map(section)));
        match std::env::var_os("UPDATE") {
            Some(_) => fs::write(PAGE, page).unwrap(),
            None => assert!(found == page, "{PAGE} is out of date; run `UPDATE=1 cargo test`"),
        }
    }

    #[test]
    fn every_command_is_valid_shell_and_has_only_known_variables() {
        for command in RULES.iter().flat_map(|rule| rule.procedure.see) {
            // Each program is a function here, so that nothing runs.
            let functions =
                ["kubectl", "ccmctl", "ssh", "grep", "head", "od", "tr"].map(|name| format!("{name}() {{ :; }}\n"));
            let mut shell = std::process::Command::new("/bin/sh");
            shell.args(["-euc", &(functions.concat() + command)]).env_clear().env("PATH", "/nonexistent");
            assert!(shell.envs(Procedure::VARIABLES).status().unwrap().success(), "{command}");
        }
        assert!(RULES.iter().all(|rule| !rule.procedure.see.is_empty()));
    }
}
