"""Each test gets empty sub-clusters and a daemon of its own, and runs on Hadoop and on amrmsim."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import pytest

from rig.client import Submission
from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.driver import Driver
from rig.federation import Federation, running_cluster
from rig.java import Java
from rig.master import Master
from rig.sim import Sim

# A test picks its policy by picking its queue. "default" has none of its own.
POLICIES = {
    "*": {"policy": "locality-multicast"},
    "root.weighted": {
        "policy": "locality-multicast",
        "weights": {"sc0": 0.5, "sc1": 0.3, "sc2": 0.2},
        "alpha": 0,
    },
    "headroom": {"policy": "locality-multicast", "alpha": 1},
    "eager": {"policy": "locality-multicast", "start_at_register": True},
    "broadcast": {"policy": "broadcast"},
    "home": {"policy": "home"},
    "reject": {"policy": "reject"},
}
QUEUES = ["default" if name == "*" else name.removeprefix("root.") for name in POLICIES]


@pytest.fixture(scope="session")
def federation(tmp_path_factory: pytest.TempPathFactory) -> Federation:
    federation = Federation(tmp_path_factory.mktemp("hadoop"))
    federation.configure(QUEUES)
    return federation


hadoop = pytest.fixture(running_cluster, scope="session")


@pytest.fixture(scope="session")
def amrmsim(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    folder = tmp_path_factory.mktemp("amrmsim")
    java = Java(folder)
    with Sim(folder) as sim:
        java.write_hosts({})
        java.write_racks(sim.machines, {})
        with closing(Driver(java, folder / "driver")) as driver:
            yield Cluster(driver, folder, sim.members, sim.local_dirs, Path(os.devnull))


@pytest.fixture(params=["hadoop", "amrmsim"])
def cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    cluster: Cluster = request.getfixturevalue(request.param)
    yield cluster
    cluster.clear()


@pytest.fixture
def daemon(cluster: Cluster, tmp_path: Path) -> Iterator[Daemon]:
    daemon = Daemon(tmp_path)
    daemon.configure(cluster.members, cluster.local_dirs, POLICIES, cluster.machines(), **PATIENT)
    with daemon:
        yield daemon


@pytest.fixture
def start_am(cluster: Cluster, daemon: Daemon) -> Callable[[str], Master]:
    """Gives the AM of a new application in a queue, registered through the daemon."""

    def start(queue: str) -> Master:
        master = cluster.master(daemon.ipc, cluster.new_application(Submission(queue)).tokens)
        master.register()
        return master

    return start
