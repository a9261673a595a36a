use std::time::Duration;

use super::{Audited, Session, record};
use crate::audit::Options;
use crate::audit::verify::{Check, Outcome, checks};
use crate::execute::Limits;
use crate::flags::{CCM_LOCK, Flags};
use crate::journal::Journals;
use crate::model::{Failure, Gate, Unit};

/// Long enough for a standby to take over from a leader that has just gone.
const LEASE_WAIT: Duration = Duration::from_secs(30);

/// With `journals`, it also compares with the migration's baseline, if there is one.
pub async fn verify(
    session: &Session,
    options: &Options,
    journals: Option<&dyn Journals>,
) -> Result<Vec<Check>, Failure> {
    let Audited { collected, audit, .. } = Audited::new(session.collect(None).await?, options, false)?;
    let snapshot = &collected.snapshot;
    let open = match journals {
        Some(journals) => record::find(&*session.cluster, snapshot, journals).await?,
        None => None,
    };
    let mut checks = checks(snapshot, options, &audit, open.as_ref().map(|open| &open.migration.baseline));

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
