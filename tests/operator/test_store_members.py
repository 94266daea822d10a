"""What the states in the store mean for asks, with the RMs' heartbeats to it at their defaults."""

import pytest

from rig.admin import Admin
from rig.daemon import PATIENT, Daemon
from rig.job import Job
from rig.master import Ask
from rig.stored_federation import StoredFederation
from rig.wait import wait_for_value
from rig.zookeeper import HadoopPolicy

EVEN = {"sc0": 2, "sc1": 2}
RUNNING = dict.fromkeys(EVEN, "SC_RUNNING")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Home has two RMs."""
    federation = StoredFederation(tmp_path_factory.mktemp("pair"), size=2, home_rms=2)
    local_dirs = ",".join(map(str, federation.home.local_dirs))
    site = {"yarn.nodemanager.local-dirs": local_dirs}
    federation.configure(["default"], site, default_heartbeats=True)
    return federation


def test_a_subcluster_gets_asks_while_its_rm_answers_unless_an_operator_says_no(pair, tmp_path):
    daemon = Daemon(tmp_path).configure_from_hadoop(pair.home.conf_dir, **PATIENT)
    with pair.running() as cluster, daemon:
        pair.store.set_policy("*", HadoopPolicy(EVEN, EVEN))
        priorities = iter(range(1, 100))

        def states():
            return {name: s["state"] for name, s in Admin.of(daemon).subclusters().items()}

        def spread(job):
            return job.spread(job.obtain(4, Ask(priority=next(priorities))))

        # The RM that takes over first says that it runs 30 s later.
        pair.home.crash_rm()
        pair.start(cluster, "sc0")
        job = Job(cluster, daemon, cluster.new_application())
        assert spread(job) == EVEN
        assert states()["sc0"] == "SC_NEW"

        job.am.finish()
        wait_for_value(states, RUNNING)

        # The old RM steps down late, when the new one's next heartbeat is 300 s away.
        old = pair.home.pass_over_rm()
        try:
            pair.home.start()
            pair.home.activate(cluster.driver)
            wait_for_value(states, RUNNING)
        finally:
            old.stop()
        pair.start(cluster, "sc0")
        job = Job(cluster, daemon, cluster.new_application())
        assert spread(job) == EVEN
        daemon.restart()
        assert spread(Job(cluster, daemon, cluster.new_application())) == EVEN
        assert states()["sc0"] == "SC_UNREGISTERED"

        # The first is what `yarn routeradmin -deregisterSubCluster` sets.
        for state in ("SC_LOST", "SC_DECOMMISSIONED"):
            pair.store.deregister("sc0", state)
            wait_for_value(lambda: states()["sc0"], state)
            assert spread(job) == {"sc1": 4}

        pair.store.deregister("sc0", "SC_UNREGISTERED")
        job = Job(cluster, daemon, cluster.new_application())
        pair.subclusters["sc1"].resource_manager.stop()
        daemon.wait_for_log("subcluster_changed sc1: .* its RM does not answer")
        assert spread(job) == {"sc0": 4}
