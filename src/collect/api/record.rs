//! What the record of a migration adds to the facts. The audit may not be allowed to read it, and does without.

use crate::cluster::{Cluster, api};
use crate::collect::Collected;
use crate::model::{DRIVER_PROOF, Fact, Failure, Migration, MigrationSpec, PendingUpdate, UNPROVEN};
use crate::state::mirror;

pub async fn add_record(
    cluster: &dyn Cluster,
    asked: &MigrationSpec,
    collected: &mut Collected,
) -> Result<(), Failure> {
    let Collected { snapshot, spec, .. } = collected;
    let record = match cluster.get(&Migration::record()).await {
        Err(error) if error.is(403) => None,
        read => read.map_err(|error| error.prevents("read the record of the migration"))?,
    };
    let record = record.unwrap_or_default();
    snapshot.recorded_balancers = mirror::balancers(&record);
    snapshot.recorded.choices.lasting = mirror::choices(&record).unwrap_or_default();
    snapshot.csi_proof = api::read(&record["metadata"]["annotations"][DRIVER_PROOF]);
    spec.clone_from(asked);
    spec.inherit(&snapshot.recorded);
    if let Some(workload) = snapshot.ccm().map(|ccm| ccm.workload.clone()) {
        match cluster.get(&PendingUpdate::record()).await {
            Err(error) if error.is(403) => {}
            read => {
                let found = read.map_err(|error| error.prevents("read the record of the CCM's update"))?;
                snapshot.unproven_updates.extend(found.map(|_| workload));
            }
        }
    }
    let Fact::Known { value: ccms, .. } = &mut snapshot.ccms else { return Ok(()) };
    for ccm in ccms.iter_mut().filter(|ccm| !ccm.is_preflight()) {
        // What is committed has ccmctl's label, and is not ccmctl's to touch.
        ccm.managed &= !spec.choices.lasting.gitops;
        let mark = record["metadata"]["annotations"][UNPROVEN].as_str().map(String::from);
        ccm.unproven_since = ccm.unproven_since.take().or(mark);
    }
    Ok(())
}
