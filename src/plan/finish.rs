use super::Planner;
use crate::installer::kubeadm;
use crate::model::{Gate, Stage, Step, StepName, Unit};

const OLD_CONFIG_NOTE: &str = "Keep the old cloud config and its credentials for as long as you may want to go back. \
    After that, remove them from the hosts.";

pub fn step(planner: &Planner) -> Step {
    let unit = Unit { target: "cluster".into(), stages: vec![Stage::new([], [Gate::AuditClean])], ..Unit::default() };
    let notes =
        [kubeadm::JOIN_NOTE, OLD_CONFIG_NOTE].into_iter().chain(planner.switchover.account_notes().iter().copied());
    Step {
        name: StepName::Finish,
        summary: "Audit again".into(),
        units: vec![unit],
        notes: notes.map(String::from).collect(),
    }
}
