"""Token roll-over. An RM rolls quickly only if AMs expire quickly, so these RMs are their own."""

import pytest

from rig.federation import Federation

EXPIRY = 12
QUICK_ROLL = {
    "yarn.nm.liveness-monitor.expiry-interval-ms": (EXPIRY - 1) * 1000,
    "yarn.am.liveness-monitor.expiry-interval-ms": EXPIRY * 1000,
    "yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs": 3 * EXPIRY + 1,
}


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    federation = Federation(tmp_path_factory.mktemp("rolling"), size=2)
    federation.configure(["default"], QUICK_ROLL)
    return federation


@pytest.fixture(scope="module")
def hadoop(federation):
    with federation.running() as cluster:
        yield cluster


def test_job_outlives_its_first_tokens_and_then_the_daemon(federation, daemon, job):
    tasks = job.run_everywhere()
    rms = [subcluster.resource_manager for subcluster in federation.subclusters.values()]

    # Each RM hands out a token under its next key, and later stops accepting the old one.
    def old_keys_have_expired():
        logs = (rm.log().partition("Send new AMRMToken")[2] for rm in rms)
        return all("Activating next master key" in log for log in logs)

    job.am.heartbeat_until(lambda: daemon.log().count("token_rolled") >= len(rms), True)
    job.am.heartbeat_until(old_keys_have_expired, True)
    job.run_everywhere()

    # Only a new connection shows its token.
    daemon.kill()
    daemon.start()

    job.run_everywhere()
    assert all(map(job.is_running, tasks.values()))
    job.finish()
