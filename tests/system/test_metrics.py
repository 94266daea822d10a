"""What /metrics counts."""

import re
import subprocess

import pytest

from rig.admin import Admin
from rig.daemon import Daemon, Member
from rig.ipc import RemoteError, ask
from rig.json_am import JsonAm
from rig.paths import ROOT
from rig.ports import free_address
from rig.wait import DEADLINE, wait_for_value


def checked_text(admin):
    text = admin.request("GET", "/metrics").body.decode()
    command = [ROOT / "build/tools/promtool", "check", "metrics"]
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=DEADLINE)
    assert result.returncode == 0, result.stderr
    return text


def samples(daemon, metric):
    """The metric's values, by the values of their labels as they are printed."""
    return {
        " ".join(re.findall(r'="((?:[^"\\]|\\.)*)"', name)): value
        for name, value in Admin.of(daemon).metrics().items()
        if name.startswith(f"amrmproxy_{metric}{{")
    }


def test_a_job_is_counted_in_metrics_that_promtool_accepts(deployment):
    job = deployment.open(rebalance_after="150ms").start_job()
    admin = Admin.of(deployment.daemon)
    deployment.do("fill", "sc0")
    job.allocate(asks=[ask(4)])
    job.settle(4)
    admin.drain("sc2")

    metrics = admin.metrics()
    # If sc0's share arrives before sc1's own grants have been fetched, sc1 grants those again.
    surplus = job.at("sc1")["released"]
    expected = {
        'am_calls_total{method="registerApplicationMaster",result="ok"}': 1,
        'am_calls_total{method="allocate",result="ok"}': len(job.replies),
        "allocate_duration_seconds_count": len(job.replies),
        'rm_calls_total{subcluster="sc1",method="submitApplication"}': 1,
        'granted_containers_total{subcluster="sc1"}': 4 + surplus,
        'containers{subcluster="sc1"}': 4,
        'pending_containers{subcluster="sc0"}': 0,
        'headroom_bytes{subcluster="sc0"}': 0,
        'subcluster_up{subcluster="sc1"}': 1,
        'subcluster_drained{subcluster="sc2"}': 1,
        'subcluster_active{subcluster="sc2"}': 0,
        "surplus_containers_total": surplus,
        "applications": 1,
        'store_info{kind="file"}': 1,
        "store_healthy": 1,
        "journal_healthy": 1,
    }
    assert {name: metrics[f"amrmproxy_{name}"] for name in expected} == expected
    assert metrics["amrmproxy_moved_containers_total"] > 0

    text = checked_text(admin)
    assert job.id not in text


def test_a_dead_rm_shows_as_down_with_failed_calls(deployment):
    job = deployment.open().start_job()
    admin = Admin.of(deployment.daemon)
    deployment.do("stop", "sc1")
    job.allocate(asks=[ask(4)])

    up = 'amrmproxy_subcluster_up{subcluster="sc1"}'
    job.beat_until(lambda: admin.metrics().get(up) == 0, "sc1 to be down")

    assert admin.metrics()['amrmproxy_rm_failures_total{subcluster="sc1"}'] > 0
    assert admin.subclusters()["sc1"]["health"] == "down"


def test_the_surplus_of_a_broadcast_is_counted(deployment):
    job = deployment.open({"policy": "broadcast", "start_at_register": True}).start_job()
    admin = Admin.of(deployment.daemon)
    job.beat_until(lambda: all(s["health"] == "up" for s in admin.subclusters().values()), "all")

    def released():
        return sum(view["released"] for view in deployment.sim.show(job.id).values())

    # The first grant may cancel the other copies in time, so it can take several asks.
    for priority in range(1, 30):
        job.allocate(asks=[ask(1, priority)])
        job.settle(priority)
        if released():
            break

    assert admin.metrics()["amrmproxy_surplus_containers_total"] == released() > 0


def test_a_name_with_quotes_stays_one_label(tmp_path):
    member = Member('a"b\\c', free_address(), free_address())
    with Daemon(tmp_path).configure([member], [tmp_path]) as daemon:
        assert 'amrmproxy_containers{subcluster="a\\"b\\\\c"} 0\n' in checked_text(Admin.of(daemon))


