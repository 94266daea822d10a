"""scripts/federation: a real Hadoop federation on loopback, with the daemon in front.

It lives in a network namespace of its own, which each command enters.
"""

import argparse
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from rig.cluster import Cluster
from rig.daemon import Daemon
from rig.driver import JavaError
from rig.enforced_federation import EnforcedFederation
from rig.frameworks import Gateway, container_logs
from rig.java import write_site
from rig.mapreduce import WordCount, run_jar
from rig.namespace import Namespace
from rig.paths import BUILD, replace_file
from rig.spark import Shuffle, spark_submit
from rig.wait import wait_for_value, wait_until
from rig.zookeeper import HadoopStore

_READY_FILE = "ready.json"
_SPARE_APPLICATIONS = 8


def _spare_tokens(cluster: Cluster, folder: Path) -> list[str]:
    """Copies, since a NodeManager deletes its own when the application ends."""
    files = []
    for _ in range(_SPARE_APPLICATIONS):
        application = cluster.new_application()
        copy = folder / "tokens" / application.id / "container_tokens"
        copy.parent.mkdir(mode=0o700, parents=True)
        files.append(str(shutil.copy(application.tokens, copy)))
    return files


def _start_all(federation: EnforcedFederation, daemon: Daemon) -> dict[str, object]:
    """Returns what the ready file says."""
    federation.zookeeper.start()
    with federation.connect() as cluster:
        store = HadoopStore(cluster.driver, federation.zookeeper)
        federation.start(cluster)
        wait_for_value(store.active_members, sorted(federation.subclusters))
        federation.start_router(store)
        daemon.start()
        federation.redirect.start(daemon)
        return {
            "pid": daemon.process.pid,
            "ipc": daemon.ipc,
            "http": f"http://{daemon.http}",
            "admin_token_file": str(daemon.admin_token_file),
            "config": str(daemon.config),
            "tokens": _spare_tokens(cluster, federation.folder),
        }


def up(folder: Path) -> None:
    """Replaces whatever ran or lay in the folder."""
    down(folder)
    shutil.rmtree(folder)
    print("Starting ZooKeeper, three sub-clusters, the Router and the daemon...", flush=True)
    # The ports are chosen outside the namespace, as they must be free there too.
    federation, namespace = EnforcedFederation(folder), Namespace(folder)
    federation.configure_for_jobs()
    # Hadoop's files would make it a minute, which is long to wait after `stop`.
    daemon = federation.configure_daemon(folder, rm_timeout="10s")
    try:
        namespace.start()
        namespace.enter()
        with namespace.changing_ports():
            ready = _start_all(federation, daemon)
    except BaseException:
        down(folder)
        raise
    replace_file(folder / _READY_FILE, json.dumps(ready, indent=2) + "\n")
    for member in (subcluster.member() for subcluster in federation.subclusters.values()):
        print(f"{member.id}: clients {member.client_address}, scheduler {member.scheduler_address}")
    print(f"Router: clients {federation.router.address}")
    print(f"amrmproxy: AMs {ready['ipc']}, HTTP {ready['http']}")
    print(f"Addresses and spare tokens: {folder / _READY_FILE}")
    print(f"To reach the nodes from Java: -Djdk.net.hosts.file={federation.java.hosts_file}")
    print("To run a job: scripts/federation submit mapreduce")


def down(folder: Path) -> None:
    federation = EnforcedFederation(folder)
    (folder / _READY_FILE).unlink(missing_ok=True)
    with ExitStack() as stops:
        stops.callback(Namespace(folder).stop)
        stops.callback(federation.zookeeper.stop)
        stops.callback(federation.stop)
        stops.callback(federation.router.stop)
        stops.callback(Daemon(folder).stop)
        # It would wait for the AMs. Its rules go with the namespace.
        federation.redirect.process.stop(signal.SIGKILL)


def _start_job(gateway: Gateway, framework: str, arguments: Sequence[str]) -> None:
    if framework == "spark" and arguments:
        spark_submit(gateway, arguments)
    elif framework == "spark":
        job = Shuffle(gateway, maps=3, reduces=3)
        job.allow("reduce", "end")
        job.start("cluster", {})
        # Or else the first executor would run every task.
        job.wait_for_tasks("map")
        job.allow("map")
    elif arguments:
        run_jar(gateway, arguments)
    else:
        WordCount(gateway, maps=3, reduces=1).start({})


def submit(federation: EnforcedFederation, framework: str, arguments: Sequence[str]) -> int | None:
    """Shows the client's output and where the containers ran. Returns the client's exit status."""
    folder = Path(tempfile.mkdtemp(prefix=f"{framework}-", dir=federation.folder))
    with closing(Gateway(federation, folder)) as gateway:
        write_site(gateway.conf_dir / "yarn-site.xml", federation.router.client_site())
        log = gateway.process.log_file
        log.touch()
        # It follows the log for as long as `cat` has its input.
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as running:
            follower = subprocess.Popen(["tail", "-n", "+1", "-f", f"--pid={running.pid}", log])
            _start_job(gateway, framework, arguments)
            wait_until(lambda: gateway.process.pid is None, "the job's end", math.inf)
        follower.wait()
        for application_id in gateway.application_ids():
            logs = container_logs(federation, application_id)
            counts = ", ".join(f"{len(folders)} in {name}" for name, folders in logs.items())
            print(f"Containers of {application_id}: {counts}")
        print(f"The job's files: {folder}")
        return gateway.process.stop()


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/federation",
        description="A real Hadoop federation on loopback, with the daemon in front.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("up", help="start everything afresh, and write build/federation/ready.json")
    commands.add_parser("down", help="stop everything")
    for name in ("stop", "start"):
        command = commands.add_parser(name, help=f"{name} one sub-cluster")
        command.add_argument("subcluster", choices=["sc0", "sc1", "sc2"])
    command = commands.add_parser("submit", help="run a job through the Router")
    command.add_argument("framework", choices=["mapreduce", "spark"])
    command.add_argument(
        "arguments",
        nargs=argparse.REMAINDER,
        help="those of `hadoop jar` or of spark-submit; without any, a small example runs",
    )
    command = commands.add_parser("run", help="run a command in the federation's network")
    command.add_argument("program")
    command.add_argument("arguments", nargs=argparse.REMAINDER)
    return parser.parse_args()


def _run_inside(folder: Path, arguments: argparse.Namespace) -> None:
    if not (folder / _READY_FILE).exists():
        sys.exit("federation: it is not up; run scripts/federation up")
    federation, namespace = EnforcedFederation(folder), Namespace(folder)
    namespace.enter()
    if arguments.command == "run":
        os.execvp(arguments.program, [arguments.program, *arguments.arguments])
    if arguments.command == "submit":
        sys.exit(submit(federation, arguments.framework, arguments.arguments))
    with namespace.changing_ports():
        if arguments.command == "stop":
            federation.stop(arguments.subcluster)
        else:
            federation.install()
            with federation.connect() as cluster:
                federation.start(cluster, arguments.subcluster)


def main() -> None:
    arguments = _parse_arguments()
    # A test names another folder, and so leaves the user's federation alone.
    folder = Path(os.environ.get("RIG_FEDERATION", BUILD / "federation"))
    # An interrupted start cleans up after itself, whichever signal interrupts it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if arguments.command == "up":
        up(folder)
    elif arguments.command == "down":
        down(folder)
    else:
        _run_inside(folder, arguments)


if __name__ == "__main__":
    try:
        main()
    except (AssertionError, JavaError, OSError, RuntimeError) as error:
        sys.exit(f"federation: {error}")
    except KeyboardInterrupt:
        sys.exit("federation: interrupted")
