"""Writes a run's figures into docs/performance.md, and draws its chart.

scripts/bench --json >build/bench.json
PYTHONPATH=tests build/venv/bin/python -m bench.publish [--keep-others] build/bench.json
"""

import argparse
import json
import re
import sys
from functools import reduce
from operator import getitem
from pathlib import Path
from textwrap import fill
from typing import Any

from bench import chart, report, scale
from bench.chart import Panel, number
from bench.figures import Figures
from bench.rm_calls import PAUSES
from rig.paths import ROOT

PAGE = ROOT / "docs" / "performance.md"
BUSY_CORES = 0.25
BLOCK = re.compile(r"(<!-- (\S+) -->)(.*?)(<!-- end -->)", re.DOTALL)
SIDES = {"hadoop": "Hadoop's proxy", "ours": "amrmproxy"}
POLICIES = {"hadoop_broadcast": "Hadoop's, broadcast", **SIDES}
MOMENTS = {"after_start": "After the start", "after_job": "After one job"}
ROUTES = {"direct": "No proxy", "haproxy": "HAProxy", "ours": "amrmproxy"}

# A row's label, and where its figure is for each contender.
SIDE_BY_SIDE = {
    "`allocate`, p99, µs": "allocate.{}.p99_us",
    "`allocate`, median, µs": "allocate.{}.p50_us",
    "`allocate`, CPU µs": "allocate.{}.cpu_us",
    "`allocate` at a node's real load, CPU µs": "node_cpu.{}.cpu_us",
    "Grants that tasks took, per call": "allocate.{}.grants",
    "KiB for an application, over all 200": "memory.{}.kib",
    "KiB for an application, by batch": "memory.{}.batches_kib",
    "Splitting a row, ns: one key": "split.one_key.{}_row_ns",
    "Splitting a row, ns: a key for each host": "split.a_key_for_each_host.{}_row_ns",
    "Splitting a row, ns: only ANY rows": "split.any_host.{}_row_ns",
}
OUTCOMES = {
    "Wait over pooled, home full": "skew.{}.home_full.ratio",
    "Wait over pooled, a secondary full": "skew.{}.secondary_full.ratio",
    "The same with short tasks, home full": "skew_short.{}.home_full.ratio",
    "The same with short tasks, a secondary full": "skew_short.{}.secondary_full.ratio",
    "Wait for GPUs over pooled": "gpu_wait.{}.ratio",
    "GPU containers lacking at the cut-off": "gpu_wait.{}.lacking_at_time_limit",
    "Containers delivered": "surplus_jobs.{}.delivered",
    "Surplus among them": "surplus_jobs.{}.surplus",
}
FLEET = {
    f"{figure}, {jobs}": f"fleet.{{}}.{part}.{key}"
    for figure, key in (("Calls", "calls"), ("Mean seconds", "seconds"))
    for part, jobs in (("all", "all jobs"), ("batch", "batch jobs"), ("steady", "steady jobs"))
}
STATES = {"asks": "asks wait", "containers": "containers only", "nothing": "nothing there"}
ROLES = {"home": "Home", "secondary": "A secondary"}
RM_CPU = {f"{rm}, CPU ms a second": f"rm_cpu.ms_per_second.{{}}.{r}" for r, rm in ROLES.items()}
IDLE = {
    "Resident MiB": "idle_memory.{}.resident_mib",
    "Anonymous MiB among them": "idle_memory.{}.anonymous_mib",
}
GANGS = {
    "Seconds, through the daemons": "gangs.{}.seconds",
    "Seconds, central scheduler": "gangs.{}.first_come_seconds",
    "Seconds, central scheduler without backfill": "gangs.{}.strict_order_seconds",
    "`gang_makespan_ratio`": "gangs.{}.ratio",
    "The same, over the scheduler without backfill": "gangs.{}.strict_order_ratio",
    "`gang_held_idle_share`": "gangs.{}.held_idle_share",
}
RELAYED = {
    "`allocate`, median, µs": "relay.{}.p50_us",
    "`allocate`, p99, µs": "relay.{}.p99_us",
}
CHARTED = (
    ("p99 time of an allocate, µs", "allocate.{}.p99_us", SIDES),
    ("CPU time for an allocate, µs", "allocate.{}.cpu_us", SIDES),
    ("Memory for an application, KiB", "memory.{}.batches_kib", SIDES),
    ("Median time of an allocate to one RM, µs", "relay.{}.p50_us", ROUTES),
)


def find(figures: Figures, path: str) -> Any:
    return reduce(getitem, path.split("."), figures)


def is_taken(figures: Figures, path: str) -> bool:
    return path.partition(".")[0] in figures


