import json
from collections.abc import Iterator
from functools import partial

import pytest

from clouds import gce
from clouds.web import serve
from rig import hosts, kubelet
from rig.ccm import InTree, assert_untroubled, delete_service, ensured, initialised
from rig.cluster import Cluster
from rig.control_plane import CCM, KCM, ControlPlane
from rig.migration import own_objects
from rig.network import HOSTS, METADATA_PORT, SERVER
from rig.objects import TAINT, Identity, add_mirror_pod, add_node, add_service, address_of, cloud_labels, events

pytestmark = pytest.mark.given_ccm("gce")

PORT = 8080
URL = f"http://{SERVER}:{PORT}"
CONFIG = f"""[global]
api-endpoint = {URL}/compute/v1/
subnetwork-name = nodes
node-tags = shop-node
multizone = true
"""
ENV = {"GCE_METADATA_HOST": f"{SERVER}:{METADATA_PORT}"}
ADDRESSES = HOSTS | {"w2": "198.18.0.22", "w3": "198.18.0.23"}
ZONES = dict(zip(ADDRESSES, gce.ZONES * 2, strict=True))
PUBLIC = {name: address.replace("198.18.0", "192.0.2") for name, address in ADDRESSES.items()}
# Not in the order in which kube-controller-manager's own allocator would give them out.
ALIASES = {name: f"10.64.{address.rpartition('.')[2]}.0/24" for name, address in ADDRESSES.items()}
OF_GKE = ("networks", "gkenetworkparamsets")  # A later CCM's allocator asks for these kinds.
INTERNAL = {"cloud.google.com/load-balancer-type": "Internal"}


def machine(name: str, *more: str) -> Identity:
    addresses = [f"InternalIP={ADDRESSES[name]}", f"ExternalIP={PUBLIC[name]}", *more]
    labels = cloud_labels(gce.SIZE, gce.REGION, ZONES[name])
    return Identity(f"gce://{gce.PROJECT}/{ZONES[name]}/{name}", addresses, labels)


def hostname(name: str) -> str:
    return f"Hostname={name}.c.{gce.PROJECT}.internal"


def from_kubelet(name: str) -> Identity:
    return machine(name, hostname(name), hostname(name).replace("Hostname", "InternalDNS"))


def balancers(cloud: gce.Gce) -> list[str]:
    return sorted(rule["IPAddress"] for rule in cloud.all(f"{gce.REGIONAL}/forwardingRules"))


def members(cloud: gce.Gce) -> tuple[str, ...]:
    pools = cloud.all(f"{gce.REGIONAL}/targetPools")
    return tuple(sorted(gce.last_part(link) for pool in pools for link in pool["instances"]))


def routes(cloud: gce.Gce) -> list[tuple[str, str]]:
    return sorted((gce.last_part(route["nextHopInstance"]), route["destRange"]) for route in cloud.all("global/routes"))


def lasting_changes(cloud: gce.Gce, since: int) -> list[tuple[str, str]]:
    """Each sync of a balancer reserves its address, and frees the reservation again."""
    return [(method, path) for method, path in cloud.changes(since) if "/addresses/" not in path]


def pod_cidr(cluster: Cluster, node: str) -> str | None:
    return cluster.get("node", node)["spec"].get("podCIDR")


def writer_of_pod_cidr(cluster: Cluster, node: str) -> str:
    fields = cluster.get("node", node, "--show-managed-fields")["metadata"]["managedFields"]
    [writer] = (entry["manager"] for entry in fields if "f:podCIDR" in entry["fieldsV1"].get("f:spec", {}))
    return writer


def network_unavailable(cluster: Cluster, node: str) -> str | None:
    conditions = cluster.get("node", node)["status"]["conditions"]
    return next((entry["status"] for entry in conditions if entry["type"] == "NetworkUnavailable"), None)


@pytest.fixture
def cloud() -> Iterator[gce.Gce]:
    cloud = gce.Gce(URL)
    for name, address in ADDRESSES.items():
        cloud.add_machine(name, ZONES[name], address, PUBLIC[name], ALIASES[name])
    with serve(SERVER, PORT, cloud.answer), serve(SERVER, METADATA_PORT, partial(cloud.metadata, "cp1", ZONES["cp1"])):
        yield cloud


def control_plane(cluster: Cluster, *flags: str) -> InTree:
    add_node(cluster, "cp1", from_kubelet("cp1"), control_plane=True)
    in_tree = InTree(cluster, "gce", "cp1", ENV, *flags)
    in_tree.config.write_text(CONFIG)
    in_tree.options = ["--image=given/gce"]
    return in_tree


