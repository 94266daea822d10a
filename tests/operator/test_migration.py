"""A federation half-way through docs/migration.md: home has one node with each kind of proxy.

This is a federation of its own.
"""

import itertools
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from rig.client import Submission
from rig.cluster import Application, Cluster
from rig.daemon import PATIENT, Daemon
from rig.driver import JavaError
from rig.federation import Federation
from rig.java import write_site
from rig.job import Job
from rig.master import Ask, Container
from rig.ports import free_port
from rig.relay import Relay
from rig.stored_federation import StoredFederation
from rig.subcluster import Host, node_address
from rig.wait import wait_for_value
from rig.zookeeper import HadoopPolicy, HadoopStore

HADOOPS, OURS = "hadoops", "ours"
BOTH_WAYS = [(HADOOPS, OURS), (OURS, HADOOPS)]
NODE_MB = 8192
WEIGHTS = {"sc0": 0.5, "sc1": 0.25, "sc2": 0.25}


@dataclass
class Node:
    ipc: str
    folder: Path


class Usher:
    """Decides where an AM starts, with an older application that takes the other node whole."""

    def __init__(self, cluster: Cluster, store: HadoopStore, stand_in: Path) -> None:
        self._cluster = cluster
        self._store = store
        self._stand_in = stand_in
        self._blocker = cluster.direct_master(cluster.home)
        self._priorities = itertools.count()

    def submit(self, host: str, script: Path | None = None, routed: bool = True) -> Application:
        """If `routed`, the store has the record that a Router would write before the AM starts."""
        cluster, blocker = self._cluster, self._blocker
        blocks = {name: blocker.obtain(1, self._all_of(name)) for name in (HADOOPS, OURS)}
        application_id = cluster.submit(
            Submission(script=script or self._stand_in, max_attempts=2, keep_containers=True)
        )
        if routed:
            self._store.add_application(application_id, cluster.home, log_pattern=".*")
        self._release(blocks.pop(host))
        application = cluster.await_attempt(application_id, attempt=1)
        self._release(*blocks.values())
        return application

    def retry_away_from(self, host: str, application: Application) -> Application:
        self._blocker.ask(1, self._all_of(host))
        self._blocker.heartbeat()
        retried = self._cluster.retry(application)
        self._blocker.finish()
        assert host not in retried.tokens.relative_to(self._stand_in.parent).parts
        return retried

    def _all_of(self, host: str) -> Ask:
        return Ask(next(self._priorities), NODE_MB, hosts=(host,), strict=True)

    def _release(self, containers: Sequence[Container]) -> None:
        self._blocker.release(containers)
        self._blocker.heartbeat()


@pytest.fixture(scope="module")
def port() -> int:
    """Each node serves AMs at this port of its own address."""
    return free_port(node_address(0, 0), node_address(0, 1))


@pytest.fixture(scope="module")
def federation(tmp_path_factory: pytest.TempPathFactory, port: int) -> StoredFederation:
    hadoops_proxy = {
        "yarn.nodemanager.amrmproxy.enabled": True,
        "yarn.nodemanager.amrmproxy.address": f"{HADOOPS}:{port}",
        "yarn.nodemanager.amrmproxy.interceptor-class.pipeline": (
            "org.apache.hadoop.yarn.server.nodemanager.amrmproxy.FederationInterceptor"
        ),
        "yarn.federation.amrmproxy.hb.maximum.wait.ms": 200,
        # Without this it takes the address of an RM from the store only if that is one of a pair.
        "yarn.federation.non-ha.enabled": True,
    }

    def hosts(index: int) -> Sequence[Host]:
        if index:
            return [Host(f"node-{index}", f"/rack-{index}")]
        return [Host(HADOOPS, "/rack-a", NODE_MB, hadoops_proxy), Host(OURS, "/rack-b", NODE_MB)]

    federation = StoredFederation(tmp_path_factory.mktemp("mixed"), hosts=hosts)
    federation.configure(["default"])
    return federation


@pytest.fixture(scope="module")
def hadoop(federation: StoredFederation) -> Iterator[Cluster]:
    with federation.running() as cluster:
        federation.store.set_policy("*", HadoopPolicy(WEIGHTS, WEIGHTS))
        yield cluster


@pytest.fixture
def cluster(hadoop: Cluster) -> Iterator[Cluster]:
    yield hadoop
    hadoop.clear()


@pytest.fixture
def daemon(federation: Federation, cluster: Cluster, port: int, tmp_path: Path) -> Iterator[Daemon]:
    """It can read the tokens of both nodes, so that it can also stand for a switched one."""
    daemon = Daemon(tmp_path / OURS)
    daemon.ipc = f"{federation.home.addresses[OURS]}:{port}"
    daemon.configure_from_hadoop(
        federation.home.conf_dir, local_dirs=federation.home.local_dirs, **PATIENT
    )
    with daemon:
        yield daemon


