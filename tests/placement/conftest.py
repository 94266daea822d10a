"""All tests share one real federation, whose schedulers have their default locality delays."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.federation import Federation, running_cluster
from rig.site import Site, site_hosts


@pytest.fixture(scope="session")
def federation(tmp_path_factory: pytest.TempPathFactory) -> Federation:
    federation = Federation(tmp_path_factory.mktemp("hadoop"), hosts=site_hosts)
    federation.configure(["default"], default_delays=True)
    return federation


hadoop = pytest.fixture(running_cluster, scope="session")


@pytest.fixture
def cluster(hadoop: Cluster) -> Iterator[Cluster]:
    yield hadoop
    hadoop.clear()


@pytest.fixture
def site(cluster: Cluster, tmp_path: Path) -> Iterator[Site]:
    with ExitStack() as stack:
        yield Site(cluster, len(cluster.members), tmp_path, stack)


@pytest.fixture
def plain(cluster: Cluster, tmp_path: Path) -> Iterator[Site]:
    """Home's RM alone."""
    with ExitStack() as stack:
        yield Site(cluster, 1, tmp_path, stack)
