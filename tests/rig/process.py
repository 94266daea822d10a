"""A server process, known by a pid file so that a later run can end it too."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from rig.wait import DEADLINE, wait_until

_LOG_TAIL_LINES = 40


def _birth(pid: int) -> str | None:
    """When a living process began. Unlike its pid, that is never used again."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, start_time = fields[0], fields[17], fields[19]
    # A zombie's other threads may still hold its sockets.
    return None if state == "Z" and threads == "1" else start_time


def _is_frozen(pid: int) -> bool:
    """SIGSTOP takes hold thread by thread. On a busy machine, one can still answer a call."""
    for stat in Path(f"/proc/{pid}/task").glob("*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if stat.read_text().rpartition(")")[2].split()[0] not in "TtZX":
                return False
    return True


class Process:
    """The server whose files are <name>.pid and <name>.log in `folder`."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self.log_file = folder / f"{name}.log"
        self.pid_file = folder / f"{name}.pid"
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        """None unless the recorded process is alive."""
        if not self.pid_file.exists():
            return None
        pid, birth = self.pid_file.read_text().split()
        return int(pid) if _birth(int(pid)) == birth else None

    def start(
        self,
        command: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        descriptors: Sequence[int] = (),
    ) -> None:
        """Runs `command` with `env` added to the environment. Output is appended to the log."""
        if self.pid is not None:
            raise RuntimeError(f"{self.name} is already running, as process {self.pid}")
        with self.log_file.open("ab") as log:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                pass_fds=descriptors,
                start_new_session=True,
            )
        self.pid_file.write_text(f"{self._child.pid} {_birth(self._child.pid) or 'ended'}\n")

    def wait_ready(self, probe: Callable[[], object], timeout: float = DEADLINE) -> None:
        """Waits until `probe` is true. Fails at once, showing the log, if the process ends."""

        def ready() -> object:
            if self.pid is None:
                raise RuntimeError(f"{self.name} ended while starting:\n{self.log_tail()}")
            return probe()

        wait_until(ready, f"{self.name} to be ready; see {self.log_file}", timeout)

    def send_signal(self, number: int) -> None:
        """Does nothing if the process has ended. After SIGSTOP, waits until it has stopped."""
        pid = self.pid
        if pid is None:
            return
        with suppress(ProcessLookupError):
            os.kill(pid, number)
        if number == signal.SIGSTOP:
            wait_until(lambda: _is_frozen(pid), f"{self.name} to stop")

    def stop(self, number: int = signal.SIGTERM) -> int | None:
        """Ends the process, even a frozen one. Gives its exit status if this object started it."""
        # Never afterwards: SIGCONT cancels the stop that LeakSanitizer waits for at exit.
        if number != signal.SIGKILL:
            self.send_signal(signal.SIGCONT)
        self.send_signal(number)
        try:
            wait_until(lambda: self.pid is None, f"{self.name} to end")
        finally:
            self.send_signal(signal.SIGKILL)
        self.pid_file.unlink(missing_ok=True)
        child, self._child = self._child, None
        return child.wait() if child else None

    def log(self) -> str:
        """What every run so far has written."""
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def log_tail(self) -> str:
        return "\n".join(self.log().splitlines()[-_LOG_TAIL_LINES:])
