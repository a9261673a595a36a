//! What only a login can tell: where flags are written, and whether the real run could work there.

mod backups;
pub mod systemd_units;

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use futures::{StreamExt, stream};
use x509_cert::der::Decode;

use super::Collected;
use super::api::reader;
use super::config::in_tree;
use crate::flags::{self, Flags};
use crate::host::{HostError, Hosts, MOST_LOGINS};
use crate::installer::{self, Installer};
use crate::model::{
    Address, Component, ControlPlanePod, CredentialSetup, Fact, Host, HostRef, KubeletConfig, MigrationSpec, Node,
    Pods, Snapshot, TextKind,
};
use crate::release;
use crate::syntax::yaml;

/// Which of a Node's addresses ssh is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum SshAddress {
    #[default]
    InternalIp,
    ExternalIp,
    /// The Node's name
    Name,
}

impl SshAddress {
    fn of(self, node: &Node) -> Option<&str> {
        match self {
            Self::InternalIp => node.internal_ip(),
            Self::ExternalIp => node
                .addresses
                .iter()
                .find(|found| found.kind == Address::EXTERNAL_IP)
                .map(|found| found.address.as_str()),
            Self::Name => Some(&node.name),
        }
    }
}

/// What one login found.
struct Visit {
    host: Host,
    /// If the API server could not tell them.
    kubelet_args: Option<Vec<String>>,
    services: Vec<systemd_units::Found>,
}

pub async fn add_hosts(hosts: &dyn Hosts, address: SshAddress, collected: &mut Collected) {
    let Collected { snapshot, spec, .. } = &*collected;
    let installer = installer::recognise(snapshot, spec);
    let rollout = installer.and_then(Installer::rollout);
    if installer.is_some_and(Installer::is_managed) || rollout.is_some_and(|rollout| !rollout.has_shell) {
        return;
    }
    // Where others edit the hosts, only the control plane's have anything to tell.
    let is_wanted = |node: &&Node| {
        snapshot.is_control_plane(node) || node.may_run_ccm() || (rollout.is_none() && !spec.is_manual(node))
    };
    let nodes: Vec<_> = snapshot.nodes.items().iter().filter(is_wanted).collect();
    let visits = stream::iter(nodes)
        .map(async |node| (node.name.clone(), visit(hosts, address, collected, node, rollout.is_none()).await));
    let mut visits: Vec<_> = visits.buffer_unordered(MOST_LOGINS).collect().await;
    visits.sort_by(|(a, _), (b, _)| a.cmp(b));
    for address in other_hosts(snapshot, spec).iter().filter(|_| rollout.is_none()) {
        let visit = visit_other(hosts, snapshot, address).await;
        let ids = |visit: &Visit| (visit.host.machine.machine_id.clone(), visit.host.machine.boot_id.clone());
        let is_seen = visit
            .as_ref()
            .is_ok_and(|new| visits.iter().any(|(_, old)| old.as_ref().is_ok_and(|old| ids(old) == ids(new))));
        visits.extend((!is_seen).then(|| (address.clone(), visit)));
    }
    visits.into_iter().for_each(|(name, visit)| add_visit(collected, name, visit));
    reader::sort_lists(&mut collected.snapshot);
    if collected.snapshot.cloud_config.value().is_none() {
        in_tree::without_hosts(collected);
        in_tree::from_hosts(hosts, collected).await;
    }
}

/// The Nodes of the baseline that are gone, though their machines still run a kubelet.
pub async fn lost_nodes(
    hosts: &dyn Hosts,
    address: SshAddress,
    snapshot: &Snapshot,
    baseline: &Snapshot,
) -> Vec<String> {
    let in_use: BTreeSet<_> = snapshot.nodes.items().iter().filter_map(Node::internal_ip).collect();
    let is_gone =
        |old: &&Node| snapshot.node(&old.name).is_none() && old.internal_ip().is_none_or(|ip| !in_use.contains(ip));
    let is_lost = async |old: &Node| {
        let host = HostRef { name: old.name.clone(), address: address.of(old)?.into() };
        hosts.machine(&host).await.ok().filter(|machine| machine.machine_id == old.machine_id)?;
        hosts.processes(&host).await.ok()?.iter().any(|process| process.is_kubelet()).then_some(host.name)
    };
    let lost: Vec<_> =
        stream::iter(baseline.nodes.items().iter().filter(is_gone)).map(is_lost).buffered(MOST_LOGINS).collect().await;
    lost.into_iter().flatten().collect()
}

