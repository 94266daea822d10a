"""amrmproxyctl doctor and the queues' limits on applications, with Hadoop's default AM limit."""

import re

import pytest

from rig.client import Submission
from rig.ctl import ctl
from rig.daemon import PATIENT, Daemon
from rig.federation import Federation
from rig.java import read_site, write_site
from rig.job import Job
from rig.subcluster import Host
from rig.wait import wait_until

PREFIX = "yarn.scheduler.capacity."


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    """A tenth of sc1 fits two unmanaged AMs, and its queue `few` runs one application. Only
    home has the queue `local`."""
    federation = Federation(
        tmp_path_factory.mktemp("limited"),
        size=2,
        hosts=lambda index: [Host(f"sc{index}-a", "/rack", 20 * 1024 if index else 128 * 1024)],
    )
    federation.configure(["default", "few"])
    for subcluster in federation.subclusters.values():
        file = subcluster.conf_dir / "capacity-scheduler.xml"
        site = read_site(file)
        del site[f"{PREFIX}maximum-am-resource-percent"]
        if subcluster is not federation.home:
            site[f"{PREFIX}root.few.max-parallel-apps"] = "1"
        else:
            site[f"{PREFIX}root.queues"] += ",local"
            site[f"{PREFIX}root.local.capacity"] = "0"
        write_site(file, site)
    with federation.running() as cluster:
        yield cluster


@pytest.fixture
def node(limited, tmp_path):
    queues = {"*": {"weights": {"sc1": 1}}}
    daemon = Daemon(tmp_path).configure(limited.members, limited.local_dirs, queues, **PATIENT)
    with daemon:
        yield daemon
    limited.clear()


def finding(daemon):
    findings = ctl("-c", daemon.config, "doctor", "--json", status=None).json()["findings"]
    (found,) = (f for f in findings if f["check"] == "queues" and f["message"].startswith("sc1"))
    return found


def crowd_out(cluster, daemon, queue, room):
    """Runs as many jobs as the queue at sc1 has room for, and returns them and one more."""
    jobs = [
        Job(cluster, daemon, cluster.new_application(Submission(queue))) for _ in range(room + 1)
    ]
    for job in jobs[:room]:
        job.obtain(1)
    jobs[-1].ask(1)
    wait_until(lambda: "at least 1 cannot" in finding(daemon)["message"], "doctor to see it")
    jobs[-1].am.heartbeat()
    assert jobs[-1].am.containers == []
    return jobs


def test_doctor_finds_unmanaged_ams_past_the_default_am_limit(limited, node):
    assert finding(node)["result"] == "ok"
    assert "room for up to 2 more" in finding(node)["message"]

    first, _, last = crowd_out(limited, node, "default", room=2)

    found = finding(node)
    assert found["result"] == "warning"
    assert "AM limit of 10%" in found["message"]
    assert "of its 3 applications at least 3 are unmanaged AMs" in found["message"]
    assert f"{PREFIX}root.default.maximum-am-resource-percent" in found["advice"]
    first.am.finish()
    last.collect()


def test_doctor_finds_unmanaged_ams_past_the_limit_on_running_applications(limited, node):
    crowd_out(limited, node, "few", room=1)

    assert "max-parallel-apps" in finding(node)["advice"]


def test_doctor_names_a_queue_that_a_subcluster_lacks(node):
    text = ctl("-c", node.config, "doctor").out

    assert re.search("warning +same_queues +root.local is missing in sc1\n", text)
