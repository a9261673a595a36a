use super::Planner;
use crate::installer::kubeadm;
use crate::model::{Gate, Stage, Step, StepName, Unit};

const OLD_CONFIG_NOTE: &str = "Keep the old cloud config and its credentials for as long as you may want to go back. \
    After that, remove them from the hosts.";

pub fn step(planner: &Planner) -> Step {
    let unit = Unit { target: "cluster".into(), stages: vec![Stage::new([], [Gate::AuditClean])], ..Unit::default() };
    let provider = planner.design.provider;
    let notes = [kubeadm::JOIN_NOTE].into_iter().chain(provider.was_in_tree().then_some(OLD_CONFIG_NOTE));
    let notes = notes.chain(provider.account_notes().iter().copied());
    Step {
        name: StepName::Finish,
        summary: "Audit again".into(),
        units: vec![unit],
        notes: notes.map(String::from).collect(),
    }
}
