"""Asks that every RM refuses."""

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.driver import JavaError
from rig.job import Job
from rig.json_am import JsonAm
from rig.master import Ask
from rig.zookeeper import HadoopPolicy

# More than Spark puts up with in a row.
FAILURES = 6


def fail_every_call(job, exception):
    with pytest.raises(JavaError, match=exception):
        job.am.heartbeat_until(lambda: len(job.am.containers), -1)
    for _ in range(FAILURES):
        with pytest.raises(JavaError, match=exception):
            job.am.heartbeat()


@pytest.mark.parametrize("placement", [{}, {"packing": "pack"}], ids=["plain", "placed"])
def test_unknown_label_fails_every_call_until_the_am_withdraws_it(cluster, daemon, placement):
    policy = {"policy": "locality-multicast"} | ({"placement": placement} if placement else {})
    Admin.of(daemon).set_policies({"*": policy})
    job = Job(cluster, daemon, cluster.new_application())
    labelled = Ask(priority=3, label="absent")
    job.am.ask(2, labelled)

    fail_every_call(job, "InvalidLabelResourceRequestException")

    said = " ".join(ctl("-c", daemon.config, "explain", job.application.id).out.split())
    assert "every RM refuses this ask" in said
    assert "No RM takes the ask at priority 3" in said
    daemon.wait_for_log("ask_refused .*priority 3 .*label absent")
    assert Admin.of(daemon).metrics()['amrmproxy_refused_asks_total{reason="ask_refused"}'] == 1
    job.am.withdraw(2, labelled)
    job.obtain(3)
    job.finish()
    Admin.of(daemon).set_policies({"*": {"policy": "locality-multicast"}})


def test_first_ask_above_the_secondaries_maximum_fails_when_home_weighs_nothing(
    federation, cluster, daemon
):
    weights = {"sc0": 0, "sc1": 1, "sc2": 1}
    federation.store.set_policy("*", HadoopPolicy(weights, weights))
    job = Job(cluster, daemon, cluster.new_application())
    job.am.ask(1, Ask(memory_mb=64 * 1024))

    fail_every_call(job, "greater than maximum allowed allocation")


def test_json_request_comes_back_rejected_and_later_calls_succeed(cluster, daemon):
    am = JsonAm(daemon.http, cluster.new_application().tokens)
    am.register()
    size = {"count": 1, "memory_mb": 1024}

    am.allocate(add=[{"id": 1, "label": "absent", **size}, {"id": 2, **size}])

    (rejection,) = am.wait_for("rejected")
    assert rejection["allocation_request_id"] == 1
    assert "InvalidLabelResourceRequestException" in rejection["reason"]
    assert [grant["allocation_request_id"] for grant in am.wait_for("granted")] == [2]
    am.finish()
