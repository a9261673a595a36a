import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import pytest

from rig import hosts, images, kubelet
from rig.ccm import External, InTree, assert_untroubled, delete_service, ensured, initialised
from rig.cluster import CURRENT, Cluster
from rig.control_plane import CCM, ControlPlane
from rig.network import HOSTS, METADATA_PORT, SERVER
from rig.objects import TAINT, Identity, add_node, add_service, address_of, cloud_labels, events, identity
from rig.process import Process

STAND_IN = Path(__file__).parents[2] / "lab/aws.py"
ENV = {
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{SERVER}:{METADATA_PORT}",
    "AWS_ACCESS_KEY_ID": "shop",
    "AWS_SECRET_ACCESS_KEY": "shop-secret",
}
CP1, W1 = (f"ip-{address.replace('.', '-')}.ec2.internal" for address in HOSTS.values())
KINDS = {"classic": {}, "network": {"service.beta.kubernetes.io/aws-load-balancer-type": "nlb"}}


def client(service: str) -> Any:
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    return boto3.client(service, "us-east-1", endpoint_url=f"http://{SERVER}:5000", **keys)


def machine(name: str) -> Identity:
    [found] = client("ec2").describe_instances(Filters=[{"Name": "private-dns-name", "Values": [name]}])["Reservations"]
    [instance] = found["Instances"]
    addresses = [f"InternalIP={instance['PrivateIpAddress']}", f"InternalDNS={name}", f"Hostname={name}"]
    labels = cloud_labels("m5.large", "us-east-1", "us-east-1a")
    return Identity(f"aws:///us-east-1a/{instance['InstanceId']}", addresses, labels)


def balancers() -> set[str]:
    classic = client("elb").describe_load_balancers()["LoadBalancerDescriptions"]
    return {balancer["DNSName"] for balancer in classic + client("elbv2").describe_load_balancers()["LoadBalancers"]}


@pytest.fixture(params=[CURRENT, pytest.param("1.31.4", marks=pytest.mark.given_ccm("aws_1_31_8")), "1.33.4"])
def version(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture
def flags() -> list[str]:
    return []


@pytest.fixture
def in_tree(cluster: Cluster, flags: list[str]) -> Iterator[InTree]:
    config = cluster.folder / "cloud.conf"
    command = [sys.executable, "-B", str(STAND_IN), SERVER, str(cluster.folder), *HOSTS.values()]
    with Process(command, cluster.folder / "moto.log") as moto:
        moto.until("moto", lambda: config.exists() and config.read_text())
        add_node(cluster, CP1, machine(CP1), control_plane=True)
        in_tree = (InTree if cluster.version == CURRENT else External)(cluster, "aws", CP1, ENV, *flags)
        in_tree.config.write_text(config.read_text())
        yield in_tree


def test_an_old_node_and_a_new_one_are_initialised(cluster: Cluster, in_tree: InTree) -> None:
    cluster.patch("node", CP1, spec={"taints": [TAINT]})
    add_node(cluster, W1, Identity(), tainted=True)
    with in_tree.conforming_ccm("--stage=start-ccm") as ccm:
        for node in (CP1, W1):
            expected = machine(node)
            if cluster.version != CURRENT:
                [zone] = client("ec2").describe_availability_zones(ZoneNames=["us-east-1a"])["AvailabilityZones"]
                expected.labels["topology.k8s.aws/zone-id"] = zone["ZoneId"]
            initialised(cluster, ccm, node, expected)


@pytest.mark.parametrize("kind", KINDS)
def test_an_in_tree_balancer_is_adopted(cluster: Cluster, in_tree: InTree, kind: str) -> None:
    add_node(cluster, W1, machine(W1))
    add_service(cluster, "web", KINDS[kind])
    address = in_tree.make_balancers("web")["web"]
    with in_tree.conforming_ccm() as ccm:
        assert ensured(cluster, ccm, "web") == address
        assert balancers() == {address}


@pytest.mark.given_ccm("aws_1_31_9")
@pytest.mark.parametrize("version", ["1.31.4"])
def test_v1_31_9_cannot_sync_an_existing_classic_balancer(cluster: Cluster, in_tree: InTree) -> None:
    """This is why ccmctl names the patch before it."""
    add_node(cluster, W1, machine(W1))
    add_service(cluster, "web")
    in_tree.make_balancers("web")
    with in_tree.conforming_ccm(f"--image={images.AWS}:v1.31.9") as ccm:
        failures = ccm.until("a failed sync", lambda: events(cluster, "web", "SyncLoadBalancerFailed"))
        assert "InvalidPermission.Duplicate" in failures[0]
        assert events(cluster, "web", "EnsuredLoadBalancer") == []


def test_new_balancers_come_and_go(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, W1, machine(W1))
    with in_tree.conforming_ccm() as ccm:
        for kind, annotations in KINDS.items():
            add_service(cluster, kind, annotations)
            assert {ensured(cluster, ccm, kind)} == balancers()
            delete_service(cluster, ccm, kind)
            assert balancers() == set()


def test_a_node_with_no_machine_is_deleted(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, W1, machine(W1), ready=False)
    client("ec2").terminate_instances(InstanceIds=[machine(W1).provider_id.rpartition("/")[2]])
    with in_tree.conforming_ccm() as ccm:
        ccm.until("the Node to go", lambda: not cluster.find("node", W1))


@pytest.mark.parametrize("version", [CURRENT])
def test_the_suite_notices_a_missing_permission(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, W1, Identity(), tainted=True)
    in_tree.apply_manifests("--stage=start-ccm")
    rules = cluster.get("clusterrole", in_tree.ccm)["rules"]
    cluster.patch("clusterrole", in_tree.ccm, rules=[rule for rule in rules if rule["resources"] != ["nodes/status"]])
    with kubelet.start(cluster, in_tree.ccm, CP1) as ccm:
        ccm.until_it_logs("forbidden")
        with pytest.raises(AssertionError, match="nodes/status"):
            assert_untroubled(cluster, ccm)


# No kubelet sends heartbeats here.
@pytest.mark.parametrize(("version", "flags"), [("1.33.4", ["--controllers=*,-nodelifecycle"])])
def test_upgrade_moves_the_ccm_to_the_next_minor(cluster: Cluster, in_tree: InTree) -> None:
    add_node(cluster, W1, machine(W1))
    for kind, annotations in KINDS.items():
        add_service(cluster, kind, annotations)
    addresses = in_tree.make_balancers(*KINDS)
    in_tree.apply_manifests()

    def image() -> str:
        return kubelet.pod_of(cluster, in_tree.ccm)["containers"][0]["image"].rpartition(":")[2]

    with hosts.logins(in_tree, W1) as roots, ControlPlane(in_tree, roots[CP1]) as host:
        host.until("a sync by the old CCM", lambda: all(events(cluster, kind, "EnsuredLoadBalancer") for kind in KINDS))
        host.ccmctl("upgrade", "--to=1.34", status=6)
        assert image() == "v1.33.4"

        host.upgrade("1.34.3")
        host.ccmctl("upgrade", "--to=1.34")
        assert image() == "v1.34.3"
        assert {kind: address_of(cluster, kind) for kind in KINDS} == addresses
        assert balancers() == set(addresses.values())
        for node in (CP1, W1):
            now, expected = identity(cluster, node), machine(node)
            assert (now.provider_id, now.addresses) == (expected.provider_id, expected.addresses)

        add_service(cluster, "later")
        host.until("a new balancer", lambda: address_of(cluster, "later"))
        assert_untroubled(cluster, host.processes[CCM])
