"""Attempts that fail, and applications that are killed."""

import time

import pytest

from rig.admin import Admin
from rig.client import Submission
from rig.daemon import PATIENT
from rig.job import Job
from rig.wait import wait_for_value, wait_until


def first_attempt(cluster, daemon, keep):
    submission = Submission(max_attempts=2, keep_containers=keep)
    return Job(cluster, daemon, cluster.new_application(submission))


def test_new_attempt_starts_empty_and_launches_on_nodes_used_before(cluster, daemon):
    first = first_attempt(cluster, daemon, keep=False)
    tasks = first.run_everywhere()
    first.ask(6)

    second = Job(cluster, daemon, cluster.retry(first.application))

    second.am.heartbeat_until(lambda: any(map(first.is_running, tasks.values())), False)
    again = second.run_everywhere()
    assert [c.host for c in again.values()] == [c.host for c in tasks.values()]
    assert second.am.inherited == []
    second.finish()


@pytest.mark.parametrize("places", [("sc0", "sc1", "sc2"), ("sc1", "sc2")], ids="+".join)
def test_new_attempt_keeps_the_containers_if_the_application_asked(cluster, daemon, places):
    first = first_attempt(cluster, daemon, keep=True)
    tasks = {subcluster: first.run_in(subcluster) for subcluster in places}

    second = Job(cluster, daemon, cluster.retry(first.application))

    kept = sorted(task.id for task in tasks.values())
    second.am.heartbeat_until(lambda: sorted(c.id for c in second.am.inherited), kept)
    second.run_everywhere()
    assert all(map(first.is_running, tasks.values()))
    second.release(tasks["sc1"])
    second.finish(completed=[tasks["sc1"]])


@pytest.mark.parametrize("old_node", ["lives", "dies and returns"])
def test_attempt_on_another_node_keeps_the_remote_containers(cluster, start_daemon, old_node):
    old, new = start_daemon(), start_daemon()
    first = first_attempt(cluster, old, keep=True)
    tasks = {subcluster: first.run_in(subcluster) for subcluster in ("sc1", "sc2")}
    if old_node != "lives":
        old.kill()

    second = Job(cluster, new, cluster.retry(first.application))

    assert sorted(c.id for c in second.am.inherited) == sorted(c.id for c in tasks.values())
    if old_node != "lives":
        old.start()
    old.wait_for_log("uam_handed_over")
    listed = Admin.of(old).get("/v1/applications")["applications"]
    assert [application["state"] for application in listed] == ["handed_over"]
    # These start on the nodes of the first tasks, and so need those nodes' tokens anew.
    second.run_everywhere()
    assert all(map(first.is_running, tasks.values()))
    second.release(tasks["sc1"])
    second.finish(completed=[tasks["sc1"]])
    wait_for_value(lambda: Admin.of(old).get("/v1/applications")["applications"], [])
    assert set(cluster.final_statuses(second.application.id).values()) == {"SUCCEEDED"}


def test_attempt_on_another_node_that_keeps_nothing_sheds_old_containers_and_asks(
    cluster, start_daemon
):
    old, new = start_daemon(**PATIENT), start_daemon(**PATIENT)
    first = first_attempt(cluster, old, keep=False)
    tasks = {subcluster: first.run_in(subcluster) for subcluster in ("sc1", "sc2")}
    filler = cluster.fill("sc1")
    first.ask(9)
    first.am.heartbeat_until(lambda: cluster.pending()["sc1"], 3)
    old.kill()

    second = Job(cluster, new, cluster.retry(first.application))
    filler.finish()

    second.am.heartbeat_until(lambda: any(map(first.is_running, tasks.values())), False)
    second.run_everywhere()
    assert second.am.inherited == []
    second.finish()


@pytest.mark.parametrize("end", ["killed", "failed"])
def test_ended_application_has_its_remote_containers_freed(cluster, job, end, capsys):
    tasks = job.run_everywhere()
    job.ask(6)

    start = time.monotonic()
    if end == "killed":
        cluster.clients[cluster.home].kill(job.application.id)
    else:
        cluster.crash_am(job.application)

    # Left to themselves, these RMs would wait for a day.
    job.wait_until_gone()
    wait_until(lambda: not any(map(job.is_running, tasks.values())), "the tasks to stop")
    with capsys.disabled():
        print(f" [{end}: all freed in {time.monotonic() - start:.1f} s; the aim is 15 s] ", end="")
