"""What ZooKeeper and its client refuse, or do unasked. No RM runs."""

from contextlib import closing

import pytest

from rig.admin import Admin
from rig.daemon import Daemon
from rig.driver import Driver
from rig.ports import free_address
from rig.wait import wait_for_value
from rig.zookeeper import HadoopPolicy, HadoopStore, ZooKeeper
from rig.zookeeper_relay import ZooKeeperRelay

HOME = {"policy": "home"}
OTHER_READERS = 200


@pytest.fixture(scope="module")
def server(federation, tmp_path_factory):
    """Its nodes have a long ACL."""
    folder = tmp_path_factory.mktemp("zookeeper")
    readers = [f"digest:reader{n}:{'A' * 27}=:r" for n in range(OTHER_READERS)]
    with (
        ZooKeeper(folder, more_acl=readers) as server,
        closing(Driver(federation.java, folder / "driver")) as driver,
    ):
        store = HadoopStore(driver, server)
        store.add_member("sc0", free_address(), free_address())
        store.set_policy("*", HadoopPolicy(manager="HomePolicyManager"))
        yield server


@pytest.fixture
def relay(server):
    with closing(ZooKeeperRelay(server.address)) as relay:
        yield relay


@pytest.fixture
def node(server, relay, tmp_path):
    """A daemon that is not yet started."""
    auth_file = tmp_path / "zookeeper.auth"
    auth_file.write_text(server.hadoop_settings()["hadoop.zk.auth"])
    daemon = Daemon(tmp_path)
    daemon.write_settings(
        home="sc0",
        ipc_listen=daemon.ipc,
        http_listen=daemon.http,
        local_dirs=[tmp_path],
        state_dir=daemon.state_dir,
        zookeeper={"address": relay.address, "auth_file": auth_file},
    )
    return daemon


def wait_for_healthy_store(daemon):
    """Unlike the API, the metrics do not make the daemon read again."""
    wait_for_value(lambda: Admin.of(daemon).metrics()["amrmproxy_store_healthy"], 1)


def put_policies(daemon, queues):
    admin = Admin.of(daemon)
    edit = {"version": admin.get("/v1/policies")["version"], "queues": {"*": HOME} | queues}
    return admin.request("PUT", "/v1/policies", edit)


def test_throttled_read_is_tried_again(relay, node):
    relay.throttle = "/policies/*"
    with node:
        wait_for_healthy_store(node)
    assert relay.throttle is None


def test_connection_that_breaks_under_a_send_ends_the_session(relay, node):
    relay.hang_up = True
    with node:
        wait_for_healthy_store(node)
    assert f"{relay.address}: connection loss" in node.process.log()


@pytest.mark.parametrize(
    ("queue", "reason"),
    [(name, "invisible character") for name in ("a\tb", "a\x7fb")]
    + [
        (name, "ZooKeeper cannot hold a queue named")
        for name in ("a/b", "a\x85b", "a\ue000b", "a\U0001f600b")
    ],
)
def test_queue_that_cannot_name_a_znode_is_refused(node, queue, reason):
    with node:
        reply = put_policies(node, {queue: HOME})
    assert reply.status == 400
    assert reason in reply.json()["error"]


def test_queue_may_have_letters_of_any_script(node):
    queue = "r\u00e9sum\u00e9-\u961f\u5217-\uff21"
    with node:
        assert queue in put_policies(node, {queue: HOME}).json()["queues"]


def test_acls_of_new_records_count_towards_the_size_of_an_edit(node):
    with node:
        reply = put_policies(node, {f"queue{n}": HOME for n in range(100)})
    assert reply.status == 400
    assert "the limit is 1000000" in reply.json()["error"]
