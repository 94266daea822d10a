"""A secondary whose queue may grow beyond its guaranteed share, and may be preempted for that."""

import time

import pytest

from rig.daemon import NO_STALLS
from rig.default_federation import HOST_MB
from rig.job import Job
from rig.master import Ask

WHOLE_HOST = Ask(memory_mb=HOST_MB)
# By default an RM preempts no container that is larger than a tenth of its sub-cluster.
TASK_MB = 2048
AM_HEARTBEAT = 1
# After so long without news, the daemon's pause between calls to a secondary is at its longest.
QUIET_HEARTBEATS = 23


@pytest.fixture
def job(federation, cluster, daemon):
    # By default one user may take no more than the queue's guaranteed half.
    federation.refresh_queues(cluster.driver, "sc1", {"root.default.user-limit-factor": 2})
    daemon.write_settings(**NO_STALLS)
    daemon.restart()
    return Job(cluster, daemon, cluster.new_application())


def test_full_secondary_gets_no_share(cluster, job):
    filler = cluster.occupy("sc1", 3, WHOLE_HOST)

    assert set(job.spread(job.obtain(6))) == {"sc0", "sc2"}

    filler.finish()
    job.finish()


def test_queue_beyond_its_guaranteed_share_gets_its_share_by_weight(cluster, job):
    filler = cluster.occupy("sc1", 2, WHOLE_HOST)

    # The first ask is divided before sc1 has shown its headroom, and the second after.
    for priority in (1, 2):
        containers = job.obtain(3, Ask(priority=priority, memory_mb=3072))
        assert job.spread(containers) == {"sc0": 1, "sc1": 1, "sc2": 1}

    filler.finish()
    job.finish()


def test_preemption_warning_from_a_quiet_secondary_comes_before_the_kill(cluster, job):
    hosts = ("sc1-a", "sc1-b", "sc1-c")
    containers = job.obtain(3 * HOST_MB // TASK_MB, Ask(0, TASK_MB, hosts, strict=True))
    for _ in range(QUIET_HEARTBEATS):
        time.sleep(AM_HEARTBEAT)
        job.am.heartbeat()
    rival = cluster.direct_master("sc1", "other")

    rival.ask(1, Ask(memory_mb=TASK_MB))
    rival.heartbeat()
    job.am.heartbeat_until(lambda: bool(job.am.warned_ids or job.am.completions), True)

    assert cluster.free_mb()["sc1"] == 0
    assert job.am.completions == []
    warned = [container for container in containers if container.id in job.am.warned_ids]
    job.am.release(warned)
    job.am.heartbeat_until(lambda: len(job.am.completions), len(warned))
    rival.heartbeat_until(lambda: len(rival.containers), 1)
    rival.finish()
    job.finish(completed=warned)
