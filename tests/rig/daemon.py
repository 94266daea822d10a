"""The daemon under test: its files, its process and its log."""

import json
import re
import signal
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from rig.paths import program, replace_file
from rig.ports import free_address
from rig.process import Process
from rig.wait import DEADLINE, wait_until

# Settings under which no ask moves just because the machine is slow.
PATIENT: dict[str, Any] = {"rebalance_after": "off", "rm_timeout": "60s"}
# No share stalls within a test, so one that moves shows what the daemon knew beforehand.
NO_STALLS: dict[str, Any] = {"rebalance_after": "10m"}

_SANITIZER_REPORT = re.compile(r"^.*(ERROR: \w+Sanitizer|: runtime error: )", re.MULTILINE)


@dataclass(frozen=True)
class Member:
    """A sub-cluster as the settings list it. Several addresses mean high availability."""

    id: str
    scheduler_address: str | Sequence[str]
    client_address: str | Sequence[str]


@dataclass(frozen=True)
class Machine:
    """A line of the machine list."""

    host: str
    subcluster: str
    rack: str


def _libconfig(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + " ".join(f"{k} = {_libconfig(v)};" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_libconfig, value))
        return f"({items})" if any(isinstance(v, Mapping) for v in value) else f"[{items}]"
    return json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)


class Daemon:
    """An amrmproxy whose files are in `folder`. It keeps its ports across restarts.

        with Daemon(folder).configure(members, local_dirs, allocate_budget="1s") as daemon:
            ...

    Leaving the block stops it, and fails unless it was still running and ends cleanly.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.config = folder / "amrmproxy.conf"
        self.policy_file = folder / "policies.json"
        self.machine_list = folder / "machines.csv"
        self.state_dir = folder / "state"
        self.admin_token_file = self.state_dir / "admin.token"
        self.ipc = free_address()
        self.http = free_address()
        self.peer = free_address()
        self.program = program("amrmproxy")
        self.process = Process(folder, "amrmproxy")
        self._settings: dict[str, object] = {}

    def configure(
        self,
        members: Sequence[Member],
        local_dirs: Iterable[Path],
        queues: Mapping[str, Any] | None = None,
        machines: Iterable[Machine] | None = None,
        **settings: object,
    ) -> "Daemon":
        """Writes the daemon's files. The first member is home, unless `settings` says otherwise."""
        self._settings = {
            "home": members[0].id,
            "ipc_listen": self.ipc,
            "http_listen": self.http,
            "local_dirs": list(local_dirs),
            "state_dir": self.state_dir.name,
            "subclusters": [asdict(member) for member in members],
        }
        if queues is not None:
            self.write_policies(queues)
            self._settings["policy_file"] = self.policy_file.name
        if machines is not None:
            self.write_machines(machines)
            self._settings["machine_list"] = self.machine_list.name
        self.write_settings(**settings)
        return self

    def configure_from_hadoop(self, conf_dir: Path, **settings: object) -> "Daemon":
        """Leaves all to Hadoop's files, but what daemons on one machine cannot share."""
        self._settings = {
            "hadoop_conf_dir": conf_dir,
            "ipc_listen": self.ipc,
            "http_listen": self.http,
            "state_dir": self.state_dir.name,
        }
        self.write_settings(**settings)
        return self

    def write_settings(self, **changes: object) -> None:
        """Changes some settings and keeps the rest. None removes a setting."""
        self._settings = {k: v for k, v in (self._settings | changes).items() if v is not None}
        if "hadoop_conf_dir" in self._settings:
            # Its default is a fixed port, on every address of the machine.
            self._settings.setdefault("peer_listen", self.peer)
        replace_file(
            self.config, "".join(f"{k} = {_libconfig(v)};\n" for k, v in self._settings.items())
        )

    def write_policies(self, queues: Mapping[str, Any], **members: object) -> None:
        document = {"queues": queues, **members}
        replace_file(self.policy_file, json.dumps(document, indent=2) + "\n")

    def write_machines(self, machines: Iterable[Machine]) -> None:
        lines = (f"{m.host}, {m.subcluster}, {m.rack}\n" for m in machines)
        replace_file(self.machine_list, "".join(lines))

    def start(self, env: Mapping[str, str] | None = None) -> None:
        """Returns once both listeners are up."""
        self.process.start([self.program, "-c", self.config], env)
        try:
            self.process.wait_ready(self.is_healthy)
        except BaseException:
            self.process.stop(signal.SIGKILL)
            raise

    def is_healthy(self) -> bool:
        connection = HTTPConnection(self.http, timeout=DEADLINE)
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == HTTPStatus.OK
        except ConnectionError:
            return False
        finally:
            connection.close()

    def send_signal(self, number: int) -> None:
        self.process.send_signal(number)

    def stop(self) -> None:
        """Sends SIGTERM, and fails on an unclean end. Does nothing after stop() or kill()."""
        status = self.process.stop()
        self.check_sanitizers()
        if status:
            raise AssertionError(f"amrmproxy ended with {status}:\n{self.process.log_tail()}")

    def kill(self) -> None:
        """Sends SIGKILL, and waits for the process to end."""
        self.process.stop(signal.SIGKILL)
        self.check_sanitizers()

    def restart(self) -> None:
        self.stop()
        self.start()

    def log(self) -> str:
        """The log of every run so far."""
        return self.process.log()

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        """Waits until the log matches a regular expression."""
        return wait_until(lambda: re.search(pattern, self.log()), f"{pattern!r} in the log")

    def check_sanitizers(self) -> None:
        """Fails if a sanitizer has reported anything."""
        log = self.log()
        if report := _SANITIZER_REPORT.search(log):
            raise AssertionError(f"a sanitizer reported:\n{log[report.start() :]}")

    def __enter__(self) -> "Daemon":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
