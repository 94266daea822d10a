"""The JSON server, in front of amrmsim."""

import base64
import re
import subprocess
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest

from rig.admin import Admin
from rig.ipc import Token
from rig.json_am import JsonAm
from rig.openapi import ADMIN_OPERATIONS, OPERATIONS
from rig.paths import ROOT
from rig.wait import DEADLINE, wait_until

CALLS = ("register", "allocate", "finish")
ONE = {"id": 1, "count": 1, "memory_mb": 1024}
SPREAD = {"kind": "spread", "scope": "host"}


@pytest.fixture
def application(sim):
    return sim.submit()


@pytest.fixture
def stranger(daemon, application):
    """An AM that has not registered."""
    return JsonAm(daemon.http, application.tokens)


@pytest.fixture
def am(stranger):
    stranger.register()
    return stranger


def failure(reply):
    return reply.status, re.split(r"[.$]", reply.json()["exception"])[-1]


def run_example(*arguments):
    command = [ROOT / "examples/am.sh", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE, check=False)


def test_the_server_the_openapi_file_and_the_manual_list_the_same_routes():
    table = re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', (ROOT / "proxy/am/json_server.c").read_text())
    manual = re.findall(r"\| `([A-Z]+) (/\S*)`", (ROOT / "docs/json-am.md").read_text())
    assert set(table) == set(manual) == set(OPERATIONS) - set(ADMIN_OPERATIONS)


def test_an_am_gets_containers_everywhere_releases_one_and_finishes(sim, application, stranger):
    am = stranger
    welcome = am.register(host="sc0-a", port=7, tracking_url="http://sc0-a:8")
    assert (welcome["application"], welcome["maximum"]["memory_mb"]) == (application.id, 8192)

    am.allocate(progress=0.5, add=[{**ONE, "id": 2**53 - 1, "count": 10, "priority": 3}])
    granted = am.wait_for("granted", 10)

    assert {c["host"][:3] for c in granted} == {"sc0", "sc1", "sc2"}
    assert {
        (c["allocation_request_id"], c["priority"], c["memory_mb"], c["met"]) for c in granted
    } == {(2**53 - 1, 3, 1024, "anywhere")}
    assert {c["host"] for c in granted} <= {token["host"] for token in am.seen("nm_tokens")}
    for holder in granted + am.seen("nm_tokens"):
        assert base64.b64decode(holder["token"]["identifier"], validate=True)
    assert am.replies[-1]["nodes"] == 9
    assert am.replies[-1]["headroom"]["memory_mb"] > 0

    am.allocate(release=[granted[-1]["id"]])
    assert [ended["id"] for ended in am.wait_for("completed")] == [granted[-1]["id"]]

    am.finish()
    wait_until(lambda: not any(sim.figure("containers").values()), "every container to end")


def test_a_repeated_call_gets_the_same_reply_and_counts_once(sim, am):
    def call_twice(**fields):
        call = {"response_id": am.response_id} | fields
        assert am.allocate(**fields) == am.post("allocate", call).json()
        return len(am.seen("granted")) >= 3

    call_twice(add=[{**ONE, "count": 3}])
    wait_until(call_twice, "three containers")

    wait_until(lambda: am.allocate() and not any(sim.figure("pending").values()), "no more asks")
    assert len(am.seen("granted")) == 3


def test_each_grant_says_which_request_and_level_it_met(am):
    am.allocate(
        add=[
            {**ONE, "id": 1, "hosts": ["sc1-b"], "strict": True},
            {**ONE, "id": 2, "racks": ["/sc2-rack-a"], "strict": True},
        ]
    )
    met = {c["allocation_request_id"]: (c["host"], c["met"]) for c in am.wait_for("granted", 2)}
    assert met == {1: ("sc1-b", "host"), 2: ("sc2-a", "rack")}


def test_a_rule_spreads_over_the_hosts_that_are_not_blacklisted(am):
    rule = SPREAD | {"tag": "store", "at_most": 2}
    request = {**ONE, "count": 16, "tags": ["store"], "rules": [rule]}
    am.allocate(blacklist_add=["sc1-a"], add=[request])
    hosts = [c["host"] for c in am.wait_for("granted", 16)]
    assert {hosts.count(host) for host in hosts} == {2}
    assert "sc1-a" not in hosts


