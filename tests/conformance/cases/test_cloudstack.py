"""The in-tree provider is older than any Kubernetes to be had here, so its Nodes and rules are laid out by hand."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from clouds import cloudstack
from clouds.cloudstack import Record
from clouds.web import serve
from rig import hosts
from rig.ccm import InTree, ccmctl, delete_service, ensured, initialised
from rig.cluster import OLD, Cluster
from rig.migration import migration, own_objects, roll_back
from rig.network import HOSTS, SECOND_CONTROL_PLANE, SERVER
from rig.objects import (
    TAINT,
    Identity,
    add_node,
    add_service,
    address_of,
    beta_labels,
    cloud_labels,
    events,
    identity,
    is_tainted,
)
from rig.process import CommandFailed, Process

PORT = 8080
CONFIG = f"""
[Global]
api-url = http://{SERVER}:{PORT}/client/api
api-key = {cloudstack.API_KEY}
secret-key = "{cloudstack.SECRET_KEY}"
"""
ADDRESSES = HOSTS | {"cp2": SECOND_CONTROL_PLANE}
IDS = {name: f"c10d0000-0000-4000-8000-0000000000{address[-2:]}" for name, address in ADDRESSES.items()}
ADDRESS = "203.0.113.3"  # Not the first free one, which a new balancer would get by chance.
OFFICE = "192.0.2.0/24"


def from_metadata(name: str) -> Identity:
    addresses = [f"InternalIP={ADDRESSES[name]}", "ExternalIP=203.0.113.200", f"Hostname={name}"]
    return Identity(f"cloudstack:///ams-1/{IDS[name]}", addresses, beta_labels("Medium", "ams-1", "ams-1"))


@pytest.fixture
def version() -> str:
    return OLD


@pytest.fixture
def cloud() -> Iterator[cloudstack.CloudStack]:
    cloud = cloudstack.CloudStack()
    for name, address in HOSTS.items():
        cloud.add_machine(name, address, id=IDS[name])
    with serve(SERVER, PORT, cloud.answer):
        yield cloud


@pytest.fixture
def in_tree(cluster: Cluster, cloud: cloudstack.CloudStack) -> InTree:
    add_node(cluster, "cp1", from_metadata("cp1"), control_plane=True)
    in_tree = InTree(cluster, "cloudstack", "cp1")
    in_tree.config.write_text(CONFIG)
    return in_tree


@pytest.fixture
def rule(cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree) -> Record:
    """The rule of a Service called web."""
    add_node(cluster, "w1", from_metadata("w1"))
    service = add_service(cluster, "web")
    cluster.patch("service", "web", status={"loadBalancer": {"ingress": [{"ip": ADDRESS}]}})
    base = ("a" + service["metadata"]["uid"].replace("-", ""))[:32]
    fields = {"algorithm": "roundrobin", "protocol": "tcp", "privateport": str(service["spec"]["ports"][0]["nodePort"])}
    return cloud.add_rule(cloud.allocate(ADDRESS)["id"], "80", name=f"{base}-80", members=[IDS["w1"]], **fields)


def new_name(rule: Record) -> str:
    return str(rule["name"]).removesuffix("-80") + "-tcp-80"


def rules(cloud: cloudstack.CloudStack) -> list[tuple[str, str]]:
    return [(rule["name"], rule["publicip"]) for rule in cloud.records["loadbalancerrule"]]


def changes_to_rules(cloud: cloudstack.CloudStack) -> list[str]:
    """Members are synced apart, at a moment of the CCM's choosing."""
    return [change for change in cloud.changes if change != "assignToLoadBalancerRule"]


def firewall(cloud: cloudstack.CloudStack) -> set[tuple[int, int, str]]:
    return {(rule["startport"], rule["endport"], rule["cidrlist"]) for rule in cloud.records["firewallrule"]}


def allocated(cloud: cloudstack.CloudStack) -> set[str]:
    return {address["ipaddress"] for address in cloud.records["publicipaddress"] if address["allocated"]}


def test_an_old_node_and_a_new_one_are_initialised(
    cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree
) -> None:
    cloud.one("virtualmachine", IDS["w1"]).update(publicip="203.0.113.21", hostname="hypervisor-7")
    cluster.patch("node", "cp1", spec={"taints": [TAINT]})
    add_node(cluster, "w1", Identity(), tainted=True)
    labels = cloud_labels("MediumInstance", "ams-1", "ams-1")
    old = Identity(from_metadata("cp1").provider_id, [f"InternalIP={SERVER}", "Hostname=cp1"], labels)
    addresses = [f"InternalIP={HOSTS['w1']}", "Hostname=hypervisor-7", "ExternalIP=203.0.113.21"]
    with in_tree.conforming_ccm("--stage=start-ccm") as ccm:
        initialised(cluster, ccm, "cp1", old)
        initialised(cluster, ccm, "w1", Identity(f"external-cloudstack://{IDS['w1']}", addresses, labels))


