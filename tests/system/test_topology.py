"""Hosts and racks without a machine list, and with one that changes."""

import time
from dataclasses import replace

import pytest

from rig.daemon import Machine
from rig.deployment import host_asks
from rig.ipc import ask
from rig.paths import replace_file

EVERYWHERE = {"policy": "locality-multicast"}


@pytest.fixture
def unlisted(deployment):
    return deployment.open(EVERYWHERE, machine_list=None)


def listings(deployment):
    return [calls.get("getClusterNodes", 0) for calls in deployment.sim.figure("calls").values()]


def strict(count, *names):
    return [
        ask(count) | {"name": name, "relax_locality": name == names[0]} for name in (*names, "*")
    ]


def hosts(job):
    return [container["node"]["host"] for container in job.granted]


@pytest.mark.parametrize("relaxed", [False, True])
def test_an_ask_for_a_remote_host_lands_there(unlisted, relaxed):
    unlisted.do("delay", "sc2", ms=100)
    job = unlisted.start_job()

    job.allocate(asks=host_asks(3, "sc2-b", relaxed=relaxed))

    job.settle(3)
    assert hosts(job) == ["sc2-b"] * 3


def test_one_listing_from_each_rm_serves_every_application(unlisted):
    jobs = {host: unlisted.start_job() for host in ("sc1-a", "sc2-a", "sc2-c")}

    for host, job in jobs.items():
        job.allocate(asks=host_asks(1, host, relaxed=False))
        job.settle(1)

    assert listings(unlisted) == [1, 1, 1]


def test_plain_asks_need_no_listing(unlisted):
    job = unlisted.start_job()

    job.allocate(asks=[ask(6)])

    job.settle(6)
    assert listings(unlisted) == [0, 0, 0]


def test_a_complete_machine_list_needs_no_listing(deployment):
    job = deployment.open(EVERYWHERE).start_job()

    job.allocate(asks=host_asks(2, "sc2-b", relaxed=False))

    job.settle(2)
    assert listings(deployment) == [0, 0, 0]


@pytest.mark.parametrize(
    "fault", [{"subcluster": "sc1"}, {"subcluster": "typo"}, {"rack": "/wrong"}], ids=str
)
def test_a_wrong_line_of_the_machine_list_strands_no_strict_ask(deployment, fault):
    job = deployment.open(EVERYWHERE).start_job()
    machines = deployment.sim.machines
    rack = next(m.rack for m in machines if m.host == "sc2-b")

    # The second time, the list undoes what fresh listings have shown.
    for count in (1, 2):
        deployment.daemon.write_machines(
            [replace(m, **fault) if m.subcluster == "sc2" else m for m in machines]
        )
        job.beat_until(
            lambda n=count: deployment.daemon.log().count("list_reloaded") >= n, "the list"
        )
        job.allocate(asks=strict(1, "sc2-b", rack))
        job.settle(count)

    assert hosts(job) == ["sc2-b"] * 2
    assert "warning machine_list_wrong sc2-" in deployment.daemon.log()


def test_a_frozen_rm_does_not_hold_asks_back_and_is_asked_once(unlisted):
    job = unlisted.start_job()
    unlisted.do("freeze", "sc1")

    job.allocate(asks=host_asks(1, "sc2-b", relaxed=False))

    job.await_grants(1)
    assert hosts(job) == ["sc2-b"]
    unlisted.do("thaw", "sc1")
    unlisted.await_log(job, "nodes_listed sc1")
    assert listings(unlisted)[1] == 1


def test_an_rm_that_was_down_is_listed_later(unlisted):
    job = unlisted.start_job()
    unlisted.do("stop", "sc2")
    job.allocate(asks=host_asks(1, "sc2-b", relaxed=False))
    unlisted.await_log(job, "nodes_unlisted sc2")

    unlisted.do("start", "sc2")

    assert job.settle(1) == {"sc2": 1}


def test_a_name_that_stays_unknown_is_sought_less_and_less(unlisted):
    job = unlisted.start_job()
    began = time.monotonic()

    job.allocate(asks=strict(1, "nowhere", "/no-rack"))

    job.beat_until(lambda: listings(unlisted)[0] >= 4, "four listings")
    # The pauses are at least half of 1, 2 and 4 seconds.
    assert time.monotonic() - began >= 3.5


def test_the_place_that_object_stores_give_is_sought_only_once(unlisted):
    job = unlisted.start_job()
    job.allocate(asks=strict(1, "localhost", "/default-rack"))
    job.await_pending(sc0=1)
    job.beat_until(lambda: all(listings(unlisted)), "the first listings")

    # Any other name would be sought again within a second.
    later = time.monotonic() + 2
    job.beat_until(lambda: time.monotonic() > later, "the first pause to pass")

    assert listings(unlisted) == [1, 1, 1]


def test_a_changed_machine_list_moves_asks_and_a_bad_one_changes_nothing(deployment):
    deployment.open(EVERYWHERE)
    daemon = deployment.daemon
    job = deployment.start_job()
    job.allocate(asks=strict(1, "new", "/new-rack"))
    job.await_pending(sc0=1)

    daemon.write_machines([*deployment.sim.machines, Machine("new", "sc1", "/new-rack")])
    job.await_pending(sc0=0, sc1=1)
    replace_file(daemon.machine_list, "new, sc2, /new-rack\nnew, sc0, /new-rack\n")
    daemon.wait_for_log(r"machine_list_refused .*machines.csv:2: ")

    job.allocate(asks=strict(2, "new", "/new-rack"))
    job.await_pending(sc0=0, sc1=2)
