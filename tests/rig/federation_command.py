"""scripts/federation: a real Hadoop federation on loopback, with the daemon in front."""

import argparse
import json
import shutil
import signal
import sys

from rig.cluster import Cluster
from rig.daemon import Daemon
from rig.driver import JavaError
from rig.federation import Federation
from rig.paths import BUILD, replace_file

_FOLDER = BUILD / "federation"
_READY_FILE = _FOLDER / "ready.json"
_SPARE_APPLICATIONS = 8


def _start_daemon(cluster: Cluster) -> dict[str, object]:
    """Returns what the ready file says of it."""
    queues = {"*": {"policy": "locality-multicast"}}
    daemon = Daemon(_FOLDER)
    daemon.configure(cluster.members, cluster.local_dirs, queues, cluster.machines()).start()
    return {
        "pid": daemon.process.pid,
        "ipc": daemon.ipc,
        "http": f"http://{daemon.http}",
        "admin_token_file": str(daemon.admin_token_file),
        "config": str(daemon.config),
    }


def _spare_tokens(cluster: Cluster) -> list[str]:
    """Copies, since a NodeManager deletes its own when the application ends."""
    files = []
    for _ in range(_SPARE_APPLICATIONS):
        application = cluster.new_application()
        copy = _FOLDER / "tokens" / application.id / "container_tokens"
        copy.parent.mkdir(mode=0o700, parents=True)
        files.append(str(shutil.copy(application.tokens, copy)))
    return files


def _up(federation: Federation) -> None:
    _down(federation)
    shutil.rmtree(_FOLDER)
    print("Starting three ResourceManagers and their NodeManagers...", flush=True)
    federation.configure(["default"])
    try:
        with federation.connect() as cluster:
            federation.start(cluster)
            ready = _start_daemon(cluster) | {"tokens": _spare_tokens(cluster)}
    except BaseException:
        _down(federation)
        raise
    replace_file(_READY_FILE, json.dumps(ready, indent=2) + "\n")
    for member in cluster.members:
        print(f"{member.id}: clients {member.client_address}, scheduler {member.scheduler_address}")
    print(f"amrmproxy: AMs {ready['ipc']}, HTTP {ready['http']}")
    print(f"Addresses and spare tokens: {_READY_FILE}")
    print(f"To reach the nodes from Java: -Djdk.net.hosts.file={federation.java.hosts_file}")


def _down(federation: Federation) -> None:
    _READY_FILE.unlink(missing_ok=True)
    try:
        Daemon(_FOLDER).stop()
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
    federation = Federation(_FOLDER)
    arguments = _parse_arguments(federation)
    # An interrupted start cleans up after itself, whichever signal interrupts it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if arguments.command == "up":
        _up(federation)
    elif arguments.command == "down":
        _down(federation)
    elif not _READY_FILE.exists():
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
