"""The package's units under a real systemd, with all their hardening."""

import json

import pytest

from rig.manual import blocks
from rig.paths import ROOT
from rig.wait import wait_until

SETTINGS = "/etc/amrmproxy/amrmproxy.conf"
WATCHDOG_TIMEOUT = 300
CAP_NET_ADMIN = 12
REDIRECT = "amrmproxy-redirect.service"
LINGER = "amrmproxy-redirect-linger.service"
SWITCH_ON = "systemctl enable --now amrmproxy-redirect"
SWITCH_OFF = "systemctl disable --now amrmproxy-redirect"


def follow_manual(node, words):
    """Runs the one block of the page on installing that has these words."""
    (steps,) = (block.text for block in blocks(ROOT / "docs/installing.md") if words in block.text)
    node.shell(steps)


@pytest.fixture
def node(booted):
    """It has been through the manual's steps for a node, as they are written."""
    follow_manual(booted, "apt-get install")
    yield booted
    booted.shell("apt-get purge -y amrmproxy; rm -rf /etc/amrmproxy /var/lib/amrmproxy")
    booted.shell("nft flush ruleset")


def show(node, name, unit="amrmproxy.service"):
    return node.shell(f"systemctl show --value -p {name} {unit}").strip()


def log_of_this_run(node):
    return node.shell(f"journalctl _SYSTEMD_INVOCATION_ID={show(node, 'InvocationID')}")


def start_job(node, address="127.0.0.1:8049"):
    """It asks for one container at a time, and so runs for a while."""
    job = "count=1 style=one-at-a-time containers=100 heartbeat_ms=200 timeout_ms=500000"
    node.shell(f"echo jobs address={address} {job} >/run/rm.in")
    wait_until(lambda: "am_registered" in log_of_this_run(node), "the AM to register")


def start_redirected_job(node):
    """Nobody listens at the address that it calls. The simulator gives its connections the daemon's
    priority, which the redirect would let pass, so a rule clears that first."""
    node.shell(f"""
        nft 'add table ip sim; add chain ip sim out {{ type filter hook output priority -300; }};
             add rule ip sim out ip daddr 127.0.0.9 meta priority set 0'
        echo 'redirect_addresses = ["127.0.0.9:8030"];' >>{SETTINGS}
        {SWITCH_ON}
    """)
    start_job(node, "127.0.0.9:8030")


def outcome_of_job(node):
    answer = json.loads(node.shell("head -n 1 /run/rm.out"))
    return answer["finished"], answer["containers"], answer["surplus"]


def hold_job_during(node, script):
    """The job is held still, or it could end before a slow step is over."""
    node.shell(f"systemctl kill -s STOP rm-sim\n{script}\nsystemctl kill -s CONT rm-sim")


def verdicts_on_redirect(node):
    report = json.loads(node.shell("runuser -u yarn -- amrmproxyctl doctor --json || true"))
    return {finding["result"] for finding in report["findings"] if finding["check"] == "redirect"}


def listening_ports(node, protocol="tcp"):
    lines = [line.split() for line in node.shell(f"cat /proc/net/{protocol}").splitlines()]
    return {int(fields[1].partition(":")[2], 16) for fields in lines if fields[3] == "0A"}


def test_the_daemon_runs_confined_as_yarn_and_starts_with_the_node(node):
    status = node.shell(f"cat /proc/{show(node, 'MainPID')}/status")
    fields = {line.split(":")[0]: line.split()[1:] for line in status.splitlines()}

    assert fields["Uid"][0] == node.shell("id -u yarn").strip()
    assert (fields["Seccomp"], fields["NoNewPrivs"]) == (["2"], ["1"])
    assert int(fields["CapBnd"][0], 16) == 0
    assert node.shell("systemctl is-enabled amrmproxy amrmproxy.socket") == "enabled\n" * 2
    assert "answers" in node.shell("runuser -u yarn -- /usr/libexec/amrmproxy/node-health")


@pytest.mark.parametrize(
    "disturbance",
    ["systemctl restart amrmproxy", "systemctl kill -s KILL amrmproxy", "dpkg -i /amrmproxy_0.deb"],
    ids=["restart", "crash", "upgrade"],
)
def test_a_running_job_outlives_the_daemon(node, disturbance):
    start_job(node)

    hold_job_during(node, disturbance)

    assert outcome_of_job(node) == (1, 100, 0)
    assert "application_restored" in log_of_this_run(node)


def test_the_watchdog_replaces_a_daemon_that_stands_still(node):
    frozen = show(node, "MainPID")

    node.shell(f"kill -STOP {frozen}")

    wait_until(lambda: show(node, "MainPID") not in (frozen, "0"), "a new daemon", WATCHDOG_TIMEOUT)
    assert "Watchdog timeout" in node.shell("journalctl -u amrmproxy")


