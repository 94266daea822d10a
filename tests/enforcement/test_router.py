"""A job with the settings of docs/jobs.md, whose home has a daemon other than the redirect's."""

from collections import Counter
from contextlib import closing

import pytest

from rig.daemon import PATIENT, Daemon
from rig.frameworks import Gateway, proxy_settings
from rig.java import write_site
from rig.shell import Shell
from rig.wait import wait_for_value
from rig.zookeeper import HadoopPolicy


@pytest.fixture
def daemon_of_sc1(federation, routed, tmp_path):
    """The Router sends every job to sc1 meanwhile."""
    usual, sc1 = federation.store.policy("*"), federation.subclusters["sc1"]
    homes = {"sc0": 0, "sc1": 1, "sc2": 0}
    federation.store.set_policy("*", HadoopPolicy({"sc0": 0.75, "sc1": 0.25, "sc2": 0}, homes))
    daemon = Daemon(tmp_path / "sc1")
    with daemon.configure_from_hadoop(sc1.conf_dir, local_dirs=sc1.local_dirs, **PATIENT):
        yield daemon
    federation.store.set_policy("*", usual)


def yarn_application(federation, folder, *arguments):
    with closing(Gateway(federation, folder)) as terminal:
        write_site(terminal.conf_dir / "yarn-site.xml", federation.router.client_site())
        cli = "org.apache.hadoop.yarn.client.cli.ApplicationCLI"
        terminal.start("shell", [cli, "application", *arguments])
        assert terminal.wait_for_exit() == 0, terminal.process.log_tail()
        return terminal.process.log()


def test_router_chooses_home_lists_the_spread_job_once_and_kills_it_everywhere(
    federation, daemon_of_sc1, cluster, gateway, tmp_path
):
    job = Shell(gateway)
    site = {**federation.router.client_site(), **proxy_settings(daemon_of_sc1.ipc)}

    job.start(site, "-num_containers", 4, "-appname", "routed")
    hosts = job.wait_for_containers(4)

    owners = {machine.host: machine.subcluster for machine in cluster.machines()}
    assert Counter(owners[host] for host in hosts.values()) == {"sc0": 3, "sc1": 1}
    application_id = gateway.application_id()
    reports = cluster.reports(application_id)
    assert {name: r.unmanaged for name, r in reports.items()} == {"sc0": True, "sc1": False}

    listing = yarn_application(federation, tmp_path / "list", "-list")
    rows = [line.split() for line in listing.splitlines()]
    assert [row[1] for row in rows if row[:1] == [application_id]] == ["routed"]

    yarn_application(federation, tmp_path / "kill", "-kill", application_id)
    wait_for_value(cluster.live, {"sc0": 0, "sc1": 0, "sc2": 0})
