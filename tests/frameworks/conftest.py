"""One federation runs all the jobs. Each test gets a daemon, and a gateway to submit from."""

import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.federation import Federation, running_cluster
from rig.frameworks import Gateway, install_shuffle, node_settings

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
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("these servers listen on every interface: run under scripts/loopback-only")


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
    with closing(Gateway(federation, tmp_path / "gateway")) as gateway:
        yield gateway
    # A test that failed may have left an RM dead, and its job running.
    federation.start(cluster)
    for application_id in set(re.findall(r"application_\d+_\d+", gateway.process.log())):
        cluster.adopt(application_id)
    cluster.clear()
