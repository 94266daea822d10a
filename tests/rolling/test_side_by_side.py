"""Today's daemon and that of the last release, on one store and on one node's state."""

import json
from contextlib import ExitStack, closing

import pytest

from rig.admin import Admin
from rig.daemon import PATIENT, Daemon
from rig.deployment import Job
from rig.driver import Driver
from rig.ipc import ask
from rig.java import Java
from rig.paths import BUILD, program
from rig.sim import Sim
from rig.wait import wait_for_value
from rig.zookeeper import HadoopPolicy, HadoopStore, ZooKeeper

PROGRAMS = {"old": BUILD / "previous/amrmproxy", "new": program("amrmproxy")}
EVEN = {"sc0": 1, "sc1": 1}
BOTH_WAYS = pytest.mark.parametrize(("one", "other"), [("old", "new"), ("new", "old")])


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    java = Java(folder)
    java.write_hosts({})
    with closing(Driver(java, folder / "driver")) as driver:
        yield driver


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def sim(stack, tmp_path):
    return stack.enter_context(Sim(tmp_path / "sim"))


@pytest.fixture(params=["zookeeper", "file"])
def store(request, stack, sim, tmp_path):
    """The settings that put a daemon on it."""
    if request.param == "file":
        holder = Daemon(tmp_path / "shared")
        holder.write_policies({"*": {"weights": EVEN}})
        return {"policy_file": holder.policy_file}
    server = stack.enter_context(ZooKeeper(tmp_path / "zookeeper"))
    hadoop = HadoopStore(request.getfixturevalue("driver"), server)
    for member in sim.members:
        hadoop.add_member(member.id, member.scheduler_address, member.client_address)
    hadoop.set_policy("*", HadoopPolicy(EVEN, EVEN))
    auth_file = tmp_path / "zookeeper.auth"
    auth_file.touch(mode=0o600)
    auth_file.write_text(server.hadoop_settings()["hadoop.zk.auth"])
    return {"subclusters": None, "zookeeper": {"address": server.address, "auth_file": auth_file}}


@pytest.fixture
def nodes(stack, sim, store, tmp_path):
    nodes = {}
    for name, path in PROGRAMS.items():
        daemon = Daemon(tmp_path / name).configure(sim.members, sim.local_dirs, **PATIENT)
        daemon.write_settings(**store)
        daemon.program = path
        nodes[name] = stack.enter_context(daemon)
    return nodes


@pytest.fixture
def start_job(stack, sim):
    def start(daemon):
        job = Job(sim, daemon, sim.submit())
        stack.callback(lambda: job.connection.close())
        return job

    return start


@pytest.fixture
def waiting_job(sim, start_job):
    def start(daemon):
        job = start_job(daemon)
        for member in sim.members:
            sim.command("fill", subcluster=member.id)
        job.allocate(asks=[ask(8)])
        job.await_pending(sc0=4, sc1=4)
        return job

    return start


def are_healthy(nodes):
    return all(Admin.of(node).get("/v1/status")["store"]["healthy"] for node in nodes.values())


@BOTH_WAYS
def test_edits_drains_and_rollbacks_through_one_reach_the_jobs_of_the_other(
    nodes, waiting_job, one, other
):
    job, admin = waiting_job(nodes[other]), Admin.of(nodes[one])

    first = admin.set_policies({"*": {"weights": {"sc0": 1, "sc1": 3}}}, comment="first")["version"]
    job.await_pending(sc0=2, sc1=6)
    admin.drain("sc1")
    job.await_pending(sc0=8, sc1=0)
    Admin.of(nodes[other]).undrain("sc1")
    wait_for_value(lambda: admin.subclusters()["sc1"]["drain"], None)
    admin.set_policies({"*": {"weights": {"sc0": 1}}})
    job.await_pending(sc0=8, sc1=0)
    version = admin.get("/v1/policies")["version"]
    admin.call("POST", "/v1/policies/rollback", {"version": version, "to": first})

    job.await_pending(sc0=2, sc1=6)
    assert are_healthy(nodes)


@BOTH_WAYS
def test_neither_overwrites_an_edit_of_the_other(nodes, one, other):
    stale = Admin.of(nodes[other]).get("/v1/policies")["version"]
    Admin.of(nodes[one]).set_policies({"*": {"policy": "home"}})

    reply = Admin.of(nodes[other]).request("PUT", "/v1/policies", {"version": stale, "queues": {}})

    assert reply.status == 409


@pytest.mark.parametrize("store", ["zookeeper"], indirect=True)
def test_the_old_one_follows_a_policy_with_a_new_key_and_keeps_that_key(nodes, waiting_job):
    job = waiting_job(nodes["old"])
    old, new = Admin.of(nodes["old"]), Admin.of(nodes["new"])

    new.set_policies({"*": {"weights": {"sc0": 1, "sc1": 3}, "small_job_containers": 4}})
    job.await_pending(sc0=2, sc1=6)
    old.set_policies(old.get("/v1/policies")["queues"] | {"etl": {"policy": "home"}})

    assert new.get("/v1/policies")["queues"]["*"]["small_job_containers"] == 4
    assert are_healthy(nodes)


@pytest.mark.parametrize("store", ["zookeeper"], indirect=True)
def test_the_old_one_takes_a_queue_with_a_gang_from_the_store_the_history_and_the_cache(nodes):
    old, new = Admin.of(nodes["old"]), Admin.of(nodes["new"])
    gang = {"*": {"weights": EVEN, "placement": {"gang": {"size": 4}}}}
    plain = {"*": {"weights": EVEN, "placement": {}}}
    first = new.set_policies(gang)["version"]
    wait_for_value(lambda: old.get("/v1/policies")["queues"], plain)

    second = new.set_policies({"*": {"policy": "home"}})["version"]
    wait_for_value(lambda: old.get("/v1/policies")["version"], second)
    third = old.call("POST", "/v1/policies/rollback", {"version": second, "to": first})
    assert third["queues"] == plain

    wait_for_value(lambda: new.get("/v1/policies")["version"], third["version"])
    last = new.call("POST", "/v1/policies/rollback", {"version": third["version"], "to": first})
    assert last["queues"] == gang
    node = nodes["new"]
    cache = node.state_dir / "zookeeper.json"
    wait_for_value(lambda: json.loads(cache.read_text())["view"]["version"], last["version"])
    node.stop()
    node.program = PROGRAMS["old"]
    node.start()
    assert "store_cache_failed" not in node.log()


def test_a_job_goes_on_through_an_upgrade_and_a_rollback_of_its_node(nodes, start_job):
    node = nodes["old"]
    job = start_job(node)
    held = 0
    for release in ("new", "old", "new"):
        job.allocate(asks=[ask(4)])
        held += 4
        assert job.settle(held) == {"sc0": held // 2, "sc1": held // 2}
        node.program = PROGRAMS[release]
        node.restart()
        job.reconnect()

    assert job.settle(held) == {"sc0": 6, "sc1": 6}
    job.finish()
    assert "attempt_adopted" not in node.log()