def test_a_ladder_leads_from_a_full_host_to_its_rack(sim, am):
    sim.command("fill", subcluster="sc1", host="sc1-c")
    am.allocate(add=[{**ONE, "hosts": ["sc1-c"], "strict": True, "ladder": {"rack": "200ms"}}])
    (container,) = am.wait_for("granted")
    assert (container["host"], container["met"]) in {("sc0-c", "rack"), ("sc2-c", "rack")}


def test_one_call_cancels_a_request_and_adds_its_id_anew(sim, am):
    sim.command("fill", subcluster="sc1", host="sc1-a")
    am.allocate(add=[{**ONE, "hosts": ["sc1-a"], "strict": True}])
    am.allocate(cancel=[1], add=[{**ONE, "hosts": ["sc2-b"], "strict": True}])
    am.wait_for("granted")
    sim.command("free", subcluster="sc1", host="sc1-a")

    wait_until(lambda: am.allocate() and not any(sim.figure("pending").values()), "no more asks")
    assert [c["host"] for c in am.seen("granted")] == ["sc2-b"]


def test_a_request_that_cannot_be_honoured_comes_back_with_its_reason(am):
    am.allocate(add=[{**ONE, "id": 7, "tiers": ["gold"]}, {**ONE, "id": 70, "tiers": ["tin"]}])
    reasons = {item["allocation_request_id"]: item["reason"] for item in am.wait_for("rejected", 2)}
    assert "gold" in reasons[7]
    assert "tin" in reasons[70]


def test_a_waiting_call_gives_way_to_its_repeat_and_to_the_daemons_end(sim, daemon, stranger):
    sim.command("freeze")
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(stranger.post, "register") for _ in range(2)]
        (first,), (second,) = wait(calls, DEADLINE, FIRST_COMPLETED)
        assert failure(first.result()) == (503, "RetriableException")

        daemon.stop()
        assert isinstance(second.exception(DEADLINE), ConnectionError)


def test_an_am_goes_on_across_a_restart(daemon, am):
    am.allocate(add=[{**ONE, "hosts": ["sc1-b"], "strict": True}])
    am.wait_for("granted")

    daemon.stop()
    daemon.start()
    am.client.address = daemon.http

    again = am.post("allocate", {"response_id": am.response_id - 1}).json()
    assert again["granted"] == am.seen("granted")
    am.finish()


def test_a_killed_application_is_gone(sim, application, am):
    sim.command("kill", application=application.id)

    def refusal():
        reply = am.post("allocate", {"response_id": am.response_id})
        am.response_id += 1
        return reply.status != 200 and failure(reply)

    assert wait_until(refusal, "a refusal") == (410, "ApplicationAttemptNotFoundException")


def test_a_lost_node_is_reported(sim, am):
    sim.command("lose-node", host="sc0-c")
    assert [(n["host"], n["state"]) for n in am.wait_for("updated_nodes")] == [("sc0-c", "LOST")]


def test_a_rolled_token_is_the_next_bearer(sim, am):
    first = am.client.token
    sim.command("roll-key")
    wait_until(lambda: am.allocate()["token"], "a new token")
    sim.command("activate-key")

    assert am.client.token != first
    am.finish()


def test_a_tokens_file_too_large_for_a_header_gives_a_short_bearer(application, stranger):
    mark, version, count, rest = re.fullmatch(
        b"(HDTS)(.)(.)(.*)", application.tokens.read_bytes(), re.DOTALL
    ).groups()
    assert (version, count) == (b"\0", b"\1")
    other = b"".join(b"\x64" + b"x" * 100 for _ in range(5))
    large = mark + version + b"\x65" + other * 100 + rest
    stranger.client.token = None

    stranger.client.token = stranger.post("token", large).json()["token"]

    assert len(stranger.client.token) < 300
    assert stranger.register()["application"] == application.id


