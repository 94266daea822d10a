"""Jobs that are submitted to Hadoop's Router, over a federation store in a real ZooKeeper.

This is a federation of its own, and each of its sub-clusters has a daemon.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing

import pytest

from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.federation import Federation, running_cluster
from rig.frameworks import (
    Gateway,
    install_shuffle,
    node_settings,
    proxy_settings,
    resource_profiles,
)
from rig.java import Settings, write_site
from rig.router import running_router
from rig.shell import Shell
from rig.stored_federation import StoredFederation
from rig.wait import wait_for_value
from rig.zookeeper import HadoopPolicy

AMRM_WEIGHTS = {"sc0": 0.75, "sc1": 0.25}


@pytest.fixture(scope="module")
def federation(loopback_only: None, tmp_path_factory: pytest.TempPathFactory) -> StoredFederation:
    federation = StoredFederation(tmp_path_factory.mktemp("routed"), size=2)
    install_shuffle(federation)
    federation.configure(
        ["default"], {**node_settings(federation), **resource_profiles(federation)}
    )
    return federation


cluster = pytest.fixture(running_cluster, scope="module")


@pytest.fixture(scope="module")
def router(federation: StoredFederation, cluster: Cluster) -> Iterator[str]:
    """The address at which the Router takes clients."""
    with running_router(federation) as address:
        yield address


@pytest.fixture
def daemons(
    federation: Federation, cluster: Cluster, proxies: ExitStack, tmp_path
) -> dict[str, Daemon]:
    """Each learns its home, the members and the policies from Hadoop's files and store."""
    return {
        name: proxies.enter_context(
            Daemon(tmp_path / name).configure_from_hadoop(
                subcluster.conf_dir, local_dirs=subcluster.local_dirs, **PATIENT
            )
        )
        for name, subcluster in federation.subclusters.items()
    }


def routed_to(home: str) -> HadoopPolicy:
    return HadoopPolicy(AMRM_WEIGHTS, router_weights={"sc0": 0, "sc1": 0, home: 1})


def site(router: str, daemon: Daemon) -> Settings:
    return {"yarn.resourcemanager.address": router, **proxy_settings(daemon.ipc)}


def test_router_chooses_home_and_the_daemon_splits_by_the_same_policy(
    federation, cluster, router, daemons, gateway
):
    federation.store.set_policy("default", routed_to("sc1"))
    job = Shell(gateway)

    job.start(site(router, daemons["sc1"]), "-num_containers", 4)
    job.wait_for_containers(4)
    job.finish()

    owners = {machine.host: machine.subcluster for machine in cluster.machines()}
    assert Counter(owners[host] for host in job.hosts().values()) == {"sc0": 3, "sc1": 1}
    reports = cluster.reports(gateway.application_id())
    assert {name: r.unmanaged for name, r in reports.items()} == {"sc0": True, "sc1": False}


def test_router_lists_a_spread_job_once_and_its_kill_frees_every_subcluster(
    federation, cluster, router, daemons, gateway, tmp_path
):
    federation.store.set_policy("default", routed_to("sc0"))
    job = Shell(gateway)
    job.start(site(router, daemons["sc0"]), "-num_containers", 4, "-appname", "routed")
    job.wait_for_containers(4)
    application_id = gateway.application_id()
    wait_for_value(cluster.live, {"sc0": 4, "sc1": 1})

    def yarn_application(*arguments: str) -> str:
        with closing(Gateway(federation, tmp_path / arguments[0].lstrip("-"))) as terminal:
            write_site(
                terminal.conf_dir / "yarn-site.xml", {"yarn.resourcemanager.address": router}
            )
            cli = "org.apache.hadoop.yarn.client.cli.ApplicationCLI"
            terminal.start("shell", [cli, "application", *arguments])
            assert terminal.wait_for_exit() == 0, terminal.process.log_tail()
            return terminal.process.log()

    rows = [line.split() for line in yarn_application("-list").splitlines()]
    assert [row[1] for row in rows if row[:1] == [application_id]] == ["routed"]

    yarn_application("-kill", application_id)
    wait_for_value(cluster.live, {"sc0": 0, "sc1": 0})
