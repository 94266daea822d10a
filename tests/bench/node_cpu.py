"""What each proxy costs at a node's real load: two AMs that call every second and every third."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench import load
from bench.allocate import warm_up
from bench.figures import Figures, compiler_seconds, cpu_seconds, rounded, written_bytes
from bench.fronts import delay_answers, side_by_side
from rig.stock_proxy import StockProxy

SUBCLUSTERS = 8
INTERVALS_MS = (1000, 3000)
SECONDS = 60  # long enough for the journal to be compacted
IDLE_SECONDS = 8
# Each waits for RMs that take a moment, so it takes more of them to keep the JVM busy.
WARMERS = 10
WARM_UP_SECONDS = 60
LEAD_IN_SECONDS = 12  # in which the JVM closes the warmers' idle connections


def working_seconds(pid: int) -> float:
    return cpu_seconds(pid) - compiler_seconds(pid)


def idle_cores(pid: int, seconds: float) -> float:
    before = working_seconds(pid)
    time.sleep(seconds)
    return (working_seconds(pid) - before) / seconds


def run_ams(ams: Sequence[load.Load], seconds: int) -> tuple[int, float]:
    """Gives the number of calls, and the grants that they brought."""
    beats = {ms: seconds * 1000 // ms for ms in INTERVALS_MS}
    runs = side_by_side(
        {ms: partial(am.run, beats[ms], ms) for am, ms in zip(ams, INTERVALS_MS, strict=True)}
    )
    return sum(beats.values()), sum(runs[ms]["grants"] * beats[ms] for ms in runs)


def cost(pid: int, ams: Sequence[load.Load], idle: float, quick: bool) -> Figures:
    run_ams(ams, 3 if quick else LEAD_IN_SECONDS)
    start, worked, written = time.monotonic(), working_seconds(pid), written_bytes(pid)
    calls, grants = run_ams(ams, 6 if quick else SECONDS)
    worked = working_seconds(pid) - worked - idle * (time.monotonic() - start)
    if grants < calls / 2:
        raise RuntimeError(f"only {grants:.0f} grants flow in {calls} calls")
    return {
        "cpu_us": rounded(worked * 1e6 / calls),
        "uncounted_idle_us_per_second": rounded(idle * 1e6),
        "written_kb": rounded((written_bytes(pid) - written) / calls / 1000),
        "grants": rounded(grants / calls),
    }


def measure(folder: Path, quick: bool) -> Figures:
    with ExitStack() as stack:
        sim = stack.enter_context(load.roomy_sim(folder / "sim", SUBCLUSTERS))
        delay_answers(sim)
        policy = load.multicast(sim)
        stock = stack.enter_context(StockProxy(folder / "hadoop", sim, policy, default_wait=True))
        daemon = stack.enter_context(load.our_daemon(folder / "ours", sim, policy))
        assert daemon.process.pid
        our_ams = [load.load_daemon(stack, sim, daemon, 1) for _ in INTERVALS_MS]
        # A NodeManager's JVM pays this with or without the proxy.
        idle = idle_cores(stock.pid, 1 if quick else IDLE_SECONDS)
        warmers = load.load_stock_proxy(stack, sim, stock, WARMERS)
        calls = warm_up(warmers, WARMERS, 1 if quick else WARM_UP_SECONDS)
        stock_ams = [load.load_stock_proxy(stack, sim, stock, 1) for _ in INTERVALS_MS]
        raw = side_by_side(
            {
                "hadoop": partial(cost, stock.pid, stock_ams, idle, quick),
                "ours": partial(cost, daemon.process.pid, our_ams, 0, quick),
            }
        )
        stock.check_log()
    return {
        "node_cpu_ratio": rounded(raw["hadoop"]["cpu_us"] / raw["ours"]["cpu_us"]),
        "node_written_kb": raw["ours"]["written_kb"],
        "node_cpu": {**raw, "warm_up_calls": calls},
    }
