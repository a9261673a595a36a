"""The rule ccm-placement, held against what real admission does to the pods of a real DaemonSet controller."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from rig import hosts
from rig.ccm import InTree, ccmctl
from rig.cluster import OLD, Cluster, Object
from rig.network import SERVER
from rig.objects import Identity, add_mirror_pod, add_node, cloud_labels, events
from rig.process import Process

ANY = {"rule": "RunAsAny"}
RESTRICTED = {
    "allowPrivilegeEscalation": False,
    "requiredDropCapabilities": ["ALL"],
    "volumes": ["configMap", "secret"],
    "runAsUser": {"rule": "MustRunAsNonRoot"},
    **dict.fromkeys(["seLinux", "fsGroup", "supplementalGroups"], ANY),
}
ALLOWANCES = {
    "hostNetwork": {"hostNetwork": True},
    "hostPath": {"volumes": [*RESTRICTED["volumes"], "hostPath"]},
    "root": {"runAsUser": ANY},
}


def add_policy(cluster: Cluster, name: str, spec: Object, subject: str) -> None:
    cluster.create(
        {"apiVersion": "policy/v1beta1", "kind": "PodSecurityPolicy", "metadata": {"name": name}, "spec": spec}
    )
    cluster.kubectl("create", "role", name, "--verb=use", "--resource=podsecuritypolicies", f"--resource-name={name}")
    cluster.kubectl("create", "rolebinding", name, f"--role={name}", subject)


@contextmanager
def control_plane(cluster: Cluster) -> Iterator[InTree]:
    """The CCM inherits the credentials file, so its pod has a hostPath and runs as root."""
    labels = cloud_labels("m5.large", "us-east-1", "us-east-1a")
    add_node(cluster, "cp1", Identity("aws:///us-east-1a/i-0a", [f"InternalIP={SERVER}"], labels), control_plane=True)
    in_tree = InTree(cluster, "aws", "cp1", {"AWS_SHARED_CREDENTIALS_FILE": "/etc/aws/credentials"})
    in_tree.config.write_text("[Global]\nKubernetesClusterID = shop\n")
    cluster.kubectl("delete", "pod", "kube-controller-manager-cp1", "--force")
    flags = in_tree.manager_flags()
    in_tree.manifests["cp1"][1] = add_mirror_pod(
        cluster, "kube-controller-manager", "cp1", flags, in_tree.env, "/etc/aws"
    )
    with hosts.logins(in_tree):
        yield in_tree


def daemon_set_controller(cluster: Cluster) -> Process:
    """With an account of its own, as under kubeadm: an administrator may use every policy."""
    flags = [
        "--controllers=daemonset,serviceaccount-token",
        "--use-service-account-credentials",
        "--leader-elect=false",
    ]
    return cluster.controller_manager("cp1", *flags, f"--service-account-private-key-file={cluster.keys}/sa.key")


def blockers(cluster: Cluster, *options: str, status: int) -> list[Object]:
    report = json.loads(ccmctl(cluster, "audit", "--host-access=ssh", "-o=json", *options, status=status))
    return [finding for finding in report["findings"] if finding["severity"] == "blocker" and not finding.get("waived")]


def pods(in_tree: InTree) -> list[Object]:
    return in_tree.cluster.get("pods", f"--selector=app.kubernetes.io/name={in_tree.ccm}")["items"]


def refusal(in_tree: InTree, controller: Process, reason: str) -> str:
    """At first a pod may also be refused for want of its account's token."""

    def found() -> list[str]:
        return [message for message in events(in_tree.cluster, in_tree.ccm, "FailedCreate") if reason in message]

    message = controller.until("a refusal", found)[0]
    assert pods(in_tree) == []
    return message


@pytest.mark.parametrize("level", ["baseline", "restricted"])
def test_a_pod_security_label_blocks_until_it_is_changed_as_advised(cluster: Cluster, level: str) -> None:
    with control_plane(cluster) as in_tree:
        assert blockers(cluster, status=0) == []
        cluster.kubectl("label", "namespace", "kube-system", f"pod-security.kubernetes.io/enforce={level}")
        [finding] = blockers(cluster, status=3)
        assert (finding["rule"], finding["subject"]) == ("ccm-placement", "namespace/kube-system")

        in_tree.apply_manifests("--stage=start-ccm")
        with daemon_set_controller(cluster) as controller:
            assert "hostNetwork=true" in refusal(in_tree, controller, f'violates PodSecurity "{level}')
            [label] = re.findall(r"\S+=\w+", finding["fix"])
            cluster.kubectl("label", "namespace", "kube-system", label, "--overwrite")
            controller.until("the CCM's pod", lambda: pods(in_tree))

        # The finding is about a CCM that is yet to be made.
        cluster.kubectl("delete", "daemonset", in_tree.ccm)
        cluster.kubectl("delete", "pods", f"--selector=app.kubernetes.io/name={in_tree.ccm}", "--force")
        assert blockers(cluster, status=0) == []


@pytest.mark.parametrize(("version", "admission_plugins"), [(OLD, ["PodSecurityPolicy"])], ids=[OLD])
def test_pod_security_policies_block_and_the_advised_one_admits_the_pod(cluster: Cluster) -> None:
    add_policy(cluster, "restricted", RESTRICTED, "--group=system:authenticated")
    add_policy(
        cluster, "mirror-pods", RESTRICTED | ALLOWANCES["hostNetwork"] | ALLOWANCES["hostPath"], "--group=system:nodes"
    )
    with control_plane(cluster) as in_tree:
        [finding] = blockers(cluster, status=3)
        assert finding["rule"] == "ccm-placement"
        assert blockers(cluster, f"--allow=ccm-placement:{finding['subject']}", status=0) == []

        in_tree.apply_manifests("--stage=start-ccm", "--image=mirror/aws:v1.18.0")
        with daemon_set_controller(cluster) as controller:
            message = refusal(in_tree, controller, "unable to validate against any pod security policy")
            assert [field for field in ("hostNetwork", "hostPath", "runAsUser") if field not in message] == []

            [user] = re.findall(r"system:serviceaccount:\S+", finding["fix"])
            advised = [fields for word, fields in ALLOWANCES.items() if word in finding["fix"]]
            spec = RESTRICTED | {name: value for fields in advised for name, value in fields.items()}
            add_policy(cluster, "advised", spec, f"--user={user}")
            [pod] = controller.until("the CCM's pod", lambda: pods(in_tree))
        assert pod["metadata"]["annotations"]["kubernetes.io/psp"] == "advised"