@pytest.fixture
def nodes(federation: Federation, daemon: Daemon, port: int, tmp_path: Path) -> dict[str, Node]:
    addresses = federation.home.addresses
    return {host: Node(f"{ip}:{port}", tmp_path) for host, ip in addresses.items()}


@pytest.fixture
def usher(federation: Federation, cluster: Cluster, store: HadoopStore) -> Usher:
    return Usher(cluster, store, federation.home.stand_in)


def fail_over(cluster, nodes, usher, old, new):
    """Crashes an attempt that has a task in sc1. Returns the next, and a probe of that task."""
    first = Job(cluster, nodes[old], usher.submit(old))
    task = first.run_in("sc1")
    second = Job(cluster, nodes[new], usher.retry_away_from(old, first.application))
    return second, lambda: first.is_running(task)


@pytest.mark.parametrize("host", [HADOOPS, OURS])
def test_the_same_job_follows_the_stores_weights_on_either_node(
    federation, cluster, daemon, usher, port, tmp_path, host
):
    job = tmp_path / "job"
    address = f"${{env.NM_HOST}}:{port}"
    write_site(job / "yarn-site.xml", {"yarn.resourcemanager.scheduler.address": address})
    task, master = job / "task.sh", job / "master.sh"
    task.write_text(f'echo "$NM_HOST" >{shlex.quote(str(job))}/"$CONTAINER_ID".host\n')
    command = federation.java.command(job, "rig.ScriptMaster", 8, task)
    master.write_text(f"exec {shlex.join(command)}")

    application = usher.submit(host, master)

    cluster.await_exit(application.id, timeout=180)
    wait_for_value(
        lambda: cluster.final_statuses(application.id), dict.fromkeys(WEIGHTS, "SUCCEEDED")
    )
    owners = {machine.host: machine.subcluster for machine in cluster.machines()}
    ran_in = Counter(owners[file.read_text().strip()] for file in job.glob("*.host"))
    assert ran_in == {"sc0": 4, "sc1": 2, "sc2": 2}
    served = {
        HADOOPS: f"Application {application.id} belongs" in federation.home.node_managers.log(),
        OURS: application.id in daemon.log(),
    }
    assert [name for name in served if served[name]] == [host]


def test_retry_under_the_daemon_ends_what_hadoops_proxy_left(cluster, daemon, nodes, usher):
    second, task_runs = fail_over(cluster, nodes, usher, HADOOPS, OURS)

    second.am.heartbeat_until(task_runs, False)

    daemon.wait_for_log("uam_stale.*sc1")
    assert second.am.inherited == []
    assert second.spread(second.obtain(6)) == {"sc0": 4, "sc2": 2}
    second.finish()


def test_daemon_ends_with_the_job_what_hadoops_proxy_could_not_take(cluster, daemon, nodes, usher):
    second, task_runs = fail_over(cluster, nodes, usher, OURS, HADOOPS)

    assert second.am.inherited == []
    second.run_in("sc0")
    second.run_in("sc2")
    daemon.wait_for_log("uam_handed_over")
    daemon.kill()
    daemon.start()
    assert task_runs()

    second.am.finish()

    second.wait_until_gone()
    wait_for_value(task_runs, False)
    assert cluster.final_statuses(second.application.id)["sc1"] == "SUCCEEDED"


@pytest.mark.parametrize(("old", "new"), BOTH_WAYS)
def test_running_am_is_refused_once_the_other_proxy_has_its_address(
    cluster, nodes, usher, old, new
):
    with closing(Relay(nodes[old].ipc)) as address:
        first = Job(cluster, replace(nodes[old], ipc=address.address), usher.submit(old))
        task = first.run_in("sc1")

        address.redirect(nodes[new].ipc)

        with pytest.raises(JavaError, match="InvalidToken"):
            first.am.heartbeat()
    assert first.is_running(task)
    second = Job(cluster, nodes[new], usher.retry_away_from(old, first.application))
    second.run_in("sc2")
    second.am.finish()
    wait_for_value(lambda: first.is_running(task), False)
    second.wait_until_gone()


def test_only_the_daemon_serves_a_job_that_bypassed_the_router(cluster, nodes, usher):
    job = Job(cluster, nodes[OURS], usher.submit(OURS, routed=False))
    job.run_in("sc1")
    job.finish()

    with pytest.raises(JavaError, match="InvalidToken"):
        Job(cluster, nodes[HADOOPS], usher.submit(HADOOPS, routed=False))
