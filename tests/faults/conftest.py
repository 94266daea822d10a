"""Each test gets real sub-clusters, empty and with RM recovery, and a daemon of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.daemon import Daemon
from rig.federation import Federation, running_cluster
from rig.job import Job

POLICIES = {"*": {"policy": "locality-multicast", "alpha": 0}}
RECOVERY = {
    "yarn.resourcemanager.recovery.enabled": True,
    "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 1000,
}


@pytest.fixture(scope="session")
def federation(tmp_path_factory: pytest.TempPathFactory) -> Federation:
    federation = Federation(tmp_path_factory.mktemp("hadoop"), home_rms=2)
    federation.configure(["default"], RECOVERY)
    return federation


hadoop = pytest.fixture(running_cluster, scope="session")


@pytest.fixture
def cluster(federation: Federation, hadoop: Cluster) -> Iterator[Cluster]:
    yield hadoop
    # A test that failed may have left an RM dead.
    federation.start(hadoop)
    hadoop.clear()


@pytest.fixture
def start_daemon(cluster: Cluster, tmp_path: Path) -> Iterator[Callable[..., Daemon]]:
    """Starts the daemon of one more node, with these settings. The daemons share no state."""
    daemons: list[Daemon] = []

    def start(**settings: object) -> Daemon:
        daemons.append(Daemon(tmp_path / f"node-{len(daemons)}"))
        daemons[-1].configure(cluster.members, cluster.local_dirs, POLICIES, cluster.machines())
        daemons[-1].write_settings(log_level="debug", **settings)
        return stack.enter_context(daemons[-1])

    with ExitStack() as stack:
        yield start


@pytest.fixture
def daemon(start_daemon: Callable[..., Daemon]) -> Daemon:
    return start_daemon()


@pytest.fixture
def job(cluster: Cluster, daemon: Daemon) -> Job:
    return Job(cluster, daemon, cluster.new_application())
