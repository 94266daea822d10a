"""RMs that restart, hang, die, refuse or clash, and what the AM makes of it."""

import signal

import pytest

from rig.deployment import host_asks, spread
from rig.ipc import ask
from rig.wait import wait_for_value

REGISTER = "registerApplicationMaster"
ABORTED = -100
INCREASE_RESOURCE = 0
EITHER = pytest.mark.parametrize(("faulty", "sound"), [("sc0", "sc1"), ("sc1", "sc0")])


def job_on_both(deployment):
    """Holds one container at home and one at sc1."""
    job = deployment.start_job()
    assert spread(job.obtain(2, priority=9)) == {"sc0": 1, "sc1": 1}
    return job


def test_rms_with_one_address_each_serve_a_job(deployment):
    job = deployment.open().start_job()

    job.allocate(asks=[ask(10)])

    assert job.settle(10) == {"sc0": 5, "sc1": 5}


@EITHER
def test_only_the_restarted_rm_is_registered_with_and_asked_again(deployment, faulty, sound):
    job = deployment.open().start_job()
    deployment.do("fill", "sc0", "sc1")
    job.allocate(asks=[ask(10)])
    job.await_pending(sc0=5, sc1=5)

    deployment.do("restart", faulty)
    deployment.await_log(job, f"rm_restarted {job.id}: {faulty}")
    deployment.do("free", "sc0", "sc1")

    assert job.settle(10) == {"sc0": 5, "sc1": 5}
    assert job.at(sound)["calls"][REGISTER] == 1
    assert job.at(sound)["released"] == job.at(faulty)["released"] == 0


def test_a_hung_rms_share_moves_and_its_late_grants_are_released(deployment):
    job = deployment.open().start_job()
    deployment.do("fill", "sc1")
    job.allocate(asks=[ask(8)])
    job.await_pending(sc1=4)
    deployment.do("free", "sc1")
    wait_for_value(lambda: job.at("sc1")["granted"], 4)

    deployment.do("freeze", "sc1")
    late = sum(not container["delivered"] for container in job.at("sc1")["containers"])
    # Not before, or a slow machine could move the share too early.
    deployment.daemon.write_settings(rm_timeout="1s")
    deployment.daemon.send_signal(signal.SIGHUP)
    deployment.await_log(job, f"subcluster_down {job.id}: sc1")
    job.await_grants(8)
    deployment.do("thaw", "sc1")

    assert job.settle(8)["sc0"] == 4 + late
    assert job.at("sc1")["released"] == late


@EITHER
def test_a_dead_rm_loses_its_asks_and_is_taken_back(deployment, faulty, sound):
    job = job_on_both(deployment.open())

    deployment.do("stop", faulty)
    assert spread(job.obtain(4)) == {sound: 4}
    deployment.do("start", faulty)
    deployment.await_log(job, f"subcluster_back {job.id}: {faulty}")

    assert spread(job.obtain(4, priority=2)) == {"sc0": 2, "sc1": 2}
    job.settle(10)
    assert job.heard("completed") == []


def test_an_rm_that_was_dead_from_the_start_is_taken_in(deployment):
    deployment.open().do("stop", "sc1")
    job = deployment.start_job()
    assert spread(job.obtain(4)) == {"sc0": 4}

    deployment.do("start", "sc1")
    deployment.await_log(job, f"subcluster_back {job.id}: sc1")

    assert spread(job.obtain(4, priority=2)) == {"sc0": 2, "sc1": 2}


@pytest.mark.parametrize("fault", ["refuse", "lose-reply"])
@pytest.mark.parametrize("method", ["submitApplication", "getApplicationReport", REGISTER])
def test_a_failed_launch_of_an_unmanaged_am_loses_no_ask(deployment, method, fault):
    job = deployment.open().start_job()
    deployment.do(fault, "sc1", method=method)

    job.allocate(asks=[ask(6)])

    assert job.settle(6) == {"sc0": 3, "sc1": 3}


def test_replies_keep_priority_headroom_and_nodes_while_no_rm_answers(deployment):
    job = deployment.open().start_job(priority=3)
    job.obtain(2)
    job.beat_until(lambda: job.replies[-1]["headroom"]["memory_mb"] == 189 * 1024, "the room")

    deployment.do("freeze", "sc0", "sc1")

    for reply in (job.allocate(), job.allocate()):
        assert reply["priority"] == {"value": 3}
        assert reply["headroom"]["memory_mb"] == 189 * 1024
        assert reply["node_count"] == 6


