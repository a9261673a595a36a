"""What each CCM's Dockerfile puts around its binary, at the version that is built here."""

import os
from dataclasses import dataclass
from pathlib import Path

from rig.cluster import CACHE


@dataclass
class Image:
    binary: Path
    entrypoint: list[str]
    user: int = 0


BUILT = CACHE / "ccms"
# By a part of the image's name.
IMAGES = {
    "provider-aws/": Image(Path(os.environ["AWS_CCM"]), ["/bin/aws-cloud-controller-manager"]),
    "cloud-provider-vsphere": Image(
        BUILT / "vsphere/vsphere-cloud-controller-manager", ["/bin/vsphere-cloud-controller-manager"], user=65534
    ),
    "azure-cloud-controller-manager": Image(
        BUILT / "azure/cloud-controller-manager", ["/usr/local/bin/cloud-controller-manager"]
    ),
    "azure-cloud-node-manager": Image(BUILT / "azure/cloud-node-manager", ["/usr/local/bin/cloud-node-manager"]),
    "cloudstack-kubernetes-provider": Image(
        BUILT / "cloudstack/cloudstack-ccm",
        ["/app/cloudstack-ccm", "--cloud-provider", "external-cloudstack"],
        user=65532,
    ),
}


def pull(name: str) -> Image:
    [image] = (image for part, image in IMAGES.items() if part in name)
    return image
