"""`amrmsim serve` by itself, with AMs that talk straight to the home RM."""

import json
import subprocess

import pytest

from rig.paths import program
from rig.ports import is_listening
from rig.sim import Sim, SimError
from rig.wait import DEADLINE


@pytest.fixture
def alone(tmp_path):
    with Sim(tmp_path) as sim:
        yield sim


def run_jobs(sim, **arguments):
    return sim.jobs(sim.members[0].scheduler_address, **arguments)


def serve(folder, *arguments, commands=""):
    return subprocess.run(
        [program("amrmsim"), "serve", "--dir", folder, *arguments],
        input=commands,
        capture_output=True,
        text=True,
        timeout=DEADLINE,
        check=False,
    )


def test_jobs_get_their_containers_and_leave_the_rm_empty(alone):
    result = run_jobs(alone, count=12, at_once=4, containers=3)

    assert (result["finished"], result["containers"]) == (12, 36)
    assert alone.figure("containers")["sc0"] == 0


def test_a_tokens_file_lasts_as_long_as_its_attempt(alone):
    application = alone.submit()
    assert application.tokens.read_bytes().startswith(b"HDTS")

    alone.command("fail-attempt", application=application.id)

    assert not application.tokens.exists()
    assert "_02_000001.tokens" in alone.show(application.id)["sc0"]["tokens"]


def test_a_stopped_rm_returns_on_its_port_with_a_higher_epoch(alone):
    epoch = alone.figure("epoch")["sc0"]
    alone.command("stop")
    assert not is_listening(alone.members[0].scheduler_address)

    alone.command("start")

    assert run_jobs(alone)["finished"] == 1
    assert alone.figure("epoch")["sc0"] == epoch + 1


@pytest.mark.parametrize(
    ("fault", "arguments", "cure"),
    [("freeze", {}, "thaw"), ("fill", {"leave_mb": 1024}, "free"), ("delay", {"ms": 900}, "delay")],
)
def test_a_fault_holds_a_job_up_until_it_is_lifted(alone, fault, arguments, cure):
    alone.command(fault, **arguments)
    with pytest.raises(SimError, match="ran out of time"):
        run_jobs(alone, timeout_ms=300)

    alone.command(cure)

    assert run_jobs(alone)["finished"] == 1


def test_a_refusal_strikes_once(alone):
    alone.command("refuse", method="registerApplicationMaster")
    with pytest.raises(SimError, match="Refused by amrmsim"):
        run_jobs(alone)
    assert run_jobs(alone)["finished"] == 1


def test_a_lost_reply_makes_the_am_call_again(alone):
    alone.command("lose-reply", method="finishApplicationMaster", count=5)
    run_jobs(alone)
    assert alone.figure("calls")["sc0"]["finishApplicationMaster"] == 6


def test_a_bad_command_is_answered_and_changes_nothing(tmp_path):
    commands = "submit queu=a\r\n\r\nstop subcluster=sc9\r\nfill leave_mb=x\r\nstate"

    result = serve(tmp_path, "--subclusters", "1", "--nodes", "2", commands=commands)

    _, *errors, state = map(json.loads, result.stdout.splitlines())
    assert [error["error"].split()[0] for error in errors] == ["queu", "there", "leave_mb"]
    assert state["subclusters"]["sc0"]["available_mb"] == 2 * 32 * 1024
    assert state["subclusters"]["sc0"]["up"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"maximum_resources": {"yarn.io/gpu": 1}}, "needs the dominant calculator"),
        ({"calculator": "fair"}, "calculator must be default or dominant"),
        ({"maximum_resources": dict.fromkeys("abcde", 1)}, "an object of at most 4"),
        ({"nodes": [{"host": "h", "resources": {"yarn.io/gpu": "1"}}]}, "with a whole number"),
    ],
)
def test_a_shape_with_bad_resources_is_refused(tmp_path, fields, message):
    shape = tmp_path / "shape.json"
    shape.write_text(json.dumps({"subclusters": [{"id": "a", "nodes": []} | fields]}))

    result = serve(tmp_path, "--shape", shape)

    assert result.returncode != 0
    assert message in result.stderr


def test_a_bad_shape_is_refused_with_its_place(tmp_path):
    shape = tmp_path / "shape.json"
    shape.write_text('{"subclusters": [{"id": "a", "nodes": [{"host": "h", "vcores": -1}]}]}')

    result = serve(tmp_path, "--shape", shape)

    assert result.returncode == 1
    assert f"{shape}: subclusters[0]: nodes[0]: vcores must be" in result.stderr
