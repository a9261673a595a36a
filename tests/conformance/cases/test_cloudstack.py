"""The in-tree provider is older than any Kubernetes to be had here, so its Nodes and rules are laid out by hand."""

import json

import pytest

from clouds import cloudstack
from clouds.web import serve
from rig.ccm import InTree, ccmctl, delete_service, ensured, initialised
from rig.cluster import OLD
from rig.network import HOSTS, SERVER
from rig.objects import TAINT, Identity, add_node, add_service, address_of, beta_labels, cloud_labels, events, identity, is_tainted

PORT = 8080
CONFIG = f"""
[Global]
api-url = http://{SERVER}:{PORT}/client/api
api-key = {cloudstack.API_KEY}
secret-key = "{cloudstack.SECRET_KEY}"
"""
IDS = {"cp1": "c10d0000-0000-4000-8000-000000000011", "w1": "c10d0000-0000-4000-8000-000000000021"}
ADDRESS = "203.0.113.3"  # Not the first free one, which a new balancer would get by chance.
OFFICE = "192.0.2.0/24"


def from_metadata(name):
    addresses = [f"InternalIP={HOSTS[name]}", "ExternalIP=203.0.113.200", f"Hostname={name}"]
    return Identity(f"cloudstack:///ams-1/{IDS[name]}", addresses, beta_labels("Medium", "ams-1", "ams-1"))


@pytest.fixture
def version():
    return OLD


@pytest.fixture
def cloud():
    cloud = cloudstack.CloudStack()
    for name, address in HOSTS.items():
        cloud.add_machine(name, address, id=IDS[name])
    with serve(SERVER, PORT, cloud.answer):
        yield cloud


@pytest.fixture
def in_tree(cluster, cloud):
    add_node(cluster, "cp1", from_metadata("cp1"), control_plane=True)
    in_tree = InTree(cluster, "cloudstack", "cp1")
    in_tree.config.write_text(CONFIG)
    return in_tree


@pytest.fixture
def rule(cluster, cloud, in_tree):
    """The rule of a Service called web."""
    add_node(cluster, "w1", from_metadata("w1"))
    service = add_service(cluster, "web")
    cluster.patch("service", "web", status={"loadBalancer": {"ingress": [{"ip": ADDRESS}]}})
    base = ("a" + service["metadata"]["uid"].replace("-", ""))[:32]
    fields = {"algorithm": "roundrobin", "protocol": "tcp", "privateport": str(service["spec"]["ports"][0]["nodePort"])}
    return cloud.add_rule(cloud.allocate(ADDRESS)["id"], "80", name=f"{base}-80", members=[IDS["w1"]], **fields)


def new_name(rule):
    return rule["name"].removesuffix("-80") + "-tcp-80"


def rules(cloud):
    return [(rule["name"], rule["publicip"]) for rule in cloud.records["loadbalancerrule"]]


def firewall(cloud):
    return {(rule["startport"], rule["endport"], rule["cidrlist"]) for rule in cloud.records["firewallrule"]}


def allocated(cloud):
    return {address["ipaddress"] for address in cloud.records["publicipaddress"] if address["allocated"]}


def test_an_old_node_and_a_new_one_are_initialised(cluster, cloud, in_tree):
    cloud.one("virtualmachine", IDS["w1"]).update(publicip="203.0.113.21", hostname="hypervisor-7")
    cluster.patch("node", "cp1", spec={"taints": [TAINT]})
    add_node(cluster, "w1", Identity(), tainted=True)
    labels = cloud_labels("MediumInstance", "ams-1", "ams-1")
    old = Identity(from_metadata("cp1").provider_id, [f"InternalIP={SERVER}", "Hostname=cp1"], labels)
    addresses = [f"InternalIP={HOSTS['w1']}", "Hostname=hypervisor-7", "ExternalIP=203.0.113.21"]
    with in_tree.conforming_ccm("--stage=start-ccm") as ccm:
        initialised(cluster, ccm, "cp1", old)
        initialised(cluster, ccm, "w1", Identity(f"external-cloudstack://{IDS['w1']}", addresses, labels))


def test_an_untouched_rule_clashes_and_stays(cluster, cloud, in_tree, rule):
    with in_tree.conforming_ccm() as ccm:
        failures = ccm.until("a failed sync", lambda: events(cluster, "web", "SyncLoadBalancerFailed"))
    assert f"conflicts with rule {rule['name']}" in failures[0]
    assert cloud.changes == []
    assert address_of(cluster, "web") == ADDRESS


@pytest.mark.parametrize(
    ("release", "changes"),
    [
        ("4.19.1.0", ["deleteLoadBalancerRule", "createLoadBalancerRule", "assignToLoadBalancerRule"]),
        ("4.22.0.0", ["updateLoadBalancerRule"]),
    ],
)
def test_a_renamed_rule_keeps_its_address(cluster, cloud, in_tree, rule, release, changes):
    cloud.server["version"] = release
    rule["name"] = new_name(rule)
    with in_tree.conforming_ccm() as ccm:
        assert ensured(cluster, ccm, "web") == ADDRESS
    assert rules(cloud) == [(rule["name"], ADDRESS)]
    assert cloud.changes == [*changes, "createFirewallRule"]


