"""A running federation, real or simulated, seen only through Hadoop's own protocols."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rig.client import CONTAINER_MB, Client, Load, Report, Submission
from rig.daemon import Machine, Member
from rig.driver import Driver
from rig.master import Ask, Container, Master
from rig.wait import DEADLINE, wait_for_value, wait_until


@dataclass(frozen=True)
class Application:
    """An application that home has accepted, and whose AM has not registered."""

    id: str
    tokens: Path
    attempt: int


def _listed(addresses: str | Sequence[str]) -> Sequence[str]:
    return [addresses] if isinstance(addresses, str) else addresses


class Cluster:
    """The first member is home. Every figure is an RM's own, keyed by sub-cluster.

    `stand_in` is the script that runs in an AM's container while a test plays that AM.
    """

    def __init__(
        self,
        driver: Driver,
        folder: Path,
        members: Sequence[Member],
        local_dirs: Sequence[Path],
        stand_in: Path,
    ) -> None:
        self.driver = driver
        self.members = members
        self.home = members[0].id
        self.local_dirs = local_dirs
        self.clients = {m.id: Client(driver, _listed(m.client_address)) for m in members}
        self.schedulers = {m.id: _listed(m.scheduler_address)[0] for m in members}
        self._folder = folder
        self._stand_in = stand_in
        self._applications: list[str] = []
        self._masters: list[Master] = []

    def machines(self) -> list[Machine]:
        """The running nodes, sorted by host."""
        found = (
            Machine(node.host, subcluster, node.rack)
            for subcluster, client in self.clients.items()
            for node in client.nodes()
        )
        return sorted(found, key=lambda machine: machine.host)

    def spread(self, containers: Iterable[Container]) -> dict[str, int]:
        """How many of the containers each sub-cluster has. One that has none is left out."""
        owners = {machine.host: machine.subcluster for machine in self.machines()}
        return dict(Counter(owners[container.host] for container in containers))

    def pending(self) -> dict[str, int]:
        return {name: client.load().pending for name, client in self.clients.items()}

    def live(self) -> dict[str, int]:
        """Home's count includes the containers that AMs run in."""
        return {name: client.load().live for name, client in self.clients.items()}

    def free_mb(self) -> dict[str, int]:
        return {name: sum(n.free_mb for n in c.nodes()) for name, c in self.clients.items()}

    def reports(self, application_id: str) -> dict[str, Report]:
        """The application at home and its unmanaged AMs, from the RMs that know it."""
        reports = {name: client.report(application_id) for name, client in self.clients.items()}
        return {name: report for name, report in reports.items() if report}

    def final_statuses(self, application_id: str) -> dict[str, str]:
        return {name: report.final_status for name, report in self.reports(application_id).items()}

    def await_exit(self, application_id: str, timeout: float = DEADLINE) -> None:
        """Waits until the only application has ended, and its AM's process too.

        Home reports the end first. The AM still repeats `finish` then, and needs its proxy for it.
        """
        home = self.clients[self.home]

        def has_ended() -> bool:
            report = home.report(application_id)
            return report is not None and report.has_ended

        wait_until(has_ended, f"{application_id} to end", timeout)
        wait_for_value(self.live, dict.fromkeys(self.clients, 0))

    def submit(self, submission: Submission, subcluster: str | None = None) -> str:
        """Submits an application that clear() will end, and returns its id."""
        application_id = self.clients[subcluster or self.home].submit(submission)
        self._applications.append(application_id)
        return application_id

    def adopt(self, application_id: str) -> None:
        """Has clear() end an application that was submitted by other means."""
        self._applications.append(application_id)

    def new_application(self, submission: Submission | None = None) -> Application:
        """Submits an application at home, and waits until a node holds its AM's token."""
        application_id = self.submit(replace(submission or Submission(), script=self._stand_in))
        return self.await_attempt(application_id, attempt=1)

    def await_attempt(self, application_id: str, attempt: int) -> Application:
        """Waits until a node holds that attempt's token."""
        pattern = f"nmPrivate/{application_id}/container_*_{attempt:02}_*/*.tokens"
        found = self._await_file(pattern, f"attempt {attempt} of {application_id} to launch")
        return Application(application_id, found, attempt)

    def new_lasting_application(self) -> Application:
        """Its AM's container outlives a NodeManager. `tokens` is the file in that container."""
        script = self._folder / "lasting.sh"
        script.write_text("echo >started\nexec sleep 3600\n")
        application = self.await_attempt(self.submit(Submission(script=script)), attempt=1)
        container = application.tokens.parent.name
        pattern = f"usercache/*/appcache/{application.id}/{container}/started"
        started = self._await_file(pattern, f"{container} to start")
        return replace(application, tokens=started.with_name("container_tokens"))

    def _await_file(self, pattern: str, what: str) -> Path:
        def found() -> Path | None:
            files = (file for folder in self.local_dirs for file in folder.glob(pattern))
            return next((file for file in files if file.stat().st_size > 0), None)

        return wait_until(found, what)

    def crash_am(self, application: Application) -> None:
        self.clients[self.home].crash(application.tokens.parent.name)

    def retry(self, application: Application) -> Application:
        """Crashes the AM, and waits until a node holds the next attempt's token."""
        self.crash_am(application)
        return self.await_attempt(application.id, application.attempt + 1)

    def master(self, scheduler_address: str, tokens: Path | None) -> Master:
        """An unregistered AM, which clear() will close."""
        self._masters.append(Master(self.driver, scheduler_address, tokens, self._stand_in))
        return self._masters[-1]

    def direct_master(self, subcluster: str, queue: str = "default") -> Master:
        """A new unmanaged AM, registered with that RM itself."""
        application_id = self.submit(Submission(queue, name="filler"), subcluster)
        tokens = self._folder / f"{application_id}.tokens"
        self.clients[subcluster].save_unmanaged_token(application_id, tokens)
        master = self.master(self.schedulers[subcluster], tokens)
        master.register()
        return master

    def occupy(self, subcluster: str, count: int, ask: Ask) -> Master:
        """Takes so many containers of a sub-cluster. Returns the AM that holds them."""
        client = self.clients[subcluster]
        filler = self.direct_master(subcluster)
        before = client.load().live
        # The RM grants everything before the next heartbeat, or a restated count could overfill.
        filler.ask(count, ask)
        filler.heartbeat()
        wait_for_value(lambda: client.load().live, before + count)
        filler.heartbeat_until(lambda: len(filler.containers), count)
        return filler

    def fill(self, subcluster: str, leave: int = 0) -> Master:
        """Takes all of a sub-cluster but `leave` containers. Returns the AM that holds them."""
        room = sum(node.free_mb // CONTAINER_MB for node in self.clients[subcluster].nodes())
        filler = self.occupy(subcluster, room - leave, Ask())
        wait_for_value(lambda: self.free_mb()[subcluster] // CONTAINER_MB, leave)
        return filler

    def clear(self) -> None:
        """Ends every application submitted here, at every RM, and waits until the RMs are empty."""
        while self._masters:
            self._masters.pop().close()
        wait_for_value(self._kill_and_count, dict.fromkeys(self.clients, Load(0, 0)))
        self._applications.clear()

    def _kill_and_count(self) -> dict[str, Load]:
        for application_id in self._applications:
            for subcluster, report in self.reports(application_id).items():
                if not report.has_ended:
                    self.clients[subcluster].kill(application_id)
        return {name: client.load() for name, client in self.clients.items()}
