"""Spreading and gathering. The RMs have placement constraints switched off."""

import pytest

from rig.master import Request
from rig.site import DATA_SLOTS, Tenant, hosts_of

APART = "NOTIN,NODE,region"


def by_scheduling_request(site, count):
    tenant = site.start(site.start_daemon())
    tenant.am.request(count, Request(("region",), APART))
    return tenant


def by_constraint_at_register(site, count):
    application, daemon = site.submit(), site.start_daemon()
    am = site.cluster.master(daemon.ipc, application.tokens)
    am.register({"region": APART})
    am.request(count, Request(("region",)))
    return Tenant(application, daemon, am)


def by_application_tag(site, count):
    tenant = site.start(site.start_daemon(), "amrmproxy:spread=host")
    tenant.am.ask(count)
    return tenant


def by_queue_policy(site, count):
    tenant = site.start(site.start_daemon({"rules": [{"kind": "spread", "scope": "host"}]}))
    tenant.am.ask(count)
    return tenant


def assert_the_rest_waits(site, tenant):
    """It waits in the daemon, which says why: no RM is asked for what would have to go back."""
    had = list(tenant.am.containers)
    tenant.am.heartbeat_until(site.pending, 0)
    site.pass_a_turn(tenant.am)
    assert tenant.am.containers == had
    assert site.pending() == 0
    assert "spread" in tenant.explain()


def assert_a_freed_host_is_taken(tenant, container):
    had = len(tenant.am.containers)
    tenant.am.release([container])
    assert tenant.collect(had + 1)[-1].host == container.host


@pytest.mark.parametrize(
    "state_rule",
    [by_scheduling_request, by_constraint_at_register, by_application_tag, by_queue_policy],
)
def test_six_containers_take_six_hosts_and_a_seventh_waits_for_one_to_end(site, state_rule):
    tenant = state_rule(site, 7)
    tenant.am.blacklist(site.vms)

    six = tenant.collect(6)

    assert hosts_of(six) == site.data_nodes
    assert site.cluster.spread(six) == {"sc0": 2, "sc1": 2, "sc2": 2}
    assert_the_rest_waits(site, tenant)
    assert_a_freed_host_is_taken(tenant, next(c for c in six if c.host == "data-2a"))


def test_spread_holds_in_front_of_one_plain_rm(plain):
    tenant = by_scheduling_request(plain, 6)

    five = tenant.collect(5)

    assert hosts_of(five) == list(plain.machines)
    assert [container.tags for container in five] == [["region"]] * 5
    assert_the_rest_waits(plain, tenant)
    assert_a_freed_host_is_taken(tenant, five[0])


@pytest.mark.parametrize("state_rule", [by_scheduling_request, by_application_tag])
def test_required_rule_holds_across_a_kill_of_the_daemon(site, state_rule):
    tenant = state_rule(site, 7)
    tenant.am.blacklist(site.vms)
    # One host is full, so the kill finds some containers placed and another still to come.
    filler = site.fill("data-1a")
    tenant.collect(5)

    tenant.daemon.kill()
    filler.finish()
    tenant.daemon.start()

    six = tenant.collect(6)
    assert hosts_of(six) == site.data_nodes
    assert_the_rest_waits(site, tenant)
    assert_a_freed_host_is_taken(tenant, six[0])


def test_rack_spread_counts_a_striped_rack_once(site):
    tenant = site.start(site.start_daemon())
    tenant.am.request(5, Request(("region",), "NOTIN,RACK,region"))

    assert site.racks_of(tenant.collect(4)) == ["/cloud", "/rack-0", "/rack-1", "/rack-2"]
    assert_the_rest_waits(site, tenant)


def test_rack_gather_follows_its_rack_into_another_subcluster(site):
    tenant = site.start(site.start_daemon(), "amrmproxy:gather=rack")
    tenant.am.blacklist(site.vms)

    containers = tenant.am.obtain(2 * DATA_SLOTS)

    assert len(set(site.racks_of(containers))) == 1
    assert len(site.cluster.spread(containers)) == 2


def test_affinity_puts_one_role_in_the_rack_of_another(site):
    tenant = site.start(site.start_daemon())
    tenant.am.blacklist(site.vms)
    tenant.am.request(1, Request(("leader",)))
    (leader,) = tenant.collect(1)

    tenant.am.request(DATA_SLOTS, Request(("worker",), "IN,RACK,leader", priority=2))

    assert set(site.racks_of(tenant.collect(DATA_SLOTS + 1))) == set(site.racks_of([leader]))


def test_preferred_rule_gives_way_once_every_host_has_one(plain):
    tenant = plain.start(plain.start_daemon(), "amrmproxy:spread=host:prefer=10s")

    containers = tenant.am.obtain(6)

    assert len(containers) == 6
    assert set(hosts_of(containers)) == set(plain.machines)


def test_constraint_across_applications_is_rejected_and_the_job_goes_on(site):
    tenant = site.start(site.start_daemon())
    tenant.am.request(1, Request(("region",), "NOTIN,NODE,all/region", request_id=1))
    tenant.am.request(1, Request(("region",), APART, request_id=2))

    granted = tenant.collect(1)
    tenant.am.heartbeat_until(site.pending, 0)

    assert [container.request_id for container in granted] == [2]
    assert tenant.am.rejected_ids == [1]
    (reason,) = tenant.status()["rejections"]
    assert "application" in reason
    assert reason in tenant.explain()
