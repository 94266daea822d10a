"""scripts/federation, as seen from outside the network namespace that it makes for itself."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from rig.ctl import ctl
from rig.federation import Federation
from rig.frameworks import jars
from rig.master import Ask
from rig.paths import ROOT
from rig.ports import is_listening
from rig.wait import wait_for_value


def command(folder, *arguments, status=0):
    """What scripts/federation runs once it has built and fetched everything."""
    run = subprocess.run(
        [sys.executable, "-m", "rig.federation_command", *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests"), "RIG_FEDERATION": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert run.returncode == status, run.stdout
    return run.stdout


def containers(output):
    return {name: int(count) for count, name in re.findall(r"(\d+) in (sc\d)", output)}


def processes_of(folder):
    """The command lines of the processes that name the folder, or write their output into it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            line = (process / "cmdline").read_text(errors="replace")
            if str(folder) in line + os.readlink(process / "fd/1"):
                found.append(line)
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command") / "federation"
    command(folder, "up")
    ready = json.loads((folder / "ready.json").read_text())
    assert processes_of(folder)
    yield folder
    command(folder, "down")
    schedulers = [s.member().scheduler_address for s in Federation(folder).subclusters.values()]
    assert not any(map(is_listening, [ready["ipc"], *schedulers]))
    assert not (folder / "ready.json").exists()
    wait_for_value(lambda: processes_of(folder), [])


@pytest.fixture(scope="module")
def ready(folder):
    return json.loads((folder / "ready.json").read_text())


def test_ready_file_leads_to_the_daemon(ready):
    assert set(ready) == {"pid", "ipc", "http", "admin_token_file", "config", "tokens"}
    assert "sc2" in ctl("-c", ready["config"], "subclusters").out


def test_spare_tokens_start_containers_past_a_restarted_subcluster(folder, ready, tmp_path):
    task, ran = tmp_path / "task.sh", tmp_path / "ran"
    task.write_text(f"echo $NM_HOST >>{ran}\n")
    assert len(set(ready["tokens"])) >= 4

    with Federation(folder).connect() as cluster:
        command(folder, "stop", "sc1")
        listening = {name: is_listening(address) for name, address in cluster.schedulers.items()}
        assert listening == {"sc0": True, "sc1": False, "sc2": True}
        command(folder, "start", "sc1")

        for tokens in ready["tokens"]:
            am = cluster.master(ready["ipc"], Path(tokens))
            am.register()
            (container,) = am.obtain(1, Ask(hosts=("sc1-a",), strict=True))
            am.launch(container, task)
        am.heartbeat_until(
            lambda: ran.exists() and ran.read_text().split(), ["sc1-a"] * len(ready["tokens"])
        )


def test_one_command_runs_a_mapreduce_jar_in_every_subcluster(folder, tmp_path):
    (examples,) = jars("mapreduce").parent.glob("hadoop-mapreduce-examples-*.jar")
    (tmp_path / "in").mkdir()
    for name in "abc":
        (tmp_path / "in" / name).write_text(f"{name} word")

    job = [examples, "wordcount", tmp_path / "in", tmp_path / "out"]
    output = command(folder, "submit", "mapreduce", *job)

    assert (tmp_path / "out/part-r-00000").read_text() == "a\t1\nb\t1\nc\t1\nword\t3\n"
    assert "completed successfully" in output
    assert sorted(name for name, count in containers(output).items() if count) == [
        "sc0",
        "sc1",
        "sc2",
    ]


def test_one_command_runs_the_spark_example_in_every_subcluster(folder):
    output = command(folder, "submit", "spark")

    assert containers(output) == {"sc0": 2, "sc1": 1, "sc2": 1}


def test_job_that_fails_gives_its_reason_and_status(folder):
    assert "absent.jar" in command(folder, "submit", "mapreduce", "absent.jar", status=255)


def test_run_enters_the_network_in_which_the_rules_are(folder):
    assert command(folder, "run", "nft", "list", "tables") == "table inet amrmproxy\n"
    assert subprocess.check_output(["nft", "list", "tables"]) == b""
