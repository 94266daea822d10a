"""What watches the daemon: the NodeManager's health script, and Prometheus's alert rules."""

import re
import select
import subprocess

import pytest

from rig.admin import Admin
from rig.paths import BUILD, ROOT
from rig.tls import make_certificate
from rig.wait import DEADLINE, wait_until

SCRIPT = ROOT / "etc/node-health"
RULES = ROOT / "etc/alerts.yml"
RULE_CASES = ROOT / "tests/system/alert_cases.yml"


def check(daemon, *arguments, wait=int(DEADLINE), env=None):
    command = [SCRIPT, f"--address={daemon.http}", f"--wait={wait}", *arguments]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env
    )


def verdict(script):
    """As a NodeManager reads it: only a script that ends with 0 is heard."""
    output, complaint = script.communicate(timeout=2 * DEADLINE)
    if script.returncode != 0:
        return f"ignored: {complaint}"
    return "unhealthy" if re.search("^ERROR", output, re.MULTILINE) else "healthy"


@pytest.mark.parametrize("tls", [False, True])
def test_a_node_whose_daemon_answers_is_healthy(manager, lone, tls):
    lone.write_settings(**(make_certificate(lone.folder, "node") if tls else {}))
    manager.start()
    assert verdict(check(lone)) == "healthy"


def test_a_node_without_a_daemon_is_unhealthy(lone):
    assert verdict(check(lone, wait=1)) == "unhealthy"


def test_a_port_that_only_the_socket_unit_holds_is_no_sign_of_health(manager, lone):
    manager.hold(lone.http)
    assert verdict(check(lone, wait=1)) == "unhealthy"


def test_a_check_during_a_restart_waits_for_the_daemon(manager, lone):
    manager.hold(lone.http)
    script = check(lone)
    wait_until(lambda: select.select(manager.sockets, [], [], 0)[0], "the check to be queued")
    manager.start()
    assert verdict(script) == "healthy"


def test_a_check_that_is_cut_off_tries_again(manager, lone):
    script = check(manager.hold(lone.http).daemon)
    manager.sockets[0].settimeout(DEADLINE)
    for _ in range(4):
        manager.sockets[0].accept()[0].close()
    manager.start()
    assert verdict(script) == "healthy"


@pytest.mark.parametrize("argument", ["--wait=3m", "--wait=0", "--address=8149", "--wiat=5"])
def test_a_mistyped_argument_costs_the_node_nothing(lone, argument):
    assert verdict(check(lone, argument)).startswith(
        f"ignored: node-health: cannot use '{argument}'"
    )


def test_a_missing_curl_costs_the_node_nothing(lone):
    script = check(lone, env={"PATH": str(lone.folder)})
    assert verdict(script) == "ignored: node-health: curl is missing\n"


def test_by_default_the_check_outwaits_the_slowest_recovery_by_systemd():
    unit = (ROOT / "etc/amrmproxy.service").read_text()
    steps = re.findall(r"^(?:Watchdog|TimeoutStop|Restart|TimeoutStart)Sec=(\d+)$", unit, re.M)
    (wait,) = re.findall(r"^wait=(\d+)$", SCRIPT.read_text(), re.M)
    assert len(steps) == 4
    assert sum(map(int, steps)) < int(wait)


def test_the_alerts_fire_and_keep_quiet_as_their_cases_say():
    command = [BUILD / "tools/promtool", "test", "rules", RULE_CASES]
    result = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_has_a_case_and_a_line_in_the_manual():
    alerts = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", RULE_CASES.read_text()))
    assert alerts == set(re.findall(r"`(Amrmproxy\w+)`", (ROOT / "docs/metrics.md").read_text()))


def test_the_alerts_use_only_metrics_that_the_daemon_has(lone):
    lone.start()
    offered = re.findall(r"# TYPE (\w+)", Admin.of(lone).request("GET", "/metrics").body.decode())
    assert set() < set(re.findall(r"amrmproxy_\w+", RULES.read_text())) <= set(offered)
