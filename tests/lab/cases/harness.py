"""Drives a lab cluster. What it observes comes from kubectl and the hosts, never from ccmctl."""

import base64
import gzip
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from dry_run import files_after, kubeadm_config_after
from logs import refusals

LAB = str(Path(__file__).parent.parent / "lab")
RUN = Path(os.environ["LAB_RUN"])
SSH = ["--ssh-config", str(RUN / "ssh_config")]
SECRET = "lab-marker-4f1c9b"
TAINT = "node.cloudprovider.kubernetes.io/uninitialized"
KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
# pytest loads readline, which exports a width. ccmctl would then wrap the phrases that tests look for.
os.unsetenv("COLUMNS")


def lab(*args, check=True, **options):
    options.setdefault("input", "")
    result = subprocess.run([LAB, *map(str, args)], capture_output=True, text=True, **options)
    assert not check or result.returncode == 0, f"{args}\n{result.stdout}\n{result.stderr}"
    return result


def kubectl(*args, **options):
    return lab("run", "kubectl", *args, **options).stdout


def get(*args):
    return json.loads(kubectl("get", *args, "-o", "json"))


def attempt(*args, binary=None, **options):
    """Every run is also a check that it neither panics nor shows the secret."""
    result = lab("run", binary or os.environ["CCMCTL"], *args, check=False, **options)
    output = result.stdout + result.stderr
    assert "panicked" not in output, output[-6000:]
    assert SECRET not in (result.stderr if "generate" in args else output)
    return result


def exited(result, status):
    """Apart from `attempt`, so that a test can look for harm to the cluster first."""
    output = result.stdout + result.stderr
    assert result.returncode == status, f"ccmctl {result.args[3:]} exited {result.returncode}\n{output[-6000:]}"
    return result


def ccmctl(*args, status=0, **options):
    return exited(attempt(*args, **options), status)


class Running:
    """A ccmctl in the background, whose progress can be awaited."""

    def __init__(self, *args):
        # Only the shell of `lab run` is between: ccmctl is its one child. The tests may run under nohup.
        command = ["env", "--default-signal=HUP", LAB, "run", os.environ["CCMCTL"], *map(str, args)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **streams)
        self.said = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
        self.process.wait()
        print(self.said)

    def until(self, pattern):
        for line in self.process.stderr:
            self.said += line
            if re.search(pattern, line):
                return self
        raise AssertionError(f"it ended without saying {pattern}\n{self.said[-6000:]}")

    def signal(self, number):
        os.kill(int(subprocess.check_output(["pgrep", "-P", str(self.process.pid)])), number)

    def ends(self, status):
        self.said += self.process.stderr.read()
        assert self.process.wait() == status, self.said[-6000:]
        assert SECRET not in self.said
        return self.said


def kill_at(pattern, *args):
    """kill -9, as soon as it has said this."""
    with Running(*args) as run:
        run.until(pattern)


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(1)
    return value


def address(host):
    return f"198.18.0.{int(host[2:]) + 10 if host.startswith('cp') else int(host[1:]) + 20}"


def node_name(host):
    return f"ip-{address(host).replace('.', '-')}.ec2.internal"


def taints(host):
    return [taint["key"] for taint in get("node", node_name(host))["spec"].get("taints", [])]


def write(host, path, text):
    lab("node", host, "sh", "-c", 'mkdir -p "${0%/*}" && cat >"$0"', path, input=text)


def read(host, path):
    return lab("node", host, "cat", path).stdout


def restart(host, unit):
    lab("node", host, "sh", "-c", f"systemctl daemon-reload && systemctl restart {unit}")
    if unit == "kubelet":
        await_fresh_ready(host)


def await_fresh_ready(host):
    restarted = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

    def has_reported_ready():
        """A Node shows Ready from before, and then for some seconds not."""
        answer = lab("run", "kubectl", "get", "node", node_name(host), "-o", "json", check=False).stdout
        conditions = json.loads(answer or "{}").get("status", {}).get("conditions", [])
        fresh = (one for one in conditions if one["lastHeartbeatTime"] >= restarted)
        return any((one["type"], one["status"]) == ("Ready", "True") for one in fresh)

    eventually(has_reported_ready, 240)


