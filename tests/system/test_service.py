"""The daemon under a service manager: its sockets, its notices, and the units."""

import fcntl
import itertools
import random
import re
import select
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from rig.admin import Admin
from rig.daemon import PATIENT, Daemon
from rig.ipc import Am, Token
from rig.manager import Manager
from rig.paths import BUILD, ROOT, program
from rig.ports import free_address, split_address
from rig.wait import DEADLINE, wait_for_value, wait_until

RESTARTS = 100
JOBS, CONTAINERS = 40, 6
UNITS = ["amrmproxy.service", "amrmproxy.socket", "amrmproxy-redirect.service"]
UNITS += ["amrmproxy-redirect-linger.service"]


@pytest.fixture
def node(sim, tmp_path):
    """The manager of a daemon in front of the simulator. It holds both ports."""
    daemon = Daemon(tmp_path).configure(
        sim.members, sim.local_dirs, machines=sim.machines, **PATIENT
    )
    with closing(Manager(daemon).hold(daemon.ipc, daemon.http)) as manager:
        yield manager


def failure_of_start(manager):
    manager.launch()
    wait_until(lambda: manager.daemon.process.pid is None, "the daemon to give up")
    assert manager.daemon.process.stop() == 1
    assert manager.unheard() == []
    return manager.daemon.log()


def await_am_calls(daemon, count):
    def answered():
        samples = Admin.of(daemon).metrics().items()
        return sum(n for name, n in samples if name.startswith("amrmproxy_am_calls_total"))

    wait_until(lambda: answered() >= count, f"{count} calls of AMs")


