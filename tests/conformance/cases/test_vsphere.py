from collections.abc import Iterator

import pytest

from clouds import vsphere
from rig.ccm import InTree, initialised
from rig.cluster import Cluster
from rig.network import HOSTS, SERVER
from rig.objects import Identity, add_node, cloud_labels, is_tainted

UUIDS = {"cp1": "42100000-0000-4000-8000-000000000011", "w1": "42100000-0000-4000-8000-000000000021"}
CA_FILE = "/etc/kubernetes/vcenter-ca.pem"
TYPE = "vsphere-vm.cpu-1.mem-0gb.os-other"


def quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def login(password: str = vsphere.PASSWORD) -> str:
    return f"user = {vsphere.USER}\npassword = {quoted(password)}"


def config(settings: str, more: str = "") -> str:
    return f"""
[Global]
port = {vsphere.PORT}
{settings}

[VirtualCenter "{SERVER}"]
datacenters = {vsphere.DATACENTER}

[Workspace]
server = {SERVER}
datacenter = {vsphere.DATACENTER}
folder = kubernetes
default-datastore = LocalDS_0

[Disk]
scsicontrollertype = pvscsi
{more}
"""


def machine(name: str, labels: dict[str, str]) -> Identity:
    addresses = [f"Hostname={name}", f"InternalIP={HOSTS[name]}", f"ExternalIP={HOSTS[name]}"]
    return Identity(f"vsphere://{UUIDS[name]}", addresses, labels)


@pytest.fixture
def vcenter(cluster: Cluster) -> Iterator[vsphere.VCenter]:
    with vsphere.simulator(cluster) as vcenter:
        for index, (name, address) in enumerate(HOSTS.items()):
            vcenter.set_up_machine(index, UUIDS[name], name, address)
        yield vcenter


@pytest.fixture
def in_tree(cluster: Cluster, vcenter: vsphere.VCenter) -> InTree:
    addresses = [f"ExternalIP={SERVER}", f"InternalIP={SERVER}", "Hostname=cp1"]
    old = Identity(f"vsphere://{UUIDS['cp1']}", addresses)
    add_node(cluster, "cp1", old, control_plane=True, tainted=True, system_uuid=UUIDS["cp1"])
    in_tree = InTree(cluster, "vsphere", "cp1")
    in_tree.options = ["--image=mirror/vsphere:v1.25.3"]  # Upstream's registry for it is gone.
    return in_tree


def test_an_old_node_and_a_new_one_are_initialised_with_zones_and_a_private_ca(
    cluster: Cluster, vcenter: vsphere.VCenter, in_tree: InTree
) -> None:
    vcenter.tag_datacenter("k8s-region", "west")
    vcenter.tag_datacenter("k8s-zone", "west-a")
    # Only root may read it, which is enough for kube-controller-manager.
    cluster.write(f"host{CA_FILE}", (cluster.keys / "ca.crt").read_text()).chmod(0o600)
    in_tree.config.write_text(
        config(f"{login()}\nca-file = {CA_FILE}", "[Labels]\nregion = k8s-region\nzone = k8s-zone")
    )
    add_node(cluster, "w1", Identity(), tainted=True, system_uuid=UUIDS["w1"])
    with in_tree.conforming_ccm() as ccm:
        for name in HOSTS:
            initialised(cluster, ccm, name, machine(name, cloud_labels(TYPE, "west", "west-a")))


def test_credentials_in_a_secret_are_used(cluster: Cluster, in_tree: InTree) -> None:
    keys = {f"{SERVER}.username": vsphere.USER, f"{SERVER}.password": vsphere.PASSWORD}
    cluster.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "vcenter"}, "stringData": keys})
    in_tree.config.write_text(config("secret-name = vcenter\nsecret-namespace = kube-system\ninsecure-flag = 1"))
    with in_tree.conforming_ccm("--stage=start-ccm") as ccm:
        initialised(cluster, ccm, "cp1", machine("cp1", cloud_labels(TYPE)))


def test_a_node_with_no_machine_is_deleted(cluster: Cluster, in_tree: InTree) -> None:
    in_tree.config.write_text(config(f"{login()}\ninsecure-flag = 1"))
    add_node(cluster, "gone", Identity("vsphere://42100000-0000-4000-8000-000000000099"), ready=False)
    with in_tree.conforming_ccm() as ccm:
        ccm.until("the Node to go", lambda: not cluster.find("node", "gone"))


def test_a_wrong_password_leaves_the_taint(cluster: Cluster, in_tree: InTree) -> None:
    in_tree.config.write_text(config(f"{login('wrong')}\ninsecure-flag = 1"))
    with in_tree.start_ccm("--stage=start-ccm") as ccm:
        ccm.until_it_logs("Invalid credentials")
        ccm.until_it_logs("error syncing 'cp1'")
        assert is_tainted(cluster, "cp1")
