"""A job on real Hadoop that keeps its own books, so that a test can check them after a fault."""

import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from rig.client import Report
from rig.cluster import Application, Cluster
from rig.master import Ask, Container
from rig.wait import wait_for_value, wait_until


class Proxy(Protocol):
    """A daemon, or Hadoop's own proxy: where AMs call it, and a folder for their tasks' files."""

    ipc: str
    folder: Path


class Job:
    """One attempt, registered through `proxy`. Its tasks run until they are told to end."""

    def __init__(self, cluster: Cluster, proxy: Proxy, application: Application) -> None:
        self.application = application
        self.am = cluster.master(proxy.ipc, application.tokens)
        self._cluster = cluster
        self._folder = proxy.folder
        # An RM that is frozen or dead cannot be asked for its nodes.
        self._owners = {machine.host: machine.subcluster for machine in cluster.machines()}
        self._asked = 0
        self._task = self._folder / f"task-{application.attempt}.sh"
        self._task.write_text(
            f'echo $$ >{shlex.quote(str(self._folder))}/"$CONTAINER_ID".pid\nexec sleep 3600\n'
        )
        self.registration = self.am.register()

    def spread(self, containers: Iterable[Container]) -> dict[str, int]:
        return dict(Counter(self._owners[container.host] for container in containers))

    def ask(self, count: int, ask: Ask | None = None) -> None:
        """Asks, and tells the daemon with one heartbeat."""
        self._asked += count
        self.am.ask(count, ask)
        self.am.heartbeat()

    def withdraw(self, count: int, ask: Ask | None = None) -> None:
        """The daemon hears of it at the next heartbeat."""
        self._asked -= count
        self.am.withdraw(count, ask)

    def collect(self) -> None:
        """Heartbeats until the AM has as many containers as it has asked for."""
        self.am.heartbeat_until(lambda: len(self.am.containers), self._asked)

    def obtain(self, count: int, ask: Ask | None = None) -> list[Container]:
        before = len(self.am.containers)
        self.ask(count, ask)
        self.collect()
        return self.am.containers[before:]

    def run_in(self, subcluster: str) -> Container:
        """Starts a task there, always on the same host."""
        host = min(host for host, owner in self._owners.items() if owner == subcluster)
        (container,) = self.obtain(1, Ask(priority=0, hosts=(host,), strict=True))
        self.run(container)
        return container

    def run(self, container: Container) -> None:
        self.am.launch(container, self._task)
        wait_until(lambda: self.is_running(container), f"{container.id} to run")

    def run_everywhere(self) -> dict[str, Container]:
        return {subcluster: self.run_in(subcluster) for subcluster in self._cluster.clients}

    def is_running(self, container: Container) -> bool:
        """Whether the task's process lives."""
        file = self._folder / f"{container.id}.pid"
        pid = file.read_text().strip() if file.exists() else ""
        return bool(pid) and Path("/proc", pid, "cwd").exists()

    def kill(self, container: Container) -> None:
        """Ends a task's process, and waits until its RM has noticed."""
        client = self._cluster.clients[self._owners[container.host]]
        before = client.load().live
        client.crash(container.id)
        wait_for_value(lambda: client.load().live, before - 1)

    def release(self, container: Container) -> None:
        """Gives a container back, and waits for its completion and the end of its process."""
        self.am.release([container])
        self.am.heartbeat_until(lambda: container.id in self.completed(), True)
        wait_until(lambda: not self.is_running(container), f"{container.id} to stop")

    def completed(self) -> list[str]:
        return [completion.id for completion in self.am.completions]

    def finish(self, completed: Iterable[Container] = ()) -> None:
        """Checks that the RMs hold just what the AM does, finishes, and sees the RMs empty."""
        cluster, am = self._cluster, self.am
        ended = sorted(container.id for container in completed)
        nothing = dict.fromkeys(cluster.clients, 0)
        held = Counter(self.spread(c for c in am.containers + am.inherited if c.id not in ended))
        held[cluster.home] += 1  # the AM's own
        am.heartbeat_until(lambda: (cluster.pending(), cluster.live()), (nothing, nothing | held))
        am.heartbeat()
        assert len({container.id for container in am.containers}) == self._asked, am.containers
        assert len(am.containers) == self._asked, am.containers
        assert sorted(self.completed()) == ended, am.completions

        am.finish()
        self.wait_until_gone()

    def wait_until_gone(self) -> None:
        """Waits until the application has ended at every RM, and the RMs are empty."""
        cluster = self._cluster
        wait_for_value(cluster.live, dict.fromkeys(cluster.clients, 0))
        wait_for_value(cluster.pending, dict.fromkeys(cluster.clients, 0))
        wait_for_value(self.alive_at, set[str]())

    def reports(self) -> dict[str, Report]:
        return self._cluster.reports(self.application.id)

    def alive_at(self) -> set[str]:
        return {name for name, report in self.reports().items() if not report.has_ended}
