"""The lab's AWS: moto on port 5000, and instance metadata on 5001, answered by the caller's address.

aws.py LISTEN_ADDRESS RUN_FOLDER HOST_ADDRESS...

While RUN_FOLDER/refused exists, the load balancer actions that match the pattern in it are denied.
So is every request with an access key for which RUN_FOLDER/revoked-KEY exists.
"""

import io
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import boto3
from moto.ec2.exceptions import VolumeInUseError
from moto.ec2.models.elastic_block_store import EBSBackend
from moto.elb.models import FakeHealthCheck, LoadBalancer
from moto.moto_server.werkzeug_app import DomainDispatcherApplication
from moto.server import ThreadedMotoServer

REGION, ZONE = "us-east-1", "us-east-1a"
OWNED = [{"Key": "kubernetes.io/cluster/lab", "Value": "owned"}]
SERVICES = ["ec2", "elasticloadbalancing", "autoscaling", "kms", "sts"]
DENIAL = b"<ErrorResponse><Error><Code>AccessDenied</Code><Message>the lab refuses</Message></Error></ErrorResponse>"


def give_balancers_a_health_check() -> None:
    """AWS gives a new classic balancer one. moto gives none, and the provider crashes on that."""
    original = LoadBalancer.__init__

    def patched(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        self.health_check = FakeHealthCheck("5", "10", "2", "30", "TCP:80")

    LoadBalancer.__init__ = patched


def guard_attached_volumes(action: str) -> None:
    """AWS neither attaches nor deletes a volume that is attached. moto takes it from the instance that has it."""
    original = getattr(EBSBackend, action)

    def patched(self: Any, volume_id: str, *args: Any, **kwargs: Any) -> Any:
        if attachment := self.get_volume(volume_id).attachment:
            raise VolumeInUseError(volume_id, attachment.instance.id)
        return original(self, volume_id, *args, **kwargs)

    setattr(EBSBackend, action, patched)


def deny_requests(run: Path) -> None:
    """As IAM does for a key that is revoked, and for actions that a policy lacks."""
    original = DomainDispatcherApplication.__call__

    def is_denied(request: dict[str, Any]) -> bool:
        signature = request.get("HTTP_AUTHORIZATION", "")
        if any((run / f"revoked-{key}").exists() for key in re.findall(r"Credential=(\w+)/", signature)):
            return True
        if "/elasticloadbalancing/" not in signature:
            return False
        try:
            pattern = (run / "refused").read_text()
        except FileNotFoundError:
            return False
        body = request["wsgi.input"].read(int(request["CONTENT_LENGTH"]))
        request["wsgi.input"] = io.BytesIO(body)
        return re.fullmatch(pattern, parse_qs(body.decode())["Action"][0]) is not None

    def patched(self: Any, request: dict[str, Any], start_response: Any) -> Any:
        if not is_denied(request):
            return original(self, request, start_response)
        start_response("403 Forbidden", [("Content-Type", "text/xml")])
        return [DENIAL]

    DomainDispatcherApplication.__call__ = patched


def create_network(ec2: Any) -> tuple[str, str]:
    """Returns the IDs of the subnet and of the nodes' security group."""
    vpc = ec2.create_vpc(CidrBlock="198.18.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="198.18.0.0/24", AvailabilityZone=ZONE)["Subnet"]["SubnetId"]
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
    group = ec2.create_security_group(GroupName="nodes", Description="nodes", VpcId=vpc)["GroupId"]
    ec2.create_tags(Resources=[vpc, subnet, table, group], Tags=OWNED)
    return subnet, group


def create_instance(ec2: Any, subnet: str, group: str, address: str) -> dict[str, str]:
    """Returns its metadata, by path."""
    instance = ec2.run_instances(
        ImageId="ami-12c6146b",
        InstanceType="m5.large",
        MinCount=1,
        MaxCount=1,
        SubnetId=subnet,
        PrivateIpAddress=address,
        SecurityGroupIds=[group],
        TagSpecifications=[{"ResourceType": "instance", "Tags": OWNED}],
    )["Instances"][0]
    identity = {
        "region": REGION,
        "availabilityZone": ZONE,
        "instanceId": instance["InstanceId"],
        "instanceType": "m5.large",
    }
    interfaces, mac = "meta-data/network/interfaces/macs", "02:00:00:00:00:01"
    return {
        "meta-data/instance-id": instance["InstanceId"],
        "meta-data/placement/availability-zone": ZONE,
        "meta-data/local-hostname": instance["PrivateDnsName"],
        interfaces: f"{mac}/",
        f"{interfaces}/{mac}/device-number": "0",
        f"{interfaces}/{mac}/local-ipv4s": address,
        "dynamic/instance-identity/document": json.dumps(identity),
        "meta-data/block-device-mapping": "ami\nroot",
    }


def metadata_server(listen: str, metadata: dict[str, dict[str, str]]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            value = metadata.get(self.client_address[0], {}).get(self.path.removeprefix("/latest/").rstrip("/"))
            self.send_response(404 if value is None else 200)
            self.end_headers()
            self.wfile.write((value or "").encode())

        do_PUT = do_GET  # No session tokens: clients fall back to plain requests.

    return ThreadingHTTPServer((listen, 5001), Handler)


def cloud_conf(endpoint: str) -> str:
    overrides = (
        f'\n[ServiceOverride "{number}"]\nService = {service}\nRegion = {REGION}\n'
        f"URL = {endpoint}\nSigningRegion = {REGION}\n"
        for number, service in enumerate(SERVICES, 1)
    )
    return f"[Global]\nZone = {ZONE}\nKubernetesClusterID = lab\n" + "".join(overrides)


def main(listen: str, run: str, *addresses: str) -> None:
    give_balancers_a_health_check()
    guard_attached_volumes("attach_volume")
    guard_attached_volumes("delete_volume")
    deny_requests(Path(run))
    ThreadedMotoServer(listen, 5000).start()
    endpoint = f"http://{listen}:5000"
    ec2 = boto3.client("ec2", REGION, endpoint_url=endpoint, aws_access_key_id="lab", aws_secret_access_key="lab")
    subnet, group = create_network(ec2)
    server = metadata_server(listen, {address: create_instance(ec2, subnet, group, address) for address in addresses})
    Path(run, "cloud.conf").write_text(cloud_conf(endpoint))
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
