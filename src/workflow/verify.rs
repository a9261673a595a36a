use std::path::Path;
use std::time::Duration;

use super::{Audited, Session};
use crate::audit::Options;
use crate::audit::verify::{Check, Outcome, checks};
use crate::execute::Limits;
use crate::flags::{CCM_LOCK, Flags};
use crate::journal::FileJournal;
use crate::model::{Failure, Gate, Unit};

/// Long enough for a standby to take over from a leader that has just gone.
const LEASE_WAIT: Duration = Duration::from_secs(30);

/// Compares with the baseline of the journal in `state_folder`, if that is given and has one.
pub async fn verify(session: &Session, options: &Options, state_folder: Option<&Path>) -> Result<Vec<Check>, Failure> {
    let Audited { collected, audit, .. } = Audited::new(session.collect(None).await?, options, false)?;
    let snapshot = &collected.snapshot;
    let path = state_folder.zip(snapshot.cluster.uid.as_ref()).map(|(folder, uid)| FileJournal::path(folder, uid));
    let journal = path.as_deref().map(FileJournal::read).transpose()?.flatten();
    let mut checks = checks(snapshot, options, &audit, journal.as_ref().map(|(header, _)| &header.baseline));

    if let Some(ccm) = snapshot.ccm() {
        const NAME: &str = "the CCM renews its Lease";
        let lease = Flags::of(&ccm.args).lease(CCM_LOCK);
        if let Err(error) = session.cluster.get(&lease).await {
            checks.insert(2, Check { check: NAME, outcome: Outcome::Unknown, details: vec![error.to_string()] });
            return Ok(checks);
        }
        let unit = Unit { preconditions: vec![Gate::LeaseRenewing { lease }], ..Unit::default() };
        let limits = Limits { gate_timeout: Some(LEASE_WAIT), ..Limits::default() };
        let setbacks = session.run_units(vec![unit], limits, &|_| {}).await.err().unwrap_or_default().failed;
        let faults = setbacks.into_iter().flat_map(|setback| [setback.seen].into_iter().chain(setback.log));
        checks.insert(2, Check::of(NAME, faults.collect()));
    }
    Ok(checks)
}
