"""Hadoop's word count, unmodified, with the job settings of docs/jobs.md."""

from rig.frameworks import launched, proxy_settings
from rig.java import write_site
from rig.mapreduce import MAP_DONE, REDUCES_LAST, WordCount
from rig.wait import wait_for_value


def test_word_count_with_high_availability_survives_a_killed_daemon_and_a_failover(
    federation, cluster, daemon, gateway
):
    site = {**gateway.rm_pair(), **proxy_settings(daemon.ipc, ["rm0", "rm1"])}
    write_site(gateway.conf_dir / "yarn-site.xml", site)
    job = WordCount(gateway, maps=3, reduces=1)
    job.start(REDUCES_LAST)
    application_id = gateway.application_id()
    gateway.wait_until(lambda: launched(federation, application_id, "").total() >= 4, "the maps")

    daemon.kill()
    gateway.wait_until(lambda: launched(federation, application_id, MAP_DONE), "a map's end")
    daemon.start()
    federation.home.crash_rm()
    assert not job.counts()
    federation.start(cluster, "sc0")

    assert gateway.wait_for_exit() == 0, gateway.process.log_tail()
    assert job.counts() == job.expected
    assert launched(federation, application_id, "Created MRAppMaster") == {"sc0": 1}
    assert launched(federation, application_id, MAP_DONE) == {"sc0": 1, "sc1": 1, "sc2": 1}
    wait_for_value(cluster.live, {"sc0": 0, "sc1": 0, "sc2": 0})
    wait_for_value(
        lambda: cluster.final_statuses(application_id),
        dict.fromkeys(["sc0", "sc1", "sc2"], "SUCCEEDED"),
    )
