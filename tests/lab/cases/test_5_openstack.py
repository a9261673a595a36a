"""A migration from the in-tree OpenStack provider, and its rollback. The worker is not named after its server."""

import json
import os
from collections import Counter
from types import SimpleNamespace

import pytest
from dry_run import files_after, unchanged_fields
from harness import RUN, SECRET, SSH, address, assert_no_password_in, balancers, ccmctl, eventually, get, kubectl, lab

pytestmark = [
    pytest.mark.on("openstack"),
    pytest.mark.skipif(
        not os.environ.get("CCMCTL_OPENSTACK_CCM"), reason="$CCMCTL_OPENSTACK_CCM does not name the CCM's binary"
    ),
]
CONFIG = "/etc/kubernetes/cloud.conf"
SERVICES = ("floating", "internal")
ANNOTATION = "loadbalancer.openstack.org/load-balancer-id"


def cloud():
    """All that the stand-in has, by kind and ID."""
    return json.loads((RUN / "openstack.json").read_text())


def calls():
    """Its record of requests. The last line may be half written."""
    return [json.loads(line) for line in (RUN / "openstack.jsonl").read_text().split("\n")[:-1]]


def is_from_ccm(call):
    return "openstack-cloud-controller-manager" in call["agent"]


def parts(state):
    """What a balancer that is kept must keep. The CCM may rename and tag its parts."""
    fields = ("vip_address", "floating_ip_address", "port_id", "pool_id", "address", "protocol_port", "type", "delay")
    # A Node may be NotReady as its kubelet restarts. It then leaves its pools, and comes back as a new member.
    return Counter(
        (kind, None if kind == "member" else key, *map(one.get, fields))
        for kind in state
        for key, one in state[kind].items()
    )


def balancer_of(service, state):
    """By the name that the in-tree provider gives it."""
    name = ("a" + get("service", service)["metadata"]["uid"].replace("-", ""))[:32]
    [found] = (one for one in state["loadbalancer"].values() if one["name"] == name)
    return found


def annotations():
    return {service: get("service", service)["metadata"]["annotations"] for service in SERVICES}


def create_service(name):
    kubectl("create", "service", "loadbalancer", name, "--tcp=80:8080")
    return eventually(lambda: balancers()[name].get("ingress"))[0]["ip"]


def delete_service(name):
    kubectl("delete", "service", name, "--timeout=90s")


def assert_a_new_balancer_comes_and_goes(made_by_ccm):
    before, seen = parts(cloud()), len(calls())
    ip = create_service("later")
    try:
        assert ip in [one["floating_ip_address"] for one in cloud()["floatingip"].values()]
    finally:
        delete_service("later")
    creations = [call for call in calls()[seen:] if call["method"] == "POST" and call["path"].endswith("balancers")]
    assert list(map(is_from_ccm, creations)) == [made_by_ccm]
    assert parts(cloud()) == before


def test_the_in_tree_provider_has_registered_the_nodes_and_made_the_balancers(cluster):
    state = cloud()
    servers = {one["name"]: one["id"] for one in state["server"].values()}
    assert servers.keys() == cluster.start["nodes"].keys() == {"cp1", "server-w1"}
    for host in cluster.hosts:
        node, ipv4 = cluster.start["nodes"][cluster.node_name(host)], address(host)
        assert node["providerID"] == f"openstack:///{servers[cluster.node_name(host)]}"
        assert node["addresses"] == [f"InternalIP {ipv4}", f"InternalIP 2001:2::{ipv4[-2:]}"]
        assert node["labels"]["topology.kubernetes.io/zone"] == "west-a"
        assert node["labels"]["node.kubernetes.io/instance-type"] == "42"
        assert SECRET in cluster.start["files"][host, CONFIG][1]
    [floating_ip] = state["floatingip"].values()
    assert floating_ip["port_id"] == balancer_of("floating", state)["vip_port_id"]
    assert [cluster.start["balancers"][service]["ingress"] for service in SERVICES] == [
        [{"ip": floating_ip["floating_ip_address"]}],
        [{"ip": balancer_of("internal", state)["vip_address"]}],
    ]


def test_the_stand_in_refuses_a_token_that_it_did_not_give(cluster):
    ask = ["curl", "-s", "--cacert", "/etc/kubernetes/pki/openstack.crt", "-H", "X-Auth-Token: made-up"]
    lab("node", "w1", *ask, "https://198.18.0.1/compute/v2.1/servers/detail")
    assert [call["status"] for call in calls() if call["agent"].startswith("curl")] == [401]


def test_the_audit_finds_every_component_and_the_host_with_another_name(cluster):
    audit = json.loads(ccmctl("audit", "-o", "json", *SSH).stdout)
    assert (audit["cluster"]["provider"], audit["cluster"]["stopsWorkingIn"]) == ("openstack", "1.26")
    assert {group["state"] for group in audit["components"]} == {"in-tree"}
    assert [one["subject"] for one in audit["findings"] if one["rule"] == "node-rename"] == ["node/server-w1"]


