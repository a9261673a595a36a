"""The lab's OpenStack: Keystone, Nova, Cinder, Neutron and Octavia on port 443, and instance metadata on port 80.

openstack.py LISTEN_ADDRESS METADATA_ADDRESS RUN_FOLDER NAME,ADDRESS...

It reads openstack.crt, openstack.key and openstack.password in RUN_FOLDER. There it keeps all that it has in
openstack.json, and a line for each request in openstack.jsonl.
"""

import json
import re
import ssl
import sys
import threading
import time
import traceback
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from openstack_services.api import Answer, Object, Refusal, Request
from openstack_services.cinder import Cinder
from openstack_services.keystone import Keystone
from openstack_services.neutron import Neutron
from openstack_services.nova import Nova
from openstack_services.octavia import Octavia

NEEDS_NO_TOKEN = ("/identity/", "/openstack/")


class Cloud:
    def __init__(self, url: str, run: Path) -> None:
        self.run, self.lock = run, threading.Lock()
        self.keystone = Keystone(url, (run / "openstack.password").read_text())
        self.nova, self.neutron, self.octavia = Nova(), Neutron(), Octavia()
        self.routes = self.keystone.routes() | self.nova.routes() | self.neutron.routes() | self.octavia.routes()
        self.cinder = Cinder(self.nova, run)
        self.routes |= self.cinder.routes()

    def answer(self, method: str, path: str, token: str | None, request: Request) -> Answer:
        try:
            if not path.startswith(NEEDS_NO_TOKEN):
                self.keystone.check(token)
            for route, handler in self.routes.items():
                if found := re.fullmatch(re.escape(route).replace(r"\*", "([^/]+)"), f"{method} {path}"):
                    return handler(request, *found.groups())
            # Not 404, which a client would take for an answer.
            raise Refusal(501, "the stand-in lacks this call")
        except Refusal as refusal:
            return refusal.status, {"error": {"message": str(refusal)}}
        except Exception:
            traceback.print_exc()
            return 500, {"error": {"message": "the stand-in failed"}}

    def record(self, entry: Object) -> None:
        with (self.run / "openstack.jsonl").open("a") as file:
            print(json.dumps(entry), file=file)

    def save(self) -> None:
        state = {
            "server": self.nova.servers,
            "floatingip": self.neutron.floating_ips,
            "volume": self.cinder.volumes,
            **self.octavia.objects,
        }
        draft = self.run / "openstack.draft"
        draft.write_text(json.dumps(state))
        draft.replace(self.run / "openstack.json")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, cloud: Cloud, *args: Any) -> None:
        self.cloud = cloud
        super().__init__(*args)

    def serve(self) -> None:
        url, caller = urlsplit(self.path), self.client_address[0]
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = Request(dict(parse_qsl(url.query)), sent, caller)
        with self.cloud.lock:
            status, body = self.cloud.answer(self.command, url.path, self.headers["X-Auth-Token"], request)
            who = {"time": time.time(), "caller": caller, "agent": self.headers["User-Agent"]}
            # A login holds the password.
            what = {"method": self.command, "path": self.path, "body": None if "auth" in sent else sent}
            self.cloud.record(who | what | {"status": status})
            if self.command != "GET":
                self.cloud.save()
            # Keystone gives the token in a header alone.
            token = (body or {}).get("token", {}).pop("id", None)
            data = json.dumps(body).encode() if body else b""
        self.send_response(status)
        if token:
            self.send_header("X-Subject-Token", token)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = serve


def main(address: str, metadata_address: str, run: str, *servers: str) -> None:
    cloud = Cloud(f"https://{address}", Path(run))
    for server in servers:
        cloud.nova.add(*server.split(","))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(Path(run, "openstack.crt"), Path(run, "openstack.key"))
    api = ThreadingHTTPServer((address, 443), partial(Handler, cloud))
    # The handshake is left to each request's thread, so that a client that is killed in it holds up no other.
    api.socket = tls.wrap_socket(api.socket, server_side=True, do_handshake_on_connect=False)
    metadata = ThreadingHTTPServer((metadata_address, 80), partial(Handler, cloud))
    threading.Thread(target=metadata.serve_forever, daemon=True).start()
    cloud.save()
    api.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
