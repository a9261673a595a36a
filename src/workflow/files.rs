//! `audit --from`: one audit for each cluster that the files hold.

use rayon::prelude::*;

use super::{Audited, Sources};
use crate::audit::{Audit, GroupSummary};
use crate::collect::files::{self, Group};
use crate::model::{Failure, Location, Minor, Snapshot, Unknown, Version};

pub fn require_later_target(snapshot: &Snapshot, target: Option<Minor>) -> Result<(), Failure> {
    target.zip(snapshot.minor()).filter(|(target, now)| target < now).map_or(Ok(()), |(target, now)| {
        let failure = Failure::usage(format!("--target-version {target} is below the cluster's version, {now}"));
        Err(failure.hint(format!("name {now} or a later release")))
    })
}

pub fn audit(sources: &Sources) -> Result<Audit, Failure> {
    let (overrides, spec) = (&sources.overrides, &sources.spec);
    let mut repository = files::read(&sources.files, &files::Options::of(spec));
    repository.skip_configs_of_ccms();
    let mut groups = repository.groups()?;
    if overrides.cloud_config.is_some() || overrides.has_settings() {
        let group = files::one_of(groups);
        groups =
            vec![group.map_err(|failure| failure.hint("--cloud-config, --set and --from-env are for one cluster"))?];
    }
    let is_alone = groups.len() == 1;
    let audit_group = |group: Group| {
        let (name, reason) = (group.name.clone(), group.reason.clone());
        let files: Vec<_> = group.files.iter().map(|file| file.name.clone()).collect();
        let main_file = group.files.iter().find(|file| !file.reading.declared.is_empty()).or(group.files.first());
        let main_file = main_file.map_or(name.clone(), |file| file.name.clone());
        let audit = group.collect(overrides, spec).and_then(|mut collected| {
            is_alone.then(|| require_later_target(&collected.snapshot, spec.target_minor())).transpose()?;
            // Among several, a cluster that is past the target is checked for its own release.
            let own = collected.snapshot.minor().filter(|own| spec.target_minor().is_some_and(|minor| minor < *own));
            collected.spec.target = own.map(Version::from).or(spec.target);
            Ok(Audited::new(collected, true)?.audit)
        });
        let mut audit = audit.map_err(|failure| (name.clone(), failure))?;
        let has_folder = sources.files.iter().any(|path| path.is_dir());
        if !is_alone || has_folder {
            for finding in &mut audit.findings {
                finding.group = Some(name.clone());
                finding.location.get_or_insert_with(|| Location { file: main_file.clone(), line: None });
            }
            audit.groups.push(GroupSummary { name, reason, files, cluster: audit.cluster.clone() });
        }
        Ok::<_, (String, Failure)>(audit)
    };
    let (mut audits, mut failures) = (Vec::new(), Vec::new());
    for outcome in groups.into_par_iter().map(audit_group).collect::<Vec<_>>() {
        outcome.map_or_else(|failure| failures.push(failure), |audit| audits.push(audit));
    }
    let mut audit = match (Audit::of_all(audits), failures.first()) {
        (Some(audit), _) => audit,
        (None, Some((_, failure))) => return Err(failure.clone()),
        (None, None) => return Err(Failure::new("no file that ccmctl can read was found")),
    };
    repository
        .unread
        .extend(failures.into_iter().map(|(subject, failure)| Unknown { subject, reason: failure.message }));
    audit.incomplete |= !repository.unread.is_empty();
    audit.unknown.splice(..0, repository.unread);
    audit.skipped = repository.skipped;
    Ok(audit)
}
