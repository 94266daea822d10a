"""The AM is told of the federation, not of home."""

from rig.client import CONTAINER_MB
from rig.ctl import ctl
from rig.default_federation import HOST_MB

# The queue is guaranteed half of each sub-cluster, and one user may take no more.
QUEUE_MB = 3 * HOST_MB // 2


def test_first_reply_counts_every_subcluster_and_starts_no_unmanaged_am(job):
    job.am.heartbeat()

    assert job.am.node_count == 9
    assert job.am.headroom_mb == 3 * QUEUE_MB - CONTAINER_MB
    assert job.alive_at() == {"sc0"}


def test_headroom_leaves_out_drained_hosts(daemon, job):
    patterns = ("sc1-*", "sc2-[ab]")
    for pattern in patterns:
        ctl("-c", daemon.config, "drain", "--host", pattern)

    try:
        job.am.heartbeat_until(lambda: job.am.headroom_mb, QUEUE_MB - CONTAINER_MB + HOST_MB)
    finally:
        for pattern in patterns:
            ctl("-c", daemon.config, "undrain", "--host", pattern)

    job.am.heartbeat_until(lambda: job.am.headroom_mb, 3 * QUEUE_MB - CONTAINER_MB)
