from collections.abc import Iterator

import pytest

from clouds import digitalocean
from clouds.digitalocean import DigitalOcean
from clouds.web import serve
from rig import hosts
from rig.ccm import Adoption, delete_service, ensured, initialised
from rig.cluster import Cluster
from rig.migration import migration
from rig.network import API_PORT, HOSTS, SERVER
from rig.objects import TAINT, Identity, add_node, add_service, cloud_labels, identity, without_provider

pytestmark = pytest.mark.given_ccm("digitalocean")

IDS = {"cp1": 3011, "w1": 3021}
PUBLIC = {"cp1": "192.0.2.11", "w1": "192.0.2.21"}
SETTINGS = {
    "DO_OVERRIDE_URL": f"http://{SERVER}:{API_PORT}",
    "REGION": digitalocean.REGION,
    "DO_CLUSTER_VPC_ID": digitalocean.VPC,
}


def droplet(name: str) -> Identity:
    addresses = [f"InternalIP={HOSTS[name]}", f"ExternalIP={PUBLIC[name]}", f"Hostname={name}"]
    return Identity(f"digitalocean://{IDS[name]}", addresses, cloud_labels(digitalocean.SIZE, digitalocean.REGION))


@pytest.fixture
def cloud() -> Iterator[DigitalOcean]:
    cloud = DigitalOcean()
    for name, address in HOSTS.items():
        cloud.add_droplet(IDS[name], name, address, PUBLIC[name])
    with serve(SERVER, API_PORT, cloud.answer):
        yield cloud


@pytest.fixture
def adoption(cluster: Cluster, cloud: DigitalOcean, monkeypatch: pytest.MonkeyPatch) -> Adoption:
    monkeypatch.setenv("DO_ACCESS_TOKEN", digitalocean.TOKEN)
    add_node(cluster, "cp1", without_provider("cp1"), control_plane=True)
    return Adoption(cluster, "digitalocean", "cp1", *(f"--set={key}={value}" for key, value in SETTINGS.items()))


def test_an_old_node_and_a_new_one_are_initialised(cluster: Cluster, adoption: Adoption) -> None:
    cluster.patch("node", "cp1", spec={"taints": [TAINT]})
    add_node(cluster, "w1", Identity(), tainted=True)
    with adoption.conforming_ccm("--stage=start-ccm") as ccm:
        for name in HOSTS:
            initialised(cluster, ccm, name, droplet(name))


def test_a_balancer_comes_and_goes(cluster: Cluster, cloud: DigitalOcean, adoption: Adoption) -> None:
    add_node(cluster, "w1", droplet("w1"))
    add_service(cluster, "web")
    with adoption.conforming_ccm() as ccm:
        address = ensured(cluster, ccm, "web")
        [balancer] = cloud.balancers.values()
        assert (balancer["ip"], balancer["vpc_uuid"]) == (address, digitalocean.VPC)
        assert IDS["w1"] in balancer["droplet_ids"]
        annotations = cluster.get("service", "web")["metadata"]["annotations"]
        assert annotations["kubernetes.digitalocean.com/load-balancer-id"] == balancer["id"]
        delete_service(cluster, ccm, "web")
        assert cloud.balancers == {}


def test_a_node_with_no_machine_is_deleted(cluster: Cluster, cloud: DigitalOcean, adoption: Adoption) -> None:
    add_node(cluster, "w1", droplet("w1"), ready=False)
    del cloud.droplets[str(IDS["w1"])]
    with adoption.conforming_ccm() as ccm:
        ccm.until("the Node to go", lambda: not cluster.find("node", "w1"))


def test_a_wrong_token_ends_the_ccm(adoption: Adoption, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DO_ACCESS_TOKEN", "dop_v1_0ther")
    with adoption.start_ccm() as ccm:
        ccm.until("it to exit", lambda: not ccm.is_running())
        assert "401 unauthorized" in ccm.log()


def test_ccmctl_finds_the_node_as_it_predicted(cluster: Cluster, adoption: Adoption) -> None:
    with (
        hosts.logins(adoption),
        cluster.controller_manager("cp1", "--controllers=daemonset"),
        migration(adoption, "prove-nodes") as migrate,
    ):
        assert migrate.child.wait(120) == 0
    assert "ccmctl/proven-by" in cluster.get("node", "cp1")["metadata"]["annotations"]
    assert identity(cluster, "cp1") == droplet("cp1")
