"""A real, Kerberized HDFS on loopback. Its JVM's source is tests/frameworks/hdfs/Hdfs.java."""

import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rig.federation import Federation
from rig.frameworks import jars, job_jar
from rig.java import Java, Settings, read_site, write_site
from rig.kdc import REALM, Kdc
from rig.ports import LOOPBACK, free_address
from rig.process import Process

_PRINCIPAL = "hdfs/localhost"
_WEB_PRINCIPAL = "HTTP/localhost"
_TIMEOUT = 300

_AUDIT_LINE = re.compile(
    r"audit: allowed=true\tugi=(\w+)\S* \(auth:(\w+)\)(?: via (\w+))?"
    r".*\tcmd=(\w+)\tsrc=(\S+)"
)


@dataclass(frozen=True)
class Access:
    """A call that the NameNode allowed. `proof` is KERBEROS, TOKEN or PROXY.

    `via` is empty, or names who acted for the user or fetched the token.
    """

    user: str
    proof: str
    via: str
    command: str
    path: str


class Hdfs:
    """Each host of the federation has a DataNode. It runs for the length of a `with` block."""

    def __init__(self, federation: Federation, kdc: Kdc) -> None:
        self._folder = federation.folder / "hdfs"
        self._hosts = [host for s in federation.subclusters.values() for host in s.addresses]
        self._java = Java(federation.folder)
        self._java.plugins += [jars("hdfs"), job_jar("hdfs")]
        self._process = Process(self._folder, "hdfs")
        self._keytab = kdc.add(_PRINCIPAL)
        self._web_keytab = kdc.add(_WEB_PRINCIPAL)
        self.uri = f"hdfs://{free_address()}"

    def configure(self, core_site: Settings) -> None:
        """`core_site` is what the whole site shares."""
        servers = {
            "dfs.namenode.keytab.file": self._keytab,
            "dfs.datanode.keytab.file": self._keytab,
            "dfs.datanode.kerberos.principal": f"{_PRINCIPAL}@{REALM}",
            "dfs.web.authentication.kerberos.principal": f"{_WEB_PRINCIPAL}@{REALM}",
            "dfs.web.authentication.kerberos.keytab": self._web_keytab,
            "dfs.block.access.token.enable": True,
            # Or else the DataNodes' web pages, which nothing uses, would need certificates.
            "ignore.secure.ports.for.testing": True,
            "dfs.namenode.http-address": f"{LOOPBACK}:0",
            **{f"dfs.datanode.{k}address": f"{LOOPBACK}:0" for k in ("", "ipc.", "http.")},
        }
        # The servers want the folders of their web pages, which their jar lacks.
        for name in ("hdfs", "datanode", "static"):
            (self._folder / "webapps" / name).mkdir(parents=True)
        write_site(self._folder / "core-site.xml", {"hadoop.tmp.dir": self._folder})
        self.introduce(self._folder, core_site)
        site = self._folder / "hdfs-site.xml"
        write_site(site, {**read_site(site), **servers})

    def introduce(self, conf_dir: Path, core_site: Settings) -> None:
        """Makes it the default file system of a configuration folder, and adds `core_site`."""
        core = conf_dir / "core-site.xml"
        write_site(core, {**read_site(core), **core_site, "fs.defaultFS": self.uri})
        client = {
            "dfs.namenode.kerberos.principal": f"{_PRINCIPAL}@{REALM}",
            "dfs.data.transfer.protection": "authentication",
        }
        write_site(conf_dir / "hdfs-site.xml", client)

    def shell(self, *arguments: object) -> None:
        """Runs `hdfs dfs` as whoever is logged in."""
        command = self._java.command(self._folder, "org.apache.hadoop.fs.FsShell", *arguments)
        subprocess.run(command, check=True, timeout=_TIMEOUT)

    def accesses(self) -> list[Access]:
        """The NameNode's audit log."""
        return [Access(*fields) for fields in _AUDIT_LINE.findall(self._process.log())]

    def _has_all_data_nodes(self) -> bool:
        return self._process.log().count("Successfully sent block report") >= len(self._hosts)

    def __enter__(self) -> "Hdfs":
        self._process.start(self._java.command(self._folder, "Hdfs", *self._hosts))
        try:
            self._process.wait_ready(self._has_all_data_nodes, _TIMEOUT)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.stop(signal.SIGKILL)
