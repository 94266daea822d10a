"""A real NodeManager runs the health script, with the settings that the manual gives."""

from xml.etree import ElementTree

from rig.daemon import Daemon
from rig.federation import Federation
from rig.manual import blocks
from rig.paths import ROOT
from rig.subcluster import Host
from rig.wait import wait_for_value

PREFIX = "yarn.nodemanager.health-checker.amrmproxy"


def settings_in_the_manual():
    (block,) = (block for block in blocks(ROOT / "docs/operating.md") if block.language == "xml")
    properties = ElementTree.fromstring(f"<configuration>{block.text}</configuration>")
    return {entry.findtext("name"): entry.findtext("value") for entry in properties}


def test_a_node_is_out_of_service_while_its_daemon_is_down(tmp_path):
    daemon = Daemon(tmp_path / "daemon")
    settings = settings_in_the_manual()
    assert {f"{PREFIX}.path", f"{PREFIX}.interval-ms"} <= settings.keys()
    settings |= {
        f"{PREFIX}.path": ROOT / "etc/node-health",
        f"{PREFIX}.interval-ms": 500,
        f"{PREFIX}.opts": f"--address={daemon.http},--wait=3",
    }
    hosts = [Host("checked", "/rack", settings=settings), Host("other", "/rack")]
    federation = Federation(tmp_path / "hadoop", size=1, hosts=lambda _: hosts)
    federation.configure(["default"])
    daemon.configure([federation.home.member()], federation.home.local_dirs)

    with daemon, federation.running() as cluster:

        def running_hosts():
            return {node.host for node in cluster.clients["sc0"].nodes()}

        daemon.kill()
        wait_for_value(running_hosts, {"other"})

        daemon.start()
        wait_for_value(running_hosts, {"checked", "other"})
