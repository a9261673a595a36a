"""Every CSI driver's objects, for every minor, before real API servers. No driver runs."""

import json

import pytest

from rig.ccm import CCMCTL
from rig.cluster import Cluster
from rig.process import CommandFailed, run

AZURE = {
    "tenantId": "t",
    "subscriptionId": "s",
    "resourceGroup": "g",
    "location": "westeurope",
    "aadClientId": "c",
    "aadClientSecret": "secret",
}
CONFIGS = {
    "aws": "[Global]\nZone = eu-west-1a\nKubernetesClusterID = shop\nRoleARN = arn:aws:iam::1:role/k8s\n",
    "openstack": "[Global]\nauth-url = https://keystone\nusername = u\npassword = secret\nca-file = /etc/ca.pem\n",
    "azure": json.dumps(AZURE),
    "gce": "[global]\nproject-id = shop\n",
    "vsphere": "[Global]\nuser = u@shop\npassword = secret\nmigration-datastore-url = ds:///a\n"
    '[VirtualCenter "vc"]\ndatacenters = dc\n'
    "[Workspace]\nserver = vc\ndatacenter = dc\nfolder = k8s\n",
}
DRIVERS = {
    "ebs.csi.aws.com": ("aws", "aws-ebs"),
    "cinder.csi.openstack.org": ("openstack", "cinder"),
    "disk.csi.azure.com": ("azure", "azure-disk"),
    "file.csi.azure.com": ("azure", "azure-file"),
    "pd.csi.storage.gke.io": ("gce", "gce-pd"),
    "csi.vsphere.vmware.com": ("vsphere", "vsphere-volume"),
}


def generate(cluster: Cluster, driver: str, minor: int, *options: str) -> str:
    provider, _ = DRIVERS[driver]
    inputs = [f"--provider={provider}", f"--cloud-config={cluster.write(provider, CONFIGS[provider])}"]
    return run(
        CCMCTL, "generate", "csi-driver", f"--driver={driver}", f"--kubernetes-version=1.{minor}", *inputs, *options
    )


def accepted(cluster: Cluster, objects: str) -> set[str]:
    """A server that cannot refuse an unknown field leaves that to kubectl, which goes by the server's schema."""
    names = cluster.kubectl("create", "--dry-run=server", "--validate=strict", "-o=name", "-f-", stdin=objects).split()
    assert len(names) == objects.count("---\napiVersion")
    return set(names)


@pytest.mark.parametrize(
    ("version", "minors"), [("1.18.8", [19]), ("1.20.1", range(19, 35)), ("1.34.3", range(19, 35))], ids=str
)
def test_every_driver_is_accepted(cluster: Cluster, minors: list[int]) -> None:
    for driver, (_, plugin) in DRIVERS.items():
        for objects in {generate(cluster, driver, minor, "--image-registry=mirror") for minor in minors}:
            assert f"csidriver.storage.k8s.io/{driver}" in accepted(cluster, objects)

        in_tree = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "old"}}
        file = cluster.write("class.json", json.dumps(in_tree | {"provisioner": f"kubernetes.io/{plugin}"}))
        native = generate(cluster, driver, minors[0], "--storage-classes", f"--from={file}")
        assert accepted(cluster, native) == {"storageclass.storage.k8s.io/old-csi"}

    with pytest.raises(CommandFailed, match="hostNet"):
        accepted(cluster, objects.replace("hostNetwork", "hostNet"))
