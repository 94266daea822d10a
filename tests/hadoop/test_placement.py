"""Where an AM's containers come from."""

import pytest

from rig.client import CONTAINER_MB, Submission
from rig.driver import JavaError
from rig.master import Ask


def machines_of(cluster, subcluster):
    return [machine for machine in cluster.machines() if machine.subcluster == subcluster]


def roomiest_host(cluster, subcluster):
    return max(cluster.clients[subcluster].nodes(), key=lambda node: node.free_mb).host


def test_weights_split_one_large_ask(cluster, start_am):
    am = start_am("weighted")

    assert cluster.spread(am.obtain(20)) == {"sc0": 10, "sc1": 6, "sc2": 4}


def test_weights_hold_for_asks_that_come_one_at_a_time(cluster, start_am):
    am = start_am("weighted")

    for _ in range(20):
        am.obtain(1)

    assert cluster.spread(am.containers) == {"sc0": 10, "sc1": 6, "sc2": 4}


def test_alpha_one_gives_a_nearly_full_subcluster_a_small_share(cluster, start_am):
    # There is room for an equal share, so only the policy can keep this one small.
    cluster.fill("sc1", leave=8)
    am = start_am("headroom")
    for subcluster in cluster.clients:
        am.obtain(1, Ask(hosts=(roomiest_host(cluster, subcluster),), strict=True))
    assert cluster.free_mb()["sc1"] >= 7 * CONTAINER_MB

    spread = cluster.spread(am.obtain(21, Ask(priority=2)))

    assert sum(spread.values()) == 21
    assert spread.get("sc1", 0) <= 2


def test_host_ask_lands_on_that_host_in_another_subcluster(cluster, start_am):
    host = machines_of(cluster, "sc2")[1].host
    am = start_am("weighted")

    containers = am.obtain(1, Ask(hosts=(host,)))

    assert [container.host for container in containers] == [host]


def test_rack_ask_lands_in_that_rack(cluster, start_am):
    rack = machines_of(cluster, "sc1")[0].rack
    hosts = {machine.host for machine in cluster.machines() if machine.rack == rack}
    am = start_am("weighted")

    containers = am.obtain(4, Ask(racks=(rack,)))

    assert cluster.spread(containers) == {"sc1": 4}
    assert {container.host for container in containers} <= hosts


def test_strict_ask_for_a_striped_rack_is_served_by_all_its_owners(cluster, start_am):
    am = start_am("default")

    containers = am.obtain(6, Ask(racks=("/striped",), strict=True))

    assert len(containers) == 6
    assert {container.host for container in containers} == {"sc0-c", "sc1-c", "sc2-c"}


def test_strict_host_ask_waits_for_its_host_and_lands_nowhere_else(cluster, start_am):
    host = machines_of(cluster, "sc1")[0].host
    filler = cluster.fill("sc1")
    am = start_am("default")
    am.ask(2, Ask(hosts=(host,), strict=True))
    am.heartbeat_until(cluster.pending, {"sc0": 0, "sc1": 2, "sc2": 0})

    # Once the other hosts have emptied and served somebody else, they have had their chance.
    others = [container for container in filler.containers if container.host != host]
    filler.release(others)
    filler.heartbeat()
    for other in sorted({container.host for container in others}):
        filler.obtain(1, Ask(priority=2, hosts=(other,), strict=True))
    am.heartbeat()
    assert am.containers == []
    assert cluster.pending() == {"sc0": 0, "sc1": 2, "sc2": 0}

    filler.finish()
    am.heartbeat_until(lambda: [container.host for container in am.containers], [host, host])


def test_home_policy_never_contacts_another_subcluster(cluster, daemon):
    application = cluster.new_application(Submission("home"))
    am = cluster.master(daemon.ipc, application.tokens)
    am.register()

    assert cluster.spread(am.obtain(6)) == {"sc0": 6}
    assert list(cluster.reports(application.id)) == ["sc0"]


def test_reject_policy_refuses_an_ask_and_names_the_queue(cluster, start_am):
    am = start_am("reject")
    am.ask(1)

    with pytest.raises(JavaError, match=r"queue\W+(root\.)?reject"):
        am.heartbeat()

    assert cluster.pending() == {"sc0": 0, "sc1": 0, "sc2": 0}


def test_hosts_and_racks_are_found_without_a_machine_list(cluster, daemon, start_am):
    daemon.write_settings(machine_list=None)
    daemon.restart()
    host = machines_of(cluster, "sc2")[1].host
    rack = machines_of(cluster, "sc1")[0].rack
    am = start_am("weighted")

    on_host = am.obtain(1, Ask(hosts=(host,)))
    in_rack = am.obtain(2, Ask(priority=2, racks=(rack,), strict=True))

    assert [container.host for container in on_host] == [host]
    assert cluster.spread(in_rack) == {"sc1": 2}
