"""Gangs of stock AMs. Each AM has a daemon of its own, as if it ran on another node."""

from contextlib import ExitStack

import pytest

from rig.admin import Admin
from rig.client import Submission
from rig.daemon import Daemon
from rig.default_federation import HOST_MB
from rig.job import Job
from rig.master import Ask
from rig.wait import wait_for_value, wait_until

# A host has room for two, with or without the AMs' containers. So a sub-cluster has room for six.
WORKER = Ask(memory_mb=3072)

# The queue that Hadoop ships with has the whole cluster.
ONE_QUEUE = {"root.default.capacity": 100, "root.other.capacity": 0}

# It is guaranteed 6 GiB, which is all that its headroom shows, and may grow to 12.
ELASTIC_QUEUE = {
    "root.default.capacity": 25,
    "root.default.maximum-capacity": 50,
    "root.default.user-limit-factor": 4,
    "root.default.maximum-am-resource-percent": 0.5,
    "root.other.capacity": 75,
}


def gang_tag(size):
    """The timeout is longer than any wait of a test, so no test passes by it."""
    return f"amrmproxy:gang={size}:timeout=5m"


class Tenant(Job):
    def __init__(self, cluster, daemon, tags):
        super().__init__(cluster, daemon, cluster.new_application(Submission(tags=tags)))
        self.daemon = daemon

    def gang(self):
        return Admin.of(self.daemon).get(f"/v1/applications/{self.application.id}")["gang"]

    def first_grants(self):
        """The containers of the first reply that has any."""
        self.am.heartbeat_until(lambda: bool(self.am.containers), True)
        return self.am.containers

    def run_in_each_subcluster(self):
        """The NM tokens must have come with the containers that were held."""
        for container in {c.host.partition("-")[0]: c for c in self.am.containers}.values():
            self.run(container)


@pytest.fixture
def start(federation, cluster, tmp_path):
    """Starts a job whose daemon knows only the first so many sub-clusters."""
    with ExitStack() as stack:

        def start_job(subclusters, *tags):
            daemon = Daemon(tmp_path / f"node-{len(list(tmp_path.iterdir()))}")
            daemon.configure(cluster.members[:subclusters], cluster.local_dirs, {"*": {}})
            return Tenant(cluster, stack.enter_context(daemon), tags)

        # A node's room stays in use until it has reported the end of the last test's processes.
        wait_for_value(cluster.free_mb, dict.fromkeys(cluster.clients, 3 * HOST_MB))
        for name in ("sc0", "sc1"):
            federation.refresh_queues(cluster.driver, name, ONE_QUEUE)
        yield start_job


def room_for_workers(cluster):
    nodes = cluster.clients["sc0"].nodes() + cluster.clients["sc1"].nodes()
    return sum(node.free_mb // WORKER.memory_mb for node in nodes)


def heartbeat_until(jobs, probe, what):
    def beat():
        for job in jobs:
            job.am.heartbeat()
        return probe()

    # Gangs that collide several times in a row pause for longer each time.
    return wait_until(beat, what, timeout=180)


def ask_for_ten_each(cluster, start, *tags):
    """Each asks in two steps, so that their asks interleave however fast the RMs are."""
    jobs = [start(2, *tags), start(2, *tags)]
    assert room_for_workers(cluster) == 12
    for job in jobs:
        job.ask(6, WORKER)
        job.am.heartbeat_until(lambda j=job: len(j.am.containers) == 6 or bool(j.gang()), True)
    for job in jobs:
        job.ask(4, WORKER)
    return jobs


def test_two_jobs_that_need_ten_of_twelve_containers_deadlock_without_the_tag(cluster, start):
    jobs = ask_for_ten_each(cluster, start)

    heartbeat_until(jobs, lambda: sum(cluster.pending().values()) >= 8, "the rest to be pending")

    assert [len(job.am.containers) for job in jobs] == [6, 6]
    assert room_for_workers(cluster) == 0


def test_two_gangs_that_need_ten_of_twelve_containers_finish_one_after_the_other(cluster, start):
    jobs = ask_for_ten_each(cluster, start, "amrmproxy:gang=10")

    (first,) = heartbeat_until(jobs, lambda: [j for j in jobs if j.am.containers], "a gang")
    (second,) = (job for job in jobs if job is not first)
    assert len(first.am.containers) == 10
    assert set(first.spread(first.am.containers)) == {"sc0", "sc1"}
    first.run_in_each_subcluster()

    # The second leaves the two free containers to others, and shows the RMs no demand.
    heartbeat_until(
        jobs,
        lambda: (
            "room for only 2 of the 10" in second.gang()["message"]
            and room_for_workers(cluster) == 2
            and not any(cluster.pending().values())
        ),
        "the second gang to wait for room",
    )
    first.am.finish()

    assert len(second.first_grants()) == 10
    second.run_in_each_subcluster()
    second.finish()
    for job in jobs:
        statuses = cluster.final_statuses(job.application.id)
        assert statuses == {"sc0": "SUCCEEDED", "sc1": "SUCCEEDED"}


def test_a_gang_keeps_what_it_holds_through_a_kill_of_the_daemon(federation, start):
    job = start(2, gang_tag(12))
    with federation.subclusters["sc1"].granting_nothing():
        job.ask(12, WORKER)
        job.am.heartbeat_until(lambda: job.gang()["held"], 6)
        # The grants of a late reply reach the journal only with the next answer.
        job.am.heartbeat()
        given_back = job.daemon.log().count("gang_given_back")

        job.daemon.kill()
        job.daemon.start()

        job.am.heartbeat()
        assert job.gang()["held"] == 6
        assert not job.am.containers
        assert job.daemon.log().count("gang_given_back") == given_back

    assert job.spread(job.first_grants()) == {"sc0": 6, "sc1": 6}
    job.run_in_each_subcluster()
    job.finish()


def test_a_gang_before_one_rm_gets_more_than_its_headroom_shows(federation, cluster, start):
    federation.refresh_queues(cluster.driver, "sc0", ELASTIC_QUEUE)
    job = start(1, gang_tag(8))
    job.am.heartbeat_until(lambda: 0 < job.am.headroom_mb < 8 * 1024, True)

    job.ask(8)

    assert len(job.first_grants()) == 8
    job.finish()


def test_a_gang_gives_back_at_its_queues_maximum_and_comes_once_it_fits(federation, cluster, start):
    federation.refresh_queues(cluster.driver, "sc0", ELASTIC_QUEUE)
    job = start(1, gang_tag(8))
    neighbour = cluster.occupy("sc0", 2, WORKER)

    job.ask(8)

    job.am.heartbeat_until(lambda: "limits leave too little" in job.gang()["message"], True)
    job.am.heartbeat_until(lambda: (cluster.live()["sc0"], cluster.pending()["sc0"]), (3, 0))
    assert not job.am.containers

    neighbour.finish()
    assert len(job.first_grants()) == 8
    job.finish()
