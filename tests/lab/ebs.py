"""Volumes for the lab's AWS: a loop device behind each of moto's, and a stand-in for the CSI driver and its sidecars.

ebs.py CLOUD_ADDRESS RUN_FOLDER [no-driver]
"""

import base64
import json
import ssl
import subprocess
import sys
import time
import urllib.request
from functools import partial
from pathlib import Path
from typing import Any

import boto3
import yaml

from csi_socket import field, serve
from disks import disk, host_root, plug_in

DRIVER, ZONE = "ebs.csi.aws.com", "us-east-1a"
SOCKET = "kubelet/plugins_registry/ebs.sock"
STORAGE = "apis/storage.k8s.io/v1"


class Api:
    def __init__(self, run: Path) -> None:
        config = yaml.safe_load((run / "kubeconfig").read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.server = cluster["server"]
        self.tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        pem = b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key"))
        (run / "admin.pem").write_bytes(pem)
        self.tls.load_cert_chain(run / "admin.pem")

    def __call__(self, path: str, method: str = "GET", body: Any = None) -> Any:
        headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.server}/{path}", data, headers, method=method)
        with urllib.request.urlopen(request, context=self.tls, timeout=5) as answer:
            return json.load(answer)


class Volumes:
    def __init__(self, cloud: str, run: Path, formats: bool) -> None:
        keys = {"aws_access_key_id": "disks", "aws_secret_access_key": "lab"}
        self.ec2 = boto3.client("ec2", ZONE[:-1], endpoint_url=f"http://{cloud}:5000", **keys)
        self.run, self.api = run, Api(run)
        self.formats = formats
        self.instances, self.hosts = {}, {}
        for node in self.api("api/v1/nodes")["items"]:
            instance = node["spec"]["providerID"].rpartition("/")[2]
            number = int(node["metadata"]["name"].partition(".")[0].rpartition("-")[2])
            self.instances[node["metadata"]["name"]] = instance
            self.hosts[instance] = f"w{number - 20}" if number > 20 else f"cp{number - 10}"

    def attachments(self) -> dict[str, dict[str, str]]:
        """By volume. Root volumes are left out."""
        found = (one for volume in self.ec2.describe_volumes()["Volumes"] for one in volume.get("Attachments", []))
        return {one["VolumeId"]: one for one in found if "xvd" in one["Device"] and one["Device"] != "/dev/xvda"}

    def plug_disks_in(self) -> None:
        """What the hypervisor does, whoever has asked for the attachment."""
        wanted = {
            host_root(self.run, self.hosts[one["InstanceId"]]) / one["Device"][1:]: disk(
                self.run / f"{volume}.disk", self.formats
            )
            for volume, one in self.attachments().items()
        }
        plug_in(wanted, [one for host in self.hosts.values() for one in host_root(self.run, host).glob("dev/xvd*")])

    def node_service(self, instance: str, method: str, request: dict[int, bytes]) -> bytes:
        pid = host_root(self.run, self.hosts[instance]).parent.name

        def on_host(script: str, *words: str | bytes) -> None:
            subprocess.run(["nsenter", "-m", "-t", pid, "sh", "-ec", script, *words], check=True)

        if method == "GetInfo":
            return field(1, "CSIPlugin") + field(2, DRIVER) + field(3, f"/var/lib/{SOCKET}") + field(4, "1.0.0")
        if method == "NodeGetInfo":
            return field(1, instance) + field(3, field(1, field(1, f"topology.{DRIVER}/zone") + field(2, ZONE)))
        if method == "NodePublishVolume":
            attachment = self.attachments()[request[1].decode()]
            assert attachment["InstanceId"] == instance
            on_host('mkdir -p "$1"; mountpoint -q "$1" || mount "$0" "$1"', attachment["Device"], request[4])
        if method == "NodeUnpublishVolume":
            on_host('! mountpoint -q "$0" || umount "$0"; rm -df "$0"', request[2])
        return b""

    def attach(self) -> None:
        for wish in self.api(f"{STORAGE}/volumeattachments")["items"]:
            path, spec = f"{STORAGE}/volumeattachments/{wish['metadata']['name']}", wish["spec"]
            source = self.api(f"api/v1/persistentvolumes/{spec['source']['persistentVolumeName']}")["spec"]
            volume = source["awsElasticBlockStore"]["volumeID"].rpartition("/")[2]
            instance, attached = self.instances[spec["nodeName"]], self.attachments()
            holder = attached.get(volume, {}).get("InstanceId")
            if "deletionTimestamp" in wish["metadata"]:
                if holder == instance:
                    self.ec2.detach_volume(VolumeId=volume, InstanceId=instance, Device=attached[volume]["Device"])
                self.api(path, "PATCH", {"metadata": {"finalizers": None}})
            elif holder is None:
                self.api(path, "PATCH", {"metadata": {"finalizers": ["lab.invalid/attacher"]}})
                taken = [one["Device"] for one in attached.values()]
                device = next(name for letter in "abcdefgh" if (name := f"/dev/xvdz{letter}") not in taken)
                self.ec2.attach_volume(VolumeId=volume, InstanceId=instance, Device=device)
            elif holder == instance and not wish["status"]["attached"]:
                self.api(f"{path}/status", "PATCH", {"status": {"attached": True}})

    def provision(self) -> None:
        volumes = {volume["metadata"]["name"]: volume for volume in self.api("api/v1/persistentvolumes")["items"]}
        attached = self.attachments()
        for claim in self.api("api/v1/persistentvolumeclaims")["items"]:
            metadata, name = claim["metadata"], f"pvc-{claim['metadata']['uid']}"
            if (
                metadata.get("annotations", {}).get("volume.beta.kubernetes.io/storage-provisioner") == DRIVER
                and name not in volumes
            ):
                spec = {
                    "accessModes": claim["spec"]["accessModes"],
                    "awsElasticBlockStore": {
                        "volumeID": self.ec2.create_volume(AvailabilityZone=ZONE, Size=1)["VolumeId"]
                    },
                    "capacity": claim["spec"]["resources"]["requests"],
                    "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
                    "persistentVolumeReclaimPolicy": "Delete",
                    "storageClassName": claim["spec"]["storageClassName"],
                }
                annotations = {"pv.kubernetes.io/provisioned-by": DRIVER}
                self.api(
                    "api/v1/persistentvolumes",
                    "POST",
                    {"metadata": {"name": name, "annotations": annotations}, "spec": spec},
                )
        for name, volume in volumes.items():
            identifier = volume["spec"]["awsElasticBlockStore"]["volumeID"].rpartition("/")[2]
            if volume["status"]["phase"] == "Released" and identifier not in attached:
                self.api(f"api/v1/persistentvolumes/{name}", "DELETE")


def main(cloud: str, run: str, mode: str = "") -> None:
    has_driver = mode != "no-driver"
    volumes = Volumes(cloud, Path(run), formats=has_driver)
    if has_driver:
        volumes.api(f"{STORAGE}/csidrivers", "POST", {"metadata": {"name": DRIVER}, "spec": {}})
        for instance, host in volumes.hosts.items():
            serve(Path(run, host, "var-lib", SOCKET), partial(volumes.node_service, instance))
    while True:
        for work in (
            (volumes.attach, volumes.plug_disks_in, volumes.provision) if has_driver else [volumes.plug_disks_in]
        ):
            try:
                work()
            except OSError as error:  # The API server restarts.
                print(work.__name__, error, flush=True)
        time.sleep(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
