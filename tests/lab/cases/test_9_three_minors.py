"""From in-tree 1.22 to 1.25, with the real kubeadm and kubelet of each minor. The CCM is 1.25's under every name."""

import json
from pathlib import Path

import pytest
import yaml
from harness import (
    LAB,
    SSH,
    assert_a_new_service_gets_an_address,
    balancers,
    ccmctl,
    eventually,
    get,
    kubeadm_config,
    kubectl,
    lab,
    nodes,
    read,
    restart,
    revoke,
    with_key,
    write,
)
from upgrades import control_plane_runs, upgrade_kubernetes
from volumes import INSTALL, assert_moves_through, load_images, starts

pytestmark = pytest.mark.on("three-minors")

# 1.24 exits on the first, and 1.25 on the second.
GATES = {"CSIMigrationOpenStack": False, "CSIMigrationGCE": False}
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
MANAGER = "/etc/kubernetes/manifests/kube-controller-manager.yaml"
CSI = "kubernetes.io/csi/ebs.csi.aws.com"


def edit_config_map(name, key, edit):
    text = get("-n", "kube-system", "configmap", name)["data"][key]
    kubectl("-n", "kube-system", "patch", "configmap", name, "-p", json.dumps({"data": {key: edit(text)}}))


def turn_gates_off(cluster):
    """In each place where an old cluster has them."""
    block, flag = yaml.dump({"featureGates": GATES}), "feature-gates=" + ",".join(f"{gate}=false" for gate in GATES)
    edit_config_map("kubelet-config-1.22", "kubelet", lambda text: text + block)
    routes, stored = "    configure-cloud-routes:", "    " + flag.replace("=", ": ", 1)
    edit_config_map("kubeadm-config", "ClusterConfiguration", lambda text: text.replace(routes, f"{stored}\n{routes}"))
    routes = "    - --configure-cloud-routes"
    write("cp1", MANAGER, read("cp1", MANAGER).replace(routes, f"    - --{flag}\n{routes}"))
    eventually(lambda: control_plane_runs("1.22.4", flag), 180)
    for host in cluster.hosts:
        write(host, KUBELET_CONFIG, read(host, KUBELET_CONFIG) + block)
        restart(host, "kubelet")


def ccm_images():
    pods = get("-n", "kube-system", "pods", "-l", "app.kubernetes.io/name=aws-cloud-controller-manager")["items"]
    return [status["image"] for pod in pods for status in pod["status"]["containerStatuses"]]


def identities(found):
    return {name: (node["uid"], node["providerID"], node["addresses"]) for name, node in found.items()}


@pytest.fixture(scope="module", autouse=True)
def migrated(cluster):
    turn_gates_off(cluster)
    lab("volumes", "no-driver")
    kubectl("apply", "-f", Path(LAB).parent / "database.yaml")
    cluster.data = starts()
    load_images()
    ccmctl("migrate", "--yes", *SSH, INSTALL)


@pytest.mark.parametrize(("release", "gates_left"), [("1.23.6", 2), ("1.24.3", 1), ("1.25.3", 0)])
def test_a_minor(cluster, release, gates_left):
    minor = release.rpartition(".")[0]
    upgrade = ["upgrade", "--to", minor, *SSH]
    before = ccmctl(*upgrade, "--yes", status=6)
    print(before.stdout, before.stderr)
    assert f'kubeadm upgrade apply "v{minor}.' in before.stdout + before.stderr
    for text in (kubeadm_config(), read("cp1", MANAGER), *(read(host, KUBELET_CONFIG) for host in cluster.hosts)):
        assert sum(gate in text for gate in GATES) == gates_left

    upgrade_kubernetes(cluster, release)
    for image in json.loads(ccmctl(*upgrade, "--dry-run", "-o=json").stdout)["images"]:
        lab("load-ccm" if "cloud-controller-manager" in image else "load-csi", image)
    said = ccmctl(*upgrade, "--yes").stderr
    print(said)

    assert "scratch" in said
    declared = get("-n", "kube-system", "daemonset", "aws-cloud-controller-manager")["spec"]["template"]["spec"]
    assert f":v{minor}." in declared["containers"][0]["image"] and len(ccm_images()) == 1
    cluster.assert_ccm_has_every_controller()
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in get("nodes")["items"]} == {f"v{release}"}
    assert identities(nodes()) == identities(cluster.start["nodes"])
    assert balancers() == cluster.start["balancers"]
    assert starts()[: len(cluster.data)] == cluster.data
    cluster.data = starts()


def test_a_rotated_credential_reaches_the_driver_too(cluster):
    ccmctl("upgrade", "--yes", "--from-env", **with_key("second"))
    revoke("lab")
    assert_a_new_service_gets_an_address()
    assert_moves_through(CSI)
