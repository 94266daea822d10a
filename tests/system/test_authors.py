"""Who made a change, and operators' own tokens, with daemons that share a policy file."""

import json
import re
import socket

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.daemon import Daemon, Member
from rig.openapi import CheckedAdmin
from rig.ports import free_address
from rig.wait import wait_for_value

SHARED = f"admin token on {socket.gethostname()}"
BROADCAST = {"*": {"policy": "broadcast"}}


@pytest.fixture
def admin(lone):
    lone.start()
    return CheckedAdmin.of(lone)


@pytest.fixture
def other(lone, tmp_path):
    members = [Member(name, free_address(), free_address()) for name in ("sc0", "sc1")]
    daemon = Daemon(tmp_path / "other")
    with daemon.configure(members, [tmp_path / "disk0"], policy_file=lone.policy_file):
        yield daemon


def authors(admin):
    return [entry["author"] for entry in admin.get("/v1/policies/history")["history"]]


def beside(daemon, suffix):
    return daemon.policy_file.with_name(f"{daemon.policy_file.name}.{suffix}")


def test_every_daemon_shows_the_author_of_an_edit_and_of_a_drain(lone, admin, other):
    oncall = CheckedAdmin(lone.http, admin.add_operator("on.call"))

    oncall.set_policies(BROADCAST)
    wait_for_value(lambda: authors(CheckedAdmin.of(other)), ["on.call", None])
    oncall.drain("sc1", "disks")
    admin.call("PUT", "/v1/nodes/vm-*/drain", {"reason": "scaling in"})

    lone.wait_for_log("change_made PUT /v1/policies, by on.call")
    other.wait_for_log("drain_started sc1, by on.call, until")
    lone.restart()
    for reader in (admin, CheckedAdmin.of(other)):
        assert authors(reader) == ["on.call", None]
        assert reader.subclusters()["sc1"]["drain"]["author"] == "on.call"
        assert reader.get("/v1/nodes")["drains"][0]["author"] == SHARED
    oncall.undrain("sc1")
    lone.wait_for_log("change_made DELETE /v1/subclusters/sc1/drain, by on.call")


def test_the_policy_file_gets_no_key_that_the_first_release_refuses(lone, admin):
    admin.set_policies(BROADCAST)
    admin.drain("sc1")
    admin.drain("sc0")

    written = json.loads(lone.policy_file.read_text())

    assert set(written) == {"queues", "drains"}
    assert [set(drain) for drain in written["drains"].values()] == [
        {"reason", "since", "until"}
    ] * 2


def test_an_edit_by_hand_does_not_inherit_an_author(lone, admin):
    admin.set_policies(BROADCAST)
    admin.drain("sc1", "disks")
    saved = lone.policy_file.read_text()

    lone.policy_file.write_text(saved.replace("broadcast", "reject").replace("disks", "fans"))
    assert admin.subclusters()["sc1"]["drain"]["author"] is None
    lone.policy_file.write_text(saved)

    assert authors(admin) == [None, None, SHARED, None]


@pytest.mark.parametrize(
    ("login", "author"), [("kim", f"{SHARED} (unverified login kim)"), ("a) b\n", SHARED)]
)
def test_the_tool_reports_its_login_with_the_admin_token(lone, admin, login, author):
    def run(*arguments, status=0):
        return ctl("-c", lone.config, *arguments, status=status, env={"SUDO_USER": login}).out

    run("policy", "set", "*", "--policy", "broadcast")
    run("drain", "sc1")
    run("drain", "--host", "vm-1")

    assert authors(admin)[0] == author
    assert author in run("policy", "history")
    assert f"by {author}" in run("subclusters")
    assert f"by {author}" in run("nodes", status=1)  # no RM answers


def test_a_token_holds_on_every_daemon_until_it_is_revoked(lone, admin, other, tmp_path):
    file = tmp_path / "oncall.token"
    file.write_text(ctl("-c", lone.config, "operator", "add", "oncall").out)
    as_oncall = ("-c", other.config, "--token-file", file)

    assert re.search("Operator +oncall", ctl(*as_oncall, "status").out)
    assert re.search(f"oncall .* {SHARED}", ctl(*as_oncall, "operator", "list").out)
    assert "only the admin token" in ctl(*as_oncall, "operator", "add", "more", status=1).err
    secret = file.read_text().strip().rpartition(".")[2]
    assert secret not in beside(lone, "operators").read_text() + lone.log() + other.log()

    ctl("-c", lone.config, "operator", "revoke", "oncall")

    assert "refuses the token" in ctl(*as_oncall, "status", status=1).err
    assert admin.get("/v1/operators") == {"operators": []}


def test_a_token_is_good_for_its_own_name_only(lone, admin):
    token = admin.add_operator("first")
    admin.add_operator("second")
    forged = Admin(lone.http, token.replace("first", "second"))
    assert forged.request("GET", "/v1/status").status == 401
    assert Admin(lone.http, token).get("/v1/status")["operator"] == "first"


def test_a_name_is_plain_and_has_one_token(admin):
    admin.add_operator("oncall")
    assert admin.request("PUT", "/v1/operators/OnCall").status == 409
    assert admin.request("DELETE", "/v1/operators/nobody").status == 404
    for name in ("admin%20token", "-x", "x" * 65, "%C3%A9", "a%0Ab"):
        assert admin.request("PUT", f"/v1/operators/{name}").status == 400


def test_tokens_in_a_file_that_others_may_write_do_not_count(lone, admin):
    oncall = Admin(lone.http, admin.add_operator("oncall"))

    beside(lone, "operators").chmod(0o666)

    assert oncall.request("GET", "/v1/status").status == 503
    assert "mode 0600" in admin.request("GET", "/v1/operators").json()["error"]
    beside(lone, "operators").chmod(0o600)
    wait_for_value(lambda: oncall.request("GET", "/v1/status").status, 200)


def test_the_file_store_refuses_to_steer_the_router(lone, admin):
    edit = admin.get("/v1/policies") | {"router": {"*": {"weights": {"sc0": 1}}}}
    drain = {"reason": "", "router": True}
    for path, body, cause in [
        ("/v1/policies", edit, "federation store"),
        ("/v1/subclusters/sc1/drain", drain, "federation store"),
        ("/v1/subclusters/sc1/drain", drain | {"duration_seconds": 60}, "no duration"),
        ("/v1/subclusters/sc1/drain", drain | {"router_version": "new"}, "like 3.4.1"),
        ("/v1/nodes/vm-1/drain", drain, "hosts"),
    ]:
        reply = admin.request("PUT", path, body)
        assert (reply.status, cause in reply.json()["error"]) == (400, True), reply
    weights = ("policy", "set", "*", "--router-weights", "sc0=1")
    assert "federation store" in ctl("-c", lone.config, *weights, status=1).err
    assert admin.subclusters()["sc1"]["drain"] is None
