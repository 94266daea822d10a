"""Gangs, in front of amrmsim: how one is stated, what shows it, and what it lives through."""

import re
from contextlib import ExitStack

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.deployment import Job, host_asks
from rig.gangs import HELD, PATIENT_GANG, await_held, gang_of, hold_12_of_16
from rig.ipc import ask, container_name
from rig.json_am import JsonAm
from rig.openapi import CheckedAdmin
from rig.wait import wait_until

HOME_HOSTS = ("sc0-a", "sc0-b", "sc0-c")


@pytest.fixture
def scheduler(relays):
    """The way to the scheduler port of sc1. While it is frozen, sc1 lists room and grants none."""
    relays[2].frozen = True
    return relays[2]


@pytest.fixture
def start_job(sim, daemon, scheduler):
    """Gives a job that asks for 12 containers at home, and for 4 in sc1."""
    with ExitStack() as stack:

        def start(**submission):
            job = Job(sim, daemon, sim.submit(**submission))
            stack.callback(lambda: job.connection.close())
            at_home = host_asks(12, *HOME_HOSTS, relaxed=False)
            job.allocate(asks=at_home + host_asks(4, "sc1-a", relaxed=False, priority=2))
            return job

        yield start


def thaw(sim, scheduler):
    scheduler.frozen = False
    scheduler.redirect(sim.members[1].scheduler_address)


def deliveries(job):
    return [len(reply["granted"]) for reply in job.replies if reply["granted"]]


def held_at_home(job):
    """Each container's host. Only the AM's own has priority 0."""
    return {c["id"]: c["host"] for c in job.at("sc0")["containers"] if c["priority"] > 0}


def metric(daemon, name):
    return Admin.of(daemon).metrics()[f"amrmproxy_{name}"]


def gauges(daemon):
    return metric(daemon, "waiting_gangs"), metric(daemon, "gang_held_containers")


def test_a_tags_gang_is_held_until_it_is_whole_and_later_asks_pass(
    sim, daemon, scheduler, start_job
):
    job = start_job(tags=PATIENT_GANG)
    await_held(daemon, job, 12)
    assert (job.granted, gauges(daemon)) == ([], (1, 12))
    expected = {"state": "forming", "size": 16, "soft": False, "asked": 16}
    assert expected.items() <= gang_of(daemon, job).items()

    thaw(sim, scheduler)

    assert job.settle(16) == {"sc0": 12, "sc1": 4}
    assert deliveries(job) == [16]
    assert (gang_of(daemon, job), gauges(daemon)) == (None, (0, 0))
    daemon.wait_for_log(f"gang_delivered .*{job.id}")
    job.allocate(asks=[ask(1, priority=3)])
    job.settle(17)


def test_a_queues_gang_holds_for_its_jobs_unless_a_tag_says_otherwise(daemon, start_job):
    gang = {"placement": {"gang": {"size": 16, "timeout": "5m"}}}
    choices = {"same": {"alpha": 0.5}, "loose": {"placement": {}}}
    Admin.of(daemon).set_policies({"train": gang | {"choices": choices}, "*": {}})

    for tags in ("etl", "amrmproxy:policy=same"):
        job = start_job(queue="train", tags=tags)
        await_held(daemon, job, 12)
        assert job.granted == []
    for queue, tags in [
        ("train", "amrmproxy:gang=none"),
        ("train", "amrmproxy:policy=loose"),
        ("other", "etl"),
    ]:
        job = start_job(queue=queue, tags=tags)
        job.await_grants(12)
        assert gang_of(daemon, job) is None


def test_json_requests_form_one_gang_and_one_that_is_too_small_is_rejected(sim, daemon, scheduler):
    application = sim.submit()
    am = JsonAm(daemon.http, application.tokens)
    am.register()
    part = {"memory_mb": 1024, "strict": True, "gang": {"size": 5, "timeout": "5m"}}
    at_home = part | {"id": 1, "count": 3, "hosts": ["sc0-b"]}
    am.allocate(add=[at_home, part | {"id": 2, "count": 2, "hosts": ["sc1-a"]}])
    wait_until(lambda: am.allocate() and gauges(daemon) == (1, 3), "home's part")

    thaw(sim, scheduler)
    am.wait_for("granted", 5)
    short = {"id": 3, "count": 2, "memory_mb": 1024, "gang": {"size": 8, "timeout": "1s"}}
    am.allocate(add=[short])

    (rejection,) = am.wait_for("rejected")
    assert rejection["allocation_request_id"] == 3
    assert "The gang has 8 containers, but the AM asks for only 2." in rejection["reason"]
    assert deliveries(am) == [5]


def test_explain_says_how_much_is_held_on_the_ams_node_and_on_another(two_nodes):
    sim, own, other = two_nodes
    with hold_12_of_16(sim, own) as job:
        for node in (own, other):
            text = ctl("-c", node.config, "explain", job.id).out
            assert re.search(f"^Gang: {HELD}$", text, re.MULTILINE)
            found = CheckedAdmin.of(node).get(f"/v1/federation/applications/{job.id}")
            assert found["application"]["gang"]["held"] == 12


def test_a_gang_without_room_asks_for_nothing_and_its_wait_is_logged(sim, daemon, start_job):
    sim.command("fill", subcluster="sc1", leave_mb=1024)
    daemon.restart()  # so that it has no node list from before
    job = start_job(tags="amrmproxy:gang=16:timeout=1s")

    line = f"gang_waiting .*{job.id}.* room for only 13 of the 16"
    job.beat_until(lambda: re.search(line, daemon.log()), "the warning")

    assert (held_at_home(job), job.at("sc0")["pending"], gauges(daemon)) == ({}, 0, (1, 0))
    assert gang_of(daemon, job)["state"] == "waiting"


def test_a_gang_gives_back_at_its_timeout(daemon, start_job):
    job = start_job(tags="amrmproxy:gang=16:timeout=1s")

    job.beat_until(lambda: metric(daemon, "gang_given_back_containers_total"), "a release")

    daemon.wait_for_log(f"gang_given_back .*{job.id}.* of 16 containers, because its timeout")
    assert metric(daemon, "gang_timeouts_total") >= 1
    assert gang_of(daemon, job)["failed_tries"] >= 1
    job.beat_until(lambda: not held_at_home(job), "home to have its containers back")
    assert job.granted == job.heard("completed") == []


def test_a_held_gang_survives_a_kill_and_a_restart(daemon, scheduler, start_job):
    job = start_job(tags=PATIENT_GANG)
    await_held(daemon, job, 12)
    held = held_at_home(job)

    daemon.kill()
    daemon.start()
    job.reconnect()
    await_held(daemon, job, 12)
    daemon.stop()
    scheduler.frozen = False
    daemon.start()
    job.reconnect()

    assert job.settle(16) == {"sc0": 12, "sc1": 4}
    assert deliveries(job) == [16]
    assert held.keys() < {container_name(container["id"]) for container in job.granted}


def test_a_drain_of_a_host_replaces_the_part_that_it_holds(sim, daemon, scheduler, start_job):
    job = start_job(tags=PATIENT_GANG)
    await_held(daemon, job, 12)
    host = min(held_at_home(job).values())

    Admin.of(daemon).call("PUT", f"/v1/nodes/{host}/drain", {"reason": "going"})
    job.beat_until(lambda: host not in held_at_home(job).values(), "the host to be left")
    thaw(sim, scheduler)

    assert job.settle(16) == {"sc0": 12, "sc1": 4}
    assert deliveries(job) == [16]
    assert host not in {container["node"]["host"] for container in job.granted}
    assert job.heard("completed") == []
