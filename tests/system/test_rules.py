"""Placement rules in a running daemon."""

import pytest

from rig.admin import Admin
from rig.ipc import RemoteError, ask

ONE_A_HOST = "amrmproxy:spread=host"
EVERYWHERE = {"policy": "locality-multicast"}


def hosts_of(containers):
    return [container["node"]["host"] for container in containers]


def test_a_required_rule_holds_across_a_kill_and_a_replacement(deployment):
    deployment.open(EVERYWHERE)
    hosts = sorted(machine.host for machine in deployment.sim.machines)
    job = deployment.start_job(tags=ONE_A_HOST)
    job.allocate(asks=[ask(len(hosts) + 1)])
    job.await_grants(len(hosts))
    assert sorted(hosts_of(job.granted)) == hosts

    deployment.daemon.kill()
    deployment.daemon.start()
    job.reconnect()
    job.allocate()
    (key,) = Admin.of(deployment.daemon).get(f"/v1/applications/{job.id}")["keys"]
    assert (key["wanted"], key["unplaced"], key["steered"]) == (1, 1, True)

    ended = job.granted[0]
    job.allocate(releases=[ended["id"]])
    job.await_grants(len(hosts) + 1)
    job.settle(len(hosts))
    assert hosts_of(job.granted[len(hosts) :]) == hosts_of([ended])


def test_a_rule_that_an_operator_adds_binds_the_asks_that_are_pending(deployment):
    deployment.open(EVERYWHERE)
    admin = Admin.of(deployment.daemon)
    names = [member.id for member in deployment.sim.members]
    for name in names:
        admin.drain(name)
    job = deployment.start_job()
    job.allocate(asks=[ask(5)])

    rule = {"kind": "gather", "scope": "host"}
    admin.set_policies({"*": EVERYWHERE | {"placement": {"rules": [rule]}}})
    for name in names:
        admin.undrain(name)

    job.settle(5)
    assert len(set(hosts_of(job.granted))) == 1
    grants = admin.get(f"/v1/applications/{job.id}")["grants"]
    assert [(grant["priority"], grant["met"]) for grant in grants] == [(1, "anywhere")] * 5


def test_a_tag_that_cannot_be_read_fails_the_registration_with_the_reason(deployment):
    deployment.open(EVERYWHERE)

    with pytest.raises(RemoteError, match="planet"):
        deployment.start_job(tags="amrmproxy:spread=planet")
