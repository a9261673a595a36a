"""DigitalOcean's droplets and load balancers, behind a token."""

import json
from typing import Any
from uuid import uuid4

from clouds.web import Reply, Request

TOKEN, REGION, SIZE, VPC = "dop_v1_5h0p", "ams3", "s-2vcpu-4gb", "5a4981aa-0000-4000-8000-000000000001"
Resource = dict[str, Any]


def error(status: int, name: str) -> Reply:
    return status, {"id": name, "message": name}


class DigitalOcean:
    def __init__(self) -> None:
        self.droplets: dict[str, Resource] = {}
        self.balancers: dict[str, Resource] = {}
        self.addresses = (f"203.0.113.{host}" for host in range(1, 255))

    def add_droplet(self, number: int, name: str, private: str, public: str) -> None:
        networks = [{"type": "public", "ip_address": public}, {"type": "private", "ip_address": private}]
        droplet = {"id": number, "name": name, "status": "active", "size_slug": SIZE, "region": {"slug": REGION}}
        self.droplets[str(number)] = droplet | {"networks": {"v4": networks}}

    def answer(self, request: Request) -> Reply:
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return error(401, "unauthorized")
        match request.method, *request.path.removeprefix("/v2/").split("/"):
            case "GET", "regions":
                return 200, {"regions": [{"slug": REGION}]}
            case "GET", "droplets":
                return 200, {"droplets": list(self.droplets.values())}
            case "GET", "droplets", key if key in self.droplets:
                return 200, {"droplet": self.droplets[key]}
            case "GET", "load_balancers":
                return 200, {"load_balancers": list(self.balancers.values())}
            case "POST", "load_balancers":
                return self.put_balancer(str(uuid4()), next(self.addresses), json.loads(request.body))
            case "GET", "load_balancers", key if key in self.balancers:
                return 200, {"load_balancer": self.balancers[key]}
            case "PUT", "load_balancers", key if key in self.balancers:
                return self.put_balancer(key, self.balancers[key]["ip"], json.loads(request.body))
            case "DELETE", "load_balancers", key if self.balancers.pop(key, None):
                return 204, b""
        return error(404, "not_found")

    def put_balancer(self, key: str, address: str, fields: Resource) -> Reply:
        """A request names the region, and a reply describes it."""
        self.balancers[key] = fields | {
            "id": key,
            "ip": address,
            "status": "active",
            "region": {"slug": fields["region"]},
        }
        return 200, {"load_balancer": self.balancers[key]}
