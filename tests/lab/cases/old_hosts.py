"""A cluster on the hosts that old clusters have: Docker, CRI-O, CentOS 7's tools and a read-only /usr."""

import json
import os

from harness import Cluster


class OldCluster(Cluster):
    def __init__(self):
        # Its kubelet still has dockershim.
        super().__init__(1, 1, {}, release="1.22.4")
        self.runtimes = {"cp1": "docker", "w1": "crio" if os.environ.get("LAB_CRIO") else "docker"}
        traits = [f"{host}={runtime}" for host, runtime in self.runtimes.items()]
        traits += ["cp1=centos7", "w1=read-only-usr", "w1=systemd-cgroups"]
        self.settings["LAB_TRAITS"] = " ".join(traits)

    def log_lines(self, component):
        """Docker's records, in the form of the other runtimes."""
        # One that is still being written is cut short.
        records = (json.loads(line) for line in super().log_lines(component) if line.endswith('Z"}'))
        return {f"{record['time']} {record['stream']} F {record['log'].rstrip()}" for record in records}
