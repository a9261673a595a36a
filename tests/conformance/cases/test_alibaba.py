from collections.abc import Iterator

import pytest

from clouds import alibaba
from clouds.alibaba import Alibaba
from clouds.web import serve
from rig import hosts
from rig.ccm import Adoption, delete_service, initialised
from rig.cluster import Cluster
from rig.migration import migration
from rig.network import API_PORT, HOSTS, METADATA_PORT, SERVER
from rig.objects import (
    TAINT,
    Identity,
    add_node,
    add_service,
    address_of,
    cloud_labels,
    identity,
    is_tainted,
    without_provider,
)

pytestmark = pytest.mark.given_ccm("alibaba")

IDS = {"cp1": "i-gw8shop11", "w1": "i-gw8shop21"}
PUBLIC = {"cp1": "192.0.2.11", "w1": "192.0.2.21"}
LABELS = cloud_labels(alibaba.SIZE, alibaba.REGION, alibaba.ZONE) | {
    "node.alibabacloud.com/instance-charge-type": "PostPaid",
    "node.alibabacloud.com/spot-strategy": "NoSpot",
}


def instance(name: str) -> Identity:
    addresses = [f"InternalIP={HOSTS[name]}", f"ExternalIP={PUBLIC[name]}", f"Hostname={name}"]
    return Identity(f"{alibaba.REGION}.{IDS[name]}", addresses, LABELS)


def with_provider_id(name: str) -> Identity:
    return Identity(instance(name).provider_id, without_provider(name).addresses)


@pytest.fixture
def cloud() -> Iterator[Alibaba]:
    cloud = Alibaba()
    for name, address in HOSTS.items():
        cloud.add_instance(IDS[name], address, PUBLIC[name])
    with serve(SERVER, API_PORT, cloud.answer), serve(SERVER, METADATA_PORT, alibaba.instance_metadata):
        yield cloud


@pytest.fixture
def adoption(cluster: Cluster, cloud: Alibaba, monkeypatch: pytest.MonkeyPatch) -> Adoption:
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_ID", alibaba.KEY)
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", alibaba.SECRET)
    add_node(cluster, "cp1", with_provider_id("cp1"), control_plane=True)
    return Adoption(cluster, "alibabacloud", "cp1")


def test_only_a_node_with_a_provider_id_is_initialised(cluster: Cluster, adoption: Adoption) -> None:
    cluster.patch("node", "cp1", spec={"taints": [TAINT]})
    add_node(cluster, "w1", without_provider("w1"), tainted=True)
    with adoption.conforming_ccm() as ccm:
        initialised(cluster, ccm, "cp1", instance("cp1"))
        ccm.until_it_logs("unrecognized node type, skip sync node")
        assert is_tainted(cluster, "w1")

        cluster.kubectl("delete", "node", "w1")
        add_node(cluster, "w1", with_provider_id("w1"), tainted=True)
        initialised(cluster, ccm, "w1", instance("w1"))


def test_a_balancer_comes_and_goes(cluster: Cluster, cloud: Alibaba, adoption: Adoption) -> None:
    add_node(cluster, "w1", instance("w1"))
    add_service(cluster, "web")
    with adoption.conforming_ccm() as ccm:
        address = ccm.until("an address", lambda: address_of(cluster, "web"))
        [balancer] = cloud.balancers.values()
        assert balancer["attributes"]["Address"] == address
        assert balancer["tags"]["ack.aliyun.com"] == cluster.get("namespace", "kube-system")["metadata"]["uid"]
        assert balancer["listeners"]["80"]["Status"] == "running"
        [group] = balancer["groups"]
        assert IDS["w1"] in [member["ServerId"] for member in group["BackendServers"]["BackendServer"]]
        delete_service(cluster, ccm, "web")
        assert cloud.balancers == {}


def test_a_node_with_no_machine_is_deleted_from_the_start(cluster: Cluster, cloud: Alibaba, adoption: Adoption) -> None:
    add_node(cluster, "w1", instance("w1"), ready=False)
    del cloud.instances[IDS["w1"]]
    with adoption.conforming_ccm("--stage=start-ccm") as ccm:
        ccm.until("the Node to go", lambda: not cluster.find("node", "w1"))


def test_a_wrong_secret_leaves_the_taint(cluster: Cluster, adoption: Adoption, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", "another")
    cluster.patch("node", "cp1", spec={"taints": [TAINT]})
    with adoption.conforming_ccm() as ccm:
        ccm.until_it_logs("SignatureDoesNotMatch")
    assert is_tainted(cluster, "cp1")


def test_ccmctl_finds_the_node_as_it_predicted(cluster: Cluster, adoption: Adoption) -> None:
    """It takes five minutes: the CCM does not watch for a taint on a Node that it has seen."""
    with (
        hosts.logins(adoption),
        cluster.controller_manager("cp1", "--controllers=daemonset"),
        migration(adoption, "prove-nodes", "--allow=node-deletion") as migrate,
    ):
        assert migrate.child.wait(420) == 0
    assert "ccmctl/proven-by" in cluster.get("node", "cp1")["metadata"]["annotations"]
    assert identity(cluster, "cp1") == instance("cp1")
