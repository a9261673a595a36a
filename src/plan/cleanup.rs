//! The plan of `ccmctl cleanup`.

use crate::model::{Change, Pace, Plan, Purpose, Snapshot, Stage, Step, StepName, Unit, Unknown};

pub fn plan(snapshot: &Snapshot, has_record: bool) -> Plan {
    let has_backups = |name: &str| snapshot.host(name).is_some_and(|host| !host.backups.is_empty());
    let unit = |name: &String| Unit {
        target: format!("host/{name}"),
        pace: Pace::Waves,
        stages: vec![Stage::new([Change::RemoveBackups { host: snapshot.host_named(name) }], [])],
        irreversible: vec!["without its backups, this host can no longer be rolled back".into()],
        ..Unit::default()
    };
    let mut units: Vec<_> = snapshot.hosts.keys().filter(|name| has_backups(name)).map(unit).collect();
    if units.is_empty() && has_record {
        units.push(Unit { target: "cluster".into(), ..Unit::default() });
    }
    let unseen = snapshot.hosts.iter().filter_map(|(name, host)| {
        Some(Unknown { subject: format!("host/{name}"), reason: host.unknown_reason()?.into() })
    });
    let summary = "Remove the backups from the hosts, then ccmctl's record of the migration from the cluster";
    let steps = Step::of(StepName::Finish, summary, units).into_iter().collect();
    Plan {
        purpose: Purpose::Cleanup,
        cluster: snapshot.cluster.clone(),
        choices: snapshot.choices.clone(),
        unseen: unseen.collect(),
        steps,
        ..Plan::default()
    }
    .with_id()
}
