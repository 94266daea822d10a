"""A stock AMRMClient that names its home RM, and holds only the token in its container."""

import os
import pwd
import shutil
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest

from rig.driver import JavaError
from rig.job import Job
from rig.relay import Relay
from rig.wait import wait_until

ROLL_OVERS = 3


@pytest.fixture
def start_job(cluster, daemon):
    home = SimpleNamespace(ipc=cluster.schedulers[cluster.home], folder=daemon.folder)
    return lambda application: Job(cluster, home, application)


def check_refused_at_home(cluster, tokens):
    with closing(Relay(cluster.schedulers[cluster.home])) as direct:
        with pytest.raises(JavaError) as refusal:
            cluster.master(direct.address, tokens).register()
        assert refusal.value.class_name == "javax.security.sasl.SaslException"


def has_am_connection(scheduler):
    return '"java"' in subprocess.check_output(["ss", "-Htnp", "dst", scheduler], text=True)


def lose_journal(daemon):
    daemon.kill()
    shutil.rmtree(daemon.state_dir)
    daemon.start()


def roll_over(federation, daemon, job):
    def tracking_urls():
        return {report.tracking_url for report in job.reports().values()}

    before, rolled = tracking_urls(), daemon.log().count("token_rolled")
    federation.tell_rms("roll-key")
    job.am.heartbeat_until(lambda: daemon.log().count("token_rolled"), rolled + 3)
    # An RM leaves 22 minutes for this.
    job.am.heartbeat_until(lambda: len(tracking_urls() - before) >= 2, True)
    job.am.heartbeat()
    federation.tell_rms("activate-key")


def test_am_that_goes_around_the_redirect_is_refused_by_its_rm(cluster, start_job):
    application = cluster.new_lasting_application()

    check_refused_at_home(cluster, application.tokens)

    job = start_job(application)
    assert job.spread(job.obtain(3)) == {"sc0": 1, "sc1": 1, "sc2": 1}


def test_swapped_am_outlives_roll_overs_a_killed_daemon_and_a_lost_journal(
    federation, cluster, daemon, start_job
):
    job = start_job(cluster.new_application())
    tasks = job.run_everywhere()

    for _ in range(ROLL_OVERS):
        roll_over(federation, daemon, job)
    job.run_everywhere()
    # Only a new connection shows its token.
    daemon.kill()
    daemon.start()
    job.run_everywhere()
    roll_over(federation, daemon, job)
    lose_journal(daemon)
    job.run_everywhere()

    assert all(map(job.is_running, tasks.values()))
    job.finish()


def test_roll_over_gives_the_am_no_token_that_its_rm_accepts(
    federation, cluster, daemon, start_job, tmp_path
):
    job = start_job(cluster.new_application())
    job.run_everywhere()

    roll_over(federation, daemon, job)

    job.am.save_tokens(tmp_path / "rolled.tokens")
    check_refused_at_home(cluster, tmp_path / "rolled.tokens")


def test_swapped_am_outlives_a_restart_of_its_node_manager(federation, cluster, daemon, start_job):
    application = cluster.new_lasting_application()
    job = start_job(application)
    tasks = job.run_everywhere()

    federation.home.restart_nodes()
    # So the daemon has only what the recovered node has.
    lose_journal(daemon)

    job.run_everywhere()
    assert all(map(job.is_running, tasks.values()))
    check_refused_at_home(cluster, application.tokens)


def test_am_from_before_the_switch_on_runs_on(cluster, daemon, redirect, start_job):
    redirect.stop()
    job = start_job(cluster.new_application())
    task = job.run_in("sc0")
    launched_before = cluster.new_application()
    job.am.heartbeat()

    redirect.start(daemon)

    assert job.spread(job.obtain(3)) == {"sc0": 3}
    # The client closes a connection that is idle for 10 s, and its next one is redirected.
    wait_until(lambda: not has_am_connection(cluster.schedulers["sc0"]), "the connection to close")
    assert job.spread(job.obtain(3)) == {"sc0": 1, "sc1": 1, "sc2": 1}
    assert job.is_running(task)
    late = start_job(launched_before)
    assert late.spread(late.obtain(3)) == {"sc0": 1, "sc1": 1, "sc2": 1}


def test_am_from_before_the_switch_on_whose_key_has_rolled_runs_on_at_home(
    federation, cluster, daemon, redirect, start_job, tmp_path
):
    def tokens():
        job.am.save_tokens(tmp_path / "now.tokens")
        return (tmp_path / "now.tokens").read_bytes()

    redirect.stop()
    job = start_job(cluster.new_application())
    task = job.run_in("sc0")
    before = tokens()
    federation.tell_rms("roll-key")
    job.am.heartbeat_until(lambda: tokens() != before, True)
    federation.tell_rms("activate-key")

    redirect.start(daemon)

    wait_until(lambda: not has_am_connection(cluster.schedulers["sc0"]), "the connection to close")
    assert job.spread(job.obtain(1)) == {"sc0": 1}
    assert "am_relayed" in daemon.log()
    daemon.kill()
    daemon.start()
    assert job.spread(job.obtain(1)) == {"sc0": 1}
    assert "am_registered" not in daemon.log()
    assert job.is_running(task)
    job.finish()


def test_ams_from_before_and_after_the_switch_off_run_on(cluster, daemon, redirect, start_job):
    first = cluster.new_application()
    job = start_job(first)
    tasks = job.run_everywhere()
    second = cluster.new_application()

    redirect.switch_off()

    late = start_job(second)
    daemon.kill()
    daemon.start()
    for swapped in (job, late):
        assert swapped.spread(swapped.obtain(3)) == {"sc0": 1, "sc1": 1, "sc2": 1}
    assert all(map(job.is_running, tasks.values()))
    unswapped = start_job(cluster.new_application())
    # One at a time, as an RM may give a client too many when it lowers an ask.
    assert unswapped.spread(unswapped.obtain(1)) == {"sc0": 1}
    assert "am_relayed" in daemon.log()

    for swapped, application in ((job, first), (late, second)):
        swapped.am.finish()
        cluster.clients[cluster.home].kill(application.id)
    unswapped.am.heartbeat_until(redirect.has_table, False)
    assert unswapped.spread(unswapped.obtain(1)) == {"sc0": 1}


def test_am_of_an_exempt_user_keeps_its_real_token(cluster, redirect):
    # The script would refuse the user as whom these containers run.
    redirect.remove()
    redirect.file.write_text("somebody\n")
    swapped = cluster.new_lasting_application()
    redirect.file.write_text(f"somebody\n{pwd.getpwuid(os.getuid()).pw_name}\n")
    exempt = cluster.new_lasting_application()
    redirect.file.unlink()

    check_refused_at_home(cluster, swapped.tokens)
    assert cluster.master(cluster.schedulers[cluster.home], exempt.tokens).register()


def test_rig_loads_no_rules_outside_its_own_namespace(daemon, redirect, monkeypatch):
    redirect.stop()
    monkeypatch.delenv("LOOPBACK_ONLY")

    with pytest.raises(RuntimeError, match="scripts/loopback-only"):
        redirect.start(daemon)

    assert not redirect.has_table()
