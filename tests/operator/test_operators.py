"""Operators' own tokens in ZooKeeper, on nodes that run no application."""

import hashlib
import json
import time
from contextlib import ExitStack

import pytest

from rig.admin import Admin
from rig.daemon import Daemon
from rig.openapi import CheckedAdmin
from rig.wait import wait_for_value

NODE = "/federationstore/amrmproxy/operators"
PAUSE_SECONDS = 5


@pytest.fixture
def start_node(federation, cluster, tmp_path):
    """Starts a daemon whose password for ZooKeeper is private."""
    auth_file = tmp_path / "zookeeper.auth"
    auth_file.touch(0o600)
    auth_file.write_text(federation.zookeeper.hadoop_settings()["hadoop.zk.auth"])

    def start(name):
        node = Daemon(tmp_path / name)
        node.configure_from_hadoop(federation.home.conf_dir, zookeeper={"auth_file": auth_file})
        return stack.enter_context(node)

    with ExitStack() as stack:
        yield start
    federation.zookeeper.start()
    federation.zookeeper.run(f"delete {NODE}")


def status_with(token, node):
    return Admin(node.http, token).request("GET", "/v1/activity").status


def test_a_token_names_its_author_on_an_idle_node_until_it_is_revoked(federation, start_node):
    admin, idle = CheckedAdmin.of(start_node("first")), start_node("idle")
    token = admin.add_operator("oncall")
    oncall = CheckedAdmin(idle.http, token)

    oncall.set_policies({"*": {"policy": "home"}})
    oncall.drain("sc1")
    drain = admin.subclusters()["sc1"]["drain"]
    oncall.undrain("sc1")

    assert (drain["author"], drain["router"]) == ("oncall", False)
    assert admin.get("/v1/policies/history")["history"][0]["author"] == "oncall"
    stored = federation.zookeeper.run(f"get {NODE}")
    assert ("oncall" in stored, token.rpartition(".")[2] in stored) == (True, False)
    admin.call("DELETE", "/v1/operators/oncall")
    assert status_with(token, idle) == 401


def test_wrong_tokens_cause_few_readings_and_lock_nobody_out(federation, start_node):
    admin, node = Admin.of(start_node("first")), start_node("second")
    known = admin.add_operator("known")
    assert status_with(known, node) == 200
    packets, began = federation.zookeeper.figure("packets_received"), time.monotonic()

    assert {status_with(f"operator.known.{n:064}", node) for n in range(300)} == {401}

    # A reading takes three packets and a session. The RMs' own sessions add a few.
    pauses = 1 + (time.monotonic() - began) / PAUSE_SECONDS
    assert federation.zookeeper.figure("packets_received") - packets < 50 * pauses
    assert status_with(known, node) == 200
    new = admin.add_operator("new")
    wait_for_value(lambda: status_with(new, node), 200)


def test_a_digest_made_without_the_password_does_not_count(federation, start_node):
    node = start_node("first")
    Admin.of(node).add_operator("first")
    token = f"operator.job.{'0' * 64}"
    digest = hashlib.sha256(f" {token}".encode()).hexdigest()
    planted = {"format": 1, "operators": {"job": {"digest": digest}}}

    federation.zookeeper.run(f"set {NODE} {json.dumps(planted, separators=(',', ':'))}")

    assert Admin.of(node).get("/v1/operators")["operators"][0]["name"] == "job"
    assert status_with(token, node) == 401


def test_no_token_is_taken_while_a_revocation_could_be_missed(federation, start_node):
    node = start_node("first")
    token = Admin.of(node).add_operator("oncall")

    federation.zookeeper.stop()

    assert status_with(token, node) == 503
    assert status_with(Admin.of(node).token, node) == 200


def test_a_password_that_jobs_can_read_allows_no_tokens(daemon):
    refusal = CheckedAdmin.of(daemon).request("PUT", "/v1/operators/oncall")
    assert (refusal.status, "auth_file" in refusal.json()["error"]) == (400, True)
    assert status_with(f"operator.oncall.{'0' * 64}", daemon) == 401