@pytest.fixture
def in_tree(cluster: Cluster, cloud: gce.Gce) -> InTree:
    return control_plane(cluster)


def test_an_old_node_loses_only_its_dns_name_and_a_new_one_is_initialised(cluster: Cluster, in_tree: InTree) -> None:
    cluster.patch("node", "cp1", spec={"taints": [TAINT]})
    add_node(cluster, "w1", Identity(), tainted=True)
    with in_tree.conforming_ccm() as ccm:
        initialised(cluster, ccm, "cp1", machine("cp1", hostname("cp1")))
        initialised(cluster, ccm, "w1", machine("w1"))
    assert [network_unavailable(cluster, name) for name in HOSTS] == ["True", "True"]


def test_without_multizone_a_new_node_in_another_zone_keeps_its_taint(cluster: Cluster, in_tree: InTree) -> None:
    in_tree.config.write_text(CONFIG.replace("multizone = true", ""))
    for name in ("w1", "w2"):
        add_node(cluster, name, Identity(), tainted=True)
    with in_tree.conforming_ccm() as ccm:
        initialised(cluster, ccm, "w2", machine("w2"))
        ccm.until_it_logs("instance not found")
        assert TAINT in cluster.get("node", "w1")["spec"]["taints"]


@pytest.mark.parametrize("annotations", [{}, INTERNAL], ids=["external", "internal"])
def test_an_in_tree_balancer_is_adopted_and_others_come_and_go(
    cluster: Cluster, cloud: gce.Gce, in_tree: InTree, annotations: dict[str, str]
) -> None:
    def stored() -> set[str]:
        return {path for path in list(cloud.resources) if "/operations/" not in path}

    add_node(cluster, "w1", from_kubelet("w1"))
    add_service(cluster, "old", annotations)
    before = in_tree.make_balancers("old")["old"]
    resources, mark = stored(), len(cloud.calls)
    with in_tree.conforming_ccm() as ccm:
        assert ensured(cluster, ccm, "old") == before
        assert balancers(cloud) == [before]
        assert lasting_changes(cloud, mark) == []

        add_service(cluster, "new", annotations)
        assert sorted([ensured(cluster, ccm, "new"), before]) == balancers(cloud)
        delete_service(cluster, ccm, "new")
    assert stored() == resources


def test_health_checks_come_from_the_ranges_that_the_controller_manager_had(cluster: Cluster, cloud: gce.Gce) -> None:
    in_tree = control_plane(cluster, "--cloud-provider-gce-lb-src-cidrs=198.51.100.0/24")
    add_service(cluster, "web")
    with in_tree.conforming_ccm() as ccm:
        ensured(cluster, ccm, "web")
    [firewall] = (rule for rule in cloud.all("global/firewalls") if rule["name"].endswith("-hc"))
    assert firewall["sourceRanges"] == ["198.51.100.0/24"]


def test_a_role_that_may_list_only_ingress_uid_syncs_no_balancer(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, "w1", from_kubelet("w1"))
    add_service(cluster, "old")
    in_tree.make_balancers("old")
    in_tree.apply_manifests()
    rules = cluster.get("role", in_tree.ccm)["rules"]
    for rule in rules:
        if rule["resources"] == ["configmaps"] and "list" in rule["verbs"]:
            rule["resourceNames"] = ["ingress-uid"]
    cluster.patch("role", in_tree.ccm, rules=rules)
    with kubelet.start(cluster, in_tree.ccm, "cp1") as ccm:
        ccm.until("a failed sync", lambda: events(cluster, "old", "SyncLoadBalancerFailed"))
        assert events(cluster, "old", "EnsuredLoadBalancer") == []
        assert ("list", "configmaps", False) in cluster.requests()
        with pytest.raises(AssertionError, match="configmaps"):
            assert_untroubled(cluster, ccm)


def test_a_node_with_no_machine_is_deleted(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, "gone", Identity(f"gce://{gce.PROJECT}/{gce.ZONES[0]}/gone"), ready=False)
    add_node(cluster, "w1", from_kubelet("w1"), ready=False)
    with in_tree.conforming_ccm() as ccm:
        ccm.until("the Node to go", lambda: not cluster.find("node", "gone"))
    assert cluster.find("node", "w1")


def test_a_login_with_no_rights_stops_the_ccm(cloud: gce.Gce, in_tree: InTree) -> None:
    cloud.allowed = set()
    with in_tree.start_ccm() as ccm:
        ccm.until_it_logs("insufficientPermissions")
        ccm.until("it to exit", lambda: not ccm.is_running())


