"""Runs the measures, and prints their figures as a table or as one JSON object.

A measure is a module with `measure(folder: Path, quick: bool) -> Figures`. It returns its headline
figures, which bench.report knows, and under its own name the raw ones behind them. It raises an
exception if its workload did not flow.
"""

import argparse
import importlib
import json
import os
import shutil
import signal
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

from bench import report
from bench.figures import Figures
from rig.paths import BUILD

MEASURES = (
    "allocate",
    "node_cpu",
    "memory",
    "relay",
    "skew",
    "skew_short",
    "gpu_wait",
    "gangs",
    "fleet",
    "surplus",
    "rm_calls",
    "zookeeper_load",
    "rm_cpu",
    "split",
    "growth",
    "large_call",
    "stalls",
    "machine_list",
    "idle_memory",
    "many_applications",
    "policy_edit",
)
# These only count calls, and mostly sleep.
TOGETHER = ("rm_calls", "zookeeper_load")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--json", action="store_true", help="print one object, with raw figures")
    parser.add_argument("--quick", action="store_true", help="a tiny load, to show that it works")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.measures if name not in MEASURES]:
        parser.error(f"unknown measure '{unknown[0]}'; choose from: {', '.join(MEASURES)}")
    return arguments


def others_cpu_seconds() -> float:
    """The CPU time so far of everything on the machine but this process and its ended children."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def run(name: str, figures: Figures) -> None:
    """Leaves the measure's logs in build/bench, which unlike /tmp is on a real disk."""
    folder = BUILD / "bench" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        figures |= importlib.import_module(f"bench.{name}").measure(folder, figures["quick"])
    except Exception:
        traceback.print_exc()
        figures["failed"].append(name)


def take(names: list[str], figures: Figures) -> None:
    start, others = time.monotonic(), others_cpu_seconds()
    with ThreadPoolExecutor() as pool:
        for name in names[1:]:
            pool.submit(run, name, figures)
        run(names[0], figures)
    seconds = time.monotonic() - start
    busy = max(0, others_cpu_seconds() - others) / seconds
    for name in names:
        figures["runs"][name] = {"seconds": round(seconds), "cores_used_by_others": round(busy, 2)}
    what = " and ".join(names)
    print(f"{what} took {seconds:.0f} s, beside other work on {busy:.1f} cores", file=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    # So that the measures stop their servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    start = time.monotonic()
    machine = report.describe_machine()
    figures: Figures = {"machine": machine, "quick": arguments.quick, "runs": {}, "failed": []}
    for _, names in groupby(arguments.measures or MEASURES, lambda name: name in TOGETHER or name):
        take(list(names), figures)
    figures["seconds"] = round(time.monotonic() - start)
    print(json.dumps(figures, indent=2) if arguments.json else report.table(figures))
    if figures["failed"]:
        sys.exit(f"scripts/bench: these could not be taken: {', '.join(figures['failed'])}")


main()
