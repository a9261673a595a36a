"""Makes the virtual machines of a running vcsim look like the lab's hosts, in region `west` and zone `west-a`.

vsphere.py SERVER RUN_FOLDER USER NAME,ADDRESS,UUID...
"""

import json
import ssl
import sys
from base64 import b64encode
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, HTTPSHandler, Request, build_opener
from xml.etree import ElementTree
from xml.sax.saxutils import escape

DATACENTER = "DC0"
NAMESPACES = 'xmlns="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


class VCenter:
    def __init__(self, server: str, certificate: Path) -> None:
        self.url = f"https://{server}"
        tls = ssl.create_default_context(cafile=certificate)
        self.opener = build_opener(HTTPSHandler(context=tls), HTTPCookieProcessor())
        self.rest_headers: dict[str, str] = {}

    def soap(self, kind: str, target: str, method: str, arguments: str) -> str:
        body = f'<{method} xmlns="urn:vim25"><_this type="{kind}">{target}</_this>{arguments}</{method}>'
        envelope = f"<Envelope {NAMESPACES}><Body>{body}</Body></Envelope>"
        with self.opener.open(f"{self.url}/sdk", envelope.encode()) as response:
            return ElementTree.parse(response).findtext(".//{*}returnval", "")

    def rest(self, path: str, body: object) -> Any:
        request = Request(f"{self.url}/rest/com/vmware/cis/{path}", json.dumps(body).encode(), self.rest_headers)
        with self.opener.open(request) as response:
            return json.loads(response.read() or "{}").get("value")

    def log_in(self, user: str, password: str) -> bool:
        credentials = f"<userName>{user}</userName><password>{escape(password)}</password>"
        try:
            self.soap("SessionManager", "SessionManager", "Login", credentials)
        except HTTPError as error:
            if b"InvalidLogin" not in error.read():
                raise
            return False
        self.rest_headers = {"Authorization": "Basic " + b64encode(f"{user}:{password}".encode()).decode()}
        self.rest_headers = {"vmware-api-session-id": self.rest("session", {})}
        return True

    def find(self, path: str) -> str:
        return self.soap("SearchIndex", "SearchIndex", "FindByInventoryPath", f"<inventoryPath>{path}</inventoryPath>")

    def describe_machine(self, number: int, name: str, address: str, uuid: str) -> None:
        spec = f"<uuid>{uuid}</uuid><guestId>ubuntu64Guest</guestId><numCPUs>2</numCPUs><memoryMB>4096</memoryMB>"
        # vcsim takes these options for what VMware Tools reports.
        for key, value in (("SET.guest.hostName", name), ("SET.guest.ipAddress", address)):
            spec += f'<extraConfig><key>{key}</key><value xsi:type="xsd:string">{value}</value></extraConfig>'
        machine = self.find(f"{DATACENTER}/vm/{DATACENTER}_H0_VM{number}")
        self.soap("VirtualMachine", machine, "ReconfigVM_Task", f"<spec>{spec}</spec>")

    def tag_datacenter(self, category: str, name: str) -> None:
        category = self.rest("tagging/category", {"create_spec": {"name": category, "cardinality": "SINGLE"}})
        tag = self.rest("tagging/tag", {"create_spec": {"name": name, "category_id": category}})
        datacenter = {"type": "Datacenter", "id": self.find(DATACENTER)}
        self.rest(f"tagging/tag-association/id:{tag}?~action=attach", {"object_id": datacenter})


def main(server: str, run: str, user: str, *machines: str) -> None:
    vcenter = VCenter(server, Path(run, "vcenter.crt"))
    if vcenter.log_in(user, "wrong") or not vcenter.log_in(user, Path(run, "vcenter.password").read_text()):
        sys.exit("vcsim must accept the lab's password, and no other")
    for number, machine in enumerate(machines):
        vcenter.describe_machine(number, *machine.split(","))
    vcenter.tag_datacenter("k8s-region", "west")
    vcenter.tag_datacenter("k8s-zone", "west-a")


if __name__ == "__main__":
    main(*sys.argv[1:])
