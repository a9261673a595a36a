"""Azure's login service, Resource Manager as a store of documents, and one machine's instance metadata."""

import json
import re
import time
from typing import Any
from urllib.parse import parse_qsl
from uuid import uuid4

from clouds.web import Reply, Request

TENANT, CLIENT, SECRET = "shop-tenant", "shop-client", 'p@ss "w\\ord" & <more>~'
SUBSCRIPTION, GROUP, LOCATION, SIZE = "5ab5c219-0000-4000-8000-000000000001", "shop", "westeurope", "Standard_D2s_v3"
PROVIDERS = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{GROUP}/providers"
COMPUTE, NETWORK = f"{PROVIDERS}/Microsoft.Compute", f"{PROVIDERS}/Microsoft.Network"
Resource = dict[str, Any]


def error(status: int, code: str) -> Reply:
    return status, {"error": {"code": code, "message": code}}


class Azure:
    def __init__(self, url: str) -> None:
        self.url = url
        self.token = str(uuid4())
        self.resources: dict[str, Resource] = {}
        self.addresses = (f"203.0.113.{host}" for host in range(1, 255))
        self.put(f"{NETWORK}/networkSecurityGroups/nodes", {"properties": {"securityRules": []}})

    def add_machine(self, name: str, address: str, zone: str) -> None:
        card, machine = f"{NETWORK}/networkInterfaces/{name}-nic", f"{COMPUTE}/virtualMachines/{name}"
        first = {"primary": True, "privateIPAddress": address, "privateIPAddressVersion": "IPv4"}
        settings = [{"name": "first", "properties": first}]
        self.put(card, {"properties": {"ipConfigurations": settings, "virtualMachine": {"id": machine}}})
        properties = {
            "hardwareProfile": {"vmSize": SIZE},
            "networkProfile": {"networkInterfaces": [{"id": card}]},
            "instanceView": {"statuses": [{"code": "PowerState/running"}]},
        }
        self.put(machine, {"zones": [zone], "properties": properties})

    def all(self, collection: str) -> list[Resource]:
        return [found for path, found in self.resources.items() if path.rpartition("/")[0] == collection.lower()]

    def put(self, path: str, resource: Resource) -> Resource:
        resource |= {"id": path, "name": path.rpartition("/")[2], "location": LOCATION}
        properties = resource["properties"]
        properties["provisioningState"] = "Succeeded"
        for kind, children in properties.items():
            for child in children if isinstance(children, list) else []:
                if "name" in child:
                    child["id"] = f"{path}/{kind}/{child['name']}"
        if "/publicIPAddresses/" in path:
            old = self.resources.get(path.lower())
            properties["ipAddress"] = old["properties"]["ipAddress"] if old else next(self.addresses)
        self.resources[path.lower()] = resource
        return resource

    def answer(self, request: Request) -> Reply:
        if request.path == "/metadata/endpoints":
            return 200, {"authentication": {"loginEndpoint": f"{self.url}/", "audiences": [self.url]}}
        if request.path.endswith("/oauth2/token"):
            return self.log_in(request)
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return error(401, "InvalidAuthenticationToken")
        return self.manage(request)

    def log_in(self, request: Request) -> Reply:
        form = dict(parse_qsl(request.body))
        if (request.path.split("/")[1], form.get("client_id"), form.get("client_secret")) != (TENANT, CLIENT, SECRET):
            return 401, {"error": "invalid_client"}
        return 200, {"access_token": self.token, "token_type": "Bearer", "expires_on": str(int(time.time()) + 3600)}

    def manage(self, request: Request) -> Reply:
        path = request.path
        # The second is the list of resource providers, which a CCM reads for its zones.
        is_collection = re.fullmatch(r".*/providers/[^/]+/[^/]+|/subscriptions/[^/]+/providers", path)
        match request.method:
            case "GET" if is_collection:
                return 200, {"value": self.all(path)}
            case "GET" if path.lower() in self.resources:
                return 200, self.resources[path.lower()]
            case "PUT":
                return 200, self.put(path, json.loads(request.body))
            case "DELETE" if self.resources.pop(path.lower(), None):
                return 200, {}
        return error(404, "ResourceNotFound")


def instance_metadata(name: str, address: str, zone: str, request: Request) -> Reply:
    if request.headers.get("Metadata", "").lower() != "true":
        return error(400, "MissingMetadataHeader")
    if request.path != "/metadata/instance":
        return error(404, "NotFound")
    compute = {"name": name, "zone": zone, "vmSize": SIZE, "location": LOCATION, "osType": "Linux"}
    compute |= {"subscriptionId": SUBSCRIPTION, "resourceGroupName": GROUP}
    card = {"ipv4": {"ipAddress": [{"privateIpAddress": address}]}}
    return 200, {"compute": compute, "network": {"interface": [card]}}