def test_queues_are_counted_by_sub_cluster_until_their_jobs_end(deployment):
    daemon = deployment.open().daemon
    Admin.of(daemon).set_policies(
        {"*": {"weights": {"sc0": 1, "sc1": 1}}, "root.adhoc": {"policy": "home"}}
    )
    jobs = [deployment.start_job(queue=queue) for queue in ("root.etl", "root.etl", "root.adhoc")]
    for job in jobs:
        job.obtain(2)
    deployment.do("fill", "sc0", "sc1")
    jobs[0].allocate(asks=[ask(6, priority=2)])
    jobs[0].await_pending(sc0=3, sc1=3)

    expected = {
        "queue_applications": {"root.etl": 2, "root.adhoc": 1},
        "queue_wanted_containers": {"root.etl": 6, "root.adhoc": 0},
        "queue_subcluster_applications": {
            "root.etl sc0": 2,
            "root.etl sc1": 2,
            "root.adhoc sc0": 1,
        },
        "queue_pending_containers": {"root.etl sc0": 3, "root.etl sc1": 3, "root.adhoc sc0": 0},
        "queue_containers": {"root.etl sc0": 2, "root.etl sc1": 2, "root.adhoc sc0": 2},
    }
    assert {metric: samples(daemon, metric) for metric in expected} == expected

    for job in jobs:
        job.finish()
    wait_for_value(lambda: samples(daemon, "queue_applications"), {})


def test_users_queues_count_as_one_unless_they_have_a_policy(deployment):
    daemon = deployment.open().daemon
    Admin.of(daemon).set_policies({q: {"policy": "home"} for q in ("*", "root.users", "etl")})
    for user, queue in [
        ("alice", "root.users.alice"),
        ("b.ob", "root.users.b_dot_ob"),
        ("carol", "carol"),
        ("etl", "root.etl"),
        ("al", "root.all"),
    ]:
        deployment.start_job(user=user, queue=queue)

    expected = {"root.users.%user": 2, "%user": 1, "root.etl": 1, "root.all": 1}
    assert samples(daemon, "queue_applications") == expected


def test_queues_beyond_the_limit_count_as_other(deployment):
    daemon = deployment.open({"policy": "home"}).daemon
    for queue in ["x" * 256, *(f"q{number}" for number in range(34)), "q0"]:
        deployment.start_job(queue=queue)

    named = {f"q{number}": 1 for number in range(32)}
    assert samples(daemon, "queue_applications") == named | {"q0": 2, "(other)": 3}


def test_a_queues_name_stays_one_label(deployment):
    daemon = deployment.open().daemon
    for queue in ('é"},\\', "red\x1b[31m", "(other)"):
        deployment.start_job(queue=queue)

    checked_text(Admin.of(daemon))
    assert samples(daemon, "queue_applications") == {'é\\"},\\\\': 1, "(other)": 2}


def test_a_job_whose_attempt_moves_counts_for_its_queue_on_one_node(deployment):
    first = deployment.open().start_job(max_attempts=2, keep_containers="true")
    first.obtain(4)
    other = deployment.add_node("other")

    deployment.retry(first, other).settle(4)
    deployment.daemon.wait_for_log("uam_handed_over")

    assert samples(deployment.daemon, "queue_applications") == {}
    assert samples(other, "queue_containers") == {"default sc0": 2, "default sc1": 2}


def test_refusals_are_counted_under_their_events_in_the_log(deployment):
    job = deployment.open().start_job()
    am = JsonAm(deployment.daemon.http, deployment.sim.submit().tokens)
    am.register()
    one = {"count": 1, "memory_mb": 1024, "tiers": ["gold"]}

    am.allocate(add=[one | {"id": 1}, one | {"id": 2}])
    am.wait_for("rejected", 2)
    Admin.of(deployment.daemon).set_policies({"*": {"policy": "reject"}})
    with pytest.raises(RemoteError):
        job.allocate(asks=[ask(1)])

    counts = samples(deployment.daemon, "refused_asks_total")
    assert counts == {"ask_refused": 0, "request_rejected": 2, "allocate_refused": 1}
    assert counts == {event: deployment.daemon.log().count(f"{event} ") for event in counts}


def test_an_unmanaged_am_counts_as_lost_unless_it_ends_with_its_job(deployment):
    finished, bereft = deployment.open().start_job(), deployment.start_job()
    for job in (finished, bereft):
        job.obtain(2)

    finished.finish()
    deployment.do("kill", "sc1", application=bereft.id)
    deployment.await_log(bereft, "uam_lost")
    wait_for_value(lambda: samples(deployment.daemon, "queue_applications"), {"default": 1})

    assert samples(deployment.daemon, "lost_unmanaged_ams_total") == {"sc0": 0, "sc1": 1, "sc2": 0}
