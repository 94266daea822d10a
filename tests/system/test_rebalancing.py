"""Where asks wait, and when they move."""

import pytest

from rig.deployment import host_asks
from rig.ipc import ask

THIRDS = {"policy": "locality-multicast", "weights": {"sc0": 1, "sc1": 1, "sc2": 1}}
SOON = "150ms"


def test_a_share_leaves_a_full_subcluster_without_waiting_for_a_stall(deployment):
    job = deployment.open(rebalance_after="1h").start_job()
    deployment.do("fill", "sc0")

    job.allocate(asks=[ask(4)])

    assert job.settle(4) == {"sc1": 4}


def test_a_secondary_whose_root_queue_is_full_gets_no_unmanaged_am(deployment):
    deployment.open(THIRDS, rebalance_after="1h").do("fill", "sc2")
    job = deployment.start_job()

    job.allocate(asks=[ask(6)])

    assert job.settle(6) == {"sc0": 3, "sc1": 3}
    assert not job.at("sc2").get("registered")


def test_without_rebalancing_one_container_is_asked_of_one_rm(deployment):
    policy = THIRDS | {"start_at_register": True}
    job = deployment.open(policy, rebalance_after="off").start_job()
    deployment.do("fill", "sc0", "sc1", "sc2")
    job.beat_until(lambda: all(job.at(s).get("registered") for s in ("sc1", "sc2")), "both")

    job.allocate(asks=[ask(1)])
    job.beat_until(lambda: any(deployment.sim.figure("pending").values()), "the ask")
    deployment.do("free", "sc0", "sc1", "sc2")

    job.settle(1)
    assert sum(view["released"] for view in deployment.sim.show(job.id).values()) == 0


def test_relaxed_host_asks_leave_a_busy_subcluster_and_strict_ones_stay(deployment):
    job = deployment.open(rebalance_after=SOON).start_job()
    deployment.do("fill", "sc1")

    strict = host_asks(2, "sc1-b", relaxed=False, priority=2)
    job.allocate(asks=host_asks(3, "sc1-a", relaxed=True) + strict)
    job.await_grants(3)
    job.await_pending(sc0=0, sc1=2)
    deployment.do("free", "sc1")

    assert job.settle(5) == {"sc0": 3, "sc1": 2}
    assert [container["node"]["host"] for container in job.granted[3:]] == ["sc1-b"] * 2


@pytest.mark.parametrize(("full", "free"), [("sc1-a", "sc2-b"), ("sc2-b", "sc1-a")])
def test_a_strict_ask_moves_to_the_named_host_that_has_room(deployment, full, free):
    job = deployment.open(THIRDS, rebalance_after=SOON).start_job()
    deployment.do("fill", full.partition("-")[0], host=full)

    job.allocate(asks=host_asks(6, "sc1-a", "sc2-b", relaxed=False))

    job.settle(6)
    assert {container["node"]["host"] for container in job.granted} == {free}


def test_a_strict_ask_for_one_container_follows_room_to_its_other_host(deployment):
    job = deployment.open(THIRDS, rebalance_after=SOON).start_job()
    deployment.do("fill", "sc1", "sc2")
    job.allocate(asks=host_asks(1, "sc1-a", "sc2-b", relaxed=False))
    job.beat_until(lambda: any(deployment.sim.figure("pending").values()), "the ask")
    other = "sc2" if job.at("sc1").get("pending") else "sc1"

    deployment.do("free", other)

    assert job.settle(1) == {other: 1}


def test_a_share_leaves_headroom_that_is_scattered_over_nodes(deployment):
    job = deployment.open(THIRDS, rebalance_after=SOON).start_job()
    deployment.do("fill", "sc0", "sc1", leave_mb=7168)

    job.allocate(asks=[ask(6, memory_mb=8192)])

    assert job.settle(6) == {"sc2": 6}
    assert "asks_moved" in deployment.daemon.log()


def test_room_that_appears_in_a_full_federation_serves_every_share(deployment):
    job = deployment.open(THIRDS, rebalance_after=SOON).start_job()
    deployment.do("fill", "sc0", "sc1", "sc2")
    job.allocate(asks=[ask(9)])
    job.await_pending(sc0=9, sc1=9, sc2=9)

    deployment.do("free", "sc2")

    assert job.settle(9) == {"sc2": 9}


def test_the_home_policy_never_calls_another_rm_even_when_home_is_full(deployment):
    job = deployment.open({"policy": "home"}, rebalance_after="1ms").start_job()
    deployment.do("fill", "sc0")

    job.allocate(asks=host_asks(4, "sc1-a", relaxed=True))
    job.await_pending(sc0=4)
    job.beat_until(lambda: len(job.replies) > 8, "some heartbeats")
    deployment.do("free", "sc0")
    assert job.settle(4) == {"sc0": 4}
    job.finish()

    calls = deployment.sim.figure("calls")
    assert not any([*calls["sc1"].values(), *calls["sc2"].values()])


def test_small_jobs_stay_in_one_subcluster_each_and_together_use_all(deployment):
    deployment.open(THIRDS | {"small_job_containers": 4})
    used = set()

    for _ in range(30):
        job = deployment.start_job()
        job.allocate(asks=[ask(4)])
        (only,) = job.settle(4)
        used.add(only)
        assert not any(job.at(s).get("registered") for s in {"sc1", "sc2"} - {only})
        job.finish()

    assert used == {"sc0", "sc1", "sc2"}
