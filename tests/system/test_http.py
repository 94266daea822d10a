"""The HTTP listener."""

import base64
import select
import signal
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from rig.admin import Admin
from rig.ipc import Connection
from rig.json_am import JsonAm
from rig.sim import Sim
from rig.wait import DEADLINE, wait_for_value


def request(daemon, method, path, headers=None):
    with closing(HTTPConnection(daemon.http, timeout=DEADLINE)) as connection:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read()


def test_health_answers_get_and_head(lone):
    lone.start()
    assert request(lone, "GET", "/healthz") == (200, b"ok\n")
    assert request(lone, "HEAD", "/healthz?from=probe") == (200, b"")


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/nowhere", {}, 401),
        ("GET", "/healthz", {"Content-Length": str(1 << 40)}, 413),
        ("GET", "/healthz", {"Transfer-Encoding": "chunked"}, 413),
        ("GET", "/healthz", {"Padding": "x" * 33000}, 431),
    ],
)
def test_other_requests_are_refused(lone, method, path, headers, status):
    lone.start()
    assert request(lone, method, path, headers)[0] == status
    assert lone.is_healthy()


def test_an_escaped_nul_does_not_cut_a_path_short(lone):
    lone.start()
    admin = Admin.of(lone)
    assert admin.request("PUT", "/v1/subclusters/sc1/drain%00x", {"reason": "r"}).status == 404
    assert admin.request("PUT", "/v1/subclusters/%73c1/drain", {"reason": "r"}).status == 200


def test_a_chunked_body_past_its_limit_is_refused_and_a_far_longer_one_cut_off(lone):
    def post(mebibytes):
        with closing(HTTPConnection(lone.http, timeout=DEADLINE)) as connection:
            connection.request("POST", "/v1/am/token", (bytes(1 << 20) for _ in range(mebibytes)))
            return connection.getresponse().status

    lone.start()
    assert post(2) == 413
    with pytest.raises(ConnectionError):
        post(64)
    assert lone.is_healthy()


def test_it_serves_again_after_reaching_its_connection_limit(lone):
    lone.start()
    crowd = [HTTPConnection(lone.http, timeout=DEADLINE) for _ in range(256)]
    for connection in crowd:
        connection.request("GET", "/healthz")
        connection.getresponse().read()

    lone.send_signal(signal.SIGSTOP)  # so that it finds them all closed at once
    for connection in crowd:
        connection.close()
    lone.send_signal(signal.SIGCONT)

    assert lone.is_healthy()


def test_a_silent_connection_is_closed(lone):
    lone.start()
    Connection(lone.http).wait_closed()
    assert lone.is_healthy()


@pytest.fixture
def sim(tmp_path):
    """Home has room for a thousand AMs."""
    with Sim(tmp_path / "sim", node_mb=512 * 1024) as sim:
        yield sim


@pytest.mark.parametrize(("crowd", "refused"), [(300, 0), (800, 32)])
def test_registers_that_wait_for_a_frozen_home_shut_nobody_out(daemon, sim, crowd, refused):
    running = JsonAm(daemon.http, sim.submit().tokens)
    running.register()
    bearers = [base64.b64encode(sim.submit().tokens.read_bytes()).decode() for _ in range(crowd)]
    admin = Admin.of(daemon)
    sim.command("freeze", subcluster="sc0")

    with ExitStack() as stack:
        answers = select.poll()
        for bearer in bearers:
            connection = stack.enter_context(closing(HTTPConnection(daemon.http)))
            connection.request(
                "POST", "/v1/am/register", "{}", {"Authorization": f"Bearer {bearer}"}
            )
            answers.register(connection.sock, select.POLLIN)
            assert daemon.is_healthy()

        wait_for_value(lambda: admin.get("/v1/status")["applications"], 1 + crowd - refused)
        wait_for_value(lambda: len(answers.poll(0)), refused)
        assert running.allocate()["granted"] == []


def test_a_large_json_call_is_served_or_refused_like_a_small_one(daemon, sim):
    am = JsonAm(daemon.http, sim.submit().tokens)
    am.register()
    endpoint = Admin(daemon.http, am.client.token)
    blanks = b" " * 100_000
    ask = b'{"response_id": 0, "add": [{"id": 1, "count": 1, "memory_mb": 1024}]}'

    assert (
        "not valid JSON"
        in endpoint.request("POST", "/v1/am/allocate", blanks + b"{").json()["error"]
    )
    reply = endpoint.call("POST", "/v1/am/allocate", blanks + ask)

    am.response_id = reply["response_id"]
    am.replies.append(reply)
    assert len(am.wait_for("granted")) == 1
