"""A daemon that is given Hadoop's configuration folder."""

from rig.daemon import Daemon
from rig.deployment import Job
from rig.ipc import ask


def test_a_plain_cluster_needs_no_more_than_hadoops_files(sim, tmp_path):
    home = sim.members[0]
    daemon = Daemon(tmp_path / "node")
    properties = {
        "yarn.resourcemanager.scheduler.address": home.scheduler_address,
        "yarn.resourcemanager.address": home.client_address,
        "yarn.nodemanager.local-dirs": sim.local_dirs[0],
        "yarn.nodemanager.amrmproxy.address": daemon.ipc,
    }
    body = "".join(f'<property name="{k}" value="{v}"/>' for k, v in properties.items())
    (tmp_path / "yarn-site.xml").write_text(f"<configuration>{body}</configuration>")
    daemon.write_settings(hadoop_conf_dir=tmp_path, http_listen=daemon.http, state_dir="state")

    with daemon:
        job = Job(sim, daemon, sim.submit())
        job.allocate(asks=[ask(3)])

        assert job.settle(3) == {"sc0": 3}