def test_the_ccm_logs_in_with_the_file_that_a_variable_names(cluster: Cluster, cloud: gce.Gce, in_tree: InTree) -> None:
    cloud.allowed = {"key"}
    cluster.write("host/etc/gce/key.json", json.dumps(cloud.key)).chmod(0o600)
    env = ENV | {"GOOGLE_APPLICATION_CREDENTIALS": "/etc/gce/key.json"}
    cluster.kubectl("delete", "pod", f"{KCM}-cp1", "--force")
    add_mirror_pod(
        cluster, KCM, "cp1", [*in_tree.flags, "--cloud-config=/etc/kubernetes/cloud.conf"], env, folder="/etc/gce"
    )
    in_tree.config.write_text(f"{CONFIG}token-url = nil\n")
    add_node(cluster, "w1", Identity(), tainted=True)
    with in_tree.conforming_ccm() as ccm:
        initialised(cluster, ccm, "w1", machine("w1"))


ALLOCATES = ["--allocate-node-cidrs=true", "--cluster-cidr=10.64.0.0/14"]


def test_the_allocator_starts_with_the_mask_size_of_the_controller_manager(cluster: Cluster, cloud: gce.Gce) -> None:
    in_tree = control_plane(cluster, *ALLOCATES, "--cidr-allocator-type=CloudAllocator", "--node-cidr-mask-size=24")
    with in_tree.conforming_ccm(excused=OF_GKE) as ccm:
        assert ccm.until("a pod CIDR", lambda: pod_cidr(cluster, "cp1")) == ALIASES["cp1"]


@pytest.mark.parametrize(("allocator", "new_allocator"), [("CloudAllocator", CCM), ("RangeAllocator", KCM)])
def test_ccmctl_hands_over_balancers_routes_and_pod_cidrs_and_takes_them_back(
    cluster: Cluster, cloud: gce.Gce, allocator: str, new_allocator: str
) -> None:
    flags = [*ALLOCATES, f"--cidr-allocator-type={allocator}", "--route-reconciliation-period=1s"]
    # The rig's Nodes send no heartbeats.
    in_tree = control_plane(cluster, *flags, "--controllers=*,-nodelifecycle")
    add_node(cluster, "w1", from_kubelet("w1"))
    add_service(cluster, "web")
    owners = {"ipam": [], "route": [], "service": []}

    def watch() -> None:
        for controller, history in owners.items():
            if (now := host.running(f"Starting {controller} controller")) and now not in history[-1:]:
                assert len(now) == 1, f"{controller} runs twice"
                history.append(now)

    def settle(*nodes: str) -> None:
        host.until("a route for each Node", lambda: tuple(node for node, _ in routes(cloud)) == nodes)
        host.until("their networks", lambda: all(network_unavailable(cluster, node) == "False" for node in nodes))
        host.until("the balancer's members", lambda: members(cloud) == nodes)
        cidrs = [(node, pod_cidr(cluster, node)) for node in nodes]
        assert routes(cloud) == cidrs
        assert {cidr == ALIASES[node] for node, cidr in cidrs} == {allocator == "CloudAllocator"}

    with hosts.logins(in_tree, "w1") as roots, ControlPlane(in_tree, roots["cp1"]) as host:
        host.watch = watch
        settle("cp1", "w1")
        host.until("an address", lambda: address_of(cluster, "web"))
        address, mark = address_of(cluster, "web"), len(cloud.calls)

        host.ccmctl("migrate", "--until=handover", *in_tree.options)
        settle("cp1", "w1")
        assert lasting_changes(cloud, mark) == []
        assert [address_of(cluster, "web")] == balancers(cloud) == [address]

        add_node(cluster, "w2", Identity(), tainted=True)
        settle("cp1", "w1", "w2")
        assert writer_of_pod_cidr(cluster, "w2") == new_allocator
        cluster.kubectl("delete", "node", "w2")
        settle("cp1", "w1")
        assert_untroubled(cluster, host.processes[CCM], *(OF_GKE if new_allocator == CCM else ()))

        mark = len(cloud.calls)
        host.ccmctl("rollback")
        assert own_objects(cluster) == []
        assert lasting_changes(cloud, mark) == []
        add_node(cluster, "w3", from_kubelet("w3"))
        settle("cp1", "w1", "w3")
        assert writer_of_pod_cidr(cluster, "w3") == KCM
        assert [address_of(cluster, "web")] == balancers(cloud) == [address]

    there_and_back = [{KCM}, {CCM}, {KCM}]
    ipam = there_and_back if new_allocator == CCM else [{KCM}]
    assert owners == {"ipam": ipam, "route": there_and_back, "service": there_and_back}
