"""The time and the CPU time of an allocate, in Hadoop's proxy and in ours."""

import time
from contextlib import ExitStack
from pathlib import Path

from bench import load
from bench.figures import Figures, ratio
from rig.stock_proxy import StockProxy

SUBCLUSTERS = 4
ROUNDS = 5
BEATS = 30
# Slow enough to leave the JVM well short of saturation, where queues would be what is timed.
INTERVAL_MS = 200
# A few AMs that call often warm it up best: many would starve its compiler of CPU.
WARMERS = 5
WARMER_INTERVAL_MS = 10
WARM_UP_SECONDS = 75


def warm_up(warmers: load.Load, count: int, seconds: float) -> int:
    """Gives the number of calls made."""
    end = time.monotonic() + seconds
    calls = 0
    while time.monotonic() < end:
        warmers.run(BEATS, WARMER_INTERVAL_MS)
        calls += BEATS * count
    return calls


def measure(folder: Path, quick: bool) -> Figures:
    masters, seconds, rounds = (3, 1, 1) if quick else (load.MASTERS, WARM_UP_SECONDS, ROUNDS)
    with ExitStack() as stack:
        sim = stack.enter_context(load.roomy_sim(folder / "sim", SUBCLUSTERS))
        policy = load.multicast(sim)
        stock = stack.enter_context(StockProxy(folder / "hadoop", sim, policy))
        daemon = stack.enter_context(load.our_daemon(folder / "ours", sim, policy))
        calls = warm_up(load.load_stock_proxy(stack, sim, stock, WARMERS), WARMERS, seconds)
        loads = {
            "hadoop": load.load_stock_proxy(stack, sim, stock, masters),
            "ours": load.load_daemon(stack, sim, daemon, masters),
        }
        raw = load.interleave(loads, rounds, BEATS, INTERVAL_MS)
        stock.check_log()
    return {
        "latency_ratio": ratio(raw["hadoop"]["p99_us"], raw["ours"]["p99_us"]),
        "cpu_ratio": ratio(raw["hadoop"]["cpu_us"], raw["ours"]["cpu_us"]),
        "allocate": {**raw, "warm_up_calls": calls},
    }
