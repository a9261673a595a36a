"""vcsim, VMware's vCenter simulator, and the few calls that make its machines look like Nodes."""

import json
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.request import HTTPCookieProcessor, HTTPSHandler, Request, build_opener
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from rig.cluster import CACHE, Cluster, is_healthy
from rig.network import SERVER
from rig.process import Process

USER, PASSWORD = "k8s@vsphere.local", 'no: #1 "p\\ss"; yes'
PORT, DATACENTER = 8989, "DC0"
URL = f"https://{SERVER}:{PORT}"


class VCenter:
    def __init__(self) -> None:
        self.web = build_opener(HTTPSHandler(context=ssl._create_unverified_context()), HTTPCookieProcessor())
        self.session = ""
        login = f"<userName>{USER}</userName><password>{escape(PASSWORD)}</password>"
        self.soap("Login", "SessionManager", "SessionManager", login)
        self.session = self.rest("session", {})

    def soap(self, method: str, kind: str, target: str, arguments: str) -> str:
        call = f'<{method} xmlns="urn:vim25"><_this type="{kind}">{target}</_this>{arguments}</{method}>'
        spaces = (
            'xmlns="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
        )
        with self.web.open(f"{URL}/sdk", f"<Envelope {spaces}><Body>{call}</Body></Envelope>".encode()) as reply:
            return ElementTree.parse(reply).findtext(".//{*}returnval", "")

    def rest(self, path: str, content: object) -> Any:
        login = b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "vmware-api-session-id": self.session}
        with self.web.open(
            Request(f"{URL}/rest/com/vmware/cis/{path}", json.dumps(content).encode(), headers)
        ) as reply:
            return json.loads(reply.read() or "{}").get("value")

    def find(self, path: str) -> str:
        return self.soap("FindByInventoryPath", "SearchIndex", "SearchIndex", f"<inventoryPath>{path}</inventoryPath>")

    def set_up_machine(self, index: int, uuid: str, name: str, address: str) -> None:
        """The simulator takes `SET.` options as what VMware Tools would report."""
        options = "".join(
            f'<extraConfig><key>SET.guest.{key}</key><value xsi:type="xsd:string">{value}</value></extraConfig>'
            for key, value in {"hostName": name, "ipAddress": address}.items()
        )
        machine = self.find(f"{DATACENTER}/vm/{DATACENTER}_H0_VM{index}")
        self.soap("ReconfigVM_Task", "VirtualMachine", machine, f"<spec><uuid>{uuid}</uuid>{options}</spec>")

    def tag_datacenter(self, category: str, name: str) -> None:
        category_id = self.rest("tagging/category", {"create_spec": {"name": category, "cardinality": "SINGLE"}})
        tag = self.rest("tagging/tag", {"create_spec": {"name": name, "category_id": category_id}})
        target = {"object_id": {"type": "Datacenter", "id": self.find(DATACENTER)}}
        self.rest(f"tagging/tag-association/id:{tag}?~action=attach", target)


@contextmanager
def simulator(cluster: Cluster) -> Iterator[VCenter]:
    """It borrows the API server's certificate, which is for the same address."""
    flags = [f"-l={SERVER}:{PORT}", f"-username={USER}", f"-password={PASSWORD}", "-cluster=0"]
    flags += [f"-tlscert={cluster.keys}/apiserver.crt", f"-tlskey={cluster.keys}/apiserver.key"]
    command = [str(CACHE / "ccms/vcsim/vcsim"), *flags]
    with Process(command, cluster.folder / "vcsim.log", {"TMPDIR": str(cluster.folder)}) as vcsim:
        vcsim.until("vcsim", lambda: is_healthy(f"{URL}/about"))
        yield VCenter()