/// Control-plane hosts that are no Nodes.
fn other_hosts(snapshot: &Snapshot, spec: &MigrationSpec) -> Vec<String> {
    let named = &spec.choices.lasting.control_plane_hosts;
    let is_node = |address: &String| {
        snapshot.nodes.items().iter().flat_map(|node| &node.addresses).any(|known| known.address == *address)
    };
    (if named.is_empty() { &snapshot.api_addresses } else { named })
        .iter()
        .filter(|address| !is_node(address))
        .cloned()
        .collect()
}

fn add_visit(collected: &mut Collected, name: String, visit: Result<Visit, HostError>) {
    let Visit { host, kubelet_args, services } = match visit {
        Ok(visit) => visit,
        Err(error) => return drop(collected.snapshot.hosts.insert(name, Fact::unknown(error))),
    };
    if let Fact::Known { value: nodes, .. } = &mut collected.snapshot.nodes
        && let Ok(at) = nodes.binary_search_by_key(&&name, |node| &node.name)
    {
        let node = &mut nodes[at];
        kubelet_args.into_iter().for_each(|args| node.kubelet_args = Fact::known(args, "the kubelet's process"));
        if let Some(config) = host.kubelet_config.as_ref().filter(|_| node.kubelet_gates.value().is_none()) {
            (node.kubelet_gates, node.requests_serving_certificate) =
                (Fact::known(config.gates.clone(), &config.path), config.requests_serving_certificate);
        }
    }
    services.into_iter().for_each(|(service, env)| reader::add_control_plane(collected, service, env));
    collected.snapshot.hosts.insert(name, Fact::known(host, "a login"));
}

/// The control plane as its hosts alone can tell it, for when the API server cannot.
pub async fn without_api(hosts: &dyn Hosts, address: SshAddress, baseline: &Snapshot) -> Snapshot {
    let mut nodes = baseline.nodes.items().to_vec();
    nodes.retain(|node| baseline.is_control_plane(node));
    // It may have rebooted since.
    nodes.iter_mut().for_each(|node| node.boot_id.clear());
    let mut snapshot = Snapshot { nodes: Fact::known(nodes, "the baseline"), ..baseline.clone() };
    if let Fact::Known { value: pods, .. } = &mut snapshot.pods {
        pods.control_plane.retain(|pod| pod.is_static);
    }
    let mut collected = Collected { snapshot, ..Collected::new(&baseline.recorded.to_spec()) };
    add_hosts(hosts, address, &mut collected).await;
    let mut snapshot = collected.snapshot;
    let services = snapshot.control_plane(Component::ApiServer).filter(|pod| pod.is_service && pod.ready);
    let (mut nodes, mut control_plane): (_, Vec<_>) = (snapshot.nodes.items().to_vec(), services.cloned().collect());
    for node in nodes.iter_mut().filter(|node| snapshot.host(&node.name).is_some()) {
        let processes = match hosts.processes(&snapshot.host_ref(node)).await {
            Ok(processes) => processes,
            Err(error) => return Snapshot { hosts: [(node.name.clone(), Fact::unknown(error))].into(), ..snapshot },
        };
        let kubelet = processes.iter().find(|process| process.is_kubelet());
        node.kubelet_args = kubelet.map_or(Fact::Absent, |process| Fact::known(process.args.clone(), "its process"));
        for pod in baseline.control_plane(Component::ApiServer).filter(|pod| pod.node == node.name && pod.is_static) {
            let process = processes.iter().find(|process| process.program == pod.component.program());
            control_plane.extend(process.map(|process| ControlPlanePod { args: process.args.clone(), ..pod.clone() }));
        }
    }
    snapshot.nodes = Fact::known(nodes, "the baseline");
    snapshot.pods = Fact::known(Pods { control_plane, ..Pods::default() }, "the hosts' processes");
    snapshot
}

