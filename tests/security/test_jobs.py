"""Unmodified Spark and MapReduce on a Kerberized federation with HDFS, through RM failovers.

The redirect brings their AMs to the daemon, and no job or file has a setting of ours.
"""

import re
from contextlib import closing

import pytest

from rig import spark
from rig.frameworks import Gateway, container_logs, launched
from rig.ipc import Token
from rig.mapreduce import MAP_DONE, REDUCE_DONE, REDUCES_LAST, WordCount
from rig.secured_site import LOG_FOLDER, mapreduce_settings
from rig.wait import wait_for_value

EACH_ONE = {"sc0": 1, "sc1": 1, "sc2": 1}
JOBS_TOKEN = {("alice", "TOKEN", "")}
RMS_TOKEN = {("alice", "TOKEN", "rm")}
# Such a JVM makes a file vm.paused.PID, and runs nothing until that is gone.
PAUSED_MAPS = {"mapreduce.map.java.opts": "-Xmx256m -XX:+PauseAtStartup"}


@pytest.fixture
def daemon(site, tmp_path):
    with site.enforcing(tmp_path / "daemon") as daemon:
        yield daemon


@pytest.fixture
def gateway(site, daemon, tmp_path):
    with site.gateway(tmp_path / "gateway") as gateway:
        yield gateway


def container_files(site, application_id, name):
    pattern = f"sc*/*/local/usercache/alice/appcache/{application_id}/container_*/{name}"
    return sorted(site.federation.folder.glob(pattern))


def run_client(site, folder, *arguments):
    """What another of Hadoop's commands prints for the job's user."""
    with closing(Gateway(site.federation, folder)) as client:
        site.introduce(client)
        client.start("mapreduce", arguments)
        assert client.wait_for_exit() == 0, client.process.log_tail()
        return client.process.log()


def callers(site, command, path):
    """Who the NameNode saw make that call, for each file whose path has a match."""
    found = {}
    for access in site.hdfs.accesses():
        if access.command == command and (match := re.search(path, access.path)):
            found.setdefault(match[1], set()).add((access.user, access.proof, access.via))
    return found


def check_substitute(site, application_id):
    """The AM was launched with its token's identifier, and another password."""
    [kept] = site.federation.home.local_dirs[0].glob(f"nmPrivate/{application_id}/*/*.amrmproxy")
    real, given = Token.read(kept), kept.with_suffix(".tokens").read_bytes()
    assert real.identifier in given
    assert real.password not in given


def check_end(site, daemon, application_id):
    site.cluster.await_exit(application_id)
    wait_for_value(lambda: set(site.cluster.final_statuses(application_id).values()), {"SUCCEEDED"})
    assert {report.user for report in site.cluster.reports(application_id).values()} == {"alice"}
    assert "kerberos_login_failed" not in daemon.log()


def test_mapreduce_outlives_a_killed_daemon_and_a_failover_and_all_nodes_aggregate_its_logs(
    site, daemon, gateway, tmp_path
):
    job = WordCount(gateway, maps=3, reduces=1)
    site.hdfs.shell("-mkdir", "-p", gateway.folder)
    site.hdfs.shell("-put", job.input, job.input)
    job.start({**mapreduce_settings(), **REDUCES_LAST, **PAUSED_MAPS})
    application_id = gateway.application_id()
    job_id = application_id.replace("application", "job")
    gateway.wait_until(
        lambda: len(container_files(site, application_id, "vm.paused.*")) == 3, "the maps"
    )
    check_substitute(site, application_id)

    daemon.kill()
    site.fail_over("sc0")
    daemon.start()

    # The new RM gives a new client its token for the AM, and only the AM knows of tasks.
    attempts = run_client(
        site,
        tmp_path / "status",
        *("org.apache.hadoop.mapred.JobClient", "-Dmapreduce.framework.name=yarn"),
        *("-list-attempt-ids", job_id, "MAP", "running"),
    )
    assert len(re.findall(r"^attempt_\w+_m_\w+$", attempts, re.MULTILINE)) == 3, attempts
    for file in container_files(site, application_id, "vm.paused.*"):
        file.unlink()
    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    site.hdfs.shell("-get", job.output, job.output)
    assert job.counts() == job.expected
    assert launched(site.federation, application_id, "Created MRAppMaster") == {"sc0": 1}
    assert launched(site.federation, application_id, MAP_DONE) == EACH_ONE
    assert callers(site, "open", r"/input/(\d)\.txt$") == dict.fromkeys("012", JOBS_TOKEN)
    assert callers(site, "create", r"/part-r-0000(\d)$") == {"0": JOBS_TOKEN}
    check_end(site, daemon, application_id)

    wait_for_value(
        lambda: callers(site, "rename", rf"^{LOG_FOLDER}/.*/{application_id}/([\d.]+)_"),
        {"127.1.0.1": JOBS_TOKEN, "127.1.1.1": JOBS_TOKEN, "127.1.2.1": RMS_TOKEN},
    )
    logs_command = "org.apache.hadoop.yarn.client.cli.LogsCLI"
    logs = run_client(site, tmp_path / "logs", logs_command, "-applicationId", application_id)
    on_nodes = container_logs(site.federation, application_id).values()
    assert set(re.findall(r"^Container: (\w+)", logs, re.MULTILINE)) == {
        folder.name for folders in on_nodes for folder in folders
    }
    assert len(set(re.findall(f"{MAP_DONE}|{REDUCE_DONE}", logs))) == 4


def test_spark_gains_an_executor_after_a_failover_at_home_and_at_a_secondary(site, daemon, gateway):
    job = spark.Shuffle(gateway, maps=2, reduces=3)
    job.start("cluster", {"spark.yarn.stagingDir": f"{site.hdfs.uri}/staging"})
    application_id = gateway.application_id()
    job.wait_for_tasks("map")
    check_substitute(site, application_id)
    secondary = max(name for name, count in site.cluster.live().items() if count)
    assert secondary != "sc0"

    site.fail_over("sc0", secondary)

    for name in ("sc0", secondary):
        daemon.wait_for_log(f"rm_restarted {application_id}: {name} ")
    job.allow("map")
    job.wait_for_tasks("reduce")
    job.allow("reduce", "end")
    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    site.hdfs.shell("-get", job.output, job.output)
    assert job.sums() == job.expected
    executors = launched(site.federation, application_id, spark.TASK_DONE)
    assert executors.total() == 3
    assert len(executors) > 1
    assert launched(site.federation, application_id, "Registering the ApplicationMaster") == {
        "sc0": 1
    }
    assert callers(site, "create", r"/part-0000(\d)$") == dict.fromkeys("012", JOBS_TOKEN)
    check_end(site, daemon, application_id)