def is_settled(*rules):
    """The audit can read all, and finds no component that is still starting. These rules may block."""
    waivers = [f"--allow={rule}" for rule in ("installer-config", *rules)]
    return lab("run", os.environ["CCMCTL"], "audit", *SSH, *waivers, check=False).returncode == 0


def assert_least_role_suffices():
    kubectl("create", "-f", "-", input=ccmctl("audit", "--print-rbac").stdout)
    kubectl("create", "clusterrolebinding", "ccmctl-audit", "--clusterrole=ccmctl-audit", "--user=auditor")
    try:
        # The commands that it prints carry the flag.
        assert ccmctl("audit", "--as", "auditor").stdout.replace(" --as auditor", "") == ccmctl("audit").stdout
    finally:
        kubectl("delete", "clusterrole,clusterrolebinding", "ccmctl-audit")


def kubeadm_config():
    return get("-n", "kube-system", "configmap", "kubeadm-config")["data"]["ClusterConfiguration"]


def stored_baseline():
    record = get("-n", "kube-system", "configmap", "ccmctl-migration")["binaryData"]["baseline.json.gz"]
    return gzip.decompress(base64.b64decode(record)).decode()


def balancers():
    return {service["metadata"]["name"]: service["status"]["loadBalancer"] for service in get("services")["items"]}


def assert_a_new_service_gets_an_address():
    kubectl("create", "service", "loadbalancer", "later", "--tcp=80:8080")
    try:
        eventually(lambda: balancers()["later"].get("ingress"))
    finally:
        kubectl("delete", "service", "later", "--wait=false")
    eventually(lambda: "later" not in balancers())


def aws(service, action, **parameters):
    """Asks the cloud's stand-in, which only the lab's network reaches."""
    script = """import boto3, json, sys
client = boto3.client(sys.argv[1], "us-east-1", endpoint_url="http://198.18.0.1:5000",
                      aws_access_key_id="tests", aws_secret_access_key="lab")
json.dump(getattr(client, sys.argv[2])(**json.load(sys.stdin)), sys.stdout, default=str)"""
    return json.loads(lab("run", sys.executable, "-c", script, service, action, input=json.dumps(parameters)).stdout)


@contextmanager
def cloud_refusing(actions):
    """A pattern for the load balancer actions to deny, to every caller."""
    (RUN / "refused").write_text(actions)
    try:
        yield
    finally:
        (RUN / "refused").unlink()


def revoke(key):
    (RUN / f"revoked-{key}").touch()