async fn visit_other(hosts: &dyn Hosts, snapshot: &Snapshot, address: &str) -> Result<Visit, HostError> {
    let target = snapshot.host_named(address);
    let machine = hosts.machine(&target).await?;
    let mut host = Host { address: address.into(), machine, kubelet_identity: Fact::Absent, ..Host::default() };
    let services = systemd_units::on_host(hosts, &target, snapshot, true, &mut host).await?;
    add_edits(hosts, &target, &mut host).await?;
    Ok(Visit { host, kubelet_args: None, services })
}

/// What earlier edits have left, and whether more can be made.
async fn add_edits(hosts: &dyn Hosts, target: &HostRef, host: &mut Host) -> Result<(), HostError> {
    backups::add(hosts, target, host).await?;
    host.machine.timer_error = hosts.try_timer(target).await?;
    let existing = host.files.iter().filter(|(_, file)| file.value().is_some()).map(|(path, _)| path.as_str());
    for path in existing.chain([Host::BACKUP_FOLDER, Host::UNIT_FOLDER]) {
        host.free_space.insert(path.into(), hosts.free_space(target, path).await?);
    }
    Ok(())
}

async fn visit(
    hosts: &dyn Hosts,
    address: SshAddress,
    Collected { snapshot, spec, .. }: &Collected,
    node: &Node,
    is_to_be_edited: bool,
) -> Result<Visit, HostError> {
    let address = address.of(node);
    let address = address
        .ok_or_else(|| HostError::Failed("the Node has no such address; choose another with --ssh-address".into()))?;
    let target = HostRef { name: node.name.clone(), address: address.into() };

    let machine = hosts.machine(&target).await?;
    // Both, as cloned images share a machine ID and containers share a boot ID.
    if [(&node.boot_id, &machine.boot_id), (&node.machine_id, &machine.machine_id)]
        .iter()
        .any(|(api, login)| !api.is_empty() && api != login)
    {
        return Err(HostError::Failed(
            "the login reached a machine that is not this Node; check --ssh-address and your ssh_config".into(),
        ));
    }
    let mut host = Host { address: address.into(), machine, kubelet_identity: Fact::Absent, ..Host::default() };
    let is_control_plane = snapshot.is_control_plane(node);
    if !is_to_be_edited {
        let services = systemd_units::on_host(hosts, &target, snapshot, is_control_plane, &mut host).await?;
        return Ok(Visit { host, kubelet_args: None, services });
    }
    host.files = hosts.unit_files(&target, &host.machine.kubelet_unit).await?;
    let from_process = match node.kubelet_args.value() {
        Some(_) => None,
        None => {
            hosts.processes(&target).await?.into_iter().find(|process| process.is_kubelet()).map(|process| process.args)
        }
    };
    let flags = Flags::of(node.kubelet_args.value().or(from_process.as_ref()).map_or(&[], Vec::as_slice));
    host.kubelet_identity = Fact::from_read(client_identity(hosts, &target, &flags).await, "its client certificate");
    add_static_pods(hosts, &target, &flags, snapshot, &mut host).await?;
    let services = systemd_units::on_host(hosts, &target, snapshot, is_control_plane, &mut host).await?;
    add_edits(hosts, &target, &mut host).await?;
    if !spec.choices.credential_plugins.is_empty() {
        host.free_space.insert(CredentialSetup::HOME.into(), hosts.free_space(&target, CredentialSetup::HOME).await?);
    }
    Ok(Visit { host, kubelet_args: from_process, services })
}

