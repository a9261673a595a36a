use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::Context;
use super::rules::in_tree_provider;
use crate::flags::{CLOUD_CONFIG, CLOUD_PROVIDER, Flags, HOSTNAME_OVERRIDE, VOLUME_PLUGIN};
use crate::model::{Component, Controller, Location, Minor, Mode, Scope};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub context: Option<String>,
    pub server: Option<String>,
    pub version: Option<String>,
    pub provider: Option<String>,
    pub installer: Option<&'static str>,
    pub nodes: Option<usize>,
    /// The first release in which an in-tree component of this cluster does not start.
    pub stops_working_in: Option<Minor>,
    pub ccm: Option<CcmSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CcmSummary {
    pub workload: String,
    pub image: String,
    pub controllers: Vec<Controller>,
}

/// The instances of a component that are in the same state.
#[derive(Clone, Debug, Serialize)]
pub struct ComponentGroup {
    pub component: Component,
    /// `in-tree`, `external`, `none` or `unknown`.
    pub state: &'static str,
    pub provider: Option<String>,
    pub version: Option<String>,
    pub nodes: Vec<String>,
}

pub fn of_cluster(context: &Context) -> Summary {
    let snapshot = context.snapshot;
    Summary {
        context: snapshot.cluster.context.clone(),
        server: snapshot.cluster.server.clone(),
        version: snapshot.version.value().cloned().or_else(|| snapshot.minor().map(String::from)),
        provider: context.cloud.clone(),
        installer: context.strategy.installer.map(|installer| installer.name),
        nodes: snapshot.nodes.value().map(Vec::len),
        stops_working_in: context.all().filter_map(|instance| in_tree_provider::stops_in(context, instance)).min(),
        ccm: snapshot.ccm().map(|ccm| CcmSummary {
            workload: ccm.workload.to_string(),
            image: ccm.image.clone(),
            controllers: Flags::of(&ccm.args).ccm_controllers().into_iter().collect(),
        }),
    }
}

pub fn of_components(context: &Context) -> Vec<ComponentGroup> {
    let snapshot = context.snapshot;
    let mut groups: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for component in Component::CONTROL_PLANE {
        for pod in snapshot.control_plane(component) {
            let key = (component, Some(Flags::of(&pod.args).mode()), pod.tag().map(String::from));
            groups.entry(key).or_default().push(pod.node.clone());
        }
        let unseen = super::unknown::nodes_without(snapshot, component);
        let is_declared = context.declared.iter().any(|instance| instance.component == component);
        if !unseen.is_empty() || (snapshot.control_plane(component).next().is_none() && !is_declared) {
            groups.insert((component, None, None), unseen);
        }
    }
    for node in snapshot.nodes.items() {
        let mode = node.kubelet_args.value().map(|args| Flags::of(args).mode());
        let key = (Component::Kubelet, mode, Some(node.kubelet_version.clone()));
        groups.entry(key).or_default().push(node.name.clone());
    }
    let whole = snapshot
        .declarations
        .iter()
        .filter(|found| found.scope != Scope::Part && found.component != Component::Scheduler);
    for found in whole.clone() {
        let key = (found.component, Some(Flags::of(&found.args).mode()), found.minor.map(String::from));
        groups.entry(key).or_default().push(found.place.clone());
    }
    if snapshot.nodes.value().is_none() && whole.clone().all(|found| found.component != Component::Kubelet) {
        groups.insert((Component::Kubelet, None, None), Vec::new());
    }
    let group = |((component, mode, version), nodes)| {
        let (state, provider) = match mode {
            Some(Mode::InTree(provider)) => ("in-tree", Some(provider)),
            Some(Mode::External) => ("external", None),
            Some(Mode::NoProvider) => ("none", None),
            None => ("unknown", None),
        };
        ComponentGroup { component, state, provider, version, nodes }
    };
    groups.into_iter().map(group).collect()
}
/// Where a component's instances have one of the flags that a migration is about.
#[derive(Clone, Debug, Serialize)]
pub struct FlagOrigin {
    pub component: Component,
    pub flag: &'static str,
    #[serde(flatten)]
    pub location: Location,
    pub count: usize,
}

pub fn of_flags(context: &Context) -> Vec<FlagOrigin> {
    let places = |instance: &crate::flags::Instance| {
        let flags = [CLOUD_PROVIDER, CLOUD_CONFIG, VOLUME_PLUGIN, HOSTNAME_OVERRIDE, "node-ip"].into_iter();
        let flags = flags.filter(|flag| instance.flags.has(flag));
        Vec::from_iter(flags.filter_map(|flag| Some((instance.component, context.locate(instance, flag)?, flag))))
    };
    let mut counts = BTreeMap::<_, usize>::new();
    for place in Vec::from_iter(context.all()).into_par_iter().flat_map_iter(places).collect::<Vec<_>>() {
        *counts.entry(place).or_default() += 1;
    }
    counts
        .into_iter()
        .map(|((component, location, flag), count)| FlagOrigin { component, flag, location, count })
        .collect()
}
