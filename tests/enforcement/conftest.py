"""One federation behind a Router runs everything. Each test gets a daemon and its redirect."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.enforced_federation import EnforcedFederation
from rig.frameworks import Gateway, open_gateway, resource_profiles
from rig.java import write_site
from rig.namespace import require_loopback_only
from rig.redirect import Redirect
from rig.subcluster import Host, recovering, three_hosts

# By default an RM gives up avoiding a failed AM's node when that is a fifth of its nodes.
RETRY_ELSEWHERE = {"yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold": 0.9}


@pytest.fixture(scope="session")
def federation(tmp_path_factory: pytest.TempPathFactory) -> EnforcedFederation:
    require_loopback_only()
    folder = tmp_path_factory.mktemp("hadoop")

    def hosts(index: int) -> Sequence[Host]:
        return recovering(three_hosts(index), index, folder / "recovery")

    federation = EnforcedFederation(folder, hosts)
    federation.configure_for_jobs({**resource_profiles(federation), **RETRY_ELSEWHERE})
    federation.roll_keys_on_demand()
    return federation


@pytest.fixture(scope="session")
def routed(federation: EnforcedFederation) -> Iterator[Cluster]:
    with federation.running() as cluster:
        try:
            federation.start_router(federation.store)
            yield cluster
        finally:
            federation.router.stop()


@pytest.fixture
def daemon(federation: EnforcedFederation, routed: Cluster, tmp_path: Path) -> Iterator[Daemon]:
    with federation.configure_daemon(tmp_path / "daemon", log_level="debug", **PATIENT) as daemon:
        yield daemon


@pytest.fixture
def redirect(federation: EnforcedFederation, daemon: Daemon) -> Iterator[Redirect]:
    """It is on."""
    federation.redirect.start(daemon)
    yield federation.redirect
    federation.redirect.stop()


@pytest.fixture
def cluster(
    federation: EnforcedFederation, routed: Cluster, redirect: Redirect
) -> Iterator[Cluster]:
    yield routed
    federation.start(routed)
    routed.clear()


@pytest.fixture
def gateway(federation: EnforcedFederation, cluster: Cluster, tmp_path: Path) -> Iterator[Gateway]:
    """Its files name the Router, and nothing else of the federation."""
    with open_gateway(federation, cluster, tmp_path / "gateway") as gateway:
        write_site(gateway.conf_dir / "yarn-site.xml", federation.router.client_site())
        yield gateway
