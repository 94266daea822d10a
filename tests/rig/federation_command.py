"""scripts/federation: a real Hadoop federation on loopback, with the daemon in front."""

import argparse
import json
import shutil
import signal
import sys
from pathlib import Path

from rig.cluster import Cluster
from rig.daemon import Daemon
from rig.driver import JavaError
from rig.federation import Federation
from rig.paths import BUILD, replace_file

_READY_FILE = "ready.json"
_SPARE_APPLICATIONS = 8


def _start_daemon(cluster: Cluster, folder: Path) -> dict[str, object]:
    """Returns what the ready file says of it."""
    queues = {"*": {"policy": "locality-multicast"}}
    daemon = Daemon(folder)
    daemon.configure(cluster.members, cluster.local_dirs, queues, cluster.machines()).start()
    return {
        "pid": daemon.process.pid,
        "ipc": daemon.ipc,
        "http": f"http://{daemon.http}",
        "admin_token_file": str(daemon.admin_token_file),
        "config": str(daemon.config),
    }


def _spare_tokens(cluster: Cluster, folder: Path) -> list[str]:
    """Copies, since a NodeManager deletes its own when the application ends."""
    files = []
    for _ in range(_SPARE_APPLICATIONS):
        application = cluster.new_application()
        copy = folder / "tokens" / application.id / "container_tokens"
        copy.parent.mkdir(mode=0o700, parents=True)
        files.append(str(shutil.copy(application.tokens, copy)))
    return files


def up(federation: Federation) -> None:
    """Replaces whatever ran or lay in the federation's folder."""
    folder = federation.folder
    down(federation)
    shutil.rmtree(folder)
    print("Starting three ResourceManagers and their NodeManagers...", flush=True)
    federation.configure(["default"])
    try:
        with federation.connect() as cluster:
            federation.start(cluster)
            ready = _start_daemon(cluster, folder) | {"tokens": _spare_tokens(cluster, folder)}
    except BaseException:
        down(federation)
        raise
    replace_file(folder / _READY_FILE, json.dumps(ready, indent=2) + "\n")
    for member in cluster.members:
        print(f"{member.id}: clients {member.client_address}, scheduler {member.scheduler_address}")
    print(f"amrmproxy: AMs {ready['ipc']}, HTTP {ready['http']}")
    print(f"Addresses and spare tokens: {folder / _READY_FILE}")
    print(f"To reach the nodes from Java: -Djdk.net.hosts.file={federation.java.hosts_file}")


def down(federation: Federation) -> None:
    (federation.folder / _READY_FILE).unlink(missing_ok=True)
    try:
        Daemon(federation.folder).stop()
    finally:
        federation.stop()


def _parse_arguments(federation: Federation) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/federation",
        description="A real Hadoop federation on loopback, with the daemon in front.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("up", help="start everything afresh, and write build/federation/ready.json")
    commands.add_parser("down", help="stop everything")
    for name in ("stop", "start"):
        command = commands.add_parser(name, help=f"{name} one sub-cluster")
        command.add_argument("subcluster", choices=list(federation.subclusters))
    return parser.parse_args()


def main() -> None:
    federation = Federation(BUILD / "federation")
    arguments = _parse_arguments(federation)
    # An interrupted start cleans up after itself, whichever signal interrupts it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if arguments.command == "up":
        up(federation)
    elif arguments.command == "down":
        down(federation)
    elif not (federation.folder / _READY_FILE).exists():
        sys.exit("federation: it is not up; run scripts/federation up")
    elif arguments.command == "stop":
        federation.stop(arguments.subcluster)
    else:
        with federation.connect() as cluster:
            federation.start(cluster, arguments.subcluster)


if __name__ == "__main__":
    try:
        main()
    except (AssertionError, JavaError, OSError, RuntimeError) as error:
        sys.exit(f"federation: {error}")
    except KeyboardInterrupt:
        sys.exit("federation: interrupted")
