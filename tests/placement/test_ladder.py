"""Strict asks for a host that is down or full."""

import pytest

from rig.master import Ask
from rig.site import hosts_of
from rig.wait import wait_for_value


@pytest.fixture
def switch(federation, cluster):
    """Switches a host off or on, and waits until its RM knows. All are on after the test."""
    owners = {machine.host: machine.subcluster for machine in cluster.machines()}
    touched = set()

    def switch(host, on):
        subcluster = federation.subclusters[owners[host]]
        (subcluster.switch_on if on else subcluster.switch_off)(host)
        touched.add(host)
        wait_for_value(lambda: host in [machine.host for machine in cluster.machines()], on)

    yield switch
    for host in list(touched):
        switch(host, on=True)


def only(host):
    return Ask(hosts=(host,), strict=True)


def levels_met(tenant):
    return [grant["met"] for grant in tenant.status()["grants"]]


def test_strict_ask_waits_while_its_host_is_down(site, switch):
    switch("data-1a", on=False)
    tenant = site.start(site.start_daemon())

    tenant.am.ask(1, only("data-1a"))
    site.pass_a_turn(tenant.am)
    site.pass_a_turn(tenant.am)
    assert tenant.am.containers == []

    switch("data-1a", on=True)
    assert hosts_of(tenant.collect(1)) == ["data-1a"]


def test_ladder_leaves_a_lost_host_at_once_for_its_rack_in_another_subcluster(site, switch):
    switch("data-1a", on=False)
    tenant = site.start(site.start_daemon(), "amrmproxy:ladder=rack=1h")

    assert hosts_of(tenant.am.obtain(1, only("data-1a"))) == ["data-0b"]
    assert levels_met(tenant) == ["rack"]


def test_ladder_climbs_past_a_full_rack_to_the_subcluster(site):
    for host in ("data-2a", "data-1b"):
        site.fill(host)
    tenant = site.start(site.start_daemon({"ladder": {"rack": "1s", "subcluster": "2s"}}))

    assert site.cluster.spread(tenant.am.obtain(1, only("data-2a"))) == {"sc2": 1}
    assert levels_met(tenant) == ["subcluster"]
    tenant.am.heartbeat_until(site.pending, 0)


def test_ladder_works_in_front_of_one_plain_rm(plain, switch):
    plain.fill("vm-0a")
    tenant = plain.start(plain.start_daemon(), "amrmproxy:ladder=rack=1h")
    tenant.am.ask(1, only("vm-0a"))
    tenant.am.heartbeat_until(plain.pending, 1)
    plain.pass_a_turn(tenant.am)
    assert tenant.am.containers == []

    switch("vm-0a", on=False)

    assert hosts_of(tenant.collect(1)) in (["vm-0b"], ["vm-0c"])
