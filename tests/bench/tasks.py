"""An AM that heartbeats on time, and whose tasks end in the simulator when their time is up."""

import heapq
import time
from collections.abc import Callable

from rig.ipc import Am, Message, container_name
from rig.sim import Sim


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))


class Tasks:
    """Like Hadoop's client, it pauses after each answer, and restates its count after a grant."""

    def __init__(self, sim: Sim, am: Am, heartbeat: float) -> None:
        self.wanted = 0
        self.running: dict[str, Message] = {}  # ids by name, until the AM has heard of the end
        self.longest_call = 0.0
        self._sim = sim
        self._am = am
        self._heartbeat = heartbeat
        self._beat_at = time.monotonic()
        self._row: Message = {}
        self._told = 0
        self._length: Callable[[], float] | None = None
        self._spare: list[Message] = []
        self._ends: list[tuple[float, str]] = []

    def want(self, row: Message, length: Callable[[], float] | None = None) -> None:
        """Without a `length` in seconds, the row's tasks run until the job ends."""
        self._row, self.wanted, self._told, self._length = row, row["count"], 0, length

    def beat(self) -> None:
        while self._ends and self._ends[0][0] < self._beat_at:
            end, container = heapq.heappop(self._ends)
            sleep_until(end)
            self._sim.command("complete", container=container, exit_status=0)
        sleep_until(self._beat_at)
        asks = [self._row | {"count": self.wanted}] if self.wanted != self._told else []
        called_at = time.monotonic()
        reply = self._am.allocate(asks=asks, releases=self._spare)
        now = time.monotonic()
        self.longest_call = max(self.longest_call, now - called_at)
        self._told, self._beat_at = self.wanted, now + self._heartbeat
        for completion in reply["completed"]:
            self.running.pop(container_name(completion["id"]), None)
        self._spare = []
        for container in reply["granted"]:
            if self.wanted and container["priority"] == self._row["priority"]:
                self._start(container["id"], now)
            else:
                self._spare.append(container["id"])

    def obtain(self, time_limit: float) -> float:
        """Heartbeats until nothing is wanted, or the time is up. Gives the seconds that it took."""
        start = time.monotonic()
        while self.wanted and self._beat_at - start <= time_limit:
            self.beat()
        return time.monotonic() - start

    def beat_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.beat()

    def release_all(self) -> None:
        self._spare += self.running.values()

    def _start(self, container_id: Message, now: float) -> None:
        container = container_name(container_id)
        self.wanted -= 1
        self.running[container] = container_id
        if self._length:
            heapq.heappush(self._ends, (now + self._length(), container))