def cell(figure: Any) -> str:
    if not isinstance(figure, dict):
        return number(figure)
    median, low, high = (number(figure[name]) for name in ("median", "min", "max"))
    return median if low == high else f"{median} ({low} to {high})"


def comparison(figures: Figures, rows: dict[str, str], columns: dict[str, str]) -> str:
    body = [
        (label, *(cell(find(figures, path.format(side))) for side in columns))
        for label, path in rows.items()
        if is_taken(figures, path)
    ]
    return report.markdown([("", *columns.values()), *body])


def rm_rates(figures: Figures) -> str:
    columns = {f"{side}-{{}}-{p}": f"{name}, {p} s" for side, name in SIDES.items() for p in PAUSES}
    rows: list[tuple[str, ...]] = [("", *columns.values())]
    for role, rm in ROLES.items() if is_taken(figures, "rm_calls") else ():
        lines = [(f"each second, {text}", state, "per_second") for state, text in STATES.items()]
        for label, state, key in [*lines, ("to start and end", "containers", "start_and_end")]:
            jobs = (figures["rm_calls"]["states"][column.format(state)] for column in columns)
            rows.append((f"{rm}, {label}", *(f"{job[key][role]:.2g}" for job in jobs)))
    return report.markdown(rows)


def worked_out(figures: Figures) -> str:
    rows: list[tuple[str, ...]] = [("Calls each second, at each RM", *SIDES.values())]
    for label, mix in scale.MIXES.items() if is_taken(figures, "rm_calls") else ():
        rates = (scale.calls_per_second(figures["rm_calls"]["states"], side, mix) for side in SIDES)
        rows.append((label, *map(number, rates)))
    return report.markdown(rows)


def hardware(figures: Figures, kept: str) -> str:
    """The caveats in `kept` still hold for the measures that this run has left out."""
    text = "{cores} cores ({processor}), {memory_gib} GiB, {system}.".format(**figures["machine"])
    disturbed = [
        name
        for name, run in figures["runs"].items()
        if run["cores_used_by_others"] > BUSY_CORES and name not in figures["failed"]
    ]
    caveats = {
        "These ran beside other work, so their times are rough": disturbed,
        "These were not taken, and have no figure here": figures["failed"],
    }
    for caveat, names in caveats.items():
        earlier = re.findall(r"`(\w+)`", " ".join(kept.split()).partition(caveat)[2].split(".")[0])
        names[:0] = [name for name in earlier if name not in figures["runs"]]
        if names:
            text += "\n\n" + fill(f"{caveat}: {', '.join(f'`{name}`' for name in names)}.", 100)
    return text


def merged(kept: str, table: str) -> str:
    """The rows of `table` replace those with the same label, or else follow them."""
    rows = {}
    for line in f"{kept}\n{table}".splitlines():
        if line.strip("|- "):
            label, *cells = map(str.strip, line.strip("|").split("|"))
            rows[label] = (label, *cells)
    return report.markdown(list(rows.values()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.publish")
    parser.add_argument("--keep-others", action="store_true", help="for a run of some measures")
    parser.add_argument("run", type=Path)
    arguments = parser.parse_args()
    figures = json.loads(arguments.run.read_text())
    if figures["quick"]:
        sys.exit("a quick run is not published")
    panels = [
        Panel(title, {name: find(figures, path.format(side)) for side, name in sides.items()})
        for title, path, sides in CHARTED
        if is_taken(figures, path)
    ]
    if arguments.keep_others and 0 < len(panels) < len(CHARTED):
        sys.exit("the chart needs allocate, memory and relay from one run")
    page = PAGE.read_text()
    kept = {m[2]: m[3] if arguments.keep_others else "" for m in BLOCK.finditer(page)}
    tables = {
        "targets": report.table(figures),
        "side-by-side": comparison(figures, SIDE_BY_SIDE, SIDES),
        "relayed": comparison(figures, RELAYED, ROUTES),
        "outcomes": comparison(figures, OUTCOMES, POLICIES),
        "gangs": comparison(figures, GANGS, {"all": "Five rounds"}),
        "fleet": comparison(figures, FLEET, SIDES | {"ratio": "Ours over Hadoop's"}),
        "rm-cpu": comparison(figures, RM_CPU, SIDES | {"no_heartbeats": "No AM heartbeats"}),
        "rates": rm_rates(figures),
        "worked-out": worked_out(figures),
        "idle": comparison(figures, IDLE, MOMENTS),
    }
    blocks = {name: merged(kept[name], table) for name, table in tables.items()}
    blocks["hardware"] = hardware(figures, kept["hardware"])
    PAGE.write_text(BLOCK.sub(lambda m: f"{m[1]}\n\n{blocks[m[2]]}\n\n{m[4]}", page))
    if panels or not arguments.keep_others:
        PAGE.with_suffix(".svg").write_text(chart.svg(panels))


main()
