//! `--save-plan` and `--plan`.

use std::path::Path;

use anyhow::Result;

use super::{output, save};
use crate::collect::Input;
use crate::model::{Failure, Format, MigrationSpec, Plan, Purpose};
use crate::report;
use crate::syntax::yaml;

/// With its file's name. `spec` is that of the command line, which may add nothing to it.
pub fn read(path: &Path, purpose: Purpose, spec: &MigrationSpec) -> Result<(Plan, String), Failure> {
    let input = Input::read(path)?;
    let document = yaml::document(&input.text).map_err(|error| input.invalid(&error))?;
    let (saved, name) = (Plan::open_saved(document, &input.name, purpose)?, input.name);
    if spec.waivers.iter().any(|waiver| !saved.spec.waivers.contains(waiver)) {
        let failure = Failure::usage(format!("--allow names a waiver that {name} does not have"));
        return Err(failure.hint("save a new plan with that waiver"));
    } else if spec.choices.credential_plugins != saved.spec.choices.credential_plugins {
        let failure = Failure::usage(format!("--credential-plugin does not name the files that {name} was made with"));
        return Err(failure.hint("give the same files, in the same order"));
    }
    Ok((saved, name))
}

pub fn write<'a>(path: &Path, plan: &Plan, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    save::file(path, &(serde_json::to_string_pretty(&plan.labelled())? + "\n"), inputs)?;
    let caveat = if plan.is_exact() {
        ""
    } else {
        " It cannot be run, as it has no exact diffs: save it again with --host-access ssh."
    };
    output::note(&report::paragraph(&format!("Saved plan {} as {}.{caveat}", plan.id, path.display())));
    Ok(())
}
