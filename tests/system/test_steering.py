"""Running jobs follow edits, drains, their tags and reloaded settings."""

import json
import signal
from datetime import UTC, datetime, timedelta

import pytest

from rig.admin import Admin
from rig.ipc import ask
from rig.ports import free_address

CHOOSY = {
    "weights": {"sc0": 1, "sc1": 1},
    "choices": {"Cheap": {"weights": {"sc2": 1}}, "near": {"weights": {"sc0": 3, "sc1": 1}}},
}


def waiting_job(scene, count=8, **submission):
    """A job whose asks stay pending, as no sub-cluster has room."""
    job = scene.start_job(**submission)
    scene.do("fill", "sc0", "sc1", "sc2")
    job.allocate(asks=[ask(count)])
    return job


def members(scene, *ids):
    return [
        {"id": m.id, "scheduler_address": m.scheduler_address, "client_address": m.client_address}
        for m in scene.sim.members
        if m.id in ids
    ]


def reload(daemon, **changes):
    daemon.write_settings(**changes)
    daemon.send_signal(signal.SIGHUP)


def test_pending_asks_follow_an_edit_by_hand_and_one_by_the_api(scene):
    job = waiting_job(scene.open())
    job.await_pending(sc0=4, sc1=4)

    scene.daemon.write_policies({"*": {"weights": {"sc0": 1, "sc2": 3}}})
    job.await_pending(sc0=2, sc1=0, sc2=6)
    Admin.of(scene.daemon).set_policies({"*": {"policy": "home"}})

    job.await_pending(sc0=8, sc1=0, sc2=0)


@pytest.mark.parametrize(
    ("policy", "drained", "before", "after"),
    [
        ({"weights": {"sc0": 1, "sc1": 1}}, "sc1", {"sc0": 4, "sc1": 4}, {"sc0": 8, "sc1": 0}),
        ({"weights": {"sc0": 1, "sc1": 1}}, "sc0", {"sc0": 4, "sc1": 4}, {"sc0": 0, "sc1": 8}),
        ({"policy": "broadcast"}, "sc1", {"sc0": 8, "sc1": 8}, {"sc0": 8, "sc1": 0}),
        ({"policy": "home"}, "sc0", {"sc0": 8}, {"sc0": 0}),
    ],
)
def test_a_drain_withdraws_asks_under_every_policy_until_it_is_lifted(
    scene, policy, drained, before, after
):
    job = waiting_job(scene.open(policy))
    admin = Admin.of(scene.daemon)
    job.await_pending(**before)

    admin.drain(drained)
    job.await_pending(**after)
    admin.undrain(drained)

    job.await_pending(**before)


def test_a_drain_keeps_containers_and_the_unmanaged_am(scene):
    job = scene.open().start_job()
    job.allocate(asks=[ask(4)])
    assert job.settle(4) == {"sc0": 2, "sc1": 2}

    remains = Admin.of(scene.daemon).drain("sc1")
    job.allocate(asks=[ask(4, 2)])

    assert job.settle(8) == {"sc0": 6, "sc1": 2}
    assert remains["containers"] == 2
    assert job.at("sc1")["registered"]


def test_a_drain_by_hand_expires_by_itself(scene):
    job = waiting_job(scene.open())
    job.await_pending(sc0=4, sc1=4)
    policies = json.loads(scene.daemon.policy_file.read_text())

    def drain_for(seconds):
        until = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
        drains = {"drains": {"SC1": {"until": until}}}
        scene.daemon.policy_file.write_text(json.dumps(policies | drains))

    drain_for(3600)
    job.await_pending(sc0=8, sc1=0)
    drain_for(2)

    job.await_pending(sc0=4, sc1=4)


def test_two_jobs_of_one_queue_follow_the_weights_that_their_tags_choose(scene):
    scene.open(CHOOSY)
    tags = ["etl,amrmproxy:policy=cheap", "amrmproxy:policy=near", "amrmproxy:policy=other", "etl"]
    jobs = [scene.start_job(tags=tag) for tag in tags]

    for job in jobs:
        job.allocate(asks=[ask(4)])

    halves = {"sc0": 2, "sc1": 2}
    assert [job.settle(4) for job in jobs] == [{"sc2": 4}, {"sc0": 3, "sc1": 1}, halves, halves]
    assert scene.daemon.log().count("policy_choice_unknown") == 1


def test_a_choice_survives_a_restart_and_ends_when_it_is_withdrawn(scene):
    job = waiting_job(scene.open(CHOOSY), tags="amrmproxy:policy=near")
    job.await_pending(sc0=6, sc1=2)
    admin = Admin.of(scene.daemon)

    scene.daemon.restart()
    assert admin.get(f"/v1/applications/{job.id}")["policy_choice"] == "near"
    admin.set_policies({"*": {"weights": CHOOSY["weights"]}})

    assert admin.get(f"/v1/applications/{job.id}")["policy_choice"] is None


def test_a_reload_adds_and_removes_members_under_a_running_job(scene):
    scene.open({"policy": "locality-multicast"})
    reload(scene.daemon, subclusters=members(scene, "sc0", "sc1"))
    scene.daemon.wait_for_log("reloaded")
    job = waiting_job(scene)
    job.await_pending(sc0=4, sc1=4)

    reload(scene.daemon, subclusters=members(scene, "sc0", "sc2"))

    job.await_pending(sc0=4, sc1=0, sc2=4)


def test_a_reload_corrects_an_address_that_calls_are_failing_at(scene):
    scene.open()
    wrong = members(scene, "sc0", "sc1", "sc2")
    wrong[1] |= {key: [free_address()] * 2 for key in ("scheduler_address", "client_address")}
    reload(scene.daemon, subclusters=wrong)
    scene.daemon.wait_for_log("reloaded")
    job = waiting_job(scene)
    scene.await_log(job, "rm_call_failed")

    reload(scene.daemon, subclusters=members(scene, "sc0", "sc1", "sc2"))

    job.await_pending(sc0=4, sc1=4)


def test_a_reload_moves_to_another_policy_file(lone):
    lone.start()
    other = lone.folder / "other.json"
    other.write_text('{"queues": {"a": {}}}')

    reload(lone, policy_file=str(other))
    lone.wait_for_log("reloaded")
    other.write_text('{"queues": {"a": {}, "b": {}}}')

    lone.wait_for_log("policies_applied version 3, with 2 queues")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rm_timeout": "soon"}, r"amrmproxy.conf:\d+: rm_timeout"),
        ({"machine_list": "missing.csv"}, "missing.csv: cannot open"),
        ({"home": "sc1", "state_dir": "elsewhere"}, "restart to change home, state_dir"),
    ],
)
def test_a_reload_with_one_fault_changes_nothing(lone, changes, cause):
    lone.start()
    other = lone.folder / "other.json"
    other.write_text('{"queues": {}}')

    reload(lone, policy_file=str(other), **changes)

    lone.wait_for_log(f"reload_refused .*{cause}")
    assert Admin.of(lone).get("/v1/policies") == {"version": 1, "queues": {"*": {"policy": "home"}}}
