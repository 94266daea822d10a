"""One real federation on Hadoop's default limits and delays. Each test has a daemon on ours."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.daemon import Daemon
from rig.default_federation import DefaultFederation
from rig.federation import running_cluster
from rig.job import Job
from rig.zookeeper import HadoopPolicy

BY_CORES_TOO = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"


@pytest.fixture(scope="session")
def federation(tmp_path_factory: pytest.TempPathFactory) -> DefaultFederation:
    federation = DefaultFederation(tmp_path_factory.mktemp("hadoop"))
    # So that one test has a home that counts cores, beside secondaries on the default that do not.
    federation.write_queues("sc0", {"resource-calculator": BY_CORES_TOO})
    # By default an RM remembers 1,000 applications, too many to wait for it to forget one.
    federation.change_site("sc2", {"yarn.resourcemanager.max-completed-applications": 2})
    # By default no RM preempts. This one does, with the default delays.
    federation.change_site("sc1", {"yarn.resourcemanager.scheduler.monitor.enable": True})
    return federation


hadoop = pytest.fixture(running_cluster, scope="session")


@pytest.fixture
def cluster(federation: DefaultFederation, hadoop: Cluster) -> Iterator[Cluster]:
    even = dict.fromkeys(hadoop.clients, 1)
    federation.store.set_policy("*", HadoopPolicy(even, even))
    yield hadoop
    hadoop.clear()
    for name in federation.subclusters:
        federation.refresh_queues(hadoop.driver, name, {})


@pytest.fixture
def daemon(federation: DefaultFederation, cluster: Cluster, tmp_path: Path) -> Iterator[Daemon]:
    with Daemon(tmp_path).configure_from_hadoop(federation.home.conf_dir) as daemon:
        yield daemon


@pytest.fixture
def job(cluster: Cluster, daemon: Daemon) -> Job:
    return Job(cluster, daemon, cluster.new_application())
