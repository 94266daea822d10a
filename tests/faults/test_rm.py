"""ResourceManagers that restart, fail over or freeze. The AM sees no exception in any of it."""

import shutil
import signal

from rig.job import Job
from rig.master import Ask
from rig.wait import wait_for_value

ABORTED = -100


def crash_with_asks_pending(subcluster, job):
    """The AM must get no container there first: a restarted RM forgets one that never ran."""
    with subcluster.granting_nothing():
        job.ask(6)
        subcluster.crash_rm()


def test_secondary_restarted_with_recovery_keeps_its_containers(federation, cluster, daemon, job):
    tasks = job.run_everywhere()

    crash_with_asks_pending(federation.subclusters["sc1"], job)
    job.collect()
    job.ask(2, Ask(priority=2, hosts=("sc1-b",), strict=True))
    federation.start(cluster, "sc1")
    job.collect()

    assert [container.host for container in job.am.containers[-2:]] == ["sc1-b", "sc1-b"]
    assert "rm_restarted" in daemon.log()
    assert all(map(job.is_running, tasks.values()))
    job.release(tasks["sc1"])
    job.run_in("sc1")
    job.finish(completed=[tasks["sc1"]])


def test_secondary_that_lost_its_state_has_its_containers_completed(federation, cluster, job):
    tasks = job.run_everywhere()

    federation.subclusters["sc2"].crash_rm(forget=True)
    job.obtain(6)
    federation.start(cluster, "sc2")

    job.am.heartbeat_until(job.completed, [tasks["sc2"].id])
    assert job.am.completions[0].exit_status == ABORTED
    job.am.heartbeat_until(lambda: job.is_running(tasks["sc2"]), False)
    job.obtain(2, Ask(priority=2, hosts=("sc2-b",), strict=True))
    job.finish(completed=[tasks["sc2"]])


def test_home_fails_over_to_its_other_rm(federation, cluster, daemon, job):
    tasks = job.run_everywhere()

    crash_with_asks_pending(federation.home, job)
    job.collect()
    job.ask(2, Ask(priority=2, hosts=("sc0-b",), strict=True))
    federation.start(cluster, "sc0")
    job.collect()

    assert [container.host for container in job.am.containers[-2:]] == ["sc0-b", "sc0-b"]
    assert f"now using {cluster.members[0].scheduler_address[1]}" in daemon.log()
    assert all(map(job.is_running, tasks.values()))
    job.release(tasks["sc0"])
    job.run_in("sc0")
    job.finish(completed=[tasks["sc0"]])


def test_frozen_rm_loses_its_asks_and_is_taken_back(federation, cluster, start_daemon):
    # With this budget no call outlasts its heartbeat, so the grants below stay at their RM.
    daemon = start_daemon(allocate_budget="4s", rm_timeout="5s", rebalance_after="off")
    job = Job(cluster, daemon, cluster.new_application())
    tasks = job.run_everywhere()
    rm = federation.subclusters["sc1"].resource_manager
    with federation.subclusters["sc1"].granting_nothing():
        job.ask(6)
    wait_for_value(lambda: cluster.live()["sc1"], 3)
    assert "sc1" not in job.spread(job.am.containers[3:]), "granted before the RM was frozen"

    rm.send_signal(signal.SIGSTOP)
    try:
        job.collect()
    finally:
        rm.send_signal(signal.SIGCONT)

    assert "sc1" not in job.spread(job.am.containers[3:])
    job.am.heartbeat_until(lambda: cluster.live()["sc1"], 1)
    assert daemon.log().count("surplus_released") >= 2
    assert "subcluster_back" in daemon.log()
    assert job.is_running(tasks["sc1"])
    assert "sc1" in job.spread(job.obtain(6, Ask(priority=2)))
    job.finish()


def test_updated_tracking_url_outlasts_a_restart_of_home(federation, cluster, daemon, job):
    def shown():
        return job.reports()["sc0"].tracking_url

    job.am.set_tracking_url("http://localhost/new")
    job.am.heartbeat_until(shown, "http://localhost/new")

    federation.home.crash_rm()
    federation.start(cluster, "sc0")

    job.run_in("sc0")
    assert "rm_restarted" in daemon.log()
    assert shown() == "http://localhost/new"
    job.finish()


def test_lost_journal_costs_no_container_if_the_rms_restart_too(federation, cluster, daemon, job):
    tasks = job.run_everywhere()
    job.am.heartbeat()

    daemon.kill()
    shutil.rmtree(daemon.state_dir)
    for name in ("sc0", "sc1"):
        federation.subclusters[name].crash_rm()
    federation.start(cluster)
    daemon.start()

    job.run_everywhere()
    assert all(map(job.is_running, tasks.values()))
    job.release(tasks["sc0"])
    job.release(tasks["sc1"])
    job.finish(completed=[tasks["sc0"], tasks["sc1"]])
