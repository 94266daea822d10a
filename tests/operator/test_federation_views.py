"""What an operator asks on a node without an AM, held against the real RMs' own figures."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from rig.client import Submission
from rig.ctl import ctl
from rig.daemon import PATIENT, Daemon
from rig.federation import Federation
from rig.java import read_site, write_site
from rig.job import Job
from rig.master import Ask
from rig.ports import free_port
from rig.subcluster import Host, node_address
from rig.wait import wait_for_value, wait_until

# The daemons cannot read Java's file of host names, so these hosts go by their addresses.
AM_NODE, OTHER_NODE, LABELLED_NODE = node_address(0, 0), node_address(1, 0), node_address(1, 1)
HOSTS = [[AM_NODE], [OTHER_NODE, LABELLED_NODE]]
HADOOP_USER = "hadoop-itself"
ROOT = "yarn.scheduler.capacity.root"


def change(file, settings):
    write_site(file, read_site(file) | settings)


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hadoop")
    federation = Federation(folder, 2, hosts=lambda n: [Host(h, "/rack", 8192) for h in HOSTS[n]])
    federation.configure(["default", "etl"])
    # Home keeps the defaults. sc1 has a label, and ACLs that let everybody see everything at first.
    conf = federation.subclusters["sc1"].conf_dir
    change(
        conf / "yarn-site.xml",
        {
            "yarn.acl.enable": True,
            "yarn.admin.acl": HADOOP_USER,
            "yarn.node-labels.enabled": True,
            "yarn.node-labels.fs-store.root-dir": (folder / "labels").as_uri(),
        },
    )
    labelled = {f"{q}.accessible-node-labels.fast.capacity": 100 for q in (ROOT, f"{ROOT}.etl")}
    change(conf / "capacity-scheduler.xml", labelled)
    return federation


@pytest.fixture(scope="module")
def hadoop(federation):
    # The RMs and the jobs have another user than the daemons, which are thus no administrators.
    with patch.dict(os.environ, HADOOP_USER_NAME=HADOOP_USER), federation.running() as cluster:
        federation.subclusters["sc1"].label(cluster.driver, LABELLED_NODE, "fast")
        yield cluster


@pytest.fixture
def cluster(hadoop):
    yield hadoop
    hadoop.clear()


@pytest.fixture
def nodes(cluster, tmp_path):
    port = free_port(AM_NODE, OTHER_NODE)
    own, other = (
        Daemon(tmp_path / host).configure(
            cluster.members,
            dirs,
            {"*": {"weights": {"sc0": 1, "sc1": 3}}},
            peer_listen=f"{host}:{port}",
            **PATIENT,
        )
        for host, dirs in ((AM_NODE, cluster.local_dirs), (OTHER_NODE, [tmp_path]))
    )
    with own, other:
        yield own, other


@pytest.fixture
def job(cluster, nodes):
    job = Job(cluster, nodes[0], cluster.new_application(Submission("etl", name="nightly load")))
    job.obtain(4)
    wait_for_value(cluster.live, {"sc0": 2, "sc1": 3})
    return job


@pytest.fixture
def ask(nodes):
    return lambda *command, status=0: ctl("-c", nodes[1].config, *command, status=status)


def test_jobs_queues_and_subclusters_agree_with_the_rms(cluster, job, ask):
    job.obtain(2, Ask(priority=2, label="fast"))
    job.ask(8, Ask(priority=3, memory_mb=8192))
    job.am.heartbeat_until(cluster.pending, {"sc0": 2, "sc1": 6})

    (listed,) = ask("applications", "--all", "--json").json()["applications"]
    queues = {queue["queue"]: queue for queue in ask("queues", "--json").json()["queues"]}
    subclusters = ask("subclusters", "--json").json()["subclusters"]

    held = {"sc0": 2, "sc1": 5}
    assert (listed["name"], listed["user"]) == ("nightly load", HADOOP_USER)
    assert (listed["queue"], listed["home"], listed["orphaned"]) == ("root.etl", "sc0", False)
    assert {part["id"]: part["containers"] for part in listed["subclusters"]} == held
    assert queues["root.default"]["subclusters"] == []
    assert queues["root.etl"]["weights"] == {"sc0": 0.25, "sc1": 0.75}
    cells = {cell["id"]: cell for cell in queues["root.etl"]["subclusters"]}
    assert {name: cell["containers"] for name, cell in cells.items()} == held
    assert {name: cell["pending_containers"] for name, cell in cells.items()} == cluster.pending()
    capacity = {member["id"]: member["capacity"] for member in subclusters}
    assert {name: c["containers"] for name, c in capacity.items()} == held
    assert {
        n: c["memory_mb"] - c["used_memory_mb"] for n, c in capacity.items()
    } == cluster.free_mb()


def test_explain_finds_the_ams_node_and_sums_what_the_rms_count(cluster, job, ask):
    def counted():
        return sum(report.memory_seconds for report in cluster.reports(job.application.id).values())

    job.ask(1, Ask(priority=3, memory_mb=8192))
    wait_until(lambda: cluster.reports(job.application.id)["sc1"].memory_seconds, "a second's use")

    before = counted()
    found = ask("explain", job.am.containers[-1].id, "--json").json()

    assert before <= found["memory_seconds"] <= counted()
    assert (found["id"], found["am_node"]) == (job.application.id, AM_NODE)
    assert [key["memory_mb"] for key in found["application"]["keys"]] == [8192]
    shown = {container["container"]: container for container in found["containers"]}
    assert set(shown) == {c.id for c in job.am.containers} | {job.application.tokens.parent.name}
    for name, container in shown.items():
        assert re.fullmatch(
            f"http://.*/node/containerlogs/{name}/{HADOOP_USER}", container["log_url"]
        )


def test_a_drain_waits_for_the_containers_of_other_nodes(job, ask):
    report = ask("drain", "sc1").out
    assert re.search(f"3 containers, of 1 .*\n.*\n{job.application.id} +{HADOOP_USER} ", report)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, "drain", "sc1", "--wait", "--timeout", "2m")
        job.am.release(job.am.containers)
        job.am.heartbeat()

    assert "No container remains in sc1" in waiting.result().out


def test_the_unmanaged_am_of_a_dead_node_is_an_orphan(cluster, nodes, job, ask):
    nodes[0].kill()
    cluster.clients["sc0"].kill(job.application.id)

    (listed,) = ask("applications", "--subcluster", "sc1", "--json").json()["applications"]

    assert (listed["orphaned"], listed["name"], listed["containers"]) == (True, "nightly load", 3)


def test_what_acls_hide_is_not_shown_as_nothing(federation, cluster, job, ask, request):
    sc1 = federation.subclusters["sc1"]

    def let_administer(acl):
        change(sc1.conf_dir / "capacity-scheduler.xml", {f"{ROOT}.acl_administer_queue": acl})
        sc1.refresh_queues(cluster.driver)

    let_administer(HADOOP_USER)
    request.addfinalizer(lambda: let_administer("*"))

    listing = ask("applications", "--all", "--json", status=1)
    found = ask("explain", job.application.id, "--json").json()
    remaining = ask("drain", "sc1", "--json").json()["remaining"]

    (listed,) = listing.json()["applications"]
    assert [part["containers"] for part in listed["subclusters"]] == [2, None]
    assert "yarn.admin.acl" in listing.err
    assert len(found["containers"]) == 5
    assert remaining["containers"] == 3
