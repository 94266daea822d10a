"""One federation runs all the jobs. Each test gets a daemon, and a gateway to submit from."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.federation import Federation, running_cluster
from rig.frameworks import Gateway, install_shuffle, node_settings, open_gateway
from rig.namespace import require_loopback_only

POLICIES = {"*": {"policy": "locality-multicast", "alpha": 0}}
RECOVERY = {
    "yarn.resourcemanager.recovery.enabled": True,
    "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 1000,
}
OPPORTUNISTIC = {
    "yarn.resourcemanager.opportunistic-container-allocation.enabled": True,
    "yarn.nodemanager.opportunistic-containers-max-queue-length": 10,
}


@pytest.fixture(scope="session")
def loopback_only() -> None:
    require_loopback_only()


@pytest.fixture(scope="session")
def federation(loopback_only: None, tmp_path_factory: pytest.TempPathFactory) -> Federation:
    federation = Federation(tmp_path_factory.mktemp("hadoop"), home_rms=2)
    install_shuffle(federation)
    federation.configure(["default"], {**RECOVERY, **OPPORTUNISTIC, **node_settings(federation)})
    return federation


cluster = pytest.fixture(running_cluster, scope="session")


@pytest.fixture
def proxies() -> Iterator[ExitStack]:
    """Holds the daemons until the gateway's job has gone. Its AM can outlive its client."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def daemon(cluster: Cluster, proxies: ExitStack, tmp_path: Path) -> Daemon:
    daemon = Daemon(tmp_path / "daemon")
    daemon.configure(cluster.members, cluster.local_dirs, POLICIES, cluster.machines())
    daemon.write_settings(log_level="debug", **PATIENT)
    return proxies.enter_context(daemon)


@pytest.fixture
def gateway(
    federation: Federation, cluster: Cluster, proxies: ExitStack, tmp_path: Path
) -> Iterator[Gateway]:
    with open_gateway(federation, cluster, tmp_path / "gateway") as gateway:
        yield gateway
