"""What the RMs are told as an AM's asks change, by their own figures."""

from collections import Counter

import pytest

from rig.driver import JavaError
from rig.master import Ask
from rig.wait import wait_for_value

NOTHING = {"sc0": 0, "sc1": 0, "sc2": 0}


def fill_all(cluster):
    return [cluster.fill(subcluster) for subcluster in cluster.clients]


def test_lowering_an_ask_lowers_it_at_every_rm(cluster, start_am):
    am = start_am("weighted")
    fill_all(cluster)
    am.ask(100)
    am.heartbeat_until(cluster.pending, {"sc0": 50, "sc1": 30, "sc2": 20})

    am.withdraw(99)
    am.heartbeat_until(lambda: sum(cluster.pending().values()), 1)

    am.withdraw(1)
    am.heartbeat_until(cluster.pending, NOTHING)
    assert am.containers == []


def test_broadcast_asks_every_rm_and_returns_the_surplus(cluster, start_am):
    am = start_am("broadcast")
    fillers = fill_all(cluster)
    am.ask(5)
    am.heartbeat_until(cluster.pending, {"sc0": 5, "sc1": 5, "sc2": 5})

    # While the AM is silent, each RM grants all five. The AM itself runs in a sixth at home.
    for filler in fillers:
        filler.finish()
    wait_for_value(cluster.live, {"sc0": 6, "sc1": 5, "sc2": 5})
    am.heartbeat_until(lambda: sum(cluster.live().values()), 6)
    am.heartbeat_until(lambda: len(am.containers), 5)
    am.heartbeat_until(cluster.pending, NOTHING)

    assert Counter(cluster.live()) == Counter(cluster.spread(am.containers)) + Counter(sc0=1)
    assert len({container.id for container in am.containers}) == len(am.containers) == 5
    assert am.completions == []


def test_oversized_ask_is_refused_until_the_am_removes_it(cluster, daemon):
    am = cluster.master(daemon.ipc, cluster.new_application().tokens)
    oversized = Ask(memory_mb=am.register().max_memory_mb + 1)
    am.ask(3, oversized)

    for _ in range(3):
        with pytest.raises(JavaError) as refusal:
            am.heartbeat()
        assert refusal.value.class_name == (
            "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException"
        )
    assert cluster.pending() == NOTHING

    am.withdraw(3, oversized)
    containers = am.obtain(3, Ask(priority=oversized.priority))
    assert cluster.spread(containers) == {"sc0": 1, "sc1": 1, "sc2": 1}


def test_each_key_gets_its_own_containers(start_am):
    asks = {Ask(1, 1024): 4, Ask(2, 2048): 3, Ask(2, 3072, request_id=7): 2}
    am = start_am("default")

    for ask, count in asks.items():
        am.ask(count, ask)
    am.heartbeat_until(lambda: len(am.containers), 9)

    granted = (Ask(c.priority, c.memory_mb, request_id=c.request_id) for c in am.containers)
    assert Counter(granted) == asks


def test_released_containers_go_back_to_their_own_rms(cluster, start_am):
    am = start_am("default")
    containers = am.obtain(6)
    assert cluster.spread(containers) == {"sc0": 2, "sc1": 2, "sc2": 2}

    am.release(containers)

    am.heartbeat_until(
        lambda: sorted(c.id for c in am.completions), sorted(c.id for c in containers)
    )
    am.heartbeat_until(cluster.live, {"sc0": 1, "sc1": 0, "sc2": 0})


def test_blacklisted_hosts_are_avoided_in_every_subcluster(cluster, start_am):
    machines = cluster.machines()
    allowed = set({machine.subcluster: machine.host for machine in machines}.values())
    am = start_am("default")

    am.blacklist(add=[machine.host for machine in machines if machine.host not in allowed])

    assert {container.host for container in am.obtain(30)} == allowed