async fn add_static_pods(
    hosts: &dyn Hosts,
    target: &HostRef,
    kubelet: &Flags<'_>,
    snapshot: &Snapshot,
    host: &mut Host,
) -> Result<(), HostError> {
    let config = match kubelet.get("config") {
        Some(path) => read_yaml(hosts, target, path).await?.map(|config| (path, config)),
        None => None,
    };
    host.kubelet_config = config.as_ref().map(|(path, config)| KubeletConfig::of(path, config));
    // `upgrade` may have to edit it.
    if let Some(config) =
        host.kubelet_config.as_ref().filter(|config| config.gates.keys().any(|gate| release::is_cloud_gate(gate)))
    {
        let masked =
            hosts.read_text(target, &config.path).await?.map(|text| flags::mask(&text, TextKind::KubeletConfig));
        host.files.insert(config.path.clone(), masked.map_or(Fact::Absent, |text| Fact::known(text, &config.path)));
    }
    let folder =
        kubelet.get("pod-manifest-path").or(config.as_ref().and_then(|(_, config)| config["staticPodPath"].as_str()));
    let Some(folder) = folder.filter(|folder| !folder.is_empty()) else { return Ok(()) };
    let pods = Component::WITH_SCHEDULER.into_iter().flat_map(|component| snapshot.control_plane(component));
    let wanted: Vec<_> = pods.filter(|pod| pod.node == target.name).map(|pod| pod.static_name()).collect();
    for path in hosts.list(target, folder.trim_end_matches('/')).await? {
        let text = String::from_utf8_lossy(&hosts.read(target, &path).await?.unwrap_or_default()).into_owned();
        // The kubelet passes over a file that is no pod, and reads only the first document of one that is.
        let first = yaml::documents(&text).unwrap_or_default().into_iter().next().unwrap_or_default();
        let Some(name) = first["metadata"]["name"].as_str() else { continue };
        host.static_pods.entry(name.into()).or_default().push(path.clone());
        if wanted.contains(&name) {
            host.files.insert(path.clone(), Fact::from_read(flags::mask_manifest(&text).map(Some), path));
        }
    }
    Ok(())
}

async fn read_yaml(hosts: &dyn Hosts, target: &HostRef, path: &str) -> Result<Option<serde_json::Value>, HostError> {
    let document = hosts.read_text(target, path).await?.map(|text| yaml::document(&text)).transpose();
    document.map_err(|error| HostError::Failed(format!("{path}: {error}")))
}

/// `None` for a kubelet that logs in with a token.
async fn client_identity(
    hosts: &dyn Hosts,
    target: &HostRef,
    kubelet: &Flags<'_>,
) -> Result<Option<String>, HostError> {
    let Some(path) = kubelet.get("kubeconfig") else { return Ok(None) };
    let Some(config) = read_yaml(hosts, target, path).await? else { return Ok(None) };
    let user = &config["users"][0]["user"];
    let pem = match (user["client-certificate-data"].as_str(), user["client-certificate"].as_str()) {
        (Some(data), _) => BASE64.decode(data).ok(),
        // A relative path starts at the kubeconfig's folder.
        (None, Some(file)) => {
            hosts.read(target, &std::path::Path::new(path).with_file_name("").join(file).to_string_lossy()).await?
        }
        (None, None) => return Ok(None),
    };
    let name = pem.and_then(|pem| common_name(&pem));
    name.map(Some).ok_or_else(|| HostError::Failed(format!("the client certificate of {path} could not be read")))
}

/// The file can have the key too, before or after it.
fn common_name(file: &[u8]) -> Option<String> {
    let file = String::from_utf8_lossy(file);
    let block = pem::parse(&file[file.find("-----BEGIN CERTIFICATE")?..]).ok()?;
    let certificate = x509_cert::Certificate::from_der(block.contents()).ok()?;
    certificate.tbs_certificate.subject.0.iter().find_map(|part| part.to_string().strip_prefix("CN=").map(String::from))
}