def with_key(key):
    """The options that give a run this access key in its environment."""
    return {"env": os.environ | {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": f"{SECRET}-{key}"}}


def nodes():
    return {
        node["metadata"]["name"]: {
            "uid": node["metadata"]["uid"],
            "providerID": node["spec"]["providerID"],
            "taints": node["spec"].get("taints"),
            "labels": node["metadata"]["labels"],
            "annotations": {key for key in node["metadata"]["annotations"] if key != "ccmctl/proven-by"},
            "addresses": sorted(f"{entry['type']} {entry['address']}" for entry in node["status"]["addresses"]),
        }
        for node in get("nodes")["items"]
    }


def leftovers():
    """All that ccmctl has created or marked in the API."""
    kinds = "daemonsets,deployments,pods,secrets,configmaps,leases,csidrivers,storageclasses,persistentvolumeclaims,"
    kinds += "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings"
    objects = kubectl("get", kinds, "-A", "-l", "app.kubernetes.io/managed-by=ccmctl", "-o", "name").split()
    return objects + re.findall(r"ccmctl/\S+", kubectl("get", "nodes", "-o", "json"))


def workload_containers():
    return {
        pod["metadata"]["uid"]: [
            (one["containerID"], one["restartCount"]) for one in pod["status"]["containerStatuses"]
        ]
        for pod in get("pods", "-l", "app=web")["items"]
    }


class Cluster:
    cloud = "aws"
    controllers = "cloud-node,service,cloud-node-lifecycle"
    node_name = staticmethod(node_name)
    image = ()

    def __init__(self, control_planes, workers, overrides, spares="", release="1.25.3"):
        self.settings = {"LAB_CLOUD": self.cloud, "LAB_SPARES": spares, "LAB_K8S": release}
        self.control_planes = [f"cp{number + 1}" for number in range(control_planes)]
        self.hosts = self.control_planes + [f"w{number + 1}" for number in range(workers)]
        self.overrides = overrides

    def boot(self):
        settings = [f"{host}={kind}" for host, kind in self.overrides.items()]
        env = os.environ | self.settings
        lab("up", len(self.control_planes), len(self.hosts) - len(self.control_planes), *settings, env=env)
        self.ccm_image = self.load_ccm()
        self.start = self.state()

    def load_ccm(self, binary=None):
        """Under the name that ccmctl would give its image, which is returned."""
        manifests = ccmctl("generate", "manifests", "--stage", "start-ccm", *SSH, *self.image, binary=binary).stdout
        daemon_set = next(manifest for manifest in yaml.safe_load_all(manifests) if manifest["kind"] == "DaemonSet")
        image = daemon_set["spec"]["template"]["spec"]["containers"][0]["image"]
        lab("load-ccm", image)
        return image

    def files(self):
        """Owner, mode and text of all that configures Kubernetes, by host and path."""
        folders = "/etc/kubernetes /etc/systemd/system /etc/default /var/lib/kubelet/*.*"
        script = f"find -H {folders} -type f -printf '%p\\0%u:%g %m\\0' -exec cat {{}} ';' -printf '\\0'"
        found = {}
        for host in self.hosts:
            fields = lab("node", host, "sh", "-c", script).stdout.split("\0")[:-1]
            found |= {(host, fields[at]): (fields[at + 1], fields[at + 2]) for at in range(0, len(fields), 3)}
        return found

    def command_lines(self, program):
        found = []
        for host in self.hosts:
            rows = [line.split() for line in lab("node", host, "ps", "-ww", "-eo", "pid,ppid,args").stdout.splitlines()]
            lines = {pid: line for pid, _, *line in rows}
            # A kubelet's child, such as iptables, has the kubelet's command line between fork and exec.
            found += [(host, line) for _, up, *line in rows if line[0].endswith(program) and line != lines.get(up)]
        return found

    def cloud_flags(self):
        """By program and host."""
        programs = ("kubelet", "kube-controller-manager", "kube-apiserver", "cloud-controller-manager")
        is_cloud = re.compile("--cloud-provider|--controllers=cloud").match
        return sorted(
            (program, host, *filter(is_cloud, line))
            for program in programs
            for host, line in self.command_lines(program)
        )

    def flags_of(self, program):
        """The cloud flags of each of its processes."""
        return [list(flags) for name, _, *flags in self.cloud_flags() if name == program]

    def assert_ccm_has_every_controller(self):
        flags = [f"--cloud-provider={self.cloud}", f"--controllers={self.controllers}"]
        assert self.flags_of("cloud-controller-manager") == [flags] * len(self.control_planes)

    def assert_nothing_is_lost(self):
        now = self.state()
        for part in ("balancers", "containers", "processes"):
            assert now[part] == self.start[part]
        kept = [
            {name: (node["uid"], node["providerID"], node["taints"]) for name, node in state["nodes"].items()}
            for state in (now, self.start)
        ]
        assert kept[0] == kept[1]
        for host in self.hosts:
            assert lab("node", host, "systemctl", "list-timers", "--no-legend", "ccmctl*").stdout == ""

    def assert_migrated(self):
        self.assert_nothing_is_lost()
        external, controllers = "--cloud-provider=external", f"--controllers={self.controllers}"
        expected = [("kubelet", host, external) for host in self.hosts]
        for host in self.control_planes:
            expected += [("kube-controller-manager", host, external), ("kube-apiserver", host)]
            expected += [("cloud-controller-manager", host, f"--cloud-provider={self.cloud}", controllers)]
        assert self.cloud_flags() == sorted(expected)
        assert re.findall(r"cloud-(?:provider|config).*", kubeadm_config()) == ["cloud-provider: external"]

    def assert_no_cloud_config_flag(self):
        for program in ("kubelet", "kube-controller-manager", "kube-apiserver"):
            assert [line for _, line in self.command_lines(program) if "--cloud-config" in " ".join(line)] == []

    def assert_changed_as_shown(self, run):
        assert run.result.stdout == run.shown
        assert run.after["files"] == files_after(self, self.start["files"], run.shown) != self.start["files"]
        assert run.after["kubeadm-config"] == kubeadm_config_after(self.start["kubeadm-config"], run.shown)

    def assert_restored(self):
        # An in-tree kubelet puts its own addresses back at its next status update.
        with suppress(AssertionError):
            eventually(lambda: nodes() == self.start["nodes"], 30)
        assert self.state() == self.start
        self.assert_nothing_is_lost()
        expected = [("kubelet", host) for host in self.hosts]
        expected += [
            (name, host) for name in ("kube-controller-manager", "kube-apiserver") for host in self.control_planes
        ]
        assert self.cloud_flags() == sorted((*one, f"--cloud-provider={self.cloud}") for one in expected)
        assert leftovers() == []

    def roll_back(self, *args):
        ccmctl("rollback", "--yes", *(args or SSH))
        self.assert_restored()

    def workload_processes(self):
        return {host: lab("node", host, "pgrep", "-f", "^busybox httpd").stdout for host in self.hosts}

    def log_lines(self, component):
        """From the hosts, as pods that are gone take their logs with them through the API."""
        script = f"cat /var/log/pods/kube-system_{component}-*/*/*.log 2>/dev/null || true"
        logs = (lab("node", host, "sh", "-c", script).stdout for host in self.control_planes)
        return {line for log in logs for line in log.splitlines()}

    def ccm_log_lines(self):
        return self.log_lines(f"{self.cloud}-cloud-controller-manager")

    def forbidden(self, ccm_log):
        """Ask before any API server restarts again: its old log goes with its pod."""
        return refusals(ccm_log, self.log_lines("kube-apiserver"))

    @contextmanager
    def watched(self):
        """Gathers the CCM's log lines, and the arguments of the operator's and the hosts' processes."""
        logs, arguments, done = set(), set(), threading.Event()

        def keep_ccm_logs():
            while not done.wait(3):
                logs.update(self.ccm_log_lines())

        def keep_process_arguments():
            while not done.wait(0.05):
                for process in Path("/proc").glob("[0-9]*"):
                    with suppress(OSError):
                        arguments.add((process / "cmdline").read_bytes())

        keepers = [threading.Thread(target=keep) for keep in (keep_ccm_logs, keep_process_arguments)]
        for keeper in keepers:
            keeper.start()
        try:
            yield logs, arguments
        finally:
            done.set()
            for keeper in keepers:
                keeper.join()

    def admin_requests(self):
        log = lab("node", "cp1", "cat", "/var/log/audit/api.log").stdout
        return [json.loads(line) for line in log.splitlines()]

    def state(self):
        return {
            "nodes": nodes(),
            "balancers": balancers(),
            "containers": workload_containers(),
            "processes": self.workload_processes(),
            "files": self.files(),
            "kubeadm-config": kubeadm_config(),
        }


class VSphereCluster(Cluster):
    cloud = "vsphere"
    controllers = "cloud-node,cloud-node-lifecycle"
    image = ("--image", "lab.invalid/vsphere:v1.25.3")  # Upstream's registry for it is gone.

    def node_name(self, host):
        return host


class OpenStackCluster(Cluster):
    cloud = "openstack"

    def node_name(self, host):
        return f"server-{host}" if host.startswith("w") else host


class BareCluster(Cluster):
    cloud = "none"

    def boot(self):
        lab("up", 1, 1, env=os.environ | self.settings)


def assert_no_password_in(cloud, logs, arguments):
    """Nor in a journal or the cluster's record."""
    assert any(f"--cloud-provider={cloud}".encode() in line for line in arguments)
    assert [line for line in arguments if SECRET.encode() in line] == []
    assert [line for line in logs if SECRET in line] == []
    journals = list((RUN / ".state").glob("*/*.jsonl"))
    assert journals and not any(SECRET in journal.read_text() for journal in journals)
    baseline = stored_baseline()
    assert f"{cloud}://" in baseline and SECRET not in baseline
