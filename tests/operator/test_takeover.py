"""An AM that is retried under the daemon of another node, in a federation that has a store."""

import shutil

from rig.client import Submission
from rig.job import Job


def first_attempt(cluster, daemon):
    """Returns the job, and a task in each secondary."""
    submission = Submission(max_attempts=2, keep_containers=True)
    job = Job(cluster, daemon, cluster.new_application(submission))
    return job, {subcluster: job.run_in(subcluster) for subcluster in ("sc1", "sc2")}


def test_new_attempt_keeps_the_remote_containers_while_zookeeper_is_away(
    federation, cluster, start_daemon
):
    old, new = start_daemon(), start_daemon()
    first, tasks = first_attempt(cluster, old)
    old.kill()
    federation.zookeeper.stop()

    second = Job(cluster, new, cluster.retry(first.application))

    assert sorted(c.id for c in second.am.inherited) == sorted(c.id for c in tasks.values())
    second.run_everywhere()
    assert all(map(first.is_running, tasks.values()))
    federation.zookeeper.start()
    second.finish()


def test_am_hears_of_the_containers_whose_token_is_under_another_secret(cluster, daemon, tmp_path):
    job, tasks = first_attempt(cluster, daemon)
    daemon.kill()
    shutil.rmtree(daemon.state_dir)
    (tmp_path / "federation.secret").write_text("another secret, as after a rotation")

    daemon.start()

    job.am.heartbeat_until(lambda: sorted(job.completed()), sorted(c.id for c in tasks.values()))
    daemon.wait_for_log("uam_stale.*sc1")
    job.finish(completed=tasks.values())
