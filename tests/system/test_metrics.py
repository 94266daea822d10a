"""What /metrics counts."""

import subprocess

from rig.admin import Admin
from rig.daemon import Daemon, Member
from rig.ipc import ask
from rig.paths import ROOT
from rig.ports import free_address
from rig.wait import DEADLINE


def checked_text(admin):
    text = admin.request("GET", "/metrics").body.decode()
    command = [ROOT / "build/tools/promtool", "check", "metrics"]
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=DEADLINE)
    assert result.returncode == 0, result.stderr
    return text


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
    job = deployment.open(rm_timeout="300ms").start_job()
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
