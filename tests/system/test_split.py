"""amrmproxyctl and its split command, as a person or a script runs them."""

import json
import re
import subprocess

import pytest

from rig.paths import ROOT, program

CASE = {
    "name": "plain",
    "unknown": [1],
    "subclusters": [{"id": "a", "weight": 3}, {"id": "b"}],
    "asks": [{"resource_name": "*", "containers": 8}],
}
ANSWER = {
    "name": "plain",
    "error": None,
    "split": [
        {"subcluster": "a", "ask": 0, "containers": 6},
        {"subcluster": "b", "ask": 0, "containers": 2},
    ],
}


def ctl(*arguments: str, text: str = "") -> subprocess.CompletedProcess[str]:
    command = [str(program("amrmproxyctl")), *arguments]
    run = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert not re.search("Sanitizer|runtime error", run.stderr)
    return run


def test_a_file_from_another_system_gives_the_same_answer_as_standard_input(tmp_path):
    path = tmp_path / "cases.json"
    path.write_text(json.dumps(CASE, indent=2), encoding="utf-8-sig", newline="\r\n")
    assert json.loads(ctl("split", "--json", text=json.dumps(CASE)).stdout) == ANSWER
    assert json.loads(ctl("split", str(path), "--json").stdout) == ANSWER


def test_the_manuals_example_prints_the_manuals_table():
    manual = (ROOT / "docs/policies.md").read_text()
    ((case, table),) = re.findall(r"<<'END'\n(.*?)\nEND\n(.*?)```", manual, re.DOTALL)
    assert ctl("split", text=case).stdout.strip() == table.strip()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (json.dumps(CASE | {"policy": "reject", "queue": "root.q"}), 0, 'queue "root.q"'),
        (json.dumps(CASE | {"alpha": 2}), 1, 'standard input:2: "alpha" is 2'),
        (json.dumps(CASE | {"home": "c"}), 1, 'standard input:2: home "c"'),
        (json.dumps(CASE | {"policy": "x" + "é" * 99}), 1, "unknown policy"),
        (json.dumps(CASE | {"asks": [{"resource_name": "*", "containers": -1}]}), 1, "asks[0]"),
        ('{"name": nonsense}', 1, "standard input:2: bad JSON"),
    ],
)
def test_a_case_without_a_split_gets_an_error_and_the_next_is_answered(line, status, message):
    run = ctl("split", "--json", text="\n".join([json.dumps(CASE), line, json.dumps(CASE)]))
    first, second, third = map(json.loads, run.stdout.splitlines())
    assert first == third == ANSWER
    assert message in second["error"]
    assert run.returncode == status


def test_a_name_cannot_steer_the_terminal():
    case = CASE | {"name": "\x1b[2J", "subclusters": [{"id": "a\x1b[1m"}]}
    table = ctl("split", text=json.dumps(case)).stdout
    assert "a?[1m" in table
    assert "\x1b" not in table


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--help"], 0, "split"),
        (["--version"], 0, "amrmproxyctl "),
        (["split", "--help"], 0, "--json"),
        ([], 2, "Usage:"),
        (["splat"], 2, 'unknown command "splat"'),
        (["split", "--jsno"], 2, "Usage:"),
        (["split", "a", "b"], 2, "too many"),
        (["split", "no-such-file"], 1, "no-such-file: cannot open"),
    ],
)
def test_the_command_line_explains_itself(arguments, status, words):
    run = ctl(*arguments)
    assert run.returncode == status
    assert words in (run.stderr if status else run.stdout)