def test_the_first_reply_has_priority_and_headroom_although_home_is_slow(deployment):
    job = deployment.open().start_job(priority=3)
    deployment.do("freeze", "sc0")

    reply = job.allocate()

    assert reply["priority"] == {"value": 3}
    assert "memory_mb" in reply["headroom"]
    assert reply["node_count"] == 6


@EITHER
def test_a_stalled_rm_does_not_hold_up_the_others_grants(deployment, faulty, sound):
    job = job_on_both(deployment.open())
    deployment.do("freeze", faulty)

    job.allocate(asks=[ask(6)])
    job.await_grants(5)

    assert spread(job.granted[2:]) == {sound: 3}
    assert "subcluster_down" not in deployment.daemon.log()
    deployment.do("thaw", faulty)
    assert job.settle(8) == {"sc0": 4, "sc1": 4}


def test_a_stalled_launch_of_an_unmanaged_am_does_not_hold_up_homes_grants(deployment):
    job = deployment.open().start_job()
    deployment.do("freeze", "sc1")

    job.allocate(asks=[ask(6)])
    job.await_grants(3)

    assert spread(job.granted) == {"sc0": 3}
    deployment.do("thaw", "sc1")
    assert job.settle(6) == {"sc0": 3, "sc1": 3}


def test_a_container_id_that_two_rms_issue_reaches_the_am_once_and_the_log_names_the_epoch(
    deployment,
):
    job = deployment.open(shape={"sc0": {"epoch": 7}, "sc1": {"epoch": 7}}).start_job()
    job.allocate(asks=host_asks(3, "sc0-a", relaxed=False))
    job.await_grants(3)

    job.allocate(asks=host_asks(4, "sc1-a", relaxed=False, priority=2))

    assert job.settle(7) == {"sc0": 3, "sc1": 4}
    assert job.at("sc0")["released"] == 0 < job.at("sc1")["released"]
    assert job.heard("completed") == []
    deployment.daemon.wait_for_log(
        r"container_id_clash .*sc1.*yarn\.resourcemanager\.epoch.* has 7"
    )


def test_a_remote_container_is_resized_by_its_own_rm(deployment):
    job = job_on_both(deployment.open())
    remote = next(c["id"] for c in job.granted if "sc1" in spread([c]))
    size = {"memory_mb": 2048, "cores": 1}

    job.allocate(updates=[{"version": 0, "id": remote, "type": INCREASE_RESOURCE, "size": size}])
    job.beat_until(lambda: job.heard("updated"), "the update")

    assert [update["container"]["id"] for update in job.heard("updated")] == [remote]
    assert [container["memory_mb"] for container in job.at("sc1")["containers"]] == [2048]
    assert {container["memory_mb"] for container in job.at("sc0")["containers"]} == {1024}


@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_one_dead_rm_does_not_hold_up_finish_and_is_emptied_when_it_returns(deployment, fault):
    job = job_on_both(deployment.open())
    deployment.do(fault, "sc1")

    job.finish()

    assert job.at("sc0")["state"] == "FINISHED"
    deployment.do("start" if fault == "stop" else "thaw", "sc1")
    wait_for_value(lambda: job.at("sc1")["containers"], [])


@pytest.mark.parametrize("loss", ["the RM forgets", "the unmanaged AM is killed"])
def test_containers_that_are_known_to_be_gone_complete_and_asks_go_on(deployment, loss):
    job = job_on_both(deployment.open())
    remote = next(c["id"] for c in job.granted if "sc1" in spread([c]))

    if loss == "the RM forgets":
        deployment.do("restart", "sc1", recover="false")
    else:
        deployment.do("kill", "sc1", application=job.id)
    job.beat_until(lambda: job.heard("completed"), "the completion")
    job.obtain(4)

    job.settle(5)
    (completion,) = job.heard("completed")
    assert (completion["id"], completion["exit_status"]) == (remote, ABORTED)
    assert "sc1" in completion["diagnostics"]
    assert f"uam_lost {job.id}" in deployment.daemon.log()
