import json
from collections.abc import Iterator
from functools import partial

import pytest

from clouds import azure
from clouds.web import serve
from rig import hosts, kubelet
from rig.ccm import InTree, assert_untroubled, delete_service, ensured, initialised
from rig.cluster import Cluster
from rig.migration import migration, own_objects, roll_back
from rig.network import HOSTS, METADATA_PORT, SERVER
from rig.objects import TAINT, Identity, add_node, add_service, cloud_labels, identity

PORT = 8080
ZONES = {"cp1": "1", "w1": "2"}
URL = f"http://{SERVER}:{PORT}"
# With no vmType and no loadBalancerSku, as in many old files.
CONFIG = {
    "cloud": "AzurePublicCloud",
    "resourceManagerEndpoint": URL,
    "tenantId": azure.TENANT,
    "subscriptionId": azure.SUBSCRIPTION,
    "aadClientId": azure.CLIENT,
    "aadClientSecret": azure.SECRET,
    "resourceGroup": azure.GROUP,
    "location": azure.LOCATION,
    "vnetName": "shop",
    "subnetName": "nodes",
    "securityGroupName": "nodes",
    "useInstanceMetadata": False,
}


def machine(name: str) -> Identity:
    labels = cloud_labels(azure.SIZE, azure.LOCATION, f"{azure.LOCATION}-{ZONES[name]}")
    addresses = [f"InternalIP={HOSTS[name]}", f"Hostname={name}"]
    return Identity(f"azure://{azure.COMPUTE}/virtualMachines/{name}", addresses, labels)


@pytest.fixture
def cloud() -> Iterator[azure.Azure]:
    cloud = azure.Azure(URL)
    for name, address in HOSTS.items():
        cloud.add_machine(name, address, ZONES[name])
    with serve(SERVER, PORT, cloud.answer):
        yield cloud


@pytest.fixture
def in_tree(cluster: Cluster, cloud: azure.Azure) -> InTree:
    add_node(cluster, "cp1", machine("cp1"), control_plane=True)
    in_tree = InTree(cluster, "azure", "cp1")
    in_tree.config.write_text(json.dumps(CONFIG))
    return in_tree


def test_the_ccm_initialises_an_old_node_and_a_new_one_until_the_last_step(cluster: Cluster, in_tree: InTree) -> None:
    cluster.patch("node", "cp1", spec={"taints": [TAINT]})
    add_node(cluster, "w1", Identity(), tainted=True)
    with in_tree.conforming_ccm("--stage=lifecycle") as ccm:
        for name in HOSTS:
            initialised(cluster, ccm, name, machine(name))


def test_the_node_manager_initialises_a_new_node_from_then_on(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, "w1", Identity(addresses=[f"InternalIP={HOSTS['w1']}"]), tainted=True)
    metadata = partial(azure.instance_metadata, "w1", HOSTS["w1"], ZONES["w1"])
    with serve(SERVER, METADATA_PORT, metadata), in_tree.conforming_ccm() as ccm:
        ccm.until_it_logs('"cloud-node" is disabled')
        with kubelet.start(cluster, "azure-cloud-node-manager", "w1") as manager:
            initialised(cluster, manager, "w1", machine("w1"))
            assert_untroubled(cluster, manager)


def test_an_in_tree_balancer_is_adopted_and_others_come_and_go(
    cluster: Cluster, cloud: azure.Azure, in_tree: InTree
) -> None:
    def addresses() -> set[str]:
        return {address["properties"]["ipAddress"] for address in cloud.all(f"{azure.NETWORK}/publicIPAddresses")}

    add_node(cluster, "w1", machine("w1"))
    add_service(cluster, "old")
    before = in_tree.make_balancers("old")["old"]
    with in_tree.conforming_ccm() as ccm:
        assert ensured(cluster, ccm, "old") == before
        assert addresses() == {before}

        add_service(cluster, "new")
        assert {ensured(cluster, ccm, "new"), before} == addresses()
        delete_service(cluster, ccm, "new")
        assert addresses() == {before}
    assert [balancer["name"] for balancer in cloud.all(f"{azure.NETWORK}/loadBalancers")] == ["shop"]


def test_a_node_with_no_machine_is_deleted(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, "gone", Identity(f"azure://{azure.COMPUTE}/virtualMachines/gone"), ready=False)
    with in_tree.conforming_ccm() as ccm:
        ccm.until("the Node to go", lambda: not cluster.find("node", "gone"))


def test_a_wrong_secret_stops_the_ccm(in_tree: InTree) -> None:
    in_tree.config.write_text(json.dumps(CONFIG | {"aadClientSecret": "wrong"}))
    with in_tree.start_ccm("--stage=lifecycle") as ccm:
        ccm.until_it_logs("invalid_client")
        ccm.until("it to exit", lambda: not ccm.is_running())


def test_ccmctl_proves_a_node_and_rolls_back(cluster: Cluster, in_tree: InTree) -> None:
    with hosts.logins(in_tree), cluster.controller_manager("cp1", "--controllers=daemonset"):
        with migration(in_tree, "prove-nodes") as migrate:
            assert migrate.child.wait(120) == 0
        assert "ccmctl/proven-by" in cluster.get("node", "cp1")["metadata"]["annotations"]
        assert identity(cluster, "cp1") == machine("cp1")
        roll_back(in_tree)
    assert own_objects(cluster) == []
