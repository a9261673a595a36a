use super::component::{component_units, kubeadm_config_unit};
use super::{Planned, Planner};
use crate::model::Component::ApiServer;
use crate::model::{Layer, Step, StepName};

pub fn step(planner: &mut Planner) -> Planned {
    let mut units: Vec<_> =
        component_units(planner, Layer::Provider, ApiServer)?.into_iter().map(|(_, unit)| unit).collect();
    let outage = match planner.snapshot.control_plane(ApiServer).count() {
        1 if !units.is_empty() => ". It is the only one, so the API is down while it restarts",
        _ => ", one at a time",
    };
    units.extend(kubeadm_config_unit(planner, Layer::Provider, ApiServer)?);
    Ok(Step::of(StepName::Apiserver, format!("Delete the API server's cloud flags{outage}"), units))
}