def test_a_reload_takes_good_settings_and_fails_on_bad_ones(node):
    pid = show(node, "MainPID")

    node.shell(f"""echo 'allocate_budget = "70ms";' >>{SETTINGS}; systemctl reload amrmproxy""")
    wait_until(lambda: "reloaded" in log_of_this_run(node), "the reload")

    with pytest.raises(AssertionError, match=r"amrmproxy\.service failed"):
        node.shell(f"echo 'misspelt = 1;' >>{SETTINGS}; systemctl reload amrmproxy")
    assert (show(node, "ActiveState"), show(node, "MainPID")) == ("active", pid)


def test_the_daemon_may_write_a_policy_file_in_the_folder_that_the_manual_makes(node):
    file = "/etc/amrmproxy/policies/policies.json"
    node.shell(f"""
        install -d -o yarn /etc/amrmproxy/policies
        echo '{{"queues": {{}}}}' | install -o yarn /dev/stdin {file}
        echo 'policy_file = "{file}";' >>{SETTINGS}
        systemctl restart amrmproxy
    """)

    node.shell("runuser -u yarn -- amrmproxyctl policy set root.etl --policy home")

    assert "root.etl" in json.loads(node.shell(f"cat {file}"))["queues"]


def test_the_ports_are_held_while_the_service_is_stopped_and_freed_by_removal(node):
    node.shell("systemctl stop amrmproxy.service")
    assert {8049, 8149} <= listening_ports(node)

    node.shell("apt-get remove -y amrmproxy")
    assert not {8049, 8149} & listening_ports(node)


def test_one_step_switches_the_confined_redirect_on_and_one_switches_it_off(node):
    node.shell("nft add table inet theirs")

    follow_manual(node, SWITCH_ON)

    assert verdicts_on_redirect(node) == {"ok"}
    assert node.shell("ls /run/amrmproxy-redirect") == "on\n"
    status = node.shell(f"cat /proc/{show(node, 'MainPID', REDIRECT)}/status")
    assert f"Uid:\t{node.shell('id -u yarn').strip()}\t" in status
    assert f"CapBnd:\t{1 << CAP_NET_ADMIN:016x}\n" in status
    assert "Seccomp:\t2\n" in status

    follow_manual(node, SWITCH_OFF)

    assert show(node, "ActiveState", REDIRECT) == "inactive"
    assert verdicts_on_redirect(node) == {"warning"}
    assert node.shell("nft list tables") == "table inet theirs\n"


def test_the_redirect_follows_a_reload_outlasts_a_flush_and_goes_with_the_package(node):
    def has_address():
        return "127.0.0.9 . 9030" in node.shell("nft list ruleset")

    node.shell(f"""
        {SWITCH_ON}
        echo 'redirect_addresses = ["127.0.0.9:9030"];' >>{SETTINGS}
        systemctl reload {REDIRECT}
    """)
    wait_until(has_address, "the new address")

    node.shell("nft flush ruleset")
    wait_until(has_address, "the rules to return")

    node.shell("apt-get remove -y amrmproxy")
    assert node.shell("nft list tables") == ""


def test_a_redirected_job_is_served_through_an_upgrade(node):
    start_redirected_job(node)
    redirect = show(node, "MainPID", REDIRECT)

    hold_job_during(node, "dpkg -i /amrmproxy_0.deb")

    assert outcome_of_job(node) == (1, 100, 0)
    assert show(node, "MainPID", REDIRECT) == redirect


def test_a_redirected_job_is_served_beyond_the_switch_off(node):
    start_redirected_job(node)

    node.shell(f"systemctl kill -s STOP rm-sim; systemctl restart {REDIRECT}")
    wait_until(lambda: show(node, "ActiveState", LINGER) == "inactive", "the switch-on to prevail")
    node.shell(SWITCH_OFF)
    wait_until(lambda: show(node, "ActiveState", LINGER) == "active", "the rules to linger")
    hold_job_during(node, "systemctl restart amrmproxy.service")

    assert outcome_of_job(node) == (1, 100, 0)
    wait_until(lambda: show(node, "ActiveState", LINGER) == "inactive", "the lingering to end")
    assert show(node, "Result", LINGER) == "success"
    assert "amrmproxy" not in node.shell("nft list tables")


def test_an_upgrade_from_a_socket_unit_without_ipv6_frees_no_port_and_serves_ipv6(node):
    node.shell("""
        sed -i '/::1/d' /lib/systemd/system/amrmproxy.socket
        systemctl daemon-reload
        systemctl restart amrmproxy.socket amrmproxy.service
    """)
    socket = show(node, "InvocationID", "amrmproxy.socket")
    start_job(node)

    hold_job_during(node, "dpkg -i /amrmproxy_0.deb")

    assert outcome_of_job(node) == (1, 100, 0)
    assert show(node, "InvocationID", "amrmproxy.socket") == socket
    assert 8049 in listening_ports(node, "tcp6")

    follow_manual(node, "systemctl restart amrmproxy.socket")
    node.shell("systemctl is-active amrmproxy.service; systemctl stop amrmproxy.service")
    assert 8049 in listening_ports(node, "tcp6")
