//! The plan of `ccmctl cleanup`.

use crate::model::{Change, MigrationSpec, Operation, Pace, Plan, Purpose, Snapshot, Stage, Step, StepName, Unknown};

pub fn plan(snapshot: &Snapshot, spec: &MigrationSpec, has_record: bool) -> Plan {
    let has_backups = |name: &str| snapshot.host(name).is_some_and(|host| !host.backups.is_empty());
    let operation = |name: &String| Operation {
        target: format!("host/{name}").into(),
        pace: Pace::Waves,
        stages: vec![Stage::new([Change::RemoveBackups { host: snapshot.host_named(name) }], [])],
        irreversible: vec!["without its backups, this host can no longer be rolled back".into()],
        ..Operation::default()
    };
    let mut operations: Vec<_> = snapshot.hosts.keys().filter(|name| has_backups(name)).map(operation).collect();
    if operations.is_empty() && has_record {
        operations.push(Operation { target: "cluster".into(), ..Operation::default() });
    }
    let unseen = snapshot.hosts.iter().filter_map(|(name, host)| {
        Some(Unknown { subject: format!("host/{name}"), reason: host.unknown_reason()?.into() })
    });
    let summary = "Remove the backups from the hosts, then ccmctl's record of the migration from the cluster";
    let steps = Step::of(StepName::Finish, summary, operations).into_iter().collect();
    Plan {
        purpose: Purpose::Cleanup,
        cluster: snapshot.cluster.clone(),
        spec: spec.to_record().to_spec(),
        topology: super::topology::of(snapshot, spec),
        unseen: unseen.collect(),
        steps,
        ..Plan::default()
    }
    .with_id()
}
