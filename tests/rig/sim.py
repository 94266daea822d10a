"""Simulated sub-clusters: `amrmsim serve` and its commands, which docs/simulator.md lists."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from rig.daemon import Machine, Member
from rig.paths import program
from rig.ports import free_address
from rig.wait import DEADLINE, is_readable

GPU = "yarn.io/gpu"

# Jobs have a timeout of their own, so this only ends a hang.
_ANSWER_TIMEOUT = 10 * DEADLINE


class SimError(Exception):
    """amrmsim refused a command, or ended."""


@dataclass(frozen=True)
class SimApplication:
    """A managed application at home, whose AM has its container."""

    id: str
    tokens: Path


def default_machines(subclusters: int = 3) -> list[Machine]:
    """The layout of the real federation: hosts a and b have their own racks, and c a shared one."""
    return [
        Machine(f"sc{i}-{n}", f"sc{i}", "/striped" if n == "c" else f"/sc{i}-rack-{n}")
        for i in range(subclusters)
        for n in "abc"
    ]


class Sim:
    """The machines' sub-clusters, of which the first is home. They keep their ports.

        with Sim(folder) as sim:
            daemon.configure(sim.members, sim.local_dirs, machines=sim.machines)
            application = sim.submit(queue="default")
            sim.command("freeze", subcluster="sc1")

    `settings` adds fields of the shape file, by sub-cluster: {"sc1": {"epoch": 7}}. With `gpus`,
    every node has so many, and the RMs schedule by all resources.
    """

    def __init__(
        self,
        folder: Path,
        machines: Sequence[Machine] | None = None,
        node_mb: int = 32 * 1024,
        settings: Mapping[str, Mapping[str, object]] | None = None,
        gpus: int = 0,
    ) -> None:
        self.folder = folder
        self._lock = Lock()
        self.machines = list(machines or default_machines())
        ids = dict.fromkeys(machine.subcluster for machine in self.machines)
        self.members = [Member(name, free_address(), free_address()) for name in ids]
        self.local_dirs = [folder / "local"]

        folder.mkdir(parents=True, exist_ok=True)
        shape = folder / "shape.json"
        node = {"memory_mb": node_mb, "resources": {GPU: gpus}}
        shared = {"calculator": "dominant", "maximum_resources": {GPU: gpus}} if gpus else {}
        subclusters = [
            {
                **vars(m),
                "nodes": self._nodes(m.id, node),
                **shared,
                **(settings or {}).get(m.id, {}),
            }
            for m in self.members
        ]
        shape.write_text(json.dumps({"subclusters": subclusters}, indent=2))
        self._child = subprocess.Popen(
            [program("amrmsim"), "serve", "--dir", folder, "--shape", shape],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            errors="surrogateescape",  # so that a test can send bytes that are not UTF-8
        )
        self._answer()

    def command(self, command: str, /, **arguments: object) -> Any:
        """Runs any command and returns its answer."""
        assert self._child.stdin
        with self._lock:
            print(command, *(f"{k}={v}" for k, v in arguments.items()), file=self._child.stdin)
            self._child.stdin.flush()
            return self._answer()

    def submit(self, **arguments: object) -> SimApplication:
        """Home must have room for the AM."""
        answer = self.command("submit", **arguments)
        if answer["tokens"] is None:
            raise SimError(f"home has no room for the AM of {answer['application']}")
        return SimApplication(answer["application"], Path(answer["tokens"]))

    def show(self, application: str) -> dict[str, Any]:
        """The application at each sub-cluster that knows it."""
        return dict(self.command("show", application=application)["subclusters"])

    def figure(self, name: str) -> dict[str, Any]:
        """One field of `state`, such as "pending" or "containers", by sub-cluster."""
        return {key: totals[name] for key, totals in self.command("state")["subclusters"].items()}

    def jobs(self, address: str, **arguments: object) -> Any:
        """Runs model AMs through a scheduler address, and fails unless all of them finish."""
        answer = self.command("jobs", address=address, **arguments)
        if answer["failed"]:
            raise SimError(f"{answer['failed']} jobs failed, first {answer['first_failure']}")
        return answer

    def close(self) -> None:
        """Ends the simulator, and fails on an unclean end."""
        try:
            self._child.communicate(timeout=DEADLINE)
        finally:
            self._child.kill()
        if self._child.returncode:
            raise SimError(f"amrmsim ended with {self._child.returncode}")

    def __enter__(self) -> "Sim":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _nodes(self, subcluster: str, node: Mapping[str, object]) -> list[dict[str, object]]:
        mine = (machine for machine in self.machines if machine.subcluster == subcluster)
        return [{"host": m.host, "rack": m.rack, **node} for m in mine]

    def _answer(self) -> Any:
        output = self._child.stdout
        assert output
        if not is_readable(output, _ANSWER_TIMEOUT):
            raise TimeoutError("amrmsim does not answer")
        if not (line := output.readline()):
            raise SimError(f"amrmsim ended with {self._child.wait()}")
        answer = json.loads(line)
        if "error" in answer:
            raise SimError(answer["error"])
        return answer