def test_a_hundred_restarts_under_load_fail_no_am_and_miscount_no_container(node, sim):
    daemon, done, moments = node.daemon, threading.Event(), random.Random(1)

    def run_jobs():
        styles = itertools.cycle(["plain", "one-at-a-time", "request-ids"])
        plan = {"count": JOBS, "at_once": JOBS // 2, "containers": CONTAINERS}
        batches = []
        while not done.is_set():
            batches.append(sim.jobs(daemon.ipc, style=next(styles), **plan))
        return batches

    node.start()
    with ThreadPoolExecutor() as pool:
        load = pool.submit(run_jobs)
        try:
            for _ in range(RESTARTS):
                await_am_calls(daemon, moments.randint(1, 60))
                node.stop()
                for address in (daemon.ipc, daemon.http):
                    socket.create_connection(split_address(address), DEADLINE).close()
                node.start()
        finally:
            done.set()
            batches = load.result()

    outcomes = {(b["finished"], b["failed"], b["containers"], b["surplus"]) for b in batches}
    assert outcomes == {(JOBS, 0, JOBS * CONTAINERS, 0)}
    assert "application_dropped" not in daemon.log()
    wait_for_value(lambda: sum(sim.figure("containers").values()), 0)
    assert sum(sim.figure("pending").values()) == 0
    wait_for_value(lambda: Admin.of(daemon).metrics()["amrmproxy_applications"], 0)


@pytest.mark.parametrize("end", [Daemon.stop, Daemon.kill])
def test_callers_wait_while_the_daemon_is_away_and_the_next_one_serves_them(node, sim, end):
    daemon = node.daemon
    token = Token.read(sim.submit().tokens)
    node.start()
    end(daemon)
    node.unheard()

    with (
        closing(HTTPConnection(daemon.http, timeout=DEADLINE)) as web,
        ThreadPoolExecutor() as pool,
    ):
        web.request("GET", "/healthz")
        arrival = pool.submit(Am, daemon.ipc, token)
        wait_until(lambda: select.select(node.sockets[:1], [], [], 0)[0], "the AM to be queued")
        node.start()

        assert web.getresponse().status == 200
        am = arrival.result()
    am.register()
    assert len(am.obtain(6)) == 6


def test_a_register_that_a_stop_cuts_off_can_be_sent_again(node, sim):
    application = sim.submit()
    node.start()
    am = Am(node.daemon.ipc, Token.read(application.tokens))
    sim.command("delay", ms=60_000)

    with ThreadPoolExecutor() as pool:
        call = pool.submit(am.register)
        registers = 'amrmproxy_rm_calls_total{subcluster="sc0",method="registerApplicationMaster"}'
        wait_until(lambda: Admin.of(node.daemon).metrics().get(registers), "the call to home")
        node.stop()
        assert isinstance(call.exception(), ConnectionError)
    sim.command("delay")
    node.start()
    am.reconnect()

    am.register()
    assert len(am.obtain(6)) == 6
    am.finish()


def test_a_finish_whose_answer_a_stop_has_lost_can_be_sent_again_much_later(node, sim):
    node.start()
    am = Am(node.daemon.ipc, Token.read(sim.submit().tokens))
    am.register()
    am.obtain(6)
    am.finish()
    node.stop()
    node.start()
    wait_for_value(lambda: Admin.of(node.daemon).metrics()["amrmproxy_applications"], 0)

    am.reconnect()
    am.finish()


@pytest.mark.parametrize("held", [["http", "ipc"], ["ipc"], ["http"], []])
def test_sockets_come_in_any_order_and_the_daemon_opens_the_rest(manager, lone, held):
    manager.hold(*(getattr(lone, name) for name in held)).start()
    assert lone.is_healthy()
    assert f"IPC on {lone.ipc}, HTTP on {lone.http}," in lone.log()


@pytest.mark.parametrize("is_held", [True, False])
def test_ams_are_served_at_the_same_port_of_ipv6_loopback(node, sim, is_held):
    port = split_address(node.daemon.ipc)[1]
    if is_held:
        node.hand_over(socket.create_server(("::1", port), family=socket.AF_INET6))
    node.start()

    am = Am(f"[::1]:{port}", Token.read(sim.submit().tokens))

    am.register()
    assert len(am.obtain(3)) == 3


def test_a_socket_that_the_settings_do_not_name_stops_the_start(manager, lone):
    other = free_address()
    log = failure_of_start(manager.hold(lone.ipc, other))
    assert f"amrmproxy.socket listens on {other}, but" in log
    assert f"http_listen is {lone.http}" in log


def test_a_socket_that_does_not_listen_stops_the_start(manager):
    manager.hand_over(socket.socket())
    assert "descriptor 3 from the service manager is not a listening" in failure_of_start(manager)


def test_without_a_watchdog_it_tells_only_of_its_start_and_its_stop(manager, lone):
    manager.hold(lone.ipc, lone.http).start()
    assert lone.is_healthy()
    assert manager.stop() == [{"STOPPING": "1"}]


def test_the_watchdog_is_fed_only_while_the_loop_turns(manager, lone):
    manager.start(WATCHDOG_USEC="150000")
    assert [manager.hear() for _ in range(3)] == [{"WATCHDOG": "1"}] * 3

    # The loop reads the settings for a reload, and this lease holds up their opening.
    with lone.config.open() as settings:
        fcntl.fcntl(settings, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(settings, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        lone.send_signal(signal.SIGHUP)
        wait_until(lambda: "RELOADING" in manager.hear(), "the reload to begin")
        with pytest.raises(TimeoutError):
            manager.hear(timeout=0.5)

    wait_until(lambda: "READY" in manager.hear(), "the reload to end")
    assert manager.hear() == {"WATCHDOG": "1"}


@pytest.mark.parametrize(
    ("change", "event", "status"),
    [
        ({"rm_timeout": "5s"}, "reloaded", "Serving"),
        (
            {"home": "sc1"},
            "reload_refused",
            "Serving, but the last reload was refused; the log says why",
        ),
    ],
)
def test_a_reload_is_announced_and_so_is_its_outcome(manager, lone, change, event, status):
    manager.start()
    lone.write_settings(**change)
    before = time.monotonic_ns() // 1000

    lone.send_signal(signal.SIGHUP)

    beginning = manager.hear()
    assert beginning["RELOADING"] == "1"
    assert before <= int(beginning["MONOTONIC_USEC"]) <= time.monotonic_ns() // 1000
    assert manager.hear() == {"READY": "1", "STATUS": status}
    assert f" {event} " in lone.log()


def analyze(folder, *arguments):
    """Runs systemd-analyze on copies of the units, which name this tree's programs."""
    for unit in UNITS:
        text = (ROOT / "etc" / unit).read_text()
        text = text.replace("/usr/bin/amrmproxy", str(program("amrmproxy")))
        (folder / unit).write_text(text.replace("/usr/libexec/amrmproxy", str(ROOT / "etc")))
    tools = BUILD / "tools/systemd"
    env = {
        "LD_LIBRARY_PATH": ":".join(str(path.parent) for path in tools.rglob("libsystemd-core*")),
        "SYSTEMD_UNIT_PATH": str(next(tools.rglob("sysinit.target")).parent),
    }
    command = [tools / "usr/bin/systemd-analyze", *arguments]
    return subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=DEADLINE
    )


def test_systemd_accepts_the_units_without_a_remark(tmp_path):
    result = analyze(tmp_path, "verify", "--man=no", *(tmp_path / unit for unit in UNITS))
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize(("unit", "exposure"), [(UNITS[0], 20), (UNITS[2], 25), (UNITS[3], 25)])
def test_systemd_rates_each_service_as_well_confined(tmp_path, unit, exposure):
    limit = f"--threshold={exposure}"
    result = analyze(tmp_path, "security", "--offline=yes", limit, tmp_path / unit)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_socket_unit_holds_the_default_addresses():
    held = re.findall(r"^ListenStream=(.*)", (ROOT / "etc" / UNITS[1]).read_text(), re.MULTILINE)
    table = (ROOT / "proxy/config/settings/settings.c").read_text()
    ipc, http = re.findall(r'fallback = "(127\.0\.0\.1:\d+)"', table)
    assert held == [ipc, http, ipc.replace("127.0.0.1", "[::1]")]
