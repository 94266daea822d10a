"""The limits that a secondary's queue puts on unmanaged AMs, and changes to a job at home."""

from rig.client import Submission
from rig.ctl import ctl
from rig.job import Job
from rig.master import Ask
from rig.wait import wait_until

# More than a tenth of a sub-cluster, at one minimum allocation each.
PAST_THE_AM_LIMIT = 4


def explain(daemon, job):
    return " ".join(ctl("-c", daemon.config, "explain", job.application.id).out.split())


def on_host(host):
    return Ask(priority=2, hosts=(host,), strict=True)


def test_asks_leave_a_queue_at_its_am_limit_and_explain_says_why_the_rest_wait(cluster, daemon):
    others = [cluster.submit(Submission(), "sc1") for _ in range(PAST_THE_AM_LIMIT)]
    job = Job(cluster, daemon, cluster.new_application())

    assert set(job.spread(job.obtain(9))) == {"sc0", "sc2"}

    job.ask(1, on_host("sc1-a"))
    waits = "The unmanaged AM to be activated at sc1. The queue is probably at its limit for AMs"
    job.am.heartbeat_until(lambda: waits in explain(daemon, job), True)
    daemon.wait_for_log("uam_inactive .*sc1")

    for application_id in others:
        cluster.clients["sc1"].kill(application_id)
    job.collect()
    job.finish()


def test_queue_that_was_stopped_is_used_once_it_runs(federation, cluster, daemon):
    federation.refresh_queues(cluster.driver, "sc1", {"root.default.state": "STOPPED"})
    job = Job(cluster, daemon, cluster.new_application())
    assert set(job.spread(job.obtain(6))) == {"sc0", "sc2"}
    job.ask(1, on_host("sc1-a"))
    assert "The queue there is stopped." in explain(daemon, job)

    federation.refresh_queues(cluster.driver, "sc1", {"root.default.state": "RUNNING"})

    job.collect()
    job.finish()


def test_queue_at_its_default_limit_of_applications_is_used_once_one_has_ended(
    federation, cluster, daemon
):
    # Its share of 10,000 applications is one.
    tiny = {"root.default.capacity": 0.015, "root.other.capacity": 99.985}
    federation.refresh_queues(cluster.driver, "sc1", tiny)
    other = cluster.submit(Submission(), "sc1")
    job = Job(cluster, daemon, cluster.new_application())
    assert set(job.spread(job.obtain(6))) == {"sc0", "sc2"}
    job.ask(1, on_host("sc1-a"))
    assert "The queue there has as many applications as it takes" in explain(daemon, job)

    cluster.clients["sc1"].kill(other)

    job.collect()
    job.finish()


def test_queue_that_refused_at_a_limit_of_its_own_is_used_once_its_rm_has_forgotten(
    federation, cluster, daemon
):
    federation.refresh_queues(cluster.driver, "sc2", {"root.default.maximum-applications": 1})
    other = cluster.submit(Submission(), "sc2")
    job = Job(cluster, daemon, cluster.new_application())
    assert set(job.spread(job.obtain(6))) == {"sc0", "sc1"}
    job.ask(1, on_host("sc2-a"))
    assert "already has 1 applications" in explain(daemon, job)

    client = cluster.clients["sc2"]
    client.kill(other)
    client.kill(cluster.submit(Submission(), "sc2"))
    wait_until(lambda: client.report(job.application.id) is None, "sc2 to forget the job")

    job.collect()
    job.finish()


def test_unmanaged_am_outlives_its_queues_default_lifetime(federation, cluster, daemon):
    lifetime = {"root.default.default-application-lifetime": 1}
    federation.refresh_queues(cluster.driver, "sc1", lifetime)
    job = Job(cluster, daemon, cluster.new_application())
    task = job.run_in("sc1")

    later = cluster.submit(Submission(), "sc1")
    job.am.heartbeat_until(lambda: cluster.clients["sc1"].report(later).state, "KILLED")

    assert job.is_running(task)
    job.finish()


def test_unmanaged_ams_follow_a_new_priority_and_a_move(cluster, job):
    tasks = job.run_everywhere()
    home = cluster.clients[cluster.home]

    home.prioritize(job.application.id, 7)
    home.move(job.application.id, "other")

    def standing():
        return {(report.queue, report.priority) for report in job.reports().values()}

    job.am.heartbeat_until(standing, {("root.other", 7)})
    assert all(map(job.is_running, tasks.values()))
    job.finish()


def test_containers_have_the_cores_that_were_asked_for_wherever_they_run(job):
    containers = job.obtain(6, Ask(vcores=2))

    assert set(job.spread(containers)) == {"sc0", "sc1", "sc2"}
    assert {container.vcores for container in containers} == {2}
    # Home's queue has 12 cores in all, and MapReduce counts its room in cores too.
    assert job.am.headroom_vcores > 12
    job.finish()
