"""Spark on YARN, unmodified, with the job settings of docs/jobs.md."""

import time

import pytest

from rig.admin import Admin
from rig.frameworks import launched, proxy_settings
from rig.java import write_site
from rig.spark import TASK_DONE, Shuffle
from rig.wait import wait_for_value


def spark_options(hadoop_settings):
    return {f"spark.hadoop.{name}": value for name, value in hadoop_settings.items()}


def test_client_mode_with_high_availability_spans_subclusters(federation, cluster, daemon, gateway):
    write_site(gateway.conf_dir / "yarn-site.xml", gateway.rm_pair())
    job = Shuffle(gateway, maps=2, reduces=2)

    job.start("client", spark_options(proxy_settings(daemon.ipc, ["rm0", "rm1"])))
    job.wait_for_tasks("map")
    job.allow("map", "reduce", "end")

    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    assert job.sums() == job.expected
    wait_for_value(cluster.live, {"sc0": 0, "sc1": 0, "sc2": 0})
    home = cluster.clients[cluster.home]
    wait_for_value(lambda: home.report(gateway.application_id()).final_status, "SUCCEEDED")
    assert len(launched(federation, gateway.application_id(), TASK_DONE)) == 2


def test_a_gang_of_executors_arrives_in_one_reply(federation, cluster, daemon, gateway):
    write_site(gateway.conf_dir / "yarn-site.xml", gateway.one_rm())
    job = Shuffle(gateway, maps=3, reduces=1)
    gang = {
        "spark.dynamicAllocation.enabled": "false",
        "spark.executor.instances": 3,
        "spark.yarn.tags": "amrmproxy:gang=3:timeout=5m,amrmproxy:spread=subcluster",
    }

    def two_are_held():
        assert not launched(federation, application_id, "containers from YARN")
        status = Admin.of(daemon).get(f"/v1/applications/{application_id}")["gang"]
        return status and status["held"] == 2

    with federation.subclusters["sc2"].granting_nothing():
        job.start("client", spark_options(proxy_settings(daemon.ipc)) | gang)
        application_id = gateway.application_id()
        gateway.wait_until(lambda: "am_registered" in daemon.log(), "the AM to register")
        gateway.wait_until(two_are_held, "the other sub-clusters' grants")
    job.wait_for_tasks("map")
    job.allow("map", "reduce", "end")

    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    assert job.sums() == job.expected
    assert launched(federation, application_id, "Received 3 containers from YARN") == {"sc0": 1}
    assert len(launched(federation, application_id, TASK_DONE)) == 3
    cluster.await_exit(application_id)


def test_am_inside_the_client_is_refused(daemon, gateway):
    write_site(gateway.conf_dir / "yarn-site.xml", gateway.one_rm())
    job = Shuffle(gateway, maps=1, reduces=1)
    unmanaged = {"spark.yarn.unmanagedAM.enabled": "true"}

    job.start("client", {**spark_options(proxy_settings(daemon.ipc)), **unmanaged})

    gateway.wait_until(lambda: "InvalidToken: amrmproxy" in gateway.process.log(), "the refusal")
    assert "the attempt has no container under nmPrivate" in daemon.log()


@pytest.mark.parametrize("way", ["one RM", "the daemon"])
def test_unknown_executor_label_fails_the_job_with_the_reason(request, cluster, gateway, way):
    federation, daemon, capsys = map(request.getfixturevalue, ("federation", "daemon", "capsys"))
    write_site(gateway.conf_dir / "yarn-site.xml", gateway.one_rm())
    settings = spark_options(proxy_settings(daemon.ipc)) if way == "the daemon" else {}
    label = {"spark.yarn.executor.nodeLabelExpression": "absent"}
    home = cluster.clients[cluster.home]

    Shuffle(gateway, maps=1, reduces=1).start("cluster", settings | label)

    application_id = gateway.application_id()
    gateway.wait_until(lambda: home.report(application_id).state == "RUNNING", "the AM to register")
    start = time.monotonic()
    wait_for_value(lambda: home.report(application_id).final_status, "FAILED")
    seconds = time.monotonic() - start
    assert "5 time(s) from Reporter thread" in home.report(application_id).diagnostics
    assert launched(federation, application_id, "node label not enabled") == {"sc0": 1}
    assert ("ask_refused" in daemon.log()) == (way == "the daemon")
    with capsys.disabled():
        print(f" [through {way}: failed {seconds:.1f} s after register] ", end="")
