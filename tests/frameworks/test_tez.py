"""Tez's own ordered word count, unmodified, with the job settings of docs/jobs.md."""

from rig.frameworks import launched, proxy_settings
from rig.java import write_site
from rig.tez import TASK_DONE, OrderedWordCount
from rig.wait import wait_for_value


def test_dag_shuffles_between_subclusters_after_the_daemon_is_killed(
    federation, cluster, daemon, gateway
):
    write_site(gateway.conf_dir / "yarn-site.xml", gateway.rm_pair())
    job = OrderedWordCount(gateway, files=3)
    job.start(proxy_settings(daemon.ipc, ["rm0", "rm1"]))
    job.wait_for_containers()

    daemon.kill()
    daemon.start()
    job.allow()

    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    assert job.lines() == job.expected
    application_id = gateway.application_id()
    assert len(launched(federation, application_id, TASK_DONE)) >= 2
    # The client leaves before the AM unregisters.
    cluster.await_exit(application_id)
    wait_for_value(lambda: set(cluster.final_statuses(application_id).values()), {"SUCCEEDED"})
