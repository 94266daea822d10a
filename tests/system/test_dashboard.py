"""The Grafana dashboard's queries, held against what a daemon exports."""

import json
import re
import subprocess
from collections import defaultdict
from contextlib import closing

import pytest

from rig.admin import Admin
from rig.deployment import Deployment
from rig.ipc import ask
from rig.paths import BUILD, ROOT
from rig.wait import DEADLINE

DASHBOARD = json.loads((ROOT / "etc/dashboard.json").read_text())
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
QUERIES = [(panel, target) for panel in PANELS for target in panel["targets"]]

TARGET = 'job="amrmproxy",instance="node"'
EVERYTHING = {"job": "amrmproxy"} | {n: VARIABLES[n]["allValue"] for n in ("subcluster", "queue")}
SELECTOR = re.compile(r"\b(amrmproxy_\w+|up)\b(?:\{(.*?)\})?")


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Two scrapes of a daemon, before and after a job's asks, and of one that is down. Each series
    has its values as promtool takes them."""
    with closing(Deployment(tmp_path_factory.mktemp("dashboard"))) as deployment:
        job = deployment.open().start_job(queue="root.etl")
        admin = Admin.of(deployment.daemon)
        before = admin.metrics()
        job.obtain(4)
        deployment.do("fill", "sc0", "sc1")
        job.allocate(asks=[ask(2, priority=2)])
        job.await_pending(sc0=1, sc1=1)
        after = admin.metrics()

    found = {f"up{{{TARGET}}}": "1 1", 'up{job="amrmproxy",instance="dead"}': "0 0"}
    for sample, value in after.items():
        name, _, labels = sample.removesuffix("}").partition("{")
        found[f"{name}{{{TARGET},{labels}}}"] = f"{before.get(sample, '_')} {value}"
    return found


def label_names(matchers):
    return set(re.findall(r'(\w+)\s*(?:=|=~|!=|!~)\s*"', matchers))


def listed_labels(query):
    lists = re.findall(r"\b(?:by|on|without|ignoring)\s*\((.*?)\)", query)
    return set(re.findall(r"\w+", " ".join(lists)))


def shown_labels(panel, target):
    """Those that a query's legend, or its table's rows and columns, are named by."""
    names = set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
    for step in panel.get("transformations", []):
        options = step["options"]
        names |= {options[key] for key in ("rowField", "columnField") if key in options}
        names |= set(options.get("renameByName", []))
    return names


def variable_queries():
    """Each as a selector, and the label whose values are offered."""
    queries = (v["query"] for v in VARIABLES.values() if v["type"] == "query")
    return [re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups() for query in queries]


def expand(query, **chosen):
    values = EVERYTHING | chosen | {"__rate_interval": "5m"}
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], query)


def check_with_promtool(folder, series, expected):
    """`expected` has each query's only value, or None if it is to have no result."""
    cases = [
        {
            "expr": query,
            "eval_time": "1m",
            "exp_samples": [] if value is None else [{"labels": "{}", "value": value}],
        }
        for query, value in expected.items()
    ]
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    file = folder / "cases.yml"
    file.write_text(
        json.dumps(
            {"tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": cases}]}
        )
    )
    command = [BUILD / "tools/promtool", "test", "rules", file]
    result = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_queries_name_only_metrics_and_labels_that_the_daemon_exports(series):
    exported = defaultdict(set)
    for name in series:
        exported[name.partition("{")[0]] |= label_names(name)

    for query in [target["expr"] for _, target in QUERIES] + [s for s, _ in variable_queries()]:
        selectors = SELECTOR.findall(query)
        assert selectors, query
        labels = set(re.findall(r', "(\w+)", "', query))  # made by label_replace
        for metric, matchers in selectors:
            assert metric in exported, query
            assert label_names(matchers) <= exported[metric], query
            labels |= exported[metric]
        assert listed_labels(query) <= labels, query


def test_each_query_gives_numbers_with_the_labels_that_are_shown(series, tmp_path):
    needs = [(target["expr"], shown_labels(panel, target)) for panel, target in QUERIES]
    expected = {}
    for query, labels in needs + [(selector, {label}) for selector, label in variable_queries()]:
        numbers = f"({expand(query)}) >= 0"  # which NaN is not
        expected[f"group({numbers})"] = 1
        for label in labels:
            marked = f'label_replace({numbers}, "has", "yes", "{label}", ".+")'
            expected[
                f'group({marked} and on (has) label_replace(vector(1), "has", "yes", "", ""))'
            ] = 1

    check_with_promtool(tmp_path, series, expected)


def test_no_query_shows_another_federation(series, tmp_path):
    queries = (expand(target["expr"], job="amrmproxy-other") for _, target in QUERIES)
    check_with_promtool(tmp_path, series, dict.fromkeys(queries))


@pytest.mark.parametrize(
    ("title", "chosen", "total"),
    [
        ("Daemons down", {}, 1),
        ("Applications", {"queue": "root.etl"}, 1),
        ("Wanted containers by queue", {}, 2),
        ("Pending containers now", {"subcluster": "sc1"}, 1),
        ("Containers now", {}, 4),
        ("Containers by queue", {"subcluster": "sc1"}, 2),
        ("Containers by sub-cluster", {"queue": "root.other"}, None),
    ],
)
def test_a_panel_shows_the_figure_of_what_is_chosen(series, tmp_path, title, chosen, total):
    (query,) = (target["expr"] for panel, target in QUERIES if panel["title"] == title)
    check_with_promtool(tmp_path, series, {f"sum({expand(query, **chosen)})": total})


def test_everything_asks_the_chosen_data_source():
    askers = PANELS + [v for v in VARIABLES.values() if v["type"] == "query"]
    assert VARIABLES["datasource"]["type"] == "datasource"
    assert {asker["datasource"]["uid"] for asker in askers} == {"${datasource}"}
