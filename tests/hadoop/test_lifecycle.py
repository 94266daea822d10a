"""An application's unmanaged AMs, from register to finish."""

from rig.client import Submission
from rig.hadoop_versions import SCHEDULER
from rig.master import Ask
from rig.wait import wait_for_value


def states(cluster, application):
    return {name: report.state for name, report in cluster.reports(application.id).items()}


def test_first_reply_has_headroom_and_a_node_count(cluster, start_am):
    am = start_am("default")

    am.heartbeat()

    assert am.headroom_mb is not None
    assert am.node_count > 0


def test_node_count_covers_every_subcluster_in_use(cluster, start_am):
    am = start_am("default")

    am.obtain(3)

    assert am.node_count == len(cluster.machines())


def test_unmanaged_am_starts_on_first_need(cluster, daemon):
    application = cluster.new_application()
    am = cluster.master(daemon.ipc, application.tokens)
    am.register()

    am.obtain(1, Ask(hosts=(cluster.clients["sc2"].nodes()[0].host,), strict=True))

    assert states(cluster, application) == {"sc0": "RUNNING", "sc2": "RUNNING"}


def test_unmanaged_ams_start_at_register_and_take_after_the_application(cluster, daemon):
    # The limit of 256 bytes falls inside the 123rd "é".
    name = "wordcount: " + "é" * 200
    submission = Submission("eager", name=name, type="RIG", tags=["nightly", "team-a"], priority=3)
    application = cluster.new_application(submission)

    cluster.master(daemon.ipc, application.tokens).register()

    wait_for_value(lambda: states(cluster, application), dict.fromkeys(cluster.clients, "RUNNING"))
    reports = cluster.reports(application.id)
    home = reports.pop(cluster.home)
    # The Fair Scheduler has no priorities of applications.
    assert home.priority == (0 if SCHEDULER == "fair" else 3)
    for report in reports.values():
        assert report.unmanaged
        assert report.name == f"UnmanagedAM-{cluster.home}: wordcount: " + "é" * 122
        assert (report.user, report.queue) == (home.user, home.queue)
        assert (report.type, report.priority) == ("RIG", home.priority)
        assert sorted(report.tags) == ["nightly", "team-a"]


def test_finish_leaves_no_container_and_no_live_unmanaged_am(cluster, daemon):
    application = cluster.new_application()
    am = cluster.master(daemon.ipc, application.tokens)
    am.register()
    assert cluster.spread(am.obtain(6)) == {"sc0": 2, "sc1": 2, "sc2": 2}

    am.finish()

    wait_for_value(cluster.live, {"sc0": 0, "sc1": 0, "sc2": 0})
    wait_for_value(lambda: states(cluster, application), dict.fromkeys(cluster.clients, "FINISHED"))
    assert cluster.pending() == {"sc0": 0, "sc1": 0, "sc2": 0}
