"""An AM and a health check that call without a pause, and note their longest waits."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from bench.figures import rounded
from rig.daemon import Daemon
from rig.ipc import Am

PAUSE_SECONDS = 0.002


def _keep_calling(call: Callable[[], object], pid: int | None, pipe: Connection) -> None:
    def loop_cpu_ns() -> int:
        return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0])

    longest = busiest = 0
    pipe.send("calling")
    while not pipe.poll(PAUSE_SECONDS):
        cpu, start = loop_cpu_ns(), time.perf_counter_ns()
        if not call():
            raise RuntimeError("a neighbour was turned away")
        longest = max(longest, time.perf_counter_ns() - start)
        busiest = max(busiest, loop_cpu_ns() - cpu)
    pipe.send((longest / 1e6, busiest / 1e6))


@contextmanager
def watching(daemon: Daemon, am: Am) -> Iterator[dict[str, float]]:
    """The figures are there once the block is left. Each neighbour has a process of its own, so
    that it does not wait for this interpreter. `loop_cpu_ms` is the most that the daemon's loop
    worked during one wait, which other work on the machine hardly changes."""
    calls = {"allocate_ms": am.allocate, "healthz_ms": daemon.is_healthy}
    context = multiprocessing.get_context("fork")
    figures = {"loop_cpu_ms": 0.0}
    pipes, processes = {}, []
    try:
        for name, call in calls.items():
            pipes[name], theirs = context.Pipe()
            arguments = (call, daemon.process.pid, theirs)
            processes.append(context.Process(target=_keep_calling, args=arguments))
            processes[-1].start()
            theirs.close()
            pipes[name].recv()
        yield figures
        for name, pipe in pipes.items():
            pipe.send("stop")
            longest, busiest = pipe.recv()
            figures[name] = rounded(longest)
            figures["loop_cpu_ms"] = max(figures["loop_cpu_ms"], rounded(busiest))
    finally:
        for process in processes:
            process.kill()
            process.join()
