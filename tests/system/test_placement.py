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


def waiting_job(deployment, count=8, **submission):
    """A job whose asks stay pending, as no sub-cluster has room."""
    job = deployment.start_job(**submission)
    deployment.do("fill", "sc0", "sc1", "sc2")
    job.allocate(asks=[ask(count)])
    return job


def members(deployment, *ids):
    return [
        {"id": m.id, "scheduler_address": m.scheduler_address, "client_address": m.client_address}
        for m in deployment.sim.members
        if m.id in ids
    ]


def reload(daemon, **changes):
    daemon.write_settings(**changes)
    daemon.send_signal(signal.SIGHUP)


def test_pending_asks_follow_an_edit_by_hand_and_one_by_the_api(deployment):
    job = waiting_job(deployment.open())
    job.await_pending(sc0=4, sc1=4)

    deployment.daemon.write_policies({"*": {"weights": {"sc0": 1, "sc2": 3}}})
    job.await_pending(sc0=2, sc1=0, sc2=6)
    Admin.of(deployment.daemon).set_policies({"*": {"policy": "home"}})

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
    deployment, policy, drained, before, after
):
    job = waiting_job(deployment.open(policy))
    admin = Admin.of(deployment.daemon)
    job.await_pending(**before)

    admin.drain(drained)
    job.await_pending(**after)
    admin.undrain(drained)

    job.await_pending(**before)


def test_a_drain_keeps_containers_and_the_unmanaged_am(deployment):
    job = deployment.open().start_job()
    job.allocate(asks=[ask(4)])
    assert job.settle(4) == {"sc0": 2, "sc1": 2}

    remains = Admin.of(deployment.daemon).drain("sc1")
    job.allocate(asks=[ask(4, 2)])

    assert job.settle(8) == {"sc0": 6, "sc1": 2}
    assert remains["containers"] == 2
    assert job.at("sc1")["registered"]


def test_a_drain_by_hand_expires_by_itself(deployment):
    job = waiting_job(deployment.open())
    job.await_pending(sc0=4, sc1=4)
    policies = json.loads(deployment.daemon.policy_file.read_text())

    def drain_for(seconds):
        until = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
        drains = {"drains": {"SC1": {"until": until}}}
        deployment.daemon.policy_file.write_text(json.dumps(policies | drains))

    drain_for(3600)
    job.await_pending(sc0=8, sc1=0)
    drain_for(2)

    job.await_pending(sc0=4, sc1=4)


def test_two_jobs_of_one_queue_follow_the_weights_that_their_tags_choose(deployment):
    deployment.open(CHOOSY)
    tags = ["etl,amrmproxy:policy=cheap", "amrmproxy:policy=near", "amrmproxy:policy=other", "etl"]
    jobs = [deployment.start_job(tags=tag) for tag in tags]

    for job in jobs:
        job.allocate(asks=[ask(4)])

    halves = {"sc0": 2, "sc1": 2}
    assert [job.settle(4) for job in jobs] == [{"sc2": 4}, {"sc0": 3, "sc1": 1}, halves, halves]
    assert deployment.daemon.log().count("policy_choice_unknown") == 1


def test_a_choice_survives_a_restart_and_ends_when_it_is_withdrawn(deployment):
    job = waiting_job(deployment.open(CHOOSY), tags="amrmproxy:policy=near")
    job.await_pending(sc0=6, sc1=2)
    admin = Admin.of(deployment.daemon)

    deployment.daemon.restart()
    assert admin.get(f"/v1/applications/{job.id}")["policy_choice"] == "near"
    admin.set_policies({"*": {"weights": CHOOSY["weights"]}})

    assert admin.get(f"/v1/applications/{job.id}")["policy_choice"] is None


def test_a_reload_adds_and_removes_members_under_a_running_job(deployment):
    deployment.open({"policy": "locality-multicast"})
    reload(deployment.daemon, subclusters=members(deployment, "sc0", "sc1"))
    deployment.daemon.wait_for_log("reloaded")
    job = waiting_job(deployment)
    job.await_pending(sc0=4, sc1=4)

    reload(deployment.daemon, subclusters=members(deployment, "sc0", "sc2"))

    job.await_pending(sc0=4, sc1=0, sc2=4)


def test_a_reload_corrects_an_address_that_calls_are_failing_at(deployment):
    deployment.open()
    wrong = members(deployment, "sc0", "sc1", "sc2")
    wrong[1] |= {key: [free_address()] * 2 for key in ("scheduler_address", "client_address")}
    reload(deployment.daemon, subclusters=wrong)
    deployment.daemon.wait_for_log("reloaded")
    job = waiting_job(deployment)
    deployment.await_log(job, "rm_call_failed")

    reload(deployment.daemon, subclusters=members(deployment, "sc0", "sc1", "sc2"))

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
