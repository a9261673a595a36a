"""Block Storage v3, and Nova's attachments. An attached volume is a disk on its server's host."""

from pathlib import Path
from uuid import uuid4

from disks import disk, host_root, plug_in

from .api import Answer, Object, Refusal, Request, Routes, find, matching
from .nova import ZONE, Nova


class Cinder:
    def __init__(self, nova: Nova, run: Path) -> None:
        self.nova, self.run = nova, run
        self.volumes: dict[str, Object] = {}

    def routes(self) -> Routes:
        return {
            "GET /volume/v3/volumes/detail": self.search,
            "GET /volume/v3/volumes/*": lambda _, volume: (200, {"volume": find(self.volumes, volume)}),
            "POST /volume/v3/volumes": self.create,
            "DELETE /volume/v3/volumes/*": self.delete,
            "POST /compute/v2.1/servers/*/os-volume_attachments": self.attach,
            "DELETE /compute/v2.1/servers/*/os-volume_attachments/*": self.detach,
        }

    def search(self, request: Request) -> Answer:
        return 200, {"volumes": matching(self.volumes.values(), request.query)}

    def create(self, request: Request) -> Answer:
        state = {"id": str(uuid4()), "status": "available", "attachments": []}
        volume = {"availability_zone": ZONE, **request.body["volume"], **state}
        if volume["availability_zone"] != ZONE:
            raise Refusal(400, "the availability zone is invalid")
        self.volumes[volume["id"]] = volume
        return 202, {"volume": volume}

    def delete(self, _: Request, volume: str) -> Answer:
        if find(self.volumes, volume)["attachments"]:
            raise Refusal(400, "the volume is attached")
        del self.volumes[volume]
        return 202, None

    def device(self, server: str, volume: str) -> Path:
        host = find(self.nova.servers, server)["name"].removeprefix("server-")
        return host_root(self.run, host) / f"dev/disk/by-id/virtio-{volume[:20]}"

    def attach(self, request: Request, server: str) -> Answer:
        volume = find(self.volumes, request.body["volumeAttachment"]["volumeId"])
        if volume["attachments"]:
            raise Refusal(400, "the volume is attached already")
        plug_in({self.device(server, volume["id"]): disk(self.run / f"{volume['id']}.disk", False)}, [])
        volume.update(status="in-use", attachments=[{"server_id": server, "device": "/dev/vdb"}])
        return 200, {"volumeAttachment": {"serverId": server, "volumeId": volume["id"], "device": "/dev/vdb"}}

    def detach(self, _: Request, server: str, volume: str) -> Answer:
        plug_in({}, [self.device(server, volume)])
        find(self.volumes, volume).update(status="available", attachments=[])
        return 202, None
