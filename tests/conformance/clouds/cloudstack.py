"""A CloudStack management server with one isolated network. It checks each request's signature."""

import hmac
from base64 import b64encode
from typing import Any
from urllib.parse import parse_qsl, quote
from uuid import uuid4

from clouds.web import Reply, Request

API_KEY, SECRET_KEY = "shop-key", "s3cr#t;with=marks"
NETWORK = "0f4e2a10-0000-4000-8000-000000000001"
Record = dict[str, Any]

# The kind of record that each command lists.
LISTS = {
    "listManagementServersMetrics": "managementserver",
    "listVirtualMachines": "virtualmachine",
    "listNetworks": "network",
    "listPublicIpAddresses": "publicipaddress",
    "listLoadBalancerRules": "loadbalancerrule",
    "listFirewallRules": "firewallrule",
}
FILTERS = ["id", "ipaddress", "ipaddressid", "publicipid"]


class Refusal(Exception):
    """A status and a text."""


def signature(parameters: dict[str, str]) -> str:
    text = "&".join(f"{name}={quote(value, safe='*')}" for name, value in sorted(parameters.items()))
    return b64encode(hmac.digest(SECRET_KEY.encode(), text.lower().encode(), "sha1")).decode()


class CloudStack:
    def __init__(self) -> None:
        self.records: dict[str, list[Record]] = {kind: [] for kind in LISTS.values()}
        self.jobs: dict[str, Record] = {}
        self.changes: list[str] = []
        self.server = self.add("managementserver", version="4.19.1.0")
        self.add("network", id=NETWORK, service=[{"name": "Lb"}, {"name": "Firewall"}])
        for host in range(1, 5):
            address = f"203.0.113.{host}"
            self.add("publicipaddress", ipaddress=address, allocated="", networkid=NETWORK, associatednetworkid=NETWORK)

    def add(self, kind: str, **fields: Any) -> Record:
        record = {"id": str(uuid4()), **fields}
        self.records[kind].append(record)
        return record

    def one(self, kind: str, identifier: str) -> Record:
        for record in self.records[kind]:
            if record["id"] == identifier:
                return record
        raise Refusal(431, f"no {kind} has the id {identifier}")

    def remove(self, kind: str, identifier: str) -> Record:
        self.records[kind].remove(self.one(kind, identifier))
        return {"success": True}

    def add_machine(self, name: str, address: str, **fields: str) -> Record:
        nic = [{"ipaddress": address, "networkid": NETWORK}]
        return self.add(
            "virtualmachine", name=name, nic=nic, zonename="ams-1", serviceofferingname="Medium Instance", **fields
        )

    def allocate(self, address: str | None = None) -> Record:
        free = (record for record in self.records["publicipaddress"] if not record["allocated"])
        chosen = next(record for record in free if address in (None, record["ipaddress"]))
        chosen["allocated"] = "2019-06-01T00:00:00+0000"
        return chosen

    def add_rule(self, publicipid: str, publicport: str, **fields: Any) -> Record:
        for rule in self.records["loadbalancerrule"]:
            if (rule["publicipid"], rule["publicport"]) == (publicipid, publicport):
                raise Refusal(537, f"port {publicport} conflicts with rule {rule['name']}")
        fields["publicip"] = self.one("publicipaddress", publicipid)["ipaddress"]
        return self.add("loadbalancerrule", publicipid=publicipid, publicport=publicport, **fields)

    def open_firewall(self, address_id: str, first: int, last: int, sources: str, protocol: str = "tcp") -> Record:
        return self.add(
            "firewallrule", ipaddressid=address_id, protocol=protocol, startport=first, endport=last, cidrlist=sources
        )

    def answer(self, request: Request) -> Reply:
        given = dict(parse_qsl(request.body or request.query, keep_blank_values=True))
        wrapper = f"{given['command'].lower()}response"
        try:
            if (given.pop("signature", None), given.get("apiKey")) != (signature(given), API_KEY):
                raise Refusal(401, "the key or the signature is wrong")
            return 200, {wrapper: self.call(given["command"], given)}
        except Refusal as refusal:
            status, text = refusal.args
            return status, {wrapper: {"errorcode": status, "errortext": text}}

    def call(self, command: str, given: dict[str, str]) -> Record:
        if command in LISTS:
            # A name or a keyword matches any part of a name.
            part = given.get("name") or given.get("keyword", "")
            found = [
                record
                for record in self.records[LISTS[command]]
                if part in record.get("name", "") and all(record[key] == given[key] for key in FILTERS if key in given)
            ]
            return {"count": len(found), LISTS[command]: found}
        if command == "listLoadBalancerRuleInstances":
            members = self.one("loadbalancerrule", given["id"])["members"]
            return {"count": len(members), "loadbalancerruleinstance": [{"id": member} for member in members]}
        if command == "queryAsyncJobResult":
            return {"jobstatus": 1, "jobresult": self.jobs[given["jobid"]]}
        job = str(uuid4())
        self.jobs[job] = self.change(command, given)
        self.changes.append(command)
        return {"jobid": job}

    def change(self, command: str, given: dict[str, str]) -> Record:
        match command:
            case "associateIpAddress":
                return {"ipaddress": self.allocate(given.get("ipaddress"))}
            case "disassociateIpAddress":
                self.one("publicipaddress", given["id"])["allocated"] = ""
                return {"success": True}
            case "createLoadBalancerRule":
                keys = ["name", "algorithm", "protocol", "cidrlist", "publicipid", "publicport", "privateport"]
                return {"loadbalancer": self.add_rule(members=[], **{key: given[key] for key in keys})}
            case "updateLoadBalancerRule":
                rule = self.one("loadbalancerrule", given["id"])
                rule.update({key: given[key] for key in ("algorithm", "protocol", "cidrlist") if key in given})
                return {"loadbalancer": rule}
            case "assignToLoadBalancerRule":
                self.one("loadbalancerrule", given["id"])["members"] += given["virtualmachineids"].split(",")
                return {"success": True}
            case "deleteLoadBalancerRule":
                return self.remove("loadbalancerrule", given["id"])
            case "createFirewallRule":
                first, last = int(given["startport"]), int(given["endport"])
                rule = self.open_firewall(given["ipaddressid"], first, last, given["cidrlist"], given["protocol"])
                return {"firewallrule": rule}
            case "deleteFirewallRule":
                return self.remove("firewallrule", given["id"])
        raise Refusal(432, f"the stand-in has no command {command}")
