//! What the record of a migration adds to the facts. The audit may not be allowed to read it, and does without.

use crate::cluster::Cluster;
use crate::journal::mirror;
use crate::model::{Choices, Fact, Migration, Snapshot, UNPROVEN};

pub async fn add_record(cluster: &dyn Cluster, choices: &Choices, snapshot: &mut Snapshot) {
    let record = cluster.get(&Migration::record()).await.ok().flatten().unwrap_or_default();
    snapshot.choices = choices.or(&mirror::choices(&record).unwrap_or_default());
    let Fact::Known { value: ccms, .. } = &mut snapshot.ccms else { return };
    for ccm in ccms.iter_mut().filter(|ccm| !ccm.is_trial()) {
        // What is committed has ccmctl's label, and is not ccmctl's to touch.
        ccm.managed &= !snapshot.choices.lasting.gitops;
        let mark = record["metadata"]["annotations"][UNPROVEN].as_str().map(String::from);
        ccm.unproven_since = ccm.unproven_since.take().or(mark);
    }
}
