"""The JVM that hosts Hadoop's stock clients. tests/hadoop/java/rig/Driver.java is its other end."""

import itertools
import json
import subprocess
from pathlib import Path
from typing import Any

from rig.java import Java, write_site
from rig.wait import DEADLINE, is_readable

# Hadoop's defaults wait 30 seconds between tries, for 15 minutes.
_CLIENT_SETTINGS = {
    "yarn.resourcemanager.connect.retry-interval.ms": 200,
    "yarn.resourcemanager.connect.max-wait.ms": int(DEADLINE * 1000),
    "yarn.client.application-client-protocol.poll-interval-ms": 20,
    "ipc.client.connect.max.retries": 0,
}
# Longer than the clients' retries, whose own exception says more.
_CALL_TIMEOUT = 2 * DEADLINE


class JavaError(Exception):
    """An exception that a stock client threw."""

    def __init__(self, class_name: str, message: str) -> None:
        super().__init__(f"{class_name}: {message}")
        self.class_name = class_name
        self.message = message


class Driver:
    """The running JVM. It serves one call at a time, and logs to driver.log in `folder`."""

    def __init__(self, java: Java, folder: Path) -> None:
        write_site(folder / "yarn-site.xml", {**java.rack_settings(), **_CLIENT_SETTINGS})
        self._log_file = folder / "driver.log"
        self._serials = itertools.count(1)
        with self._log_file.open("ab") as log:
            self._process = subprocess.Popen(
                java.command(folder, "rig.Driver"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    def open(self, method: str, *arguments: object) -> str:
        """Makes an object with one of the driver's open… methods, and returns its name."""
        name = f"object-{next(self._serials)}"
        self.call("driver", method, name, *arguments)
        return name

    def discard(self, name: str) -> None:
        self.call("driver", "discard", name)

    def call(self, name: str, method: str, *arguments: object) -> Any:
        """Calls a method of the named object. What it throws is raised as a JavaError."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        call = {"object": name, "method": method, "arguments": arguments}
        print(json.dumps(call, default=str), file=requests, flush=True)
        if not is_readable(replies, _CALL_TIMEOUT):
            # Its late answer would be taken for that of the next call.
            self._process.kill()
            raise TimeoutError(f"{method} did not return; see {self._log_file}")
        if not (line := replies.readline()):
            raise RuntimeError(f"the driver ended during {method}; see {self._log_file}")
        reply = json.loads(line)
        if "exception" in reply:
            raise JavaError(reply["exception"], reply["message"])
        return reply["result"]

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
