"""Alibaba Cloud's instances and classic load balancers, behind signed requests, and one machine's instance metadata."""

import hmac
import json
from base64 import b64encode
from typing import Any
from urllib.parse import parse_qsl, quote
from uuid import uuid4

from clouds.web import Reply, Request

KEY, SECRET = "LTAI5tShop", "5h0p+s3cret/="
REGION, ZONE, SIZE, VPC = "eu-central-1", "eu-central-1a", "ecs.g6.large", "vpc-shop"
METADATA = {"region-id": REGION, "zone-id": ZONE, "vpc-id": VPC, "vswitch-id": "vsw-shop"}
METADATA_TOKEN = "for-this-machine"
Record = dict[str, Any]


def error(status: int, code: str) -> Reply:
    return status, {"Code": code, "Message": code}


def signature(method: str, fields: dict[str, str]) -> str:
    pairs = "&".join(f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in sorted(fields.items()))
    text = f"{method}&%2F&{quote(pairs, safe='')}"
    return b64encode(hmac.digest(f"{SECRET}&".encode(), text.encode(), "sha1")).decode()


class Alibaba:
    def __init__(self) -> None:
        self.instances: dict[str, Record] = {}
        self.balancers: dict[str, Record] = {}
        self.addresses = (f"203.0.113.{host}" for host in range(1, 255))

    def add_instance(self, key: str, private: str, public: str) -> None:
        self.instances[key] = {
            "InstanceId": key,
            "InstanceType": SIZE,
            "RegionId": REGION,
            "ZoneId": ZONE,
            "InstanceChargeType": "PostPaid",
            "SpotStrategy": "NoSpot",
            "EipAddress": {"IpAddress": public},
            "VpcAttributes": {"VpcId": VPC, "PrivateIpAddress": {"IpAddress": [private]}},
            "NetworkInterfaces": {"NetworkInterface": [{"Type": "Primary", "NetworkInterfaceId": f"eni-{key[2:]}"}]},
        }

    def answer(self, request: Request) -> Reply:
        fields = dict(parse_qsl(f"{request.query}&{request.body}", keep_blank_values=True))
        if fields.get("AccessKeyId") != KEY:
            return error(404, "InvalidAccessKeyId.NotFound")
        if fields.pop("Signature", "") != signature(request.method, fields):
            return error(400, "SignatureDoesNotMatch")
        match fields:
            case {"Action": "DescribeInstances", "InstanceIds": keys, "RegionId": region}:
                found = [self.instances[key] for key in json.loads(keys) if key in self.instances and region == REGION]
                return 200, {"Instances": {"Instance": found}}
            case {"Action": "DescribeLoadBalancers"}:
                found = [balancer["attributes"] for balancer in self.balancers.values() if matches(balancer, fields)]
                return 200, {"LoadBalancers": {"LoadBalancer": found}}
            case {"Action": "CreateLoadBalancer"}:
                return 200, self.add_balancer(fields)
            case {"VServerGroupId": key, "Action": action} if "VServerGroup" in action:
                groups = (group for balancer in self.balancers.values() for group in balancer["groups"])
                return manage_group(next(group for group in groups if group["VServerGroupId"] == key), fields)
            case {"Action": "DeleteLoadBalancer", "LoadBalancerId": key} if key in self.balancers:
                if self.balancers[key]["attributes"].get("DeleteProtection") == "on":
                    return error(400, "OperationDenied.DeleteProtectionIsOn")
                del self.balancers[key]
                return 200, {}
            case {"LoadBalancerId": key} | {"LoadBalancerId.1": key} | {"ResourceId.1": key} if key in self.balancers:
                return manage_balancer(self.balancers[key], fields)
        return error(404, "InvalidAction.NotFound")

    def add_balancer(self, fields: dict[str, str]) -> Record:
        key = f"lb-{uuid4().hex}"
        kept = "LoadBalancerName LoadBalancerSpec InstanceChargeType DeleteProtection ModificationProtectionStatus"
        attributes = {name: fields[name] for name in kept.split() if name in fields}
        attributes |= {"LoadBalancerId": key, "Address": next(self.addresses), "AddressType": "internet"}
        self.balancers[key] = {"attributes": attributes, "tags": tags(fields), "groups": [], "listeners": {}}
        return attributes


def tags(fields: dict[str, str]) -> dict[str, str]:
    keys = (name for name in fields if name.startswith("Tag.") and name.endswith(".Key"))
    return {fields[name]: fields[name.replace(".Key", ".Value")] for name in keys}


def matches(balancer: Record, fields: dict[str, str]) -> bool:
    name = balancer["attributes"].get("LoadBalancerName")
    wanted = json.loads(fields.get("Tags", "[]"))
    is_tagged = all(balancer["tags"].get(tag["TagKey"]) == tag["TagValue"] for tag in wanted)
    return is_tagged and fields.get("LoadBalancerName", name) == name


def manage_balancer(balancer: Record, fields: dict[str, str]) -> Reply:
    match fields["Action"]:
        case "DescribeLoadBalancerAttribute":
            return 200, balancer["attributes"]
        case "ListTagResources":
            found = [{"TagKey": key, "TagValue": value} for key, value in balancer["tags"].items()]
            return 200, {"TagResources": {"TagResource": found}}
        case "DescribeVServerGroups":
            return 200, {"VServerGroups": {"VServerGroup": balancer["groups"]}}
        case "DescribeLoadBalancerListeners":
            return 200, {"Listeners": list(balancer["listeners"].values())}
        case "CreateVServerGroup":
            members = {"BackendServer": backends(fields)}
            group = {"VServerGroupId": f"rsp-{uuid4().hex}", "VServerGroupName": fields["VServerGroupName"]}
            balancer["groups"].append(group | {"BackendServers": members})
            return 200, group
        case "CreateLoadBalancerTCPListener":
            listener = {name: fields[name] for name in ("VServerGroupId", "Description")}
            port = {"ListenerPort": int(fields["ListenerPort"]), "ListenerProtocol": "tcp", "Status": "stopped"}
            balancer["listeners"][fields["ListenerPort"]] = listener | port
        case "StartLoadBalancerListener":
            balancer["listeners"][fields["ListenerPort"]]["Status"] = "running"
        case "TagResources":
            balancer["tags"] |= tags(fields)
        case "SetLoadBalancerDeleteProtection":
            balancer["attributes"]["DeleteProtection"] = fields["DeleteProtection"]
        case _:
            return error(404, "InvalidAction.NotFound")
    return 200, {}


def backends(fields: dict[str, str]) -> list[Record]:
    """The API takes the names of their fields in either case."""
    given = json.loads(fields.get("BackendServers") or "[]") or []
    return [{name[0].upper() + name[1:]: value for name, value in backend.items()} for backend in given]


def manage_group(group: Record, fields: dict[str, str]) -> Reply:
    match fields["Action"]:
        case "DescribeVServerGroupAttribute":
            return 200, group
        case "AddVServerGroupBackendServers":
            group["BackendServers"]["BackendServer"] += backends(fields)
            return 200, {}
    return error(404, "InvalidAction.NotFound")


def instance_metadata(request: Request) -> Reply:
    if (request.method, request.path) == ("PUT", "/latest/api/token"):
        return 200, METADATA_TOKEN.encode()
    if request.headers["X-aliyun-ecs-metadata-token"] != METADATA_TOKEN:
        return 403, b""
    value = METADATA.get(request.path.removeprefix("/latest/meta-data/"))
    return (200, value.encode()) if value else (404, b"")