def test_an_untouched_rule_clashes_and_stays(
    cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree, rule: Record
) -> None:
    with in_tree.conforming_ccm() as ccm:
        failures = ccm.until("a failed sync", lambda: events(cluster, "web", "SyncLoadBalancerFailed"))
    assert f"conflicts with rule {rule['name']}" in failures[0]
    assert changes_to_rules(cloud) == []
    assert address_of(cluster, "web") == ADDRESS


@pytest.mark.parametrize(
    ("release", "changes"),
    [
        ("4.19.1.0", ["deleteLoadBalancerRule", "createLoadBalancerRule"]),
        ("4.22.0.0", ["updateLoadBalancerRule"]),
    ],
)
def test_a_renamed_rule_keeps_its_address_and_gains_the_master(
    cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree, rule: Record, release: str, changes: list[str]
) -> None:
    cloud.server["version"] = release
    rule["name"] = new_name(rule)
    with in_tree.conforming_ccm() as ccm:
        assert ensured(cluster, ccm, "web") == ADDRESS
        [now] = cloud.records["loadbalancerrule"]
        ccm.until("both members", lambda: set(now["members"]) == {IDS["cp1"], IDS["w1"]})
    assert rules(cloud) == [(rule["name"], ADDRESS)]
    assert changes_to_rules(cloud) == [*changes, "createFirewallRule"]


def test_a_pinned_address_outlives_its_rule_and_its_service(
    cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree, rule: Record
) -> None:
    cluster.patch("service", "web", spec={"loadBalancerIP": ADDRESS})
    cloud.remove("loadbalancerrule", rule["id"])
    with in_tree.conforming_ccm() as ccm:
        assert ensured(cluster, ccm, "web") == ADDRESS
        assert rules(cloud) == [(new_name(rule), ADDRESS)]
        delete_service(cluster, ccm, "web")
    assert (rules(cloud), allocated(cloud)) == ([], {ADDRESS})


def test_an_address_that_is_not_pinned_changes_when_its_rule_is_deleted(
    cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree, rule: Record
) -> None:
    cloud.remove("loadbalancerrule", rule["id"])
    with in_tree.conforming_ccm() as ccm:
        ccm.until("a new address", lambda: address_of(cluster, "web") == "203.0.113.1")
    assert allocated(cloud) == {"203.0.113.1", ADDRESS}


@pytest.mark.parametrize(("ranges", "sources"), [([], "0.0.0.0/0"), ([OFFICE], OFFICE)], ids=["opened", "kept"])
def test_the_firewall_of_the_port_follows_the_source_ranges(
    cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree, rule: Record, ranges: list[str], sources: str
) -> None:
    rule["name"] = new_name(rule)
    cloud.open_firewall(rule["publicipid"], 80, 80, OFFICE)
    cloud.open_firewall(rule["publicipid"], 22, 22, OFFICE)
    cluster.patch("service", "web", spec={"loadBalancerSourceRanges": ranges})
    with in_tree.conforming_ccm() as ccm:
        ensured(cluster, ccm, "web")
    assert firewall(cloud) == {(80, 80, sources), (22, 22, OFFICE)}


def test_new_balancers_come_and_go(cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree) -> None:
    add_node(cluster, "w1", from_metadata("w1"))
    with in_tree.conforming_ccm() as ccm:
        add_service(cluster, "any")
        add_service(cluster, "chosen", loadBalancerIP=ADDRESS)
        assert {ensured(cluster, ccm, "any"), ensured(cluster, ccm, "chosen")} == allocated(cloud)
        delete_service(cluster, ccm, "any")
        delete_service(cluster, ccm, "chosen")
    assert (rules(cloud), firewall(cloud), allocated(cloud)) == ([], set(), set())


def test_a_node_with_no_machine_is_never_deleted(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, "gone", Identity("cloudstack:///ams-1/c10d0000-0000-4000-8000-000000000099"), ready=False)
    with in_tree.conforming_ccm() as ccm:
        ccm.until("two looks", lambda: ccm.log().count("error checking if node gone exists") >= 2)
    assert cluster.find("node", "gone")


def test_a_wrong_key_stops_the_ccm(in_tree: InTree) -> None:
    in_tree.config.write_text(CONFIG.replace(cloudstack.SECRET_KEY, "wrong"))
    with in_tree.start_ccm() as ccm:
        ccm.until_it_logs("the key or the signature is wrong")
        ccm.until("it to exit", lambda: not ccm.is_running())


