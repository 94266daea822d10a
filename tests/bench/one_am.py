"""What an allocate costs the daemon at a node's usual load: one AM that calls every 3 seconds."""

from contextlib import ExitStack
from pathlib import Path

from bench import load
from bench.allocate import SUBCLUSTERS
from bench.figures import Figures, rounded, written_bytes

INTERVAL_MS = 3000
BEATS = 20  # long enough for the journal to be compacted
WARM_UP_BEATS = 20


def measure(folder: Path, quick: bool) -> Figures:
    beats, interval_ms = (3, load.INTERVAL_MS) if quick else (BEATS, INTERVAL_MS)
    with ExitStack() as stack:
        sim = stack.enter_context(load.roomy_sim(folder / "sim", SUBCLUSTERS))
        daemon = stack.enter_context(load.our_daemon(folder / "ours", sim, load.multicast(sim)))
        am = load.load_daemon(stack, sim, daemon, 1)
        am.round(WARM_UP_BEATS)
        before = written_bytes(daemon.process.pid)
        raw = am.run(beats, interval_ms)
        written = written_bytes(daemon.process.pid) - before
    return {
        "one_am_cpu_us": rounded(raw["cpu_us"]),
        "one_am_written_kb": rounded(written / beats / 1000),
        "one_am": raw,
    }
