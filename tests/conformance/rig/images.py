"""For each image that ccmctl names: the binary that is built for it, and what its Dockerfile puts around that."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from rig.cluster import CACHE
from rig.network import API_PORT, METADATA_PORT, SERVER


@dataclass
class Image:
    binary: Path
    entrypoint: list[str]
    user: int = 0
    # These two keep a client at the stand-in: variables that the rig sets, and those that the pod must.
    env: dict[str, str] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)


def variable(provider: str) -> str:
    return f"CCMCTL_{provider.upper()}_CCM"


def given(provider: str) -> Path | None:
    """The binary of a CCM that the suite cannot build."""
    path = os.environ.get(variable(provider))
    return Path(path) if path else None


def aws(binary: Path) -> Image:
    return Image(binary, ["/bin/aws-cloud-controller-manager"], needs=["AWS_EC2_METADATA_SERVICE_ENDPOINT"])


AWS = "registry.k8s.io/provider-aws/cloud-controller-manager"
BUILT = CACHE / "ccms"
# By the whole name, so that a new tag in ccmctl fails here until tests/ccms follows.
IMAGES = {
    f"{AWS}:v1.25.15": aws(BUILT / "aws/aws-cloud-controller-manager"),
    f"{AWS}:v1.33.4": aws(BUILT / "aws-1.33/aws-cloud-controller-manager"),
    f"{AWS}:v1.34.3": aws(BUILT / "aws-1.34/aws-cloud-controller-manager"),
    "mirror/vsphere:v1.25.3": Image(
        BUILT / "vsphere/vsphere-cloud-controller-manager", ["/bin/vsphere-cloud-controller-manager"], user=65534
    ),
    "mcr.microsoft.com/oss/kubernetes/azure-cloud-controller-manager:v1.25.24": Image(
        BUILT / "azure/cloud-controller-manager", ["/usr/local/bin/cloud-controller-manager"]
    ),
    # Its metadata address is compiled in, so the stand-in answers as its proxy.
    "mcr.microsoft.com/oss/kubernetes/azure-cloud-node-manager:v1.25.24": Image(
        BUILT / "azure/cloud-node-manager",
        ["/usr/local/bin/cloud-node-manager"],
        env={"HTTP_PROXY": f"http://{SERVER}:{METADATA_PORT}"},
    ),
    "docker.io/apache/cloudstack-kubernetes-provider:v1.2.0": Image(
        BUILT / "cloudstack/cloudstack-ccm",
        ["/app/cloudstack-ccm", "--cloud-provider", "external-cloudstack"],
        user=65532,
    ),
}
for patch in (8, 9):
    if binary := given(f"aws_1_31_{patch}"):
        IMAGES[f"{AWS}:v1.31.{patch}"] = aws(binary)
if digitalocean := given("digitalocean"):
    IMAGES["docker.io/digitalocean/digitalocean-cloud-controller-manager:v0.1.41"] = Image(
        digitalocean, ["/bin/digitalocean-cloud-controller-manager"], needs=["DO_OVERRIDE_URL", "REGION"]
    )
if alibaba := given("alibaba"):
    # Its config has no key for an endpoint.
    IMAGES["registry-cn-hangzhou.ack.aliyuncs.com/acs/cloud-controller-manager:v2.13.0"] = Image(
        alibaba,
        ["/cloud-controller-manager"],
        env={
            "METADATA_ENDPOINT": f"http://{SERVER}:{METADATA_PORT}",
            "ALICLOUD_CLIENT_SCHEME": "HTTP",
            **{f"{name}_ENDPOINT": f"{SERVER}:{API_PORT}" for name in ("ECS", "VPC", "SLB", "NLB", "EFLO_CONTROLLER")},
        },
    )
if gce := given("gce"):
    IMAGES["given/gce"] = Image(gce, ["/cloud-controller-manager"], needs=["GCE_METADATA_HOST"])
