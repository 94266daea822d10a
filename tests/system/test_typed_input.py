"""Tokens, queues' names and machine lists, as people type them."""

import json
import subprocess
from dataclasses import replace

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.paths import program

HOME = {"policy": "home"}
TOKEN = "a-token-for-this-test-alone-0123456789"


def at(daemon, *arguments, **options):
    return ctl("-c", daemon.config, *arguments, **options)


def queues(daemon):
    return at(daemon, "policy", "get", "--json").json()["queues"]


def write_token(daemon, text):
    daemon.admin_token_file.parent.mkdir(exist_ok=True)
    daemon.admin_token_file.touch(mode=0o600)
    daemon.admin_token_file.write_text(text)


@pytest.mark.parametrize("form", ["{} \n", "\ufeff\r\n\t{}\u00a0\r\n\r\n"])
def test_blanks_around_a_token_do_not_count(lone, tmp_path, form):
    write_token(lone, form.format(TOKEN))
    (tmp_path / "clean").write_text(TOKEN)
    lone.start()

    assert at(lone, "status", "--json").json()["home"] == "sc0"
    assert at(lone, "status", "--json", "--token-file", tmp_path / "clean").json()["home"] == "sc0"


def test_more_than_a_token_is_refused_by_its_line(lone):
    write_token(lone, f"{TOKEN}\n\nmore\n")

    message = at(lone, "status", status=1).err

    assert "admin.token:3: must hold one token" in message
    assert TOKEN not in message


def test_a_queue_on_the_command_line_stands_for_its_plain_spelling(lone):
    lone.start()

    at(lone, "policy", "set", "root.etl\u00a0", "--alpha", "0,5")
    at(lone, "policy", "set", " Root.etl", "--policy", "broadcast")

    assert queues(lone) == {"*": HOME, "root.etl": {"policy": "broadcast", "alpha": 0.5}}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("root..x", "has an empty part"),
        ("root.etl\u00a0", "holds a no-break space"),
        ("root.e\ntl", "invisible character"),
        ("root. etl", 'must be written "root.etl"'),
    ],
)
def test_the_api_refuses_a_new_name_that_no_job_would_match(lone, name, cause):
    lone.start()

    answer = Admin.of(lone).request("PUT", "/v1/policies", {"version": 1, "queues": {name: HOME}})

    assert answer.status == 400
    assert cause in answer.json()["error"]
    assert queues(lone) == {"*": HOME}


def test_a_stored_name_of_that_kind_can_be_kept_removed_and_brought_back(lone):
    stored = {"root.etl": HOME, "root.etl\u00a0": {"policy": "reject"}}
    lone.policy_file.write_text(json.dumps({"queues": stored}))
    lone.start()

    at(lone, "policy", "set", "other", "--policy", "home")
    assert queues(lone) == stored | {"other": HOME}
    at(lone, "policy", "set", "root.etl\u00a0", "--remove")
    assert queues(lone) == {"root.etl": HOME, "other": HOME}
    at(lone, "policy", "rollback", "1")
    assert queues(lone) == stored


def test_a_list_of_other_ids_fails_the_check_and_does_not_stop_a_first_start(lone):
    lone.machine_list.write_text("h1, east, r1\nh2, west, r2\n")
    command = [program("amrmproxy"), "-t", "-c", lone.config]

    check = subprocess.run(command, capture_output=True, text=True, check=False)
    lone.start()

    assert check.returncode == 1
    assert "machines.csv:1: no line names a member" in check.stderr
    status = Admin.of(lone).get("/v1/status")
    assert (status["hosts"], status["machine_list"]["healthy"]) == (0, False)


def test_doctor_names_the_line_that_an_rm_contradicts(sim, daemon):
    assert "no RM contradicts" in at(daemon, "doctor").out
    first, second, *rest = sim.machines
    daemon.write_machines([first, replace(second, subcluster="sc7"), *rest])

    text = at(daemon, "doctor", status=1).out

    assert f'csv:2: host "{second.host}" is under sc7, but the RM of sc0 lists it' in text
