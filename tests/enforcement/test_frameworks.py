"""Unmodified frameworks, submitted to the Router with no setting of ours in any job or file."""

from collections import Counter

from rig import spark, tez
from rig.daemon import PATIENT
from rig.flink import Sum
from rig.frameworks import launched
from rig.mapreduce import MAP_DONE, REDUCE_DONE, REDUCES_LAST, WordCount
from rig.shell import Shell
from rig.wait import wait_for_value

EACH_ONE = {"sc0": 1, "sc1": 1, "sc2": 1}


def check_success(cluster, application_id):
    """A client may leave before its AM unregisters."""
    cluster.await_exit(application_id)
    wait_for_value(lambda: set(cluster.final_statuses(application_id).values()), {"SUCCEEDED"})


def test_mapreduce_shuffles_between_subclusters(federation, cluster, gateway):
    job = WordCount(gateway, maps=3, reduces=2)

    job.start(REDUCES_LAST)
    application_id = gateway.application_id()

    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    assert job.counts() == job.expected
    assert launched(federation, application_id, "Created MRAppMaster") == {"sc0": 1}
    assert launched(federation, application_id, MAP_DONE) == EACH_ONE
    assert len(launched(federation, application_id, REDUCE_DONE)) == 2
    check_success(cluster, application_id)


def test_spark_grows_and_shrinks_across_subclusters_and_survives_a_killed_daemon(
    federation, cluster, daemon, gateway
):
    job = spark.Shuffle(gateway, maps=2, reduces=3)
    job.start("cluster", {})
    application_id = gateway.application_id()
    job.wait_for_tasks("map")

    daemon.kill()
    job.allow("map")
    gateway.wait_until(lambda: launched(federation, application_id, spark.TASK_DONE), "a map's end")
    daemon.start()

    # A third executor comes for the reduces. It holds no shuffle data, and so goes when idle.
    job.wait_for_tasks("reduce")
    wait_for_value(lambda: sum(cluster.live().values()), 4)
    job.allow("reduce")
    gateway.wait_until(lambda: sum(cluster.live().values()) <= 3, "an executor's release")
    job.allow("end")
    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    assert job.sums() == job.expected
    # Spark asked for the third near the maps' output, so it joined one of the other two.
    assert sorted(launched(federation, application_id, spark.TASK_DONE).values()) == [1, 2]
    check_success(cluster, application_id)


def test_tez_shuffles_between_subclusters(federation, cluster, gateway):
    job = tez.OrderedWordCount(gateway, files=3)

    job.start({})
    job.wait_for_containers()
    job.allow()

    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    assert job.lines() == job.expected
    application_id = gateway.application_id()
    assert len(launched(federation, application_id, tez.TASK_DONE)) >= 2
    check_success(cluster, application_id)


def test_shell_runs_its_script_evenly_in_every_subcluster(federation, cluster, gateway):
    job = Shell(gateway)

    job.start(federation.router.client_site(), "-num_containers", 6)
    job.wait_for_containers(6)
    job.finish()

    owners = {machine.host: machine.subcluster for machine in cluster.machines()}
    assert Counter(owners[host] for host in job.hosts().values()) == {"sc0": 2, "sc1": 2, "sc2": 2}
    check_success(cluster, gateway.application_id())


def test_flink_keeps_its_task_managers_when_its_am_is_retried_on_another_node(
    federation, cluster, redirect, gateway, tmp_path
):
    job = Sum(gateway, tasks=3)
    job.start(federation.zookeeper.address)
    first = cluster.await_attempt(gateway.application_id(), attempt=1)
    task_managers = job.wait_for_starts(3)
    assert launched(federation, first.id, "Starting YARN TaskExecutor runner") == EACH_ONE
    other_nodes = [folder for folder in cluster.local_dirs if folder not in first.tokens.parents]

    with federation.configure_daemon(tmp_path / "next", local_dirs=other_nodes, **PATIENT) as next_:
        redirect.lead_to(next_)
        second = cluster.retry(first)
        assert any(folder in second.tokens.parents for folder in other_nodes)

        assert job.wait_for_starts(6) == sorted(task_managers * 2)
        job.allow()
        check_success(cluster, first.id)
        redirect.stop()

    assert job.total() == job.expected
    assert launched(federation, first.id, "Starting YARN TaskExecutor runner") == EACH_ONE
