"""RMs that subtract the grants which an AM has yet to fetch from each count that it sends.

Where that leaves less than 0, they take grants back, and report those as completed. Hadoop has this
from 3.5. Only scripts/test-versions names this file; the `hadoop` suite does not collect it.
"""

from collections.abc import Iterator
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.federation import Federation
from rig.job import Job
from rig.master import Ask
from rig.wait import wait_for_value

pytestmark = pytest.mark.parametrize("cluster", ["correcting"], indirect=True)

AUTOCORRECT = {"yarn.resourcemanager.scheduler.autocorrect.container.allocation": True}


@pytest.fixture(scope="module")
def pair(tmp_path_factory: pytest.TempPathFactory) -> Federation:
    federation = Federation(tmp_path_factory.mktemp("correcting"), size=2)
    federation.configure(["default"], AUTOCORRECT)
    return federation


@pytest.fixture(scope="module")
def correcting(pair: Federation) -> Iterator[Cluster]:
    with pair.running() as cluster:
        yield cluster


@pytest.fixture
def job(cluster: Cluster, tmp_path: Path) -> Iterator[Job]:
    daemon = Daemon(tmp_path)
    daemon.configure(cluster.members, cluster.local_dirs, machines=cluster.machines(), **PATIENT)
    with daemon:
        job = Job(cluster, daemon, cluster.new_application())
        job.run_everywhere()
        yield job


def leave_unfetched(cluster: Cluster, job: Job, count: int, ask: Ask) -> None:
    """Has the RMs grant that many, with no heartbeat of the AM afterwards."""
    before = sum(cluster.live().values())
    job.ask(count, ask)
    wait_for_value(lambda: sum(cluster.live().values()), before + count)


def taken_back(pair: Federation, job: Job) -> int:
    logs = "".join(subcluster.resource_manager.log() for subcluster in pair.subclusters.values())
    numbers = job.application.id.removeprefix("application")
    return sum(numbers in line and "ALLOCATED to EXPIRED" in line for line in logs.splitlines())


def on_host(host: str) -> Ask:
    return Ask(hosts=(host,), strict=True)


def test_am_does_not_hear_of_grants_that_a_lower_count_takes_back(
    pair: Federation, cluster: Cluster, job: Job
) -> None:
    leave_unfetched(cluster, job, 12, Ask())

    job.withdraw(8)
    job.collect()

    job.finish()
    assert taken_back(pair, job) == 8


def test_higher_count_is_met_in_full(cluster: Cluster, job: Job) -> None:
    leave_unfetched(cluster, job, 4, Ask())

    job.obtain(6)

    job.finish()


@pytest.mark.parametrize("subcluster", ["sc0", "sc1"])
def test_ask_is_met_after_a_cancelled_host_has_taken_its_grants_back(
    pair: Federation, cluster: Cluster, job: Job, subcluster: str
) -> None:
    leave_unfetched(cluster, job, 2, on_host(f"{subcluster}-a"))

    job.withdraw(2, on_host(f"{subcluster}-a"))
    containers = job.obtain(2, on_host(f"{subcluster}-b"))

    assert [container.host for container in containers] == [f"{subcluster}-b"] * 2
    job.finish()
    assert taken_back(pair, job) == 2


def test_ask_for_one_host_is_met_though_grants_on_another_were_subtracted(
    cluster: Cluster, job: Job
) -> None:
    leave_unfetched(cluster, job, 2, on_host("sc1-a"))

    containers = job.obtain(2, on_host("sc1-b"))

    assert sorted(container.host for container in containers) == ["sc1-a"] * 2 + ["sc1-b"] * 2
    job.finish()
