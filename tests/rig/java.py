"""Running Hadoop's classes, and writing the files that they read."""

import socket
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from rig.daemon import Machine
from rig.hadoop_versions import version_of
from rig.paths import BUILD, ROOT
from rig.ports import LOOPBACK

Settings = Mapping[str, object]

# A dozen short-lived JVMs share a small machine: they should start fast and idle cheaply.
_FRUGAL = ("-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
_OPTIONS = (
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    # The driver's standard output is for its replies alone.
    "-XX:+DisplayVMOutputToStderr",
    "-Xlog:disable",
    "-Djava.net.preferIPv4Stack=true",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    f"-Dlog4j.configuration={(ROOT / 'tests/hadoop/log4j.properties').as_uri()}",
)


def write_site(path: Path, settings: Settings) -> None:
    """Writes a Hadoop configuration file."""
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        text = str(value).lower() if isinstance(value, bool) else str(value)
        ElementTree.SubElement(entry, "value").text = text
    ElementTree.indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")


def read_site(path: Path) -> dict[str, str]:
    root = ElementTree.parse(path).getroot()
    return {entry.findtext("name", ""): entry.findtext("value", "") for entry in root}


def rm_address_settings(addresses: Mapping[str, Sequence[str]]) -> Settings:
    """Says where the RMs listen. Each kind of address has one entry for each RM: rm0, rm1…"""
    count = max(map(len, addresses.values()))
    settings: dict[str, object] = {
        kind if count == 1 else f"{kind}.rm{index}": address
        for kind, listed in addresses.items()
        for index, address in enumerate(listed)
    }
    if count > 1:
        settings["ha.enabled"] = True
        settings["ha.rm-ids"] = ",".join(f"rm{index}" for index in range(count))
        # That would need ZooKeeper.
        settings["ha.automatic-failover.enabled"] = False
    return {f"yarn.resourcemanager.{name}": value for name, value in settings.items()}


class Java:
    """Starts JVMs that agree on host names and racks, through two files in `folder`.

    What a test adds to `plugins` goes on the class path, behind Hadoop's own jars, and what it adds
    to `patches` goes before them. `tuning` chooses the heap, the compilers and the collector.
    """

    def __init__(self, folder: Path) -> None:
        self.hosts_file = folder / "hosts"
        self._racks_file = folder / "racks"
        self.plugins: list[Path] = []
        self.patches: list[Path] = []
        self.tuning: Sequence[str] = _FRUGAL

    def write_hosts(self, addresses: Mapping[str, str]) -> None:
        """These names, and the machine's own, are all that the JVMs can resolve."""
        known = {"localhost": LOOPBACK, socket.gethostname(): LOOPBACK, **addresses}
        self.hosts_file.write_text("".join(f"{ip} {host}\n" for host, ip in known.items()))

    def write_racks(self, machines: Iterable[Machine], addresses: Mapping[str, str]) -> None:
        """Hadoop looks a host's rack up by its address, and by name only if it has none."""
        lines = (f"{addresses.get(m.host, m.host)} {m.rack}\n" for m in machines)
        self._racks_file.write_text("".join(lines))

    def rack_settings(self) -> Settings:
        return {
            "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
            "net.topology.table.file.name": self._racks_file,
        }

    def command(
        self, conf_dir: Path, main_class: str, *arguments: object, index: int = 0
    ) -> list[str]:
        """The command line of a JVM that finds its *-site.xml files in `conf_dir`.

        It runs the Hadoop version of sub-cluster number `index`.
        """
        version = version_of(index)
        listing = BUILD / (f"hadoop-{version}" if version else "hadoop") / "classpath"
        if not listing.exists():
            raise FileNotFoundError(f"{listing} is missing: run scripts/setup-hadoop {version}")
        class_path = [*self.patches, listing.read_text().strip(), conf_dir, *self.plugins]
        return [
            "java",
            *self.tuning,
            *_OPTIONS,
            f"-Djdk.net.hosts.file={self.hosts_file}",
            f"-Djava.io.tmpdir={conf_dir}",
            "-cp",
            ":".join(map(str, class_path)),
            main_class,
            *map(str, arguments),
        ]
