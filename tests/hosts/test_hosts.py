import hashlib
import time

import pytest

from host import (
    EXTERNAL,
    FLAGS,
    IN_TREE,
    OLD_TREE,
    ROOT,
    UNITS,
    backup_of,
    encode,
    replacing,
    script,
    wait_for,
    writing,
)


def only_on(*kinds):
    return pytest.mark.parametrize("host", kinds, indirect=True)


def edit(host, seconds):
    host.sh(replacing(FLAGS, IN_TREE, EXTERNAL, seconds))
    host.write("restart_unit", "kubelet")
    wait_for(lambda: host.kubelet_flags() == EXTERNAL)


def wait_for_revert(host):
    wait_for(lambda: host.kubelet_flags() == IN_TREE)
    wait_for(lambda: not host.own_units())
    assert host.sh(f"cat {FLAGS}") == IN_TREE
    assert host.call("backups", ROOT).split()[3:5] == ["no", "yes"]


@only_on("centos7")
def test_the_old_host_refuses_what_systemd_219_does(host):
    result = host.run("systemd-run --on-active=60 --property=Restart=on-failure /bin/true")
    assert result.returncode != 0 and result.stderr.startswith("Unknown assignment Restart=on-failure.")
    if OLD_TREE:
        assert host.sh("/proc/1/exe --version").startswith("systemd 219\n")


def test_a_timer_is_tried_and_leaves_nothing(host):
    machine = host.machine()
    assert host.call("try_timer") == ""
    assert machine["Kubelet"] == "/usr/bin/sleep"
    assert machine["kubelet.FragmentPath"].endswith("/lib/systemd/system/kubelet.service")
    assert (machine["kubelet.NeedDaemonReload"], machine["kube-apiserver.LoadState"]) == ("no", "not-found")
    assert host.own_units() == ""
    assert host.machine() == machine
    wait_for(lambda: "ccmctl-probe" in host.sh("journalctl -q -o export"))


@only_on("debian", "centos7")
def test_the_trial_says_why_no_timer_can_be_set(host):
    # systemd keeps transient units there.
    host.sh("mount --bind -o ro /run/systemd /run/systemd")
    machine = host.machine()
    assert host.call("try_timer").startswith("Failed to start transient timer unit: ")
    assert (machine["kubelet.LoadState"], host.own_units()) == ("loaded", "")
    result = host.run(replacing(FLAGS, IN_TREE, EXTERNAL, 600))
    assert result.stderr.endswith("could not set the revert timer\n") and host.sh(f"cat {FLAGS}") == IN_TREE


def test_a_confirmed_edit_stays_until_it_is_restored(host):
    edit(host, 600)
    assert "ccmctl-revert-" in host.sh("systemctl list-timers")
    host.write("confirm_files", backup_of(FLAGS))
    assert (host.own_units(), host.sh(f"cat {FLAGS}")) == ("", EXTERNAL)
    host.write("restore_file", backup_of(FLAGS), encode(EXTERNAL), "")
    host.write("confirm_files")
    host.write("remove_backups")
    assert (host.own_units(), host.sh(f"cat {FLAGS}; test ! -e {ROOT}")) == ("", IN_TREE)
    wait_for(lambda: "--cloud-provider=external" in host.call("component_log", "kubelet"))


def test_the_timer_reverts_an_edit_and_restarts_its_unit(host):
    edit(host, 4)
    # The dry run's timer must not disturb this one.
    host.machine()
    wait_for_revert(host)
    assert "has reverted the edit" in host.run(writing("confirm_files", backup_of(FLAGS), seconds=4)).stderr


@only_on("debian", "centos7")
def test_the_timer_outlasts_the_reload_that_a_drop_in_needs(host):
    path, text = f"{UNITS}/kubelet.service.d/10.conf", "[Service]\nEnvironmentFile=\nEnvironment="
    host.sh(f"mkdir {UNITS}/kubelet.service.d && printf '{text}%s' '{IN_TREE}' >{path} && systemctl daemon-reload")
    host.sh(replacing(path, text + IN_TREE, text + EXTERNAL, 4))
    host.write("restart_unit", "kubelet")
    wait_for(lambda: host.kubelet_flags() == EXTERNAL)
    wait_for_revert(host)
    machine = host.machine()
    assert (machine["kubelet.DropInPaths"], machine["kubelet.NeedDaemonReload"]) == (path, "no")


@only_on("debian", "centos7")
def test_the_timer_outlasts_a_power_cut(host):
    edit(host, 4)
    host.power_off()
    host.power_on()
    wait_for(lambda: host.kubelet_flags() == EXTERNAL)
    wait_for(lambda: host.kubelet_flags() == IN_TREE)
    wait_for(lambda: host.call("backups", ROOT).split()[3:5] == ["no", "yes"])


@only_on("debian", "centos7")
def test_a_revert_that_fails_is_tried_again_after_ten_seconds(host):
    edit(host, 4)
    host.sh("mount --bind -o ro /etc/default /etc/default")
    wait_for(lambda: f"could not write {FLAGS}" in host.sh("journalctl -q -o cat"))
    failed = time.monotonic()
    host.sh("umount /etc/default")
    assert host.sh(f"cat {FLAGS}") == EXTERNAL
    # The lock is free between tries.
    host.sh(f"flock -w 5 {ROOT} true")
    wait_for_revert(host)
    assert 7 < time.monotonic() - failed < 16


def test_a_job_gives_its_output_and_status_and_can_set_the_timer(host):
    def job(name, text):
        host.sh(script(["job"], "start", f"/run/ccmctl/{name}", encode(text)))
        result = host.run(script(["job"], "fetch", f"/run/ccmctl/{name}", "lost"))
        return result.returncode, result.stdout, result.stderr

    assert job("a", "echo out; echo why >&2; exit 3") == (3, "out\n", "why\n")
    assert job("b", replacing(FLAGS, IN_TREE, EXTERNAL, 3)) == (0, "", "")
    assert host.sh(f"cat {FLAGS}") == EXTERNAL
    wait_for(lambda: host.sh(f"cat {FLAGS}") == IN_TREE)


def test_a_plugin_is_installed_tried_and_removed(host):
    folder, program = "/opt/plugins", '#!/bin/sh\necho \'{"password": "x"}\'\n'
    path, digest = f"{folder}/bin/plugin", hashlib.sha256(program.encode()).hexdigest()
    assert host.call("begin_install", folder, path, digest) == ""
    host.call("add_part", path, encode(program))
    host.call("finish_install", path, digest)
    assert host.call("begin_install", folder, path, digest) == "whole"
    host.call("try_plugin", "{}", path)
    host.call("remove_plugin", folder)
    assert host.sh("ls -A /opt") == ""


@only_on("read-only-usr")
def test_a_file_in_a_read_only_usr_has_no_room_and_is_left_alone(host):
    path = "/usr/lib/os-release"
    text = host.sh(f"cat {path}")
    assert [host.call("free_kilobytes", name) for name in [path, "/etc/os-release"]] == ["0\n", "0\n"]
    assert int(host.call("free_kilobytes", ROOT)) > 0
    result = host.run(replacing(path, text, "new", 600))
    assert result.returncode == 1 and result.stderr.endswith(f"could not write {path}\n")
    assert host.sh(f"cat {path}") == text