def test_only_the_ams_own_token_opens_its_routes(daemon, application, am):
    contents = application.tokens.read_bytes()
    token = Token.read(application.tokens)
    altered = [
        contents.replace(token.password, bytes(len(token.password))),
        contents.replace(token.identifier, token.identifier[:-1] + b"\x7f"),
        contents.replace(b"YARN_AM_RM_TOKEN", b"SOME_OTHER_TOKEN"),
        contents[:20],
    ]
    own = am.client.token
    admins = [Admin.of(daemon).token, Admin.of(daemon, read_only=True).token]
    for wrong in [None, "", "?", *admins, *(base64.b64encode(file).decode() for file in altered)]:
        am.client.token = wrong
        assert {failure(am.post(route, {})) for route in CALLS} == {(401, "InvalidToken")}
    assert {am.post("token", file).status for file in altered} == {401}
    assert Admin(daemon.http, own).request("GET", "/v1/status").status == 401


def test_yarns_exceptions_have_a_status_and_their_class(sim, application, stranger):
    am = stranger
    early = am.post("allocate", {"response_id": 0})
    assert failure(early) == (409, "ApplicationMasterNotRegisteredException")
    assert am.post("register").status == 200
    out_of_turn = am.post("allocate", {"response_id": 5})
    assert failure(out_of_turn) == (409, "InvalidApplicationMasterRequestException")
    huge = am.post("allocate", {"response_id": 0, "add": [{**ONE, "memory_mb": 1 << 20}]})
    assert failure(huge) == (400, "InvalidResourceRequestException")
    am.allocate()


def test_a_misspelt_key_or_a_bad_value_is_named_and_changes_nothing(am):
    requests = [
        ({"memory": 1}, 'add[1]: unknown field "memory"'),
        ({"count": None}, '"count" is missing'),
        ({"count": -1}, '"count" must be from 0'),
        ({"id": 2**53}, '"id" must be from 0'),
        ({"vcores": "2"}, '"vcores" must be a whole number'),
        ({"resources": {"disk": "4 GB"}}, '"disk" must be an amount'),
        ({"hosts": ["a", 1]}, "hosts[1] must be a string"),
        ({"strict": True}, '"strict" needs'),
        ({"rules": [SPREAD | {"scope": "row"}]}, "scope"),
        ({"rules": [SPREAD | {"atmost": 2}]}, "atmost"),
        ({"rules": [SPREAD | {"tag": "a:at_most=9"}]}, "tag"),
        ({"rules": [SPREAD, SPREAD | {"kind": "gather", "at_most": 2}]}, "rules[1]: only spread"),
        ({"rules": [SPREAD | {"delay": "5s"}]}, '"required": false'),
        ({"rules": ["spread"]}, "expected a JSON object"),
        ({"packing": "tight"}, "packing"),
        ({"tiers": ["a+b"]}, "tiers"),
        ({"ladder": {"rack": "soon"}}, "rack"),
    ]
    calls = [({"add": [ONE, ONE | change]}, cause) for change, cause in requests] + [
        ({"asks": []}, 'unknown field "asks"'),
        ({"progress": 2}, '"progress" must be from 0 to 1'),
        ({"add": [3]}, "add[0]: expected a JSON object"),
        ({"cancel": ["1"]}, "cancel[0]"),
        ({"release": [1099511627778]}, "release[0]"),
        ({"release": ["container_e01_1_0001_01_000002x"]}, "release[0]"),
    ]
    for fields, cause in calls:
        reply = am.post("allocate", {"response_id": 0} | fields)
        assert (reply.status, cause in reply.json()["error"]) == (400, True), reply.body
    assert '"status" must be' in am.post("finish", {"status": "done"}).json()["error"]
    assert am.post("allocate", b" " * ((1 << 20) + 1)).status == 413
    assert am.allocate()["response_id"] == 1


def test_the_example_takes_a_url_and_a_tokens_file(daemon, application):
    result = run_example(f"http://{daemon.http}", application.tokens, "9")
    assert result.returncode == 0, result.stderr
    assert len(set(re.findall(r"^container_\S+ on (\S+)", result.stdout, re.MULTILINE))) == 9


def test_the_example_runs_against_the_demo_again_and_again(demo):
    process, _ = demo
    for _ in range(2):
        result = run_example(process.log_file.parent / "ready.json")
        assert result.returncode == 0, result.stderr
        assert len(set(re.findall(r"^container_\S+ on (\S+)", result.stdout, re.MULTILINE))) == 6