# The rest is about ccmctl itself on a cluster of that age.


@pytest.fixture
def manifests(cluster: Cluster, cloud: cloudstack.CloudStack, in_tree: InTree) -> Iterator[dict[str, Path]]:
    """Two control-plane hosts to log in to, and the file of each one's kube-controller-manager."""
    cloud.add_machine("cp2", ADDRESSES["cp2"], id=IDS["cp2"])
    add_node(cluster, "cp2", from_metadata("cp2"), control_plane=True)
    in_tree.add_static_pods("cp2")
    with hosts.logins(in_tree) as roots:
        yield {node: root / hosts.STATIC_PODS / "kube-controller-manager.yaml" for node, root in roots.items()}


@contextmanager
def leading_controller_manager(cluster: Cluster, hostname: str) -> Iterator[Process]:
    """It has the lock that was the default before 1.17, and makes the pods of a DaemonSet."""
    flags = ["--leader-elect-resource-lock=endpoints", "--controllers=daemonset,serviceaccount-token"]
    flags += [f"--service-account-private-key-file={cluster.keys}/sa.key"]
    with cluster.controller_manager(hostname, *flags) as manager:
        manager.until("its lock", lambda: cluster.find("endpoints", "kube-controller-manager"))
        assert not cluster.find("lease", "kube-controller-manager")
        yield manager


def test_ccmctl_audits_a_cluster_with_no_server_side_apply(cluster: Cluster, manifests: dict[str, Path]) -> None:
    with pytest.raises(CommandFailed, match="Server-side apply not available"):
        cluster.kubectl("apply", "--server-side", "-f-", stdin="apiVersion: v1\nkind: Secret\nmetadata: {name: any}")
    report = json.loads(ccmctl(cluster, "audit", "--host-access=ssh", "-o=json"))
    in_tree = {finding["subject"] for finding in report["findings"] if finding["rule"] == "in-tree-provider"}
    assert in_tree == {f"{part}/{node}" for part in ("kubelet", "kube-controller-manager") for node in manifests}


def test_ccmctl_proves_the_nodes_and_rolls_back(cluster: Cluster, in_tree: InTree, manifests: dict[str, Path]) -> None:
    with leading_controller_manager(cluster, "cp1"), migration(in_tree, "prove-nodes") as migrate:
        assert migrate.child.wait(120) == 0
    for node in manifests:
        assert not is_tainted(cluster, node)
        assert identity(cluster, node).labels == cloud_labels("MediumInstance", "ams-1", "ams-1")
    assert own_objects(cluster)

    roll_back(in_tree)
    assert own_objects(cluster) == []
    for node in manifests:
        assert identity(cluster, node).labels == from_metadata(node).labels


@pytest.mark.parametrize(("leader", "standby"), [("cp1", "cp2"), ("cp2", "cp1")])
def test_ccmctl_reads_an_endpoints_lock_and_edits_the_standby_first(
    cluster: Cluster, in_tree: InTree, manifests: dict[str, Path], leader: str, standby: str
) -> None:
    def edited() -> list[str]:
        return [node for node, file in manifests.items() if "--cloud-provider=external" in file.read_text()]

    with leading_controller_manager(cluster, leader), migration(in_tree, "handover") as migrate:
        # No kubelet restarts the static pod, so the migration goes no further than this.
        assert migrate.until("an edit", edited, seconds=120) == [standby]


def test_ccmctl_taint_waits_for_the_ccm(cluster: Cluster, in_tree: InTree) -> None:
    with in_tree.conforming_ccm("--stage=start-ccm"):
        counts = ["currentNumberScheduled", "desiredNumberScheduled", "numberReady"]
        cluster.patch("daemonset", in_tree.ccm, status=dict.fromkeys(counts, 1))
        ccmctl(cluster, "taint", "cp1")
        assert not is_tainted(cluster, "cp1")
        assert identity(cluster, "cp1").labels == cloud_labels("MediumInstance", "ams-1", "ams-1")


def test_ccmctl_taint_needs_force_with_no_ccm_and_untaint_undoes_it(cluster: Cluster, in_tree: InTree) -> None:
    ccmctl(cluster, "taint", "cp1", status=3)
    assert not is_tainted(cluster, "cp1")
    ccmctl(cluster, "taint", "cp1", "--force")
    assert is_tainted(cluster, "cp1")
    ccmctl(cluster, "untaint", "cp1")
    assert not is_tainted(cluster, "cp1")