def test_a_wrong_password_stops_the_run_before_any_host_is_touched(cluster, tmp_path):
    config = tmp_path / "cloud.conf"
    config.write_text(cluster.start["files"]["cp1", CONFIG][1].replace(SECRET, f"{SECRET}-wrong"))
    seen = len(calls())
    try:
        stop = ccmctl("migrate", "--yes", *SSH, "--cloud-config", config, "--gate-timeout", "20s", status=5).stderr
        assert "Stopped in start-ccm" in stop
        assert {call["status"] for call in calls()[seen:] if is_from_ccm(call)} == {401}
        for host in cluster.hosts:
            lab("node", host, "test", "!", "-e", "/var/lib/ccmctl")
    finally:
        cluster.roll_back()


@pytest.fixture(scope="module")
def run(cluster):
    before = SimpleNamespace(cloud=cloud(), annotations=annotations(), calls=len(calls()))
    shown = ccmctl("migrate", "--dry-run", *SSH).stdout
    plan = json.loads(ccmctl("migrate", "--dry-run", "-o", "json", *SSH).stdout)
    assert cluster.state() == cluster.start
    with cluster.watched() as (logs, arguments):
        result = ccmctl("migrate", "--yes", *SSH)
    print(result.stdout, result.stderr)
    logs |= cluster.ccm_log_lines()
    after = cluster.state()
    return SimpleNamespace(
        before=before, after=after, shown=shown, plan=plan, result=result, logs=logs, arguments=arguments
    )


def test_the_real_run_does_what_the_dry_run_showed(cluster, run):
    cluster.assert_changed_as_shown(run)


def test_no_in_tree_flag_is_left_and_no_node_or_container_is_lost(cluster, run):
    assert len(cluster.start["containers"]) == len(cluster.hosts)
    cluster.assert_migrated()
    cluster.assert_no_cloud_config_flag()


def test_the_worker_is_pinned_to_its_servers_name(cluster, run):
    assert lab("node", "w1", "hostname").stdout == "w1\n"
    assert "--hostname-override=server-w1" in dict(cluster.command_lines("kubelet"))["w1"]
    assert run.after["nodes"].keys() == {"cp1", "server-w1"}


def test_nodes_keep_both_families_and_take_the_flavors_name(cluster, run):
    flavor = {f"{prefix}.kubernetes.io/instance-type": "m1.medium" for prefix in ("node", "beta")}
    for name, before in cluster.start["nodes"].items():
        after = run.after["nodes"][name]
        assert after["addresses"] == before["addresses"]
        assert after["labels"] == before["labels"] | flavor | {"kubernetes.io/hostname": name}


def test_the_plan_named_every_change_to_a_node(cluster, run):
    # The plan cannot know whether a server's metadata has a host name, so it may name addresses that then stay.
    assert unchanged_fields(run.plan, cluster.start["nodes"], run.after["nodes"]) <= {"addresses"}


def test_the_ccm_adopts_the_balancers_and_builds_none(run):
    state, since = cloud(), calls()[run.before.calls :]
    assert parts(state) == parts(run.before.cloud)
    for service, found in annotations().items():
        balancer = balancer_of(service, state)
        assert found[ANNOTATION] == balancer["id"]
        assert balancer["tags"] == [f"kube_service_lab_default_{service}"]
    writes = [call for call in since if call["method"] != "GET" and not call["path"].startswith("/identity/")]
    assert {(call["method"], is_from_ccm(call)) for call in writes} == {("PUT", True)}


def test_the_ccm_is_never_forbidden(cluster, run):
    for name in run.after["nodes"]:
        assert any(f"Successfully initialized node {name} " in line for line in run.logs)
    assert cluster.forbidden(run.logs) == []
    # As it starts, the CCM syncs a balancer and updates its members at once, so one of the two may find it busy.
    assert [call for call in calls()[run.before.calls :] if call["status"] >= 400 and call["status"] != 409] == []


def test_the_password_is_in_no_log_argument_or_record(run):
    assert_no_password_in("openstack", run.logs, run.arguments)


def test_verify_passes_and_nothing_is_left_to_do(run):
    checks = json.loads(ccmctl("verify", "-o", "json", *SSH).stdout)["checks"]
    assert {check["outcome"] for check in checks} <= {"passed", "skipped"} and checks
    assert ccmctl("migrate", "--yes", *SSH).stdout.startswith("Nothing to do")


def test_the_ccm_builds_and_deletes_a_new_balancer(run):
    assert_a_new_balancer_comes_and_goes(made_by_ccm=True)


def test_the_probe_gets_a_balancer_and_leaves_none(run):
    before, seen = parts(cloud()), len(calls())
    ccmctl("verify", *SSH, "--probe", "--probe-load-balancer")
    assert [call["method"] for call in calls()[seen:] if "/loadbalancers" in call["path"]].count("POST") == 1
    assert parts(cloud()) == before


def test_rollback_restores_the_files_the_nodes_and_the_services(cluster, run):
    shown = ccmctl("rollback", "--dry-run", *SSH).stdout
    assert files_after(cluster, run.after["files"], shown) == cluster.start["files"]
    cluster.roll_back()
    assert annotations() == run.before.annotations
    assert parts(cloud()) == parts(run.before.cloud)
    assert_a_new_balancer_comes_and_goes(made_by_ccm=False)
