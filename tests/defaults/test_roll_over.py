"""The RMs replace their keys, as they do daily."""

import shutil
from contextlib import closing
from types import SimpleNamespace

from rig.job import Job
from rig.relay import Relay

ROLL_OVERS = 10


def roll_over(federation, daemon, job):
    def tracking_urls():
        return {job_report.tracking_url for job_report in job.reports().values()}

    before, rolled = tracking_urls(), daemon.log().count("token_rolled")
    federation.tell_rms("roll-key")
    job.am.heartbeat_until(lambda: daemon.log().count("token_rolled"), rolled + 3)
    # An RM leaves 22 minutes for this.
    job.am.heartbeat_until(lambda: len(tracking_urls() - before), 2)
    job.am.heartbeat()
    federation.tell_rms("activate-key")


def test_am_outlives_ten_roll_overs_on_one_connection_and_then_the_journal(
    federation, cluster, daemon
):
    with closing(Relay(daemon.ipc)) as relay:
        proxy = SimpleNamespace(ipc=relay.address, folder=daemon.folder)
        job = Job(cluster, proxy, cluster.new_application())
        tasks = job.run_everywhere()
        connections = relay.accepted

        for _ in range(ROLL_OVERS):
            roll_over(federation, daemon, job)

        job.run_everywhere()
        assert relay.accepted == connections

        daemon.kill()
        shutil.rmtree(daemon.state_dir)
        daemon.start()

        job.run_everywhere()
        assert all(map(job.is_running, tasks.values()))
        job.finish()
