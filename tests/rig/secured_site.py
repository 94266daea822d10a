"""A Kerberized federation that runs real jobs: with HDFS, the redirect and pairs of RMs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.federation import Federation
from rig.frameworks import Gateway, install_shuffle, jars, job_jar, node_settings, open_gateway
from rig.hdfs import Hdfs
from rig.java import Settings, read_site, write_site
from rig.kdc import REALM, Kdc
from rig.namespace import require_loopback_only
from rig.redirect import Redirect, install_listener
from rig.subcluster import Host, node_address

LOG_FOLDER = "/logs"

_RM = "rm/localhost"
_LOGS: Settings = {
    "yarn.log-aggregation-enable": True,
    "yarn.nodemanager.remote-app-log-dir": LOG_FOLDER,
}


def _one_host(index: int) -> list[Host]:
    """The daemon cannot read Java's file of host names, so a host goes by its address."""
    return [Host(node_address(index, 0), f"/rack{index}")]


class SecuredSite:
    """It must run in a loopback-only namespace. `cluster` exists inside running().

    Of its three sub-clusters, only sc2 has RMs that fetch HDFS tokens for their applications.
    """

    cluster: Cluster

    def __init__(self, folder: Path, kdc: Kdc, core_site: Settings, yarn_site: Settings) -> None:
        require_loopback_only()
        self.federation = Federation(folder, home_rms=2, secondary_rms=2, hosts=_one_host)
        self.hdfs = Hdfs(self.federation, kdc)
        self._kdc = kdc
        self._core_site = {
            **core_site,
            "hadoop.proxyuser.rm.users": "*",
            "hadoop.proxyuser.rm.hosts": "*",
        }
        self._configure(yarn_site)

    def _configure(self, yarn_site: Settings) -> None:
        federation = self.federation
        # For its SecureIOUtils.
        federation.java.patches.append(job_jar("hdfs"))
        install_shuffle(federation)
        own = {
            "yarn.resourcemanager.recovery.enabled": True,
            # Or else nothing would be granted for 10 s after each failover.
            "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 0,
            # The tests read the containers' logs on the nodes, too.
            "yarn.nodemanager.delete.debug-delay-sec": 3600,
            "yarn.nodemanager.admin-env.JAVA_TOOL_OPTIONS": os.environ["JAVA_TOOL_OPTIONS"],
            # No container finds a ticket, whoever has logged in on this machine.
            "yarn.nodemanager.admin-env.KRB5CCNAME": federation.folder / "no-tickets",
        }
        nodes = {**node_settings(federation), **install_listener(federation), **_LOGS}
        federation.configure(["default"], {**yarn_site, **nodes, **own})
        self.hdfs.configure(self._core_site)
        for subcluster in federation.subclusters.values():
            self.hdfs.introduce(subcluster.conf_dir, self._core_site)
        file = federation.subclusters["sc2"].conf_dir / "yarn-site.xml"
        fetching = {"yarn.resourcemanager.proxy-user-privileges.enabled": True}
        write_site(file, {**read_site(file), **fetching})
        admin = {"hadoop.security.service.user.name.key": f"{_RM}@{REALM}"}
        write_site(federation.folder / "driver/core-site.xml", {**self._core_site, **admin})

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(self.hdfs)
            # Only an administrator can make an RM the active one.
            with patch.dict(os.environ, KRB5CCNAME=str(self._kdc.log_in(_RM))):
                self.cluster = stack.enter_context(self.federation.running())
            yield

    @contextmanager
    def enforcing(self, folder: Path) -> Iterator[Daemon]:
        """Runs a daemon and its redirect. All that concerns security is from Hadoop's files."""
        daemon = Daemon(folder).configure(
            self.cluster.members,
            self.cluster.local_dirs,
            {"*": {"policy": "locality-multicast", "alpha": 0}},
            hadoop_conf_dir=self.federation.home.conf_dir,
            log_level="debug",
            **PATIENT,
        )
        redirect = Redirect(self.federation.folder)
        with daemon:
            try:
                redirect.start(daemon)
                yield daemon
            finally:
                redirect.stop()

    @contextmanager
    def gateway(self, folder: Path) -> Iterator[Gateway]:
        """Its files name HDFS and home's RMs, and have no setting of ours."""
        with open_gateway(self.federation, self.cluster, folder) as gateway:
            self.introduce(gateway)
            yield gateway

    def introduce(self, gateway: Gateway) -> None:
        self.hdfs.introduce(gateway.conf_dir, self._core_site)
        # Or else a client would sleep for up to 45 s between its tries at the two RMs.
        brisk = {f"yarn.client.failover-sleep-{kind}-ms": 500 for kind in ("base", "max")}
        write_site(gateway.conf_dir / "yarn-site.xml", {**gateway.rm_pair(), **_LOGS, **brisk})

    def fail_over(self, *names: str) -> None:
        """Kills those sub-clusters' active RMs, and waits until the others have their nodes."""
        for name in names:
            self.federation.subclusters[name].crash_rm()
        self.federation.start(self.cluster, *names)


def mapreduce_settings() -> Settings:
    """What MapReduce needs on such a site."""
    class_path = [job_jar("hdfs"), "$HADOOP_CONF_DIR", jars("mapreduce")]
    return {
        "mapreduce.application.classpath": ",".join(map(str, class_path)),
        # There is no history server, so a client learns of a job that has ended from the RM.
        "mapreduce.jobhistory.address": "",
    }
