"""A sub-cluster's ResourceManager, as Hadoop's stock YarnClient sees it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rig.driver import Driver
from rig.java import rm_address_settings
from rig.wait import wait_until

# The schedulers' minimum allocation, and the size of a container unless a test gives another.
CONTAINER_MB = 1024


@dataclass(frozen=True)
class Submission:
    """An application to submit. Its AM is the shell script, or is unmanaged if there is none."""

    queue: str = "default"
    script: Path | None = None
    name: str = "test"
    type: str = "YARN"
    tags: Sequence[str] = ()
    priority: int = 0
    memory_mb: int = CONTAINER_MB
    max_attempts: int = 1
    keep_containers: bool = False
    am_host: str | None = None
    am_rack: str | None = None


@dataclass(frozen=True)
class Report:
    state: str
    final_status: str
    diagnostics: str
    name: str
    user: str
    queue: str
    type: str
    tags: list[str]
    priority: int
    unmanaged: bool
    tracking_url: str
    memory_seconds: int

    @property
    def has_ended(self) -> bool:
        return self.state in ("FINISHED", "FAILED", "KILLED")


@dataclass(frozen=True)
class Node:
    host: str
    rack: str
    free_mb: int


@dataclass(frozen=True)
class Load:
    """The containers of all applications. `live` includes those that AMs run in."""

    pending: int
    live: int


class Client:
    def __init__(self, driver: Driver, addresses: Sequence[str]) -> None:
        self._driver = driver
        self._name = driver.open("openClient", rm_address_settings({"address": addresses}))

    def submit(self, submission: Submission) -> str:
        """Returns the application's id."""
        return str(self._driver.call(self._name, "submit", asdict(submission)))

    def save_unmanaged_token(self, application_id: str, file: Path) -> None:
        wait_until(
            lambda: self._driver.call(self._name, "saveUnmanagedToken", application_id, file),
            f"the token of {application_id}",
        )

    def report(self, application_id: str) -> Report | None:
        """None if this RM does not know the application."""
        fields = self._driver.call(self._name, "report", application_id)
        return Report(**fields) if fields else None

    def kill(self, application_id: str) -> None:
        self._driver.call(self._name, "kill", application_id)

    def move(self, application_id: str, queue: str) -> None:
        self._driver.call(self._name, "move", application_id, queue)

    def prioritize(self, application_id: str, priority: int) -> None:
        self._driver.call(self._name, "prioritize", application_id, priority)

    def crash(self, container_id: str) -> None:
        self._driver.call(self._name, "crash", container_id)

    def nodes(self) -> list[Node]:
        """The running nodes."""
        return [Node(**fields) for fields in self._driver.call(self._name, "nodes")]

    def load(self) -> Load:
        return Load(**self._driver.call(self._name, "load"))
