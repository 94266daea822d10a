"""The NodeManager's listener without the redirect. scripts/test-versions runs it on each Hadoop."""

from pathlib import Path

import pytest

from rig.cluster import Application, Cluster
from rig.daemon import PATIENT, Daemon
from rig.driver import JavaError
from rig.federation import Federation
from rig.redirect import Redirect, install_listener
from rig.subcluster import Host, recovering


def test_swap_leaves_the_am_only_the_daemon_even_after_recovery(tmp_path: Path) -> None:
    hosts = recovering([Host("node", "/rack")], 0, tmp_path / "recovery")
    federation = Federation(tmp_path, size=1, hosts=lambda _: hosts)
    federation.configure(["default"], install_listener(federation))

    with federation.running() as cluster:
        try:
            unswapped = cluster.new_lasting_application()
            Redirect(tmp_path).file.touch()
            swapped = cluster.new_lasting_application()

            federation.home.restart_nodes()

            for application in (swapped, cluster.new_lasting_application()):
                check_only_the_daemon_accepts(cluster, application, tmp_path / application.id)
            assert cluster.master(cluster.schedulers["sc0"], unswapped.tokens).register()
        finally:
            # A NodeManager's end does not take the containers that it has recovered.
            cluster.clear()


def check_only_the_daemon_accepts(cluster: Cluster, application: Application, folder: Path) -> None:
    with pytest.raises(JavaError) as refusal:
        cluster.master(cluster.schedulers["sc0"], application.tokens).register()
    assert refusal.value.class_name == "javax.security.sasl.SaslException"

    with Daemon(folder).configure(cluster.members, cluster.local_dirs, **PATIENT) as daemon:
        am = cluster.master(daemon.ipc, application.tokens)
        am.register()
        assert cluster.spread(am.obtain(1)) == {"sc0": 1}
