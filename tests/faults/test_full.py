"""Sub-clusters that have no room."""

import time
from itertools import pairwise

from rig.job import Job

PATIENCE = 0.5


def test_share_of_a_full_subcluster_moves_to_the_others(cluster, job):
    job.run_everywhere()
    filler = cluster.fill("sc1")

    containers = job.obtain(12)

    assert "sc1" not in job.spread(containers)
    job.am.heartbeat_until(lambda: cluster.pending()["sc1"], 0)
    filler.finish()
    job.finish()


def test_asks_stay_put_while_all_are_full_and_go_where_room_appears(cluster, start_daemon):
    job = Job(
        cluster, start_daemon(rebalance_after=f"{PATIENCE * 1000:.0f}ms"), cluster.new_application()
    )
    job.run_everywhere()
    fillers = {name: cluster.fill(name) for name in cluster.clients}

    job.ask(9)
    seen = []
    # Long enough for asks to move two dozen times, and for the daemon to probe for room.
    end = time.monotonic() + 24 * PATIENCE
    while time.monotonic() < end:
        job.am.heartbeat()
        seen.append(cluster.pending())
        time.sleep(PATIENCE / 5)

    # Each RM gets its share. It may then give it up or take another's, and have its own again.
    for name in cluster.clients:
        assert sum(a[name] != b[name] for a, b in pairwise(seen)) <= 4, seen
    # With nowhere to move, the ask waits everywhere. No RM is asked for more than the AM wants.
    assert max(count for pending in seen for count in pending.values()) <= 9, seen
    job.am.heartbeat_until(cluster.pending, dict.fromkeys(cluster.clients, 9))
    fillers.pop("sc2").finish()
    job.collect()
    assert job.spread(job.am.containers[3:]) == {"sc2": 9}
    job.am.heartbeat_until(lambda: sum(cluster.pending().values()), 0)
    for filler in fillers.values():
        filler.finish()
    job.finish()