def test_a_pinned_address_outlives_its_rule_and_its_service(cluster, cloud, in_tree, rule):
    cluster.patch("service", "web", spec={"loadBalancerIP": ADDRESS})
    cloud.remove("loadbalancerrule", rule["id"])
    with in_tree.conforming_ccm() as ccm:
        assert ensured(cluster, ccm, "web") == ADDRESS
        assert rules(cloud) == [(new_name(rule), ADDRESS)]
        delete_service(cluster, ccm, "web")
    assert (rules(cloud), allocated(cloud)) == ([], {ADDRESS})


def test_an_address_that_is_not_pinned_changes_when_its_rule_is_deleted(cluster, cloud, in_tree, rule):
    cloud.remove("loadbalancerrule", rule["id"])
    with in_tree.conforming_ccm() as ccm:
        ccm.until("a new address", lambda: address_of(cluster, "web") == "203.0.113.1")
    assert allocated(cloud) == {"203.0.113.1", ADDRESS}


@pytest.mark.parametrize(("ranges", "sources"), [([], "0.0.0.0/0"), ([OFFICE], OFFICE)], ids=["opened", "kept"])
def test_the_firewall_of_the_port_follows_the_source_ranges(cluster, cloud, in_tree, rule, ranges, sources):
    rule["name"] = new_name(rule)
    cloud.open_firewall(rule["publicipid"], 80, 80, OFFICE)
    cloud.open_firewall(rule["publicipid"], 22, 22, OFFICE)
    cluster.patch("service", "web", spec={"loadBalancerSourceRanges": ranges})
    with in_tree.conforming_ccm() as ccm:
        ensured(cluster, ccm, "web")
    assert firewall(cloud) == {(80, 80, sources), (22, 22, OFFICE)}


def test_new_balancers_come_and_go(cluster, cloud, in_tree):
    add_node(cluster, "w1", from_metadata("w1"))
    with in_tree.conforming_ccm() as ccm:
        add_service(cluster, "any")
        add_service(cluster, "chosen", loadBalancerIP=ADDRESS)
        assert {ensured(cluster, ccm, "any"), ensured(cluster, ccm, "chosen")} == allocated(cloud)
        delete_service(cluster, ccm, "any")
        delete_service(cluster, ccm, "chosen")
    assert (rules(cloud), firewall(cloud), allocated(cloud)) == ([], set(), set())


def test_a_node_with_no_machine_is_never_deleted(cluster, in_tree):
    add_node(cluster, "gone", Identity("cloudstack:///ams-1/c10d0000-0000-4000-8000-000000000099"), ready=False)
    with in_tree.conforming_ccm() as ccm:
        ccm.until("two looks", lambda: ccm.log().count("error checking if node gone exists") >= 2)
    assert cluster.find("node", "gone")


def test_a_wrong_key_stops_the_ccm(in_tree):
    in_tree.config.write_text(CONFIG.replace(cloudstack.SECRET_KEY, "wrong"))
    with in_tree.start_ccm() as ccm:
        ccm.until_it_logs("the key or the signature is wrong")
        ccm.until("it to exit", lambda: not ccm.is_running())


def test_audit_reads_an_old_api_server(cluster, in_tree, rule):
    # Exit status 4: with no host access, the cloud config cannot be read.
    report = json.loads(ccmctl(cluster, "audit", "-o=json", status=4))
    print(json.dumps(report, indent=1))
    assert "in-tree-provider" in {finding["rule"] for finding in report["findings"]}


def test_taint_waits_for_the_ccm(cluster, in_tree):
    with in_tree.conforming_ccm("--stage=start-ccm"):
        counts = ["currentNumberScheduled", "desiredNumberScheduled", "numberReady"]
        cluster.patch("daemonset", in_tree.ccm, status=dict.fromkeys(counts, 1))
        ccmctl(cluster, "taint", "cp1")
        assert not is_tainted(cluster, "cp1")
        assert identity(cluster, "cp1").labels == cloud_labels("MediumInstance", "ams-1", "ams-1")


def test_with_no_ccm_taint_needs_force_and_untaint_undoes_it(cluster, in_tree):
    ccmctl(cluster, "taint", "cp1", status=3)
    assert not is_tainted(cluster, "cp1")
    ccmctl(cluster, "taint", "cp1", "--force")
    assert is_tainted(cluster, "cp1")
    ccmctl(cluster, "untaint", "cp1")
    assert not is_tainted(cluster, "cp1")


def test_tmp_lock(cluster, in_tree):
    with cluster.controller_manager("--leader-elect-resource-lock=endpoints", "--controllers=ttl") as m:
        m.until("lock", lambda: cluster.find("endpoints", "kube-controller-manager"))
        print(cluster.kubectl("get", "endpoints,leases", "-o=json"))
        cluster.kubectl("get", "nodes")
        import subprocess, os
        for a in (["snapshot", "--save=/tmp/conf-snap.json"], ["migrate", "--dry-run"], ["status"]):
            r = subprocess.run([os.environ["CCMCTL"], *a, f"--kubeconfig={cluster.kubeconfig}", f"--state-dir={cluster.folder}/s"], capture_output=True, text=True)
            print(a, r.returncode, r.stdout, r.stderr)
